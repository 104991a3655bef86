"""Bounds on harm to a number, against every pairing of the two worlds and against closed forms."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import optimize, stats
from statsmodels.stats.proportion import confint_proportions_2indep

from audits.opm import audit_opm
from audits.opm.estimation import cuts, own_cuts
from audits.opm.estimation.graded import GradedHarm
from audits.opm.estimation.support import Kind
from audits.opm.learning.encoding import Encoded
from audits.opm.learning.leaves import grow_leaves

NUMBER = {"treatment": "arm", "outcome": "y", "higher_is": "better"}


def sharp(before, after):
    """The least and most harmed, and the least and most mean loss, from the best and worst assignments."""
    falls = np.subtract.outer(before, after)
    costs = (1.0 * (falls > 0), np.maximum(falls, 0))
    return np.array([each[optimize.linear_sum_assignment(each, most)].mean() for each in costs for most in (0, 1)])


def limits(estimator, new=None, columns=None):
    harm = GradedHarm(estimator, estimator.study.everyone if new is None else new, 0.95, columns)
    return np.maximum([*harm.share_harmed(), *harm.mean_loss()], 0)


def assert_just_outside(found, truth, within):
    gaps = (found - truth) * [-1, 1, -1, 1]
    assert (gaps > -1e-9).all() and (gaps < within).all(), (found, truth)


def adjusted(estimator, x, predictions):
    study = replace(estimator.study, baseline=pd.DataFrame({"x": x}))
    fit = replace(estimator.fit, predictions=np.array(predictions))
    return replace(estimator, study=study, fit=fit), Encoded.of(study.baseline)


@pytest.mark.parametrize("seed", range(6))
def test_with_ties_the_limits_lie_just_outside_the_best_and_worst_pairings(trial, seed):
    worlds = np.random.default_rng(seed).integers(0, 7, (2, 12)) ** 1.5
    found = limits(trial(np.repeat([0, 1], 24_000), np.repeat(worlds, 2000), numeric=True))
    assert_just_outside(found, sharp(*worlds), [0.02, 0.02, 0.2, 0.2])


def test_a_wider_spread_harms_as_many_as_the_closed_form_says():
    scores = stats.norm.ppf((np.arange(100_000) + 0.5) / 100_000)
    rows = {"arm": np.repeat([0, 1], 100_000), "y": np.concatenate([scores, 0.5 + 3 * scores])}
    audit = audit_opm(rows, **NUMBER)
    harmed, loss = audit.individuals_harmed, audit.expected_harm
    found = np.array([harmed.low, harmed.high, loss.low, loss.high])
    assert_just_outside(found, [0.187, 0.697, 0.573, 1.358], [0.007, 0.007, 0.025, 0.015])
    assert audit.to_dict()["expected_harm"] == loss.to_dict() | {"doubts": []}
    assert "an improvement counts as 0: between 0.55 and 1.37." in " ".join(audit.summary().split())
    mirrored = audit_opm(rows | {"y": -1e-20 * rows["y"]}, **NUMBER | {"higher_is": "worse"})
    assert mirrored.individuals_harmed.low == approx(harmed.low)
    assert 1e20 * mirrored.expected_harm.high == approx(loss.high)


def test_all_cuts_share_the_error_rate(trial):
    """The cut could have been any of the three values, or none."""
    values = np.repeat([0, 1, 2, 0, 1, 2], [20, 30, 50, 60, 10, 30])
    low = confint_proportions_2indep(80, 100, 40, 100, "newcomb", alpha=2 * 0.05 / 4)[0]
    assert limits(trial(np.repeat([0, 1], 100), values, numeric=True))[0] == approx(low)


def test_those_who_gain_and_those_who_lose_treatment_have_their_own_cuts(trial):
    worlds = np.array([[1, 2, 2, 3], [0, 0, 2, 6]])
    usual, arm, place, _ = np.indices((2, 2, 4, 4000)).reshape(4, -1)
    found = limits(trial(arm, worlds[arm, place], numeric=True, usual=usual == 1), usual == 0)
    assert_just_outside(found, (sharp(*worlds) + sharp(*worlds[::-1])) / 2, [0.02, 0.02, 0.06, 0.06])


def test_a_far_outlier_does_not_hide_the_loss_of_those_who_lose_treatment(trial):
    rng = np.random.default_rng(0)
    usual, arm = rng.integers(0, 2, (2, 8000))
    values = rng.normal(size=8000) + arm
    values[np.argmax(usual & ~arm)] = -100
    assert 0.35 < limits(trial(arm, values, numeric=True, usual=usual == 1), usual == 0)[2] < 0.5


def test_weights_decide_the_cuts_and_the_limits(trial):
    worlds = np.array([[1, 2, 5], [0, 4, 4]])
    arm, place, _ = np.indices((2, 3, 8000)).reshape(3, -1)
    found = limits(trial(arm, worlds[arm, place], numeric=True, weights=np.array([1, 1, 4])[place] / 2))
    assert_just_outside(found, sharp(*np.repeat(worlds, [1, 1, 4], axis=1)), [0.02, 0.02, 0.06, 0.06])


@pytest.mark.parametrize("is_tied", [False, True])
def test_a_spread_that_no_mean_shows_is_learnt_from_the_columns(trial, is_tied):
    """Treatment widens the outcome of one kind and narrows that of the other, so the arms look alike."""
    rng = np.random.default_rng(0)
    kind, arm = rng.integers(0, 2, (2, 40_000))
    level = rng.integers(0, 3, 40_000)
    shown = np.rint if is_tied else np.asarray
    values = 2 * level + shown(rng.normal(size=40_000) * np.where(kind == arm, 1, 3))
    scores = stats.norm.ppf((np.arange(400) + 0.5) / 400)
    estimator = trial(arm, values, numeric=True)
    estimator, columns = adjusted(estimator, 1.0 * kind, [2.0 * level] * 2)
    found = limits(estimator, columns=columns)
    assert_just_outside(found, sharp(shown(scores), shown(3 * scores)), [0.03, 0.03, 0.08, 0.08])
    assert limits(trial(arm, values, numeric=True))[0] == 0


def test_predictions_show_that_a_small_fall_harms_everyone(trial):
    rng = np.random.default_rng(0)
    x, arm = rng.normal(0, 10, 2000), rng.integers(0, 2, 2000)
    estimator, columns = adjusted(trial(arm, x - arm + rng.normal(0, 0.01, 2000), numeric=True), x, [x, x - 1])
    # By the rule of three, 3 in 1,000 could be unseen, and fall from the middle of the span to its end.
    unseen = 3 / 1000 * np.abs(x).max()
    assert_just_outside(np.minimum(limits(estimator, columns=columns), [1, 1, 2, 2]), 1, [0.05] * 3 + [0.05 + unseen])


def test_missing_outcomes_count_against_each_limit(trial):
    """A tenth of each arm is missing, and could lie anywhere from 0 to 9."""
    arm, place, _ = np.indices((2, 10, 3000)).reshape(3, -1)
    worlds = np.array([[np.nan, 3, 3, 4, 5, 6, 7, 8, 9, 9], [np.nan, 0, 0, 1, 1, 2, 5, 8, 9, 9]])
    estimator = trial(arm, worlds[arm, place], numeric=True)
    kind, unkind = (sharp(*np.where(np.isnan(worlds), ends, worlds)) for ends in ([[0], [9]], [[9], [0]]))
    assert_just_outside(limits(estimator), np.where([1, 0, 1, 0], kind, unkind), [0.02, 0.11, 0.1, 0.1])
    audit = audit_opm({"arm": arm, "y": worlds[arm, place]}, **NUMBER)
    assert audit.expected_harm.assumes_range
    assert "taken to lie within the range" in " ".join(audit.summary().split())


def test_people_whose_like_never_had_the_treatment_may_all_fall_to_the_lowest_outcome(trial):
    """A third were never treated, and have the outcome 10. The others rise from 0 or 1 to 2 or 3."""
    part, place, _ = np.indices((3, 2, 3000)).reshape(3, -1)
    estimator = trial(part == 1, np.where(part == 2, 10, place + 2 * part), numeric=True)
    estimator = replace(estimator, kinds=[Kind(True, part == 2, "part is 2")])
    assert_just_outside(limits(estimator), [0, 1 / 3, 0, 10 / 3], [1e-9, 0.02, 1e-9, 0.15])


def test_arms_that_do_not_overlap_in_a_small_trial_leave_room_for_some_harm(trial):
    found = limits(trial(np.arange(20) >= 10, np.arange(20), numeric=True))
    assert found[1] > 0.25 and found[3] > 1


def test_only_a_number_has_an_expected_harm():
    rows = {"arm": np.arange(200) % 2, "y": np.arange(200) % 4 == 0}
    assert audit_opm(rows, treatment="arm", outcome="y", good_outcome=1).expected_harm is None
    audit = audit_opm(rows | {"y": 1.0 * rows["y"]}, **NUMBER)
    assert audit.expected_harm.low == audit.individuals_harmed.low > 0


def test_the_best_stretches_are_those_of_brute_force():
    choices = np.indices([2] * 7).reshape(7, -1).T
    for gains in np.random.default_rng(0).normal(size=(50, 7)):
        worth = choices @ gains - 0.6 * np.abs(np.diff(choices)).sum(axis=1)
        assert cuts.best_stretches(gains, 0.6) == list(choices[worth.argmax()] == 1)


@pytest.mark.parametrize("is_learnt", [False, True])
def test_no_harm_is_found_in_noise_unless_the_choice_of_cuts_is_ignored(trial, monkeypatch, is_learnt):
    def share_of_claims():
        claims = []
        for seed in range(120):
            rng = np.random.default_rng(seed)
            x, arm = rng.normal(size=400), rng.integers(0, 2, 400)
            estimator, columns = trial(arm, is_learnt * x + rng.normal(size=400), numeric=True), None
            if is_learnt:
                estimator, columns = adjusted(estimator, x, [x + rng.normal(0, 0.5, 400), x])
            claims.append(limits(estimator, columns=columns)[[0, 2]] > 0)
        return np.mean(claims, axis=0)

    assert share_of_claims().max() <= 0.05
    monkeypatch.setattr(GradedHarm, "_level", lambda *_, **__: 0.9)
    monkeypatch.setattr(cuts, "CAUTION", 0)
    monkeypatch.setattr(own_cuts, "grow_leaves", lambda *given: grow_leaves(*given)[[0, 0]])
    assert share_of_claims()[0] > 0.1
