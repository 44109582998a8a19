# About 4 hours on 2 cores.
envs: [ALE/Qbert-v5, ALE/MsPacman-v5]
algos: [dqn]
encoders: [none, wnet]
seeds: [100, 101, 102, 103, 104]
n_timesteps: 180_000
eval_freq: -1
