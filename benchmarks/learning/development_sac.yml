envs: [Pendulum-v1]
seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
conf: sac.yml
gym_packages: [benchmarks.learning.tasks]
eval_freq: -1
methods:
  sac: {algo: sac, encoder: none}
  apf-sac: {algo: sac}
  paper-sac: {algo: sac, apf: {preset: paper}}
  eager-sac: {algo: sac, apf: {train_every: 50}}  # does Φ learn too slowly for so short a run?
