import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from jaxrl.analysis.intervals import ESTIMATORS, iqm, mean, median

scores = st.lists(st.floats(-1e4, 1e4), min_size=2, max_size=40)
quick = settings(max_examples=60, derandomize=True, deadline=None)


def test_median_interval_matches_the_sign_test_table():
    # For 10 scores the tables give the 2nd and 9th, and for 30 the 10th and 21st.
    assert median(np.arange(10, 0, -1)) == (5.5, 2, 9)
    assert median(np.arange(1, 31)) == (15.5, 10, 21)


def test_iqm_interval_by_hand():
    # Winsorised: 3 3 3 4 5 6 6 6, whose squared deviations sum to 14. t with 3 degrees is 3.1824.
    reach = 3.1824 * np.sqrt(14 / (4 * 3))
    assert iqm([-50, 2, 3, 4, 5, 6, 7, 900]) == pytest.approx((4.5, 4.5 - reach, 4.5 + reach), 1e-4)


@pytest.mark.parametrize("estimator", ESTIMATORS.values())
def test_one_seed_has_no_interval(estimator):
    value, low, high = estimator([3.0, np.nan])
    assert value == 3
    assert np.isnan([low, high]).all()


def test_diverged_runs_take_the_lowest_ranks():
    one, two = [-np.inf, 2, 3, 4, 5], [-np.inf, -np.inf, 3, 4, 5]
    assert (median(one).value, iqm(one).value, mean(one).value) == (3, 3, 3.5)
    assert (median(two).value, median(two).low, iqm(two).value) == (3, -np.inf, -np.inf)


@quick
@given(scores)
def test_estimates_agree_with_scipy_and_lie_in_their_intervals(values):
    expected = np.mean(values), np.median(values), stats.trim_mean(values, 0.25)
    for estimator, truth in zip((mean, median, iqm), expected, strict=True):
        value, low, high = estimator(values)
        assert value == pytest.approx(truth, abs=1e-9)
        assert low <= value <= high


@quick
@given(scores)
def test_diverging_never_raises_the_median_or_the_iqm(values):
    for estimator in (median, iqm):
        assert estimator([-np.inf, *values[1:]]).value <= estimator(values).value + 1e-9
