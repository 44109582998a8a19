# The default without one part at a time, and both agents with the critic's part in GAE at its least.
envs: [CartPole-v1, MountainCar-v0, Bench/MinBreakout-v0]
seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
conf: ppo.yml
gym_packages: [benchmarks.learning.tasks]
eval_freq: -1
comparisons:
  - [ppo, apf-ppo]
  - [apf-ppo, all-games-ppo]
  - [apf-ppo, no-novelty-ppo]
  - [lambda-1-ppo, lambda-1-apf-ppo]
methods:
  ppo: {algo: ppo, encoder: none}
  apf-ppo: {algo: ppo}
  all-games-ppo: {algo: ppo, apf: {recent: 1}}
  no-novelty-ppo: {algo: ppo, apf: {novelty: 0}}
  lambda-1-ppo: {algo: ppo, encoder: none, hyperparams: {gae_lambda: 1}}
  lambda-1-apf-ppo: {algo: ppo, hyperparams: {gae_lambda: 1}}
