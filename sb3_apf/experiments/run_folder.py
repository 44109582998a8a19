"""A run's folder: making one, and holding it so that only one process writes there."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from sb3_apf.analysis.run_files import CONFIG, SUMMARY
from sb3_apf.encoders.cache import safe_name
from sb3_apf.errors import UserError
from sb3_apf.experiments.config import RunConfig


def create_run(root: Path, config: RunConfig) -> Path:
    """`root/algo/env_N/`, with the next free N as in the Zoo, holding `config.yml`."""
    parent, name = root / config.algo, safe_name(config.env.rpartition(":")[2])
    try:
        parent.mkdir(parents=True, exist_ok=True)
        taken = [int(m[1]) for path in parent.iterdir() if (m := re.fullmatch(rf"{re.escape(name)}_(\d+)", path.name))]
        number = max(taken, default=0) + 1
        while True:
            try:
                (folder := parent / f"{name}_{number}").mkdir()  # atomic, so runs that start together get one each
                break
            except FileExistsError:
                number += 1
    except OSError as error:
        raise UserError(f"Cannot make a run folder in {parent}: {error.strerror}.") from error
    config.write(folder / CONFIG)
    return folder


def read_config(folder: Path) -> RunConfig:
    if not (folder / CONFIG).is_file():
        raise UserError(f"{folder} is not a run folder: it has no {CONFIG}. A run looks like logs/dqn/CartPole-v1_1.")
    return RunConfig.read(folder / CONFIG)


def is_finished(folder: Path) -> bool:
    return (folder / SUMMARY).exists()


@contextmanager
def holding(folder: Path, wait: float = 0, name: str = ".lock") -> Iterator[None]:
    """The system drops the lock when its holder dies, so there is never a stale one."""
    lock = FileLock(folder / name)
    try:
        lock.acquire(timeout=wait)
    except Timeout:
        raise UserError(f"Another process is writing {folder}. Stop it first, or let it finish.") from None
    try:
        yield
    finally:
        lock.release()
