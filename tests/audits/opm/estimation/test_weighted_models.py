"""Models under sampling weights, against other libraries, repeated rows and the population that was sampled."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from lifelines import CoxPHFitter
from pytest import approx
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from audits.inference.design import Design
from audits.opm.estimation.censoring import Ending, Hazard, complete
from audits.opm.estimation.hazards import Hazards, endings_of
from audits.opm.learning.boosting import Booster
from audits.opm.learning.curves import Curves
from audits.opm.learning.encoding import Encoded
from audits.opm.learning.groupings import Groupings
from audits.opm.learning.learners import Inputs, Learner, Learners, _share_treated
from audits.opm.learning.regression import (
    LINEAR,
    LOGISTIC,
    POISSON,
    Columns,
    Labels,
    fit_weights,
    linear_predictions,
    logistic_predictions,
)
from audits.opm.learning.tasks import Task
from audits.opm.outcome import Outcome
from audits.opm.study import TreatmentStudy
from scm import InputError


def inputs_of(**columns):
    encoded = Encoded.of(pd.DataFrame(columns))
    return Inputs(encoded, encoded.standard, encoded.labelled)


def task_of(family, target, weights):
    return Task.of(family, target, np.ones(len(target), bool), weights)


@pytest.mark.parametrize(
    ("family", "known"),
    [(LINEAR, sm.families.Gaussian), (LOGISTIC, sm.families.Binomial), (POISSON, sm.families.Poisson)],
)
def test_a_weighted_regression_with_labels_and_an_offset_matches_statsmodels(family, known):
    rng = np.random.default_rng(0)
    x, offset = rng.normal(0, 0.5, (2, 300))
    codes = np.arange(300) % 4
    target = 1.0 * (rng.random(300) < expit(x + codes / 4))
    weights = rng.uniform(0.2, 2, 300) * (1 + 4 * target)
    columns = Columns(x[:, None], Labels.of([codes]), 0.0, 1e-6)
    found = family.mean(offset + columns @ fit_weights(family, columns, target, offset, weights=weights))
    model = sm.GLM(target, np.c_[x, np.eye(4)[codes]], known(), offset=offset, var_weights=weights)
    assert found == approx(model.fit().fittedvalues, abs=1e-4)


def test_the_penalty_meets_as_much_information_as_the_rows_hold_whatever_the_scale_of_the_weights():
    x = np.random.default_rng(0).normal(size=(12, 1))
    target = np.tile([1.0, 0.0], 6)
    weights = np.repeat([1.0, 2.0, 6.0], 4)
    # Every residual is one half, so the weights add up to Kish's size, 36 ** 2 / 164.
    counts = weights * 36 / 164
    for scale in (1e-3, 1e3):
        linear = Ridge().fit(x, target, counts).predict(x)
        assert linear_predictions(x, target, x, scale * weights) == approx(linear)
        logistic = LogisticRegression(tol=1e-8).fit(x, target, counts).predict_proba(x)[:, 1]
        assert logistic_predictions(x, target, x, scale * weights) == approx(logistic, abs=1e-4)


def test_rare_cases_that_were_all_sampled_count_about_once_each():
    target = np.repeat([1.0, 0.0], 50)
    counts = task_of(LOGISTIC, target, np.where(target, 0.002, 1.998)).counts(np.arange(100))
    # The controls add as much to the error as the cases do, which halves the information.
    assert counts[:50] == approx(np.full(50, 0.5), rel=0.01)


def test_losses_are_weighted():
    task = Task.of(LINEAR, np.array([1, 2, 3]), np.array([True, False, True]), np.array([0.5, 1, 1.5]))
    assert task.losses(np.zeros(3)).tolist() == [0.5, 13.5]


@pytest.fixture(scope="module")
def sampled():
    """Each of 6,000 people's column, ward, risk, outcome and weight, in a sample that favours the cases."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=40_000)
    ward = rng.integers(0, 24, 40_000)
    risk = expit(x - 1)
    y = rng.random(40_000) < risk
    chance = np.where(y, 0.1 + 0.3 * (ward % 2) + 0.3 * (x > 0), 0.1)
    rows = np.flatnonzero(rng.random(40_000) < chance)[:6000]
    return x[rows], ward[rows], risk[rows], y[rows], 1 / chance[rows] / np.mean(1 / chance[rows])


PIPELINE = make_pipeline(FunctionTransformer(), LogisticRegression())
SEARCH = GridSearchCV(PIPELINE, {"logisticregression__C": [1.0]}, cv=2)


