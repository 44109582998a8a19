import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sb3_apf.shaping.games import OpenGames
from sb3_apf.shaping.maths import discounted_returns, good_minus_bad_share, is_good, probability_above
from sb3_apf.shaping.methods import Calibrated
from sb3_apf.shaping.settings import ShapingSettings
from sb3_apf.shaping.trajectories import TrajectoryStore


def test_eq_6_on_a_worked_example():
    a, b, c, nearly_a = [0.0, 1.0], [2.0, 1.0], [3.0, 3.0], [-0.0, 1.004]
    states, p = good_minus_bad_share(np.array([a, a, nearly_a, b]), np.array([a, c, c]))
    assert dict(zip(map(tuple, states), p, strict=True)) == {(0, 1): (3 - 1) / (3 + 1), (2, 1): 1, (3, 3): -1}


def test_the_best_fifth_is_good_with_its_ties():
    assert is_good(np.arange(15.0), 0.2, False).sum() == 3
    assert is_good(np.array([1, 5, 5, 5, 2.0]), 0.2, False).tolist() == [False, True, True, True, False]


def test_failures_that_tie_are_good_only_in_the_paper_preset():
    scores = np.array([0.0] * 19 + [1])
    assert is_good(scores, 0.2, False).sum() == 1
    assert is_good(scores, 0.2, True).all()


@given(st.lists(st.tuples(st.floats(-5, 5), st.booleans()), min_size=1, max_size=20), st.floats(0, 1))
def test_returns_obey_the_bellman_equation(steps, gamma):
    rewards, stops = map(np.array, zip(*steps, strict=True))
    returns = discounted_returns(rewards, stops, gamma)
    assert returns == pytest.approx(rewards + gamma * ~stops * np.append(returns[1:], 0))


def test_separation_is_the_area_under_the_roc_curve():
    assert probability_above(np.array([1, 2, 3]), np.array([0, 2])) == pytest.approx(4.5 / 6)


def store_of(games, capacity=3, budget=1e9, keep_best=False):
    store = TrajectoryStore(capacity, 1000, budget, keep_best)
    for score, length in games:
        store.add(np.full((length, 4), score, np.float32), score, mean_return=10 * score)
    return store


def test_the_default_store_keeps_the_latest_and_the_papers_keeps_the_best():
    games = [(5, 1), (1, 1), (4, 1), (0, 1), (2, 1), (2, 7)]
    assert sorted(store_of(games).scores) == [0, 2, 2]
    best = store_of(games, keep_best=True)
    assert sorted(best.scores) == [2, 4, 5]
    assert best.lengths.max() == 1  # a tie replaces nothing


def test_long_and_short_games_give_equally_many_good_and_bad_states():
    store = store_of([(3, 900), (1, 10), (2, 30)])
    good = store.scores == 3
    states, targets = Calibrated.batches(store, good, ShapingSettings(), np.random.default_rng(0))
    assert targets.shape == (8, 128)
    assert (targets.sum(1) == 0).all()
    assert ((states[..., 0] == 3) == (targets == 1)).all()
    assert (states[targets == -1][:, 0] == 2).mean() == pytest.approx(0.75, abs=0.06)
    assert Calibrated.unit(store, good) == pytest.approx(30 - (10 * 10 + 20 * 30) / 40)


@pytest.mark.parametrize("dim", [4, 260, 2001])
def test_the_store_keeps_every_game_within_its_memory_budget(dim):
    store = TrajectoryStore(100, 1000, 2e6, keep_best=False)
    states = np.arange(1000, dtype=np.float32)[:, None].repeat(dim, 1)
    for score in range(150):
        store.add(states, score, 0)
        assert sum(rows.nbytes for rows in store.states) == store.nbytes <= 2e6
    assert len(store) == 100
    assert np.mean([rows.mean() for rows in store.states]) == pytest.approx(500, abs=60)  # thinned evenly


def test_a_game_keeps_its_own_last_states():
    games = OpenGames(n_envs=2, max_states=3)
    for t in range(5):
        games.record(np.array([[t], [-t]]), np.array([t, -t]), np.zeros(2, bool))
        if t == 2:
            assert games.finish(1).states.ravel().tolist() == [0, -1, -2]
    assert games.finish(0).rewards.tolist() == [2, 3, 4]
    assert games.finish(1).states.ravel().tolist() == [-3, -4]
