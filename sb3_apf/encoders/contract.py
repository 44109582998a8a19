"""What an encoder is given, and what it must provide."""

from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import gymnasium as gym
import numpy as np
import torch


@dataclass(frozen=True)
class Context:
    """The first argument of an encoder's factory."""

    space: gym.Space  #: of one input to `encode`
    game: str | None  #: the Atari game, such as "MsPacman"; None elsewhere
    seed: int  #: the encoder's own. The global generators are seeded with it while it is built and fitted.
    device: torch.device


@dataclass(frozen=True)
class Experience:
    """Consecutive inputs from random play."""

    inputs: Any  #: (n, ...), as `encode` takes them
    games: np.ndarray  #: (n,), the number of the game that each belongs to


class Encoder(Protocol):
    """It may also have `draw(figure, inputs)`, to show on a matplotlib Figure what it makes of some inputs."""

    dim: int

    def encode(self, inputs: Any) -> np.ndarray | torch.Tensor:
        """(n, ...) → (n, dim). A row depends on its own input alone."""


@runtime_checkable
class LearningEncoder(Encoder, Protocol):
    """It may also have `frames` and `updates`, its default budget."""

    def fit(self, experience: Experience, updates: int) -> None: ...

    def state_dict(self) -> dict[str, Any]: ...

    def load_state_dict(self, state: dict[str, torch.Tensor]) -> Any: ...
