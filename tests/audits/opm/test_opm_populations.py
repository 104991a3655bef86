"""Sampling weights, and a study that is carried to a target."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import expit

from audits.opm import audit_opm
from audits.opm.estimation.estimator import Estimator
from audits.opm.estimation.fit import Fit
from audits.opm.outcome import Outcome
from audits.opm.study import TreatmentStudy
from scm import InputError

COLUMNS = {"treatment": "arm", "outcome": "bad", "good_outcome": 0, "sweep": 0, "repeats": 1}
POLICY = COLUMNS | {"score": "score", "treat": "above", "threshold": 0.3, "historic": "none"}


def people(n, age, rng):
    return pd.DataFrame({"age": rng.normal(age, 10, n), "score": rng.random(n), "sex": rng.choice(["f", "m"], n)})


def effect(age):
    """Treatment helps the young and harms the old."""
    return 0.5 * (expit((age - 62) / 5) - 0.5)


def trial(n=4000, seed=0):
    rng = np.random.default_rng(seed)
    rows = people(n, 57, rng).assign(arm=rng.random(n) < 0.5, w=rng.integers(1, 5, n), days=rng.exponential(2, n))
    return rows.assign(bad=rng.random(n) < 0.4 + rows.arm * effect(rows.age))


WARD = people(2000, 67, np.random.default_rng(1))


@pytest.mark.parametrize("options", [{}, {"historic": "given"}, {"time": "days", "horizon": 1}, {"by": "sex"}])
def test_weights_give_the_estimates_of_repeated_rows_and_keep_their_own_errors(options):
    rows = trial(1000).assign(w=lambda rows: rows.w + 3 * (rows.age > 60) + 2 * rows.arm)
    options = POLICY | {"threshold": None, "share": 0.6, "sweep": 4} | options
    audit = audit_opm(rows, **options, weight="w")
    repeated = audit_opm(rows.loc[rows.index.repeat(rows.w)], **options)
    assert (audit.threshold, audit.share_treated) == approx((repeated.threshold, repeated.share_treated))
    for name in ("outcome_change", "outcome_before", "against_lottery", "auc_before", "auc_after", "risk_ratio"):
        assert getattr(audit, name).value == approx(getattr(repeated, name).value, abs=1e-9)
        assert getattr(audit, name).standard_error > 2 * getattr(repeated, name).standard_error
    for name in ("sweep", "lottery_curve", "subgroups"):
        for column in ("share_treated", "outcome_change", "against_lottery"):
            if column in getattr(getattr(audit, name), "columns", ()):
                assert getattr(audit, name)[column].tolist() == approx(getattr(repeated, name)[column].tolist())


def test_the_error_with_weights_is_that_of_a_weighted_regression():
    from statsmodels.api import WLS, add_constant

    rows = trial(1000)
    change = audit_opm(rows, **COLUMNS, weight="w").outcome_change
    fit = WLS(rows.bad * 1.0, add_constant(rows.arm * 1.0), weights=rows.w).fit(cov_type="HC2")
    assert (change.value, change.standard_error) == approx((fit.params["arm"], fit.bse["arm"]))


def test_bad_weights_are_refused_zeros_are_noted_and_one_heavy_row_fails_a_check():
    rows = trial(500)
    for weight, message in ((-1, "in row 7 is a negative weight"), (np.nan, "is missing"), (np.inf, "is infinite")):
        with pytest.raises(InputError, match=message):
            audit_opm(rows.assign(w=rows.w.astype(float).mask(rows.index == 7, weight)), **POLICY, weight="w")
    with pytest.raises(InputError, match="every weight is 0"):
        audit_opm(rows.assign(w=0), **POLICY, weight="w")
    some = audit_opm(rows.assign(w=5.0 * (rows.index >= 20)), **POLICY, weight="w")
    assert some.outcome_change == audit_opm(rows[20:], **POLICY).outcome_change
    assert "left out 20 rows with a weight of 0" in some.notes[-1]
    heavy = audit_opm(rows.assign(w=rows.w.mask(rows.index == 7, 500)), **POLICY, weight="w")
    assert "weights" in [check.name for check in heavy.withheld_by]


def test_a_trial_of_the_young_is_beneficial_and_carried_to_the_ward_it_is_harmful():
    rows = trial(8000)
    own = audit_opm(rows, **POLICY, covariates=["age"])
    audit = audit_opm(rows, **POLICY, covariates=["age"], target=WARD, by="sex")
    assert (own.verdict, audit.verdict) == ("beneficial", "harmful")
    truth = np.mean(effect(WARD.age) * (WARD.score > 0.3))
    assert audit.outcome_change.value == approx(truth, abs=3 * audit.outcome_change.standard_error)
    assert (audit.n, audit.n_changed, audit.share_treated) == (
        8000,
        (WARD.score > 0.3).sum(),
        (WARD.score > 0.3).mean(),
    )
    assert audit.subgroups["n"].tolist() == WARD.sex.value_counts().sort_index().tolist()
    assert (audit.missing.treated, audit.missing.untreated, audit.dropout, audit.withheld_by) == (0, 0, None, [])
    age = audit.population.differences.set_index("column").loc["age"]
    assert (age["study"], age["target"]) == approx((rows.age.mean(), WARD.age.mean()))
    assert (age["difference"], age["weighted"]) == approx((1, 0), abs=0.1)
    assert audit.population.study_change.value == approx(own.outcome_change.value, abs=0.005)


@pytest.mark.parametrize("as_given", [False, True])
@pytest.mark.parametrize("right", ["chances", "predictions", "neither"])
def test_carrying_is_right_if_either_model_is(as_given, right):
    """Two kinds of person, with exact counts. The second kind is a quarter of the study and 3/4 of the target."""
    means = np.array([[1.0, 2.0], [0.0, 5.0]])
    kind = np.repeat([0, 0, 1, 1, 0, 1], [240, 60, 40, 60, 50, 150])
    arm = np.repeat([False, True, False, True, False, False], [240, 60, 40, 60, 50, 150])
    in_target = np.arange(600) >= 400
    outcome = Outcome(np.where(in_target, np.nan, means[arm * 1, kind]), numeric=True)
    usual = arm if as_given else np.zeros(600, bool)
    study = TreatmentStudy(arm, usual, outcome, as_given, observational=True, in_target=in_target)
    fit = Fit(
        np.array([0.2, 0.6])[kind], np.ones(600), np.ones(600), means[:, kind], for_target=np.array([1 / 3, 3])[kind]
    )
    if right != "predictions":
        fit = replace(fit, predictions=np.array([[3.0, 1.0], [4.0, 0.0]])[:, kind])
    if right != "chances":
        fit = replace(fit, for_target=np.ones(600), propensity=fit.propensity if as_given else np.full(600, 0.3))
    untreated = [0.8, 0.4] if as_given else [1, 1]
    truth = 0.25 * untreated[0] * -1 + 0.75 * untreated[1] * 3
    found = Estimator(study, fit).compare(study.everyone).change(0.95).value
    assert (found == approx(truth)) == (right != "neither")


@pytest.mark.parametrize("size", [2000, 40])
def test_kinds_of_person_whom_the_study_lacks_are_unidentified(size):
    rows = trial().query("age < 70")
    audit = audit_opm(rows, **POLICY, covariates=["age"], target=WARD[:size])
    (kind,) = audit.unsupported
    assert (audit.verdict, kind.treated, audit.against_lottery) == ("unidentified", None, None)
    assert kind.where.startswith("age is at least 70")
    assert kind.n_affected == ((WARD.age > rows.age.max()) & (WARD.score > 0.3))[:size].sum()
    assert audit.outcome_change.low < np.mean(effect(WARD.age) * (WARD.score > 0.3)) < audit.outcome_change.high
    assert "the study next to nobody" in audit.report().answer


def test_a_kind_that_the_records_never_treated_is_unidentified_in_the_target():
    rows = trial().assign(arm=lambda rows: rows.arm & (rows.age < 70))
    audit = audit_opm(rows, **POLICY | {"historic": "given"}, confounders=["age"], target=WARD)
    assert (audit.verdict, audit.unsupported[0].treated) == ("unidentified", True)
    young = audit_opm(rows, **POLICY | {"historic": "given"}, confounders=["age"], target=WARD.query("age < 65"))
    assert young.verdict != "unidentified"


def test_a_site_that_is_both_cluster_and_confounder_is_adjusted_for_with_a_target():
    rng = np.random.default_rng(0)
    site = np.arange(30).repeat(50)
    level = rng.normal(size=30)[site]
    rows = {"site": site, "arm": rng.random(1500) < expit(level), "y": 2 * level + rng.normal(size=1500)}
    options = {"treatment": "arm", "outcome": "y", "higher_is": "worse", "cluster": "site", "confounders": ["site"]}
    change = audit_opm(rows, **options, target={"site": site}, repeats=1).outcome_change
    assert -0.3 < change.low < 0 < change.high < 0.3


@pytest.mark.parametrize(
    ("lacking", "where"), [("age.between(52, 62)", "age is between"), ("sex == 'f' and age < 57", "sex is 'f' and age")]
)
def test_a_hole_or_a_limit_within_a_label_is_found_in_a_small_target(lacking, where):
    target = people(80, 57, np.random.default_rng(2))
    audit = audit_opm(trial().query(f"not ({lacking})"), **COLUMNS, covariates=["age", "sex"], target=target)
    assert (audit.verdict, audit.unsupported[0].where[: len(where)]) == ("unidentified", where)
    assert audit.unsupported[0].n == len(target.query(lacking))
    assert audit_opm(trial(), **COLUMNS, covariates=["age", "sex"], target=target).unsupported == ()


@pytest.mark.parametrize(
    ("own", "theirs", "note"),
    [
        ("age", "age // 1", "the target has it in steps of 1"),
        ("age", "(age + 2.5) // 5 * 5", "the target has it in steps of 5"),
        ("(age + 2.5) // 5 * 5", "age // 1", "moved to the study's nearest"),
    ],
)
def test_the_precision_of_a_number_does_not_tell_the_tables_apart(own, theirs, note):
    target = people(1000, 57, np.random.default_rng(2)).eval(f"age = {theirs}")
    audit = audit_opm(trial(1000).eval(f"age = {own}"), **COLUMNS, covariates=["age"], target=target)
    assert (audit.withheld_by, audit.unsupported, audit.population.effective) == ([], (), approx(1000, rel=0.05))
    assert note in audit.notes[-1]


def test_a_rounded_target_leaves_the_studys_confounder_whole():
    rng = np.random.default_rng(0)
    log = rng.normal(-1, 1.5, 3000)
    arm = rng.random(3000) < expit(-1 - log)
    rows = {"lab": np.exp(log).round(3), "arm": arm, "y": np.clip(log, -3, 1) + 0.2 * arm + rng.normal(0, 0.2, 3000)}
    options = {"treatment": "arm", "outcome": "y", "higher_is": "worse", "confounders": ["lab"], "repeats": 1}
    assert audit_opm(rows, **options, target={"lab": np.exp(log).round()}).outcome_change.value == approx(0.2, abs=0.05)


def test_single_precision_and_long_tails_in_a_target_are_ordinary():
    rng = np.random.default_rng(0)
    rows = trial(500).round({"score": 1}).assign(cost=rng.lognormal(0, 1.5, 500))
    target = WARD[:500].round({"score": 1}).assign(cost=np.append(rng.lognormal(0, 1.5, 499), 8 * rows.cost.max()))
    audit = audit_opm(rows, **POLICY, covariates=["cost"], target=target.astype({"score": "float32"}))
    assert (audit.share_treated, audit.unsupported) == ((target.score > 0.3).mean(), ())


def test_with_known_chances_the_targets_care_follows_its_own():
    rng = np.random.default_rng(0)
    rows, target = (pd.DataFrame({"sick": rng.random(3000) < share}) for share in (0.5, 0.8))
    rows, target = (each.assign(chance=np.where(each.sick, 0.85, 0.15)) for each in (rows, target))
    rows["arm"] = rng.random(3000) < rows.chance
    rows["y"] = rows.arm * np.where(rows.sick, -2, 1) + rng.normal(0, 0.1, 3000)
    options = {"treatment": "arm", "outcome": "y", "higher_is": "worse", "historic": "given", "propensity": "chance"}
    audit = audit_opm(rows, **options, covariates=["sick"], target=target, repeats=1)
    assert audit.outcome_change.value == approx(0.8 * 0.15 * -2 + 0.2 * 0.85, abs=0.05)
    means = (audit.outcome_before.value, audit.outcome_after.value)
    assert means == approx((0.8 * 0.85 * -2 + 0.2 * 0.15, 0.8 * -2 + 0.2), abs=0.06)
    with pytest.raises(InputError, match="no column 'chance'"):
        audit_opm(rows, **options, covariates=["sick"], target=target[["sick"]])


def test_a_target_in_other_units_or_spellings_is_not_safe_even_if_nobody_changes():
    audit = audit_opm(trial(1000), **POLICY, target=WARD[:300].assign(score=WARD.score / 1e4 - 1))
    assert (audit.verdict, [check.name for check in audit.withheld_by]) == ("unchanged", ["coding of the target"])
    spelt = audit_opm(trial(1000), **POLICY, covariates=["sex"], target=WARD[:300].assign(sex=WARD.sex + "x"))
    assert "In the study 'sex' is 'f', 'm'" in spelt.warnings[0].replace("'m', 'f'", "'f', 'm'")
    assert spelt.population.differences["weighted"].isna().all()
    shrunk = audit_opm(trial(1000), **POLICY, target=WARD[:300].assign(score=WARD.score / 100))
    assert shrunk.unsafe_because


def test_a_target_that_the_study_hardly_reaches_fails_a_check():
    rows = trial()
    audit = audit_opm(
        rows, **POLICY, covariates=["age"], target=rows.nlargest(60, "age").sample(200, replace=True, random_state=0)
    )
    assert "overlap with the target" in [check.name for check in audit.withheld_by]


def test_a_targets_labels_are_matched_and_its_weights_count(tmp_path):
    rows = trial(1000)
    ward = WARD[:500].assign(w=1 + 2 * (WARD.sex == "f"))
    ward.assign(sex=ward.sex.str.upper()).to_csv(tmp_path / "ward.csv", index=False)
    options = POLICY | {"covariates": ["sex"], "weight": "w"}
    audit = audit_opm(rows, **options, target=tmp_path / "ward.csv")
    assert audit.outcome_change.value == approx(audit_opm(rows, **options, target=ward).outcome_change.value, abs=0.005)
    women = audit.population.differences.set_index("column").loc["sex is 'f'", "target"]
    assert women == approx(np.average(ward.sex == "f", weights=ward.w))
    assert "its rows all weigh the same" in audit_opm(rows, **options, target=WARD[:500]).notes[-1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (POLICY | {"covariates": ["age"], "target": WARD.drop(columns="age")}, "no column 'age'.*`covariates`"),
        (POLICY | {"target": WARD.drop(columns="score")}, "no column 'score'.*`score`"),
        (POLICY | {"target": WARD.assign(score=WARD.score.mask(WARD.age > 80))}, "The target.*`no_score`"),
        (POLICY | {"covariates": ["age"], "target": WARD.assign(age="old")}, "The target, column 'age'"),
        (POLICY | {"target": WARD.assign(score=WARD.score.mask(WARD.index == 9, 999))}, "row 9 is far beyond"),
        (POLICY | {"target": WARD[:5]}, "needs at least 10"),
        (COLUMNS | {"target": WARD}, "Name them with `covariates`"),
    ],
)
def test_a_bad_target_names_its_cause(options, message):
    with pytest.raises(InputError, match=message):
        audit_opm(trial(300), **options)
