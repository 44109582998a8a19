# Where an entry names no policy, one is chosen to suit the observations. Tuned values are the RL Zoo's.

atari:
  env_wrapper:
    - stable_baselines3.common.atari_wrappers.AtariWrapper:
        terminal_on_life_loss: false
  frame_stack: 4
  n_timesteps: !!float 1e7
  n_envs: 8
  n_steps: 128
  n_epochs: 4
  batch_size: 256
  learning_rate: lin_2.5e-4
  clip_range: lin_0.1
  ent_coef: 0.01
  policy_kwargs: "dict(enable_critic_lstm=False, lstm_hidden_size=128)"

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
  normalize: true
  policy_kwargs: "dict(ortho_init=False, activation_fn=nn.ReLU, lstm_hidden_size=64, net_arch=[64])"

default:
  n_timesteps: !!float 1e6
