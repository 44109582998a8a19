"""The RL Zoo, both ways, against the installed package."""

import argparse
import copy
import os
from pathlib import Path

import pytest
import rl_zoo3
import yaml
from helpers import ROOT, TINY, cli, finish, start, train
from rl_zoo3 import exp_manager
from stable_baselines3 import DQN

from sb3_apf import FrameReplayBuffer
from sb3_apf.agents.table import ALGORITHMS
from sb3_apf.analysis.collection import collect
from sb3_apf.experiments.config import RunConfig
from sb3_apf.experiments.resolve import resolve
from sb3_apf.experiments.yaml_files import read_yaml
from sb3_apf.experiments.zoo import interpret
from sb3_apf.settings import check_arguments

THEIRS = Path(rl_zoo3.__file__).parent / "hyperparams"
OURS = ROOT / "zoo_configs"


def sampled(value):
    """A schedule as its values, so that the Zoo's classes and ours can be compared."""
    return [value(left) if callable(value) else value for left in (1, 0.3, 0)]


@pytest.mark.parametrize("algo", sorted(ALGORITHMS.keys() & rl_zoo3.ALGOS.keys()))
def test_every_entry_of_the_zoos_files_reads_as_the_zoo_reads_it(algo, monkeypatch):
    # Some wrappers come from packages that are not installed, so those are compared by name and arguments.
    monkeypatch.setattr(exp_manager, "get_wrapper_class", lambda values, key="env_wrapper": values.get(key))
    their_entries, our_entries = yaml.safe_load((THEIRS / f"{algo}.yml").read_text()), read_yaml(THEIRS / f"{algo}.yml")
    assert our_entries.keys() == their_entries.keys()
    for name, values in their_entries.items():
        zoo = exp_manager.ExperimentManager(argparse.Namespace(), algo, "CartPole-v1", "unused", verbose=0)
        expected, wrappers, _, _ = zoo._preprocess_hyperparams(copy.deepcopy(values))
        entry = interpret(our_entries[name])
        keys = entry.keys
        found = entry.agent | keys.model_dump(include={"policy", "noise_type", "noise_std"}, exclude_none=True)
        assert found.keys() == expected.keys(), name
        for key, value in expected.items():
            if key in ("learning_rate", "clip_range"):
                assert sampled(found[key]) == pytest.approx(sampled(value)), (name, key)
            else:
                assert found[key] == value, (name, key)
        assert (keys.n_timesteps, keys.n_envs, keys.frame_stack) == (zoo.n_timesteps, zoo.n_envs, zoo.frame_stack)
        assert entry.normalize == (zoo.normalize_kwargs if zoo.normalize else None)
        listed = [wrappers] if isinstance(wrappers, str) else wrappers or []
        assert entry.env_wrappers == [(w, {}) if isinstance(w, str) else next(iter(w.items())) for w in listed]


def test_the_zoos_own_atari_entry_selects_our_pipeline_once():
    run = train(f"--algo dqn --env ALE/Qbert-v5 --encoder ram -n 50 -conf {THEIRS / 'dqn.yml'}")
    model = DQN.load(run / "model.zip")
    assert (model.observation_space.shape, model.learning_starts, type(model.policy).__name__) == (
        (4, 84, 84),
        100_000,
        "CnnPolicy",
    )


@pytest.mark.parametrize(
    ("algo", "env", "file", "params"),
    [
        ("dqn", "ALE/Breakout-v5", "apf_wnet_dqn.yml", "learning_starts:900"),
        ("ppo", "CartPole-v1", "apf_ppo.yml", "n_epochs:2"),
    ],
)
def test_the_real_zoo_trains_from_our_file_and_enjoy_opens_the_result(algo, env, file, params):
    small = f"encoder: wnet\n        encoder_kwargs: {TINY}\n        min_episodes: 3"  # only the budget changes
    Path(file).write_text((OURS / "rl_zoo" / file).read_text().replace("encoder: wnet", small))
    common = f"--algo {algo} --env {env} -f zoo --device cpu"
    output = finish(
        start(
            f"{common} --conf-file {file} -n 1024 --seed 1 --eval-freq 1000 "
            f"--eval-episodes 1 --log-interval 1 -params {params}",
            module="rl_zoo3.train",
        )
    )
    assert "| active" in output.rpartition("status")[2]
    assert "Episode Reward" in finish(
        start(f"{common} --no-render -n 1500" + " --verbose 1", module="rl_zoo3.enjoy")
    ).replace("Atari Episode Score", "Episode Reward")
    (run,) = collect(Path("zoo")).runs
    assert (run.method, run.seed, run.finished) == (f"apf-{'wnet' if algo == 'dqn' else 'identity'}-{algo}", 1, True)
    assert 600 < run.length < 1300
    if algo == "dqn":
        assert DQN.load(next(Path("zoo").rglob("ALE*.zip"))).replay_buffer_class is FrameReplayBuffer


