# APF-WNet-DQN in the real RL Zoo:
#   python -m rl_zoo3.train --algo dqn --env ALE/Qbert-v5 --conf-file zoo_configs/rl_zoo/apf_wnet_dqn.yml

atari:
  env_wrapper:
    - sb3_apf.AtariTap
  vec_env_wrapper:
    - sb3_apf.APFWrapper:
        encoder: wnet
  callback:
    - sb3_apf.APFCallback
  frame_stack: 4
  policy: sb3_apf.DuelingCnnPolicy
  replay_buffer_class: "__import__('sb3_apf').FrameReplayBuffer"  # the Zoo wants an expression here
  n_timesteps: !!float 1e7
  buffer_size: 100000
  learning_rate: !!float 1e-4
  batch_size: 32
  learning_starts: 10000
  target_update_interval: 1000
  train_freq: 4
  exploration_fraction: 0.1
  exploration_final_eps: 0.01
