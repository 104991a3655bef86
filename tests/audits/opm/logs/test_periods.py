"""Two periods of records, against scipy, statsmodels and regressions within bands."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from audits.inference.design import Design
from audits.opm.logs.periods import Periods

ROW = np.arange(1200)
LATER = ROW >= 600
PLAIN = Periods(LATER, Design(1200))
BY_WARD = Periods(LATER, Design.of(1200, ROW // 50))


def coins(chance):
    return 1.0 * (np.random.default_rng(0).random(1200) < chance)


def limits(estimate):
    return estimate.low, estimate.high


def test_independent_rows_have_wilsons_and_newcombes_intervals():
    values = np.where(ROW % 6 == 0, np.nan, coins(0.3 + 0.1 * LATER))
    after, before = np.nansum(values[LATER]), np.nansum(values[~LATER])
    assert limits(PLAIN.rate(values, 0.9, after=False)) == approx(proportion_confint(before, 500, 0.1, "wilson"))
    assert limits(PLAIN.change(values, 0.9)) == approx(
        confint_proportions_2indep(after, 500, before, 500, "newcomb", alpha=0.1)
    )


def test_clusters_in_one_period_get_welchs_test_and_those_in_both_the_paired_one():
    values = coins(0.45 + 0.015 * (ROW // 50 % 12))
    before, after = values.reshape(2, 12, 50).mean(axis=2)
    assert limits(BY_WARD.rate(values, 0.9, after=True)) == approx(stats.ttest_1samp(after, 0).confidence_interval(0.9))
    assert limits(BY_WARD.change(values, 0.9)) == approx(
        stats.ttest_ind(after, before, equal_var=False).confidence_interval(0.9)
    )
    paired = Periods(LATER, Design.of(1200, ROW // 50 % 12)).change(values, 0.9)
    assert limits(paired) == approx(stats.ttest_rel(after, before).confidence_interval(0.9))


@pytest.mark.parametrize("values", [ROW % 2, ROW < 0, ROW >= 0, (ROW % 2) * LATER, (ROW % 2) * ~LATER, ROW % 100 == 0])
def test_few_events_or_identical_clusters_are_no_surer_than_independent_rows(values):
    for figure in (lambda each: each.change(values * 1.0, 0.9), lambda each: each.rate(values * 1.0, 0.9, after=True)):
        assert figure(BY_WARD).low <= figure(PLAIN).low + 1e-12
        assert figure(BY_WARD).high >= figure(PLAIN).high - 1e-12


def test_a_period_of_one_cluster_could_have_any_rate():
    periods = Periods(LATER, Design.of(1200, LATER))
    assert limits(periods.rate(coins(0.5), 0.9, after=True)) == (0, 1)
    assert limits(periods.change(coins(0.5), 0.9)) == (-1, 1)
    assert periods.adjusted_change(coins(0.5), ROW % 2, 0.9) is None
    two_each = Periods(LATER, Design.of(1200, ROW // 300))
    assert limits(two_each.rate(coins(ROW // 300 % 2), 0.9, after=True)) == (0, 1)
    assert limits(two_each.change(coins(ROW // 300 % 2), 0.9)) == (-1, 1)


@pytest.mark.parametrize("levels", [3, 10])
def test_few_scores_are_standardised_to_the_later_mix(levels):
    band = np.where(LATER & (ROW % 4 == 0), 0, ROW % levels)
    score = 0.3 + band / 30
    values = coins(score)
    earlier = np.bincount(band[~LATER], values[~LATER]) / np.bincount(band[~LATER])
    found = PLAIN.adjusted_change(values, score, 0.9)
    assert found.value == approx(np.mean((values - earlier[band])[LATER]))
    weights = np.bincount(band[LATER]) / np.bincount(band[~LATER])
    residuals = values - earlier[band]
    error = np.hypot(stats.sem(residuals[LATER]), stats.sem((weights[band] * residuals)[~LATER]))
    assert found.standard_error == approx(error, rel=0.002)
    assert PLAIN.adjusted_change(values, np.where(ROW == 700, 0.9, np.minimum(score, 0.5)), 0.9) is None


@pytest.mark.parametrize(("scale", "origin"), [(1, 0), (1e-6, 0), (1e6, -5e5), (1, 1e3)])
def test_many_scores_get_a_line_in_each_band_of_the_earlier_ones(scale, origin):
    """There are five bands, which is a sixth of the root of the earlier rows, rounded up."""
    score = np.random.default_rng(1).beta(1 + LATER, 2)
    values = np.where(ROW % 50 == 0, np.nan, coins(0.2 + 0.6 * score**2))
    old, new = (rows & (ROW % 50 > 0) for rows in (~LATER, LATER))
    band = np.searchsorted(np.quantile(score[old], [0.2, 0.4, 0.6, 0.8], method="lower"), score)
    lines = np.array([np.polyfit(score[old & (band == each)], values[old & (band == each)], 1) for each in range(5)])
    known = np.mean((values - lines[band, 0] * score - lines[band, 1])[new])
    assert PLAIN.adjusted_change(values, scale * score + origin, 0.9).value == approx(known)


@pytest.mark.parametrize(("spread", "has_slope"), [(0.0, False), (0.0095, False), (0.0105, True)])
def test_earlier_scores_must_spread_a_tenth_as_far_as_later_ones_to_show_a_slope(spread, has_slope):
    """The 36 earlier rows make one band. Of 40 later ones, ten lie 0.2 above it, so their root mean square is 0.1."""
    row = np.arange(76)
    later = row >= 36
    values = row % 2 * 1.0
    score = 0.3 + np.where(later, (row >= 66) * (0.2 + row / 1e9), spread * (2 * values - 1))
    found = Periods(later, Design(76)).adjusted_change(values, score, 0.9)
    assert found.value == approx(-1 if has_slope else 0, abs=1e-9)


@pytest.mark.parametrize("far", [-1, 2])
@pytest.mark.parametrize(("beyond", "is_compared"), [(21, True), (23, False)])
def test_later_scores_may_go_beyond_the_earlier_for_two_percent_and_ten_rows(far, beyond, is_compared):
    score = np.where(1200 - beyond <= ROW, far, ROW % 100 / 100)
    assert (PLAIN.adjusted_change(coins(0.5), score, 0.9) is not None) == is_compared


@pytest.mark.parametrize("count", [2, 3])
def test_the_mix_has_shifted_when_pearsons_test_says_so(count):
    band = np.where(coins(0.1 * LATER), 0, np.random.default_rng(1).integers(count, size=1200))
    p_value = stats.chi2_contingency(stats.contingency.crosstab(LATER, band).count, correction=False).pvalue
    assert [PLAIN.mix_shifted(band, 1 - p_value * factor) for factor in (0.99, 1.01)] == [False, True]
    assert not PLAIN.mix_shifted(0 * band, 0.5)


@pytest.mark.parametrize("seed", range(4))
def test_with_clusters_the_bands_of_the_mix_share_the_error_rate(seed):
    band = np.digitize(np.random.default_rng(seed).random(1200) + 0.06 * LATER, [0.5, 0.53])
    band = np.array([[0, 1, 2], [1, 0, 2], [2, 1, 0], [1, 2, 0]])[seed, band]
    p_value = min(
        stats.ttest_ind(*(band == each).reshape(2, 12, 50).mean(axis=2), equal_var=False).pvalue for each in range(3)
    )
    assert [BY_WARD.mix_shifted(band, 1 - 3 * p_value * factor) for factor in (0.8, 1.25)] == [False, True]


def test_wards_that_differ_little_are_surer_than_independent_rows():
    counts = 24 + np.arange(24) % 5 % 3
    values = 1.0 * (counts[ROW // 50] > ROW % 50)
    before, after = counts.reshape(2, 12) / 50
    assert BY_WARD.rate(values, 0.9, after=True).high == approx(
        stats.ttest_1samp(after, 0).confidence_interval(0.9).high, abs=1e-3
    )
    known = stats.ttest_ind(after, before, equal_var=False).confidence_interval(0.9).high
    assert BY_WARD.change(values, 0.9).high == approx(known, abs=1e-3)
