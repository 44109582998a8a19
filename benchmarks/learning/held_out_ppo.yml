envs: [LunarLander-v3, FrozenLake8x8-v1, Taxi-v4, Bench/EmptyRoom-v0, Bench/MinSpaceInvaders-v0, InvertedPendulum-v5]
seeds: [200, 201, 202, 203, 204, 205, 206, 207, 208, 209]
conf: ppo.yml
gym_packages: [benchmarks.learning.tasks]
eval_freq: -1
methods:
  ppo: {algo: ppo, encoder: none}
  apf-ppo: {algo: ppo}
  paper-ppo: {algo: ppo, apf: {preset: paper}}
