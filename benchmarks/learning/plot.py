"""Draw the figures of docs/learning.md from the curves that `summarise` keeps: python -m benchmarks.learning.plot"""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from benchmarks.learning.summarise import KEYS, RESULTS
from sb3_apf.analysis.figures import draw_mean
from sb3_apf.analysis.results import POINTS
from sb3_apf.analysis.style import line_style, styled

IMAGES = Path(__file__).parents[2] / "docs/images"


def panels_of(study, bare, shaped):
    """A title and both arms' curves, for each task on which both have run."""
    return [
        (f"{bare.upper()}, {env.rpartition('/')[2]}", rows.loc[env, bare], rows.loc[env, shaped])
        for env, rows in pd.read_csv(RESULTS / f"{study}.csv", index_col=KEYS).groupby("env")
        if {bare, shaped} <= set(rows.index.get_level_values("method"))
    ]


@styled
def draw(name, panels, grid, size):
    figure = Figure(figsize=size)
    for axis, (title, *arms) in zip(figure.subplots(*grid, squeeze=False).flat, panels, strict=True):
        axis.set_title(title)
        for i, (label, curves) in enumerate(zip(("Bare", "Shaped"), arms, strict=True)):
            draw_mean(axis, np.arange(1, POINTS + 1), curves.to_numpy(), label=label, **line_style(i))
    figure.legend(*axis.get_legend_handles_labels(), loc="outside upper center", ncols=2)
    figure.supxlabel("Share of training (%)", size="medium")
    figure.supylabel("True score", size="medium")
    figure.savefig(IMAGES / f"{name}.png", dpi=100)


def main():
    agents = "dqn", "ppo", "sac"
    held_out = [panel for agent in agents for panel in panels_of(f"held_out_{agent}", agent, f"apf-{agent}")]
    draw("held_out", held_out, (3, 4), (12, 7.5))
    atari = panels_of("atari_dqn", "dqn", "apf-wnet-dqn")
    draw("atari", atari, (1, len(atari)), (5 * len(atari), 3.5))


if __name__ == "__main__":
    main()
