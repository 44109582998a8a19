# RBQN (Hautot, Teulière and Azzaoui, arXiv 2206.06712) beside that paper's two baselines. It needs the doom extra.
envs: [APF/DoomBasic-v0, APF/DoomHealthGathering-v0]
seeds: [10, 11, 12, 13, 14]
n_timesteps: 25000
eval_freq: -1
methods:
  dqn on pixels: {algo: dqn, encoder: none}
  dqn on unet: {algo: dqn, encoder: none, features: unet}
  rbqn: {algo: rbqn, encoder: none}
comparisons:
  - [dqn on pixels, rbqn]
  - [dqn on unet, rbqn]
