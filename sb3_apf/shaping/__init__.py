"""Ranked trajectories, the potential learned from them, and the SB3 wrapper and callback that apply it."""
