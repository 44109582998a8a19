envs: [InvertedPendulum-v5]
seeds: [100, 101, 102, 103, 104, 105, 106, 107, 108, 109]
conf: sac.yml
gym_packages: [benchmarks.learning.tasks]
eval_freq: -1
methods:
  sac: {algo: sac, encoder: none}
  apf-sac: {algo: sac}
  paper-sac: {algo: sac, apf: {preset: paper}}
