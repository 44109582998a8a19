# Where an entry names no policy, one is chosen to suit the observations. Tuned values are the RL Zoo's.

default: &default
  n_timesteps: !!float 1e6
  noise_type: normal
  noise_std: 0.1

Pendulum-v1:
  <<: *default
  n_timesteps: 20000
  gamma: 0.98
  buffer_size: 200000
  learning_starts: 10000
