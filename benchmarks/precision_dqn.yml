# Does DQN learn as well with its CNN in bfloat16 as in float32?
#   NVIDIA_TF32_OVERRIDE=0 sb3-apf sweep benchmarks/precision_dqn.yml && sb3-apf report logs/precision_dqn
envs: [ALE/Breakout-v5]
seeds: [0, 1, 2, 3, 4, 5, 6, 7]
eval_freq: -1
save_freq: -1
methods:
  dqn float32: &dqn
    algo: dqn
    encoder: none
    n_timesteps: 150_000
    hyperparams:
      policy_kwargs: {features_extractor_kwargs: {precision: float32}}
  dqn bfloat16:
    <<: *dqn
    baseline: dqn float32
    hyperparams:
      policy_kwargs: {features_extractor_kwargs: {precision: bfloat16}}
