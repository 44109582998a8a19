# Does PPO learn as well with its CNN in bfloat16 as in float32? Doom's Basic is solved within minutes from pixels.
#   sb3-apf sweep benchmarks/precision_ppo.yml && sb3-apf report logs/precision_ppo
envs: [APF/DoomBasic-v0]
seeds: [0, 1, 2, 3, 4, 5, 6, 7]
n_timesteps: 30_000
eval_freq: -1
save_freq: -1
hyperparams:  # the Zoo's Atari settings, but for the reward's scale and two schedules
  env_wrapper: [stable_baselines3.common.atari_wrappers.WarpFrame]
  normalize: {norm_obs: false}
  gamma: 0.95
  n_envs: 4
  n_steps: 128
  n_epochs: 4
  batch_size: 128
  learning_rate: 2.5e-4
  clip_range: 0.1
  ent_coef: 0.01
methods:
  float32:
    algo: ppo
    encoder: none
    hyperparams: {policy_kwargs: {features_extractor_kwargs: {precision: float32}}}
  bfloat16:
    algo: ppo
    encoder: none
    baseline: float32
    hyperparams: {policy_kwargs: {features_extractor_kwargs: {precision: bfloat16}}}
