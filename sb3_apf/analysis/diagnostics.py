"""The `apf/` logs of many runs, reduced to what the report shows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from sb3_apf.analysis.results import POINTS, Results
from sb3_apf.analysis.runs import DIAGNOSTICS, read_diagnostics


@dataclass(frozen=True)
class Diagnostics:
    table: pd.DataFrame
    #: by method, then for each game: the median over seeds of each diagnostic, by share of training
    curves: dict[str, list[pd.DataFrame]]
    notes: list[str]


def gather_diagnostics(results: Results) -> Diagnostics:
    rows, curves, notes = [], dict[str, list[pd.DataFrame]](), []
    for env, game in results.games.items():
        for method, cell in game.cells.items():
            logs = [
                log[log.index <= game.horizon * 1.001]
                for run in cell.runs
                if not (log := read_diagnostics(run.folder)).empty
            ]
            if not logs:
                continue
            starts = [log.index[log["apf/active"] == 1].min() for log in logs if log["apf/active"].any()]
            if len(starts) < len(logs):
                notes.append(
                    f"{env}: shaping never became active in {len(logs) - len(starts)} of {len(logs)} runs of {method}."
                )
            pooled = pd.concat(logs).reindex(columns=list(DIAGNOSTICS))
            curves.setdefault(method, []).append(
                pooled.groupby(np.ceil(pooled.index / game.horizon * POINTS / 2) * 2 / POINTS).median()
            )
            rows.append(
                {
                    "game": env,
                    "method": method,
                    "runs shaped": len(starts),
                    "median first step": np.median(starts) if starts else np.nan,
                }
                | {name.removeprefix("apf/"): pooled[name].dropna().median() for name in DIAGNOSTICS}
            )
    return Diagnostics(pd.DataFrame(rows), curves, notes)
