"""The games in progress, one for each environment."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from sb3_apf.storage import State


@dataclass(frozen=True)
class Game:
    states: np.ndarray  #: (T, dim), the state before each step
    rewards: np.ndarray  #: (T,), as the agent sees them
    stops: np.ndarray  #: (T,), true where the agent's episode ends, as on a lost life


class OpenGames:
    """Keeps the last `max_states` steps of each."""

    def __init__(self, n_envs: int, max_states: int) -> None:
        self._max_states = max_states
        # Steps of all environments together, so that recording one costs the same however many there are.
        self._steps: deque[tuple[np.ndarray, np.ndarray, np.ndarray]] = deque(maxlen=max_states)
        self._ages = np.zeros(n_envs, np.int64)

    def record(self, states: np.ndarray, rewards: np.ndarray, stops: np.ndarray) -> None:
        """One step: (n_envs, dim), (n_envs,), (n_envs,)."""
        self._steps.append((states, rewards, stops))
        self._ages += 1

    def finish(self, env: int) -> Game:
        length, self._ages[env] = min(self._ages[env], self._max_states), 0
        newest_first = [step for step, _ in zip(reversed(self._steps), range(length), strict=False)]
        return Game(*(np.array([step[part][env] for step in reversed(newest_first)]) for part in range(3)))

    def get_state(self) -> State:
        return {"columns": [np.array(column) for column in zip(*self._steps, strict=True)], "ages": self._ages}

    def set_state(self, state: State) -> None:
        self._steps = deque(zip(*state["columns"], strict=True), maxlen=self._max_states)
        self._ages = state["ages"]
