"""The method's formulas, as pure functions."""

import math

import numpy as np


def good_minus_bad_share(good: np.ndarray, bad: np.ndarray, cell: float = 0.01) -> tuple[np.ndarray, np.ndarray]:
    """Eq. 6 of APF+: P(z) = (Ng − Nb) / (Ng + Nb), from the counts of z among good and bad states, each (n, dim).

    States in one grid cell count as the same. Returns one state of each cell, and its P.
    """
    states = np.concatenate([good, bad])
    cells = np.floor(states / cell) + 0.0  # adding 0 turns −0 into 0, whose bytes differ
    rows = cells.view(np.dtype((np.void, cells.itemsize * cells.shape[1]))).ravel()
    _, first, cell_of = np.unique(rows, return_index=True, return_inverse=True)
    n_good = np.bincount(cell_of[: len(good)], minlength=len(first))
    n_bad = np.bincount(cell_of[len(good) :], minlength=len(first))
    return states[first], (n_good - n_bad) / (n_good + n_bad)


def shaping_term(before: np.ndarray, after: np.ndarray, terminal: np.ndarray, gamma: float) -> np.ndarray:
    """γΦ(z') − Φ(z), with Φ(z') = 0 where `terminal`."""
    return gamma * np.where(terminal, 0, after) - before


def is_good(scores: np.ndarray, fraction: float, worst_can_be_good: bool) -> np.ndarray:
    """Which scores are in the best `fraction`, ties with its lowest score included.

    In a sparse task most scores tie with the worst, and those failures would then all count as good.
    """
    rank = len(scores) - max(math.ceil(round(fraction * len(scores), 9)), 1)
    good = scores >= np.partition(scores, rank)[rank]
    return good if worst_can_be_good else good & (scores > scores.min())


def probability_above(a: np.ndarray, b: np.ndarray) -> float:
    """The chance that a random item of `a` exceeds one of `b`, a tie counting a half: the area under the ROC curve."""
    return float(np.sign(a[:, None] - b).mean() + 1) / 2


def typical_size(rewards: np.ndarray) -> float:
    """The median size of the rewards that are not zero, or 0 if all are."""
    sizes = np.abs(rewards[rewards != 0])
    return float(np.median(sizes)) if len(sizes) else 0.0
