"""`sb3-apf train` and `evaluate`, from the command line."""

import json
import os
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest
import sb3_contrib
import stable_baselines3
import yaml
from helpers import EAGER_FLAGS, ROOT, SHORT_FLAGS, TINY_FLAGS, cli, games, progress, same_weights, train
from stable_baselines3.common.monitor import load_results

from sb3_apf import DuelingCnnPolicy, FrameReplayBuffer
from sb3_apf.experiments import train as training
from sb3_apf.experiments.evaluate import evaluate_run

SHORT_ATARI = f"--env ALE/Qbert-v5 {SHORT_FLAGS}"
QUICK_DQN = "learning_starts:280 buffer_size:500"
QUICK_PPO = "n_envs:2 n_steps:160 n_epochs:1 batch_size:160"


@pytest.fixture
def models(monkeypatch):
    """The agents that the command builds."""
    built, build = [], training.build_agent
    monkeypatch.setattr(training, "build_agent", lambda *args: built.append(build(*args)) or built[-1])
    return built


def test_the_main_job_fills_a_run_folder(models, capsys):
    run = train(
        f"--algo dqn --encoder wnet {SHORT_ATARI} -n 400 {TINY_FLAGS} {EAGER_FLAGS} "
        f"-params {QUICK_DQN} --seed 1 --eval-freq 400 --eval-episodes 2"
    )
    assert run == Path("logs/dqn/ALE-Qbert-v5_1")
    assert {path.name for path in run.glob("[!.]*")} == {
        *("config.yml", "0.monitor.csv", "progress.csv", "evaluations.csv", "summary.json"),
        *("model.zip", "best_model.zip", "shaping.safetensors", "curve.png", "encoder-wnet.png"),
    }
    config = yaml.safe_load((run / "config.yml").read_text())
    assert (config["format_version"], config["seed"], config["apf"]["scale"], config["hyperparams"]["gamma"]) == (
        1,
        1,
        0.3,
        0.99,
    )
    assert config["versions"]["stable-baselines3"] == stable_baselines3.__version__
    assert isinstance(models[0].replay_buffer, FrameReplayBuffer)
    loaded = stable_baselines3.DQN.load(run / "model.zip", device="cpu")
    assert isinstance(loaded.policy, DuelingCnnPolicy)
    assert same_weights(loaded, models[0])
    assert (load_results(run)["r"] % 25 == 0).all()
    assert progress(run)[["apf/loss", "apf/mean_abs_shaping", "train/loss"]].max().gt(0).all()
    assert str(run / "curve.png") in capsys.readouterr().out


@pytest.mark.parametrize(("algo", "params"), [("dqn", QUICK_DQN), ("ppo", QUICK_PPO)])
@pytest.mark.parametrize("encoder", ["wnet", "unet", "stdim", "rbf", "ari", "ram", "identity"])
def test_each_encoder_trains_dqn_and_ppo_on_atari(encoder, algo, params):
    budget = TINY_FLAGS if encoder in ("wnet", "unet", "stdim") else ""
    flags = "--env ALE/Qbert-v5 --env-kwargs max_num_frames_per_episode:320"
    run = train(
        f"--algo {algo} --encoder {encoder} {flags} -n 320 {budget} "
        f"--apf min_episodes:2 train_every:100 -params {params} --seed 2"
    )
    summary = json.loads((run / "summary.json").read_text())
    assert summary["agent_updates"] > 0
    assert summary["apf"]["mean_abs_shaping"] > 0


ON_POLICY = ["ppo", "a2c", "ppo_lstm", "ppo_mask", "trpo"]
CONTINUOUS = ["sac", "td3", "ddpg", "tqc", "crossq"]


