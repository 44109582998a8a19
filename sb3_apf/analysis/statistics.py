"""Estimates over many runs, after Agarwal et al. (2021). The run is the unit of evidence.

`Scores` holds one array for each game, with a normalised score for each run. Games may differ in their number of
runs, and each game weighs the same whatever that number is.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

Scores = Sequence[ArrayLike]
RESAMPLES = 2_000


@dataclass(frozen=True)
class Estimate:
    """The interval's ends are NaN if there are too few runs for one."""

    value: float
    low: float
    high: float


def mean_interval(values: ArrayLike, confidence: float = 0.95) -> Estimate:
    """The mean with Student's interval."""
    values = np.asarray(values, float)
    mean = float(values.mean())
    half = float(stats.t.ppf((1 + confidence) / 2, len(values) - 1) * stats.sem(values)) if len(values) > 1 else np.nan
    return Estimate(mean, mean - half, mean + half)


def interquartile_mean(scores: Scores, confidence: float = 0.95, seed: int = 0) -> Estimate:
    """The mean of the middle half of all runs, with a stratified bootstrap interval."""
    games = _arrays(scores)
    weights = np.concatenate([np.full(len(game), 1 / (len(game) * len(games))) for game in games])

    def statistic(*resampled: np.ndarray) -> np.ndarray:
        pooled = np.concatenate(resampled, axis=-1)
        order = pooled.argsort(-1)
        middle = np.diff(
            weights[order].cumsum(-1).clip(0.25, 0.75), prepend=0.25
        )  # each run's weight within the middle half
        return 2 * (np.take_along_axis(pooled, order, -1) * middle).sum(-1)

    return Estimate(*map(float, _bootstrap(games, statistic, confidence, seed)))


def probability_of_improvement(method: Scores, baseline: Scores, confidence: float = 0.95, seed: int = 0) -> Estimate:
    """The chance that a run of `method` beats a run of `baseline` on a random game, a tie counting a half."""
    _require_same_games(method, baseline)

    def statistic(*resampled: np.ndarray) -> np.ndarray:
        pairs = zip(resampled[: len(method)], resampled[len(method) :], strict=True)
        return (1 + np.mean([np.sign(a[..., None] - b[..., None, :]).mean((-1, -2)) for a, b in pairs], axis=0)) / 2

    return Estimate(*map(float, _bootstrap(_arrays([*method, *baseline]), statistic, confidence, seed)))


def improvement_p_value(method: Scores, baseline: Scores, seed: int = 0) -> float:
    """Two-sided, for the probability of improvement, by shuffling the labels of the runs within each game.

    Unlike the bootstrap it is valid for any number of runs: three wins out of three give an interval of [1, 1].
    """
    _require_same_games(method, baseline)
    rng, excess = np.random.default_rng(seed), np.zeros(5 * RESAMPLES)
    for a, b in zip(_arrays(method), _arrays(baseline), strict=True):
        ranks = np.tile(stats.rankdata(np.concatenate([a, b])), (len(excess), 1))
        ranks[1:] = rng.permuted(ranks[1:], axis=1)  # the first row is what was observed
        excess += (ranks[:, : len(a)].mean(1) - ranks[0].mean()) / len(b)
    return float((np.abs(excess) >= abs(excess[0]) - 1e-12).mean())


def performance_profile(scores: Scores, thresholds: ArrayLike, confidence: float = 0.95, seed: int = 0) -> np.ndarray:
    """The share of runs above each threshold. Returns (3, thresholds): the value, and the low and high ends."""

    def statistic(*resampled: np.ndarray) -> np.ndarray:
        return np.mean([np.less.outer(np.asarray(thresholds), game).mean(-1) for game in resampled], axis=0)

    return _bootstrap(_arrays(scores), statistic, confidence, seed)


def learning_curve(steps: ArrayLike, scores: ArrayLike, at: ArrayLike, window: float) -> np.ndarray:
    """At each step in `at`, the mean score of the games that ended within the last `window` steps.

    If none did, it is the latest game's score. Before the first game has ended it is NaN. `steps` is sorted.
    """
    steps, totals = np.asarray(steps), np.append(0, np.asarray(scores, float).cumsum())
    ends = np.asarray(at, float)
    last = np.searchsorted(steps, ends, side="right")
    first = np.minimum(np.searchsorted(steps, ends - window, side="right"), last - 1)
    return np.where(last > 0, (totals[last] - totals[first]) / (last - first), np.nan)


def area_under_curve(curve: ArrayLike) -> np.ndarray:
    """For evenly spaced points along the last axis, divided by the width: the mean score during training."""
    return np.nanmean(np.asarray(curve, float), axis=-1)


def steps_to_reach(at: ArrayLike, curve: ArrayLike, target: float) -> float:
    """The first step in `at` where `curve` is at least `target`. Infinite if there is none."""
    reached = np.asarray(curve) >= target
    return float(np.asarray(at)[reached.argmax()]) if reached.any() else np.inf


def _arrays(scores: Scores) -> list[np.ndarray]:
    games = [np.asarray(game, float) for game in scores]
    if not games or not all(game.ndim == 1 and game.size and np.isfinite(game).all() for game in games):
        raise ValueError("Scores must hold, for each game, an array of one or more finite numbers.")
    return games


def _require_same_games(method: Scores, baseline: Scores) -> None:
    if len(method) != len(baseline):
        raise ValueError(f"The method has {len(method)} games and the baseline has {len(baseline)}.")


def _bootstrap(
    strata: list[np.ndarray], statistic: Callable[..., np.ndarray], confidence: float, seed: int
) -> np.ndarray:
    """The value, low and high, resampling runs within each stratum.

    The plain percentile interval is too narrow for a few runs, so its level is expanded (Hesterberg, 2015).
    """
    value, sizes = statistic(*strata), np.array([len(stratum) for stratum in strata])
    if sizes.min() < 2:
        return np.stack([value, value * np.nan, value * np.nan])
    width = np.sqrt(np.mean(sizes / (sizes - 1))) * stats.t.ppf((1 + confidence) / 2, (sizes - 1).sum())
    rng = np.random.default_rng(seed)
    resampled = statistic(*(rng.choice(stratum, (RESAMPLES, len(stratum))) for stratum in strata))
    return np.stack([value, *np.quantile(resampled, stats.norm.cdf([-width, width]), axis=-1)])
