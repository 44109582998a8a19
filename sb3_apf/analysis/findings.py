"""What the results say: the verdict on each comparison, and the report's tables."""

from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd

from sb3_apf.analysis.results import MEASURES, Results
from sb3_apf.analysis.significance import ALPHA, PERIODS, compare_thirds, tally
from sb3_apf.analysis.statistics import (
    Estimate,
    improvement_p_value,
    interquartile_mean,
    mean_interval,
    probability_of_improvement,
    steps_to_reach,
)


@dataclass(frozen=True)
class Verdict:
    baseline: str
    method: str
    measure: str
    games: int
    improvement: Estimate
    p: float

    @property
    def word(self) -> str:
        """A claim needs both the interval and the permutation test, which is exact where the bootstrap is not."""
        if np.isnan(self.improvement.low):
            return "too few seeds"
        if self.p < ALPHA and not self.improvement.low <= 0.5 <= self.improvement.high:
            return "better" if self.improvement.value > 0.5 else "worse"
        return "no difference shown"

    def __str__(self) -> str:
        chance = self.improvement
        interval = (
            "" if np.isnan(chance.low) else f", 95% interval {chance.low:.2f} to {chance.high:.2f}, p = {self.p:.2g}"
        )
        evidence = f"probability of improvement {chance.value:.2f}{interval}"
        return f"{self.method} against {self.baseline}, {self.measure}: {self.word} ({evidence})"


def verdicts(results: Results) -> list[Verdict]:
    found = []
    for baseline, method in results.comparisons:
        games = results.games_with(baseline, method).values()
        for measure in MEASURES:
            ours, theirs = ([game.cells[name].measure(measure) for game in games] for name in (method, baseline))
            found.append(
                Verdict(
                    baseline,
                    method,
                    measure,
                    len(games),
                    probability_of_improvement(ours, theirs),
                    improvement_p_value(ours, theirs),
                )
            )
    return found


def verdict_table(found: list[Verdict]) -> pd.DataFrame:
    return pd.DataFrame(
        {"baseline": v.baseline, "method": v.method, "measure": v.measure, "games": v.games}
        | _columns("P(improvement)", v.improvement)
        | {"p": v.p, "verdict": v.word}
        for v in found
    )


def aggregate_table(results: Results) -> pd.DataFrame:
    """Over the games that every method has."""
    games = results.games_with(*results.methods).values()
    return pd.DataFrame(
        {"method": method, "measure": measure, "games": len(games)}
        | _columns("IQM", interquartile_mean([game.normalised(method, measure) for game in games]))
        for measure in (MEASURES if games else ())
        for method in results.methods
    )


def score_table(results: Results) -> pd.DataFrame:
    return pd.DataFrame(
        {"game": env, "method": method, "seeds": len(cell.runs), "steps": round(game.horizon)}
        | _columns("final score", mean_interval(cell.measure(MEASURES[0])))
        | {MEASURES[1]: cell.measure(MEASURES[1]).mean()}
        for env, game in results.games.items()
        for method, cell in game.cells.items()
    )


def speed_table(results: Results) -> pd.DataFrame:
    """The steps that each seed-averaged curve needs to reach the baseline's final score."""
    rows = []
    for baseline, method in results.comparisons:
        for env, game in results.games_with(baseline, method).items():
            target = game.cells[baseline].mean_curve[-1]
            theirs, ours = (steps_to_reach(game.at, game.cells[name].mean_curve, target) for name in (baseline, method))
            rows.append(
                {"baseline": baseline, "method": method, "game": env, "target score": target}
                | {"baseline's steps": theirs, "method's steps": ours, "ratio": ours / theirs}
            )
    return pd.DataFrame(rows)


def period_tables(results: Results, per_episode: bool = False) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The counts over games, and the tests for each game."""
    counts, tests = [], []
    for baseline, method in results.comparisons:
        games, pair = results.games_with(baseline, method), {"baseline": baseline, "method": method}
        sides = [[game.thirds(name) for game in games.values()] for name in (method, baseline)]
        t, p = compare_thirds(sides[0], sides[1], per_episode)
        for i, period in enumerate(PERIODS):
            count = tally(t[:, i], p[:, i])
            counts.append(
                pair
                | {"period": period}
                | asdict(count)
                | {"untested": int(np.isnan(p[:, i]).sum()), "binomial p": count.p_value}
            )
        for row, env in enumerate(games):
            figures = {
                f"{period} {name}": values[row, i]
                for i, period in enumerate(PERIODS)
                for name, values in (("t", t), ("p", p))
            }
            tests.append(pair | {"game": env} | figures)
    return pd.DataFrame(counts), pd.DataFrame(tests)


def _columns(name: str, estimate: Estimate) -> dict[str, float]:
    return {name: estimate.value, "low": estimate.low, "high": estimate.high}
