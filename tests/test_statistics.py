import numpy as np
import pandas as pd
import pytest
from helpers import ROOT
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from sb3_apf.analysis.significance import Tally, compare_thirds, holm, split_into_thirds, tally, welch_test
from sb3_apf.analysis.statistics import (
    area_under_curve,
    improvement_p_value,
    interquartile_mean,
    learning_curve,
    mean_interval,
    performance_profile,
    probability_of_improvement,
    steps_to_reach,
)


def test_our_counting_gives_the_papers_end_counts_and_the_corrected_p_values():
    tables = pd.read_csv(ROOT / "tests" / "fixtures" / "apf_plus_end.csv", comment="#").groupby("table")
    counts = [tally(-rows["t"], rows["p"]) for _, rows in tables]  # there, a negative t favours the method
    assert counts == [Tally(14, 3, 3), Tally(13, 5, 2), Tally(8, 6, 6), Tally(11, 1, 8), Tally(14, 2, 4)]
    assert [round(count.p_value, 3) for count in counts] == [0.058, 0.132, 0.868, 0.412, 0.058]


@given(st.integers(0, 999), st.integers(1, 5))
def test_the_estimates_agree_with_scipy(seed, n_games):
    a, b = np.random.default_rng(seed).integers(6, size=(2, n_games, 8))
    iqm, chance = interquartile_mean(a), probability_of_improvement(a, b)
    assert iqm.value == pytest.approx(stats.trim_mean(a.ravel(), 0.25))
    assert chance.value == pytest.approx(stats.mannwhitneyu(a, b, axis=1).statistic.mean() / 64)
    assert chance.value + probability_of_improvement(b, a).value == pytest.approx(1)
    assert iqm.low <= iqm.value <= iqm.high
    assert performance_profile(a, [-1, 2, 5])[0] == pytest.approx([1, (a > 2).mean(), 0])
    interval = mean_interval(a[0] + np.arange(8))
    assert (interval.low, interval.high) == pytest.approx(
        stats.ttest_1samp(a[0] + np.arange(8), 0).confidence_interval()
    )


def test_games_weigh_the_same_whatever_their_number_of_runs_and_are_resampled_apart():
    estimate = interquartile_mean([[0, 0], [1] * 30])
    assert (estimate.value, estimate.low, estimate.high) == pytest.approx((0.5, 0.5, 0.5))


def test_one_run_gives_no_interval_and_three_wins_give_no_certainty():
    assert np.isnan(interquartile_mean([[1], [2, 3]]).low)
    assert np.isnan(welch_test([1], [2, 3])).all()
    assert improvement_p_value([[4, 5, 6]], [[1, 2, 3]]) == pytest.approx(2 / 20, abs=0.01)
    assert welch_test([9, 9, 9], [1, 1, 1])[1] == 2 / 20
    with pytest.raises(ValueError, match="finite"):
        interquartile_mean([[1, np.nan]])


def test_holm_on_a_worked_example():
    assert holm([[0.01, 0.04], [np.nan, 0.03]]).ravel() == pytest.approx([0.03, 0.06, np.nan, 0.06], nan_ok=True)


def test_curves_thirds_area_and_steps_on_a_worked_example():
    steps, scores, at = [15, 18, 30, 55], [1, 3, 8, 0], [10, 20, 30, 40, 50, 60]
    curve = learning_curve(steps, scores, at, window=10)
    assert curve == pytest.approx([np.nan, 2, 8, 8, 8, 0], nan_ok=True)
    assert area_under_curve(curve) == 26 / 5
    assert (steps_to_reach(at, curve, 8), steps_to_reach(at, curve, 9)) == (30, np.inf)
    assert [part.tolist() for part in split_into_thirds(steps, scores, 54)] == [[1, 3], [8], []]


def test_identical_methods_rarely_differ_by_seed_but_usually_do_by_episode():
    rng = np.random.default_rng(0)

    def method(gain=0):
        return [[list(gain + rng.normal() + rng.normal(size=(3, 50))) for _ in range(5)] for _ in range(2)]

    studies = [(method(), method()) for _ in range(100)]
    by_seed, by_episode = (
        np.mean([(compare_thirds(*study, flag)[1] < 0.05).any() for study in studies]) for flag in (False, True)
    )
    assert by_seed <= stats.binom.ppf(0.95, 100, 0.05) / 100  # what a true rate of 5% can give in 100 studies
    assert by_episode > 0.8
    t, p = compare_thirds(method(gain=8), method())
    assert tally(t[:, 2], p[:, 2]) == Tally(2, 0, 0)
