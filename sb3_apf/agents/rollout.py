"""`DeferringRolloutBuffer`: lets APF encode an on-policy agent's frames in batches."""

from collections.abc import Callable

import numpy as np
import torch
from stable_baselines3.common.buffers import RolloutBuffer


class DeferringRolloutBuffer(RolloutBuffer):
    """SB3's rollout buffer, which adds the shaping terms just before it computes advantages.

    Give it to PPO, A2C or TRPO as `rollout_buffer_class`. Like its parent, it does not take Dict observations.
    """

    def reset(self) -> None:
        super().reset()
        self._owed: dict[int, Callable[[], np.ndarray]] = {}

    def expect_shaping(self, term: Callable[[], np.ndarray]) -> None:
        self._owed[self.pos] = term

    def compute_returns_and_advantage(self, last_values: torch.Tensor, dones: np.ndarray) -> None:
        for row, term in self._owed.items():
            self.rewards[row] += term()
        self._owed.clear()
        super().compute_returns_and_advantage(last_values, dones)
