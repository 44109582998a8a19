# Where an entry names no policy, one is chosen to suit the observations. Tuned values are the RL Zoo's.
# For the dueling head, set policy to DuelingCnnPolicy or DuelingMlpPolicy.

atari:
  env_wrapper:
    - stable_baselines3.common.atari_wrappers.AtariWrapper
  frame_stack: 4
  n_timesteps: !!float 1e7
  learning_starts: 50000
  exploration_fraction: 0.025

CartPole-v1:
  n_timesteps: 50000
  learning_rate: !!float 2.3e-3
  batch_size: 64
  buffer_size: 100000
  learning_starts: 1000
  target_update_interval: 10
  train_freq: 256
  gradient_steps: 128
  exploration_fraction: 0.16
  exploration_final_eps: 0.04
  policy_kwargs: "dict(net_arch=[256, 256], n_quantiles=10)"

default:
  n_timesteps: !!float 1e6
