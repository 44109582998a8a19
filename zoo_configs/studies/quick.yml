# A small study that ends within 10 minutes on 2 cores:
#   sb3-apf sweep quick && sb3-apf report logs/quick
envs: [CartPole-v1, Acrobot-v1]
algos: [dqn]
encoders: [none, identity]
seeds: [0, 1, 2, 3, 4]
n_timesteps: 20000
eval_freq: -1
hyperparams:  # one small, untuned agent for both tasks
  learning_rate: 1e-3
  batch_size: 64
  learning_starts: 1000
  train_freq: 4
  gradient_steps: 1
  target_update_interval: 250
  exploration_fraction: 0.2
  exploration_final_eps: 0.05
  policy_kwargs: dict(net_arch=[64, 64])
