"""Each check passes in a sound study, and fails in one that breaks what it guards."""

import numpy as np
import pandas as pd
import pytest

from audits.rollout import audit_rollout

NUMBER = {"deployed": "on", "outcome": "y", "higher_is": "better"}
STAGGERED = NUMBER | {"cluster": "ward", "period": "month"}
SERIES = NUMBER | {"period": "month"}
TRIAL = {"deployed": "on", "outcome": "y", "good_outcome": 1, "randomised": True}
STARTS = (4, 4, 4, 6, 6, 6, 99, 99, 99, 99)
HELPS = {(0, 0): 250, (0, 1): 250, (1, 0): 200, (1, 1): 300}


def states(audit):
    return {check.name: check.state for check in audit.checks}


def withheld(audit):
    assert (audit.face_verdict, audit.verdict, audit.safe_to_act) == ("beneficial", "inconclusive", False)
    assert audit.summary().startswith("Inconclusive, because")
    return [check.name for check in audit.withheld_by]


@pytest.mark.parametrize("randomised", [False, True])
def test_a_sound_rollout_with_a_large_effect_opens_the_gate(panel, randomised):
    audit = audit_rollout(panel(starts=STARTS, effect=8), **STAGGERED, randomised=randomised)
    assert (audit.verdict, audit.safe_to_act, audit.warnings) == ("beneficial", True, [])
    assert states(audit)["room for drift"] == ("not run" if randomised else "passed")
    assert ("would overturn" in audit.summary()) is not randomised


def test_clusters_that_were_already_drifting_are_no_proof_of_benefit(panel):
    rows = panel(starts=STARTS, effect=0, noise=0.2)
    audit = audit_rollout(rows.assign(y=rows.y + 0.5 * rows.month * (rows.ward < 6)), **STAGGERED)
    assert withheld(audit) == ["no difference before"]
    assert "drifted apart" in audit.warnings[0]


def test_a_dip_just_before_the_start_is_no_proof_of_benefit(panel):
    rows = panel(starts=STARTS, effect=0, noise=0.2)
    last_before = (rows.on == 0) & (rows.groupby("ward").on.shift(-1) == 1)
    audit = audit_rollout(rows.assign(y=rows.y - 4 * last_before), **STAGGERED)
    assert withheld(audit) == ["no difference before"]
    assert "at time -1 " in audit.warnings[0]


def test_harm_is_still_reported_when_a_check_fails(panel):
    rows = panel(starts=STARTS, effect=0, noise=0.2)
    audit = audit_rollout(rows.assign(y=rows.y - 0.5 * rows.month * (rows.ward < 6)), **STAGGERED)
    assert audit.verdict == "harmful"
    assert audit.summary().startswith("Harmful at face value")


def test_a_weak_test_before_the_start_is_called_weak(panel):
    audit = audit_rollout(panel(starts=(2,) * 20 + (99,) * 20, periods=30, effect=1.5), **STAGGERED)
    assert states(audit)["room for drift"] == "failed"
    assert (audit.verdict, audit.safe_to_act) == ("beneficial", False)
    assert audit.report().brief.next_step.startswith("Do not extend its use on this result alone.")


@pytest.mark.parametrize("randomised", [False, True])
def test_one_period_before_the_start_supports_deploying_only_if_randomised(panel, randomised):
    audit = audit_rollout(panel(starts=(1,) * 5 + (99,) * 5, periods=3, effect=8), **STAGGERED, randomised=randomised)
    assert states(audit)["no difference before"] == "not run"
    assert (audit.verdict, audit.safe_to_act) == ("beneficial", randomised)


def test_harm_that_comes_late_closes_the_gate(panel):
    audit = audit_rollout(panel(starts=STARTS, effect=9, growth=-3, noise=0.2), **STAGGERED, randomised=True)
    assert (audit.verdict, audit.safe_to_act) == ("beneficial", False)
    assert audit.warnings == ["At time 4 since deployment, in months, the change in y is clearly for the worse."]


def test_a_series_whose_trend_had_already_turned_fails(series):
    rows = series(before=60)
    audit = audit_rollout(rows.assign(y=rows.y + 0.4 * np.maximum(rows.index - 30, 0)), **SERIES)
    assert "changed its trend" in audit.withheld_by[0].detail
    assert audit.verdict != "beneficial"


