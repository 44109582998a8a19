# Where an entry names no policy, one is chosen to suit the observations. Tuned values are the RL Zoo's.

Pendulum-v1:
  n_timesteps: 20000
  learning_rate: !!float 1e-3

default:
  n_timesteps: !!float 1e6
