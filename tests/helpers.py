import os
import shlex
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from stable_baselines3.common.save_util import load_from_zip_file

from sb3_apf.cli import main
from sb3_apf.shaping.default import Units

ROOT = Path(__file__).parents[1]
TINY = {"frames": 80, "updates": 2}
TINY_FLAGS = "--encoder-kwargs frames:80 updates:2"
EAGER = {"min_episodes": 2, "train_every": 20}
EAGER_FLAGS = "--apf min_episodes:2 train_every:20"
#: Atari games cut to about 100 steps, so that a test sees several
SHORT_GAMES = {"max_num_frames_per_episode": 400}
SHORT_FLAGS = "--env-kwargs max_num_frames_per_episode:400"


def cli(command):
    return main(shlex.split(command))


def train(flags, folder="logs"):
    """Train through the command line, in this process, and return the run's folder."""
    before = set(Path(folder).glob("*/*"))
    assert cli(f"train --seed 0 --num-threads 1 --device cpu --eval-freq -1 -f {folder} {flags}") == 0
    (run,) = set(Path(folder).glob("*/*")) - before
    return run


def start(command, path=(), module="sb3_apf"):
    """Run a command in a process group of its own, as a terminal would."""
    search = os.pathsep.join([*map(str, path), str(ROOT / "tests"), os.environ.get("PYTHONPATH", "")])
    return subprocess.Popen(
        [sys.executable, "-m", module, *shlex.split(command)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=os.environ | {"PYTHONPATH": search, "OMP_NUM_THREADS": "1"},
        start_new_session=True,
    )


def finish(process, status=0, timeout=240):
    output, _ = process.communicate(timeout=timeout)
    assert process.returncode == status, output
    return output


def wait_for(condition, timeout=120):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)


def same_weights(a, b):
    """Of two models, or of two zips."""
    a, b = (load_from_zip_file(x)[1]["policy"] if isinstance(x, Path) else x.policy.state_dict() for x in (a, b))
    return all(torch.equal(a[key], b[key]) for key in a)


def games(run):
    return pd.read_csv(run / "0.monitor.csv", skiprows=1).drop(columns="t")


def progress(run):
    table = pd.read_csv(run / "progress.csv")
    return table.drop(columns=["time/fps", "time/time_elapsed", "time/iterations"], errors="ignore").sort_index(axis=1)


def fix_potential(wrapper, gamma, defer=False):
    """Turn shaping on with a Φ that never trains: a random network. Returns Φ of observations."""
    wrapper.attach(gamma, seed=0, defer=defer)
    potential = wrapper.shaper.potential
    potential.units, potential.network.updates = Units(mean=1, spread=1, scale=1), 1000
    potential.train = lambda gamma: None
    return lambda observations: potential(wrapper.encoder.encode(np.asarray(observations)))