def test_seasons_that_are_not_named_fail_and_named_ones_do_not(series):
    rows = series(swing=3, after=5)
    assert "Pass 12 as `season`" in " ".join(check.detail for check in audit_rollout(rows, **SERIES).withheld_by)
    assert audit_rollout(rows, **SERIES, season=12).withheld_by == []
    assert states(audit_rollout(series(), **SERIES))["seasons"] == "passed"
    assert states(audit_rollout(series(before=10), **SERIES))["seasons"] == "not run"


def test_one_series_never_opens_the_gate(series):
    audit = audit_rollout(series(effect=30), **SERIES)
    assert (audit.verdict, audit.warnings, audit.safe_to_act) == ("beneficial", [], False)
    assert audit.report().tone == "caution"


def test_arms_that_were_not_randomised_need_covariates_and_never_open_the_gate(counted):
    rows = counted("on y", HELPS).assign(age=np.arange(1000) % 50)
    assert audit_rollout(rows, **TRIAL).safe_to_act
    observed = TRIAL | {"randomised": False}
    assert withheld(audit_rollout(rows, **observed)) == ["comparable people"]
    audit = audit_rollout(rows, **observed, covariates=["age"])
    assert (audit.verdict, audit.safe_to_act) == ("beneficial", False)
    beyond = audit_rollout(rows.assign(age=rows.age + 8 * rows.on), **observed, covariates=["age"])
    assert "16.0% of those with the model lie beyond" in beyond.withheld_by[0].detail


def test_a_covariate_that_differs_between_randomised_arms_fails_balance(counted):
    rows = counted("on y", HELPS).assign(age=np.arange(1000) % 50, sex=["f", "m"] * 500)
    assert states(audit_rollout(rows, **TRIAL, covariates=["age", "sex"]))["balance"] == "passed"
    audit = audit_rollout(rows.assign(age=rows.age + 5 * rows.on), **TRIAL, covariates=["age", "sex"])
    assert withheld(audit) == ["balance"]
    assert "differ in 'age' by" in audit.warnings[0]


def test_a_model_that_went_to_whole_wards_needs_them_as_clusters(counted):
    rows = counted("on y", HELPS)
    rows = rows.assign(ward=4 * rows.on + rows.index % 4, room=20 * rows.on + rows.index % 20, desk=rows.index % 9)
    assert withheld(audit_rollout(rows, **TRIAL)) == ["unit of deployment"]
    assert "'ward'" in audit_rollout(rows, **TRIAL, cluster="room").withheld_by[0].detail
    assert states(audit_rollout(rows, **TRIAL, cluster="ward"))["unit of deployment"] == "passed"


def test_people_with_several_rows_fail(counted):
    rows = counted("on y", HELPS).assign(patient_id=np.arange(1000) % 400)
    assert withheld(audit_rollout(rows, **TRIAL)) == ["one row per person"]
    assert audit_rollout(rows, **TRIAL, cluster="patient_id").withheld_by == []


@pytest.mark.parametrize(
    ("lost", "state", "verdict"),
    [((2, 2), "passed", "beneficial"), ((80, 80), "failed", "beneficial"), ((5, 100), "failed", "inconclusive")],
)
@pytest.mark.parametrize("good", [0, 1])
def test_missing_outcomes_decide_if_the_model_changes_their_number(counted, lost, state, verdict, good):
    rows = counted("on y", HELPS | {(0, None): lost[0], (1, None): lost[1]})
    audit = audit_rollout(rows.assign(y=rows.y if good else 1 - rows.y), **TRIAL | {"good_outcome": good})
    assert (states(audit)["missing outcomes"], audit.verdict) == (state, verdict)
    assert audit.shape.n_missing == sum(lost)


def test_a_harmed_subgroup_closes_the_gate_and_one_without_a_comparison_is_named(counted):
    young = {(0, 0, "young"): 600, (0, 1, "young"): 400, (1, 0, "young"): 300, (1, 1, "young"): 700}
    old = {(0, 0, "old"): 50, (0, 1, "old"): 150, (1, 0, "old"): 100, (1, 1, "old"): 100}
    audit = audit_rollout(counted("on y age", young | old | {(1, 1, "infant"): 3}), **TRIAL, by="age")
    groups = audit.subgroups.set_index("group")
    assert groups.verdict.to_dict() == {"infant": "unidentified", "old": "harmful", "young": "beneficial"}
    assert groups.outcome_change[["old", "young"]].tolist() == pytest.approx([-0.25, 0.3])
    assert (audit.verdict, audit.safe_to_act) == ("beneficial", False)
    assert audit.warnings[-1] == "Nothing can be said of those for whom age is infant."
    assert "infant: No row without the model" in audit.summary()


