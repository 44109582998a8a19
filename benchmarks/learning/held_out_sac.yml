envs: [InvertedPendulum-v5]
seeds: [200, 201, 202, 203, 204, 205, 206, 207, 208, 209]
conf: sac.yml
gym_packages: [benchmarks.learning.tasks]
eval_freq: -1
methods:
  sac: {algo: sac, encoder: none}
  apf-sac: {algo: sac}
  paper-sac: {algo: sac, apf: {preset: paper}}
