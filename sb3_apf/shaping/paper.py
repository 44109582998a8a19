"""Φ = P, trained on Eq. 6 as APF+ describes it, and as its first author's code does where the paper is silent."""

import numpy as np
import torch
from stable_baselines3.common.buffers import ReplayBuffer

from sb3_apf.shaping.games import OpenGames
from sb3_apf.shaping.maths import good_minus_bad_share, is_good
from sb3_apf.shaping.network import Training
from sb3_apf.shaping.potential import TIED, Potential
from sb3_apf.shaping.settings import PaperSettings
from sb3_apf.shaping.steps import Steps
from sb3_apf.shaping.trajectories import TrajectoryStore
from sb3_apf.storage import State


class PaperPotential(Potential):
    settings: PaperSettings
    zero_at_termination = False
    counts_episodes = True

    def __init__(self, n_envs: int, dim: int, settings: PaperSettings, seed: int | None, device: torch.device) -> None:
        super().__init__(dim, settings, Training(dropout=settings.dropout), seed, device)
        self.store = TrajectoryStore(settings.capacity, settings.max_states, settings.memory_mb * 1e6)
        self._games = OpenGames(n_envs, settings.max_states)

    @staticmethod
    def bytes_after(steps: int, n_envs: int, dim: int, settings: PaperSettings) -> float:
        stored = min(settings.memory_mb * 1e6, 4 * dim * min(steps, settings.capacity * settings.max_states))
        return stored + 4 * dim * min(steps, settings.max_states * n_envs)

    @property
    def active(self) -> bool:
        return self.network.updates >= self.settings.min_updates

    def status(self) -> str:
        if self.active:
            return "active"
        updates = f"has {self.network.updates} of {self.settings.min_updates} updates"
        return self._too_few(len(self.store)) or (TIED if self._good(self.store.scores).all() else updates)

    def begin(self, z: np.ndarray) -> None:
        self._games = OpenGames(len(z), self.settings.max_states)

    def record(self, steps: Steps) -> None:
        before = steps.z[: steps.rewards.size].reshape(*steps.rewards.shape, -1)
        for z, scores in zip(before, steps.scores, strict=True):
            self._games.record(z)
            for env, score in scores.items():
                states = self._games.finish(env)
                if self.network.updates:
                    good = self._good(np.append(self.store.scores, score))[-1]
                    self._unseen.append((bool(good), float(self.network(states).mean())))
                self.network.observe(states)
                self.store.add(states, score)

    def train(self, gamma: float) -> None:
        if self._too_few(len(self.store)) or (good := self._good(self.store.scores)).all():
            return
        # `batch_size` counts games here, and each step takes all their distinct states.
        sides = (self.store.sample_games(side, self.settings.batch_size // 2, self._rng) for side in (good, ~good))
        states, targets = good_minus_bad_share(next(sides), next(sides))
        self.network.settle()
        steps = self.settings.gradient_steps
        self.loss = self.network.fit(states[None].repeat(steps, 0), targets[None].repeat(steps, 0))

    def serve(self, replay: ReplayBuffer | None) -> None:
        """Every agent is treated alike."""

    def refresh(self, gamma: float) -> None:
        """A stored reward keeps the term that it was collected with."""

    def get_state(self) -> State:
        return super().get_state() | {"store": self.store.get_state(), "games": self._games.get_state()}

    def set_state(self, state: State) -> None:
        super().set_state(state)
        self.store.set_state(state["store"])
        self._games.set_state(state["games"])

    def _height(self, p: np.ndarray) -> np.ndarray:
        return self.settings.scale * p

    def _good(self, scores: np.ndarray) -> np.ndarray:
        return is_good(scores, self.settings.good_fraction, worst_can_be_good=True)
