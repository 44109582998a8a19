"""The potential Φ, and how it learns from finished games."""

from collections import deque

import numpy as np
import torch

from sb3_apf.shaping.games import Game
from sb3_apf.shaping.maths import discounted_returns, is_good, probability_above
from sb3_apf.shaping.methods import METHODS
from sb3_apf.shaping.network import PotentialNetwork
from sb3_apf.shaping.settings import ShapingSettings
from sb3_apf.shaping.trajectories import TrajectoryStore
from sb3_apf.storage import State

SEPARATION_WINDOW = 100  # games


class Potential:
    def __init__(self, dim: int, settings: ShapingSettings, seed: int | None, device: torch.device) -> None:
        self.settings, self.method = settings, METHODS[settings.preset]
        self._rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=tuple(b"APF")))
        self.network = PotentialNetwork(dim, settings, int(self._rng.integers(2**32)), device)
        self.store = TrajectoryStore(
            settings.capacity, settings.max_states, settings.memory_mb * 1e6, self.method.keeps_best
        )
        self.unit = 0.0
        self.loss: float | None = None
        # For each recent game, taken before any training on it: whether it ranked as good, and its mean P.
        self._unseen: deque[tuple[bool, float]] = deque(maxlen=SEPARATION_WINDOW)

    def __call__(self, z: np.ndarray) -> np.ndarray:
        """(n, dim) → (n,). It is zero until the shaping is active."""
        if not self.active:
            return np.zeros(len(z), np.float32)
        return self.settings.scale * self.unit * self.method.height(self.network(z))

    @property
    def active(self) -> bool:
        return self.network.updates >= self.settings.min_updates and self.unit > 0

    def status(self) -> str:
        """Short enough for SB3's console table."""
        if self.active:
            return "active"
        if len(self.store) == 0:
            return "no episode has ended yet"
        if len(self.store) < self.settings.min_episodes:
            return f"has {len(self.store)} of {self.settings.min_episodes} episodes"
        if self._split() is None:
            return "scores tie, so none ranks higher"
        if self.network.updates < self.settings.min_updates:
            return f"has {self.network.updates} of {self.settings.min_updates} updates"
        return "good and bad returns are equal"

    def separation(self) -> float | None:
        """The chance that P was higher on a good game than on a bad one, before it had trained on either."""
        good, mean_p = np.array(self._unseen).reshape(-1, 2).T
        return probability_above(mean_p[good == 1], mean_p[good == 0]) if 0 < good.sum() < len(good) else None

    def add(self, game: Game, score: float, gamma: float) -> None:
        if self.network.updates:
            good = is_good(
                np.append(self.store.scores, score), self.settings.good_fraction, self.method.worst_can_be_good
            )
            self._unseen.append((bool(good[-1]), float(self.network(game.states).mean())))
        self.network.observe(game.states)
        self.store.add(game.states, score, float(discounted_returns(game.rewards, game.stops, gamma).mean()))

    def train(self) -> None:
        """One round of updates, if there are enough games and they are not all as good as each other."""
        if len(self.store) >= self.settings.min_episodes and (good := self._split()) is not None:
            self.loss = self.network.fit(*self.method.batches(self.store, good, self.settings, self._rng))
            self.unit = self.method.unit(self.store, good)

    def get_state(self) -> State:
        return {
            "network": self.network.get_state(),
            "store": self.store.get_state(),
            "rng": self._rng.bit_generator.state,
            "unit": self.unit,
            "loss": self.loss,
            "unseen": list(self._unseen),
        }

    def set_state(self, state: State) -> None:
        self.network.set_state(state["network"])
        self.store.set_state(state["store"])
        self._rng.bit_generator.state = state["rng"]
        self.unit, self.loss = state["unit"], state["loss"]
        self._unseen = deque(state["unseen"], maxlen=SEPARATION_WINDOW)

    def _split(self) -> np.ndarray | None:
        good = is_good(self.store.scores, self.settings.good_fraction, self.method.worst_can_be_good)
        return good if good.any() and not good.all() else None
