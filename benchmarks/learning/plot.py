"""Draw the README's figure from the held-out curves that `summarise` keeps: python -m benchmarks.learning.plot"""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from benchmarks.learning.summarise import KEYS, RESULTS
from sb3_apf.analysis.figures import draw_mean
from sb3_apf.analysis.results import POINTS
from sb3_apf.analysis.style import line_style, styled

PICTURE = Path(__file__).parents[2] / "docs/images/held_out.png"


@styled
def main():
    panels = [
        (agent, env, rows.loc[env])
        for agent in ("dqn", "ppo", "sac")
        for env, rows in pd.read_csv(RESULTS / f"held_out_{agent}.csv", index_col=KEYS).groupby("env")
    ]
    figure = Figure(figsize=(12, 7.5))
    for axis, (agent, env, rows) in zip(figure.subplots(3, 4).flat, panels, strict=True):
        axis.set_title(f"{agent.upper()}, {env.removeprefix('Bench/')}")
        for i, (label, method) in enumerate({"Bare": agent, "Shaped": f"apf-{agent}"}.items()):
            draw_mean(axis, np.arange(1, POINTS + 1), rows.loc[method].to_numpy(), label=label, **line_style(i))
    figure.legend(*axis.get_legend_handles_labels(), loc="outside upper center", ncols=2)
    figure.supxlabel("Share of training (%)", size="medium")
    figure.supylabel("True score", size="medium")
    figure.savefig(PICTURE, dpi=100)


if __name__ == "__main__":
    main()
