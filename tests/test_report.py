import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import cli

from sb3_apf.analysis.collection import collect
from sb3_apf.analysis.report import write_report
from sb3_apf.experiments.config import RunConfig
from sb3_apf.experiments.run_folder import create_run


def monitor(folder, env, scores, length=10, name="0", start=0):
    Path(folder).mkdir(parents=True, exist_ok=True)
    rows = "".join(f"{score},{length},{start + i}\n" for i, score in enumerate(scores))
    Path(folder, f"{name}.monitor.csv").write_text(f"#{json.dumps({'t_start': 0, 'env_id': env})}\nr,l,t\n{rows}")


def our_run(env, encoder, seed, slope, games=100, finished=True, **settings):
    """Its score is slope × the number of the game, plus the seed."""
    config = RunConfig(**{"algo": "dqn", "env": env, "encoder": encoder, "seed": seed, "n_timesteps": 1000} | settings)
    folder = create_run(Path("logs"), config)
    monitor(folder, env, slope * np.arange(games) + seed)
    if finished:
        (folder / "summary.json").write_text(json.dumps({"steps": 10 * games}))
    return folder


def table(name):
    return pd.read_csv(f"logs/report/{name}.csv")


def test_a_clear_gain_is_reported_first_with_the_right_numbers(capsys):
    for env, scale in (("A-v0", 1), ("B-v0", 100)):
        for seed in range(5):
            our_run(env, "none", seed, scale), our_run(env, "identity", seed, 2 * scale)
    assert cli("report logs --per-episode") == 0
    assert "apf-identity-dqn against dqn, final score: better" in capsys.readouterr().out
    assert table("scores")["final score"].tolist() == [96.5, 191, 9452, 18902]
    assert table("steps_to_baseline")["ratio"].tolist() == [0.53, 0.53]
    assert table("period_counts")["better"].tolist() == [2, 2, 2]
    assert table("aggregate")["IQM"][:2].tolist() == pytest.approx([0.5, 1], abs=0.01)
    page = Path("logs/report.html").read_text(encoding="utf-8")
    assert page.index("Verdict") < page.index("<img") < page.index("<table") < page.index("(not valid)")
    assert not re.search(r"""(src|href)=["'](?!data:)|<script""", page)
    assert {path.suffix for path in Path("logs/report").iterdir()} == {".png", ".pdf", ".csv", ".tex"}


def test_gaps_are_stated_and_never_hidden_or_padded():
    for seed in range(2):
        our_run("A-v0", "none", seed, 1, games=100 - 40 * seed), our_run("A-v0", "identity", seed, 1)
    our_run("A-v0", "none", 0, 1)
    our_run("A-v0", "none", 7, 1, hyperparams={"gamma": 0.5}, games=60)
    our_run("B-v0", "none", 0, 1)
    with (our_run("A-v0", "identity", 2, 50, games=20, finished=False) / "0.monitor.csv").open("a") as file:
        file.write("12")  # half a row
    (our_run("A-v0", "identity", 3, 1) / "0.monitor.csv").write_text("nonsense\n")
    report = write_report(Path("logs"))
    for words in (
        "cut to the shortest",
        "1 of 6 runs are unfinished",
        "repeats seed 0",
        "other settings",
        "has no run on B-v0",
        "Too few seeds",
        "not in SB3's monitor format",
    ):
        assert any(words in note for note in report.notes), (words, report.notes)
    assert table("scores")[["seeds", "steps"]].to_numpy().tolist() == [[2, 600], [1, 600], [2, 600], [1, 1000]]
    assert {verdict.word for verdict in report.verdicts} == {"no difference shown"}


def test_plain_sb3_folders_are_read_with_atari_frames_as_steps():
    for name in ("ppo/seed0", "ppo/seed1", "a2c_1", "a2c_2"):
        monitor(f"logs/{name}", "PongNoFrameskip-v4", [1, 3], length=400)
        monitor(f"logs/{name}", "PongNoFrameskip-v4", [2], length=800, name="1", start=0.5)
    runs = collect(Path("logs")).runs
    assert [run.method for run in runs] == ["a2c", "a2c", "ppo", "ppo"]
    assert (runs[0].games.steps.tolist(), runs[0].games.scores.tolist()) == ([100, 300, 400], [1, 2, 3])
    assert str(write_report(Path("logs"), baseline="a2c").verdicts[0]).startswith("ppo against a2c")


def test_odd_names_stay_text_in_every_format():
    name = r"=1+1 <b>&$\oops_{50%$"
    for seed in range(2):
        our_run("<i>$x^$-v0", "none", seed, 1), our_run("<i>$x^$-v0", "identity", seed, 2, method=name)
    write_report(Path("logs"))
    page = Path("logs/report.html").read_text(encoding="utf-8")
    assert "=1+1 &lt;b&gt;&amp;" in page
    assert "<i>$x" not in page
    assert table("scores")["method"].tolist() == ["dqn", f"'{name}"]
    assert (
        r"=1+1 \textless{}b\textgreater{}\&\$\textbackslash{}oops\_\{50\%\$"
        in Path("logs/report/scores.tex").read_text()
    )


def test_a_folder_with_no_runs_is_a_mistake(capsys):
    assert cli("report .") == 2
    assert "no run with a finished game" in capsys.readouterr().err
