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
LABELS = "Bare", "Shaped", "Shaped, with step_limit:0"


def panels_of(study, *methods):
    """For each task, a title and the curves of each method, in the order of `LABELS`."""
    return [
        (f"{methods[0].upper()}, {env.rpartition('/')[2]}", [rows.loc[env, method] for method in methods])
        for env, rows in pd.read_csv(RESULTS / f"{study}.csv", index_col=KEYS).groupby("env")
    ]


@styled
def draw(name, panels, grid, size):
    figure = Figure(figsize=size)
    for axis, (title, arms) in zip(figure.subplots(*grid, squeeze=False).flat, panels, strict=True):
        axis.set_title(title)
        for i, curves in enumerate(arms):
            draw_mean(axis, np.arange(1, POINTS + 1), curves.to_numpy(), label=LABELS[i], **line_style(i))
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=len(LABELS))
    figure.supxlabel("Share of training (%)", size="medium")
    figure.supylabel("True score", size="medium")
    figure.savefig(IMAGES / f"{name}.png", dpi=100)


def main():
    agents = "dqn", "ppo", "sac"
    held_out = [panel for agent in agents for panel in panels_of(f"held_out_{agent}", agent, f"apf-{agent}")]
    draw("held_out", held_out, (3, 4), (12, 7.5))
    atari = panels_of("atari_dqn", "dqn", "apf-wnet-dqn", "undamped-dqn")
    draw("atari", atari, (1, len(atari)), (5 * len(atari), 3.5))


if __name__ == "__main__":
    main()
