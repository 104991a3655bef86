"""AUC and calibration, against scikit-learn, statsmodels and DeLong's sums over all pairs."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import optimize, stats
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score
from statsmodels.stats.proportion import proportion_confint

from audits.inference.design import Design
from audits.opm.estimation.accuracy import Population, Scores

Z = stats.norm.isf(0.05)


def population(score, outcome, weights=None, **options):
    weights = np.ones(len(score)) if weights is None else weights
    return Population(Scores(np.asarray(score)), np.asarray(outcome, float), weights / weights.sum(), 0.9, **options)


def people(n=300, seed=0):
    rng = np.random.default_rng(seed)
    score = rng.choice([0.2, 0.4, 0.5, 0.7], n)
    return score, rng.random(n) < score


def delong(score, outcome):
    """Each row's part in the error of the AUC."""
    wins = (np.sign(score[outcome, None] - score[~outcome]) + 1) / 2
    parts = np.empty(len(score))
    parts[outcome] = (wins.mean(axis=1) - wins.mean()) / outcome.sum()
    parts[~outcome] = (wins.mean(axis=0) - wins.mean()) / (~outcome).sum()
    return parts


def newcombe(auc, ones, zeros):
    """Newcombe's method 5."""

    def outside(truth):
        extra = ((ones + zeros) / 2 - 1) * ((1 - truth) / (2 - truth) + truth / (1 + truth))
        return (auc - truth) ** 2 - Z**2 * truth * (1 - truth) * (1 + extra) / (ones * zeros)

    return [auc if auc == end else optimize.brentq(outside, end, np.clip(auc, 1e-6, 1 - 1e-6)) for end in (0, 1)]


@pytest.mark.parametrize(
    ("values", "in_range", "chances"),
    [
        ([0, 0.5, 1], True, True),
        ([0.2, 0.3], True, True),
        ([0, 1], True, False),
        ([-0.1, 0.5], False, False),
        ([0.5, 1.1], False, False),
    ],
)
def test_which_scores_are_chances(values, in_range, chances):
    scores = Scores(np.array(values))
    assert (scores.are_from_0_to_1, scores.are_probabilities) == (in_range, chances)


@pytest.mark.parametrize("sign", [1, -1])
def test_auc_has_delongs_interval_on_the_log_odds_scale(sign):
    score, outcome = people()
    auc = roc_auc_score(outcome, sign * score)
    error = np.linalg.norm(delong(score, outcome))
    found = population(sign * score, outcome).auc
    assert (found.value, found.standard_error, found.n) == approx((auc, error, 300))
    assert [found.low, found.high] == approx(expit(logit(auc) + np.array([-Z, Z]) * error / (auc * (1 - auc))))


def test_weights_count_as_copies_of_rows():
    score, outcome = people()
    weights = np.arange(300) % 3
    found = population(score, outcome, weights)
    assert (found.auc.value, found.auc.n) == approx((roc_auc_score(outcome, score, sample_weight=weights), 200))
    assert found.rate.value == approx(np.average(outcome, weights=weights))
    assert found.rate.standard_error == approx(np.linalg.norm(weights * (outcome - found.rate.value)) / 300)


@pytest.mark.parametrize(
    ("score", "ones", "thin"),
    [
        (np.arange(50), 20, False),
        (-np.arange(50), 20, False),
        (np.zeros(50), 20, False),
        (np.r_[25.5, 1:50], 20, False),
        (-np.r_[25.5, 1:50], 20, False),
        (np.r_[20:28, 0:42], 8, False),
        (np.r_[0:42, 20:28], 42, False),
        (np.r_[10:30, 0:30], 20, True),
    ],
)
def test_a_fragile_auc_is_at_least_as_wide_as_newcombes_interval(score, ones, thin):
    outcome = np.arange(50) < ones
    auc = roc_auc_score(outcome, score)
    limits = newcombe(auc, ones, 50 - ones)
    error = np.linalg.norm(delong(score, outcome))
    if 0 < auc < 1:
        limits += list(expit(logit(auc) + np.array([-Z, Z]) * error / (auc * (1 - auc))))
    found = population(score, outcome, thin=thin).auc
    assert (found.low, found.high) == approx((min(limits), max(limits)), abs=5e-4)
    assert found.standard_error == approx(max(error, (found.high - found.low) / (2 * Z)))


@pytest.mark.parametrize("value", [0, 1])
def test_a_constant_outcome_has_no_auc(value):
    score, outcome = people()
    constant = population(score, np.full(300, value))
    assert constant.auc is None
    assert constant.auc_change(population(score, outcome)) is None
    assert population(score, outcome).auc_change(constant) is None


