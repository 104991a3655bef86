"""Risks under censoring, against lifelines and the product-limit formula step by step."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from lifelines import KaplanMeierFitter
from pytest import approx
from scipy import optimize

from audits.opm.estimation.fit import Fit
from audits.opm.estimation.survival import KaplanMeier

EVENT, COMPETING, LOST = range(3)


def aalen_johansen(steps, ends, weights):
    free, risk = 1.0, 0.0
    for step in np.unique(steps):
        at_risk = weights @ (steps >= step)
        risk += free * (weights @ ((steps == step) & (ends == EVENT))) / at_risk
        free *= 1 - weights @ ((steps == step) & (ends != LOST)) / at_risk
    return risk


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 2), st.sampled_from([0.2, 1, 3])), max_size=15))
def test_values_have_the_risk_as_their_mean_and_its_derivatives_as_their_spread(rows):
    steps, ends, weights = map(np.array, zip(*rows, (5, COMPETING, 0.5), strict=True))
    censored, events = ends == LOST, 1.0 * (ends == EVENT)
    curve = KaplanMeier.fit(steps, censored, events, weights)
    risk = aalen_johansen(steps, ends, weights)
    values = curve.values(steps, censored, events)
    assert np.average(values, weights=weights) == approx(risk, abs=1e-12)
    slopes = optimize.approx_fprime(weights, lambda each: aalen_johansen(steps, ends, each))
    assert (values - risk) / weights.sum() == approx(slopes, abs=1e-6)
    standing_for = weights * curve.inverse_chances(steps, censored)
    assert (standing_for.sum(), standing_for @ events) == approx((weights.sum(), weights.sum() * risk))


def test_each_arm_of_a_trial_gets_its_kaplan_meier_risk_whatever_the_chances_of_treatment(trial, followed):
    rng = np.random.default_rng(0)
    chance = rng.choice([0.2, 0.6], 200)
    treated = rng.random(200) < chance
    values, follow_up = followed(rng.geometric(chance / 4), rng.geometric(0.05 + 0.1 * treated), 8)
    values[:9] = np.nan
    estimator = trial(treated, values, follow_up=follow_up, chance=chance)
    change = estimator.compare(np.ones(200, bool))
    for side, rows, weights in ((change.after, treated, 1 / chance), (change.before, ~treated, 1 / (1 - chance))):
        rows = rows & ~np.isnan(values)
        curve = KaplanMeierFitter().fit(follow_up.time[rows], values[rows], weights=np.rint(12 * weights[rows]))
        assert side.mean(0.95).value == approx(1 - curve.predict(8))
        assert side.counted(0.95).value == approx(1 - curve.predict(8))


def test_a_group_that_is_all_lost_before_the_horizon_has_no_risk(trial, followed):
    treated = np.arange(40) % 2 == 0
    values, follow_up = followed(np.arange(40) % 9 + 1, np.where(treated, 3, 9), 6)
    change = trial(treated, values, follow_up=follow_up).compare(np.ones(40, bool))
    after = change.after.mean(0.95)
    assert np.isnan(after.value)
    assert (after.low, after.high) == (0, 1)
    assert change.before.mean(0.95).value == approx(values[~treated].mean())


def test_repeated_fits_are_averaged_field_by_field():
    mean = Fit.mean_of([Fit(*np.arange(6.0).reshape(3, 2) + shift) for shift in (0, 1, 5)])
    assert np.concatenate([mean.propensity, mean.for_dropouts, mean.for_censored]).tolist() == [2, 3, 4, 5, 6, 7]
    assert mean.predictions is None


def test_when_the_last_are_censored_the_curves_stay_level():
    curve = KaplanMeier.fit(
        np.array([0, 0, 1, 2]), np.array([False, True, False, True]), np.array([1, 0, 1, 0]), np.ones(4)
    )
    assert curve.followed == approx([1, 2 / 3, 2 / 3, 2 / 3])
    assert curve.to_come[1:].tolist() == [0, 0]
