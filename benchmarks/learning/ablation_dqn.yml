# The default without one part at a time.
envs: [Acrobot-v1, MountainCar-v0, Bench/CliffWalking-v0, Bench/Landing-v0]
seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
conf: dqn.yml
gym_packages: [benchmarks.learning.tasks]
eval_freq: -1
methods:
  dqn: {algo: dqn, encoder: none}
  apf-dqn: {algo: dqn}
  one-step-dqn: {algo: dqn, apf: {horizon: 1}}
  no-refresh-dqn: {algo: dqn, apf: {refresh: 0}}
  no-smoothing-dqn: {algo: dqn, apf: {smoothing: 0}}
  no-novelty-dqn: {algo: dqn, apf: {novelty: 0}}
  no-optimism-dqn: {algo: dqn, apf: {optimism: 0.5}}
  unweighted-dqn: {algo: dqn, apf: {good_share: 0.2}}
  undamped-dqn: {algo: dqn, apf: {step_limit: 0}}
  unlimited-dqn: {algo: dqn, apf: {penalty_limit: 0, step_limit: 0}}
