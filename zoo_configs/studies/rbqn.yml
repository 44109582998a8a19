# RBQN (Hautot, Teulière and Azzaoui, arXiv 2206.06712) beside that paper's two baselines. It needs the doom extra.
# The steps are those in rbqn.yml and dqn.yml: 25,000 on Basic and 50,000 on Health Gathering.
envs: [APF/DoomBasic-v0, APF/DoomHealthGathering-v0]
seeds: [0, 1, 2, 3, 4]
eval_freq: -1
methods:
  dqn on pixels: {algo: dqn, encoder: none}
  dqn on unet: {algo: dqn, encoder: none, features: unet}
  rbqn: {algo: rbqn, encoder: none}
comparisons:
  - [dqn on pixels, rbqn]
  - [dqn on unet, rbqn]
