"""Finished games with their scores, within a memory budget."""

import numpy as np

from sb3_apf.storage import State


def thin(states: np.ndarray, limit: int) -> np.ndarray:
    """At most `limit` rows, evenly spread."""
    if len(states) <= limit:
        return states
    return states[((np.arange(limit) + 0.5) * len(states) / limit).astype(int)]


class TrajectoryStore:
    """Holds `capacity` games: the best ever if `keep_best`, or else the latest.

    When their embeddings outgrow `budget` bytes, the longest games are thinned, so that all of them stay.
    """

    def __init__(self, capacity: int, max_states: int, budget: float, keep_best: bool) -> None:
        self.budget, self.keep_best = budget, keep_best
        self.states: list[np.ndarray] = []  # (≤ limit, dim) each
        self.nbytes = 0
        self._limit = max_states
        self._offered = 0
        self._facts = np.zeros((3, capacity))

    def __len__(self) -> int:
        return len(self.states)

    @property
    def scores(self) -> np.ndarray:
        return self._facts[0, : len(self)]

    @property
    def lengths(self) -> np.ndarray:
        """Before thinning."""
        return self._facts[1, : len(self)]

    @property
    def mean_returns(self) -> np.ndarray:
        """Of each game's states, discounted, in the rewards that the agent sees."""
        return self._facts[2, : len(self)]

    def add(self, states: np.ndarray, score: float, mean_return: float) -> None:
        capacity = self._facts.shape[1]
        slot, self._offered = self._offered % capacity, self._offered + 1
        if len(self) < capacity:
            self.states.append(states[:0])
        elif self.keep_best:
            slot = int(self.scores.argmin())
            if score <= self.scores[slot]:
                return
        self._facts[:, slot] = score, len(states), mean_return
        self._put(slot, states)
        while self.nbytes > self.budget and self._limit > 1:
            self._limit = self._limit * 7 // 8
            for i, stored in enumerate(self.states):
                self._put(i, stored)

    def sample_states(self, among: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        """`count` states, drawn evenly from all the visits made in the games where `among` is true."""
        visits = np.cumsum(self.lengths * among)
        games = np.searchsorted(visits, rng.random(count) * visits[-1], side="right")
        chosen = [self.states[game] for game in games.tolist()]
        return np.array([rows[int(u * len(rows))] for rows, u in zip(chosen, rng.random(count).tolist(), strict=True)])

    def sample_games(self, among: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        """All the states of `count` different games, or of every game where `among` is true if there are fewer."""
        return np.concatenate([self.states[game] for game in rng.permutation(np.flatnonzero(among))[:count]])

    def get_state(self) -> State:
        return {"states": self.states, "facts": self._facts, "limit": self._limit, "offered": self._offered}

    def set_state(self, state: State) -> None:
        self.states, self._facts = state["states"], state["facts"]
        self._limit, self._offered = state["limit"], state["offered"]
        self.nbytes = sum(states.nbytes for states in self.states)

    def _put(self, slot: int, states: np.ndarray) -> None:
        states = thin(states, self._limit)
        self.nbytes += states.nbytes - self.states[slot].nbytes
        self.states[slot] = states
