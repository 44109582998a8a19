"""The latest steps of all environments, and the games that they make up, within a memory budget."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sb3_apf.returns import returns_ahead
from sb3_apf.shaping.steps import Steps
from sb3_apf.storage import State

COLUMNS = {"before": int, "after": int, "reward": np.float32, "term": np.float32, "done": bool, "terminal": bool}
FEWEST_STATES, MOST_STATES = 1024, 1_100_000  # room for a few batches of steps; SB3's default replay, and its endings


def state_bytes(dim: int) -> int:
    return 4 * dim + sum(np.dtype(kind).itemsize for kind in COLUMNS.values())


def states_within(budget: float, dim: int, n_envs: int) -> int:
    return max(min(int(budget) // state_bytes(dim), MOST_STATES), FEWEST_STATES, 16 * n_envs)


@dataclass(frozen=True)
class Games:
    """Finished games: environment `envs[i]` played one from row `starts[i]` until just before row `ends[i]`."""

    envs: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    scores: np.ndarray

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, chosen: np.ndarray | slice) -> "Games":
        return Games(self.envs[chosen], self.starts[chosen], self.ends[chosen], self.scores[chosen])

    def draw(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The rows and environments of `count` steps, drawn evenly from all the steps of these games."""
        totals = np.cumsum(self.ends - self.starts)
        drawn = rng.integers(totals[-1], size=count)
        games = np.searchsorted(totals, drawn, side="right")
        return self.ends[games] - (totals[games] - drawn), self.envs[games]

    def spread(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The rows (games, count) and environments (games, 1) of steps spread evenly over each game."""
        offsets = (self.ends - self.starts)[:, None] * (np.arange(count) + 0.5) / count
        return self.starts[:, None] + offsets.astype(int), self.envs[:, None]


class History:
    """A row is one step of every environment. Rows and states are numbered from the start of learning.

    Both are kept in rings, so only the rows from `first` up to `rows` can be read.
    """

    def __init__(self, n_envs: int, dim: int, budget: float, capacity: int) -> None:
        self._z = np.zeros((states_within(budget, dim, n_envs), dim), np.float32)
        self._length = len(self._z) // n_envs
        self._columns: dict[str, np.ndarray] = {
            name: np.zeros((self._length, n_envs), kind) for name, kind in COLUMNS.items()
        }
        self._envs = np.arange(n_envs)
        self._bounds, self._scores = np.zeros((3, capacity), int), np.zeros(capacity)
        self._starts = np.zeros(n_envs, int)  # the first row of each game in progress
        self.first = self.rows = self.states = self.finished = 0
        self._current = 0  # the number of the state that the first environment is in

    @property
    def nbytes(self) -> int:
        return self._z.nbytes + sum(column.nbytes for column in self._columns.values())

    def begin(self, z: np.ndarray) -> None:
        """Start new games from these states. The unfinished ones are never ranked."""
        self._starts[:], self._current = self.rows, self.states
        self._keep(z)

    def record(self, steps: Steps) -> None:
        n_envs, offset = len(self._envs), self.states - len(self._envs)
        before = np.arange(offset, offset + steps.rewards.size).reshape(steps.rewards.shape)
        before[0], self._current = self._current + self._envs, offset + steps.rewards.size
        self._keep(steps.z[n_envs:])
        slots = np.arange(self.rows, self.rows + len(before)) % self._length
        values = before, steps.after + offset, steps.rewards, steps.terms, steps.dones, steps.terminal
        for column, value in zip(self._columns.values(), values, strict=True):
            column[slots] = value
        for scores in steps.scores:
            self.rows += 1
            for env, score in scores.items():
                slot = self.finished % len(self._scores)
                self._bounds[:, slot], self._scores[slot] = (env, self._starts[env], self.rows), score
                self._starts[env], self.finished = self.rows, self.finished + 1

    def games(self) -> Games:
        """Oldest first, and cut to the rows that are still kept."""
        order = np.arange(max(self.finished - len(self._scores), 0), self.finished) % len(self._scores)
        envs, starts, ends = self._bounds[:, order]
        return Games(envs, np.maximum(starts, self.first), ends, self._scores[order])[ends > self.first]

    def read(self, column: str, rows: np.ndarray, envs: np.ndarray | slice = slice(None)) -> np.ndarray:
        return self._columns[column][rows % self._length, envs]

    def set_terms(self, rows: np.ndarray, terms: np.ndarray) -> None:
        self._columns["term"][rows % self._length] = terms

    def z(self, numbers: np.ndarray) -> np.ndarray:
        return self._z.take(numbers % len(self._z), axis=0)

    def z_since(self, number: int) -> Iterator[np.ndarray]:
        """In blocks, since a copy of them all would double the memory."""
        for start in range(max(number, self.states - len(self._z)), self.states, FEWEST_STATES):
            yield self.z(np.arange(start, min(start + FEWEST_STATES, self.states)))

    def z_before(self, rows: np.ndarray, envs: np.ndarray) -> np.ndarray:
        return self.z(self.read("before", rows, envs))

    def look_ahead(
        self, rows: np.ndarray, envs: np.ndarray, horizon: int, gamma: float, floor: float = -np.inf
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """From steps of finished games: the return over `horizon` steps, where they led, and that state's discount.

        A reward below `floor` counts as `floor`.
        """
        cells = ((rows[:, None] + np.arange(horizon)) % self._length) * len(self._envs) + envs[:, None]
        rewards, dones = (self._columns[name].take(cells) for name in ("reward", "done"))
        returns, lengths = returns_ahead(np.maximum(rewards, floor), dones, gamma)
        last = rows + lengths - 1
        return returns, self.z(self.read("after", last, envs)), gamma**lengths * ~self.read("terminal", last, envs)

    def get_state(self) -> State:
        return {
            "z": self._z[: self.states],
            "columns": {name: column[: self.rows] for name, column in self._columns.items()},
            "games": [self._bounds, self._scores, self._starts],
            "counts": [self.first, self.rows, self.states, self.finished, self._current],
        }

    def fits(self, state: State) -> bool:
        return state["columns"]["done"].shape[1] == len(self._envs)

    def set_state(self, state: State) -> None:
        self._z[: len(state["z"])] = state["z"]
        for name, saved in state["columns"].items():
            self._columns[name][: len(saved)] = saved
        self._bounds, self._scores, self._starts = state["games"]
        self.first, self.rows, self.states, self.finished, self._current = state["counts"]

    def _keep(self, z: np.ndarray) -> None:
        self._z[np.arange(self.states, self.states + len(z)) % len(self._z)] = z
        self.states += len(z)
        oldest, before = self.states - len(self._z), self._columns["before"]
        while self.first < self.rows and before[self.first % self._length, 0] < oldest:
            self.first += 1
