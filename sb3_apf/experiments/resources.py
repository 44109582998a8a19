"""The memory and disk that a run will need, and whether this machine has them."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from stable_baselines3.common.base_class import BaseAlgorithm

from sb3_apf.agents.replay import FrameReplayBuffer
from sb3_apf.batches import arrays_of
from sb3_apf.errors import UserError
from sb3_apf.experiments.config import RunConfig
from sb3_apf.experiments.pipeline import Pipeline
from sb3_apf.shaping.presets import POTENTIALS

PROCESS, WORKER = 600e6, 300e6  # Python, torch and an update's activations; the same for an environment's worker
EPISODE_OPENINGS = 1.05  # the first frames of episodes, which the replay keeps apart
CGROUP_LIMIT = Path("/sys/fs/cgroup/memory.max")


@dataclass(frozen=True)
class Needs:
    """In bytes."""

    memory: float
    disk: float  #: at its peak, while a checkpoint replaces the one before
    kept: float  #: on disk once the run has finished

    def __str__(self) -> str:
        return f"{size(self.memory)} of memory and {size(self.disk)} of disk"


def size(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{max(count / 1e6, 1):.0f} MB"


def estimate(config: RunConfig, model: BaseAlgorithm, pipeline: Pipeline) -> Needs:
    steps = config.n_timesteps or 0
    weights = 4 * 4 * sum(parameter.numel() for parameter in model.policy.parameters())  # with gradients and Adam
    replay = shaping = 0.0
    if (buffer := getattr(model, "replay_buffer", None)) is not None:
        replay = _bytes_of(buffer) * min(steps / (buffer.buffer_size * buffer.n_envs), 1)
    rollout = (
        2 * _bytes_of(model.rollout_buffer) if hasattr(model, "rollout_buffer") else 0
    )  # it is copied to flatten it
    if pipeline.shaping:
        settings, dim = pipeline.shaping.settings, pipeline.shaping.encoder.dim
        shaping = POTENTIALS[settings.preset].bytes_after(steps, model.n_envs, dim, settings)
    frames = [e.budget.frames * float(np.prod(e.space.shape or 1)) for e in pipeline.encoders() if not e.ready]
    fixed = PROCESS + (WORKER * model.n_envs if config.vec_env == "subproc" else 0)
    kept = 2 * weights + shaping
    return Needs(
        fixed + max([weights + replay + rollout + shaping, *frames]), kept + 2 * (weights + replay + shaping), kept
    )


def free_memory() -> float:
    """What this process could grow to, within a container's limit if there is one."""
    free = psutil.virtual_memory().available + psutil.Process().memory_info().rss
    limit = CGROUP_LIMIT.read_text().strip() if CGROUP_LIMIT.exists() else ""
    return min(free, int(limit)) if limit.isdigit() else free


def require_room(needs: Needs, folder: Path, already_on_disk: float = 0) -> None:
    advice = "Lower buffer_size, n_envs, APF's memory_mb or the encoder's frames"
    if needs.memory > free_memory():
        raise UserError(
            f"This needs about {size(needs.memory)} of memory, and {size(free_memory())} is free. {advice}."
        )
    free = shutil.disk_usage(
        next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
    ).free
    if needs.disk - already_on_disk > free:
        raise UserError(f"This needs about {size(needs.disk)} of disk in {folder}, and {size(free)} is free. {advice}.")


def _bytes_of(buffer: Any) -> float:
    if isinstance(buffer, FrameReplayBuffer):
        return buffer.nbytes * EPISODE_OPENINGS
    return sum(
        part.nbytes for value in vars(buffer).values() for part in arrays_of(value) if isinstance(part, np.ndarray)
    )