@pytest.mark.parametrize("model", [None, LogisticRegression(), PIPELINE, SEARCH])
def test_a_learner_finds_the_populations_risk_from_a_sample_that_favours_cases(sampled, model):
    x, ward, risk, y, weights = sampled
    rows = np.arange(6000)
    inputs = inputs_of(x=x, ward=pd.Categorical(ward)) if model is None else inputs_of(x=x)
    index = Learner(inputs, model).predict_with_labels(task_of(LOGISTIC, y, weights), rows % 5, rows)
    # Without the weights the miss is over 0.2.
    assert np.abs(expit(index) - risk).mean() < 0.02


def test_trees_find_the_populations_risk(sampled):
    x, _, risk, y, weights = sampled
    rows = np.arange(6000)
    booster = Booster(task_of(LOGISTIC, y, weights), inputs_of(x=x).columns.bins, lambda _: np.zeros_like)
    assert np.abs(expit(booster.method(2)(rows)(rows)) - risk).mean() < 0.04


def test_a_model_that_takes_no_weights_is_refused_and_another_fault_is_not_blamed_on_them(sampled):
    x, _, _, y, weights = sampled
    rows = np.arange(6000)
    for model, message in ((KNeighborsClassifier(), "sampling weights"), (LogisticRegression(C=-1), "scikit-learn")):
        with pytest.raises(InputError, match=f"`outcome_model` could not be .*{message}"):
            Learner(inputs_of(x=x), model, "outcome_model").predict(task_of(LOGISTIC, y, weights), rows % 5, rows)


def test_a_users_model_of_a_rate_gets_exposure_times_weight():
    rng = np.random.default_rng(0)
    x, offset = rng.normal(0, 0.5, (2, 200))
    target = 1.0 * rng.poisson(np.exp(x + offset))
    weights = 1 / (1 + target)
    rows = np.arange(200)
    task = Task(POISSON, target, rows, offset, weights)
    found = Learner(inputs_of(x=x), PoissonRegressor(alpha=0, tol=1e-8)).predict(task, 1 * (rows > 0), rows[:1])
    known = sm.GLM(target[1:], sm.add_constant(x[1:]), sm.families.Poisson(), offset[1:], var_weights=weights[1:])
    assert found[0] == approx(known.fit().params @ [1, x[0]], abs=1e-4)


def test_the_searches_find_what_the_population_needs_and_not_what_the_sampling_made():
    rng = np.random.default_rng(0)
    x, z, w = rng.normal(size=(3, 30_000))
    first, second, third = rng.integers(0, 6, (3, 30_000))
    y = rng.random(30_000) < expit(x * w - 1 + 1.5 * (first == second))
    chance = np.where(y, 0.1 + 0.4 * (x * z > 0) + 0.4 * ((first + third) % 2), 0.15)
    rows = rng.random(30_000) < chance
    labels = {"a": pd.Categorical(first), "b": pd.Categorical(second), "c": pd.Categorical(third)}
    columns = Encoded.of(pd.DataFrame({"x": x, "z": z, "w": w, **labels})[rows])
    for weights, is_misled in ((1 / chance[rows], False), (None, True)):
        task = task_of(LOGISTIC, y[rows], weights)
        terms = Curves(columns).extend(columns.standard, task)
        likeness = np.abs(np.corrcoef(np.c_[x * w, x * z][rows].T, terms.T)[:2, 2:]).max(axis=1)
        assert (likeness > 0.9).tolist() == [True, is_misled]
        found = Groupings(columns, Design(len(terms))).extend([], columns.standard, task)
        assert sorted(each.column for each in found) == ["a with b", "a with c"][: 1 + is_misled]


def test_the_correction_restores_each_labels_weighted_mean_and_ignores_a_filler_treatment(sampled):
    x, ward, _, y, weights = sampled
    rows = np.arange(6000)
    assigned = rows < 5000
    treatment = np.random.default_rng(1).random(6000) < 0.2 + 0.6 * (ward % 3 == 0)
    task = Task.of(LOGISTIC, y, assigned, weights)
    found = [
        Learner(inputs_of(x=x, ward=pd.Categorical(ward))).correct(
            np.zeros((2, 6000)), np.where(assigned, treatment, filler), task, rows % 5, shrink=False, assigned=assigned
        )
        for filler in (False, True)
    ]
    assert found[0] == approx(found[1])
    errors = (weights * (y - found[0][1 * treatment, rows]))[assigned]
    assert np.bincount(ward[assigned], errors) == approx(np.zeros(24), abs=1.5)


