"""Cross-fitting, against scikit-learn's and against worlds whose chances and risks are known."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import expit
from scipy.stats import qmc
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.tree import DecisionTreeClassifier

from audits.opm.estimation.estimator import Estimator
from audits.opm.estimation.hazards import Hazards
from audits.opm.estimation.nuisance import CrossFitter, Models
from audits.opm.estimation.support import Kind
from audits.opm.learning.encoding import Encoded
from scm import InputError

ROW = np.arange(500)
FOLDS = ROW % 5
X = pd.DataFrame({"x": np.random.default_rng(0).normal(size=500)})
TREATED = np.random.default_rng(1).random(500) < expit(X["x"].to_numpy())


def fitter_of(estimator, kinds=(), **models):
    study = estimator.study
    return CrossFitter(study, Encoded.of(study.baseline) if study.adjusted else None, kinds, Models(**models), 0)


def held_out(model, target, rows, method="predict"):
    """Each row's prediction from these rows of the other folds."""
    found = np.empty(500)
    for train, test in PredefinedSplit(FOLDS).split():
        train = train[rows[train]]
        predicted = getattr(model.fit(X.iloc[train], target[train]), method)(X.iloc[test])
        found[test] = predicted.reshape(len(test), -1)[:, -1]
    return found


def test_a_users_models_are_fitted_on_the_other_folds_and_on_the_right_rows(trial):
    rng = np.random.default_rng(2)
    known = rng.random(500) < expit(1 + X["x"].to_numpy() * TREATED)
    values = np.where(known, X["x"] * (1 + TREATED) + rng.normal(size=500), np.nan)
    estimator = trial(TREATED, values, numeric=True, baseline=X, observational=True)
    logistic = LogisticRegression()
    fitter = fitter_of(estimator, outcome=LinearRegression(), propensity=logistic, dropout=logistic)
    fit = fitter.fit(FOLDS)
    assert fit.propensity == approx(
        cross_val_predict(logistic, X, TREATED, cv=PredefinedSplit(FOLDS), method="predict_proba")[:, 1]
    )
    for arm in (False, True):
        rows = arm == TREATED
        assert fit.predictions[int(arm)] == approx(held_out(LinearRegression(), values, rows & known))
        assert 1 / fit.for_dropouts[rows] == approx(held_out(logistic, known, rows, "predict_proba")[rows])
    assert (fitter.predicts_dropout(False), fitter.predicts_dropout(True)) == (False, True)
    assert fitter.chosen()["treatment"] == "your own model"
    assert not fitter.is_unfinished()
    assert fit.completed is None


@pytest.mark.parametrize(("count", "least", "most"), [(250, 0.01, 0.99), (25, 0.005, 0.99), (475, 0.01, 0.995)])
def test_chances_stay_a_hundredth_or_a_tenth_of_the_overall_share_from_certainty(trial, count, least, most):
    estimator = trial(X["x"].rank() <= count, ROW % 2, baseline=X, observational=True)
    fit = fitter_of(estimator, propensity=DecisionTreeClassifier(), outcome=DummyClassifier()).fit(FOLDS)
    assert (fit.propensity.min(), fit.propensity.max()) == approx((least, most))


def test_a_kind_that_never_had_an_arm_keeps_its_own_chance_and_teaches_nothing(trial):
    treated = (ROW >= 100) & (ROW % 4 == 0)
    estimator = trial(treated, ROW % 3 == 0, baseline=X, observational=True)
    fitter = fitter_of(estimator, [Kind(True, ROW < 100, "")], propensity=DummyClassifier(), outcome=DummyClassifier())
    assert fitter.fit(FOLDS).propensity == approx(0.25 * (ROW >= 100))


def test_a_trial_with_no_columns_fits_nothing(trial):
    fitter = fitter_of(trial(TREATED, ROW % 2))
    assert fitter.fit(FOLDS).propensity == approx(np.full(500, TREATED.mean()))
    assert (fitter.chosen(), fitter.is_unfinished(), fitter.predicts_dropout(True)) == ({}, False, False)


@pytest.mark.parametrize("numeric", [False, True])
def test_scores_are_learnt_from_the_usual_arm_of_the_other_folds(trial, numeric):
    values = 1.0 * (np.random.default_rng(2).random(500) < expit(X["x"].to_numpy() * (1 - 2 * TREATED)))
    values[:30] = np.nan
    usable = ~TREATED & (ROW >= 30)
    model, method = (Ridge(X["x"].var()), "predict") if numeric else (LogisticRegression(), "predict_proba")
    found = fitter_of(trial(TREATED, values, numeric=numeric, features=X)).scores(FOLDS)
    assert found == approx(held_out(model, values, usable, method), abs=2e-3)


