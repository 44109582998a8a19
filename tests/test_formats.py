"""What users stored with a released version must open in every later one. Never regenerate these fixtures."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, cli, games

from sb3_apf import UserError, load_encoder
from sb3_apf.experiments.evaluate import evaluate_run
from sb3_apf.storage import load_state, save_state

FIXTURES = ROOT / "tests" / "fixtures" / "format_1"
EXPECTED = json.loads((FIXTURES / "expected.json").read_text())


def test_a_version_1_run_evaluates_resumes_and_is_reported():
    run = Path(shutil.copytree(FIXTURES / "run", "logs/run"))
    assert evaluate_run(run, 3, seed=0, device="cpu").scores.tolist() == EXPECTED["scores"]
    before = games(run)
    assert cli(f"train --resume {run}") == 0
    assert games(run)[: len(before)].equals(before)
    assert json.loads((run / "summary.json").read_text())["apf"]["episodes"] == len(games(run)) > len(before)
    assert cli("report logs") == 0


def test_a_version_1_encoder_is_found_in_the_cache_and_gives_the_same_embedding(empty_cache, capsys):
    shutil.copytree(FIXTURES / "cache", empty_cache)
    encoder = load_encoder("unet", "ALE/Pong-v5", device="cpu", frames=80, updates=2)
    assert "Pretraining" not in capsys.readouterr().err
    frame = (np.arange(210 * 160 * 3) % 251).astype(np.uint8).reshape(1, 210, 160, 3)
    assert encoder.encode(frame)[0, :8] == pytest.approx(EXPECTED["embedding"], rel=1e-3, abs=1e-4)


def test_a_later_format_is_refused_by_name(capsys):
    run = Path(shutil.copytree(FIXTURES / "run", "run"))
    (run / "config.yml").write_text((run / "config.yml").read_text().replace("format_version: 1", "format_version: 2"))
    assert cli("train --resume run") == 2
    assert "format version 2" in capsys.readouterr().err


def test_state_keeps_strided_arrays_scalars_and_huge_integers(tmp_path):
    array = np.arange(12).reshape(3, 4).T[::2]
    save_state(tmp_path / "state", {"a": [array, np.float32(0.5), np.array(3.0), np.zeros((0, 2))], "b": 2**100})
    state = load_state(tmp_path / "state")
    assert np.array_equal(state["a"][0], array)
    assert (state["a"][1], state["a"][2].shape, state["a"][3].shape, state["b"]) == (0.5, (), (0, 2), 2**100)
    with pytest.raises(UserError, match="does not exist"):
        load_state(tmp_path / "other")
