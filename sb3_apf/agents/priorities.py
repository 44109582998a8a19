"""Proportional prioritised sampling (Schaul et al., 2016)."""

import math

import numpy as np

from sb3_apf.storage import State

FLOOR = 1e-6  # added to each error, so that every transition can be drawn


class Priorities:
    """A sum tree of two levels, √n blocks of √n: a few array operations, where a binary tree needs a loop."""

    def __init__(self, size: int, alpha: float) -> None:
        self.alpha = alpha
        self._width = math.isqrt(size - 1) + 1
        self._leaves = np.zeros((self._width, self._width))
        self._sums = np.zeros(self._width)
        self._largest = 1.0

    def insert(self, slots: np.ndarray) -> None:
        """New transitions get the largest priority so far, so that each is likely to be seen."""
        self._set(slots, self._largest)

    def update(self, slots: np.ndarray, errors: np.ndarray) -> None:
        priorities = (np.abs(errors) + FLOOR) ** self.alpha
        self._largest = max(self._largest, float(priorities.max()))
        self._set(slots, priorities)

    def sample(self, count: int, beta: float) -> tuple[np.ndarray, np.ndarray]:
        """Slots, and their importance weights scaled so that the batch's largest is 1."""
        blocks = _draw(np.broadcast_to(self._sums.cumsum(), (count, self._width)))
        offsets = _draw(self._leaves[blocks].cumsum(1))
        weights = self._leaves[blocks, offsets] ** -beta
        return blocks * self._width + offsets, (weights / weights.max()).astype(np.float32)

    def get_state(self) -> State:
        return {"leaves": self._leaves, "sums": self._sums, "largest": self._largest}

    def set_state(self, state: State) -> None:
        self._leaves, self._sums, self._largest = state["leaves"], state["sums"], state["largest"]

    def _set(self, slots: np.ndarray, priorities: np.ndarray | float) -> None:
        blocks, offsets = np.divmod(slots, self._width)
        self._leaves[blocks, offsets] = priorities
        self._sums[blocks] = self._leaves[blocks].sum(1)


def _draw(cumulative: np.ndarray) -> np.ndarray:
    """One index for each row of cumulative weights. It uses numpy's global generator, as SB3's buffers do."""
    return (cumulative > np.random.random((len(cumulative), 1)) * cumulative[:, -1:]).argmax(1)
