envs: [LunarLander-v3, FrozenLake8x8-v1, Bench/CliffWalking-v0, Bench/EmptyRoom-v0, Bench/MinSpaceInvaders-v0]
seeds: [100, 101, 102, 103, 104, 105, 106, 107, 108, 109]
conf: dqn.yml
gym_packages: [benchmarks.learning.tasks]
eval_freq: -1
methods:
  dqn: {algo: dqn, encoder: none}
  apf-dqn: {algo: dqn}
  paper-dqn: {algo: dqn, apf: {preset: paper}}
