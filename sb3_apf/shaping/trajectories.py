"""The paper's store: the best games ever, with their scores, within a memory budget."""

import numpy as np

from sb3_apf.storage import State


def thin(states: np.ndarray, limit: int) -> np.ndarray:
    """At most `limit` rows, evenly spread."""
    if len(states) <= limit:
        return states
    return states[((np.arange(limit) + 0.5) * len(states) / limit).astype(int)]


class TrajectoryStore:
    """Holds the `capacity` best games.

    When their embeddings outgrow `budget` bytes, the longest games are thinned, so that all of them stay.
    """

    def __init__(self, capacity: int, max_states: int, budget: float) -> None:
        self.budget = budget
        self.states: list[np.ndarray] = []  # (≤ limit, dim) each
        self.nbytes = 0
        self._limit = max_states
        self._scores = np.zeros(capacity)

    def __len__(self) -> int:
        return len(self.states)

    @property
    def scores(self) -> np.ndarray:
        return self._scores[: len(self)]

    def add(self, states: np.ndarray, score: float) -> None:
        if (slot := len(self)) < len(self._scores):
            self.states.append(states[:0])
        elif score <= self._scores[slot := int(self._scores.argmin())]:
            return
        self._scores[slot] = score
        self._put(slot, states)
        while self.nbytes > self.budget and self._limit > 1:
            self._limit = self._limit * 7 // 8
            for i, stored in enumerate(self.states):
                self._put(i, stored)

    def sample_games(self, among: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        """All the states of `count` different games, or of every game where `among` is true if there are fewer."""
        return np.concatenate([self.states[game] for game in rng.permutation(np.flatnonzero(among))[:count]])

    def get_state(self) -> State:
        return {"states": self.states, "scores": self._scores, "limit": self._limit}

    def set_state(self, state: State) -> None:
        self.states, self._scores, self._limit = state["states"], state["scores"], state["limit"]
        self.nbytes = sum(states.nbytes for states in self.states)

    def _put(self, slot: int, states: np.ndarray) -> None:
        states = thin(states, self._limit)
        self.nbytes += states.nbytes - self.states[slot].nbytes
        self.states[slot] = states
