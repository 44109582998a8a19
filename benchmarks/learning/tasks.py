"""The benchmark's tasks that Gymnasium does not register in a form that an MLP takes.

MiniGrid gives its 7×7 view without the mission, which never changes. Gymnasium ids live under `Bench/`.
"""

from collections.abc import Callable
from functools import partial

import gymnasium as gym
from gymnasium.wrappers import DiscretizeAction, FlattenObservation, TimeLimit

from benchmarks.learning.landing import Landing


def minigrid(name: str) -> gym.Env:
    from minigrid.wrappers import ImgObsWrapper

    return FlattenObservation(ImgObsWrapper(gym.make(f"MiniGrid-{name}-v0")))


def minatar(game: str) -> gym.Env:
    from minatar.gym import BaseEnv

    return FlattenObservation(BaseEnv(game, use_minimal_action_set=True))


TASKS: dict[str, Callable[[], gym.Env]] = {
    "DoorKey": partial(minigrid, "DoorKey-5x5"),
    "EmptyRoom": partial(minigrid, "Empty-8x8"),
    "MinBreakout": partial(minatar, "breakout"),
    "MinSpaceInvaders": partial(minatar, "space_invaders"),
    "DiscretePendulum": lambda: DiscretizeAction(gym.make("Pendulum-v1"), bins=5),
    "CliffWalking": lambda: TimeLimit(gym.make("CliffWalking-v1"), 200),
    "Landing": lambda: TimeLimit(Landing(), 300),
}

for task, make in TASKS.items():
    gym.register(f"Bench/{task}-v0", lambda make=make, render_mode=None: make())
