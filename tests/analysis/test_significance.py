import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from jaxrl.analysis.significance import difference, holm, probability_of_improvement, seeds_needed

# Student's sleep data of 1908, with the results that R's t.test prints for it.
FIRST = np.array([1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4])
SECOND = np.array([0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0])


@pytest.mark.parametrize(
    ("paired", "p", "low", "high"),
    [(True, 0.002833, 0.7001142, 2.4598858), (False, 0.07939, -0.2054832, 3.3654832)],
)
def test_t_tests_on_the_sleep_data(paired, p, low, high):
    found = difference(FIRST, SECOND, paired)
    assert found.p == pytest.approx(p, rel=1e-3)
    assert found.estimate == pytest.approx((1.58, low, high))


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(3, 20), st.integers(3, 20), st.floats(0.1, 10))
def test_the_unpaired_test_is_the_more_cautious_of_welch_and_student(n, m, spread):
    rng = np.random.default_rng(n * m)
    first, second = rng.normal(1, spread, n), rng.normal(size=m)
    expected = max(stats.ttest_ind(first, second, equal_var=e).pvalue for e in (True, False))
    assert difference(first, second, paired=False).p == pytest.approx(expected)


def test_a_diverged_run_turns_the_test_into_one_on_ranks():
    first, second = np.arange(10.0, 16), np.array([-np.inf, 1, 2, 3, 4, 5])
    # Only 2 of the 924 ways to deal 12 ranks, and 2 of the 64 ways to sign 6 pairs, are as extreme.
    assert difference(first, second, paired=False).p == pytest.approx(2 / 924)
    assert difference(first, second, paired=True).p == pytest.approx(2 / 64)
    assert np.isnan(difference(first, second, paired=True).estimate).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("paired", [True, False])
@pytest.mark.parametrize("score", [500.0, 0.1, 0.0, -np.inf])
def test_equal_scores_are_no_evidence(score, paired):
    assert difference(np.full(7, score), np.full(7, score), paired).p == 1


def test_two_seeds_get_no_test():
    assert np.isnan(difference(np.array([100.0, 101]), np.array([0.0, 1.5]), paired=False).p)


def test_probability_of_improvement_counts_ties_half():
    # Of six pairs, 1 wins none, 2 ties one, and 4 wins two.
    assert probability_of_improvement(np.array([1, 2, 4]), np.array([2, 3])) == 2.5 / 6


def test_holm_by_hand():
    adjusted = holm(np.array([0.01, 0.04, np.nan, 0.03, 0.005]), family=4)
    np.testing.assert_allclose(adjusted, [0.03, 0.06, np.nan, 0.06, 0.02])


def test_seeds_needed_match_cohens_tables():
    assert [seeds_needed(d, paired=False) for d in (0.2, 0.5, 0.8)] == [394, 64, 26]
    assert seeds_needed(0.5, paired=True) == 34
    assert seeds_needed(0.0, paired=True) == np.inf
    assert seeds_needed(np.inf, paired=True) == 3
