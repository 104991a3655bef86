"""The truth about lotteries, further outcomes, subgroups, people with no score and other populations."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from scm import Bernoulli, InputError, Normal
from scm.opm import OPMModel, retrain, simulate_logs, simulate_records, simulate_target, simulate_trial, true_effects
from scm.opm.planning.power import check_plannable

BLEED = {"untreated": 0.01, "treated": [0.02, 0.05], "good_outcome": 0}
PAIN = {"untreated": 5, "treated": [4, 3], "higher_is": "worse", "spread": 2}
STROKE = OPMModel(
    p_x=[0.75, 0.25], untreated=[0.1, 0.4], treated=[0.08, 0.2], historic=0, threshold=0.2, good_outcome=0
)
GROUPS = OPMModel(
    p_x=[0.5, 0.3, 0.2],
    shifted_p_x=[0.2, 0.3, 0.5],
    p_subgroup=[[0.8, 0.2], [0.5, 0.5], [0.3, 0.7]],
    untreated=[[0.1, 0.3], [0.3, 0.6], [0.6, 0.9]],
    treated=[[0.3, 0.4], [0.2, 0.5], [0.1, 0.4]],
    historic=[[0.2, 0.7], [0.5, 0.1], [0.4, 0.3]],
    score=[0.1, 0.3, 0.6],
    threshold=0.4,
    good_outcome=0,
    adherence=0.7,
    unscored=[[0.1, 0.3], [0.1, 0.5], [0.2, 0.6]],
    no_score="usual",
    also={"bleed": {"untreated": 0.1, "treated": [0.2, 0.3, 0.6], "good_outcome": 0}},
)
SMOOTH = OPMModel(
    features=Normal(),
    shifted_features=Normal(0.5),
    p_subgroup=[0.6, 0.4],
    untreated=lambda x, subgroup: expit(x + subgroup),
    treated=lambda x: expit(-x),
    historic=lambda x: expit(x / 2),
    score=expit,
    threshold=0.5,
    treat="below",
    good_outcome=1,
    adherence=0.8,
    unscored=lambda x, subgroup: expit(x + subgroup - 2),
    no_score="treated",
    also={"bleed": {"untreated": 0, "treated": lambda x: x / 2, "higher_is": "better", "spread": 0.3}},
)
WORLDS = [replace(model, no_score=rule) for model in (GROUPS, SMOOTH) for rule in ("usual", "treated", "untreated")]
N = 100_000


def test_the_comparisons_and_a_clinicians_units_by_hand():
    truth = true_effects(STROKE, thresholds=[0.05, 0.1, 0.4])
    assert truth.against_nobody == pytest.approx(0.25 * -0.2)
    assert truth.against_everyone == pytest.approx(0.75 * 0.02)
    assert truth.against_lottery == pytest.approx(0.25 * 0.75 * (-0.2 + 0.02))
    assert truth.lottery_verdict == "beneficial"
    curve = pd.DataFrame(truth.lottery_curve)
    assert curve["share_treated"].tolist() == pytest.approx([1, 0.25, 0])
    assert curve["against_lottery"].tolist() == pytest.approx([0, truth.against_lottery, 0])
    assert (truth.per_1000, truth.risk_ratio, truth.number_needed) == pytest.approx((-50, 0.125 / 0.175, 5))
    assert true_effects(replace(STROKE, treat="below")).lottery_verdict == "harmful"
    assert true_effects(replace(STROKE, threshold=0.9)).number_needed is None
    number = true_effects(replace(STROKE, good_outcome=None, higher_is="worse"))
    assert (number.per_1000, number.risk_ratio, number.number_needed) == (None, None, None)


def test_a_useless_score_gets_no_credit_for_the_skill_of_those_who_ignore_it():
    doctors = {"p_subgroup": [0.5, 0.5], "untreated": [[0.2, 0.6]], "treated": 0.2, "historic": [[0, 1]]}
    truth = true_effects(replace(STROKE, **doctors, score=[0.1, 0.3], adherence=0.5))
    assert truth.against_lottery == pytest.approx(0, abs=1e-15)
    assert "A lottery that treats as many people does as well." in truth.summary()


def test_further_outcomes_and_their_trades_by_hand():
    truth = true_effects(replace(STROKE, also={"bleed": BLEED, "pain": PAIN}))
    assert truth.other_outcomes == pytest.approx({"bleed": 0.01, "pain": -0.5})
    trades = {(each["better"], each["worse"]): each["ratio"] for each in truth.trades}
    assert trades == pytest.approx({("outcome", "bleed"): 5, ("pain", "bleed"): 50})
    assert "For each 1 by which bleed gets worse, outcome gets better by 5." in truth.summary()


@pytest.mark.parametrize("model", WORLDS)
def test_every_figure_is_what_the_scms_give_on_shared_noise(model):
    truth = true_effects(model, n=N, seed=1)
    units = model.before.draw(N, seed=2)
    without, after = model.without.run(units), model.after.run(units)
    outcome = after["outcome"].astype(float)
    change = outcome - without["outcome"]
    scored = ~after["unscored"]

    def agrees(figure, values):
        assert figure == pytest.approx(values.mean(), abs=4 * values.std() * np.sqrt(2 / len(values)))

    lottery = after.do(recommended=Bernoulli(after["recommended"].mean()))
    agrees(truth.treated_after, lottery["treatment"])
    agrees(truth.against_lottery, outcome - lottery["outcome"])
    agrees(truth.against_everyone, outcome - after.do(recommended=True)["outcome"])
    agrees(truth.against_nobody, outcome - after.do(recommended=False)["outcome"])
    agrees(truth.outcome_change, change)
    agrees(truth.share_gained, after["treatment"] & ~without["treatment"])
    agrees(truth.individuals_harmed, without["good"] & ~after["good"])
    agrees(truth.other_outcomes["bleed"], after["bleed.outcome"].astype(float) - without["bleed.outcome"])
    agrees(truth.unscored["share"], ~scored)
    agrees(truth.unscored["outcome_without"], without["outcome"][~scored])
    agrees(truth.unscored["outcome_change"], change[~scored])
    for auc, world in ((truth.auc_without, without), (truth.auc_after, after)):
        assert auc == pytest.approx(roc_auc_score(world["outcome"][scored], world["score"][scored]), abs=0.008)
    assert [each["subgroup"] for each in truth.subgroups] == [0, 1]
    for each in truth.subgroups:
        rows = after["subgroup"] == each["subgroup"]
        agrees(each["share_treated"], after["treatment"][rows])
        agrees(each["outcome_change"], change[rows])
        agrees(each["calibration_gap"], (without["outcome"] - without["score"])[rows & scored])
        agrees(each["treatment_effect"], (after["outcome_treated"].astype(float) - after["outcome_untreated"])[rows])


@pytest.mark.parametrize("model", WORLDS)
def test_each_row_of_the_curve_is_the_truth_of_a_model_with_that_threshold(model):
    for row in true_effects(model, n=500, thresholds=[0.7, 0, 0.3, 0.45]).lottery_curve:
        truth = true_effects(replace(model, threshold=row["threshold"]), n=500)
        assert (row["share_treated"], row["against_lottery"]) == pytest.approx(
            (truth.treated_after, truth.against_lottery)
        )


def test_the_error_of_a_simulated_gain_over_the_lottery_is_its_spread_between_seeds():
    truths = [true_effects(SMOOTH, n=300, seed=seed) for seed in range(150)]
    spread = np.std([each.against_lottery for each in truths])
    assert np.mean([each.lottery_standard_error for each in truths]) == pytest.approx(spread, rel=0.2)


@pytest.mark.parametrize("rule", ["usual", "treated", "untreated"])
def test_a_share_counts_those_with_no_score(rule):
    model = replace(SMOOTH, threshold=None, share=0.5, no_score=rule, adherence=1, shifted_features=None)
    assert true_effects(model, n=50_000).treated_after == pytest.approx(0.5, abs=0.01)


def test_a_share_that_those_with_no_score_put_out_of_reach_is_refused():
    with pytest.raises(InputError, match=r"must be from 0\.3 to 1\."):
        true_effects(replace(STROKE, threshold=None, share=0.2, unscored=0.3, no_score="treated"))


def test_the_engine_answers_exactly_about_a_further_outcome_under_each_coupling():
    model = replace(STROKE, also={"bleed": BLEED}, unscored=0.2, no_score="untreated", coupling="independent")
    deployment = {"treatment": model.after.nodes["treatment"]}
    for coupling, harmed in (("inverse_cdf", 0.04), ("fresh", 0.05 * 0.99), ("opposed", 0.05)):
        found = model.before.with_coupling(coupling).harm("bleed.outcome", deployment, good=False)
        assert found.harmed.value == pytest.approx(0.8 * 0.25 * harmed)


@pytest.mark.parametrize("simulate", [simulate_trial, simulate_records, simulate_logs])
def test_further_outcomes_add_columns_and_change_no_other(simulate):
    model = replace(STROKE, historic=0.5, icc=0.05, dropout=0.1)
    plain = simulate(model, 300, clusters=4)
    more = simulate(replace(model, also={"bleed": BLEED, "pain": PAIN}), 300, clusters=4)
    pd.testing.assert_frame_equal(more.drop(columns=["bleed", "pain"]), plain)
    assert more["pain"].isna().equals(plain["outcome"].isna())


def test_a_copy_of_the_outcome_has_its_own_luck_in_people_and_in_clusters():
    same = {"untreated": 0, "treated": 0, "higher_is": "worse"}
    model = replace(STROKE, **same, good_outcome=None, icc=0.3, also={"twin": same})
    table = simulate_trial(model, 20_000, clusters=400)
    means = table.groupby("cluster")[["outcome", "twin"]].mean()
    assert means["twin"].var() == pytest.approx(0.3 + 0.7 / 50, abs=0.08)
    assert abs(means["outcome"].corr(means["twin"])) < 0.2
    assert abs(table["outcome"].corr(table["twin"])) < 0.08


def test_a_timed_further_event_has_its_own_risk_and_the_same_censoring():
    bleed = {"untreated": 0.2, "treated": 0.5, "good_outcome": 0, "timed": True}
    model = replace(STROKE, horizon=4, competing=0.3, also={"bleed": bleed})
    table = simulate_trial(model, 20_000)
    for time, risks in ((4, [0.2, 0.5]), (2, [1 - 0.8**0.5, 1 - 0.5**0.5])):
        by_then = (table["bleed"] == 1) & (table["bleed_time"] <= time)
        assert by_then.groupby(table["treatment"]).mean().tolist() == pytest.approx(risks, abs=0.02)
    censored = simulate_trial(replace(model, dropout=0.5), 500).query("outcome == 0 and bleed == 0")
    assert censored["time"].nunique() > 20
    assert censored["time"].equals(censored["bleed_time"])


def test_a_further_outcome_is_matched_to_the_groups_by_its_labels():
    shares = pd.Series({"mild": 0.75, "severe": 0.25})
    bleed = BLEED | {"treated": pd.Series({"severe": 0.05, "mild": 0.02})}
    model = replace(replace(STROKE, p_x=shares, also={"bleed": bleed}), adherence=1)
    assert true_effects(model).other_outcomes["bleed"] == pytest.approx(0.01)


@pytest.mark.parametrize("simulate", [simulate_trial, simulate_records])
def test_weights_undo_unequal_chances_of_being_sampled(simulate):
    table = simulate(STROKE, 20_000, sampling=[0.2, 0.6])
    assert len(table) == 20_000
    assert table["x"].mean() == pytest.approx(0.5, abs=0.015)
    assert np.average(table["x"], weights=table["weight"]) == pytest.approx(0.25, abs=0.012)
    everyone = simulate(STROKE, table.index[-1] + 1)
    pd.testing.assert_frame_equal(table.drop(columns="weight"), everyone.loc[table.index], check_index_type=False)


def test_a_target_is_other_people_from_the_shifted_population_with_no_outcome():
    target = simulate_target(GROUPS, 20_000)
    assert list(target) == ["x", "subgroup", "score", "usual"]
    assert np.bincount(target["x"]) / 20_000 == pytest.approx([0.2, 0.3, 0.5], abs=0.015)
    assert target.query("x == 2 and subgroup == 1")["score"].isna().mean() == pytest.approx(0.6, abs=0.025)
    same_seed = simulate_target(SMOOTH, 2_000)["x"], simulate_trial(SMOOTH, 2_000)["x"]
    assert abs(np.corrcoef(*same_seed)[0, 1]) < 0.1


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"unscored": 0.1}, "both or neither of `unscored`"),
        ({"no_score": "usual"}, "both or neither of `unscored`"),
        ({"unscored": 0.1, "no_score": "treat"}, "treated"),
        ({"unscored": 1.1, "no_score": "usual"}, "unscored"),
        ({"also": {"bleed": 0}}, "a dict for each outcome"),
        ({"also": {"score": BLEED}}, "cannot name an outcome 'score'"),
        ({"also": {"bleed": BLEED, "bleed_time": PAIN}}, "cannot name an outcome 'bleed_time'"),
        ({"also": {"bleed": BLEED | {"treatd": 0}}}, "Did you mean 'treated'"),
        ({"also": {"bleed": {"good_outcome": 0}}}, "both `untreated` and `treated`"),
        ({"also": {"bleed": BLEED | {"treated": 2}}}, "For 'bleed' in `also`.*treated"),
        ({"also": {"bleed": BLEED | {"timed": True}}}, "the model's `horizon`"),
    ],
)
def test_a_world_that_cannot_be_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        replace(STROKE, **changes)


@pytest.mark.parametrize(("sampling", "message"), [([0, 1], "above 0 for everyone"), (1e-9, "`sampling` draws")])
def test_sampling_that_cannot_stand_for_the_population_is_refused(sampling, message):
    with pytest.raises(InputError, match=message):
        simulate_trial(STROKE, 100, sampling=sampling)


@pytest.mark.parametrize("plan", [check_plannable, retrain])
@pytest.mark.parametrize("parts", [{"also": {"bleed": BLEED}}, {"unscored": 0.1, "no_score": "usual"}])
def test_planning_refuses_what_it_would_pass_over(plan, parts):
    with pytest.raises(InputError, match="Leave out `also` and `unscored`"):
        plan(replace(STROKE, **parts))
