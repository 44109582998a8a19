"""Environment factories, and the taps that supply raw frames and RAM. Importing this registers our ids and Atari's."""

import ale_py
import gymnasium as gym

ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)  # or every emulator prints a banner
gym.register("APF/DoomBasic-v0", entry_point="sb3_apf.envs.doom:DoomBasic")
gym.register("APF/DoomHealthGathering-v0", entry_point="sb3_apf.envs.doom:DoomHealthGathering")
