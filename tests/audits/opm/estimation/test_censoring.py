"""Hazards and doubly robust outcomes, against lifelines, plain loops and worlds whose risk is known."""

import numpy as np
import pytest
from lifelines import KaplanMeierFitter
from pytest import approx
from scipy import optimize

from audits.opm.estimation.censoring import Ending, Hazard, complete, relative_hazards
from audits.opm.estimation.hazards import endings_of


@pytest.fixture
def endings(trial, followed):
    """The endings of one arm: censoring, the event, and a competing event."""

    def make(event, loss, horizon, rival=np.inf):
        values, follow_up = followed(event, loss, horizon, rival)
        study = trial(np.ones(len(values)), values, follow_up=follow_up, chance=np.full(len(values), 0.5)).study
        return list(endings_of(study, {"event": values, "rival": follow_up.competing * 1.0})[True].values())

    return make


def test_equal_hazards_give_the_kaplan_meier_curve():
    rng = np.random.default_rng(0)
    stops, happened = rng.integers(1, 7, 60), rng.random(60) < 0.5
    happened[stops == 3] = False
    stops[happened & (stops == 2)] = [2] + [1] * (np.sum(happened & (stops == 2)) - 1)
    known = KaplanMeierFitter().fit(stops, happened).predict(np.arange(8)).to_numpy()
    for relative in (1.0, 0.01):
        baseline = Ending(np.arange(60), stops, happened, 7).baseline(np.full(60, relative))
        assert np.exp(-relative * baseline) == approx(known)


def test_a_time_that_ends_everyone_leaves_a_chance_of_one_in_a_thousand():
    ending = Ending(np.arange(2), np.array([1, 2]), np.array([True, True]), 2)
    assert np.exp(-ending.baseline(np.ones(2))) == approx([1, 0.5, 0.0005])


def test_exposure_is_breslows_baseline_at_the_penalised_cox_fit():
    rng = np.random.default_rng(0)
    basis = rng.normal(size=(90, 2))
    rows = np.arange(10, 90)
    stops = np.minimum(rng.geometric(0.3 / (1 + np.exp(-basis[rows] @ [1.5, -1]))), 9)
    happened = (rng.random(80) < 0.7) & (stops > 1)
    at_risk = stops[happened, None] <= stops

    def loss(slopes):
        index = basis[rows] @ slopes
        return np.log(at_risk @ np.exp(index)).sum() - index[happened].sum() + slopes @ slopes / 2

    index = basis[rows] @ optimize.minimize(loss, [0, 0]).x
    exposure = 1 / (at_risk @ np.exp(index - np.median(index))) @ at_risk
    task = Ending(rows, stops, happened, 9).task(basis)
    assert task.rows.tolist() == rows[stops > 1].tolist()
    assert task.target.tolist() == [0] * 10 + happened.tolist()
    assert np.exp(task.offset[task.rows]) == approx(exposure[stops > 1], rel=2e-3)
    assert not Ending(rows, stops, np.zeros(80, bool), 9).task(basis).rows.size


def test_relative_hazards_are_centred_on_the_median_and_limited():
    assert np.log(relative_hazards(np.array([-50, 2, 3, 5, 50]))) == approx([-10, -1, 0, 2, 10])


