"""`curve.png`: one run's scores and, if it is shaped, its diagnostics."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from sb3_apf.analysis.run_files import EVALUATIONS
from sb3_apf.analysis.runs import DIAGNOSTICS, read_diagnostics, read_games
from sb3_apf.analysis.style import COLOURS, steps_axis, styled

MOST_DOTS = 5_000


@styled
def draw_run(folder: Path) -> Figure:
    games, diagnostics = read_games(folder), read_diagnostics(folder).dropna(axis=1, how="all")
    shown = [name for name in DIAGNOSTICS if name in diagnostics]
    figure = Figure(figsize=(9, 6.5 if shown else 4.2))
    layout: list = [["score"] * len(shown), shown] if shown else [["score"]]
    axes = figure.subplot_mosaic(layout, height_ratios=[2, 1][: len(layout)])
    axis = axes["score"]
    axis.set(title=games.env, xlabel="Steps", ylabel="True score")
    if len(games.steps):
        every, window = len(games.steps) // MOST_DOTS + 1, int(np.clip(len(games.steps) // 10, 1, 100))
        axis.plot(
            games.steps[::every], games.scores[::every], ".", color=COLOURS[1], alpha=0.25, markersize=4, label="game"
        )
        axis.plot(
            games.steps, pd.Series(games.scores).rolling(window, 1).mean(), color=COLOURS[1], label=f"mean of {window}"
        )
        evaluations = pd.read_csv(folder / EVALUATIONS).groupby("step")["score"].mean()
        if len(evaluations):
            axis.plot(evaluations, "D", color=COLOURS[2], markersize=5, label="evaluation")
        axis.legend()
    else:
        axis.text(0.5, 0.5, "No game has ended", ha="center", transform=axis.transAxes)
    for name in shown:
        axes[name].plot(diagnostics[name].dropna(), color=COLOURS[3], linewidth=1, marker=".", markersize=2)
        axes[name].set(title=DIAGNOSTICS[name], xlabel="Steps")
    for each in axes.values():
        steps_axis(each)
    return figure
