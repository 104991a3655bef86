"""Whatever is named is adjusted for. In these simulated records treatment does nothing, so the true change is 0."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LogisticRegression, PoissonRegressor

from audits.opm import audit_opm
from audits.opm.estimation.censoring import Ending, Hazard, complete
from audits.opm.learning.regression import LOGISTIC, POISSON, Columns, Labels, fit_weights
from scm import InputError

WITHHOLD = {"treatment": "arm", "outcome": "bad", "good_outcome": 0, "historic": "all", "score": "score"}
WITHHOLD |= {"treat": "above", "threshold": 9, "sweep": 0, "repeats": 1}


def audit(rows, **options):
    return audit_opm(rows, **WITHHOLD | options)


def records(frailty, rng, **columns):
    n = len(frailty)
    arm = rng.random(n) < expit(0.9 * frailty)
    bad = rng.random(n) < expit(0.9 * frailty - 0.5)
    return pd.DataFrame({"arm": arm, "bad": bad, "score": rng.random(n), **columns})


def errors(found, truth=0):
    """By how many standard errors the change misses the truth."""
    return abs(found.outcome_change.value - truth) / found.outcome_change.standard_error


def u_shape_beside_many_labels(rng, n):
    x = rng.normal(size=n)
    return np.minimum(x**2, 3) - 1, {"x": x, "clerk": rng.integers(70, size=n).astype(str).astype(object) + "c"}


def curves_among_a_dozen(rng, n):
    x = rng.normal(size=(12, n))
    frailty = np.clip(0.6 * x[0] * x[7] + 0.5 * (x[3] ** 2 - 1) + 0.7 * np.sin(3 * x[11]), -2, 2)
    return frailty, {f"x{place}": each for place, each in enumerate(x)}


def hundreds_of_labels(rng, n):
    practice = rng.integers(350, size=n)
    return rng.normal(size=350)[practice], {"practice": [f"p{each}" for each in practice]}


def two_columns_of_labels(rng, n):
    doctor, ward = rng.integers(80, size=(2, n))
    frailty = 0.7 * (rng.normal(size=80)[doctor] + rng.normal(size=80)[ward])
    return frailty, {"doctor": [f"d{each}" for each in doctor], "ward": [f"w{each}" for each in ward]}


def each_site_in_each_year(rng, n):
    site, year = rng.integers(30, size=n), rng.integers(4, size=n)
    return rng.normal(size=(30, 4))[site, year], {"site": [f"s{each}" for each in site], "year": 2020 + year}


def a_slope_in_each_site(rng, n):
    site, age = rng.integers(30, size=n), rng.uniform(-1.7, 1.7, n)
    return np.clip(rng.normal(size=30)[site] * age, -2, 2), {"site": [f"s{each}" for each in site], "age": age}


def codes_that_look_like_numbers(rng, n):
    code = rng.integers(300, size=n)
    return rng.normal(size=300)[code], {"code": code}


def months_that_each_differ(rng, n):
    month = rng.integers(48, size=n)
    return rng.normal(size=48)[month], {"month": [f"{2020 + each // 12}-{each % 12 + 1:02}" for each in month]}


def a_product_of_three(rng, n):
    x = rng.uniform(-1.7, 1.7, (8, n))
    return 1.2 * x[1] * x[4] * x[6], {f"x{place}": each for place, each in enumerate(x)}


def fiscal_years(rng, n):
    year = rng.integers(6, 16, n)
    return (year - 10.5) / 3, {"year": [f"20{each:02}-{each + 1:02}" for each in year]}


def trend_and_seasons(rng, n):
    dates = pd.Timestamp("2019-01-01") + pd.to_timedelta(rng.integers(1800, size=n), "D")
    frailty = (dates.year - 2021) / 3 + np.cos(2 * np.pi * dates.day_of_year / 365)
    return frailty.to_numpy(), {"admitted": dates.strftime("%d/%m/%Y")}


def durations(rng, n):
    hours = rng.exponential(30, n)
    return np.clip(np.log(hours) - 3, -2, 2), {"waited": pd.to_timedelta(hours, "h")}


@pytest.mark.parametrize(
    "world",
    [
        u_shape_beside_many_labels,
        curves_among_a_dozen,
        hundreds_of_labels,
        two_columns_of_labels,
        each_site_in_each_year,
        a_slope_in_each_site,
        codes_that_look_like_numbers,
        months_that_each_differ,
        a_product_of_three,
        fiscal_years,
        trend_and_seasons,
        durations,
    ],
)
def test_a_confounder_that_is_named_is_adjusted_for(world):
    rng = np.random.default_rng(0)
    frailty, columns = world(rng, 5_000)
    rows = records(frailty, rng, **columns)
    found = audit(rows, confounders=list(columns))
    assert errors(found) < 3 < errors(audit(rows)) / 2
    assert not found.withheld_by


def test_labels_of_few_rows_leave_no_bias_and_the_interval_covers():
    changes = []
    for seed in range(25):
        rng = np.random.default_rng(seed)
        family = np.repeat(np.arange(200), 5)
        rows = records(rng.normal(size=200)[family], rng, family=family)
        changes.append(audit(rows, confounders="family", categorical="family").outcome_change)
    crude = audit(rows).outcome_change.value
    assert abs(np.mean([each.value for each in changes])) < 0.02 < abs(crude) / 4
    assert sum(each.low <= 0 <= each.high for each in changes) >= 21


@pytest.mark.parametrize("count", [12, 60])
def test_the_cluster_may_be_a_confounder_even_as_a_number(count):
    rng = np.random.default_rng(1)
    hospital = rng.integers(count, size=5_000)
    rows = records(0.8 * rng.normal(size=count)[hospital], rng, hospital=hospital, age=rng.normal(size=5_000))
    found = audit(rows, confounders="hospital", cluster="hospital")
    assert errors(found) < 3
    assert not found.withheld_by
    unadjusted = audit(rows, confounders="age", cluster="hospital")
    assert unadjusted.outcome_change.value < -3 * found.outcome_change.standard_error


def test_the_rival_score_is_adjusted_for():
    rng = np.random.default_rng(2)
    old = rng.normal(size=3_000)
    rows = records(old, rng, old=old, age=rng.normal(size=3_000))
    assert errors(audit(rows, confounders="age", versus="old")) < 3 < errors(audit(rows, confounders="age"))


def test_boosting_is_chosen_where_it_fits_better_and_not_elsewhere():
    rng = np.random.default_rng(3)
    x = rng.random((4, 6_000))
    columns = {f"x{place}": each for place, each in enumerate(x)}
    boxes = (x[0] > 0.3) & (x[1] > 0.3) & (x[2] < 0.6) | (x[0] < 0.3) & (x[3] > 0.6) & (x[2] > 0.5)
    boxed = audit(records(3.5 * boxes - 1.5, rng, **columns), confounders=list(columns))
    straight = audit(records(3 * x[0] - 1.5, rng, **columns), confounders=list(columns))
    assert "boosted" in boxed.models["treatment"]
    assert "boosted" not in straight.models["treatment"]
    lines = {"outcome_model": LogisticRegression(), "propensity_model": LogisticRegression()}
    assert errors(boxed) < errors(audit(boxed.table, confounders=list(columns), **lines)) / 5


@pytest.mark.parametrize("world", [hundreds_of_labels, two_columns_of_labels])
def test_a_users_model_is_corrected_for_the_labels_that_it_misses(world):
    rng = np.random.default_rng(4)
    frailty, columns = world(rng, 5_000)
    models = {"outcome_model": DummyClassifier(), "propensity_model": DummyClassifier()}
    assert errors(audit(records(frailty, rng, **columns), confounders=list(columns), **models)) < 3


def test_an_effect_that_goes_with_a_small_labels_share_treated_is_averaged_over_everyone():
    rng = np.random.default_rng(9)
    chance = np.repeat(rng.uniform(0.1, 0.6, 2_500), 8)
    arm = rng.random(20_000) < chance
    rows = {"arm": arm, "bad": rng.random(20_000) < 0.5 + 1.5 * (chance - 0.35) * arm, "score": rng.random(20_000)}
    assert errors(audit(rows | {"home": np.arange(20_000) // 8}, confounders="home", categorical="home")) < 3


def test_a_search_for_curves_that_is_cut_short_withholds_the_verdict(monkeypatch):
    rng = np.random.default_rng(3)
    frailty, columns = curves_among_a_dozen(rng, 3_000)
    monkeypatch.setattr("audits.opm.learning.curves.ROUNDS", 1)
    found = audit(records(frailty, rng, **columns), confounders=list(columns))
    assert "size of the model" in [check.name for check in found.withheld_by]


def test_trees_that_reach_their_limit_withhold_the_verdict(monkeypatch):
    rng = np.random.default_rng(3)
    x = rng.random((3, 6_000))
    columns = dict(zip("abc", x, strict=True))
    rows = records(
        3.5 * ((x[0] > 0.3) & (x[1] > 0.3) & (x[2] < 0.6) | (x[0] < 0.3) & (x[2] > 0.5)) - 1.5, rng, **columns
    )
    monkeypatch.setattr("audits.opm.learning.curves.ROUNDS", 0)
    assert not audit(rows, confounders=list(columns)).withheld_by
    monkeypatch.setattr("audits.opm.learning.boosting.MOST_ROUNDS", 1)
    monkeypatch.setattr("audits.opm.learning.learners.MOST_ROUNDS", 1)
    assert "size of the model" in [check.name for check in audit(rows, confounders=list(columns)).withheld_by]


@pytest.mark.parametrize(
    ("name", "ids"),
    [
        ("who", lambda n: [f"P{each}" for each in range(n)]),
        ("row", lambda n: np.arange(n) + 1),
        ("patient_id", lambda n: 7 * np.arange(n) + 1_000),
    ],
)
def test_an_id_is_refused_as_a_confounder(name, ids):
    rng = np.random.default_rng(5)
    rows = records(np.zeros(300), rng, **{name: ids(300)}, income=rng.choice(10**6, 300, replace=False))
    with pytest.raises(InputError, match=f"{name}' is an id"):
        audit(rows, confounders=name)
    assert not audit(rows, confounders="income").withheld_by


def entering(n, seed):
    """The study closes in year 6. Later entrants are frailer, and the last 40% cannot be followed for two years."""
    rng = np.random.default_rng(seed)
    entry = rng.uniform(1, 6, n)
    event = rng.exponential(8 * np.exp(-0.15 * (entry - 3)))
    rows = {"arm": rng.random(n) < 0.5, "bad": event <= 6 - entry, "years": np.minimum(event, 6 - entry)}
    return pd.DataFrame(rows).assign(score=rng.random(n), entry=entry), np.mean(event <= 2)


@pytest.mark.parametrize(
    "models", [{}, {"outcome_model": LogisticRegression()}, {"censoring_model": DummyRegressor()}], ids=str
)
def test_the_date_of_entry_gives_the_true_risk_and_the_check_says_what_is_carried_over(models):
    rows, risk = entering(8_000, 6)
    found = audit(rows, time="years", horizon=2, covariates="entry", **models)
    assert found.outcome_before.value == pytest.approx(risk, abs=0.025)
    if "censoring_model" not in models:
        assert "hardly anyone like them was followed to the horizon" in found.warnings[0]


def test_censored_outcomes_are_right_if_either_hazard_is_and_wrong_if_neither_is():
    rng, n = np.random.default_rng(7), 60_000
    frail = np.where(rng.random(n) < 0.5, 3.0, 0.5)
    event, rival, lost = rng.exponential([2 / frail, np.full(n, 3), 1 / frail])
    time = np.minimum.reduce([event, rival, lost, np.ones(n)])
    steps = np.unique(time, return_inverse=True)[1]
    length = steps.max() + 1
    censoring = Ending(np.arange(n), steps + (time == lost), time == lost, length)
    own, other = (Ending(np.arange(n), steps + 1, time == each, length) for each in (event, rival))
    truth = [np.mean((event <= 1) & (event < rival)), np.mean((rival <= 1) & (rival < event))]
    same = np.ones(n)
    for of_censoring, of_event in ((frail, same), (same, frail)):
        found = complete(Hazard(censoring, of_censoring), [Hazard(own, of_event), Hazard(other, same)])
        assert found.values.mean(axis=1) == pytest.approx(truth, abs=0.01)
    neither = complete(Hazard(censoring, same), [Hazard(own, same), Hazard(other, same)])
    assert neither.values[0].mean() < truth[0] - 0.04


@pytest.mark.parametrize("counts", [[30], [30, 8], [400, 200]])
def test_regressions_with_labels_match_scikit_learn(counts):
    rng, n = np.random.default_rng(8), 2_000
    x = rng.normal(size=(n, 2))
    codes = [rng.permutation(np.arange(n) % count) for count in counts]
    columns = Columns(x, Labels.of(codes))
    dense = np.hstack([x, *(np.eye(count)[each] for count, each in zip(counts, codes, strict=True))])
    index = x[:, 0] + np.sin(codes[0])
    flags, events = 1.0 * (rng.random(n) < expit(index)), rng.poisson(np.exp(index / 2)) * 1.0
    logistic = LogisticRegression(solver="newton-cholesky", tol=1e-9).fit(dense, flags)
    poisson = PoissonRegressor(alpha=1 / n, solver="newton-cholesky", tol=1e-9).fit(dense, events)
    assert fit_weights(LOGISTIC, columns, flags)[1:] == pytest.approx(logistic.coef_[0], abs=1e-3)
    assert fit_weights(POISSON, columns, events)[1:] == pytest.approx(poisson.coef_, abs=1e-3)
