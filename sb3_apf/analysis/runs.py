"""Reading one run's logs: ours, the RL Zoo's or plain SB3's, finished or not."""

import io
import json
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from sb3_apf.analysis.run_files import PROGRESS, STEP
from sb3_apf.errors import UserError

ATARI_ID = re.compile(r"^ALE/|NoFrameskip")
ATARI_FRAMES_PER_STEP = 4
DIAGNOSTICS = {
    "apf/separation": "Separation of unseen games",
    "apf/loss": "Loss of the potential",
    "apf/shaping_to_reward": "|shaping| / |reward|",
}


@dataclass(frozen=True)
class Games:
    """One row for each finished game, in order."""

    env: str
    steps: np.ndarray  #: the agent's step count when each ended
    scores: np.ndarray
    from_frames: bool  #: the steps were worked out from Monitor's count of emulator frames


def read_games(folder: Path) -> Games:
    tables, env = [], "None"
    for path in sorted(folder.glob("*monitor.csv")):
        try:
            text = _whole_lines(path)
            header = json.loads(text.readline().removeprefix("#"))
            table = pd.read_csv(
                text, usecols=lambda name: name in ("r", "l", "t", "step"), dtype=float, index_col=False
            )
            table = table.dropna(how="all")
            if not np.isfinite(table[["r", "l", "t"]].to_numpy()).all():
                raise ValueError("a row has a missing or infinite value")
            tables.append(table.assign(t=table["t"] + header["t_start"]))
            env = str(header.get("env_id"))
        except (ValueError, KeyError, TypeError) as error:
            raise UserError(f"{path.name} is not in SB3's monitor format ({error})") from error
    if not tables:
        raise UserError("it has not started")
    games = pd.concat(tables)
    if "step" in games:
        return Games(env, games["step"].to_numpy(), games["r"].to_numpy(), False)
    games, from_frames = games.sort_values("t", kind="stable"), bool(ATARI_ID.search(env))
    steps = games["l"].to_numpy().cumsum() / (ATARI_FRAMES_PER_STEP if from_frames else 1)
    return Games(env, steps, games["r"].to_numpy(), from_frames)


def read_diagnostics(folder: Path) -> pd.DataFrame:
    """The `apf/` columns by step. It is empty for a run without shaping."""
    wanted = (STEP, "apf/active", *DIAGNOSTICS)
    try:
        table = pd.read_csv(_whole_lines(folder / PROGRESS), usecols=lambda name: name in wanted, dtype=float)
    except (FileNotFoundError, ValueError):
        return pd.DataFrame()
    return (
        table.dropna(subset=[STEP, "apf/active"]).set_index(STEP)
        if {STEP, "apf/active"} <= set(table)
        else pd.DataFrame()
    )


def _whole_lines(path: Path) -> io.StringIO:
    """A run in progress may be half-way through its last line."""
    text = path.read_text(encoding="utf-8-sig")
    return io.StringIO(text[: text.rfind("\n") + 1])
