import numpy as np
import pytest

from codegym.study.intervals import mean_interval, paired_difference, quick_interval


def test_successes_and_failures_get_the_jeffreys_interval():
    assert mean_interval([1] * 5 + [0] * 15) == pytest.approx((0.25, 0.102, 0.464), abs=0.01)
    assert mean_interval([0] * 20) == pytest.approx((0, 0, 0.117), abs=0.01)


def test_about_95_of_100_intervals_hold_the_true_mean():
    samples = np.random.default_rng(0).choice([0, 0.3, 1], size=(200, 30), p=[0.5, 0.2, 0.3])
    covered = sum(low <= 0.36 <= high for _, low, high in map(mean_interval, samples))
    assert 182 <= covered <= 198


def test_pairing_finds_a_small_gain_that_separate_intervals_hide():
    before = np.linspace(0, 0.9, 200)
    assert mean_interval(before + 0.03).low < mean_interval(before).high
    assert paired_difference(before + 0.03, before).low > 0


@pytest.mark.parametrize("count", [10, 40, 160])
@pytest.mark.parametrize("choices", [[0], [0, 1], [0, 0, 0, 1], [0, 0.3, 0.9, 1], [0.4, 0.5]])
def test_the_quick_interval_is_close_to_the_bootstrap(count, choices):
    values = np.random.default_rng(count).choice(choices, count).astype(float)
    assert quick_interval(values) == pytest.approx(mean_interval(values), abs=0.025)


def test_thousands_of_distinct_differences_get_the_normal_interval():
    ours, theirs = np.random.default_rng(0).random((2, 5000))
    mean, half = np.mean(ours - theirs), 1.96 * np.std(ours - theirs) / 5000**0.5
    assert paired_difference(ours, theirs) == pytest.approx((mean, mean - half, mean + half), abs=0.001)
