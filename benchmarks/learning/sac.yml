# The Zoo's setting for Pendulum, and SB3's defaults elsewhere, with shorter budgets.

Pendulum-v1: {n_timesteps: 6_000, learning_rate: 1e-3}

default: {n_timesteps: 6_000}
