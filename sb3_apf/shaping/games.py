"""The states of the games in progress, one for each environment."""

from collections import deque

import numpy as np

from sb3_apf.storage import State


class OpenGames:
    """Keeps the last `max_states` states of each."""

    def __init__(self, n_envs: int, max_states: int) -> None:
        self._max_states = max_states
        # Steps of all environments together, so that recording one costs the same however many there are.
        self._steps: deque[np.ndarray] = deque(maxlen=max_states)
        self._ages = np.zeros(n_envs, np.int64)

    def record(self, states: np.ndarray) -> None:
        """One step: (n_envs, dim)."""
        self._steps.append(states)
        self._ages += 1

    def finish(self, env: int) -> np.ndarray:
        """(T, dim): the state before each step."""
        length, self._ages[env] = min(self._ages[env], self._max_states), 0
        return np.array([step[env] for step, _ in zip(reversed(self._steps), range(length), strict=False)][::-1])

    def get_state(self) -> State:
        return {"steps": np.array(self._steps), "ages": self._ages}

    def set_state(self, state: State) -> None:
        self._steps, self._ages = deque(state["steps"], maxlen=self._max_states), state["ages"]
