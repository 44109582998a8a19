envs: [LunarLander-v3, FrozenLake8x8-v1, Taxi-v4, Bench/EmptyRoom-v0, Bench/MinSpaceInvaders-v0]
seeds: [200, 201, 202, 203, 204, 205, 206, 207, 208, 209]
conf: dqn.yml
gym_packages: [benchmarks.learning.tasks]
eval_freq: -1
methods:
  dqn: {algo: dqn, encoder: none}
  apf-dqn: {algo: dqn}
  paper-dqn: {algo: dqn, apf: {preset: paper}}