def test_with_few_times_the_values_are_the_sum_of_weighted_changes_in_each_rows_risk(endings):
    rng = np.random.default_rng(0)
    event, loss, rival = rng.geometric([[0.2], [0.25], [0.1]], (3, 200))
    hazards = [Hazard(each, rng.uniform(0.3, 2, 200)) for each in endings(event, loss, 5, rival)]
    found = complete(hazards[0], hazards[1:])
    last = np.minimum.reduce([event, loss, rival, np.full(200, 5)]) - 1
    censored, *happened = (each.ending.happened for each in hazards)
    jumps = np.array([np.outer(np.diff(each.base), each.relative) for each in hazards])
    followed = np.exp(-np.cumsum(np.vstack([np.zeros(200), jumps[0]]), axis=0))
    to_come = np.zeros((6, 2, 200))
    for step in reversed(range(5)):
        total = jumps[1:, step].sum(axis=0)
        to_come[step] = (1 - np.exp(-total)) * jumps[1:, step] / total + np.exp(-total) * to_come[step + 1]
    imputed = np.where(censored, to_come[last + 1, :, np.arange(200)].T, happened)
    values = to_come[0].copy()
    free = 200
    for step in range(5):
        weights = (last >= step) / followed[step]
        weights *= free / weights.sum()
        values += weights * (np.where(last == step, imputed, to_come[step + 1]) - to_come[step])
        free -= weights @ ((last == step) & np.any(happened, axis=0))
    assert found.imputed == approx(imputed)
    assert found.values == approx(values)
    assert found.weights == approx(~censored / followed[last, np.arange(200)])
    assert found.followed == approx(followed[-1])


@pytest.mark.parametrize(("knows_loss", "knows_event"), [(True, True), (True, False), (False, True), (False, False)])
def test_with_many_times_the_mean_is_right_if_either_hazard_is(endings, knows_loss, knows_event):
    rng = np.random.default_rng(0)
    relative = np.tile([0.3, 2.0], 10_000)
    event, loss = rng.exponential(1 / relative, (2, 20_000))
    lost, ended, _ = endings(event, loss, 1.0)
    found = complete(Hazard(lost, relative**knows_loss), [Hazard(ended, relative**knows_event)])
    miss = abs(found.values.mean() - np.mean(event < 1))
    # The standard error is about 0.004.
    assert miss < 0.015 if knows_loss or knows_event else miss > 0.05


def test_nobody_stands_for_more_than_fifty(endings):
    lost, ended, _ = endings(np.full(200, 9), np.r_[np.ones(199), 9], 5)
    found = complete(Hazard(lost, np.ones(200)), [Hazard(ended, np.ones(200))])
    assert found.weights == approx([0] * 199 + [50])
    assert found.followed == approx(np.full(200, 1 / 200))
    assert not found.values.any()


def test_each_arm_has_its_own_endings_without_the_rows_that_lack_an_outcome(trial, followed):
    values, follow_up = followed(np.array([1, 9, 9, 2, 2, 9, 9]), np.array([9, 1, 9, 9, 9, 2, 9]), 3)
    values[[3, 6]] = np.nan
    study = trial([0, 0, 0, 0, 1, 1, 1], values, follow_up=follow_up).study
    found = endings_of(study, {"event": study.outcome.recorded})
    listed = {
        (arm, name): np.c_[each.rows, each.stops, each.happened].T.tolist()
        for arm in found
        for name, each in found[arm].items()
    }
    # A row whose event comes at some time is no longer at risk of censoring then.
    assert listed == {
        (False, "censoring"): [[0, 1, 2], [0, 1, 2], [0, 1, 0]],
        (False, "event"): [[0, 1, 2], [1, 1, 3], [1, 0, 0]],
        (True, "censoring"): [[4, 5], [1, 2], [0, 1]],
        (True, "event"): [[4, 5], [2, 2], [1, 0]],
    }


@pytest.mark.parametrize("seed", range(4))
def test_with_few_events_the_penalty_holds_the_cox_fit_back(seed):
    """The column foretells both events perfectly, so only the penalty keeps its slope finite."""
    column = np.sort(np.random.default_rng(seed).normal(size=8))[::-1]
    stops = np.arange(1, 9)

    def score(slope):
        means = [np.average(column[first:], weights=np.exp(slope * column[first:])) for first in (0, 1)]
        return column[:2].sum() - sum(means) - slope

    index = optimize.brentq(score, 0, 10) * column
    hazards = np.exp(index - np.median(index))
    task = Ending(np.arange(8), stops, stops <= 2, 8).task(column[:, None])
    assert np.exp(task.offset[0]) == approx(1 / hazards.sum(), rel=1e-3)