@pytest.mark.parametrize("algo", ["dqn", "qrdqn", *ON_POLICY, *CONTINUOUS])
def test_the_shaping_reaches_each_agents_update_with_its_own_gamma(algo, models):
    params = "n_steps:64" if algo in ON_POLICY else "learning_starts:120 batch_size:16 train_freq:1"
    flags = (
        f"--algo {algo} --env Noise-v0 --env-kwargs continuous:{algo in CONTINUOUS} -n 128 -params gamma:0.7 {params}"
    )
    flags += " policy_kwargs:dict(net_arch=[8])"
    zero, shaped = train(f"{flags} {EAGER_FLAGS} scale:0"), train(f"{flags} {EAGER_FLAGS}")
    assert same_weights(train(f"{flags} --encoder none") / "model.zip", zero / "model.zip")
    assert not same_weights(zero / "model.zip", shaped / "model.zip")
    assert models[1].env.shaper.gamma == 0.7
    stock = next(
        c for c in type(models[1]).__mro__ if c in [*vars(stable_baselines3).values(), *vars(sb3_contrib).values()]
    )
    assert same_weights(stock.load(shaped / "model.zip", device="cpu"), models[1])


@pytest.mark.parametrize("algo", ["dqn", "ppo"])
@pytest.mark.parametrize("space", ["discrete", "multi_discrete", "multi_binary", "dict"])
def test_any_observation_space_is_shaped(space, algo):
    params = "n_steps:64" if algo == "ppo" else "learning_starts:100 n_steps:2"
    run = train(f"--algo {algo} --env Noise-v0 --env-kwargs space:{space} -n 128 {EAGER_FLAGS} -params {params}")
    assert progress(run)["apf/mean_abs_shaping"].max() > 0


def test_workers_know_the_users_environment_and_give_the_same_run():
    flags = (
        f"--algo ppo --env Corridor-v0 --gym-packages toy_envs -n 256 {EAGER_FLAGS} "
        "-params n_envs:2 n_steps:64 normalize:dict(norm_obs=False)"
    )
    assert same_weights(train(flags) / "model.zip", train(f"{flags} --vec-env subproc") / "model.zip")


def test_dqns_options_combine_on_atari_and_the_plain_head_is_a_setting(models):
    options = "double_q:true n_steps:3 prioritized_replay:true policy:CnnPolicy"
    train(f"--algo dqn --encoder ram {SHORT_ATARI} -n 320 {EAGER_FLAGS} -params {QUICK_DQN} {options}")
    (model,) = models
    assert type(model.policy) is stable_baselines3.dqn.CnnPolicy
    assert (model.double_q, model.replay_buffer.n_steps, model.replay_buffer.priorities.alpha) == (True, 3, 0.6)
    assert model.replay_buffer.nbytes < 8000 * 500
    assert (model.replay_buffer.rewards % 1 != 0).any()


def test_the_paper_preset_sets_agent_encoder_and_shaping_and_apf_preset_only_the_last(models):
    flags = f"--algo dqn --encoder wnet {SHORT_ATARI} -n 110 {TINY_FLAGS} -params learning_starts:100"
    whole, part = (
        yaml.safe_load((train(f"{flags} {how}") / "config.yml").read_text())
        for how in ("--preset paper", "--apf preset:paper")
    )
    assert whole["apf"] == part["apf"]
    assert (whole["apf"]["min_episodes"], whole["apf"]["learning_rate"], whole["apf"]["scale"]) == (160, 0.002, 1)
    assert (whole["encoder_kwargs"]["batch_size"], part["encoder_kwargs"]["batch_size"]) == (64, 16)
    assert [(m.learning_rate, m.buffer_size) for m in models] == [(1e-5, 50_000), (1e-4, 100_000)]
    assert models[0].q_net.q_net[0].value[0].weight.shape == (512, 3136)


@pytest.mark.parametrize(
    ("flags", "width"),
    [
        ("--algo rbqn --env APF/DoomBasic-v0 --encoder rbf", 2 * 2001),
        (f"--algo dqn {SHORT_ATARI} --features unet --features-kwargs frames:80 updates:2", 4 * 130),
    ],
)
def test_features_are_what_the_replay_stores_and_they_combine_with_shaping(flags, width, models, monkeypatch):
    run = train(f"{flags} -n 320 {EAGER_FLAGS} -params {QUICK_DQN} batch_size:8 --seed 1")
    assert models[0].replay_buffer.sample(1).observations.shape == (1, width)
    assert progress(run)["apf/mean_abs_shaping"].max() > 0
    monkeypatch.setenv("SB3_APF_CACHE", "empty")
    assert len(evaluate_run(run, 1).scores) == 1
    assert not Path("empty").exists()


