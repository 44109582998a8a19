# A linear Q-function on RBF features, with no target network. Our copy of the paper lacks its numbers,
# so these are our choices: see docs/rbqn.md.

default: &default
  n_timesteps: 100000
  features: rbf
  features_kwargs:
    standardise: false
  frame_stack: 2
  gamma: 0.95
  learning_rate: lin_2e-2
  batch_size: 256
  buffer_size: 50000
  learning_starts: 256
  train_freq: 4
  exploration_fraction: 0.1
  exploration_final_eps: 0.01

APF/DoomBasic-v0:
  <<: *default
  n_timesteps: 25000
  train_freq: 1
  learning_rate: lin_1e-2

APF/DoomHealthGathering-v0:
  <<: *default
  n_timesteps: 25000

atari:
  <<: *default
  env_wrapper:
    - stable_baselines3.common.atari_wrappers.AtariWrapper
  n_timesteps: !!float 1e6
