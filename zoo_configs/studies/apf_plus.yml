# The study of APF+ (Chen and Schomaker, arXiv 2503.13557): 20 games × 4 methods × 5 seeds, 30M frames each.
# The ids are NoFrameskip-v4, since its settings have no sticky actions. For a cluster, add a slurm section.
envs:
  - AsteroidsNoFrameskip-v4
  - BerzerkNoFrameskip-v4
  - BowlingNoFrameskip-v4
  - BoxingNoFrameskip-v4
  - BreakoutNoFrameskip-v4
  - DemonAttackNoFrameskip-v4
  - FreewayNoFrameskip-v4
  - FrostbiteNoFrameskip-v4
  - HeroNoFrameskip-v4
  - MsPacmanNoFrameskip-v4
  - PongNoFrameskip-v4
  - PrivateEyeNoFrameskip-v4
  - QbertNoFrameskip-v4
  - RiverraidNoFrameskip-v4
  - SeaquestNoFrameskip-v4
  - SpaceInvadersNoFrameskip-v4
  - TennisNoFrameskip-v4
  - VentureNoFrameskip-v4
  - VideoPinballNoFrameskip-v4
  - YarsRevengeNoFrameskip-v4
algos: [dqn]
encoders: [none, wnet, stdim, ari]
seeds: [0, 1, 2, 3, 4]
preset: paper
n_timesteps: 7_500_000
eval_freq: -1  # the paper reports scores during training
comparisons:  # [baseline, method], as in its Tables 1 to 5
  - [dqn, apf-wnet-dqn]
  - [apf-stdim-dqn, apf-wnet-dqn]
  - [apf-ari-dqn, apf-wnet-dqn]
  - [dqn, apf-stdim-dqn]
  - [dqn, apf-ari-dqn]
