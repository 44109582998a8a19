"""Runs arranged by game and method, cut to a common length and normalised."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from sb3_apf.analysis.collection import Collection, Run
from sb3_apf.analysis.significance import split_into_thirds
from sb3_apf.analysis.statistics import area_under_curve, learning_curve

POINTS = 100
WINDOW = 0.1  # of training: the smoothing of curves, and so the span of the final score
ENOUGH_SEEDS = 5
UNEQUAL = 0.02  # lengths closer than this differ only by where the last game happened to end
MEASURES = ("final score", "area under the curve")


@dataclass(frozen=True)
class Cell:
    """The runs of one method on one game."""

    runs: list[Run]
    curves: np.ndarray  #: (runs, POINTS)

    def measure(self, name: str) -> np.ndarray:
        return self.curves[:, -1] if name == MEASURES[0] else area_under_curve(self.curves)

    @property
    def mean_curve(self) -> np.ndarray:
        """NaN until every run has finished a game."""
        return self.curves.mean(0)


@dataclass(frozen=True)
class Game:
    horizon: float
    cells: dict[str, Cell]  #: by method
    uncounted: list[Run]  #: still in progress: drawn, but in no statistic

    @property
    def at(self) -> np.ndarray:
        return steps_of(self.horizon)

    def normalised(self, method: str, measure: str) -> np.ndarray:
        """0 and 1 are the lowest and highest points of any method's mean curve, so no method is favoured."""
        means = np.array([cell.mean_curve for cell in self.cells.values()])
        low, high = np.nanmin(means), np.nanmax(means)
        return (self.cells[method].measure(measure) - low) / (high - low or 1)

    def thirds(self, method: str) -> list[list[np.ndarray]]:
        return [split_into_thirds(run.games.steps, run.games.scores, self.horizon) for run in self.cells[method].runs]


def steps_of(horizon: float) -> np.ndarray:
    return np.linspace(0, horizon, POINTS + 1)[1:]


def curve_of(run: Run, horizon: float) -> np.ndarray:
    """NaN beyond the run's own end."""
    at = steps_of(horizon)
    return np.where(at <= run.length, learning_curve(run.games.steps, run.games.scores, at, WINDOW * horizon), np.nan)


class Results:
    def __init__(self, found: Collection) -> None:
        self.notes = list(found.notes)
        by_env = defaultdict(list)
        for run in found.runs:
            by_env[run.env].append(run)
        self.games = {env: self._arrange(env, runs) for env, runs in by_env.items()}
        self.methods = list(dict.fromkeys(run.method for run in found.runs))
        self.comparisons = [pair for pair in found.comparisons if self.games_with(*pair)]
        self.notes += [
            f"{m} cannot be compared with {b}: no game has both."
            for b, m in found.comparisons
            if not self.games_with(b, m)
        ]
        for method in self.methods:
            counts = {
                env: len(game.cells[method].runs) if method in game.cells else 0 for env, game in self.games.items()
            }
            if absent := [env for env, count in counts.items() if count == 0]:
                self.notes.append(f"{method} has no run on {', '.join(absent)}.")
            if few := [f"{env} ({count})" for env, count in counts.items() if 0 < count < ENOUGH_SEEDS]:
                self.notes.append(
                    f"Too few seeds: {method} has under {ENOUGH_SEEDS} on "
                    f"{', '.join(few)}. One gives no interval or test."
                )

    def games_with(self, *methods: str) -> dict[str, Game]:
        return {env: game for env, game in self.games.items() if game.cells.keys() >= set(methods)}

    def _arrange(self, env: str, runs: list[Run]) -> Game:
        counted = [run for run in runs if run.finished]
        if {run.method for run in counted} != {run.method for run in runs}:
            # Or some method would vanish. A run that has hardly begun would cut all the others down to its length.
            furthest = max(run.length for run in runs)
            counted = [run for run in runs if run.finished or run.length >= furthest / 2]
        uncounted = [run for run in runs if not any(run is other for other in counted)]
        if unfinished := sum(not run.finished for run in runs):
            self.notes.append(
                f"{env}: {unfinished} of {len(runs)} runs are unfinished. {unfinished - len(uncounted)} count as far "
                f"as they have got, and {len(uncounted)} are only drawn, dotted."
            )
        horizon, longest = min(run.length for run in counted), max(run.length for run in counted)
        if longest > horizon * (1 + UNEQUAL):
            self.notes.append(
                f"{env}: runs are unequal, from {horizon:,.0f} to {longest:,.0f} steps. All are cut to the shortest."
            )
        by_method = defaultdict(list)
        for run in counted:
            if run.games.steps[0] <= horizon:
                by_method[run.method].append(run)
            else:
                self.notes.append(
                    f"Left out: a run of {run.method} on {env} ended no game within {horizon:,.0f} steps."
                )
        cells = {
            name: Cell(group, np.array([curve_of(run, horizon) for run in group])) for name, group in by_method.items()
        }
        return Game(horizon, cells, uncounted)
