"""Sums and differences of means, against the t-tests of scipy, regressions of statsmodels and sums by hand."""

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

from audits.inference.design import Design
from audits.inference.means import mean
from audits.inference.rates import at_least_as_wide, clipped
from audits.opm.estimation.contrasts import (
    Residuals,
    Total,
    freedom_of,
    mean_of,
    weighted_total,
)
from audits.opm.estimation.skew import Skew
from scm import Estimate

VALUES = np.random.default_rng(0).normal(size=24) * np.linspace(1, 4, 24)
WEIGHTS = np.random.default_rng(1).uniform(0.5, 3, 24)
EVERYONE = np.ones(24, bool)
TREATED = np.arange(24) < 9
ROWS = Design(24)
THREES = Design(24, (np.arange(24) // 3,))


def total_of(rows, design=ROWS, target=EVERYONE, **options):
    return weighted_total(target, 1.0 * rows, VALUES, design, **options)


def difference(arm, design, level=0.95):
    return mean_of(total_of(arm, design) - total_of(~arm, design), EVERYONE, design, level)


def limits(estimate):
    return estimate.low, estimate.high


def test_two_arms_of_independent_rows_get_welchs_interval():
    found = difference(TREATED, ROWS, 0.9)
    welch = stats.ttest_ind(VALUES[TREATED], VALUES[~TREATED], equal_var=False)
    assert limits(found) == pytest.approx(welch.confidence_interval(0.9))
    assert found.value / found.standard_error == pytest.approx(welch.statistic)
    assert (found.n, found.level) == (24, 0.9)
    assert freedom_of(total_of(TREATED) - total_of(~TREATED), ROWS) == pytest.approx(welch.df)


@pytest.mark.parametrize("treated", [2, 3, 5])
def test_equal_clusters_in_one_arm_each_get_welchs_interval_of_their_means(treated):
    """The degrees of freedom are also at most one fewer than the clusters are worth, with half the weight an arm."""
    means = VALUES.reshape(8, 3).mean(axis=1)
    welch = stats.ttest_ind(means[:treated], means[treated:], equal_var=False)
    freedom = min(welch.df, 4 / (1 / treated + 1 / (8 - treated)) - 1)
    gap = means[:treated].mean() - means[treated:].mean()
    found = difference(np.arange(24) < 3 * treated, THREES)
    assert limits(found) == pytest.approx(stats.t.interval(0.95, freedom, gap, gap / welch.statistic))
    assert found.n == 8


def test_clusters_with_both_arms_get_the_paired_interval():
    found = difference(np.arange(24) % 2 == 0, Design(24, (np.arange(24) // 2,)))
    assert limits(found) == pytest.approx(stats.ttest_rel(VALUES[::2], VALUES[1::2]).confidence_interval())


def test_sampling_weights_give_the_weighted_regressions_difference_and_error():
    fit = sm.WLS(VALUES, sm.add_constant(1.0 * TREATED), weights=WEIGHTS).fit(cov_type="HC2")
    found = difference(TREATED, Design(24, weights=WEIGHTS))
    assert (found.value, found.standard_error) == pytest.approx((fit.params[1], fit.bse[1]))


@given(st.lists(st.integers(0, 5), min_size=22, max_size=22), st.booleans(), st.booleans())
def test_one_mean_alone_is_the_clustered_mean(clusters, clustered, weighted):
    design = Design.of(24, [0, 1, *clusters] if clustered else None, weights=WEIGHTS if weighted else None)
    expected = vars(mean(VALUES, design))
    assert vars(mean_of(total_of(EVERYONE, design), EVERYONE, design, 0.95)) == pytest.approx(expected)
    if clustered:
        assert vars(mean_of(Total(VALUES), EVERYONE, design, 0.95)) == pytest.approx(expected)


@pytest.mark.parametrize("weights", [None, WEIGHTS])
def test_a_mean_among_some_rows_is_that_of_those_rows_alone(weights):
    design = Design(24, THREES.clusters, weights)
    found = mean_of(total_of(TREATED, design, TREATED), TREATED, design, 0.95)
    assert vars(found) == pytest.approx(vars(mean(VALUES[TREATED], design.rows(TREATED))))


def test_predictions_are_corrected_by_the_weighted_residuals_of_those_who_stand_for_the_target():
    predictions = np.linspace(-1, 5, 24)
    target = np.arange(24) >= 4
    total = weighted_total(target, WEIGHTS * TREATED, VALUES, ROWS, predictions)
    fit = sm.WLS((VALUES - predictions)[TREATED], np.ones(9), weights=WEIGHTS[TREATED]).fit(cov_type="HC2")
    assert total.fitted == pytest.approx(target * (predictions + fit.params[0]))
    (residuals,) = total.residuals
    assert residuals.values[:9] == pytest.approx(20 * fit.resid * WEIGHTS[:9] / WEIGHTS[:9].sum())
    assert np.linalg.norm(residuals.enlarged) == pytest.approx(20 * fit.bse[0])
    assert residuals.leans == (0, 0)


def test_the_spread_of_the_predictions_adds_to_the_error_with_its_own_freedom():
    """The first nine rows stand for the other 15, so the two parts of the variance are independent."""
    predictions = np.linspace(-5, 5, 24)
    found = mean_of(total_of(TREATED, target=~TREATED, predictions=predictions), ~TREATED, ROWS, 0.95)
    residuals = (VALUES - predictions)[TREATED]
    parts = np.array([stats.sem(residuals) ** 2, predictions[9:].var() / 15])
    freedom = parts.sum() ** 2 / (parts**2 @ [1 / 8, 1 / 23])
    value = predictions[9:].mean() + residuals.mean()
    assert limits(found) == pytest.approx(stats.t.interval(0.95, freedom, value, parts.sum() ** 0.5))
    assert found.n == 15


def test_one_unit_or_none_cannot_stand_for_anyone():
    assert total_of(~EVERYONE) is None
    assert total_of(np.arange(24) < 1) is None and total_of(np.arange(24) < 2) is not None
    assert total_of(np.arange(24) < 3, THREES) is None and total_of(np.arange(24) < 4, THREES) is not None
    assert weighted_total(EVERYONE, np.append([1e6, 1], np.zeros(22)), VALUES, ROWS) is not None


def test_a_target_of_one_cluster_takes_its_error_from_those_who_stand_for_it():
    target = np.arange(24) >= 21
    found = mean_of(total_of(TREATED, THREES, target, predictions=np.arange(24.0) % 3), target, THREES, 0.95)
    means = VALUES[:9].reshape(3, 3).mean(axis=1)
    assert limits(found) == pytest.approx(stats.ttest_1samp(means, 0).confidence_interval())


def test_a_total_with_no_error_has_the_designs_freedom():
    assert freedom_of(Total(np.zeros(24)), THREES) == pytest.approx(7)
    assert mean_of(Total(np.full(24, 2.0)), EVERYONE, THREES, 0.95) == Estimate(2, 0, 2, 2, 8)


def test_rows_of_which_nothing_is_known_leave_only_bounds():
    known = total_of(~TREATED, target=~TREATED)
    unknown = Total.unknown(TREATED, (-2, 5))
    assert (list(unknown.least), list(unknown.most)) == (list(-2 * TREATED), list(5 * TREATED))
    for total, sign, ends in (
        (known + unknown, 1, (-2, 5)),
        (unknown - known, -1, (-2, 5)),
        (known - unknown, 1, (-5, 2)),
    ):
        found = mean_of(total, EVERYONE, ROWS, 0.9)
        shown = known if sign > 0 else -known
        low, high = (mean_of(shown + Total(end * 1.0 * TREATED), EVERYONE, ROWS, 0.9) for end in ends)
        assert low.value == pytest.approx((sign * VALUES[9:].sum() + 9 * ends[0]) / 24)
        assert np.isnan(found.value) and limits(found) == pytest.approx((low.low, high.high))
        assert (found.standard_error, found.n, found.level) == (np.inf, 24, 0.9)


def test_negating_residuals_swaps_their_leans():
    negated = -Residuals(np.array([1.0]), np.array([2.0]), np.array([0.5]), (3.0, 4.0))
    assert (negated.values, negated.enlarged, negated.pulls, negated.leans) == (-1, -2, 0.5, (4, 3))


def margin(error, quantile, lean, level):
    """Where the variance grows by `lean` for each step away from the estimate."""
    normal = stats.norm.ppf(0.5 + level / 2)
    return optimize.brentq(lambda d: d**2 - (quantile * error) ** 2 - normal**2 * lean * d, 1e-9, 100)


@pytest.mark.parametrize("slope", [4.0, -4.0])
def test_skew_widens_one_side_and_never_narrows_the_other(slope):
    found = mean_of(total_of(TREATED, skew=Skew(slope, 0.0, VALUES)), EVERYONE, ROWS, 0.9)
    error, quantile = stats.sem(VALUES[:9]), stats.t.ppf(0.95, 8)
    margins = [quantile * error, margin(error, quantile, 4 / 9, 0.9)]
    assert [found.value - found.low, found.high - found.value] == pytest.approx(margins[:: 1 if slope > 0 else -1])


def test_in_a_difference_each_arm_leans_its_own_way():
    skew = Skew(4.0, 0.0, VALUES)
    found = mean_of(total_of(TREATED, skew=skew) - total_of(~TREATED, skew=skew), EVERYONE, ROWS, 0.95)
    quantile = stats.t.ppf(0.975, stats.ttest_ind(VALUES[:9], VALUES[9:], equal_var=False).df)

    def both(sign):
        first = margin(stats.sem(VALUES[:9]), quantile, sign * 4 / 9, 0.95)
        second = margin(stats.sem(VALUES[9:]), quantile, -sign * 4 / 15, 0.95)
        return max(np.hypot(first, second), quantile * found.standard_error)

    assert (found.value - found.low, found.high - found.value) == pytest.approx((both(-1), both(1)))


def test_few_unequal_clusters_cover_where_independent_rows_do_not():
    rng = np.random.default_rng(0)
    cluster = np.repeat(np.arange(9), [5, 30, 10, 20, 8, 40, 15, 12, 25])
    everyone = np.ones(len(cluster), bool)
    covered = np.zeros(2)
    for _ in range(300):
        values = rng.normal(size=9)[cluster] + rng.normal(size=len(cluster))
        for place, design in enumerate((Design(len(cluster), (cluster,)), Design(len(cluster)))):
            first, second = (weighted_total(everyone, 1.0 * arm, values, design) for arm in (cluster < 4, cluster >= 4))
            found = mean_of(first - second, everyone, design, 0.95)
            covered[place] += found.low < 0 < found.high
    assert covered[0] >= 276 and covered[1] < 180


def test_an_interval_is_widened_on_each_side_by_the_others_margins():
    own = Estimate(10, 1, 8, 13, 5)
    assert at_least_as_wide(own, Estimate(1, 9, -4, 2, 7)) == Estimate(10, 1, 5, 13, 5)
    assert at_least_as_wide(own, Estimate(1, 9, 0, 7, 7)) == Estimate(10, 1, 8, 16, 5)
    bounds = Estimate(np.nan, np.inf, -50, 50, 7)
    assert at_least_as_wide(own, bounds) is own and at_least_as_wide(bounds, own) is bounds


def test_an_estimate_is_kept_within_what_is_possible():
    assert clipped(Estimate(1.2, 0.3, 0.6, 1.8, 5), 0, 1) == Estimate(1, 0.3, 0.6, 1, 5)
    assert clipped(Estimate(0.1, 0.3, -0.5, 0.7, 5), 0, 1) == Estimate(0.1, 0.3, 0, 0.7, 5)