def test_the_checks_before_the_start_fail_in_few_sound_studies(panel):
    failed = [bool(audit_rollout(panel(seed, starts=STARTS), **STAGGERED).withheld_by) for seed in range(60)]
    assert sum(failed) <= 8  # With a rate of 5%, more come once in 350 times.


def test_users_text_stays_text_on_the_page(panel):
    rows = panel().assign(kind=lambda rows: np.where(rows.ward % 2, "<b>$a$", "plain"))
    page = (
        audit_rollout(rows.rename(columns={"y": "<i>$y"}), **STAGGERED | {"outcome": "<i>$y"}, by="kind")
        .report()
        .html()
    )
    assert "&lt;b&gt;$a$" in page
    assert "<b>$a$" not in page
    assert "<i>$y" not in page


def test_the_first_plot_shows_the_raw_data_and_a_gap_that_is_the_estimate(panel):
    rows = panel(starts=(3, 3, 3, 99, 99, 99), periods=6)
    audit = audit_rollout(rows, **STAGGERED)
    lines = {line.get_label(): line.get_ydata() for line in audit.plot().lines}
    gap = pd.Series(lines["Mean with the model"] - lines["Expected without it"]).mean()
    assert gap == pytest.approx(audit.outcome_change.value)
    assert lines["With the model"].tolist() == pytest.approx(rows.y[3:6].tolist())


def falling_rate(rng, rows):
    return rows.assign(y=1 * (rng.random(len(rows)) > 0.3 - 0.02 * rows.month))


@pytest.mark.parametrize("column", ["month", "AdmitDate", "admitted_at"])
def test_a_growing_share_with_the_model_is_not_mistaken_for_its_effect(column):
    rng = np.random.default_rng(0)
    month = np.arange(12).repeat(500)
    rows = falling_rate(rng, pd.DataFrame({"month": month, "on": 1 * (rng.random(6000) < 0.1 + 0.07 * month)}))
    times = month if column == "month" else pd.date_range("2020-01-01", periods=6000, freq="h")
    with_a_gap = rows[["on", "y"]].assign(**{column: pd.Series(times).mask(rows.index == 5)})
    assert withheld(audit_rollout(with_a_gap, **TRIAL)) == ["same chance throughout"]
    audit = audit_rollout(rows.assign(**{column: times}), **TRIAL, strata=["month"])
    means = rows.groupby(["month", "on"]).y.mean().unstack()
    assert audit.outcome_change.value == pytest.approx(
        np.average(means[1] - means[0], weights=rows.groupby("month").on.sum())
    )
    assert (audit.verdict, audit.withheld_by) == ("inconclusive", [])
    assert "within each month" in audit.assumptions[0]


def test_a_stepped_wedge_without_its_periods_fails_whatever_their_column_is_called(panel):
    rows = falling_rate(np.random.default_rng(0), panel(starts=(2, 3, 4, 5, 6, 7) * 2, people=60))
    audit = audit_rollout(rows[["ward", "on", "y"]].assign(zz=rows.month), **TRIAL, cluster="ward")
    assert withheld(audit) == ["same chance throughout"]
    assert "`period`" in audit.warnings[0]


def test_sites_with_different_chances_are_compared_within_themselves(counted):
    sites = {site: (30, 10, 0.8) if site % 2 else (10, 10, 0.4) for site in range(10)}
    counts = {}
    for site, (own, others, rate) in sites.items():
        for on, people in ((1, own), (0, others)):
            counts |= {(site, on, 1): round(10 * people * rate), (site, on, 0): round(10 * people * (1 - rate))}
    rows = counted("site on y", counts)
    assert withheld(audit_rollout(rows, **TRIAL)) == ["same chance throughout"]
    for flags in ({"cluster": "site"}, {"strata": ["site"]}):
        audit = audit_rollout(rows, **TRIAL, **flags)
        assert audit.outcome_change.value == pytest.approx(0, abs=1e-9)
        assert (audit.verdict, audit.withheld_by) == ("inconclusive", [])
    with_pure = pd.concat([rows, counted("site on y", {(10, 1, 1): 300, (10, 1, 0): 100})])
    assert "Audit the two kinds apart" in audit_rollout(with_pure, **TRIAL, cluster="site").withheld_by[0].detail


def test_a_kind_of_person_who_comes_only_with_the_model_is_not_called_adjusted_for(panel):
    rows = panel(starts=STARTS, effect=0, people=10, noise=0.2)
    is_new = (rows.on == 1) & (rows.index % 10 == 0)
    rows = rows.assign(y=rows.y + 20 * is_new, kind=np.where(is_new, "day case", np.where(rows.index % 2, "a", "b")))
    assert "comparable people" in withheld(audit_rollout(rows, **STAGGERED, covariates=["kind"]))


