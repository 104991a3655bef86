"""Intervals of a difference in means, where the outcome is rare or skewed and one arm is small."""

import numpy as np
import pytest
from scipy import optimize, stats
from scipy.special import expit

from audits.inference.design import Design
from audits.inference.means import squared_margin
from audits.opm.estimation.contrasts import mean_of, weighted_total
from audits.opm.estimation.skew import Skew
from scm import Estimate


def difference(values, arm, design, *, leaning=True, among=None):
    among = np.ones(len(values), bool) if among is None else among
    skew = Skew.of(values, 0.0, arm, design) if leaning else None
    first, second = (weighted_total(among, 1.0 * (among & rows), values, design, skew=skew) for rows in (arm, ~arm))
    return mean_of(first - second, among, design, 0.95)


def mostly_zero(rng):
    return 1.0 * rng.poisson(0.05, 400) * rng.integers(1, 4, 400), np.arange(400) < 40, Design(400)


def five_clusters_against_25(rng):
    cluster = np.repeat(np.arange(30), 80)
    rare = rng.random(2_400) < expit(rng.normal(-4.3, 1, 30))[cluster]
    return 1.0 * rare, cluster < 5, Design(2_400, (cluster,))


@pytest.mark.parametrize("world", [mostly_zero, five_clusters_against_25])
def test_the_small_arm_is_seldom_found_lower_by_chance_unless_skew_is_ignored(world):
    lower = []
    for seed in range(400):
        study = world(np.random.default_rng(seed))
        lower.append([difference(*study, leaning=leaning).high < 0 for leaning in (True, False)])
    leaning, plain = np.mean(lower, axis=0)
    assert leaning <= 0.035 < plain


@pytest.mark.parametrize("elsewhere", [[2, 1, 3], [-2, 2, 1, -1]])
def test_a_group_whose_values_all_agree_keeps_an_interval(elsewhere):
    values = np.append(np.zeros(200), elsewhere)
    found = difference(values, np.arange(len(values)) % 2 == 0, Design(len(values)), among=values == 0)
    assert found.low < -0.02 < 0.02 < found.high


def test_with_no_events_the_limit_is_wilsons():
    values = np.append(np.zeros(100), np.arange(9_900) < 100)
    rows = np.arange(10_000) < 100
    design = Design(10_000)
    skew = Skew.of(values, 0.0, np.zeros(10_000, bool), design)
    found = mean_of(weighted_total(rows, 1.0 * rows, values, design, skew=skew), rows, design, 0.95)
    assert found.high == pytest.approx(Estimate.of_share(0, 100).high, rel=0.05)


def slope(values):
    return Skew.of(values, 0.0, np.zeros(len(values), bool), Design(len(values))).slope


@pytest.mark.parametrize("ones", [10, 90])
def test_a_rates_variance_grows_by_one_less_twice_the_rate(ones):
    assert slope(1.0 * (np.arange(100) < ones)) == pytest.approx(1 - 2 * ones / 100)


def test_skew_counts_only_beyond_two_standard_errors():
    """In 100 rows that is a skewness of 0.490. With 38 events it is 0.494, and with 39 it is 0.451."""
    for scale in (1.0, 7.0):
        assert slope(scale * (np.arange(100) < 38)) == pytest.approx(scale * 0.24)
        assert slope(scale * (np.arange(100) < 39)) == 0
    assert slope(np.zeros(10)) == 0


def test_the_shape_is_that_of_what_the_predictions_and_the_arms_leave():
    rng = np.random.default_rng(0)
    arms = np.arange(200) < 60
    predictions = rng.normal(size=200)
    errors = rng.exponential(size=200)
    errors[::10] = np.nan
    values = errors + predictions + 50 * arms
    left = np.concatenate([errors[rows] - np.nanmean(errors[rows]) for rows in (arms, ~arms)])
    found = Skew.of(values, predictions, arms, Design(200))
    assert (found.slope, found.alike) == pytest.approx((np.nanmean(left**3) / np.nanmean(left**2), 0))
    assert found.values is values


def test_an_arm_may_have_one_row_or_none():
    values = 1.0 * (np.arange(101) < 10)
    assert Skew.of(values[:100], 0.0, np.ones(100, bool), Design(100)).slope == pytest.approx(0.8)
    assert Skew.of(values, 0.0, np.arange(101) == 100, Design(101)).slope == pytest.approx(0.8)


