import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from audits.inference.design import Design
from audits.inference.means import from_influence, mean, share, share_interval, shared_level
from scm import Estimate


def test_independent_rows_get_students_interval():
    values = np.random.default_rng(0).normal(size=12)
    found = mean(values, Design(12))
    assert (found.low, found.high) == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())


def test_equal_clusters_get_the_interval_of_their_means():
    values = np.random.default_rng(0).normal(size=(6, 5))
    found = mean(values.ravel(), Design.of(30, np.arange(6).repeat(5)))
    assert (found.low, found.high) == pytest.approx(stats.ttest_1samp(values.mean(axis=1), 0).confidence_interval())


def test_two_kinds_of_cluster_agree_with_statsmodels():
    rng = np.random.default_rng(0)
    person, item = rng.integers(200, size=(2, 5000))
    values = rng.normal(size=200)[person] + rng.normal(size=200)[item] + rng.normal(size=5000)
    fit = sm.OLS(values, np.ones(5000)).fit(cov_type="cluster", cov_kwds={"groups": np.c_[person, item]})
    assert mean(values, Design.of(5000, person, item)).standard_error == pytest.approx(fit.bse[0], rel=0.002)


def test_few_unequal_clusters_cover_where_independent_rows_do_not():
    rng = np.random.default_rng(0)
    cluster = np.repeat(np.arange(8), [5, 10, 10, 20, 30, 40, 60, 100])
    designs = [Design.of(cluster.size, cluster), Design(cluster.size)]
    covered = np.zeros(2)
    for _ in range(1000):
        values = 0.5 * rng.normal(size=8)[cluster] + rng.normal(size=cluster.size)
        covered += [each.low < 0 < each.high for each in (mean(values, design) for design in designs)]
    assert covered[0] >= 930
    assert covered[1] < 600


def test_one_cluster_gives_no_limits():
    design = Design.of(4, ["a"] * 4)
    assert mean(np.arange(4.0), design).high == np.inf
    assert (share(np.ones(4), design).low, share(np.ones(4), design).high) == (0, 1)


