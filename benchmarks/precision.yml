# Does training the CNN in bfloat16 learn as well as in float32?
#   NVIDIA_TF32_OVERRIDE=0 sb3-apf sweep benchmarks/precision.yml && sb3-apf report logs/precision
envs: [ALE/Breakout-v5]
seeds: [0, 1, 2, 3, 4, 5, 6, 7]
eval_freq: -1
save_freq: -1
methods:
  dqn float32: &dqn
    algo: dqn
    encoder: none
    n_timesteps: 150_000
    hyperparams: &float32
      policy_kwargs: {features_extractor_kwargs: {precision: float32}}
  dqn bfloat16:
    <<: *dqn
    baseline: dqn float32
    hyperparams: &bfloat16
      policy_kwargs: {features_extractor_kwargs: {precision: bfloat16}}
  ppo float32: {algo: ppo, encoder: none, n_timesteps: 150_000, hyperparams: *float32}
  ppo bfloat16: {algo: ppo, encoder: none, n_timesteps: 150_000, hyperparams: *bfloat16, baseline: ppo float32}
