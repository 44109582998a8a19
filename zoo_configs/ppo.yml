# Where an entry names no policy, one is chosen to suit the observations. Tuned values are the RL Zoo's.

atari:
  env_wrapper:
    - stable_baselines3.common.atari_wrappers.AtariWrapper
  frame_stack: 4
  n_timesteps: !!float 1e7
  n_envs: 8
  n_steps: 128
  n_epochs: 4
  batch_size: 256
  learning_rate: lin_2.5e-4
  clip_range: lin_0.1
  ent_coef: 0.01

CartPole-v1:
  n_timesteps: 100000
  n_envs: 8
  n_steps: 32
  batch_size: 256
  gae_lambda: 0.8
  gamma: 0.98
  n_epochs: 20
  learning_rate: lin_0.001
  clip_range: lin_0.2

Pendulum-v1:
  n_timesteps: 100000
  n_envs: 4
  n_steps: 1024
  gamma: 0.9
  learning_rate: !!float 1e-3
  use_sde: true
  sde_sample_freq: 4

Acrobot-v1:
  n_timesteps: !!float 1e6
  normalize: true
  n_envs: 16
  n_steps: 256
  gae_lambda: 0.94
  n_epochs: 4

MountainCar-v0:
  n_timesteps: !!float 1e6
  normalize: true
  n_envs: 16
  n_steps: 16
  gae_lambda: 0.98
  n_epochs: 4

default:
  n_timesteps: !!float 1e6