def test_a_share_with_no_event_keeps_its_width():
    assert share(np.zeros(100), Design(100)).high == pytest.approx(1 - 0.025 ** (1 / 100))
    assert share(np.zeros(100), Design.of(100, np.arange(100) // 10)).high == pytest.approx(1 - 0.025 ** (1 / 10))


def test_a_weighted_mean_has_statsmodels_error_and_the_freedom_of_its_effective_size():
    values = np.array([3.0, 1, 4, 1, 5, 9])
    weights = np.array([1, 2, 1, 3, 1, 2])
    fit = sm.WLS(values, np.ones(6), weights=weights).fit(cov_type="HC2")
    found = mean(values, Design(6, weights=weights), 0.8)
    assert (found.value, found.standard_error) == pytest.approx((3.5, fit.bse[0]))
    assert (found.low, found.high) == pytest.approx(stats.t.interval(0.8, 100 / 20 - 1, 3.5, fit.bse[0]))
    assert (found.n, found.level) == (6, 0.8)


def test_any_estimate_gets_its_interval_from_its_influence():
    """The two clusters' parts are 3 and -3, and each is enlarged by the root of 2."""
    found = from_influence(10, np.array([1.0, 2, -4, 1]), Design.of(4, list("aabb")))
    assert (found.value, found.standard_error, found.n, found.level) == pytest.approx((10, 6, 2, 0.95))
    assert (found.low, found.high) == pytest.approx((10 - 6 * 12.706205, 10 + 6 * 12.706205))


def test_one_row_or_none_says_nothing_of_the_error():
    assert mean(np.array([3.0]), Design(1), 0.9) == Estimate(3, np.inf, -np.inf, np.inf, 1, 0.9)
    assert share(np.array([0.5]), Design(1), 0.9) == Estimate(0.5, np.inf, 0, 1, 1, 0.9)
    empty = mean(np.array([]), Design(0))
    assert np.isnan(empty.value) and (empty.low, empty.high, empty.n) == (-np.inf, np.inf, 0)


def exact(rate, size, level):
    ones = rate * size
    tail = (1 - level) / 2
    return stats.beta.ppf(tail, ones, size - ones + 1), stats.beta.isf(tail, ones + 1, size - ones)


def test_a_clustered_share_has_korn_and_graubards_interval():
    rates = np.array([0.1, 0.1, 0.8, 0.5, 0, 0.3])
    values = (np.arange(10) < 10 * rates[:, None]).ravel()
    found = share(values, Design(60, (np.arange(60) // 10,)), 0.9)
    size = 0.3 * 0.7 / stats.sem(rates) ** 2 * (stats.norm.ppf(0.95) / stats.t.ppf(0.95, 5)) ** 2
    assert (found.value, found.standard_error, found.n, found.level) == pytest.approx((0.3, stats.sem(rates), 6, 0.9))
    assert (found.low, found.high) == pytest.approx(exact(0.3, size, 0.9))


def test_clusters_that_nearly_agree_are_worth_no_more_than_their_rows():
    values = np.tile([0.0, 1, 0, 0], 5)
    values[0] = 1e-3
    found = share(values, Design(20, (np.arange(20) // 4,)))
    size = 20 * (stats.norm.ppf(0.975) / stats.t.ppf(0.975, 4)) ** 2
    assert (found.low, found.high) == pytest.approx(exact(values.mean(), size, 0.95))


@pytest.mark.parametrize("ones", [0, 2, 4])
def test_the_mean_of_booleans_keeps_its_width_when_all_clusters_agree(ones):
    found = mean(np.tile(np.arange(4) < ones, 2), Design(8, (np.arange(8) // 4,)), 0.9)
    assert (found.low, found.high) == pytest.approx(stats.binomtest(ones // 2, 2).proportion_ci(0.9))


def test_a_rare_share_in_clusters_is_covered_where_the_plain_interval_fails():
    rng = np.random.default_rng(0)
    design = Design(200, (np.arange(200) // 10,))
    covered = np.zeros(2)
    for _ in range(300):
        values = 1.0 * (rng.random(200) < rng.beta(1, 99, 20).repeat(10))
        covered += [each.low <= 0.01 <= each.high for each in (share(values, design), mean(values, design))]
    assert covered[0] >= 285 > covered[1]


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 3), st.floats(0.1, 10)), min_size=1, max_size=20))
def test_the_share_of_the_opposite_is_its_mirror_image(rows):
    values, clusters, weights = map(np.array, zip(*rows, strict=True))
    design = Design.of(len(rows), clusters, weights=weights)
    found, opposite = share(values, design), share(~values, design)
    assert 0 <= found.low < found.high <= 1
    assert (found.low, found.high) == pytest.approx((1 - opposite.high, 1 - opposite.low), abs=1e-6)


def test_intervals_share_their_error_rate():
    assert [shared_level(0.9, count) for count in (0, 1, 2, 4)] == pytest.approx([0.9, 0.9, 0.95, 0.975])


@pytest.mark.parametrize("level", [0.8, 0.95])
def test_the_exact_interval_is_scipys(level):
    found = np.transpose(share_interval(np.arange(8) / 7, 7, level))
    assert found == pytest.approx(np.array([stats.binomtest(ones, 7).proportion_ci(level) for ones in range(8)]))


def test_the_exact_interval_takes_sizes_that_are_not_whole_and_means_just_out_of_range():
    expected = stats.beta.ppf(0.025, 0.5, 1.75), stats.beta.ppf(0.975, 1.5, 0.75)
    assert share_interval(0.4, 1.25) == pytest.approx(expected)
    assert share_interval(-0.01, 10) == pytest.approx((0, 1 - 0.025**0.1))
    assert share_interval(1.01, 10) == pytest.approx((0.025**0.1, 1))
    assert share_interval(0.5, 0) == (0, 1)