def test_a_file_written_for_the_real_zoo_works_here_too():
    config = resolve(RunConfig(algo="dqn", env="ALE/Pong-v5", apf={"scale": 0.3}), OURS / "rl_zoo" / "apf_wnet_dqn.yml")
    assert (config.encoder, config.apf["scale"], "callback" in config.hyperparams) == ("wnet", 0.3, False)
    assert interpret(config.hyperparams).agent["replay_buffer_class"] is FrameReplayBuffer


CLEAN = "CartPole-v1:\n  n_timesteps: 1000000\n  learning_rate: 0.0001\n  buffer_size: 5000\n  double_q: true  # γ\n"


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("0.0001", "1e-4")
        .replace("1000000", "1_000_000")
        .replace("5000", "5e3")
        .replace("true", "True")
        .encode(),
        CLEAN.replace("0.0001", "'1e-4'").replace("1000000", "!!float 1e6").encode(),
    ],
)
def test_a_file_saved_on_windows_or_typed_loosely_reads_the_same(data):
    Path("clean.yml").write_text(CLEAN, encoding="utf-8")
    Path("loose.yml").write_bytes(data)
    clean, loose = (
        resolve(RunConfig(algo="dqn", env="CartPole-v1", seed=0), Path(name)) for name in ("clean.yml", "loose.yml")
    )
    assert loose.fingerprint() == clean.fingerprint()


BOMB = "a: &a [0,0,0,0,0,0,0,0,0]\n" + "".join(
    f"{b}: &{b} [{','.join([f'*{a}'] * 9)}]\n" for a, b in zip("abcdefg", "bcdefgh", strict=True)
)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("default:\n  optimize_for: speed", "'optimize_for'"),
        ("default:\n  gamma: 0.9\n  gamma: 0.5", "line 3: 'gamma' is given twice"),
        ("default:\n\tgamma: 0.9", "line 2"),
        ("Acrobot-v1: {}", "no entry for 'CartPole-v1'"),
        ("default:\n  gamma:\xa00.9\n  tau: 1", "no-break spaces"),
        ("", "must hold KEY: VALUE pairs"),
        ("default:\n  learning_rate: cos_1e-3", "learning_rate"),
        ("default:\n  policy_kwargs: \"open('made', 'w')\"", "policy_kwargs: cannot read"),
        ("default:\n  policy_kwargs: dict(activation_fn=os.getcwd)", "is not a Module"),
        ("default:\n  env_wrapper: os.mkdir", "is not a Wrapper class"),
        ("default:\n  env_wrapper: not_installed.Wrapper", "env_wrapper: cannot find"),
        ("default: !!python/object/apply:os.mkdir [made]", "could not determine a constructor"),
        ("#" * 1_000_001, "over the limit"),
        ("default: " + "[" * 5000 + "]" * 5000, "nests more than 32 deep"),
        ("default: &a [*a]", "aliases expand"),
        (BOMB, "aliases expand"),
    ],
    ids=range(16),
)
def test_a_bad_file_gets_one_error_and_nothing_in_it_is_run(text, message, capsys):
    Path("bad.yml").write_text(text, encoding="utf-8")
    assert cli("train --algo dqn --env CartPole-v1 -conf bad.yml") == 2
    assert message in capsys.readouterr().err
    assert os.listdir() == ["bad.yml"]


@pytest.mark.parametrize("algo", ALGORITHMS)
def test_every_algorithm_ships_defaults_that_it_accepts(algo):
    entries = read_yaml(OURS / f"{algo}.yml")
    assert "default" in entries
    for values in entries.values():
        check_arguments(ALGORITHMS[algo].agent, interpret(values).agent, algo)
