# Four environments, with the usual one update for every four transitions.
envs: [ALE/Qbert-v5, ALE/MsPacman-v5]
algos: [dqn]
encoders: [none, wnet]
seeds: [100, 101, 102, 103, 104]
n_timesteps: 150_000
hyperparams: {n_envs: 4, train_freq: 1}
eval_freq: -1
methods:
  undamped-dqn: {algo: dqn, encoder: wnet, apf: {step_limit: 0}}
