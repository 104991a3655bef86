"""Several outcomes, subgroups, and people with no score or no arm."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

from audits.opm import audit_opm
from scm import InputError

POLICY = {"treatment": "arm", "outcome": "stroke", "good_outcome": 0, "historic": "none", "sweep": 0}
POLICY |= {"score": "score", "treat": "above", "threshold": 0.5}


def trial(n=4000, *, prevented=0.2, caused=0.1, seed=0):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame({"score": rng.random(n), "arm": rng.random(n) < 0.5, "sex": rng.choice(["f", "m"], n)})
    rows["stroke"] = rng.random(n) < 0.4 - prevented * rows.arm
    rows["bleed"] = rng.random(n) < 0.15 + caused * rows.arm
    return rows.assign(pain=rng.normal(size=n))


def by_hand(rows, outcome, among):
    means = rows[among].groupby("arm")[outcome].mean()
    return among.mean() * (means[True] - means[False])


def test_each_outcome_has_its_own_estimate_at_a_shared_level():
    rows = trial()
    audit = audit_opm(rows, **POLICY, also={"bleed": 0, "pain": "lower"})
    level = 1 - 0.05 / 3
    assert audit.outcome_change == audit_opm(rows, **POLICY, level=level).outcome_change
    assert audit.other_outcomes["bleed"] == audit_opm(rows, **POLICY | {"outcome": "bleed"}, level=level).outcome_change
    assert audit.other_outcomes["pain"].value == approx(by_hand(rows, "pain", rows.score > 0.5))
    assert audit.auc_before == audit_opm(rows, **POLICY).auc_before
    assert "outliers (pain)" in [check.name for check in audit.checks]


@pytest.mark.parametrize(
    ("prevented", "caused", "verdict"),
    [(0.2, -0.1, "beneficial"), (0.2, 0.1, "inconclusive"), (0, 0.1, "harmful"), (0, -0.1, "inconclusive")],
)
def test_harm_to_any_outcome_withholds_a_benefit_everywhere(prevented, caused, verdict):
    audit = audit_opm(trial(prevented=prevented, caused=caused), **POLICY | {"sweep": 4}, also={"bleed": 0}, by="sex")
    assert audit.verdict == verdict
    assert audit.harmed_outcomes == ["bleed"] * (caused > 0)
    assert ("The policy makes bleed worse." in audit.unsafe_because) == (caused > 0)
    for table in (audit.sweep, audit.subgroups):
        assert (table["also_harmed"] == "bleed").any() == (caused > 0)
        assert not ((table["also_harmed"] != "") & (table["verdict"] == "beneficial")).any()


def test_harm_to_a_further_outcome_is_found_where_two_groups_cancel():
    rows = trial().assign(usual=lambda rows: rows.score <= 0.5)
    rows["stroke"] = np.random.default_rng(1).random(4000) < 0.4 - 0.2 * rows.arm * (rows.score > 0.5)
    audit = audit_opm(rows, **POLICY | {"historic": "usual"}, also={"bleed": 0})
    assert audit.other_outcomes["bleed"].low < 0 < audit.other_outcomes["bleed"].high
    assert (audit.verdict, list(audit.also[0].harmed_groups)) == ("inconclusive", ["gained"])


def test_the_trade_has_the_bootstraps_interval_when_the_outcomes_go_together():
    rows = trial(20_000)
    rows["bleed"] = (rows.stroke & (rows.pain > -0.5)) | (rows.arm & (rows.pain < -0.6))
    audit = audit_opm(rows, **POLICY, also={"bleed": 0})
    (trade,) = audit.trades
    assert (trade.better, trade.worse) == ("stroke", "bleed")
    cells = rows[rows.score > 0.5].value_counts(["arm", "stroke", "bleed"]).rename("n").reset_index()
    draws = np.random.default_rng(0).poisson(cells.n, (20_000, len(cells)))
    contrast = [
        draws @ (cells[name] * arm) / (draws @ arm) for name in ("stroke", "bleed") for arm in (cells.arm, ~cells.arm)
    ]
    limits = np.quantile((contrast[1] - contrast[0]) / (contrast[2] - contrast[3]), [0.025, 0.975])
    assert (trade.ratio.low, trade.ratio.high) == approx(limits, rel=0.02)
    assert f"{trade.ratio.value:.3g} cases of stroke prevented for each case of bleed caused" in audit.report().answer


@pytest.mark.parametrize(
    ("prevented", "verdict", "words"), [(0.3, "inconclusive", "does better in stroke and "), (0, "harmful", "")]
)
def test_the_lottery_is_judged_on_every_outcome_by_name(prevented, verdict, words):
    rows = trial(prevented=0)
    picked = rows.arm & (rows.score > 0.5)
    rows = rows.assign(stroke=rows.stroke & ~(picked & (prevented > 0)), bleed=rows.bleed | (picked & (rows.pain > 0)))
    audit = audit_opm(rows, **POLICY, also={"bleed": 0})
    assert audit.lottery_verdict == verdict
    assert f"the policy {words}does worse in bleed." in audit.report().answer


@pytest.mark.parametrize("options", [{}, {"covariates": ["pain"], "repeats": 1}])
def test_a_side_effect_that_nobody_had_gets_an_interval(options):
    audit = audit_opm(trial(1000).assign(bleed=0), **POLICY, **options, also={"bleed": 0})
    change = audit.other_outcomes["bleed"]
    assert (audit.verdict, change.value, change.high) == ("beneficial", approx(0, abs=1e-5), approx(0.009, abs=0.002))


def test_a_further_event_can_have_follow_up_of_its_own():
    rows = trial().assign(days=np.random.default_rng(1).exponential(2, 4000))
    timed = {"outcome": "bleed", "time": "days", "horizon": 1, "level": 0.975}
    audit = audit_opm(rows, **POLICY, also={"bleed": 0}, also_time={"bleed": "days"}, horizon=1)
    assert audit.other_outcomes["bleed"] == audit_opm(rows, **POLICY | timed).outcome_change
    untimed = audit_opm(rows, **POLICY, time="days", horizon=1, also={"bleed": 0})
    assert any("bleed is taken as fully recorded" in each for each in untimed.warnings)


def test_a_further_outcome_that_cannot_be_estimated_withholds_the_benefit():
    rows = trial().assign(bleed=lambda rows: (1.0 * rows.bleed).mask(rows.arm & (rows.score > 0.5)))
    audit = audit_opm(rows, **POLICY, also={"bleed": 0})
    assert audit.verdict == "inconclusive"
    assert "enough outcomes (bleed)" in [check.name for check in audit.withheld_by]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"also": {"stroke": 0}}, "'stroke' is named twice"),
        ({"also": [("bleed", 0), ("bleed", 1)]}, "'bleed' is named twice"),
        ({"also": {"bleed": "few"}}, "0, 1, higher or lower"),
        ({"also": {"pain": 0}}, "whether higher or lower is good"),
        ({"also": ["bleed"]}, "each further outcome with what is good"),
        ({"also": {"bleed": 0}, "covariates": ["bleed"]}, "both `also` and `covariates`"),
        ({"also_time": {"bleed": "pain"}}, "not one of `also`"),
        ({"also": {"bleed": 0}, "also_time": {"bleed": "score"}}, "an event by the `horizon`"),
        ({"no_score": "drop"}, "usual"),
    ],
)
def test_bad_arguments_name_their_cause(options, message):
    with pytest.raises(InputError, match=message):
        audit_opm(trial(200), **POLICY, **options)


def test_subgroups_have_their_share_treated_and_their_calibration():
    rows = trial().assign(score=lambda rows: rows.score * np.where(rows.sex == "f", 1, 0.7))
    table = audit_opm(rows, **POLICY, by="sex").subgroups
    assert table["share_treated"].tolist() == approx((rows.score > 0.5).groupby(rows.sex).mean().tolist())
    gaps = (rows.stroke - rows.score)[~rows.arm].groupby(rows.sex)
    assert table["calibration_gap"].tolist() == approx(gaps.mean().tolist())
    assert (table["calibration_high"] - table["calibration_gap"]).tolist() == approx(list(1.96 * gaps.sem()), rel=0.01)


def test_the_policy_can_differ_between_subgroups_where_the_treatment_does_not():
    rows = trial(20_000).assign(score=lambda rows: rows.score * np.where(rows.sex == "f", 1, 0.6))
    audit = audit_opm(rows, **POLICY, by="sex")
    cells = rows.groupby(["sex", "arm"]).stroke
    distance = cells.mean() @ [1, -1, -1, 1] / np.linalg.norm(cells.sem())
    assert audit.heterogeneity.treatment_p_value == approx(2 * stats.norm.sf(abs(distance)), abs=0.01)
    assert audit.heterogeneity.policy_p_value < 1e-6
    assert "The policy's change differs between subgroups" in str(audit)


def test_the_test_of_a_difference_allows_for_clusters_in_which_treatment_works_differently():
    rng = np.random.default_rng(0)
    found = {"ward": [], None: []}
    for _ in range(40):
        ward = np.arange(24).repeat(40)
        arm = rng.random(960) < 0.5
        rows = {"ward": ward, "kind": ward % 3, "arm": arm, "y": rng.normal(size=960) + arm * rng.normal(size=24)[ward]}
        for cluster, rejected in found.items():
            audit = audit_opm(rows, treatment="arm", outcome="y", higher_is="better", by="kind", cluster=cluster)
            rejected.append(audit.heterogeneity.treatment_p_value < 0.05)
    assert np.mean(found["ward"]) <= 0.125
    assert np.mean(found[None]) >= 0.4


def test_tiny_subgroups_are_named_and_cost_the_others_nothing():
    rows = trial(2000, prevented=0.1)
    rows.loc[:119, "sex"] = [f"typo {number % 30}" for number in range(120)]
    audit = audit_opm(rows, **POLICY, by="sex")
    table = audit.subgroups.set_index("subgroup")
    without = audit_opm(rows[120:], **POLICY, by="sex").subgroups
    assert "beneficial" in without["verdict"].tolist()
    assert table.loc[["f", "m"], "verdict"].tolist() == without["verdict"].tolist()
    assert table["tiny"].tolist() == ((table["n"] == 4) & (table["n_changed"] > 0)).tolist()
    assert "Too small to judge, and left out of that number: typo" in str(audit)


def test_clear_harm_in_a_tiny_subgroup_is_still_a_warning():
    rows = trial()
    rows.loc[:17, ["sex", "score"]] = ["rare", 0.9]
    rows.loc[:17, "arm"] = rows.loc[:17, "stroke"] = np.arange(18) < 9
    audit = audit_opm(rows, **POLICY, by="sex")
    assert (audit.harmed_subgroups, audit.doubtful_subgroups) == ([], ["rare"])
    assert audit.unsafe_because == ["The policy may be harmful where sex is rare."]


@pytest.fixture
def blanks():
    return trial().assign(score=lambda rows: rows.score.mask(rows.pain > 0.8))


@pytest.mark.parametrize("rule", ["usual", "treated", "untreated"])
@pytest.mark.parametrize("historic", ["none", "all"])
def test_people_with_no_score_stay_in_as_if_their_score_gave_the_rule(blanks, rule, historic):
    is_treated = rule == "treated" or (rule, historic) == ("usual", "all")
    options = POLICY | {"historic": historic}
    audit = audit_opm(blanks, **options, no_score=rule)
    filled = audit_opm(blanks.fillna({"score": float(is_treated)}), **options)
    for name in ("outcome_change", "outcome_before", "against_lottery", "share_treated", "n"):
        assert getattr(audit, name) == getattr(filled, name)
    assert audit.auc_before.value == approx(audit_opm(blanks.dropna(), **options).auc_before.value)
    own = blanks[blanks.score.isna()].groupby("arm").stroke.mean()
    assert audit.unscored.n == blanks.score.isna().sum()
    assert audit.unscored.outcome_before.value == approx(own[historic == "all"])
    assert audit.unscored.outcome_change.value == approx(own[is_treated] - own[historic == "all"])
    at_threshold = audit.lottery_curve.set_index("threshold").loc[0.5]
    assert at_threshold["against_lottery"] == approx(audit.against_lottery.value)


def test_a_random_score_gets_no_credit_for_the_rule_for_blanks(blanks):
    blanks["stroke"] = np.random.default_rng(1).random(4000) < 0.6 - 0.5 * blanks.arm * blanks.score.isna()
    audit = audit_opm(blanks, **POLICY, no_score="treated")
    assert (audit.verdict, audit.lottery_verdict) == ("beneficial", "beneficial")
    assert audit.alternatives.scored.value == approx(audit_opm(blanks.dropna(), **POLICY).against_lottery.value)
    assert "the rule for those who have no score, and not for the score itself" in audit.report().brief.next_step
    blanks["stroke"] &= ~blanks.arm | (blanks.index % 4 > 0)
    rationed = audit_opm(blanks, **POLICY | {"historic": "all"}, no_score="treated")
    assert (rationed.verdict, rationed.lottery_verdict) == ("harmful", "beneficial")
    assert "the score is not shown to pick them better" in rationed.report().brief.next_step


def test_harm_to_those_with_no_score_closes_the_gate(blanks):
    blanks["stroke"] |= blanks.arm & blanks.score.isna() & (blanks.index % 2 == 0)
    audit = audit_opm(blanks, **POLICY | {"threshold": 0.1}, no_score="treated")
    assert (audit.verdict, audit.unsafe_because) == ("beneficial", ["The people with no score may be harmed."])
    assert "choose another rule" in audit.report().brief.next_step


def test_dropout_that_could_hide_harm_to_a_further_outcome_withholds_the_benefit():
    rows = trial()
    unrecorded = rows.arm & rows.bleed & (rows.pain > -0.2)
    audit = audit_opm(rows.assign(bleed=(1.0 * rows.bleed).mask(unrecorded)), **POLICY, also={"bleed": 0})
    assert (audit.harmed_outcomes, audit.verdict) == ([], "inconclusive")
    assert [check.name for check in audit.withheld_by] == ["dropout (bleed)"]


def test_a_share_counts_those_with_no_score(blanks):
    options = POLICY | {"threshold": None, "no_score": "treated"}
    assert audit_opm(blanks, **options, share=0.4).share_treated == approx(0.4)
    assert any("blank" in each for each in audit_opm(blanks, **options, share=0.1).warnings)


def test_those_who_keep_their_given_care_stand_for_nobody_who_changes(blanks):
    blanks["stroke"] |= blanks.score.isna()
    options = POLICY | {"historic": "given"}
    audit = audit_opm(blanks, **options, no_score="usual")
    scored = audit_opm(blanks.dropna(), **options)
    assert audit.gained.value == approx(scored.gained.value)
    assert audit.share_treated == approx(np.where(blanks.score.isna(), blanks.arm, blanks.score > 0.5).mean())
    low = (blanks.score <= 0.5).to_numpy()
    assert audit.against_everyone.value == approx(-by_hand(blanks, "stroke", low))


def test_a_blank_score_names_the_argument_and_a_blank_arm_is_left_out(blanks):
    with pytest.raises(InputError, match=r"'score'.*is missing.*`no_score`"):
        audit_opm(blanks, **POLICY)
    rows = trial(400)
    whole = audit_opm(rows[3:], **POLICY).outcome_change
    for arms, named in (([0, 1], {}), (["A", "B"], {"treated": "B"}), (["A", "B"], {"treated": "B", "control": "A"})):
        gaps = rows.assign(arm=pd.Series(np.array(arms)[rows.arm * 1]).mask(rows.index < 3))
        audit = audit_opm(gaps, **POLICY, **named)
        assert audit.outcome_change == whole
        assert "left out 3 rows with no arm" in audit.notes[-1]
