# Where an entry names no policy, one is chosen to suit the observations. Tuned values are the RL Zoo's.

atari:  # not tuned
  env_wrapper:
    - stable_baselines3.common.atari_wrappers.AtariWrapper
  frame_stack: 4
  n_timesteps: !!float 1e7
  n_envs: 8
  n_steps: 128

CartPole-v1:
  n_timesteps: 100000
  n_envs: 2
  n_steps: 512
  batch_size: 512
  cg_damping: !!float 1e-3
  gae_lambda: 0.98
  n_critic_updates: 20

default:
  n_timesteps: !!float 1e6
