"""Keeps the shaping in an off-policy agent's replay buffer up to date, so that all of it comes from nearly one Φ."""

from collections.abc import Callable

import numpy as np
from stable_baselines3.common.buffers import ReplayBuffer

from sb3_apf.shaping.history import History
from sb3_apf.shaping.maths import shaping_term
from sb3_apf.storage import State


class Refresher:
    """Goes round and round the transitions that are both in the history and in the buffer, and rewrites their rewards.

    The buffer must have every step of the history, with its shaping added, when either method is called.
    """

    def __init__(self, history: History) -> None:
        self._history = history
        self._offset = 0  # from a row of the history to its position in the buffer
        self._first = 0  # the oldest row for which that holds
        self._next = 0

    def follow(self, buffer: ReplayBuffer) -> None:
        """Learning starts. If the buffer has had other steps than the history since, its old ones are left alone."""
        offset = (buffer.pos - self._history.rows) % buffer.buffer_size
        if offset != self._offset or not self._holds(buffer, np.arange(*self._shared(buffer))):
            self._offset, self._first = offset, self._history.rows

    def refresh(self, buffer: ReplayBuffer, phi: Callable[[np.ndarray], np.ndarray], gamma: float, count: int) -> None:
        """Rewrite the next `count` rows."""
        first, end = self._shared(buffer)
        start = self._next if first <= self._next < end else first
        count = min(count, end - first)
        for low, high in ((start, min(start + count, end)), (first, first + start + count - end)):
            if low < high and self._holds(buffer, rows := np.arange(low, high)):  # or it keeps an order of its own
                self._rewrite(buffer, rows, phi, gamma)
                self._next = high

    def get_state(self) -> State:
        return {"offset": self._offset, "first": self._first, "next": self._next}

    def set_state(self, state: State) -> None:
        self._offset, self._first, self._next = state["offset"], state["first"], state["next"]

    def _shared(self, buffer: ReplayBuffer) -> tuple[int, int]:
        return max(self._first, self._history.first, self._history.rows - buffer.size()), self._history.rows

    def _holds(self, buffer: ReplayBuffer, rows: np.ndarray) -> bool:
        stored = getattr(buffer, "rewards", None)
        if not isinstance(stored, np.ndarray) or stored.shape != (buffer.buffer_size, buffer.n_envs):
            return False  # a custom buffer that keeps them in its own way
        ours = self._history.read("reward", rows) + self._history.read("term", rows)
        return np.allclose(stored[(rows + self._offset) % buffer.buffer_size], ours, atol=1e-6)

    def _rewrite(
        self, buffer: ReplayBuffer, rows: np.ndarray, phi: Callable[[np.ndarray], np.ndarray], gamma: float
    ) -> None:
        before, after, terminal = (self._history.read(column, rows) for column in ("before", "after", "terminal"))
        lowest = before[0, 0]
        heights = phi(self._history.z(np.arange(lowest, after.max() + 1)))
        terms = shaping_term(heights[before - lowest], heights[after - lowest], terminal, gamma)
        buffer.rewards[(rows + self._offset) % buffer.buffer_size] = self._history.read("reward", rows) + terms
        self._history.set_terms(rows, terms)
