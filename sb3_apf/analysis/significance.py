"""The analysis of APF+: a test for each game and third of training, then a count over games."""

import math
import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

PERIODS = ("Initial", "Middle", "End")
ALPHA = 0.05


@dataclass(frozen=True)
class Tally:
    better: int
    same: int  #: no difference was shown, which is not proof of none
    worse: int

    @property
    def p_value(self) -> float:
        """P(X ≥ better), if each game were better with probability a half. APF+ prints P(X > better)."""
        games = self.better + self.same + self.worse
        return float(stats.binomtest(self.better, games, alternative="greater").pvalue) if games else math.nan


def split_into_thirds(steps: ArrayLike, scores: ArrayLike, horizon: float) -> list[np.ndarray]:
    """The scores of the games that ended in each third of `horizon` steps. `steps` is sorted."""
    return np.split(np.asarray(scores), np.searchsorted(steps, np.arange(1, 4) * horizon / 3, side="right"))[:3]


def welch_test(method: ArrayLike, baseline: ArrayLike) -> tuple[float, float]:
    """t, positive when `method` is higher, and its two-sided p. Both are NaN unless each side has two values."""
    a, b = np.asarray(method, float), np.asarray(baseline, float)
    if min(len(a), len(b)) < 2:
        return math.nan, math.nan
    if np.ptp(a) == 0 and np.ptp(b) == 0:  # t would claim certainty; this is the exact permutation p
        return (
            (0.0, 1.0)
            if a[0] == b[0]
            else (math.copysign(math.inf, a[0] - b[0]), 2 / math.comb(len(a) + len(b), len(a)))
        )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Precision loss")  # when one side is constant
        result = stats.ttest_ind(a, b, equal_var=False)
    return float(result.statistic), float(result.pvalue)


def holm(p_values: ArrayLike) -> np.ndarray:
    """Holm's adjusted p-values, in the same shape. A NaN stays NaN, and does not count as a test."""
    p = np.asarray(p_values, float)
    order = np.argsort(p, axis=None)[: np.isfinite(p).sum()]
    adjusted = np.full(p.size, np.nan)
    adjusted[order] = np.maximum.accumulate(p.ravel()[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted.reshape(p.shape)


def tally(t: ArrayLike, p: ArrayLike) -> Tally:
    """Count games, where a positive t favours the method. Those that could not be tested are left out."""
    t, p = np.asarray(t), np.asarray(p)
    return Tally(int(((p < ALPHA) & (t > 0)).sum()), int((p >= ALPHA).sum()), int(((p < ALPHA) & (t < 0)).sum()))


def compare_thirds(
    method: list[list[list[np.ndarray]]], baseline: list[list[list[np.ndarray]]], per_episode: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """t and p, each (games, 3). Each side is indexed [game][run], and holds what `split_into_thirds` returned.

    Each run's mean is one sample, and Holm's correction covers every game and third together.

    :param per_episode: pool the episodes and correct nothing, as APF+ appears to. This is NOT a valid test: episodes of
        one run are not independent, so it finds differences between identical methods.
    """

    def samples(runs: list[list[np.ndarray]], third: int) -> ArrayLike:
        scores = [run[third] for run in runs]
        return np.concatenate(scores) if per_episode else [part.mean() for part in scores if len(part)]

    tests = np.array(
        [[welch_test(samples(a, i), samples(b, i)) for i in range(3)] for a, b in zip(method, baseline, strict=True)]
    )
    return tests[..., 0], tests[..., 1] if per_episode else holm(tests[..., 1])
