envs: [LunarLander-v3, FrozenLake8x8-v1, Bench/CliffWalking-v0, Bench/EmptyRoom-v0, Bench/MinSpaceInvaders-v0, InvertedPendulum-v5]
seeds: [100, 101, 102, 103, 104, 105, 106, 107, 108, 109]
conf: ppo.yml
gym_packages: [benchmarks.learning.tasks]
eval_freq: -1
methods:
  ppo: {algo: ppo, encoder: none}
  apf-ppo: {algo: ppo}
  paper-ppo: {algo: ppo, apf: {preset: paper}}
