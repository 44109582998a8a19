# The Zoo's tuned settings where it has them, cut to a minute or two a run. Elsewhere one small agent.

CartPole-v1:
  n_timesteps: 50_000
  learning_rate: 2.3e-3
  batch_size: 64
  buffer_size: 100_000
  learning_starts: 1000
  target_update_interval: 10
  train_freq: 256
  gradient_steps: 128
  exploration_fraction: 0.16
  exploration_final_eps: 0.04
  policy_kwargs: dict(net_arch=[256, 256])

MountainCar-v0:
  n_timesteps: 60_000
  learning_rate: 4e-3
  batch_size: 128
  buffer_size: 10_000
  learning_starts: 1000
  gamma: 0.98
  target_update_interval: 600
  train_freq: 16
  gradient_steps: 8
  exploration_fraction: 0.2
  exploration_final_eps: 0.07
  policy_kwargs: dict(net_arch=[256, 256])

Acrobot-v1: &acrobot
  n_timesteps: 25_000
  learning_rate: 6.3e-4
  batch_size: 128
  buffer_size: 50_000
  learning_starts: 0
  target_update_interval: 250
  train_freq: 4
  gradient_steps: -1
  exploration_fraction: 0.12
  exploration_final_eps: 0.1
  policy_kwargs: dict(net_arch=[256, 256])

LunarLander-v3: {<<: *acrobot, n_timesteps: 40_000}

default: &small
  n_timesteps: 60_000
  learning_rate: 1e-3
  batch_size: 64
  buffer_size: 100_000
  learning_starts: 1000
  target_update_interval: 250
  train_freq: 4
  exploration_fraction: 0.2
  exploration_final_eps: 0.05

Bench/DiscretePendulum-v0: {<<: *small, n_timesteps: 30_000}
Bench/CliffWalking-v0: {<<: *small, n_timesteps: 30_000}
Bench/Landing-v0: {<<: *small, n_timesteps: 80_000}
# With γ = 0.99 the bare agent ends below random play on DoorKey.
Bench/DoorKey-v0: &minigrid {<<: *small, n_timesteps: 40_000, gamma: 0.9}
Bench/EmptyRoom-v0: *minigrid