def alike(events, treated):
    """In clusters of 20 rows, of which the first few have events and the last few are treated."""
    place = np.tile(np.arange(20), len(events))
    values = 1.0 * (place < np.repeat(events, 20))
    arms = place >= 20 - np.repeat(treated, 20)
    clusters = np.arange(len(place)) // 20
    found = Skew.of(np.append(values, np.nan), 0.0, np.append(arms, True), Design.of(len(place) + 1, [*clusters, 0]))
    left = values - np.where(arms, values[arms].mean(), values[~arms].mean())
    is_pair = (clusters[:, None] == clusters) & ~np.eye(len(place), dtype=bool)
    return found.alike, np.outer(left, left)[is_pair].mean() / left.var()


@pytest.mark.parametrize(
    ("treated", "in_one_arm"), [([0, 0, 0, 20, 20, 20], 1), ([0, 1, 2, 10, 19, 17], 0.5), ([10] * 6, 0)]
)
def test_clusters_are_alike_as_far_as_they_belong_to_one_arm(treated, in_one_arm):
    found, correlation = alike([9, 0, 0, 8, 0, 1], treated)
    assert correlation > 0.1 and found == pytest.approx(correlation * in_one_arm)


def test_a_correlation_is_kept_between_0_and_1():
    found, correlation = alike([2] * 6, [0, 0, 0, 20, 20, 20])
    assert found == 0 > correlation
    clusters = np.append([0] * 5, np.arange(1, 96))
    assert Skew.of(1.0 * (clusters == 0), 0.0, np.zeros(100, bool), Design(100, (clusters,))).alike == 1


def test_the_luck_of_clusters_counts_twice_in_the_lean():
    skew = Skew(3.0, 0.25, np.arange(20.0))
    shares = np.full(20, 0.05)
    lean = 3 * (1 / 20 + 2 * 0.25 * (1 / 4 - 1 / 20))
    assert skew.leans(shares, np.full(4, 0.25)) == pytest.approx((-lean, lean))
    assert skew.leans(shares, shares) == skew.leans(shares, np.full(40, 0.025)) == pytest.approx((-0.15, 0.15))


@pytest.mark.parametrize(("size", "unusual", "agree"), [(50, 9, True), (50, 10, False), (10, 4, True), (9, 4, True)])
def test_a_group_that_nearly_agrees_leans_as_far_as_the_study_reaches(size, unusual, agree):
    values = np.concatenate([np.full(size - unusual, 5.0), np.full(unusual, 5.5), [2, 4, 7, np.nan]])
    shares = (np.arange(len(values)) < size) / size
    reach = np.array([(27 + 1) / (9 + 1), (unusual / 8 + 8) / (unusual / 4 + 4)])
    assert Skew(0.0, 0.0, values).leans(shares, shares) == pytest.approx(agree * reach / size)


def test_half_of_a_small_group_is_enough_to_show_its_spread():
    values = np.array([4.0, 5, 5, 6, 50])
    shares = np.array([0.25, 0.25, 0.25, 0.25, 0])
    assert Skew(1.0, 0.0, values).leans(shares, shares) == (-0.25, 0.25)


@pytest.mark.parametrize(("slope", "leans"), [(8.0, (0, 2)), (-8.0, (2, 0.5))])
def test_a_group_that_agrees_leans_no_less_than_any_other(slope, leans):
    shares = np.array([0.25, 0.25, 0.25, 0.25, 0])
    assert Skew(slope, 0.0, np.array([1.0, 1, 1, 1, 3])).leans(shares, shares) == leans


@pytest.mark.parametrize("lean", [-0.4, 0, 0.7])
def test_the_margin_solves_its_equation(lean):
    margin = optimize.brentq(lambda d: d**2 - 2.5**2 * 0.3 - 1.8**2 * lean * d, 0, 100)
    assert squared_margin(0.3, lean, 2.5, 1.8) == pytest.approx(margin**2)


def test_a_rates_margin_is_close_to_wilsons():
    normal = stats.norm.ppf(0.975)
    margin = squared_margin(0.002 * 0.998 / 5000, 0.996 / 5000, normal, normal) ** 0.5
    assert 0.002 + margin == pytest.approx(stats.binomtest(10, 5000).proportion_ci(method="wilson").high, rel=1e-3)