def test_a_run_that_ends_before_learning_or_shaping_starts_says_so(capsys):
    train("--algo dqn --env Endless-v0 -n 200 --eval-freq 100")
    output = capsys.readouterr()
    assert "before learning starts at 1,000" in output.err
    assert "It needs about" in output.err
    assert "ended before learning started" in output.out
    assert "never active, so this was the bare agent: no episode has ended" in output.out


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--algo dqn --env ALE/Qbret-v5", "Did you mean 'ALE/Qbert-v5'"),
        ("--algo dqm --env CartPole-v1", "Did you mean 'dqn'"),
        (
            "--algo dqn --env CartPole-v1 --encoder wnett",
            "No encoder 'wnett'. Did you mean 'wnet'? Installed: ari, identity",
        ),
        ("--algo dqn --env CartPole-v1 -params learning_rat:1", "Did you mean 'learning_rate'"),
        ("--algo dqn --env CartPole-v1 -params n_env:2", "Did you mean 'n_envs'"),
        ("--algo dqn --env CartPole-v1 -params gamma:1.5", "'gamma' cannot be 1.5"),
        ("--algo dqn --env CartPole-v1 -params batch_size:big", "'batch_size' cannot be 'big'"),
        ("--algo dqn --env CartPole-v1 -params policy:DuellingMlpPolicy", "Did you mean 'DuelingMlpPolicy'"),
        ("--algo dqn --env CartPole-v1 -params policy_kwargs:dict(net_arc=[8])", "net_arc"),
        ("--algo dqn --env CartPole-v1 --apf scael:1", "Did you mean 'scale'"),
        ("--algo dqn --env CartPole-v1 --apf scale:-1", "'scale' cannot be -1"),
        ("--algo dqn --env CartPole-v1 --encoder none --apf scale:1", "would have no effect"),
        ("--algo dqn --env CartPole-v1 --encoder ari", "not an Atari game"),
        ("--algo dqn --env CartPole-v1 --env-kwargs gravty:3", "gravty"),
        ("--algo dqn --env CartPole-v1 --gym-packages nowhere", "'nowhere'"),
        ("--algo dqn --env CartPole-v1 --device cuda:9", "not available"),
        ("--algo dqn --env Corridor-v0 --encoder wnet", "needs frames"),
        ("--algo dqn --env ALE/Qbert-v5", "choose an --encoder"),
        ("--algo dqn --env ALE/Alien-v5 --encoder ari", "try the encoder 'ram'"),
        ("--algo dqn --env ALE/Qbert-v5 --encoder wnet --encoder-kwargs update:5", "Did you mean 'updates'"),
        ("--algo dqn --env ALE/Qbert-v5 --encoder wnet -n 1e12 -params buffer_size:1e11", "llocate"),
        ("--algo dqn --env ALE/Qbert-v5 --encoder wnet --encoder-kwargs frames:1e9", "GB of memory"),
        ("--algo sac --env CartPole-v1", "action spaces"),
        ("--algo maskable_ppo --env CartPole-v1", "action_masks"),
        ("--algo ars --env CartPole-v1", "whole episodes"),
        ("--algo sac --env Pendulum-v1 -params replay_buffer_class:HerReplayBuffer", "recomputes rewards"),
        ("--resume nowhere", "not a run folder"),
        ("--resume nowhere --seed 3", "--seed cannot be given"),
        ("--algo dqn", "Give --algo and --env"),
    ],
)
def test_a_mistake_exits_with_2_and_its_cause_and_leaves_nothing(flags, message, capsys, empty_cache):
    assert cli(f"train {flags}") == 2
    assert message in capsys.readouterr().err
    assert os.listdir() == []


