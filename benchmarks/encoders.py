"""For each frame encoder on one game: the time to pretrain it, the time to encode a frame on one core, and its size."""

import argparse
import os
import time
from contextlib import closing
from statistics import median

import numpy as np
import torch

from sb3_apf.encoders.loading import build_encoder, fresh_env
from sb3_apf.encoders.task import Task


def seconds(work, *arguments):
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--env", default="ALE/Qbert-v5")
    parser.add_argument("--share", type=float, default=0.05, help="of the default budget to time, and scale up from")
    options = parser.parse_args()
    task = Task.of(options.env)
    print(
        "| encoder | dim | parameters | pretraining, s | ms a frame, "
        "singly | in batches of 64 |\n|---|---|---|---|---|---|"
    )
    for name in ("wnet", "unet", "stdim", "rbf", "ari", "ram"):
        with closing(fresh_env(options.env)) as venv:
            encoder = build_encoder(name, venv, task, {}, "cpu")
        started = time.perf_counter()
        experience = task.collect(encoder.source, max(int(options.share * encoder.budget.frames), 256), 0, name)
        pretraining = (time.perf_counter() - started) * encoder.budget.frames / len(experience.games)
        torch.set_num_threads(os.cpu_count())
        if encoder.learns:
            encoder.model.fit(experience, 3)  # the first updates include one-off set-up
            updates = int(options.share * encoder.budget.updates)
            pretraining += seconds(encoder.model.fit, experience, updates) / options.share
        torch.set_num_threads(1)
        speeds = [
            1000
            * median(seconds(encoder.encode, batch) / size for batch in np.split(experience.inputs[:256], 256 // size))
            for size in (1, 64)
        ]
        parameters = sum(p.numel() for p in encoder.model.parameters()) if encoder.learns else 0
        cells = [
            name,
            encoder.dim,
            f"{parameters:,}",
            f"{pretraining * encoder.learns:.0f}",
            *(f"{ms:.2f}" for ms in speeds),
        ]
        print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
