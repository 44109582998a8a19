"""A run's CSV logs, which can be cut back to a checkpoint so that resuming loses and doubles no row."""

import csv
import json
import os
import time
from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from stable_baselines3.common.logger import KVWriter, Logger, TensorBoardOutputFormat, filter_excluded_keys

from sb3_apf.analysis.run_files import EVALUATIONS, MONITOR, PROGRESS, STEP
from sb3_apf.errors import UserError
from sb3_apf.storage import State, replacing, sync


class CsvLog(KVWriter):
    """Keeps the first `keep` rows of what is at `path`, and appends. A new column rewrites the file atomically."""

    def __init__(self, path: Path, keep: int, columns: Sequence[str] = (), comment: str = "") -> None:
        self.path, self.rows = path, keep
        self._columns, self._comment = list(columns), comment
        self._last_row: Mapping[str, Any] = {}
        self._last_offset = 0
        self._rewrite()

    def append(self, row: Mapping[str, Any]) -> None:
        if new := sorted(row.keys() - set(self._columns)):
            self._rewrite(new)
        with self.path.open("a", encoding="utf-8", newline="") as file:
            self._last_row, self._last_offset = row, file.tell()
            csv.DictWriter(file, self._columns, lineterminator="\n").writerow(row)
        self.rows += 1

    def write(self, key_values: dict[str, Any], key_excluded: dict[str, tuple[str, ...]], step: int = 0) -> None:
        row = filter_excluded_keys(key_values, key_excluded, "csv")
        # As Python floats, which is how a value that waited in a checkpoint comes back.
        row = {STEP: step} | {k: float(v) if isinstance(v, np.floating) else v for k, v in row.items()}
        if self._last_row.get(STEP) == step:  # as after an evaluation: each step has one row
            os.truncate(self.path, self._last_offset)
            row, self.rows = {**self._last_row, **row}, self.rows - 1
        self.append(row)

    def close(self) -> None:
        pass

    def _rewrite(self, new_columns: Sequence[str] = ()) -> None:
        kept: list[dict[str, str]] = []
        if self.rows and self.path.exists():
            with self.path.open(encoding="utf-8-sig", newline="") as file:
                self._comment = file.readline() if self._comment else ""
                reader = csv.DictReader(file)
                kept, self._columns = list(islice(reader, self.rows)), list(reader.fieldnames or ())
        if len(kept) < self.rows:
            raise UserError(
                f"{self.path} has {len(kept)} rows, and the checkpoint expects {self.rows}. Restore that file."
            )
        self._columns += new_columns
        with replacing(self.path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
            file.write(self._comment)
            writer = csv.DictWriter(file, self._columns, lineterminator="\n")
            writer.writeheader()
            writer.writerows(kept)


class RunLogs:
    """`state` is what `get_state` gave at the checkpoint that is being resumed."""

    def __init__(self, folder: Path, env_id: str, tensorboard: Path | None, state: State | None, step: int) -> None:
        state = state or {"rows": [0, 0, 0], "seconds": 0.0, "pending": {}, "excluded": {}}
        self._started = time.time() - state["seconds"]
        header = f"#{json.dumps({'t_start': self._started, 'env_id': env_id})}\n"
        self.monitor = CsvLog(folder / MONITOR, state["rows"][0], ["r", "l", "t", "step"], header)
        self.progress = CsvLog(folder / PROGRESS, state["rows"][1], [STEP])
        self.evaluations = CsvLog(folder / EVALUATIONS, state["rows"][2], ["step", "score", "length"])
        self.logger = Logger(str(folder), [self.progress, *([_TensorBoard(tensorboard, step)] if tensorboard else [])])
        for key, value in state["pending"].items():
            self.logger.record(key, value, tuple(state["excluded"][key]))

    @property
    def seconds(self) -> float:
        """Spent on this run, over all the times that it was resumed."""
        return time.time() - self._started

    def get_state(self) -> State:
        logs = (self.monitor, self.progress, self.evaluations)
        for log in logs:
            sync(log.path)
        pending = {
            key: value
            for key, value in self.logger.name_to_value.items()
            if isinstance(value, str) or _is_number(value)
        }
        excluded = {key: self.logger.name_to_excluded[key] for key in pending}
        return {"rows": [log.rows for log in logs], "seconds": self.seconds, "pending": pending, "excluded": excluded}


def _is_number(value: Any) -> bool:
    return hasattr(value, "__float__") and getattr(value, "shape", ()) == ()


class _TensorBoard(TensorBoardOutputFormat):
    """Hides whatever an earlier attempt logged after `step`."""

    def __init__(self, folder: Path, step: int) -> None:
        from torch.utils.tensorboard import SummaryWriter

        self.writer, self._is_closed = SummaryWriter(str(folder), purge_step=step + 1), False
