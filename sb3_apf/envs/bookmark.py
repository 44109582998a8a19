"""Saving an environment's place, as the state at the start of its game and the actions since."""

import zlib
from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np
from ale_py import ALEState
from ale_py.env import AtariEnv

from sb3_apf.storage import State

LONGEST_GAME = 100_000  # steps; past this the actions are dropped, to keep memory flat


class Bookmark(gym.Wrapper):
    """Lets a checkpoint return to the middle of a game, by playing it again. Goes outside every other wrapper.

    That restores wrappers too, and suits any environment that draws only on its own `np_random`.
    """

    def __init__(self, env: gym.Env) -> None:
        super().__init__(env)
        self._start: State = {}
        self._actions: list[Any] | None = None
        self._observation: Any = None
        self._game_goes_on = False

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        if seed is not None or not self._game_goes_on:
            game = self.unwrapped
            self._start, self._actions = {"seed": seed, "rng": game.np_random.bit_generator.state}, []
            if isinstance(game, AtariEnv):
                self._start["emulator"] = np.frombuffer(game.clone_state(include_rng=True).serialize(), np.uint8)
        self._game_goes_on = False
        self._observation, info = self.env.reset(seed=seed, options=options)
        return self._observation, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        if self._actions is not None and len(self._actions) < LONGEST_GAME:
            self._actions.append(action.copy() if isinstance(action, np.ndarray) else action)
        else:
            self._actions = None
        self._observation, reward, terminated, truncated, info = self.env.step(action)
        self._game_goes_on = (terminated or truncated) and "episode" not in info  # a lost life
        return self._observation, reward, terminated, truncated, info

    def save_place(self) -> State | None:
        if self._actions is None:
            return None
        return {**self._start, "actions": np.array(self._actions), "checksum": self._checksum()}

    def restore_place(self, place: State | None) -> bool:
        """Play the saved game again. False if that does not lead to the saved observation."""
        if place is None:
            return False
        game = self.unwrapped
        game.np_random.bit_generator.state = place["rng"]
        if isinstance(game, AtariEnv):
            game.restore_state(ALEState(place["emulator"].tobytes()))
        self._game_goes_on = False
        self.reset(seed=place["seed"])
        for action in place["actions"]:
            if any(self.step(action)[2:4]):
                self.reset()
        return self._checksum() == place["checksum"]

    def _checksum(self) -> int:
        return zlib.crc32(np.asarray(gym.spaces.flatten(self.observation_space, self._observation)).tobytes())
