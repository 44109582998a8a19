import numpy as np
import pandas as pd
import pytest
import torch
from helpers import cli

from sb3_apf.encoders.classifiers import FITS, Split
from sb3_apf.encoders.probe import by_category, category, split_by_game, weighted_f1


def test_weighted_f1_on_a_worked_example():
    # value 0: precision 1, recall 2/3. value 7: precision 1/2, recall 1.
    assert weighted_f1(np.array([0, 0, 0, 7]), np.array([0, 0, 7, 7])) == pytest.approx(0.75 * 0.8 + 0.25 * 2 / 3)


def test_labels_are_averaged_within_categories_and_then_over_them():
    assert category("player_missile_x") == "small object"
    assert category("red_enemy_column") == "other position"
    assert category("player_score") == "score, clock, lives"
    assert by_category({"player_x": 1, "player_y": 0, "level": 0.1}) == {
        "agent": 0.5,
        "miscellaneous": 0.1,
        "mean": 0.3,
    }


def test_games_are_not_shared_between_splits_and_repeated_frames_leave_the_test_set():
    games, fingerprints = np.arange(100) // 10, np.arange(100) * (np.arange(100) % 10 > 0)  # every game starts alike
    split = split_by_game(games, fingerprints, np.random.default_rng(0))
    parts = [set(games[rows]) for rows in (split.train, split.validation, split.test)]
    assert [len(part) for part in parts] == [7, 1, 2]
    assert len(set.union(*parts)) == 10
    assert len(split.test) == 18


@pytest.mark.parametrize(
    ("fit", "size", "accuracy"), [("standardised", 0.001, 1), ("published", 1, 1), ("published", 0.001, 0.25)]
)
def test_the_probe_reads_what_is_linear_and_only_the_published_fit_depends_on_its_size(fit, size, accuracy):
    rng = np.random.default_rng(0)
    labels = rng.choice([3, 40, 41, 200], (3000, 2))
    labels[-1] = 255  # never seen in training
    z = (labels[:, :1] == [3, 40, 41, 200]).astype(np.float32) * size + 5
    split = Split(*np.split(np.arange(3000), [1500, 2000]))
    right = (FITS[fit](z, labels, split, 0, torch.device("cpu")) == labels[split.test]).mean(0)
    assert right == pytest.approx([accuracy, 0.25], abs=0.05)


def test_the_command_compares_encoders_with_both_floors(capsys):
    assert cli("probe --encoder ram rbf --env ALE/Breakout-v5 --steps 1500 --csv f1.csv") == 0
    f1 = pd.read_csv("f1.csv", index_col=0)["mean"]
    assert list(f1.index) == ["majority class", "random-cnn", "ram", "rbf"]
    assert f1["random-cnn"] > f1["majority class"] + 0.1
    assert f"{f1['ram']:.3f}" in capsys.readouterr().out