def test_the_script_suggests_a_mistyped_flag():
    result = subprocess.run(
        [sys.executable, ROOT / "scripts" / "train.py", "--encodr", "x"], capture_output=True, text=True
    )
    assert result.returncode == 2
    assert "Did you mean --encoder?" in result.stderr


def test_evaluating_during_training_changes_nothing_and_keeps_the_best(capsys):
    flags = (
        f"--algo dqn --env CartPole-v1 -n 1024 {EAGER_FLAGS} "
        "-params learning_starts:200 gradient_steps:8 normalize:true frame_stack:2"
    )
    plain, run = train(flags), train(f"{flags} --eval-freq 256 --eval-episodes 3 -tb board")
    assert same_weights(plain / "model.zip", run / "model.zip")
    assert games(plain).equals(games(run))
    evaluations = pd.read_csv(run / "evaluations.csv")
    assert (evaluations["score"] == evaluations["length"]).all()  # unshaped and not normalised
    means = evaluations.groupby("step")["score"].mean()
    assert list(means.index) == [256, 512, 768, 1024]
    assert evaluate_run(run, 3, best=True, seed=1_000_000).scores.mean() == pytest.approx(means.max())
    assert b"apf/loss" in next(Path("board").rglob("events*")).read_bytes()
    capsys.readouterr()
    assert cli(f"evaluate {run} --episodes 4") == 0
    assert f"Mean score {evaluate_run(run, 4).scores.mean():.1f}, 95% interval" in capsys.readouterr().out


def test_evaluation_plays_whole_games_and_the_video_shows_the_potential():
    run = train(f"--algo ppo --encoder ram --env ALE/Breakout-v5 -n 640 {EAGER_FLAGS} -params {QUICK_PPO} --seed 1")
    assert evaluate_run(run, 2).lengths.min() > 100  # one life lasts about 25 steps
    assert cli(f"evaluate {run} --episodes 1 --video") == 0
    video = cv2.VideoCapture(str(run / "video.mp4"))
    assert video.get(cv2.CAP_PROP_FRAME_COUNT) == evaluate_run(run, 1).lengths[0]
    video.set(cv2.CAP_PROP_POS_FRAMES, 90)
    frame = video.read()[1]
    assert frame[:, :300].mean() < 100 < 200 < frame[:, -400:].mean()
    assert np.ptp(np.flatnonzero((frame[45:190, -470:, 2] < 80).any(1))) > 100  # the trace spans its chart


@pytest.mark.cuda
@pytest.mark.parametrize(("algo", "params", "encoder"), [("dqn", QUICK_DQN, "wnet"), ("ppo", QUICK_PPO, "stdim")])
def test_encoder_potential_and_agent_all_live_on_the_gpu(algo, params, encoder, models):
    run = train(
        f"--algo {algo} --encoder {encoder} {SHORT_ATARI} "
        f"-n 400 {TINY_FLAGS} {EAGER_FLAGS} -params {params} --device auto --seed 1"
    )
    shaper = models[0].env.shaper
    tensors = [
        *models[0].policy.parameters(),
        *shaper.encoder.model.parameters(),
        shaper.potential.network.get_state()["weights"],
    ]
    assert all(tensor.is_cuda for tensor in tensors)
    assert shaper.potential.active
    assert len(evaluate_run(run, 1, device="cpu").scores) == 1


@pytest.mark.parametrize("space", ["bytes", "dict_of_bytes"])
def test_an_on_policy_agent_learns_from_normalised_integers_without_rounding_them(space, models):
    train(
        f"--algo ppo --env Noise-v0 --env-kwargs space:{space} -n 64 --encoder none "
        "-params n_steps:64 n_epochs:1 normalize:true frame_stack:2"
    )
    stored = models[0].rollout_buffer.observations
    stored = stored["counts"] if isinstance(stored, dict) else stored
    assert -3 < stored.min() < -0.5
    assert (stored != stored.round()).mean() > 0.8
