"""The change in outcome, against scipy, statsmodels and the doubly robust formula by hand."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from audits.opm.estimation.accuracy import Scores
from audits.opm.estimation.estimator import Estimator
from audits.opm.estimation.fit import Fit
from audits.opm.estimation.support import Kind

N = 400
ROW = np.arange(N)
EVERYONE = ROW >= 0
TREATED = ROW % 5 < 2
HALF = ROW >= N / 2
SCORES = Scores(ROW / N)


def coins(chance, seed=0):
    return 1.0 * (np.random.default_rng(seed).random(N) < chance)


def test_a_binary_trial_has_newcombes_and_wilsons_intervals(trial):
    values = coins(0.3 + 0.2 * TREATED)
    change = trial(TREATED, values).compare(HALF)
    counts = [(values[rows].sum(), rows.sum()) for rows in (HALF & TREATED, HALF & ~TREATED)]
    own = change.own_change(0.9)
    assert (own.low, own.high) == approx(confint_proportions_2indep(*counts[0], *counts[1], "newcomb", alpha=0.1))
    after = change.after.mean(0.9)
    assert (after.low, after.high) == approx(proportion_confint(*counts[0], 0.1, "wilson"))
    assert (change.size, change.change(0.9).value) == approx((200, own.value / 2))
    assert change.change(0.9, ROW >= 100).value == approx(own.value * 2 / 3)


def test_a_number_has_welchs_interval_and_no_limits_of_a_rate(trial):
    values = np.random.default_rng(0).uniform(0, 9, N) + 5 * TREATED
    change = trial(TREATED, values, numeric=True).compare(EVERYONE)
    found = change.change(0.9)
    known = stats.ttest_ind(values[TREATED], values[~TREATED], equal_var=False).confidence_interval(0.9)
    assert (found.low, found.high) == approx(known)
    after = change.after.mean(0.9)
    assert (after.low, after.high) == approx(stats.ttest_1samp(values[TREATED], 0).confidence_interval(0.9))


def test_a_cluster_trial_is_a_trial_of_the_clusters_means(trial):
    clusters = ROW // 20
    values = coins(0.3 + 0.02 * clusters)
    found = trial(clusters % 2, values, clusters=clusters).compare(EVERYONE).change(0.9)
    means = values.reshape(10, 2, 20).mean(axis=2)
    assert (found.low, found.high) == approx(stats.ttest_ind(*means.T[::-1], equal_var=False).confidence_interval(0.9))


@pytest.mark.parametrize("silent", [TREATED, ~TREATED, EVERYONE])
def test_an_arm_with_no_events_keeps_the_width_that_counts_give(trial, silent):
    values = coins(0.5) * ~silent
    clustered, counted = (trial(TREATED, values, clusters=each).compare(EVERYONE) for each in (ROW, None))
    assert clustered.change(0.9).low <= counted.change(0.9).low + 1e-12
    assert clustered.change(0.9).high >= counted.change(0.9).high - 1e-12
    side, rows = (clustered.after, TREATED) if silent[0] else (clustered.before, ~TREATED)
    assert side.mean(0.9).low == 0
    assert side.mean(0.9).high >= 1 - 0.05 ** (1 / rows.sum()) - 1e-12


@pytest.mark.parametrize("sign", [1, -1])
def test_rates_and_their_changes_stay_in_range(trial, sign):
    values = ((sign > 0) == TREATED) ^ (ROW < 3)
    change = trial(TREATED, values, clusters=ROW // 10).compare(EVERYONE)
    assert sign in (change.change(0.99).low, change.change(0.99).high)
    assert max(change.before.mean(0.99).high, change.after.mean(0.99).high) == 1


def test_where_nobody_changes_the_change_is_exactly_nothing(trial):
    change = trial(TREATED, coins(0.5), usual=HALF).compare(HALF)
    found = change.change(0.9)
    assert (found.value, found.standard_error, found.low, found.high, found.n) == (0, 0, 0, 0, N)
    assert change.own_change(0.9) is None
    assert not change.total.fitted.any()


@pytest.fixture
def adjusted(trial):
    """Known chances of treatment and of dropout, with predictions that are wrong."""
    rng = np.random.default_rng(0)
    chance = np.where(ROW % 2, 0.3, 0.6)
    values = np.where(ROW % 7 == 0, np.nan, coins(0.5))
    study = trial(rng.random(N) < chance, values, baseline=pd.DataFrame({"x": chance}), usual=ROW % 3 == 0).study
    return Estimator(study, Fit(chance, np.where(ROW % 4, 1.1, 1.5), np.ones(N), rng.random((2, N))))


def doubly_robust(estimator, arm, target, weights):
    predicted = estimator.fit.predictions[1 * arm, ROW]
    residuals = estimator.study.outcome.recorded - predicted
    return predicted[target].mean() + np.average(residuals, weights=weights * ~estimator.study.outcome.missing)


def test_predictions_are_corrected_by_residuals_weighted_for_treatment_and_dropout(adjusted):
    study, fit = adjusted.study, adjusted.fit
    weights = fit.for_dropouts / np.where(study.treatment, fit.propensity, 1 - fit.propensity)
    moved = (study.usual != HALF) & (ROW > 50)
    means = [doubly_robust(adjusted, arm, moved, weights * moved * (study.treatment == arm)) for arm in (HALF, ~HALF)]
    change = adjusted.compare(HALF, ROW > 50)
    assert [change.after.mean(0.9).value, change.before.mean(0.9).value] == approx(means)
    assert change.change(0.9).value == approx((means[0] - means[1]) * moved.mean())
    assert change.own_change(0.9).value == approx(means[0] - means[1])
    assert adjusted.standing_for(HALF) == approx(weights * (study.treatment == HALF) * ~study.outcome.missing)
    assert adjusted.own_predictions == approx(fit.predictions[1 * study.treatment, ROW])


def test_against_care_as_given_the_others_stand_in_by_their_odds(adjusted):
    had, fit = adjusted.study.treatment, adjusted.fit
    estimator = Estimator(replace(adjusted.study, usual=had, as_given=True, observational=True), fit)
    own = np.where(had, fit.propensity, 1 - fit.propensity)
    moved = had != HALF
    change = estimator.compare(HALF)
    after = doubly_robust(estimator, HALF, moved, ~moved * fit.for_dropouts * (1 - own) / own)
    before = doubly_robust(estimator, had, moved, moved * fit.for_dropouts)
    assert (change.after.mean(0.9).value, change.before.mean(0.9).value) == approx((after, before))
    known = ~estimator.study.outcome.missing
    as_given = np.average(estimator.study.outcome.recorded, weights=known * fit.for_dropouts)
    assert estimator.world(SCORES, change, 0.9, deployed=False).rate.value == approx(as_given)
    deployed = np.average(estimator.study.outcome.recorded, weights=known * ~moved * fit.for_dropouts / own)
    assert estimator.world(SCORES, change, 0.9, deployed=True).rate.value == approx(deployed)


def test_the_reversed_outcome_has_the_opposite_change(adjusted):
    change, opposite = (each.compare(HALF) for each in (adjusted, adjusted.reversed()))
    assert (opposite.change(0.9).low, opposite.change(0.9).high) == approx(
        (-change.change(0.9).high, -change.change(0.9).low)
    )
    assert opposite.after.mean(0.9).value == approx(1 - change.after.mean(0.9).value)


def test_filled_and_reversed_outcomes_reach_the_values_that_stand_in_under_censoring(adjusted):
    completed = np.linspace(-1, 2, N)
    estimator = Estimator(adjusted.study, replace(adjusted.fit, completed=completed))
    assert estimator.reversed().fit.completed == approx(1 - completed)
    filled = estimator.filled(HALF, 0.25, 0.75)
    missing = adjusted.study.outcome.missing
    known = np.where(adjusted.study.treatment == HALF, 0.75, 0.25)
    assert filled.fit.completed == approx(np.where(missing, known, completed))
    assert filled.study.outcome.values == approx(np.where(missing, known, adjusted.study.outcome.values))
    assert (filled.fit.for_dropouts == 1).all()


@pytest.mark.parametrize("with_event", [False, True])
def test_competing_events_replace_the_event_or_add_to_it(trial, followed, with_event):
    rng = np.random.default_rng(0)
    values, follow_up = followed(rng.random(N), 9, 0.5, rng.random(N))
    study = trial(TREATED, values, follow_up=follow_up).study
    fit = Fit(*np.ones((3, N)), *(np.full(N, each) for each in (0.1, 0.2, 0.3, 0.5)))
    found = Estimator(study, fit).of_competing(with_event=with_event)
    assert (found.study.outcome.values == (follow_up.time < 0.5 if with_event else follow_up.competing)).all()
    assert (found.fit.predictions[0], found.fit.completed[0]) == approx((0.4, 0.7) if with_event else (0.3, 0.5))


@pytest.mark.parametrize("as_given", [False, True])
@pytest.mark.parametrize("arm", [False, True])
def test_a_kind_that_never_had_a_treatment_could_have_any_outcome_under_it(trial, as_given, arm):
    had = np.where(ROW < 100, not arm, TREATED)
    values = coins(0.5)
    plain = trial(had, values, usual=had if as_given else np.full(N, not arm), as_given=as_given)
    estimator = replace(plain, kinds=[Kind(arm, ROW < 100, "young")])
    change = estimator.compare(np.full(N, arm))
    assert not change.is_identified
    assert estimator.compare(np.full(N, arm), ROW >= 100).is_identified
    found = change.after.mean(0.5)
    known = values[had == arm].mean() * (change.size - 100)
    assert np.isnan(found.value)
    assert (found.low, found.high) == approx(np.array([known, known + 100]) / change.size, abs=0.035)
    assert estimator.world(SCORES, change, 0.9, deployed=True) is None
    assert estimator.population(SCORES, 0.9).rate.value == approx(values[as_given | (had != arm)].mean())


def test_a_world_holds_those_who_change_at_their_share_of_the_study(trial):
    had = coins(0.5, 1) == 1
    values = coins(0.3 + 0.4 * had * HALF)
    estimator = trial(had, values)
    changed = ROW >= 300
    for deployed in (False, True):
        world = estimator.world(SCORES, estimator.compare(changed), 0.9, deployed=deployed)
        known = 0.25 * values[changed & (had == deployed)].mean() + 0.75 * values[~changed & ~had].mean()
        assert (world.rate.value, world.weights.sum(), world.thin) == approx((known, 1, False))
    for silent in (had, ~had):
        thin = trial(had, values * ~silent)
        assert thin.world(SCORES, thin.compare(changed), 0.9, deployed=True).thin
    assert estimator.world(SCORES, estimator.compare(changed & ~had), 0.9, deployed=True) is None


@pytest.mark.parametrize(("every", "rare"), [(2, 0.025), (20, 0.01)])
@pytest.mark.parametrize("arm", [False, True])
def test_overlap_is_weak_below_a_fortieth_and_a_fifth_of_the_overall_share(trial, every, rare, arm):
    chances = np.resize([0, rare * 0.99, rare * 1.01, 0.5], N)
    new = np.full(N, arm)
    study = trial((ROW % every == 0) == arm, coins(0.5), usual=~new, observational=True).study
    fit = Fit(chances if arm else 1 - chances, np.ones(N), np.ones(N))

    def weak(new, **changes):
        return Estimator(replace(study, **changes), fit).weakly_supported(new).tolist()

    seldom = (ROW % 4 == 1).tolist()
    assert weak(new) == weak(new, as_given=True) == weak(~new, usual=new) == seldom
    assert not any(weak(~new) + weak(new, observational=False) + weak(~new, usual=new, as_given=True))


@pytest.mark.parametrize(("lowest", "floor"), [([1e-4] * 2 + [0.02] * 20, 1 / 22), ([1e-4] * 2 + [0.02] * 60, 0.02)])
def test_no_row_stands_for_more_people_than_are_like_it(trial, lowest, floor):
    chances = np.r_[lowest, np.full(N - len(lowest), 0.5)]
    had = ROW < 300
    known = 1 / np.maximum(chances, floor)
    for arm, propensity in ((had, chances), (~had, 1 - chances)):
        study = trial(arm, coins(0.5), observational=True).study
        assert Estimator(study, Fit(propensity, np.ones(N), np.ones(N))).standing_for(arm)[had] == approx(known[had])
    by_lottery = Estimator(trial(had, coins(0.5)).study, Fit(chances, np.ones(N), np.ones(N)))
    assert by_lottery.standing_for(had)[had] == approx(1 / chances[had])
    dropping_out = Estimator(by_lottery.study, Fit(np.full(N, 0.5), 1 / chances, np.ones(N)))
    assert dropping_out.standing_for(had) == approx(2 * known)


def test_with_no_tail_of_low_chances_the_floor_is_the_median(trial):
    chances = np.resize([0.001, 0.002, 0.002, 0.002, 0.5], 10)
    study = trial(np.arange(10) > 0, np.arange(10) % 2, observational=True).study
    weights = Estimator(study, Fit(chances, np.ones(10), np.ones(10))).standing_for(np.ones(10, bool))
    assert weights == approx([0, 500, 500, 500, 2, 500, 500, 500, 500, 2])


@pytest.mark.parametrize("is_treated", [True, False])
def test_few_events_in_one_arm_are_enough_to_keep_the_width_that_counts_give(trial, is_treated):
    """The small arm has 2 events in 100, and the large one has plenty."""
    small = ROW < 100
    values = np.where(small, ROW < 2, coins(0.5))
    arms = small == is_treated
    found, counted = (trial(arms, values, clusters=each).compare(EVERYONE).change(0.9) for each in (ROW, None))
    assert found.low <= counted.low + 1e-12
    assert found.high >= counted.high - 1e-12
