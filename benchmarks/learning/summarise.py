"""Turn a learning study's runs into the tables of docs/learning.md.

    python -m benchmarks.learning.summarise logs/development_dqn

It also keeps each run's curve in `results/`, beside those of earlier batches, and the tables cover them all.
"""

import argparse
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import benchmarks.learning.tasks  # noqa: F401
from sb3_apf import make_env
from sb3_apf.analysis.collection import collect
from sb3_apf.analysis.results import POINTS, curve_of
from sb3_apf.analysis.statistics import (
    RESAMPLES,
    area_under_curve,
    improvement_p_value,
    mean_interval,
    probability_of_improvement,
    steps_to_reach,
)

RESULTS = Path(__file__).with_name("results")
KEYS = ["env", "method", "seed"]
RANDOM_GAMES = 100


def merge_curves(folder):
    """A row for each finished run, indexed by `KEYS`."""
    path = RESULTS / f"{folder.name}.csv"
    table = pd.read_csv(path, index_col=KEYS) if path.exists() else None
    if folder.exists():
        runs = [run for run in collect(folder).runs if run.finished]
        index = pd.MultiIndex.from_tuples([(run.env, run.method, run.seed) for run in runs], names=KEYS)
        new = pd.DataFrame([curve_of(run, run.length) for run in runs], index, [f"{i + 1}%" for i in range(POINTS)])
        table = pd.concat([table, new])
        table[~table.index.duplicated(keep="last")].sort_index().to_csv(path, float_format="%.4g")
    return pd.read_csv(path, index_col=KEYS).sort_index()


@cache
def random_play(env_id):
    env, scores = make_env(env_id, seed=0), []
    env.action_space.seed(0)
    env.reset()
    while len(scores) < RANDOM_GAMES:
        *_, (info,) = env.step(np.array([env.action_space.sample()]))
        if "episode" in info:
            scores.append(info["episode"]["r"])
    return np.mean(scores)


def steps_ratio(ours, bare):
    """Of the steps that the two mean curves need to reach the bare agent's final score."""
    ours, bare, at = ours.mean(0), bare.mean(0), np.arange(1, POINTS + 1)
    return steps_to_reach(at, ours, bare[-1]) / steps_to_reach(at, bare, bare[-1])


def resampled_ratios(ours, bare, rng):
    return [steps_ratio(rng.choice(ours, len(ours)), rng.choice(bare, len(bare))) for _ in range(RESAMPLES)]


def with_interval(value, low, high):
    return f"{value:.2f} ({low:.2f} to {high:.2f})".replace("inf", "never")


def ends(resampled):
    return np.quantile(resampled, [0.025, 0.975], method="nearest")


def improvement(pairs, measure):
    ours, bare = ([measure(curves) for curves in side] for side in zip(*pairs, strict=True))
    chance = probability_of_improvement(ours, bare)
    return f"{with_interval(chance.value, chance.low, chance.high)}, p = {improvement_p_value(ours, bare):.1g}"


def compare(table, method, baseline):
    print(f"\n{method} against {baseline}\n")
    print("| Task | Seeds | Random | Bare | Shaped | Steps ratio | P(higher final score) | P(larger area) |")
    print("|---" * 8 + "|")
    rng, pairs, ratios, resampled = np.random.default_rng(0), [], [], []
    measures = (lambda curves: curves[:, -1], area_under_curve)
    for env, rows in table.groupby("env"):
        if not {method, baseline} <= set(rows.index.get_level_values("method")):
            continue
        pair = ours, bare = [rows.loc[env, name].to_numpy() for name in (method, baseline)]
        pairs.append(pair)
        ratio = "bare does not beat random play"
        if mean_interval(bare[:, -1]).low > random_play(env):
            ratios.append(steps_ratio(ours, bare))
            resampled.append(resampled_ratios(ours, bare, rng))
            ratio = with_interval(ratios[-1], *ends(resampled[-1]))
        scores = (f"{score:.4g}" for score in (random_play(env), bare[:, -1].mean(), ours[:, -1].mean()))
        cells = env, str(min(len(ours), len(bare))), *scores, ratio, *(improvement([pair], m) for m in measures)
        print("|", " | ".join(cells), "|")
    if len(ratios) > 1:
        median = with_interval(np.median(ratios), *ends(np.median(resampled, axis=0)))
        print(
            "| All, and the median ratio | | | | |",
            " | ".join([median, *(improvement(pairs, m) for m in measures)]),
            "|",
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="if it does not exist, only the curves already kept are used")
    parser.add_argument("--baseline", help="by default the bare agent")
    options = parser.parse_args()
    table, baseline = merge_curves(options.folder), options.baseline or options.folder.name.rpartition("_")[2]
    for method in table.index.unique("method").drop(baseline):
        compare(table, method, baseline)


if __name__ == "__main__":
    main()
