import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import EAGER_FLAGS, ROOT, cli, finish, start

from sb3_apf import EncoderSpec, RunError, UserError, check_encoder, load_encoder
from sb3_apf.encoders.discovery import catalogue

HEADER = "import numpy as np\nfrom sb3_apf import EncoderSpec, hookimpl\n"


def plugin(name, output):
    return HEADER + (
        "class Encoder:\n    dim = 2\n    def __init__(self, context): pass\n"
        f"    def encode(self, x): return {output}\n"
        f"@hookimpl\ndef register_encoders(): return [EncoderSpec({name!r}, 'observation', Encoder)]\n"
    )


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Lays a distribution out as pip would."""

    def install(name, source):
        (metadata := tmp_path / f"{name}-1.dist-info").mkdir()
        (metadata / "METADATA").write_text(f"Name: {name}\nVersion: 1\n")
        (metadata / "entry_points.txt").write_text(f"[sb3_apf]\n{name} = {name}\n")
        (tmp_path / f"{name}.py").write_text(source)
        monkeypatch.syspath_prepend(tmp_path)
        catalogue.cache_clear()

    yield install
    catalogue.cache_clear()


def test_the_example_installs_with_pip_and_trains():
    shutil.copytree(ROOT / "plugins" / "example", "example")
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-index", "--no-build-isolation"]
    subprocess.run([*pip, "--target", "site", "./example"], check=True)
    assert "sb3-apf-example" in finish(start("plugins", ["site"]))
    command = (
        "train --algo dqn --env ALE/Breakout-v5 --encoder thumbnail "
        f"--encoder-kwargs side:8 -n 1200 --seed 0 {EAGER_FLAGS}"
    )
    assert "Shaping     active" in finish(start(command, ["site"]))


@pytest.mark.parametrize("command", ["plugins", "--help", "train --help", "train --alog dqn"])
def test_listing_and_help_import_nothing_heavy(command):
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "sb3_apf", *command.split()], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "sb3_apf.cli.parser" in imported
    assert not imported & {"torch", "numpy", "gymnasium", "pydantic"}


@pytest.mark.parametrize(
    "source", ["import not_installed", HEADER + "@hookimpl\ndef register_encoders(): 1 / 0", HEADER]
)
def test_a_broken_plugin_is_named_and_the_others_still_work(install, capsys, source):
    install(name := f"broken{len(source)}", source)
    assert cli("plugins") == 0
    output = capsys.readouterr()
    assert "wnet" in output.out
    assert f"The plugin {name!r} (from {name}) failed to load" in output.err
    assert load_encoder("identity", "CartPole-v1").dim == 4
    with pytest.raises(UserError, match=f"No encoder 'mine'.*{name}"):
        load_encoder("mine", "CartPole-v1")


def test_two_plugins_with_one_name_are_both_named(install):
    install("usurper", plugin("rbf", "x[:, :2]"))
    with pytest.raises(UserError, match=r"both (sb3-apf and usurper|usurper and sb3-apf)"):
        load_encoder("rbf", "CartPole-v1")


@pytest.mark.parametrize(
    ("name", "output", "message"), [("wide", "x", "returned shape"), ("nans", "x[:, :2] * np.nan", "returned NaN")]
)
def test_bad_output_names_the_plugin_before_a_run_folder_is_made(install, capsys, name, output, message):
    install(name, plugin(name, output))
    assert cli(f"train --algo dqn --env CartPole-v1 --encoder {name}") == 2
    assert f"'{name}' (from {name}) {message}" in capsys.readouterr().err
    assert not Path("logs").exists()
    with pytest.raises((UserError, RunError), match=message):
        load_encoder(name, "CartPole-v1").encode(np.ones((3, 4), np.float32))


class Sound:
    dim = 4

    def __init__(self, context):
        self.offset = 0.0

    def encode(self, x):
        return x + self.offset


class Stateful(Sound):
    def encode(self, x):
        self.offset += 1
        return super().encode(x)


class CentresItsBatch(Sound):
    def encode(self, x):
        return x - x.mean(0)


class Scribbles(Sound):
    def encode(self, x):
        return np.multiply(x, 2, out=x)


class Unseeded(Sound):
    def __init__(self, context):
        self.offset = np.random.default_rng().normal(size=4)


class Forgetful(Sound):
    def fit(self, experience, updates):
        self.offset = 1.0

    def state_dict(self):
        return {"other": torch.zeros(1)}

    def load_state_dict(self, state):
        pass


@pytest.mark.parametrize(
    ("factory", "rule"),
    [
        (Stateful, "stateless"),
        (CentresItsBatch, "rest of the batch"),
        (Scribbles, "change its input"),
        (Unseeded, "same seed"),
        (Forgetful, "state_dict"),
    ],
)
def test_check_encoder_names_the_broken_rule(factory, rule):
    with pytest.raises(UserError, match=rule):
        check_encoder(EncoderSpec("mine", "observation", factory), "CartPole-v1")
