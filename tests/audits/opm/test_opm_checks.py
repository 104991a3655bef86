"""A verdict has to be earned: what fails a check, what a failure withholds, and what is counted."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from audits import save_policy
from audits.opm import audit_opm
from scm import InputError

GIVE = {"treatment": "arm", "outcome": "bad", "good_outcome": 0, "historic": "none", "score": "score"}
GIVE |= {"treat": "above", "threshold": -1, "sweep": 0, "repeats": 1}
NUMBER = {"good_outcome": None, "higher_is": "worse"}
EVENTS = {"time": "time", "horizon": 1, "event": 1, "competing": [2]}


def audit(rows, **options):
    return audit_opm(rows, **GIVE | options)


def failed(found):
    return [check.name for check in found.withheld_by]


def trial(n=3_000, seed=0, *, chance=lambda x: 0.5, risk=lambda x, arm: expit(x - arm)):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n)
    arm = rng.random(n) < chance(x)
    rows = {"x": x, "arm": arm * 1, "bad": 1 * (rng.random(n) < risk(x, arm)), "score": rng.random(n)}
    return pd.DataFrame(rows).assign(ward=np.arange(n) % 30, sex=np.arange(n) % 2)


def test_a_sound_trial_passes_its_checks_and_is_saved(tmp_path):
    found = audit(trial(), covariates="x", cluster="ward")
    assert (found.verdict, {check.state for check in found.checks}) == ("beneficial", {"passed", "not run"})
    assert (found.unsafe_because, "This policy treats everyone, so it needs no score" in found.summary()) == ([], True)
    assert save_policy(found, tmp_path / "policy.json").policy == found.policy


def test_a_failed_check_withholds_every_claim_of_benefit_and_says_what_to_do(tmp_path):
    rows = trial(chance=expit).assign(other=lambda rows: rows.index / len(rows) - 5)
    options = {"by": "sex", "sweep": 4, "margin": 0.05, "versus": "other", "threshold": 0.2}
    found = audit(rows, covariates="x", **options)
    assert failed(found) == ["balance"]
    assert (found.verdict, found.average_verdict, bool(found.certificate)) == ("inconclusive", "inconclusive", False)
    assert "beneficial" not in json.dumps(found.to_dict())
    assert found.report().answer.startswith("Inconclusive, because the check of balance failed.")
    assert "pass these as `confounders`" in found.warnings[0]
    assert found.report().brief.next_step.startswith("Do not deploy")
    with pytest.raises(InputError, match="the check of balance"):
        save_policy(found, tmp_path / "policy.json")
    assert not (tmp_path / "policy.json").exists()
    mended = audit(rows, confounders="x", **options)
    assert (mended.verdict, mended.to_dict()["certified"]) == ("beneficial", True)


def test_harm_is_reported_although_a_check_failed():
    found = audit(trial(chance=expit, risk=lambda x, arm: expit(x + arm)), covariates="x")
    assert (found.verdict, failed(found), found.report().tone) == ("harmful", ["balance"], "bad")


def test_the_command_lists_checks_with_flags_and_saves_nothing(cli, tmp_path):
    trial(chance=expit).to_csv(tmp_path / "care.csv", index=False)
    flags = "--treatment arm --outcome bad --good-outcome 0 --historic none --score score --treat above --share 1"
    saved = tmp_path / "policy.json"
    done = cli("audit", "opm", tmp_path / "care.csv", *flags.split(), "--covariates", "x", "--save", saved, "--json")
    (balance,) = (check for check in done.json["checks"] if check["state"] == "failed")
    assert (balance["name"], "--confounders" in balance["detail"], saved.exists()) == ("balance", True, False)
    assert "Nothing was saved" in done.err


@pytest.mark.parametrize(
    ("frailty", "term"),
    [
        (lambda x, z: np.minimum(x**2, 3) - 1, "x squared"),
        (lambda x, z: np.clip(x * z, -2, 2), "x times z"),
        (lambda x, z: np.sin(4 * x), "the bands of x"),
    ],
)
def test_balance_fails_on_what_a_users_straight_models_miss(frailty, term):
    rng = np.random.default_rng(1)
    x, z, score = rng.normal(size=(3, 5_000))
    chances = expit(frailty(x, z))
    rows = {"x": x, "z": z, "score": score, "arm": rng.random(5_000) < chances, "bad": rng.random(5_000) > chances}
    lines = {"outcome_model": LogisticRegression(), "propensity_model": LogisticRegression()}
    found = audit(rows, confounders=["x", "z"], **lines)
    assert (found.is_benefit_withheld, failed(found)) == (True, ["balance"])
    assert term in found.overlap.unbalanced
    assert not failed(audit(rows, confounders=["x", "z"]))


def test_whole_clusters_that_chose_their_treatment_are_not_taken_for_kinds_of_person():
    rng = np.random.default_rng(2)
    size = rng.normal(size=60)
    site = np.repeat(np.arange(60), 80)
    arm = (rng.random(60) < 0.5)[site]
    rows = {"site": site, "size": size[site], "arm": arm, "bad": rng.random(4_800) < 0.5 - 0.2 * arm}
    assert audit(rows | {"score": rng.random(4_800)}, confounders="size", cluster="site").verdict == "beneficial"


def test_labels_that_lie_in_one_arm_only_because_treatment_is_rare_withhold_nothing():
    rows = trial(6_000, chance=lambda x: 0.03, risk=lambda x, arm: 0.5 - 0.3 * arm).assign(clerk=np.arange(6_000) % 200)
    found = audit(rows, confounders="clerk", categorical="clerk")
    assert (found.verdict, found.outcome_change.low < -0.3 < found.outcome_change.high) == ("beneficial", True)


def test_unexplained_dropout_counts_against_every_claim_whatever_else_predicts_it():
    rows = trial(6_000, risk=lambda x, arm: 0.4)
    lost = (rows.arm == 1) & (np.random.default_rng(1).random(6_000) < 0.3 * rows.bad + 0.15 * rows.sex)
    rows["bad"] = rows.bad.mask(lost)
    for options in ({}, {"covariates": "sex"}):
        found = audit(rows, threshold=0.99, margin=0, sweep=5, **options)
        assert (found.sweep.high < 0).any()
        assert ("beneficial" in set(found.sweep.verdict), 0.5 in found.certificate) == (False, False)


def wedge(starts, seed=3):
    """Treatment does nothing, and outcomes improve with time."""
    rng = np.random.default_rng(seed)
    ward, period = np.repeat(np.arange(len(starts)), 300), np.tile(np.repeat(np.arange(5), 60), len(starts))
    bad = rng.random(len(ward)) < 0.6 - 0.08 * period
    rows = {"ward": ward, "period": period, "arm": period >= np.array(starts)[ward], "bad": bad}
    return pd.DataFrame(rows).assign(score=rng.random(len(ward)))


def test_a_stepped_wedge_is_never_called_beneficial_however_it_is_described():
    rows = wedge([1, 2, 3, 4] * 6)
    assert audit(rows, cluster="ward", covariates="period").verdict == "unidentified"
    overlapping = wedge([0, 1, 2, 3, 4, 5] * 5)
    assert "balance" in failed(audit(overlapping, cluster="ward", covariates="period"))
    assert failed(audit(overlapping, cluster="ward")) == ["confounding by cluster"]
    assert "randomisation" in failed(audit(overlapping, cluster="ward", by="period"))
    adjusted = audit(overlapping, cluster="ward", confounders="period")
    assert (failed(adjusted), adjusted.verdict) == ([], "inconclusive")


def test_known_chances_do_not_switch_off_the_search_for_people_who_were_never_treated():
    rows = trial(chance=lambda x: 0.5 * (x < 1.5)).assign(chance=0.5)
    assert audit(rows, covariates="x", propensity="chance").verdict == "unidentified"


def test_hospitals_that_never_treat_are_bounded_among_many():
    rows = trial().assign(arm=lambda rows: rows.arm * (rows.ward > 3))
    found = audit(rows, confounders=["x", "ward"], categorical="ward")
    assert (found.verdict, found.unsupported[0].n) == ("unidentified", 400)


@pytest.mark.parametrize(
    ("rows", "options", "name"),
    [
        (trial(chance=lambda x: np.clip(expit(3 * x), 0.012, 0.988)), {"confounders": "x"}, "overlap"),
        (
            trial().assign(home=lambda r: np.where(r.index < 900, r.index, r.ward)),
            {"confounders": "home", "categorical": "home"},
            "rows per label",
        ),
        (trial().assign(score=lambda rows: rows.score + (rows.score - 0.5) * rows.arm), {}, "randomisation"),
        (trial().assign(patient=np.arange(3_000) // 2), {}, "one row per person"),
        (trial().assign(patient=np.arange(3_000) // 2), {"cluster": "ward"}, "one row per person"),
        (trial().assign(bad=lambda r: r.bad.mask((r.arm == 1) & (r.x > 0.5))), {"covariates": "sex"}, "dropout"),
        (trial().assign(bad=lambda r: r.x.mask(r.index == 0, 999)), NUMBER, "outliers"),
        (trial().assign(later=lambda rows: rows.bad), {"covariates": "later"}, "columns from before treatment"),
    ],
)
def test_each_check_can_fail(rows, options, name):
    assert name in failed(audit(rows, **options))


def test_checks_seldom_fail_by_chance():
    options = {"covariates": ["x", "sex"], "outcome_model": LogisticRegression(), "cluster": "ward"}
    assert sum(bool(audit(trial(400, seed), **options).withheld_by) for seed in range(60)) <= 3


def competing(own, rival, n=2_000):
    """Each argument is the hazard untreated, then treated."""
    rng = np.random.default_rng(4)
    arm = rng.integers(2, size=n)
    ends = rng.exponential([np.full(n, 3), 1 / np.array(own)[arm], 1 / np.array(rival)[arm]])
    rows = {"arm": arm, "time": ends.min(axis=0), "bad": ends.argmin(axis=0), "score": rng.random(n)}
    return pd.DataFrame(rows).assign(x=rng.normal(size=n), sex=np.arange(n) % 2)


@pytest.mark.parametrize("adjusted", [{}, {"covariates": "x"}])
def test_a_drug_that_only_kills_is_harmful_in_every_figure(adjusted):
    found = audit(competing([1, 1], [0.1, 2]), **EVENTS, **adjusted, by="sex", margin=0.02, sweep=3, threshold=0.3)
    assert found.outcome_change.high < 0
    assert found.combined_change.value == pytest.approx(0.7 * (np.exp(-1.1) - np.exp(-3)), abs=0.04)
    assert (found.verdict, found.harmed_subgroups, found.to_dict()["certified"]) == ("harmful", ["0", "1"], False)
    assert "beneficial" not in set(found.sweep.verdict)
    assert found.individuals_harmed.low > 0.1
    assert "or of that and competing events" in found.report().brief.harm


@pytest.mark.parametrize(
    ("own", "rival", "options", "verdict"),
    [
        ([1, 1], [0.1, 2], {"competing_is": "good"}, "beneficial"),
        ([1, 0.4], [0.3, 0.3], {}, "beneficial"),
        ([0.1, 0.1], [1, 0.3], {"competing_is": "good"}, "harmful"),
        ([1, 1], [2, 0.1], {}, "inconclusive"),
        ([0.5, 2], [0.1, 0.8], {"good_outcome": 1}, "harmful"),
    ],
)
def test_competing_events_count_as_the_user_says(own, rival, options, verdict):
    found = audit(competing(own, rival), **EVENTS, **options)
    assert (found.verdict, found.to_dict()["competing_is"]) == (verdict, options.get("competing_is", "bad"))


def test_a_drug_that_trades_the_event_for_another_is_not_certified():
    found = audit(competing([1.2, 0.5], [0.1, 0.8], 6_000), **EVENTS, margin=0.08)
    assert (found.combined_change.high < 0.05, found.to_dict()["certified"]) == (True, False)


def test_prostate_deaths_from_other_causes_take_back_most_of_the_benefit(public_data):
    rows = pd.read_csv(public_data("clinical/prostate.csv"))
    causes = {"outcome": "cause", "event": "cancer", "competing": "other", "time": "months", "horizon": 36}
    found = audit(rows, **causes, treated="5.0mg", control="0.2mg", score="stage")
    assert (found.outcome_change.value, found.combined_change.value) == pytest.approx((-0.138, -0.029), abs=1e-3)
    assert found.verdict == "inconclusive"


@pytest.mark.parametrize("cluster", ["id", None])
def test_a_person_whose_visits_repeat_one_fate_counts_once(cluster):
    people = trial(400).assign(id=range(400))
    visits = people.loc[people.index.repeat(9 - 7 * people.bad)]
    found = audit(visits, cluster=cluster)
    assert (found.n, failed(found)) == (400, [])
    assert found.outcome_before.value == pytest.approx(people.bad[people.arm == 0].mean())
    assert "count as 400 people" in found.notes[0]
    with pytest.raises(InputError, match=r"'score' differs between them\. Keep one row for each person"):
        audit(visits.assign(score=np.arange(len(visits))), cluster=cluster)
    slip = visits.assign(bad=np.append(1 - visits.bad.iloc[0], visits.bad.iloc[1:]))
    with pytest.raises(InputError, match="'bad' differs between them"):
        audit(slip, cluster=cluster)
    assert audit(visits.rename(columns={"id": "MemberID"})).n == 400


def test_people_with_more_rows_who_fare_better_fail_the_check_of_cluster_sizes():
    rng = np.random.default_rng(6)
    risks = rng.uniform(0.1, 0.9, 300)
    person = np.repeat(np.arange(300), np.where(risks > 0.5, 2, 8))
    rows = {"arm": person % 2, "bad": rng.random(len(person)) < risks[person], "score": rng.random(len(person))}
    assert failed(audit(rows | {"patient": person}, cluster="patient")) == ["cluster sizes"]


@pytest.mark.parametrize("options", [{}, {"cluster": "few"}, NUMBER | {"outcome": "x"}, {"covariates": "x"}])
def test_nobody_is_harmed_whose_treatment_does_not_change(options):
    rows = trial(300).assign(few=np.arange(300) % 3)
    for threshold in (0.9, 0.99, 1):
        found = audit(rows, threshold=threshold, **options)
        harmed = found.individuals_harmed
        assert harmed.low <= harmed.high <= (rows.score > threshold).mean()
        assert harmed.high <= harmed.high_elsewhere


def test_a_flag_is_not_a_probability_to_calibrate():
    found = audit(trial().assign(score=lambda rows: 1 * (rows.x > 0)), threshold=0.5)
    assert (found.calibration_before.gap, found.sweep.net_benefit.count()) == (None, 0)
    assert "Calibration does not apply" in found.summary()


def test_a_binary_outcome_given_as_a_number_gives_the_same_interval():
    rows = trial(200, risk=lambda x, arm: 0.03)
    assert audit(rows, **NUMBER).outcome_change == audit(rows).outcome_change


@pytest.mark.parametrize(("treated", "untreated"), [(12, 90), (90, 12), (150, 300)])
def test_the_limit_of_the_e_value_is_that_of_the_risk_ratios_interval(treated, untreated):
    rng = np.random.default_rng(5)
    bad = np.concatenate([np.arange(1_000) < treated, np.arange(1_000) < untreated])
    rows = {"arm": np.repeat([1, 0], 1_000), "bad": bad, "score": rng.random(2_000), "x": rng.random(2_000)}
    fewer, more = sorted([treated, untreated])
    limit = stats.contingency.relative_risk(more, 1_000, fewer, 1_000).confidence_interval().low
    assert audit(rows, confounders="x").e_value_limit == pytest.approx(limit + np.sqrt(limit * (limit - 1)), rel=0.1)
