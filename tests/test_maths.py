import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sb3_apf.returns import returns_ahead
from sb3_apf.shaping.games import OpenGames
from sb3_apf.shaping.maths import good_minus_bad_share, is_good, probability_above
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
def test_a_return_takes_the_rewards_up_to_its_first_stop(steps, gamma):
    rewards, stops = map(np.array, zip(*steps, strict=True))
    expected, taken = 0.0, 0
    for reward, stop in steps:
        expected, taken = expected + gamma**taken * reward, taken + 1
        if stop:
            break
    (total,), (length,) = returns_ahead(rewards[None], stops[None], gamma)
    assert (total, length) == (pytest.approx(expected, abs=1e-9), taken)


def test_separation_is_the_area_under_the_roc_curve():
    assert probability_above(np.array([1, 2, 3]), np.array([0, 2])) == pytest.approx(4.5 / 6)


def test_the_papers_store_keeps_the_best():
    store = TrajectoryStore(3, 1000, 1e9)
    for score, length in [(5, 1), (1, 1), (4, 1), (0, 1), (2, 1), (2, 7)]:
        store.add(np.full((length, 4), score, np.float32), score)
    assert sorted(store.scores) == [2, 4, 5]
    assert max(map(len, store.states)) == 1  # a tie replaces nothing


@pytest.mark.parametrize("dim", [4, 260, 2001])
def test_the_store_keeps_every_game_within_its_memory_budget(dim):
    store = TrajectoryStore(100, 1000, 2e6)
    states = np.arange(1000, dtype=np.float32)[:, None].repeat(dim, 1)
    for score in range(150):
        store.add(states, score)
        assert sum(rows.nbytes for rows in store.states) == store.nbytes <= 2e6
    assert len(store) == 100
    assert np.mean([rows.mean() for rows in store.states]) == pytest.approx(500, abs=60)  # thinned evenly


def test_a_game_keeps_its_own_last_states():
    games = OpenGames(n_envs=2, max_states=3)
    for t in range(5):
        games.record(np.array([[t], [-t]]))
        if t == 2:
            assert games.finish(1).ravel().tolist() == [0, -1, -2]
    assert games.finish(0).ravel().tolist() == [2, 3, 4]
    assert games.finish(1).ravel().tolist() == [-3, -4]
