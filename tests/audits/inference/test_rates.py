"""Rates and their differences, against scipy's and statsmodels' intervals and Newcombe's published examples."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from audits.inference import rates
from audits.opm.estimation import weighted
from scm import Estimate


def counted(ones, n, level=0.95, variance=None):
    return weighted.rate(1.0 * (np.arange(n) < ones), np.ones(n), level, variance)


def limits(estimate):
    return estimate.low, estimate.high


def test_what_weighted_rows_are_worth():
    assert weighted.rows_worth(np.array([1.0, 2, 3, 0])) == 2.571429
    assert weighted.rows_worth(np.full(10, 0.3)) == 10
    assert weighted.rows_worth(np.zeros(3)) == 0


@pytest.mark.parametrize(("ones", "method"), [(0, "exact"), (4, "exact"), (5, "wilson"), (20, "wilson")])
@pytest.mark.parametrize("mirrored", [False, True])
def test_a_rate_has_wilsons_interval_unless_events_are_few(ones, method, mirrored):
    ones = 49 - ones if mirrored else ones
    found = counted(ones, 49, 0.9)
    assert limits(found) == pytest.approx(stats.binomtest(ones, 49).proportion_ci(0.9, method))
    assert (found.value, found.n, found.level) == pytest.approx((ones / 49, 49, 0.9))
    assert found.standard_error == pytest.approx(stats.binom.std(49, ones / 49) / 49)


def test_a_weighted_rate_has_the_sandwich_error():
    """30 events weigh 1 each and 45 other rows 2 each, so the rate is a quarter."""
    values = np.repeat([1.0, 0, 1], [30, 45, 5])
    found = weighted.rate(values, np.repeat([1.0, 2, 0], [30, 45, 5]), 0.95)
    variance = (30 * 0.75**2 + 45 * 0.5**2) / 120**2
    size = 0.25 * 0.75 / variance
    assert (found.value, found.standard_error, found.n) == pytest.approx((0.25, variance**0.5, 75))
    assert limits(found) == pytest.approx(proportion_confint(size / 4, size, method="wilson"))


@pytest.mark.parametrize(
    ("ones", "worth", "size"), [(10, 80, 80), (30, 80, 80), (9, 80, 40), (31, 80, 40), (9, 20, 20), (20, 0.5, 1)]
)
def test_a_given_variance_sets_the_size_but_few_events_cannot_raise_it(ones, worth, size):
    spread = ones / 40 * (1 - ones / 40)
    assert counted(ones, 40, variance=spread / worth).standard_error == pytest.approx((spread / size) ** 0.5)


@pytest.mark.parametrize(("ones", "variance"), [(20, 0.0), (0, 0.1), (40, 0.1)])
def test_a_variance_that_says_nothing_is_ignored(ones, variance):
    assert limits(counted(ones, 40, variance=variance)) == pytest.approx(limits(counted(ones, 40)))


def test_a_rate_of_nobody_could_be_anything():
    found = weighted.rate(np.ones(3), np.zeros(3), 0.9)
    assert np.isnan(found.value) and (found.standard_error, *limits(found), found.n, found.level) == (
        np.inf,
        0,
        1,
        0,
        0.9,
    )


def test_a_rate_is_thin_with_fewer_than_ten_of_either_outcome():
    assert [ones for ones in range(24) if not rates.is_thin(counted(ones, 23))] == [10, 11, 12, 13]
    assert [ones for ones in range(8) if not rates.is_thin(counted(ones, 7), 3)] == [3, 4]
    assert rates.is_thin(counted(0, 0))


@pytest.mark.parametrize(
    ("counts", "published"), [((56, 70, 48, 80), (0.0524, 0.3339)), ((15, 148, 7, 132), None), ((9, 30, 21, 28), None)]
)
def test_a_difference_has_newcombes_interval(counts, published):
    after, before = counted(*counts[:2]), counted(*counts[2:])
    found = rates.difference(after, before)
    assert limits(found) == pytest.approx(confint_proportions_2indep(*counts, method="newcomb"))
    assert published is None or limits(found) == pytest.approx(published, abs=5e-5)
    assert (found.value, found.n) == pytest.approx((after.value - before.value, counts[1] + counts[3]))


def test_a_sum_adds_the_squares_of_each_sides_margins():
    assert rates.total(Estimate(1, 3, -2, 6, 10, 0.9), Estimate(10, 4, 6, 22, 5)) == Estimate(11, 5, 6, 24, 15, 0.9)


def test_bounds_simply_add():
    found = rates.total(Estimate(1, 3, -2, 6, 10), Estimate(np.nan, np.inf, 6, 22, 5))
    assert np.isnan(found.value) and limits(found) == (4, 28)


def test_negating_swaps_the_limits():
    assert rates.negated(Estimate(3, 1, 2, 7, 9)) == Estimate(-3, 1, -7, -2, 9)
    assert rates.negated(Estimate(3, 1, 2, 7, 9), 10) == Estimate(7, 1, 3, 8, 9)


def test_a_change_spread_over_everyone_has_the_error_of_a_product():
    """A share of 0.2 in 100 has the error 0.04."""
    found = weighted.times_share(Estimate(0.5, 0.075, 0.4, 0.7, 20, 0.9), 20, 100)
    assert (found.value, found.standard_error, found.n, found.level) == pytest.approx((0.1, 0.025, 100, 0.9))
    reach = stats.norm.ppf(0.95) * 0.04
    below, above = (np.sqrt((0.2**2 - reach**2) * margin**2 + (0.5 * reach) ** 2) for margin in (0.1, 0.2))
    assert limits(found) == pytest.approx((0.1 - below, 0.1 + above))


def test_a_share_of_everyone_or_of_nobody():
    own = Estimate(0.5, 0.1, -0.1, 0.7, 20, 0.9)
    assert vars(weighted.times_share(own, 20, 20)) == pytest.approx(vars(own))
    assert weighted.times_share(own, 0, 20) == Estimate(0, 0, 0, 0, 20, 0.9)


def test_bounds_are_spread_over_the_largest_likely_share():
    found = weighted.times_share(Estimate(np.nan, np.inf, -0.5, 0.8, 0, 0.9), 20, 100)
    most = stats.binomtest(20, 100).proportion_ci(0.9, "wilson").high
    assert np.isnan(found.value) and limits(found) == pytest.approx((-0.5 * most, 0.8 * most))
    assert (found.standard_error, found.n, found.level) == (np.inf, 100, 0.9)


@pytest.mark.parametrize(("low", "value", "high"), [(-0.2, 0.3, 0.4), (-0.4, -0.3, 0.2)])
def test_an_interval_that_holds_0_is_not_shrunk_to_end_there(low, value, high):
    found = weighted.times_share(Estimate(value, 0.2, low, high, 1), 1, 50)
    assert limits(found) == pytest.approx((-0.004, 0.012) if value > 0 else (-0.012, 0.004))


@given(st.integers(-9, 9), st.integers(1, 9), st.integers(1, 9), st.integers(1, 60))
def test_spreading_a_change_never_makes_its_sign_clear(value, below, above, count):
    own = Estimate(value / 10, 0.1, (value - below) / 10, (value + above) / 10, count)
    found = rates.direction(weighted.times_share(own, count, 60), 1)
    assert found == rates.direction(own, 1) or (count < 4 and rates.direction(own, 1))


@pytest.mark.parametrize(("low", "high", "expected"), [(0.1, 0.2, 1), (0, 0.2, 0), (-0.2, 0, 0), (-0.2, -0.1, -1)])
def test_the_direction_is_that_of_the_whole_interval(low, high, expected):
    change = Estimate((low + high) / 2, 0.1, low, high, 9)
    assert (rates.direction(change, 1), rates.direction(change, 0)) == (expected, -expected)


def test_a_difference_of_correlated_estimates_has_the_variance_of_a_difference():
    found = rates.difference(Estimate.normal(0.7, 0.03, 100), Estimate.normal(0.2, 0.04, 100), correlation=0.5)
    expected = Estimate.normal(0.5, (0.03**2 + 0.04**2 - 0.03 * 0.04) ** 0.5, 200)
    assert found.to_dict() == pytest.approx(expected.to_dict())
