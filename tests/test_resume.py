"""Runs that are stopped, killed, moved or broken."""

import errno
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from helpers import EAGER_FLAGS, ROOT, SHORT_FLAGS, cli, finish, games, progress, same_weights, start, train, wait_for
from stable_baselines3.common.callbacks import BaseCallback

from sb3_apf.experiments import checkpoint, resources
from sb3_apf.experiments.checkpoint import latest_checkpoint
from sb3_apf.experiments.config import RunConfig
from sb3_apf.experiments.run_folder import create_run, holding

COMMON = "--seed 1 --num-threads 1 --device cpu --eval-freq -1"
SMALL_DQN = "-params learning_starts:100 train_freq:4 gradient_steps:1 policy_kwargs:dict(net_arch=[16])"
CARTPOLE = f"--algo dqn --env CartPole-v1 -n 900 {EAGER_FLAGS} {SMALL_DQN}"


class SignalAt(BaseCallback):
    """Sends this process SIGTERM at each of `steps`."""

    steps = ()

    def _on_step(self):
        if any(self.num_timesteps - self.model.n_envs < step <= self.num_timesteps for step in self.steps):
            os.kill(os.getpid(), signal.SIGTERM)
        return True


def stopped(flags, monkeypatch, *steps):
    monkeypatch.setattr(SignalAt, "steps", steps)
    assert cli(f"train {COMMON} -f stopped {flags} -params callback:test_resume.SignalAt") == 130
    (run,) = Path("stopped").glob("*/*")
    return run


@pytest.mark.parametrize(
    "flags",
    [
        f"{CARTPOLE} n_envs:2 prioritized_replay:true n_steps:3 learning_rate:lin_1e-3 target_update_interval:40",
        f"{CARTPOLE} replay_buffer_class:ReplayBuffer --apf preset:paper min_updates:2 train_every:1",
        f"--algo ppo --env CartPole-v1 -n 1024 {EAGER_FLAGS} "
        "-params n_envs:2 n_epochs:2 batch_size:64 normalize:true frame_stack:2",
        f"--algo ppo_lstm --env CartPole-v1 -n 768 {EAGER_FLAGS} -params n_envs:2 n_epochs:1 batch_size:64",
        f"--algo td3 --env Pendulum-v1 -n 700 {EAGER_FLAGS} "
        "-params learning_starts:480 batch_size:8 policy_kwargs:dict(net_arch=[8])",
        "--algo dqn --env ALE/Breakout-v5 --encoder wnet --encoder-kwargs frames:80 updates:2 -n 800 "
        f"--env-kwargs max_num_frames_per_episode:600 {EAGER_FLAGS} train_every:100"
        " -params learning_starts:200 buffer_size:250 train_freq:16 exploration_fraction:1",
        f"--algo ppo --env ALE/Qbert-v5 --encoder ram --features ram {SHORT_FLAGS} -n 768 {EAGER_FLAGS} "
        "-params n_envs:2 n_steps:32 batch_size:64 n_epochs:1",
    ],
    ids=["dqn", "paper", "ppo", "lstm", "td3", "atari dqn", "atari ppo"],
)
def test_a_run_stopped_twice_and_moved_ends_as_an_unbroken_one(flags, monkeypatch, empty_cache):
    flags += " --eval-freq 400 --eval-episodes 1"
    whole = train(f"--seed 1 {flags}")
    run = stopped(flags, monkeypatch, 270, 510)
    assert (run / "model.zip").exists()
    assert (run / "curve.png").exists()
    moved = run.rename("moved")
    shutil.rmtree(empty_cache, ignore_errors=True)
    assert [cli(f"train --resume {moved}") for _ in range(3)] == [130, 0, 0]
    assert same_weights(whole / "model.zip", moved / "model.zip")
    assert games(whole).equals(games(moved))
    assert progress(whole).equals(progress(moved))
    assert progress(moved)["time/total_timesteps"].is_unique
    assert progress(whole)["apf/active"].max() == 1
    assert (whole / "evaluations.csv").read_text() == (moved / "evaluations.csv").read_text()
    assert not empty_cache.exists()
    assert latest_checkpoint(moved) is None


def test_an_environment_that_cannot_be_put_back_starts_a_new_episode(monkeypatch, capsys):
    run = stopped(
        f"--algo dqn --env Noise-v0 --env-kwargs own_rng:False -n 400 {EAGER_FLAGS} {SMALL_DQN}", monkeypatch, 200
    )
    assert cli(f"train --resume {run}") == 0
    assert "new episodes begin" in capsys.readouterr().err
    assert games(run)["step"].is_monotonic_increasing
    assert games(run)["step"].max() > 380


