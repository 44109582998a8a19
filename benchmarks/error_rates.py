"""How often the report's tests find a difference that is not there, and how often its intervals cover the truth."""

import numpy as np
from scipy import stats

from sb3_apf.analysis.significance import ALPHA, compare_thirds
from sb3_apf.analysis.statistics import (
    improvement_p_value,
    interquartile_mean,
    mean_interval,
    probability_of_improvement,
)

STUDIES, EPISODES = 1000, 100
LEVELS = {
    "normal": lambda rng, size: rng.normal(size=size),
    "log-normal": lambda rng, size: rng.lognormal(0, 0.75, size),
}


def false_alarms(rng, level, games, seeds=5):
    """Each run has a level of its own, and its episodes scatter around that."""
    alarms = np.zeros(3)
    for _ in range(STUDIES):
        sides = (
            level(rng, (2, games, seeds, 1, 1))
            + 0.3 * rng.normal(size=(2, games, seeds, 3, 1))
            + rng.normal(size=(2, games, seeds, 3, EPISODES))
        )
        alarms[:2] += [(compare_thirds(*sides, per_episode)[1] < ALPHA).any() for per_episode in (False, True)]
        finals = sides[..., -1, :].mean(-1)
        chance = probability_of_improvement(*finals)
        alarms[2] += not chance.low <= 0.5 <= chance.high and improvement_p_value(*finals) < ALPHA
    return alarms / STUDIES


def coverage(rng, level, games, seeds, gain=0.5):
    offsets = np.linspace(0, 1, games)[:, None]
    population = level(rng, (2, games, 200_000)) + offsets
    truths = (
        stats.trim_mean(population[0].ravel(), 0.25),
        (population[0] + gain > population[1]).mean(),
        population[0, 0].mean(),
    )
    covered = np.zeros(3)
    for _ in range(STUDIES):
        a, b = level(rng, (2, games, seeds)) + offsets
        estimates = interquartile_mean(a), probability_of_improvement(a + gain, b), mean_interval(a[0])
        covered += [estimate.low <= truth <= estimate.high for estimate, truth in zip(estimates, truths, strict=True)]
    return covered / STUDIES


def main():
    rng = np.random.default_rng(0)
    print("| runs | games | any test by seed | any test by episode | verdict |\n|---|---|---|---|---|")
    for name, level in LEVELS.items():
        for games in (1, 10):
            print(f"| {name} | {games} |", *(f"{rate:.1%} |" for rate in false_alarms(rng, level, games)), flush=True)
    print("\n| runs | games | seeds | IQM | probability of improvement | one game's mean |\n|---|---|---|---|---|---|")
    for name, level in LEVELS.items():
        for games, seeds in ((1, 5), (5, 5), (5, 20)):
            print(
                f"| {name} | {games} | {seeds} |",
                *(f"{rate:.1%} |" for rate in coverage(rng, level, games, seeds)),
                flush=True,
            )


if __name__ == "__main__":
    main()
