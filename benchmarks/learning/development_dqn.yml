envs: [CartPole-v1, Acrobot-v1, MountainCar-v0, Bench/DiscretePendulum-v0, Bench/DoorKey-v0, Bench/MinBreakout-v0]
seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
conf: dqn.yml
gym_packages: [benchmarks.learning.tasks]
eval_freq: -1
methods:
  dqn: {algo: dqn, encoder: none}
  apf-dqn: {algo: dqn}
  paper-dqn: {algo: dqn, apf: {preset: paper}}
