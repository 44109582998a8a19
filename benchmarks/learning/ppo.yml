# The Zoo's tuned settings where it has them, with shorter budgets. Elsewhere much as in its Atari entry.

CartPole-v1:
  n_timesteps: 50_000
  n_envs: 8
  n_steps: 32
  batch_size: 256
  gae_lambda: 0.8
  gamma: 0.98
  n_epochs: 20
  learning_rate: lin_0.001
  clip_range: lin_0.2

Acrobot-v1: {n_timesteps: 100_000, normalize: true, n_envs: 16, n_steps: 256, gae_lambda: 0.94, n_epochs: 4}

MountainCar-v0: {n_timesteps: 100_000, normalize: true, n_envs: 16, n_steps: 16, gae_lambda: 0.98, n_epochs: 4}

Pendulum-v1:
  n_timesteps: 60_000
  n_envs: 4
  n_steps: 1024
  gamma: 0.9
  learning_rate: 1e-3
  use_sde: true
  sde_sample_freq: 4

LunarLander-v3:
  n_timesteps: 200_000
  n_envs: 16
  n_steps: 1024
  gae_lambda: 0.98
  gamma: 0.999
  n_epochs: 4
  ent_coef: 0.01

InvertedPendulum-v5:
  n_timesteps: 20_000
  normalize: true
  n_steps: 32
  batch_size: 32  # the Zoo's 64 is more than a rollout holds
  gamma: 0.999
  learning_rate: 2.22425e-4
  ent_coef: 1.37976e-7
  clip_range: 0.4
  n_epochs: 5
  gae_lambda: 0.9
  max_grad_norm: 0.3
  vf_coef: 0.19816

Bench/DoorKey-v0: &minigrid {n_timesteps: 30_000, normalize: true, n_envs: 8, n_steps: 128, learning_rate: 2.5e-4}
Bench/EmptyRoom-v0: *minigrid

default: {n_timesteps: 60_000, n_envs: 8, n_steps: 128, n_epochs: 4, learning_rate: 2.5e-4, ent_coef: 0.01}
