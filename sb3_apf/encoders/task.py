"""The environment as an encoder knows it: enough to make fresh copies and play them at random."""

import math
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
import psutil
from gymnasium.envs.registration import EnvSpec
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv

from sb3_apf.batches import Batch, arrays_of, map_arrays
from sb3_apf.encoders.contract import Experience
from sb3_apf.envs.factory import make_single, stack_and_transpose, vectorise, wants_atari_pipeline
from sb3_apf.envs.ids import atari_game, find_spec
from sb3_apf.envs.sources import SourceReader, spec_of
from sb3_apf.envs.taps import FrameTap
from sb3_apf.errors import UserError
from sb3_apf.progress import progress_bar

Shape = tuple[int, ...] | None


@dataclass(frozen=True)
class Task:
    make: Callable[[], gym.Env] | None  #: None for an environment that is not registered
    key: dict[str, Any] | None = None  #: what tells it from other tasks in the cache; None if nothing does
    game: str | None = None

    @classmethod
    def from_spec(cls, spec: EnvSpec, env_kwargs: Mapping[str, Any]) -> "Task":
        kwargs = {key: value for key, value in {**spec.kwargs, **env_kwargs}.items() if key != "render_mode"}
        game = atari_game(spec)
        if game:  # AtariTap overrides both, so they make no difference to frames or RAM
            kwargs = {key: value for key, value in kwargs.items() if key not in ("frameskip", "obs_type")}
        registered = gym.registry.get(spec.id, spec)
        tap_kwargs = {"terminal_on_life_loss": False} if wants_atari_pipeline(spec, kwargs) else None
        return cls(partial(make_single, registered, kwargs, tap_kwargs), {"id": spec.id, "kwargs": kwargs}, game)

    @classmethod
    def of(cls, env: str | VecEnv | Callable[[], gym.Env], env_kwargs: Mapping[str, Any] | None = None) -> "Task":
        if isinstance(env, str):
            return cls.from_spec(find_spec(env), env_kwargs or {})
        if isinstance(env, VecEnv):
            spec = spec_of(env)
            return cls.from_spec(spec, {}) if spec else cls(None)
        return cls(lambda: FrameTap(Monitor(env())))

    def play(
        self, sources: Sequence[str], seed: int, encoder: str, shape: Shape = None
    ) -> Generator[tuple[list[Batch], int], None, None]:
        """Random play without end. Yields a batch of one for each source, and the number of the game.

        Observations are stacked to have `shape`, if that can be done.
        """
        if self.make is None:
            raise UserError(
                f"The encoder {encoder!r} needs fresh copies of the environment, which has no Gymnasium id. "
                f"Register it, or pass encoder=load_encoder({encoder!r}, function_that_makes_it)."
            )
        with closing(vectorise([self.make], "dummy", seed)) as plain:
            venv = _stacked_to(plain, shape) if "observation" in sources else plain
            readers = [SourceReader(venv, source, encoder) for source in sources]
            observations, game = venv.reset(), 0
            while True:
                yield [reader.current(observations) for reader in readers], game
                observations, _, dones, _ = venv.step(np.array([venv.action_space.sample()]))
                game += int(dones[0])

    def collect(
        self, source: str, count: int, seed: int, encoder: str, every: int = 1, shape: Shape = None
    ) -> Experience:
        """`count` inputs from random play, one from each `every` steps."""
        games = np.zeros(count, np.int64)
        with closing(self.play([source], seed, encoder, shape)) as steps, progress_bar("Random play", count) as update:
            for i in range(count):
                for _ in range(every):
                    (batch,), games[i] = next(steps)
                if i == 0:
                    inputs = _allocate(batch, count)
                map_arrays(lambda rows, row, i=i: np.copyto(rows[i : i + 1], row), inputs, batch)
                if i % 100 == 99:
                    update(i + 1, "")
        return Experience(inputs, games)


def _stacked_to(venv: VecEnv, shape: Shape) -> VecEnv:
    space = venv.observation_space
    if shape is None or shape == space.shape or not isinstance(space, gym.spaces.Box):
        return venv
    return stack_and_transpose(venv, math.prod(shape) // math.prod(space.shape))


def _allocate(example: Batch, count: int) -> Batch:
    needed, free = count * sum(array.nbytes for array in arrays_of(example)), psutil.virtual_memory().available
    if needed > free:
        raise UserError(
            f"{count:,} frames need {needed / 1e9:.1f} GB, and {free / 1e9:.1f} GB is free. Lower 'frames'."
        )
    return map_arrays(lambda row: np.empty((count, *row.shape[1:]), row.dtype), example)
