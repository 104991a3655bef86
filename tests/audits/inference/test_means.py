import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from audits.inference.design import Design
from audits.inference.means import mean, share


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