def test_two_scores_on_the_same_rows_get_delongs_paired_test():
    score, outcome = people()
    other = score + np.random.default_rng(1).normal(0, 0.2, 300)
    first = population(score, outcome)
    found = first.auc_change(population(other, outcome))
    change = roc_auc_score(outcome, score) - roc_auc_score(outcome, other)
    error = np.linalg.norm(delong(score, outcome) - delong(other, outcome))
    assert (found.value, found.low, found.n) == approx((change, change - Z * error, 300))
    same = first.auc_change(first)
    assert (same.value, same.low, same.high) == (0, 0, 0)


def test_separate_rows_or_a_fragile_auc_add_their_errors():
    score, outcome = people()
    odd = np.arange(300) % 2
    halves = [population(score, outcome, weights) for weights in (odd, 1 - odd)]
    found = halves[0].auc_change(halves[1])
    assert (found.standard_error, found.n) == approx((np.hypot(*(each.auc.standard_error for each in halves)), 300))
    firm, thin = population(score, outcome), population(score, outcome, thin=True)
    assert firm.auc_change(thin).high == approx(np.hypot(firm.auc.high - firm.auc.value, thin.auc.value - thin.auc.low))
    assert thin.auc_change(firm).high > 0.05


def test_influence_within_strata_is_the_derivative_by_each_row():
    values, weights = np.random.default_rng(0).random((2, 12))
    strata = 1 * (np.arange(12) < 4)

    def mean(copies):
        means = np.bincount(strata, copies * weights * values) / np.bincount(strata, copies * weights)
        return np.average(means[strata], weights=copies)

    scaled = weights * (np.bincount(strata) / np.bincount(strata, weights))[strata]
    found = population(values, values, scaled, strata=strata).influence(values)
    assert found == approx(optimize.approx_fprime(np.ones(12), mean), abs=1e-6)


@pytest.mark.parametrize("shift", [0, 0.25, -0.15])
def test_calibration_by_band_has_wilsons_intervals_which_hold_together_in_its_error(shift):
    score, outcome = people(800)
    score = score + shift
    kept = np.arange(800) < 600
    found = population(score, outcome, kept).calibration()
    bands = pd.Series(outcome[kept]).groupby(score[kept]).agg(["sum", "size", "mean"])
    share = bands["size"].to_numpy() / 600
    limits = proportion_confint(bands["sum"], bands["size"], 0.1, "wilson")
    known = np.column_stack([bands.index, share, bands["size"], bands["mean"], *limits])
    assert found.bands[["score", "share", "n", "observed", "low", "high"]].to_numpy() == approx(known, rel=1e-5)
    gaps = (outcome - score)[kept]
    assert (found.gap.value, found.gap.high) == approx((gaps.mean(), gaps.mean() + Z * stats.sem(gaps, ddof=0)))
    ends = np.array(proportion_confint(bands["sum"], bands["size"], 0.1 / 4, "wilson")) - bands.index.to_numpy()
    nearest = np.abs(np.clip(0, *ends))
    known = share @ np.transpose([np.abs(bands["mean"] - bands.index), nearest, np.abs(ends).max(axis=0)])
    assert [found.error.value, found.error.low, found.error.high] == approx(known, rel=1e-5)


def test_with_no_events_the_gap_keeps_the_width_of_the_rate():
    score, _ = people(40)
    gap = population(score, np.zeros(40)).calibration().gap
    margin = np.hypot(1 - 0.05 ** (1 / 40), Z * stats.sem(score, ddof=0))
    assert (gap.value, gap.high, gap.n) == approx((-score.mean(), margin - score.mean(), 40))


def test_scores_that_are_no_chances_have_bands_and_no_gap():
    score, outcome = people()
    found = population(10 * score, outcome).calibration()
    assert (found.gap, found.error) == (None, None)
    assert found.bands["score"].tolist() == approx([2, 4, 5, 7])


def test_clusters_of_copies_are_as_uncertain_as_their_originals_by_students_t():
    score, outcome = people(100)
    design = Design(500, (np.arange(500) // 5,))
    copies = population(np.repeat(score, 5), np.repeat(outcome, 5), design=design)
    widening = stats.t.isf(0.05, 99) / Z
    assert copies.rate.standard_error == approx(stats.sem(outcome) * widening)
    assert copies.auc.standard_error == approx(np.linalg.norm(delong(score, outcome)) * (100 / 99) ** 0.5 * widening)
    for band in copies.calibration().bands.itertuples():
        own = outcome[np.isclose(score, band.score)]
        worth = (len(own) - 1) * (Z / stats.t.isf(0.05, len(own) - 1)) ** 2
        method = "wilson" if worth * min(own.mean(), 1 - own.mean()) >= 5 else "beta"
        assert (band.low, band.high) == approx(proportion_confint(own.mean() * worth, worth, 0.1, method))


def test_one_cluster_says_next_to_nothing():
    score, outcome = people()
    found = population(score, outcome, design=Design(300, (np.zeros(300, int),)))
    assert found.auc.low < 0.01
    assert found.auc.high > 0.99
