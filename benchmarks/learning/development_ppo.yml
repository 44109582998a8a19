envs: [CartPole-v1, Acrobot-v1, MountainCar-v0, Pendulum-v1, Bench/DoorKey-v0, Bench/MinBreakout-v0, Bench/CliffWalking-v0]
seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
conf: ppo.yml
gym_packages: [benchmarks.learning.tasks]
eval_freq: -1
methods:
  ppo: {algo: ppo, encoder: none}
  apf-ppo: {algo: ppo}
  paper-ppo: {algo: ppo, apf: {preset: paper}}
  late-ppo: {algo: ppo, apf: {min_episodes: 10, penalty_limit: 0, step_limit: 0}}
  all-games-ppo: {algo: ppo, apf: {recent: 1}}
  no-novelty-ppo: {algo: ppo, apf: {novelty: 0}}
  lambda-1-ppo: {algo: ppo, encoder: none, hyperparams: {gae_lambda: 1}}
  lambda-1-apf-ppo: {algo: ppo, hyperparams: {gae_lambda: 1}}
