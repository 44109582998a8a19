import re

import pandas as pd
import pytest

from sb3_apf import progress


def test_the_time_left_is_steady_when_steps_are_reported_in_bursts(monkeypatch, capsys):
    now, rate, total = 0, 100, 1_000_000
    monkeypatch.setattr(progress.console, "get_time", lambda: now)
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", 0)
    with progress.progress_bar("Study", total) as update:
        for now in range(600):  # two runs, which write their logs two seconds apart every 40
            update(sum((now + lag) // 40 * 40 * rate // 2 for lag in (0, 2)), "")
    late = capsys.readouterr().err.splitlines()[300:]
    estimates = [pd.Timedelta(left).total_seconds() for left in re.findall(r"(\S+) left", "\n".join(late))]
    assert estimates == pytest.approx([total / rate - second for second in range(300, 600)], rel=0.1)
