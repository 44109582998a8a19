"""The names used in a run folder and a study folder. docs/formats.md describes the files."""

import os
from pathlib import Path

from sb3_apf.encoders.discovery import NO_ENCODER

CONFIG = "config.yml"
MONITOR = "0.monitor.csv"
PROGRESS = "progress.csv"
EVALUATIONS = "evaluations.csv"
MODEL = "model.zip"
BEST_MODEL = "best_model.zip"
SHAPING = "shaping.safetensors"
CURVE = "curve.png"
SUMMARY = "summary.json"
LOG = "train.log"
STUDY = "study.json"
STEP = "time/total_timesteps"  # a column of progress.csv
TAIL = 4096  # bytes at the end of a monitor file, which hold its last row

#: The keys of `config.yml` that do not change what a run learns, beyond rounding.
INCIDENTAL = {
    "vec_env",
    "device",
    "num_threads",
    "save_freq",
    "tensorboard_log",
    "gym_packages",
    "versions",
    "method",
    "preset",
}


def method_name(algo: str, encoder: str | None, features: str | None) -> str:
    """Such as `dqn`, `apf-wnet-dqn` or `dqn-on-unet`."""
    agent = f"{algo}-on-{features}" if features else algo
    return agent if encoder == NO_ENCODER else f"apf-{encoder or 'identity'}-{agent}"


def default_baseline(algo: str, encoder: str | None, features: str | None) -> str | None:
    """The same agent without shaping."""
    return None if encoder == NO_ENCODER else method_name(algo, NO_ENCODER, features)


def last_logged_step(run: Path) -> int:
    """The step at which the run's latest game ended, or 0. The run may be writing meanwhile."""
    try:
        with (run / MONITOR).open("rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - TAIL, 0))
            return int(file.read().split(b"\n")[-2].split(b",")[3])
    except (OSError, IndexError, ValueError):
        return 0
