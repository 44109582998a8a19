# Where an entry names no policy, one is chosen to suit the observations. Tuned values are the RL Zoo's.
# The chosen policy is dueling. For the plain head, set policy to CnnPolicy or MlpPolicy.

atari:
  env_wrapper:
    - stable_baselines3.common.atari_wrappers.AtariWrapper
  frame_stack: 4
  n_timesteps: !!float 1e7
  buffer_size: 100000
  learning_rate: !!float 1e-4
  batch_size: 32
  learning_starts: 10000  # the Zoo waits for 100,000
  target_update_interval: 1000
  train_freq: 4
  exploration_fraction: 0.1
  exploration_final_eps: 0.01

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
  policy_kwargs: "dict(net_arch=[256, 256])"

MountainCar-v0:
  n_timesteps: 120000
  learning_rate: !!float 4e-3
  batch_size: 128
  buffer_size: 10000
  learning_starts: 1000
  gamma: 0.98
  target_update_interval: 600
  train_freq: 16
  gradient_steps: 8
  exploration_fraction: 0.2
  exploration_final_eps: 0.07
  policy_kwargs: "dict(net_arch=[256, 256])"

Acrobot-v1: &acrobot
  n_timesteps: 100000
  learning_rate: !!float 6.3e-4
  batch_size: 128
  buffer_size: 50000
  learning_starts: 0
  target_update_interval: 250
  train_freq: 4
  gradient_steps: -1
  exploration_fraction: 0.12
  exploration_final_eps: 0.1
  policy_kwargs: "dict(net_arch=[256, 256])"

LunarLander-v3: *acrobot

# RBQN's baselines, on pixels or with --features unet. These values are our choices.
APF/DoomBasic-v0: &doom
  n_timesteps: 25000
  env_wrapper:
    - stable_baselines3.common.atari_wrappers.WarpFrame  # DQN's usual 84×84 grey; encoders still get the raw frame
  frame_stack: 2
  normalize: {norm_obs: false}  # the Huber loss needs rewards of about 1
  gamma: 0.95
  buffer_size: 25000
  learning_rate: !!float 2.5e-4
  learning_starts: 1000
  target_update_interval: 250
  train_freq: 4
  n_steps: 3
  exploration_fraction: 0.4
  exploration_final_eps: 0.01

APF/DoomHealthGathering-v0: *doom

default:
  n_timesteps: !!float 1e6
  buffer_size: 100000
  learning_starts: 1000
  target_update_interval: 1000
