"""What users wait for besides training, at a small size and at ten times that: wall seconds and peak memory."""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from sb3_apf.analysis.run_files import last_logged_step
from sb3_apf.experiments.config import RunConfig
from sb3_apf.experiments.run_folder import create_run


def launch(command):
    return subprocess.Popen(
        [sys.executable, "-m", "sb3_apf", *command.split()], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )


def timed(label, command, status=0):
    started = time.perf_counter()
    _, code, usage = os.wait4(launch(command).pid, 0)
    assert os.waitstatus_to_exitcode(code) == status, command
    print(f"| {label} | {time.perf_counter() - started:.2f} | {usage.ru_maxrss / 1e3:,.0f} |", flush=True)


def start_up():
    timed("`--help`", "--help")
    timed("a mistyped flag", "train --alog dqn", 2)
    timed("`plugins`", "plugins")
    timed("an unknown environment", "train --algo dqn --env ALE/Qbret-v5", 2)


def encoders():
    for size in (1, 10):
        timed(
            f"`pretrain` W-Net, {300 * size:,} frames, {40 * size} updates",
            f"pretrain --encoder wnet --env ALE/Qbert-v5 --encoder-kwargs frames:{300 * size} updates:{40 * size}",
        )
    for steps in (2000, 20_000):
        timed(f"`probe` of `ram` on Qbert, {steps:,} steps", f"probe --encoder ram --env ALE/Qbert-v5 --steps {steps}")


def checkpoints():
    for steps in (5000, 50_000):
        run = Path(str(steps), "dqn", "ALE-Qbert-v5_1")
        process = launch(
            f"train --algo dqn --env ALE/Qbert-v5 --encoder ram -f {steps} --eval-freq -1 -params learning_starts:1e6"
        )
        for label in ("saving and stopping", "resuming, as far as the next game's end"):
            started, before = time.perf_counter(), last_logged_step(run)
            while last_logged_step(run) <= max(steps, before):
                assert process.poll() is None
                time.sleep(0.02)
            waited, started = time.perf_counter() - started, time.perf_counter()
            process.send_signal(signal.SIGTERM)
            process.wait()
            print(
                f"| {label}, {steps:,} transitions | {waited if before else time.perf_counter() - started:.2f} | |",
                flush=True,
            )
            process = None if before else launch(f"train --resume {run}")
    for episodes in (3, 30):
        timed(f"`evaluate`, {episodes} games of Qbert", f"evaluate {run} --episodes {episodes}")


def reports(episodes=10_000):
    rng = np.random.default_rng(0)
    steps = 100 * np.arange(1, episodes + 1)
    logs = pd.DataFrame(rng.random((episodes // 4, 3)), columns=["apf/loss", "apf/separation", "apf/shaping_to_reward"])
    progress = logs.assign(**{"time/total_timesteps": steps[::4], "apf/active": 1}).to_csv(index=False)
    for games in (2, 20):
        root = Path(f"report-{games}")
        for game, (gain, encoder), seed in (
            (g, e, s)
            for g in range(games)
            for e in enumerate(["none", "wnet", "stdim", "ari", "rbf"])
            for s in range(5)
        ):
            run = create_run(
                root,
                RunConfig(algo="dqn", env=f"Game{game}-v0", encoder=encoder, seed=seed, n_timesteps=int(steps[-1])),
            )
            scores = np.sqrt(steps) * (1 + 0.1 * gain + 0.2 * rng.normal()) + 100 * rng.normal(size=episodes)
            rows = pd.DataFrame({"r": scores.round(), "l": 100, "t": steps / 200, "step": steps}).to_csv(index=False)
            (run / "0.monitor.csv").write_text(f"#{json.dumps({'t_start': 0, 'env_id': f'Game{game}-v0'})}\n{rows}")
            (run / "summary.json").write_text(json.dumps({"steps": int(steps[-1])}))
            (run / "progress.csv").write_text(progress if gain else "time/total_timesteps\n")
        timed(f"`report`, {25 * games} runs of {episodes:,} games", f"report {root}")


def main():
    parts = {part.__name__: part for part in (start_up, encoders, checkpoints, reports)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    chosen = parser.parse_args().parts
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["SB3_APF_CACHE"] = folder
        print("| Wait | seconds | peak MB |\n|---|---|---|")
        for name in chosen:
            parts[name]()


if __name__ == "__main__":
    main()
