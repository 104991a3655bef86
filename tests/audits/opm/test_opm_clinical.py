"""Public clinical data, against reference values and against independent libraries."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression

from audits import read_table
from audits.opm import audit_opm
from scm import InputError

FIVE_YEARS = {"horizon": 1826, "good_outcome": 0, "historic": "all", "treat": "above", "sweep": 0}
COLON = FIVE_YEARS | {"treatment": "rx", "treated": "Lev+5FU", "control": "Obs", "outcome": "status", "time": "time"}
SMOKERS = ["sex", "race", "age", "education", "smokeintensity", "smokeyrs", "exercise", "active", "wt71"]


@pytest.fixture
def colon(public_data):
    return read_table(public_data("clinical/colon.csv"))


def risks(audit):
    sides = audit.changed_group_before, audit.changed_group_after
    return [figure for side in sides for figure in (side.value, side.standard_error)]


def test_colon_gives_the_kaplan_meier_risks_and_greenwoods_errors(colon):
    deaths = colon.where("etype", 2)
    everyone = audit_opm(deaths, **COLON, score="node4", threshold=1)
    assert risks(everyone) == pytest.approx([0.3660, 0.0277, 0.4743, 0.0282], abs=1.5e-4)
    assert "left out 310 rows of other arms ('Lev')" in everyone.notes[-1]
    few_nodes = audit_opm(deaths, **COLON, score="node4", threshold=0.5)
    assert risks(few_nodes) == pytest.approx([0.2897, 0.0303, 0.3875, 0.0323], abs=1.5e-4)
    change = few_nodes.outcome_change
    assert (change.value, change.standard_error) == pytest.approx((0.072, 0.032), abs=1e-3)
    assert (few_nodes.verdict, few_nodes.lost.n, few_nodes.gained) == ("harmful", 453, None)


def test_colons_two_rows_per_person_and_three_arms_are_named(colon):
    assert "'id' shows several rows per person" in audit_opm(colon, **COLON, score="node4", threshold=0.5).warnings[0]
    with pytest.raises(InputError, match="has 3 arms"):
        audit_opm(colon, **COLON | {"control": None}, score="node4", threshold=0.5)


def test_the_seed_does_not_decide_colon(colon):
    features = ["age", "sex", "obstruct", "perfor", "adhere", "nodes", "differ", "extent", "surg", "node4"]
    options = COLON | {"features": features, "share": 0.5}
    deaths = colon.where("etype", 2)
    once = [audit_opm(deaths, **options, repeats=1, seed=seed).verdict for seed in range(20)]
    assert len(set(once)) == 2
    assert len({audit_opm(deaths, **options, seed=seed).verdict for seed in range(5)}) == 1


def test_gbsg_agrees_with_lifelines(public_data):
    lifelines = pytest.importorskip("lifelines")
    rows = pd.read_csv(public_data("clinical/gbsg.csv"))
    columns = {"treatment": "hormon", "outcome": "status", "time": "rfstime", "score": "nodes"}
    assert risks(audit_opm(rows, **FIVE_YEARS, **columns, share=0)) == pytest.approx(
        [0.4188, 0.0362, 0.5632, 0.0297], abs=3e-4
    )
    found = audit_opm(rows, **FIVE_YEARS, **columns, threshold=3)
    for arm, risk in ((1, found.changed_group_before), (0, found.changed_group_after)):
        own = rows.query(f"nodes <= 3 and hormon == {arm}")
        assert risk.value == pytest.approx(1 - lifelines.KaplanMeierFitter().fit(own.rfstime, own.status).predict(1826))


def test_nhefs_gives_the_doubly_robust_estimate_and_agrees_with_doubleml(public_data):
    rows = pd.read_csv(public_data("clinical/nhefs.csv"))
    options = {"treatment": "qsmk", "outcome": "wt82_71", "higher_is": "worse", "historic": "none", "treat": "above"}
    options |= {"score": "age", "share": 1, "sweep": 0}
    codes = ["education", "exercise", "active"]
    complete = rows.dropna(subset="wt82_71")
    assert audit_opm(complete, **options).outcome_change.value == pytest.approx(2.54, abs=0.005)
    for table in (rows, complete):
        found = audit_opm(table, **options, confounders=SMOKERS, categorical=codes)
        assert found.outcome_change.value == pytest.approx(3.37, abs=0.15)
        assert found.outcome_change.standard_error == pytest.approx(0.47, abs=0.06)
        assert (found.verdict, found.overlap.unbalanced) == ("harmful", [])
    doubleml = pytest.importorskip("doubleml")
    models = LinearRegression(), LogisticRegression(solver="newton-cholesky")
    data = doubleml.DoubleMLData(complete, "wt82_71", "qsmk", SMOKERS)
    theirs = doubleml.DoubleMLIRM(data, *models, normalize_ipw=True, draw_sample_splitting=False)
    folds = np.arange(len(complete)) % 5
    theirs.set_sample_splitting([(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in range(5)]).fit()
    ours = audit_opm(complete, **options, confounders=SMOKERS, outcome_model=models[0], propensity_model=models[1])
    assert ours.outcome_change.value == pytest.approx(theirs.coef[0], abs=0.15)
    assert ours.outcome_change.standard_error == pytest.approx(theirs.se[0], rel=0.1)


def test_rotterdam_cannot_judge_a_policy_that_treats_those_with_no_nodes(public_data):
    rows = pd.read_csv(public_data("clinical/rotterdam.csv"))
    options = FIVE_YEARS | {"treatment": "hormon", "outcome": "death", "time": "dtime", "historic": "given"}
    options |= {"confounders": ["age", "meno", "size", "grade", "nodes", "pgr", "er"], "repeats": 2}
    found = audit_opm(rows, **options, score="age", threshold=60)
    assert (found.verdict, found.e_value) == ("unidentified", None)
    answer = found.report().answer
    assert "479 people whose age is above 60 and nodes is 0. Where nodes is 0, none of 1,436 had hormon" in answer
    assert "For the 537 others whose treatment changes, the policy is inconclusive" in answer
    assert found.unsupported[0].n_affected == len(rows.query("age > 60 and nodes == 0"))
    assert audit_opm(rows, **options, score="nodes", threshold=0).verdict != "unidentified"
    lifelines = pytest.importorskip("lifelines")
    risk = 1 - lifelines.KaplanMeierFitter().fit(rows.dtime, rows.death).predict(1826)
    assert found.outcome_before.value == pytest.approx(risk, abs=0.003)


@pytest.mark.filterwarnings("ignore")
def test_competing_events_agree_with_lifelines():
    lifelines = pytest.importorskip("lifelines")
    rng = np.random.default_rng(0)
    arm = rng.integers(2, size=600)
    ends = np.array([rng.exponential(2, 600), rng.exponential(1.5, 600), rng.exponential(3 - 2.3 * arm)])
    rows = pd.DataFrame({"arm": arm, "time": ends.min(axis=0), "status": ends.argmin(axis=0), "score": 0.5})
    options = FIVE_YEARS | {"horizon": 1, "historic": "none", "treatment": "arm", "outcome": "status", "time": "time"}
    found = audit_opm(rows, **options, score="score", share=1, competing=[2])
    for side, risk in enumerate((found.changed_group_before, found.changed_group_after)):
        own = rows[arm == side]
        curve = lifelines.AalenJohansenFitter().fit(own.time, own.status, event_of_interest=1)
        assert risk.value == pytest.approx(curve.cumulative_density_.loc[:1].iloc[-1, 0])
        assert risk.standard_error == pytest.approx(curve.variance_.loc[:1].iloc[-1] ** 0.5, rel=0.02)
    assert any(each.startswith("Competing events rise") for each in found.warnings)
    apart = rows.assign(status=rows.status == 1, died=rows.status == 2)
    assert audit_opm(apart, **options, score="score", share=1, competing="died").outcome_change == found.outcome_change


@pytest.fixture
def gusto(public_data):
    return read_table(public_data("clinical/gusto.csv.gz"))


TPA = {"treatment": "arm", "treated": "tPA", "control": "SK", "outcome": "dead_30d", "good_outcome": 0, "sweep": 0}


def figures(estimate):
    return estimate.value, estimate.standard_error


def test_gusto_against_the_lottery_and_in_women_and_men(gusto):
    audit = audit_opm(gusto, **TPA, historic="none", score="risk", treat="above", threshold=0.05, by="sex")
    assert [audit.share_treated, *audit.subgroups["share_treated"]] == pytest.approx([0.376, 0.529, 0.324], abs=5e-4)
    assert figures(audit.outcome_change) == pytest.approx((-0.0073, 0.0026), abs=5e-5)
    assert figures(audit.against_lottery) == pytest.approx((-0.0034, 0.0017), abs=5e-5)
    assert figures(audit_opm(gusto, **TPA).outcome_change) == pytest.approx((-0.0101, 0.0030), abs=5e-5)


def test_gusto_does_not_support_random_numbers_or_denying_the_sickest(gusto):
    rows = gusto.as_given().assign(noise=np.random.default_rng(0).random(len(gusto)))
    for score in ("noise", "risk"):
        audit = audit_opm(rows, **TPA, historic="none", score=score, treat="below", share=0.8)
        assert audit.verdict == "beneficial"
        assert audit.lottery_verdict != "beneficial"
        assert "support deploying" not in str(audit)


def test_oestrogen_trades_deaths_from_the_cancer_for_others(public_data):
    rows = pd.read_csv(public_data("clinical/prostate.csv"))
    arms = {"treatment": "arm", "treated": "5.0mg", "control": "0.2mg", "good_outcome": 0}
    audit = audit_opm(rows, **arms, outcome="cause", event="cancer", competing=["other"], time="months", horizon=36)
    assert (audit.outcome_before.value, audit.outcome_after.value) == pytest.approx((0.2823, 0.1440), abs=5e-5)
    assert (audit.combined_change.value, audit.verdict) == (pytest.approx(-0.029, abs=5e-4), "inconclusive")
    deaths = {name: (rows.cause == name) & (rows.months <= 36) for name in ("cancer", "other")}
    both = audit_opm(rows.assign(**deaths), **arms, outcome="cancer", also={"other": 0})
    assert (both.also[0].before.value, both.also[0].after.value) == pytest.approx((0.2823, 0.3920), abs=5e-5)
    assert both.trades[0].ratio.value == pytest.approx(audit.trades[0].ratio.value) == pytest.approx(1.26, abs=0.005)


def test_colons_blank_nodes_stay_in(colon):
    options = COLON | {"score": "nodes", "threshold": 3}
    with pytest.raises(InputError, match="`no_score`"):
        audit_opm(colon.where("etype", 2), **options)
    audit = audit_opm(colon.where("etype", 2), **options, no_score="usual")
    assert (audit.n, audit.unscored.n, audit.unscored.n_changed) == (619, 12, 0)
