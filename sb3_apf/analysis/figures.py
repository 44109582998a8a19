"""The report's figures."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from scipy import stats

from sb3_apf.analysis.diagnostics import Diagnostics
from sb3_apf.analysis.results import MEASURES, Results, curve_of
from sb3_apf.analysis.runs import DIAGNOSTICS
from sb3_apf.analysis.statistics import performance_profile
from sb3_apf.analysis.style import line_style, steps_axis

GRID_COLUMNS = 4


def draw_mean(axis: Axes, at: np.ndarray, curves: np.ndarray, **style: Any) -> None:
    """The mean of the seeds' curves, with Student's 95% band."""
    mean, seeds = curves.mean(0), len(curves)
    axis.plot(at, mean, **style)
    if seeds > 1:
        half = stats.t.ppf(0.975, seeds - 1) * curves.std(0, ddof=1) / np.sqrt(seeds)
        axis.fill_between(at, mean - half, mean + half, color=style["color"], alpha=0.15, linewidth=0)


def learning_curves(results: Results) -> Figure:
    columns = min(len(results.games), GRID_COLUMNS)
    rows, width = math.ceil(len(results.games) / columns), max(3.1, 9 / columns)
    figure = Figure(figsize=(width * columns, min(0.75 * width, 4) * rows + 0.8))
    for i, (env, game) in enumerate(results.games.items()):
        axis = figure.add_subplot(rows, columns, i + 1, title=env, xlim=(0, game.horizon))
        steps_axis(axis)
        for method, cell in game.cells.items():
            draw_mean(axis, game.at, cell.curves, **_style(results, method))
        for run in game.uncounted:
            axis.plot(
                game.at, curve_of(run, game.horizon), ":", color=_style(results, run.method)["color"], linewidth=1
            )
    figure.supxlabel("Steps", size="medium")
    figure.supylabel("True score", size="medium")
    return _with_legend(figure, results, results.methods)


def aggregates(results: Results, table: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(9, 1.1 + 0.4 * len(results.methods)))
    for axis, measure in zip(figure.subplots(1, 2, sharey=True), MEASURES, strict=True):
        rows = table[table["measure"] == measure]
        _intervals(axis, results, rows, "IQM", list(rows["method"]))
        axis.set(title=measure.capitalize(), xlabel="Normalised interquartile mean")
    return figure


def improvements(results: Results, table: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(9, 1.1 + 0.5 * len(results.comparisons)))
    for axis, measure in zip(figure.subplots(1, 2, sharey=True), MEASURES, strict=True):
        rows = table[table["measure"] == measure]
        _intervals(axis, results, rows, "P(improvement)", list(rows["method"] + "\nover " + rows["baseline"]))
        axis.axvline(0.5, color="black", linewidth=0.8, linestyle=":")
        axis.set(title=measure.capitalize(), xlabel="Probability of improvement", xlim=(-0.02, 1.02))
    return figure


def profiles(results: Results) -> Figure:
    games = results.games_with(*results.methods).values()
    scores = {method: [game.normalised(method, MEASURES[0]) for game in games] for method in results.methods}
    everything = np.concatenate([game for each in scores.values() for game in each])
    thresholds = np.linspace(min(everything.min(), 0) - 0.01, max(everything.max(), 1) + 0.01, 101)
    figure = Figure(figsize=(9, 3.8))
    axis = figure.add_subplot(xlabel="Normalised final score", ylabel="Share of runs above it")
    for method, each in scores.items():
        value, low, high = performance_profile(each, thresholds)
        axis.plot(thresholds, value, **_style(results, method))
        axis.fill_between(thresholds, low, high, color=_style(results, method)["color"], alpha=0.15, linewidth=0)
    return _with_legend(figure, results, results.methods)


def shaping_diagnostics(results: Results, diagnostics: Diagnostics) -> Figure:
    figure = Figure(figsize=(9, 3.2))
    axes = figure.subplots(1, len(DIAGNOSTICS))
    for axis, (name, title) in zip(axes, DIAGNOSTICS.items(), strict=True):
        axis.set(title=title, xlabel="Share of training", xlim=(0, 1))
        for method, games in diagnostics.curves.items():
            for game in games:
                axis.plot(game[name].dropna(), linewidth=1, alpha=0.8, **_style(results, method))
    axes[0].axhline(0.5, color="black", linewidth=0.8, linestyle=":")
    return _with_legend(figure, results, list(diagnostics.curves))


def _style(results: Results, method: str) -> dict:
    return line_style(results.methods.index(method))


def _with_legend(figure: Figure, results: Results, methods: list[str]) -> Figure:
    handles = [Line2D([], [], **_style(results, method)) for method in methods]
    # The space keeps a name that starts with an underscore, which older matplotlibs would drop.
    figure.legend(handles, [f" {method}" for method in methods], loc="outside upper center", ncols=min(len(methods), 4))
    return figure


def _intervals(axis: Axes, results: Results, rows: pd.DataFrame, column: str, labels: list[str]) -> None:
    for y, (method, value, low, high) in enumerate(rows[["method", column, "low", "high"]].itertuples(index=False)):
        colour = _style(results, method)["color"]
        axis.plot([low, high], [y, y], color=colour, linewidth=9, alpha=0.4, solid_capstyle="butt")
        axis.plot(value, y, "o", color=colour)
    axis.set_yticks(range(len(labels)), labels)
    axis.set_ylim(len(labels) - 0.5, -0.5)
