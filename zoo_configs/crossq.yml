# Where an entry names no policy, one is chosen to suit the observations. Tuned values are the RL Zoo's.

Pendulum-v1:
  n_timesteps: 20000
  policy_delay: 2
  policy_kwargs: "dict(net_arch=[256, 256])"

default:
  n_timesteps: !!float 1e6
