# The agent of APF+ (--preset paper): Mnih et al. (2015), with a smaller replay and a lower learning rate.

atari:
  env_wrapper:
    - stable_baselines3.common.atari_wrappers.AtariWrapper
  frame_stack: 4
  n_timesteps: 7500000  # 30M frames
  buffer_size: 50000
  learning_rate: !!float 1e-5
  batch_size: 32
  learning_starts: 50000
  target_update_interval: 10000
  train_freq: 4
  exploration_fraction: 0.13333333  # 1M steps
  exploration_final_eps: 0.1
  # Each stream has its own layer of 512. Mnih et al. sum the loss over the batch where SB3 averages it,
  # so their eps of 0.01 is divided by 32².
  policy_kwargs: "dict(
    stream_arch=[512],
    features_extractor_kwargs=dict(features_dim=0, precision='float32'),
    optimizer_class=RMSpropTFLike,
    optimizer_kwargs=dict(alpha=0.95, centered=True, eps=0.01 / 1024))"
