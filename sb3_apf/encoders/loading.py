"""From an encoder's name to a usable encoder: build it, then pretrain it or read it from the cache."""

import zlib
from collections.abc import Callable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3.common.utils import get_device
from stable_baselines3.common.vec_env import VecEnv

from sb3_apf.batches import Batch, arrays_of, concatenate
from sb3_apf.encoders import cache
from sb3_apf.encoders.discovery import Installed, catalogue
from sb3_apf.encoders.frozen import FrozenEncoder
from sb3_apf.encoders.task import Task
from sb3_apf.envs.factory import make_env, vectorise
from sb3_apf.envs.sources import SourceReader
from sb3_apf.errors import UserError
from sb3_apf.progress import console
from sb3_apf.randomness import seeded
from sb3_apf.storage import State, load_state, replacing, save_state

HELD_OUT_SEED = 1_000_003  # added to the encoder's seed for games that it was not fitted on
PICTURE_INPUTS, PICTURE_EVERY = 300, 5


def load_encoder(
    name: str,
    env: str | VecEnv | Callable[[], gym.Env],
    *,
    device: str | torch.device = "auto",
    env_kwargs: Mapping[str, Any] | None = None,
    **settings: Any,
) -> FrozenEncoder:
    """A frozen encoder for `env`, pretrained first if it learns and is not in the cache.

    :param env: an id, a VecEnv, or a function that makes an environment (whose weights are then not cached)
    :param settings: the encoder's own, with `seed` and, if it learns, `frames` and `updates`
    """
    task = Task.of(env, env_kwargs)
    if isinstance(env, VecEnv):
        encoder = build_encoder(name, env, task, settings, device)
    else:
        with closing(fresh_env(env, env_kwargs)) as venv:
            encoder = build_encoder(name, venv, task, settings, device)
    pretrain(encoder, task)
    return encoder


def fresh_env(env: str | Callable[[], gym.Env], env_kwargs: Mapping[str, Any] | None = None) -> VecEnv:
    if isinstance(env, str):
        return make_env(env, env_kwargs=env_kwargs)
    return vectorise([Task.of(env).make], "dummy", None)  # type: ignore[list-item]


def build_encoder(
    encoder: str | Installed, venv: VecEnv, task: Task, settings: Mapping[str, Any], device: str | torch.device
) -> FrozenEncoder:
    """The encoder before any pretraining. This is quick, and raises every mistake that can be seen in advance."""
    installed = catalogue().find(encoder) if isinstance(encoder, str) else encoder
    source = installed.spec.source
    reader = SourceReader(venv, source, installed.spec.name)
    space = venv.observation_space if source == "observation" else gym.spaces.Box(0, 255, reader.shape(), np.uint8)
    return FrozenEncoder(installed, space, task.game, get_device(device), settings)


def cache_entry(encoder: FrozenEncoder, task: Task) -> Path | None:
    if task.key is None:
        return None
    key = {
        "distribution": encoder.installed.distribution,
        "version": encoder.version() if encoder.learns else None,
        "settings": encoder.settings,
        "task": task.key,
        "space": encoder.space.shape,
    }
    return cache.entry_path(f"{encoder.name}-{task.key['id']}", key)


def pretrain(encoder: FrozenEncoder, task: Task) -> None:
    """Make `encoder` ready: from the cache if it is there, or else by fitting it, drawing it and caching it."""
    if encoder.ready:
        return
    path = cache_entry(encoder, task)
    if path is None:
        _fit(encoder, task)
        return
    with cache.holding(path):
        if not _read_entry(encoder, path):
            _fit(encoder, task)
            state = encoder.get_state()
            save_state(path, state | {"checksum": _checksum(state)})
        draw(encoder, task, path.with_suffix(".png"))


def draw(encoder: FrozenEncoder, task: Task, path: Path, again: bool = False) -> None:
    """Set `encoder.picture` to a drawing of it at work on unseen games, if it can draw itself."""
    if not hasattr(encoder.model, "draw"):
        return
    if again or not path.exists():
        from matplotlib.figure import Figure

        figure = Figure(layout="constrained")
        with seeded(encoder.budget.seed), torch.no_grad():
            encoder.model.draw(figure, held_out_inputs(encoder, task))
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as partial:
            figure.savefig(partial, dpi=110)
    encoder.picture = path


def held_out_inputs(
    encoder: FrozenEncoder, task: Task, count: int = PICTURE_INPUTS, every: int = PICTURE_EVERY
) -> Batch:
    seed = (encoder.budget.seed + HELD_OUT_SEED) % 2**32
    with seeded(seed), closing(task.play([encoder.source], seed, encoder.name, encoder.space.shape)) as steps:
        return concatenate(
            [batch for i, ((batch,), _) in zip(range(count * every), steps, strict=False) if i % every == 0]
        )


def _fit(encoder: FrozenEncoder, task: Task) -> None:
    budget = encoder.budget
    sample = held_out_inputs(encoder, task, count=2, every=1)
    if encoder.space.shape is not None and (shape := arrays_of(sample)[0].shape[1:]) != encoder.space.shape:
        raise UserError(
            f"{encoder.name!r} would be pretrained on inputs of shape {shape} and "
            f"then given {encoder.space.shape}, since "
            f"wrappers change them. Put sb3_apf.FrameTap inside those wrappers, or pass "
            f"encoder=load_encoder({encoder.name!r}, function_that_makes_the_wrapped_env)."
        )
    console.print(
        f"Pretraining {encoder.name}: {budget.frames:,} frames of random play, then {budget.updates:,} updates."
    )
    with seeded(budget.seed):
        experience = task.collect(encoder.source, budget.frames, budget.seed, encoder.name, shape=encoder.space.shape)
    encoder.fit(experience)
    encoder.encode(sample)  # weights that give NaN or a wrong shape must not reach the cache


def _read_entry(encoder: FrozenEncoder, path: Path) -> bool:
    if path.exists():
        try:
            state = load_state(path)
            if state["checksum"] == _checksum(state):
                encoder.set_state(state)
                return True
        except (UserError, KeyError):
            pass
        console.print(f"The cache entry {path} is damaged, and will be rebuilt.")
    path.with_suffix(".png").unlink(missing_ok=True)
    return False


def _checksum(state: State) -> int:
    total = 0
    for weights in state["weights"].values():
        total = zlib.crc32(torch.as_tensor(weights).cpu().numpy().tobytes(), total)
    return total
