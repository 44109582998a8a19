# Where an entry names no policy, one is chosen to suit the observations. Tuned values are the RL Zoo's.

atari:
  env_wrapper:
    - stable_baselines3.common.atari_wrappers.AtariWrapper
  frame_stack: 4
  n_timesteps: !!float 1e7
  n_envs: 16
  ent_coef: 0.01
  vf_coef: 0.25
  policy_kwargs: "dict(optimizer_class=RMSpropTFLike, optimizer_kwargs=dict(eps=1e-5))"

CartPole-v1:
  n_timesteps: 500000
  n_envs: 8

default:
  n_timesteps: !!float 1e6
