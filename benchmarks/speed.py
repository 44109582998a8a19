"""sb3-apf beside stock SB3 on the same work: steps per second, where a step's time goes, and peak memory.

Each arm lives in its own process. They take turns, so that a slow minute on the machine falls on all alike, and each
figure is the median over the turns.
"""

import argparse
import multiprocessing
import os
import platform
import sys
from contextlib import contextmanager

import numpy as np
from arms import Arm, serve

FLOAT32 = {"policy_kwargs": {"features_extractor_kwargs": {"precision": "float32"}}}
PARTS = ["environment", "acting", "replay", "update", "encoder", "potential", "other", "total"]
MEMORY_TRANSITIONS = 100_000


@contextmanager
def started(arms, env_id, device):
    """Yields `ask(name, method, argument)`."""
    context, ends, processes = multiprocessing.get_context("spawn"), {}, []
    try:
        for name, arm in arms.items():
            ends[name], theirs = context.Pipe()
            processes.append(context.Process(target=serve, args=(theirs, arm, env_id, device)))
            processes[-1].start()
            theirs.close()
            if len(processes) % os.cpu_count() == 0 or len(processes) == len(arms):  # nothing is timed yet
                for end in list(ends.values())[(len(processes) - 1) // os.cpu_count() * os.cpu_count() :]:
                    end.recv()

        def ask(name, method, argument):
            ends[name].send((method, argument))
            return ends[name].recv()

        yield ask
    finally:
        for process in processes:
            process.kill()


def race(arms, env_id, steps, options, breakdown=None):
    """Steps per second of each arm at each turn. `stock` is the stock arm at its best thread count."""
    with started(arms, env_id, options.device) as ask:

        def take_turns(names, repeats):
            turns = [[ask(name, "learn", steps) for name in names] for _ in range(repeats)]
            return dict(zip(names, zip(*turns, strict=True), strict=True))

        trials = take_turns([name for name in arms if arms[name].interface == "stock"], 2)
        best = max(trials, key=lambda name: sum(trials[name]), default=None)
        speeds = take_turns([name for name in arms if name == best or name not in trials], options.repeats)
        for name in (best, "wnet") if breakdown is not None else ():
            breakdown[f"{arms[name].algo}, {name}"] = ask(name, "breakdown", 2 * steps)
    return speeds | {"stock": speeds.get(best)}


def ratio(speeds, ours, theirs):
    """The median over the turns, and half the distance between their quartiles."""
    low, middle, high = np.percentile(np.divide(speeds[ours], speeds[theirs]), [25, 50, 75])
    return middle, (high - low) / 2


def faster(speeds, name):
    times, spread = ratio(speeds, name, "stock")
    return f"{times:.2f}× ±{spread:.2f} ({np.median(speeds[name]):,.0f} / {np.median(speeds['stock']):,.0f})"


def added(speeds, name):
    times, spread = ratio(speeds, "bare", name)
    return f"{times - 1:+.0%} ±{100 * spread:.0f}"


def print_table(header, rows):
    for row in [header, ["---"] * len(header), *rows]:
        print("|", " | ".join(row), "|")
    print(flush=True)


def stock_arms(algo):
    return {
        f"stock on {n} thread(s)": Arm("stock", algo, threads=n)
        for n in sorted({1, min(os.cpu_count(), 4), os.cpu_count()})
    }


def atari(options):
    rows, breakdown = {}, {}
    for game in options.games:
        first = breakdown if game == options.games[0] else None
        cells = {}
        print(f"Timing {game}: a few minutes.", file=sys.stderr)
        if "dqn" in options.parts:
            arms = stock_arms("dqn") | {"bare": Arm("cli", "dqn"), "float32": Arm("cli", "dqn", hyperparams=FLOAT32)}
            arms |= {name: Arm("cli", "dqn", name) for name in ("wnet", "ari", "stdim", "rbf")} | {
                "python": Arm("python", "dqn", "wnet")
            }
            dqn = race(arms, f"ALE/{game}-v5", options.steps, options, first)
            cells |= {
                "Our dueling DQN against stock DQN": faster(dqn, "bare"),
                "Our dueling DQN in float32": faster(dqn, "float32"),
                "APF-WNet-DQN against stock DQN": faster(dqn, "wnet"),
                "APF-WNet-DQN on SB3's DQN class (Python, Zoo)": faster(dqn, "python"),
            } | {f"Time that `{name}` adds to our DQN": added(dqn, name) for name in ("ari", "wnet", "stdim", "rbf")}
        if "ppo" in options.parts:
            arms = stock_arms("ppo") | {
                "wnet": Arm("cli", "ppo", "wnet"),
                "float32": Arm("cli", "ppo", "wnet", hyperparams=FLOAT32),
            }
            ppo = race(arms, f"ALE/{game}-v5", 1024, options, first)
            cells |= {
                "APF-WNet-PPO against stock PPO": faster(ppo, "wnet"),
                "APF-WNet-PPO in float32": faster(ppo, "float32"),
            }
        for name, cell in cells.items():
            print(f"  {name}: {cell}", file=sys.stderr)
            rows.setdefault(name, []).append(cell)
    print_table(["Work (steps/s: ours / stock)", *options.games], [[name, *cells] for name, cells in rows.items()])
    print_table(
        [f"ms a step on {options.games[0]}", *PARTS],
        [[name, *(f"{parts.get(p, 0):.2f}" for p in PARTS)] for name, parts in breakdown.items()],
    )


def cartpole(options):
    rows = []
    for algo, steps in (("dqn", 1024), ("ppo", 2048)):
        speeds = race(
            {"bare": Arm("cli", algo), "identity": Arm("cli", algo, "identity")}, "CartPole-v1", steps, options
        )
        rows.append([algo, f"{np.median(speeds['bare']):,.0f}", added(speeds, "identity")])
    print_table(["CartPole", "bare steps/s", "time that `identity` adds"], rows)


def memory(options):
    arms = {"stock": Arm("stock", "dqn"), "ours": Arm("cli", "dqn", "wnet")}
    with started(arms, f"ALE/{options.games[0]}-v5", options.device) as ask:
        stock, ours = (ask(name, "peak_memory", MEMORY_TRANSITIONS) for name in arms)
    print_table(
        ["Peak memory", "APF-WNet-DQN", "stock DQN", "ratio"],
        [
            [
                f"{MEMORY_TRANSITIONS:,} transitions",
                f"{ours / 1e9:.2f} GB",
                f"{stock / 1e9:.2f} GB",
                f"{ours / stock:.2f}",
            ]
        ],
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", default=["dqn", "ppo", "cartpole", "memory"])
    parser.add_argument("--games", nargs="+", default=["Qbert", "Breakout", "MsPacman"])
    parser.add_argument("--repeats", type=int, default=5, help="turns for each arm")
    parser.add_argument("--steps", type=int, default=256, help="in one turn of a DQN")
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    print(
        f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, device {options.device}\n"
    )
    for part, wanted in ((atari, {"dqn", "ppo"}), (cartpole, {"cartpole"}), (memory, {"memory"})):
        if wanted & set(options.parts):
            part(options)


if __name__ == "__main__":
    main()
