envs: [CartPole-v1, Acrobot-v1, MountainCar-v0, Pendulum-v1, Bench/DoorKey-v0, Bench/MinBreakout-v0, Bench/CliffWalking-v0]
seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
conf: ppo.yml
gym_packages: [benchmarks.learning.tasks]
eval_freq: -1
methods:
  ppo: {algo: ppo, encoder: none}
  apf-ppo: {algo: ppo}
  paper-ppo: {algo: ppo, apf: {preset: paper}}