@pytest.mark.parametrize(
    "flags",
    [
        "--algo ppo --env CartPole-v1 --vec-env subproc -params n_envs:1 n_epochs:1 batch_size:32",
        "--algo rbqn --env APF/DoomBasic-v0 --features-kwargs neurons:20",
    ],
)
def test_ctrl_c_reaches_the_whole_process_group_and_still_saves(flags):
    process = start(f"train {COMMON} -n 1e6 {flags}")
    wait_for(lambda: any(len(path.read_text().splitlines()) > 3 for path in Path("logs").rglob("0.monitor.csv")))
    os.killpg(process.pid, signal.SIGINT)
    output = finish(process, 130)
    (run,) = Path("logs").glob("*/*")
    assert "Traceback" not in output
    assert f"train --resume {run}" in output
    assert all(path.exists() for path in (run / "model.zip", run / "curve.png", latest_checkpoint(run)))


def test_a_run_survives_sigkill_at_random_moments():
    command = [sys.executable, ROOT / "benchmarks" / "kill_and_resume.py", "--kills", "4", "--seed", "0"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "same weights and logs as an unbroken run" in result.stdout


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("failure:reward", "NaN or infinite reward"),
        ("failure:observation --encoder none", "NaN or infinite observation"),
        ("failure:exit --vec-env subproc", "worker process died"),
    ],
)
def test_a_broken_environment_gives_a_clear_error_and_leaves_the_checkpoint_usable(flags, message, capsys):
    assert (
        cli(
            f"train {COMMON} --algo dqn --env Noise-v0 -n 400 "
            f"--save-freq 128 {SMALL_DQN} --env-kwargs fail_at:300 {flags}"
        )
        == 1
    )
    (run,) = Path("logs").glob("*/*")
    error = capsys.readouterr().err
    assert message in error
    assert f"last good checkpoint is {run / 'checkpoint-256'}" in error
    assert cli(f"train --resume {run} --vec-env dummy") == 0  # the new environment counts to 300 afresh


def test_a_full_disk_leaves_the_last_checkpoint_usable(monkeypatch, capsys):
    whole, run = train(f"--seed 1 {CARTPOLE}"), stopped(CARTPOLE, monkeypatch, 300)
    before = latest_checkpoint(run)

    def no_space(path, state):
        path.write_bytes(b"half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(checkpoint, "save_state", no_space)
        assert cli(f"train --resume {run} --save-freq 200") == 1
    assert "No space left on device" in capsys.readouterr().err
    assert list(run.glob("*checkpoint*")) == [before]
    assert cli(f"train --resume {run}") == 0
    assert same_weights(whole / "model.zip", run / "model.zip")
    assert games(whole).equals(games(run))


def test_a_truncated_checkpoint_is_named_and_nothing_is_lost(monkeypatch, capsys):
    run = stopped(CARTPOLE, monkeypatch, 300)
    log = (run / "0.monitor.csv").read_bytes()
    for path in sorted(latest_checkpoint(run).iterdir()):
        whole = path.read_bytes()
        path.write_bytes(whole[: len(whole) // 2])
        assert cli(f"train --resume {run}") == 2
        error = capsys.readouterr().err
        assert str(path) in error
        assert "cut short" in error
        path.write_bytes(whole)
    assert (run / "0.monitor.csv").read_bytes() == log
    assert cli(f"train --resume {run}") == 0


def test_a_run_that_would_not_fit_on_the_disk_is_refused(monkeypatch, capsys):
    usage = shutil.disk_usage(".")._replace(free=10**8)
    monkeypatch.setattr(resources.shutil, "disk_usage", lambda path: usage)
    assert cli("train --algo dqn --env ALE/Qbert-v5 --encoder none") == 2
    assert "GB of disk" in capsys.readouterr().err
    assert os.listdir() == []


def test_two_processes_cannot_write_one_run(monkeypatch, capsys):
    run = stopped(CARTPOLE, monkeypatch, 100)
    with holding(run):
        assert cli(f"train --resume {run}") == 2
    assert "Another process is writing" in capsys.readouterr().err


def test_runs_started_at_the_same_moment_get_different_folders():
    with ThreadPoolExecutor(8) as pool:
        folders = list(
            pool.map(lambda seed: create_run(Path("logs"), RunConfig(algo="dqn", env="a/b", seed=seed)), range(40))
        )
    assert sorted(folder.name for folder in folders) == sorted(f"a-b_{n}" for n in range(1, 41))