def test_a_labels_share_treated_is_shrunk_by_the_rows_that_it_is_worth():
    codes = np.repeat([0, 1, 2], [3, 3, 1])
    treatment = np.array([1, 1, 0, 0, 0, 1, 1])
    found = _share_treated(codes, treatment, np.array([4, 4, 1, 4, 4, 1, 0.0]))
    # Each label has the share 1/2 +- 7/18 and is worth 81/33 rows. Two of its rows have the mean product 1/12.
    worth = 81 / 33
    assert found == approx(np.array([1, -1, 0])[codes] * 2 * 7 / 18 * worth / 12 / (worth / 12 + 1 / 4))


def test_weighted_outcomes_under_censoring_are_those_of_repeated_rows(followed):
    rng = np.random.default_rng(0)
    event, loss, rival = rng.geometric([[0.2], [0.25], [0.1]], (3, 200))
    relative = rng.uniform(0.3, 2, (3, 200))
    copies = rng.integers(1, 4, 200) + 3 * (event < 3)

    def completed(rows, weights):
        values, follow_up = followed(event[rows], loss[rows], 5, rival[rows])
        everyone = np.ones(len(rows), bool)
        study = TreatmentStudy(everyone, everyone, Outcome(values, False, follow_up), weights=weights)
        endings = endings_of(study, {"event": values, "rival": follow_up.competing * 1.0})[True].values()
        hazards = [Hazard(each, own[rows]) for each, own in zip(endings, relative, strict=True)]
        return vars(complete(hazards[0], hazards[1:]))

    rows = np.repeat(np.arange(200), copies)
    known = completed(rows, None)
    for name, values in completed(np.arange(200), copies / 1e4).items():
        assert values[..., rows] == approx(known[name])


@pytest.mark.filterwarnings("ignore::lifelines.exceptions.StatisticalWarning", "ignore:Starting with pandas")
def test_weighted_exposure_is_that_of_lifelines_cox_model():
    rng = np.random.default_rng(0)
    x = rng.normal(size=1000)
    stops = 1 + rng.exponential(np.exp(-x)).argsort().argsort()
    happened = rng.random(1000) < 0.7
    weights = np.where(happened & (x > 0), 0.3, 1.5)
    frame = pd.DataFrame({"x": x, "stop": stops, "happened": happened, "weight": weights})
    known = CoxPHFitter().fit(frame, "stop", "happened", weights_col="weight")
    baseline = known.predict_cumulative_hazard(pd.DataFrame({"x": [np.median(x)]})).iloc[:, 0]
    task = Ending(np.arange(1000), stops, happened, 1000, weights).task(x[:, None])
    assert np.exp(task.offset[task.rows]) == approx(baseline[stops[task.rows]].to_numpy(), rel=0.02)
    assert task.weights == approx(weights)


def test_hazards_give_the_cohorts_risk_from_a_case_cohort_sample_and_ignore_a_targets_rows(followed):
    rng = np.random.default_rng(0)
    ward = rng.integers(0, 24, 20_000)
    frail = ward % 2
    rate = 0.1 + 0.5 * frail
    event, loss = rng.exponential([1 / rate, 1 / (0.2 + frail)])
    chance = np.where(event < np.minimum(loss, 1), 0.5, 0.15)
    rows = np.flatnonzero(rng.random(20_000) < chance)
    n = len(rows)
    in_target = np.arange(n) >= n - 300
    weights = 1 / chance[rows]
    inputs = inputs_of(frail=frail[rows] * 1.0, ward=pd.Categorical(ward[rows]))
    found = []
    for filler in (0, 1):
        values, follow_up = followed(event[rows], np.where(in_target, 1e-6 + filler, loss[rows]), 1.0)
        values[in_target] = np.nan
        treatment = np.where(in_target, filler, np.arange(n) % 2) == 1
        outcome = Outcome(values, False, follow_up)
        study = TreatmentStudy(treatment, treatment, outcome, weights=weights, in_target=in_target)
        hazards = Hazards(endings_of(study, {"event": outcome.recorded}), treatment, Learners(inputs), None)
        found.append(hazards.next_completed(np.arange(n) % 5))
    assert found[0].values == approx(found[1].values)
    assert not found[0].values[:, in_target].any()
    for kind in (0, 1):
        own = ~in_target & (frail[rows] == kind)
        means = np.average([found[0].values[0], found[0].weights, found[0].followed], 1, weights * own)
        # The standard error of the risk is at most 0.012, and the sample's own risks are over 0.14 too high.
        assert means == approx([1 - np.exp(-0.1 - 0.5 * kind), 1, np.exp(-0.2 - kind)], abs=0.035)
