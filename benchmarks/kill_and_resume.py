"""Kill a run with SIGKILL again and again, every third time during a save, and check that it ends unharmed."""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
import torch
from stable_baselines3.common.save_util import load_from_zip_file

from sb3_apf.analysis.run_files import last_logged_step
from sb3_apf.experiments.checkpoint import PARTIAL, PREFIX, latest_checkpoint

SAVE_FREQ = 512
SAVE_DELAY = 64  # steps that a checkpoint may wait for the shaping's queue to empty
SETTINGS = (
    f"--algo dqn --env CartPole-v1 --seed 0 --device cpu --save-freq {SAVE_FREQ} --eval-freq 700 --eval-episodes 1 "
    "-params learning_starts:100 train_freq:4 gradient_steps:1 policy_kwargs:dict(net_arch=[32])"
)


def launch(*flags):
    return subprocess.Popen(
        [sys.executable, "-m", "sb3_apf", "train", *map(str, flags)], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )


def finish(process):
    errors = process.communicate()[1].decode()
    assert process.returncode == 0, errors


def saved_step(run):
    checkpoint = latest_checkpoint(run)
    return int(checkpoint.name.removeprefix(PREFIX)) if checkpoint else 0


def kill_once(process, run, in_a_save, rng):
    """Returns whether a save was under way."""
    target = max(last_logged_step(run), saved_step(run)) + rng.randrange(1, 2 * SAVE_FREQ)
    while last_logged_step(run) < target or (in_a_save and not (run / PARTIAL).exists()):
        assert process.poll() is None, process.stderr.read().decode()
        time.sleep(0.001)
    time.sleep(rng.uniform(0, 0.005 if in_a_save else 0.02))
    process.kill()
    process.communicate()
    return (run / PARTIAL).exists()


def outcome(run):
    logs = [
        pd.read_csv(run / "0.monitor.csv", skiprows=1),
        pd.read_csv(run / "progress.csv"),
        pd.read_csv(run / "evaluations.csv"),
    ]
    timeless = [log.drop(columns=["t", "time/fps", "time/time_elapsed"], errors="ignore") for log in logs]
    return timeless, load_from_zip_file(run / "model.zip")[1]["policy"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=30)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    rng, flags = random.Random(arguments.seed), [*SETTINGS.split(), "-n", 3 * SAVE_FREQ * (arguments.kills + 1)]
    with tempfile.TemporaryDirectory() as folder:
        whole, run = (Path(folder, name, "dqn", "CartPole-v1_1") for name in ("whole", "killed"))
        finish(launch(*flags, "-f", whole.parents[1]))
        process, in_saves, losses = launch(*flags, "-f", run.parents[1]), 0, []
        for kill in range(arguments.kills):
            in_saves += kill_once(process, run, kill % 3 == 1, rng)
            losses.append(last_logged_step(run) - saved_step(run))
            process = launch("--resume", run)
        finish(process)
        (logs, weights), (whole_logs, whole_weights) = outcome(run), outcome(whole)
    assert max(losses) <= SAVE_FREQ + SAVE_DELAY, losses
    assert all(ours.equals(theirs) for ours, theirs in zip(logs, whole_logs, strict=True))
    assert all(torch.equal(weights[key], whole_weights[key]) for key in weights)
    print(
        f"{arguments.kills} kills, {in_saves} during a save; "
        f"the most lost was {max(losses)} steps, saving every {SAVE_FREQ}."
    )
    print("The run ended with the same weights and logs as an unbroken run.")


if __name__ == "__main__":
    main()
