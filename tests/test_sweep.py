import json
import os
import subprocess
from pathlib import Path

import pytest
from helpers import ROOT, cli, finish, same_weights, start, wait_for

from sb3_apf.experiments.study import read_study

STUDY = """
envs: [CartPole-v1]
algos: [dqn]
encoders: [none, identity]
seeds: [0, 1]
n_timesteps: 2000
eval_freq: -1
save_freq: 500
device: cpu
hyperparams: {learning_starts: 100, train_freq: 4, gradient_steps: 1, policy_kwargs: "dict(net_arch=[16])"}
"""


def write(text=STUDY):
    Path("study.yml").write_text(text)


def folders(root):
    return [Path(root, run["folder"]) for run in json.loads(Path(root, "study.json").read_text())["runs"]]


def report(root):
    assert cli(f"report {root}") == 0
    return Path(root, "report.html").read_text(encoding="utf-8")


def test_a_killed_study_carries_on_to_the_same_report_and_later_changes_are_told_apart(capsys):
    write()
    assert cli("sweep study.yml -f whole/study") == 0
    process = start("sweep study.yml --workers 1")
    wait_for(lambda: any(Path("logs/study").glob("dqn/*_2/checkpoint-*")))
    process.kill()
    process.wait()
    assert cli("sweep study.yml") == 0
    assert report("logs/study") == report("whole/study")

    first = folders("logs/study")
    written = [(run / "model.zip").stat().st_mtime_ns for run in first]
    write(STUDY.replace("[0, 1]", "[0, 1, 2]") + "apf: {scale: 0.2}")
    capsys.readouterr()
    assert cli("sweep study.yml --dry-run") == 0
    assert "6 runs, of which 4 are unfinished" in capsys.readouterr().out
    assert cli("sweep study.yml") == 0
    assert [(run / "model.zip").stat().st_mtime_ns for run in first] == written
    assert set(folders("logs/study")) & set(first) == set(first[:2])  # the bare runs do not depend on the change
    assert "2 other run(s) in this folder are left out" in report("logs/study")


def test_an_encoder_is_pretrained_once_and_one_failure_does_not_stop_the_rest(empty_cache):
    write("""
envs: [Noise-v0]
gym_packages: [toy_envs]
env_kwargs: {space: image}
seeds: [0, 1]
n_timesteps: 100
encoder_kwargs: {frames: 40, updates: 2}
methods:
  broken: {algo: dqn, encoder: none, env_kwargs: {fail_at: 3}}
  shaped: {algo: dqn, encoder: unet}
""")
    output = finish(start("sweep study.yml"), 1)
    assert "2 of 4 runs finished" in output
    assert (
        f"Failed: broken on Noise-v0, seed 1. See {folders('logs/study')[1] / 'train.log'}, "
        "which ends: Error: The environment returned a NaN" in output
    )
    assert "".join(path.read_text() for path in Path("logs").rglob("train.log")).count("Pretraining unet") == 1
    page = report("logs/study")
    assert "Missing: broken on Noise-v0, seed 1" in page
    assert "cut to the shortest" not in page  # the other broken run ended a game at step 1


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("seeds:", "seed:", "Did you mean 'seeds'"),
        ("[0, 1]", "[0, 0]", "listed twice"),
        ("[CartPole-v1]", "[CartPole-v1, Pendulum-v1]", "dqn on Pendulum-v1"),
        ("identity]", "ari]", "apf-ari-dqn on CartPole-v1"),
        ("train_freq", "train_frek", "Did you mean 'train_freq'"),
        ("device: cpu", "comparisons: [[dqn, apf-idenity-dqn]]", "Did you mean 'apf-identity-dqn'"),
        ("device: cpu", "methods: {twin: {algo: dqn, encoder: identity}}", "have the same settings"),
        ("device: cpu", "slurm: {partiton: gpu}", "Did you mean 'partition'"),
    ],
)
def test_the_whole_study_is_checked_before_anything_is_written(old, new, message, capsys):
    write(STUDY.replace(old, new))
    assert cli("sweep study.yml") == 2
    assert message in capsys.readouterr().err
    assert os.listdir() == ["study.yml"]


def test_the_shipped_studies_have_the_papers_shapes(capsys):
    study = read_study(Path("apf_plus"))
    assert [len(part) for part in (study.envs, study.methods, study.seeds, study.comparisons)] == [20, 4, 5, 5]
    text = (ROOT / "zoo_configs" / "studies" / "apf_plus.yml").read_text()
    write("\n".join(line for line in text.splitlines() if "NoFrameskip" not in line or "Pong" in line))
    for name, runs in (("study.yml", 20), ("rbqn", 30), ("quick", 20)):
        assert cli(f"sweep {name} --dry-run") == 0
        assert f"{runs} runs, of which {runs} are unfinished" in capsys.readouterr().out
    assert os.listdir() == ["study.yml"]


@pytest.mark.slurm
def test_on_slurm_a_job_that_is_told_its_time_is_up_saves_is_requeued_and_resumes():
    text = STUDY.replace("[0, 1]", "[0]").replace("2000", "12000").replace("save_freq: 500", "save_freq: -1")
    write(text)
    assert cli("sweep study.yml -f local") == 0
    write(text + "slurm: {partition: test, timeout_min: 30}")
    process = start("sweep study.yml")
    wait_for(lambda: any(len(path.read_text()) > 500 for path in Path("logs/study").glob("dqn/*_2/0.monitor.csv")))
    job = subprocess.check_output(["squeue", "--noheader", "--array", "--format=%i"], text=True).split()
    job = next(name for name in job if name.endswith("_1"))
    subprocess.run(["scancel", "--signal=USR2", job], check=True)  # what Slurm sends before the time limit
    assert "2 of 2 runs finished" in finish(process, timeout=400)
    assert "Resuming from step" in (folders("logs/study")[1] / "train.log").read_text()
    for ours, local in zip(folders("logs/study"), folders("local"), strict=True):
        assert same_weights(ours / "model.zip", local / "model.zip")
