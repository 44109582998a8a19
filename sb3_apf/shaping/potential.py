"""What the potentials of the two presets have in common, and what the shaper asks of them."""

from abc import ABC, abstractmethod
from collections import deque
from typing import ClassVar

import numpy as np
import torch
from stable_baselines3.common.buffers import ReplayBuffer

from sb3_apf.shaping.maths import probability_above
from sb3_apf.shaping.network import PotentialNetwork, Training
from sb3_apf.shaping.settings import ShapingSettings
from sb3_apf.shaping.steps import Steps
from sb3_apf.storage import State

SEPARATION_WINDOW = 100  # games
TIED = "scores tie, so none ranks higher"


class Potential(ABC):
    """Φ, and how it learns from finished games. It changes only in `train`."""

    zero_at_termination: ClassVar[bool]
    counts_episodes: ClassVar[bool]  #: whether `train_every` does, or counts steps

    def __init__(
        self, dim: int, settings: ShapingSettings, training: Training, seed: int | None, device: torch.device
    ) -> None:
        self.settings = settings
        self._rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=tuple(b"APF")))
        self.network = PotentialNetwork(dim, settings, training, int(self._rng.integers(2**32)), device)
        self.loss: float | None = None
        # For each recent game, taken before any training on it: whether it ranked as good, and its mean P.
        self._unseen: deque[tuple[bool, float]] = deque(maxlen=SEPARATION_WINDOW)

    def __call__(self, z: np.ndarray) -> np.ndarray:
        """(n, dim) → (n,). It is zero until the shaping is active."""
        return self._height(self.network(z)) if self.active else np.zeros(len(z), np.float32)

    @property
    @abstractmethod
    def active(self) -> bool: ...

    @abstractmethod
    def status(self) -> str:
        """Short enough for SB3's console table."""

    @abstractmethod
    def begin(self, z: np.ndarray) -> None:
        """Start from these states, and forget the unfinished games."""

    @abstractmethod
    def record(self, steps: Steps) -> None: ...

    @abstractmethod
    def train(self, gamma: float) -> None:
        """One round of updates, if there are enough games to rank."""

    @abstractmethod
    def serve(self, replay: ReplayBuffer | None) -> None:
        """An agent starts to learn: from this replay buffer, or on policy."""

    @abstractmethod
    def refresh(self, gamma: float) -> None:
        """Φ has trained, and the replay buffer now has every step with its shaping."""

    def separation(self) -> float | None:
        """The chance that P was higher on a good game than on a bad one, before it had trained on either."""
        good, mean_p = np.array(self._unseen).reshape(-1, 2).T
        return probability_above(mean_p[good == 1], mean_p[good == 0]) if 0 < good.sum() < len(good) else None

    def get_state(self) -> State:
        return {
            "network": self.network.get_state(),
            "rng": self._rng.bit_generator.state,
            "loss": self.loss,
            "unseen": list(self._unseen),
        }

    def set_state(self, state: State) -> None:
        self.network.set_state(state["network"])
        self._rng.bit_generator.state, self.loss = state["rng"], state["loss"]
        self._unseen = deque(state["unseen"], maxlen=SEPARATION_WINDOW)

    @abstractmethod
    def _height(self, p: np.ndarray) -> np.ndarray:
        """Φ from the network's output."""

    def _too_few(self, games: int) -> str | None:
        if games == 0:
            return "no episode has ended yet"
        return f"has {games} of {self.settings.min_episodes} episodes" if games < self.settings.min_episodes else None