@pytest.mark.parametrize("flipped", [False, True])
def test_a_trend_that_is_carried_beyond_what_is_possible_fails(flipped):
    steps = np.arange(72)
    rate = 0.06 * 0.96**steps
    rows = pd.DataFrame({"month": steps, "on": steps >= 24, "n": 3000, "y": 1 - rate if flipped else rate})
    audit = audit_rollout(rows, deployed="on", outcome="y", good_outcome=int(flipped), period="month", weight="n")
    assert states(audit)["possible outcomes"] == "failed"
    assert not audit.summary().startswith("Harmful,")


def test_a_long_rollout_is_drawn_in_pooled_periods(panel):
    rows = panel(starts=(30, 50, 999, 999), periods=100)
    audit = audit_rollout(rows, **STAGGERED)
    assert audit.raw.means[2, :2] == pytest.approx(rows.y[200:206].to_numpy().reshape(2, 3).mean(axis=1))
    assert "Each dot pools 3 months" in audit.report().sections[0].blocks[1].caption


def test_a_few_events_before_the_start_are_no_sign_of_a_difference(panel):
    """Each ward that is to get the model has no event in its last month without it, and one in every other."""
    rows = panel(starts=STARTS, people=200)
    is_last = rows.month + 1 == rows.ward.map(dict(enumerate(STARTS)))
    audit = audit_rollout(rows.assign(y=(rows.index % 200 == 0) & ~is_last), **TRIAL, cluster="ward", period="month")
    assert states(audit)["no difference before"] == "passed"


def test_chances_that_differ_within_clusters_are_found():
    rng = np.random.default_rng(0)
    is_icu = rng.random(4000) < 0.5
    rows = pd.DataFrame({"hospital": rng.integers(4, size=4000), "ward": np.where(is_icu, "icu", "general")})
    rows["y"] = rng.random(4000) < np.where(is_icu, 0.6, 0.9)
    uneven = rows.assign(on=rng.random(4000) < np.where(is_icu, 0.2, 0.8))
    assert withheld(audit_rollout(uneven, **TRIAL, cluster="hospital")) == ["same chance throughout"]
    by_hospital = rows.assign(on=rng.random(4000) < 0.2 + 0.2 * rows.hospital, region=rows.hospital // 2)
    assert states(audit_rollout(by_hospital, **TRIAL, cluster="hospital"))["same chance throughout"] == "passed"


def test_one_deployed_ward_is_found_and_the_models_own_columns_are_not(counted):
    rows = counted("on y", HELPS)
    assert withheld(audit_rollout(rows.assign(zz=(1 - rows.on) * (1 + rows.index % 7)), **TRIAL)) == [
        "unit of deployment"
    ]
    afterwards = rows.assign(version=rows.on * (1 + rows.index % 3), wait_time=rows.index % 9 + 4 * rows.y)
    assert audit_rollout(afterwards, **TRIAL).safe_to_act
    survival = rows.assign(time=rows.index % 9 + 4 * rows.on)
    assert withheld(audit_rollout(survival, **TRIAL)) == ["same chance throughout"]
    assert audit_rollout(survival, **TRIAL, ignore=["time"]).safe_to_act


def test_a_stratum_with_one_arm_in_a_subgroup_is_left_out_of_it(counted):
    counts = {(site, kind, on, y): 50 for site in (0, 1) for kind in "ab" for on in (0, 1) for y in (0, 1)}
    counts |= {(2, "a", 0, 1): 100, (2, "a", 1, 1): 100, (2, "b", 1, 1): 200}
    groups = audit_rollout(counted("site kind on y", counts), **TRIAL, strata=["site"], by="kind").subgroups
    assert groups.outcome_change.tolist() == pytest.approx([0, 0], abs=1e-9)
    assert groups.reason[1].startswith("Left out 200 with the model")


def test_clusters_that_recruit_at_their_own_times_are_no_sign_of_uneven_chances():
    """Each ward has 60 days, and shares them only with wards of its own arm."""
    ward, day = np.indices((24, 60)).reshape(2, -1)
    rows = pd.DataFrame({"ward": ward, "day": day + 60 * (ward // 2), "on": ward // 2 % 2, "y": day % 2})
    rows = pd.concat([rows, rows.assign(ward=ward + 24), rows[ward < 4].assign(day=0)])
    assert states(audit_rollout(rows, **TRIAL, cluster="ward"))["same chance throughout"] == "passed"
