# APF-PPO in the real RL Zoo:
#   python -m rl_zoo3.train --algo ppo --env CartPole-v1 --conf-file zoo_configs/rl_zoo/apf_ppo.yml

default: &default
  vec_env_wrapper:
    - sb3_apf.APFWrapper
  callback:
    - sb3_apf.APFCallback
  policy: MlpPolicy
  n_timesteps: !!float 1e6

CartPole-v1:
  <<: *default
  n_timesteps: 100000
  n_envs: 8
  n_steps: 32
  batch_size: 256
  gae_lambda: 0.8
  gamma: 0.98
  n_epochs: 20
  learning_rate: lin_0.001
  clip_range: lin_0.2

atari:
  <<: *default
  env_wrapper:
    - sb3_apf.AtariTap
  vec_env_wrapper:
    - sb3_apf.APFWrapper:
        encoder: wnet
  frame_stack: 4
  policy: sb3_apf.FastCnnPolicy
  n_timesteps: !!float 1e7
  n_envs: 8
  n_steps: 128
  n_epochs: 4
  batch_size: 256
  learning_rate: lin_2.5e-4
  clip_range: lin_0.1
  ent_coef: 0.01
