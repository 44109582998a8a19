"""What the default Φ knew at the end of each shaped run of a study, judged on that run's last 100 games.

    python -m benchmarks.learning.potentials logs/atari_dqn

Rewards are those that the agent saw, so on Atari they are clipped.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from sb3_apf.analysis.collection import collect
from sb3_apf.analysis.run_files import SHAPING
from sb3_apf.shaping.default import DefaultPotential
from sb3_apf.shaping.potential import SEPARATION_WINDOW
from sb3_apf.shaping.settings import shaping_settings
from sb3_apf.storage import load_state


def judge(saved):
    settings = shaping_settings(saved["settings"])
    potential = DefaultPotential(*saved["z"].shape, settings, 0, torch.device("cpu"))
    potential.set_state(saved["potential"])
    history, games = potential.history, potential.history.games()[-SEPARATION_WINDOW:]
    steps = []
    for env, start, end in zip(games.envs, games.starts, games.ends, strict=True):
        rows, envs = np.arange(start, end), np.full(end - start, env)
        rewards = history.read("reward", rows, envs)
        to_come = history.look_ahead(rows, envs, end - start, saved["gamma"])[0]
        steps.append([potential(history.z_before(rows, envs)), to_come, rewards.cumsum() - rewards])
    _, with_to_come, with_collected = np.corrcoef(np.hstack(steps))[0]
    return {
        "separation": potential.separation(),
        "correlation with the return to come": with_to_come,
        "with the reward already collected": with_collected,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    rows = {}
    for run in collect(parser.parse_args().folder).runs:
        if run.finished and (path := run.folder / SHAPING).exists():
            saved = load_state(path)["shaper"]
            if saved["settings"]["preset"] == "default":
                rows[run.env, run.method, run.seed] = judge(saved)
    print(pd.DataFrame(rows).T.round(2).to_string())


if __name__ == "__main__":
    main()
