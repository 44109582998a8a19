"""Steps that have been encoded and shaped, as the shaper hands them to a potential."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, slots=True)
class Steps:
    """T steps of n environments. The arrays without a comment are (T, n)."""

    #: (≥ (T + 1) · n, dim): the states before the first step, those after each step, then episodes' final states
    z: np.ndarray
    after: np.ndarray  #: the row of `z` that each step led to
    rewards: np.ndarray
    terms: np.ndarray
    dones: np.ndarray
    terminal: np.ndarray  #: done, and not merely by a time limit
    scores: list[dict[int, float]]  #: for each step, by environment, the true score of each whole game that ended