@pytest.mark.parametrize(
    ("ones", "zeros", "numeric", "is_enough"),
    [(5, 5, False, True), (4, 9, False, False), (9, 4, False, False), (1, 9, True, True), (4, 5, True, False)],
)
def test_a_score_needs_five_of_each_outcome_or_ten_numbers(trial, ones, zeros, numeric, is_enough):
    fitter = fitter_of(trial(ones + zeros <= ROW, 3 * numeric + (ones > ROW), numeric=numeric, features=X))
    if not is_enough:
        with pytest.raises(InputError, match="historic arm has"):
            fitter.scores(FOLDS)
    elif numeric:
        assert fitter.scores(FOLDS)[FOLDS == 0] == approx(np.full(100, 3))
    else:
        assert fitter.scores(FOLDS).mean() == approx(0.5, abs=0.1)


def test_hazards_recover_risks_where_censoring_depends_on_a_column(trial, followed):
    rng = np.random.default_rng(0)
    n = 2400
    ward = np.arange(n) % 24
    frail = ward % 2
    treated = np.arange(n) >= n / 2
    rates = np.array([(0.3 + 1.2 * frail) * (1 - treated / 2), 0.2 + 1.3 * frail, np.full(n, 0.3)])
    # Evenly spread draws within each ward leave little to chance.
    draws = qmc.Halton(3, seed=0).random(n).reshape(2, 24, -1, 3).transpose(3, 0, 2, 1).reshape(3, n)
    event, loss, rival = -np.log(draws) / rates
    values, follow_up = followed(event, loss, 1.0, rival)
    baseline = pd.DataFrame({"x": frail * 1.0})
    plain = trial(treated, values, follow_up=follow_up, baseline=baseline)
    fitter = fitter_of(plain)
    fit = fitter.fit(rng.permutation(n) % 5)
    ending = rates[0] + rates[2]
    risks = (1 - np.exp(-ending)) * rates[[0, 2]] / ending
    own = np.array([fit.predictions, fit.competing_predictions])[:, 1 * treated, np.arange(n)]
    for rows in (frail + 2 * treated == each for each in range(4)):
        assert own[:, rows].mean(axis=1) == approx(risks[:, rows].mean(axis=1), abs=0.03)
        assert fit.completed[rows].mean() == approx(risks[0, rows].mean(), abs=0.03)
        assert fit.followed[rows].mean() == approx(np.exp(-rates[1, rows]).mean(), abs=0.03)
        assert fit.for_censored[rows].mean() == approx(1, abs=0.1)
        assert fit.competing_completed[rows].mean() == approx(risks[1, rows].mean(), abs=0.05)
    before = Estimator(plain.study, fit).compare(np.ones(n, bool)).before.mean(0.99)
    assert before.low < risks[0, ~treated].mean() < before.high
    assert fitter.predicts_dropout(True)


def test_hazards_may_bend_with_a_number_and_differ_by_label_at_once(trial, followed):
    rng = np.random.default_rng(0)
    ward, level, treated = np.indices((24, 3, 2, 20))[:3].reshape(3, -1)
    rate = np.array([1.6, 0.3, 1.6])[level] * np.array([0.5, 1.3])[ward % 2] * (1 - 0.6 * treated)
    event, loss = -np.log(qmc.Halton(2, seed=0).random(2880).T) / [rate, np.full(2880, 0.8)]
    values, follow_up = followed(event, loss, 1.0)
    baseline = pd.DataFrame({"x": level + rng.normal(0, 0.05, 2880), "ward": pd.Categorical(ward)})
    fitter = fitter_of(trial(treated, values, follow_up=follow_up, baseline=baseline))
    found = fitter._hazards.next_completed(rng.permutation(2880) % 5)
    to_come = 1 - np.exp(-rate * (1 - follow_up.time))
    for group in range(6):
        rows = follow_up.censored & (2 * level + ward % 2 == group)
        # The effects of labels are shrunk a little.
        assert found.imputed[0, rows].mean() == approx(to_come[rows].mean(), abs=0.06)


def test_hazards_are_fitted_five_times_and_then_reused_in_turn(monkeypatch):
    monkeypatch.setattr(Hazards, "_completed", lambda self, folds: folds)
    hazards = Hazards({}, TREATED, None, None)
    assert [hazards.next_completed(turn) for turn in range(12)] == [0, 1, 2, 3, 4] * 2 + [0, 1]


def test_a_curve_that_treatment_or_the_outcome_needs_is_found(trial):
    bend = X["x"].to_numpy() ** 2
    rng = np.random.default_rng(0)
    treated = rng.random(500) < expit(1.5 * bend - 1)
    values = bend + treated + rng.normal(0, 0.1, 500)
    fitter = fitter_of(trial(treated, values, numeric=True, baseline=X, observational=True))
    fit = fitter.fit(FOLDS)
    # Chance leaves an error of about 0.04 in 500 rows, and a straight line would leave 0.2.
    assert np.abs(fit.propensity - expit(1.5 * bend - 1)).mean() < 0.08
    assert np.abs(fit.predictions - [bend, bend + 1]).mean() < 0.04
    assert fitter.chosen()["treatment"] == "chosen curves and products"
