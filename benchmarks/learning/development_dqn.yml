envs: [CartPole-v1, Acrobot-v1, MountainCar-v0, Bench/DiscretePendulum-v0, Bench/DoorKey-v0, Bench/MinBreakout-v0, Bench/CliffWalking-v0, Bench/Landing-v0]
seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
conf: dqn.yml
gym_packages: [benchmarks.learning.tasks]
eval_freq: -1
comparisons:
  - [dqn, apf-dqn]
  - [dqn, paper-dqn]
  - [dqn, constant-dqn]
  - [dqn, own-value-dqn]
  - [dqn, 3-step-dqn]
  - [constant-dqn, apf-dqn]
methods:
  dqn: {algo: dqn, encoder: none}
  apf-dqn: {algo: dqn}
  paper-dqn: {algo: dqn, apf: {preset: paper}}
  constant-dqn: {algo: dqn, hyperparams: {callback: benchmarks.learning.rivals.ConstantPotential}}
  own-value-dqn: {algo: dqn, encoder: none, hyperparams: {callback: benchmarks.learning.rivals.OwnValuePotential}}
  3-step-dqn: {algo: dqn, encoder: none, hyperparams: {n_steps: 3}}
