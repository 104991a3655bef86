"""Event times, numeric outcomes, confounding, dropout and clusters, each against an independent calculation."""

import json

import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import LinearRegression, LogisticRegression

from scm import InputError, Normal
from scm.opm import OPMModel, cluster_power, retrain, simulate_logs, simulate_records, simulate_trial, true_effects

RISKS = {
    "p_x": [0.6, 0.4],
    "untreated": [0.3, 0.6],
    "treated": [0.2, 0.4],
    "historic": [0.25, 0.5],
    "threshold": 0.4,
    "good_outcome": 0,
}
MEANS = RISKS | {"untreated": [10, 14], "treated": [11, 12], "threshold": 12, "good_outcome": None}
MEANS |= {"higher_is": "worse", "spread": [2, 3]}
SMOOTH = {
    "features": Normal(),
    "untreated": lambda x: stats.norm.cdf(x),
    "treated": lambda x: stats.norm.cdf(0.5 * x - 0.2),
    "historic": lambda x: stats.norm.cdf(-x),
    "threshold": 0.45,
    "good_outcome": 0,
}


def test_those_who_gain_and_lose_treatment_by_hand():
    effects = true_effects(OPMModel(**RISKS))
    assert (effects.share_gained, effects.gained) == pytest.approx((0.4 * 0.5, -0.2))
    assert (effects.share_lost, effects.lost) == pytest.approx((0.6 * 0.25, 0.1))
    assert effects.outcome_change == pytest.approx(-0.04 + 0.015)
    assert true_effects(OPMModel(**RISKS | {"historic": 1})).gained is None


@pytest.mark.parametrize("clusters", [{}, {"icc": 0.2}, {"icc": 0.2, "cluster_effect": "by_arm"}])
@pytest.mark.parametrize("coupling", ["monotone", "independent", "opposed"])
@pytest.mark.parametrize("world", [RISKS, MEANS, SMOOTH], ids=["binary", "numeric", "features"])
def test_true_effects_equal_those_of_the_same_people_in_two_worlds(world, coupling, clusters):
    model = OPMModel(**world, **clusters, coupling=coupling, adherence=0.9)
    effects = true_effects(model, n=60_000)
    units = model.before.draw(60_000, seed=1)
    before, after = model.before.run(units), model.after.run(units)
    change = after["outcome"].astype(float) - before["outcome"]
    gains = after["treatment"] & ~before["treatment"]
    loses = before["treatment"] & ~after["treatment"]
    for values, truth in [
        (before["outcome"], effects.outcome_before),
        (change, effects.outcome_change),
        (change[gains], effects.gained),
        (change[loses], effects.lost),
        (change > 0, effects.individuals_harmed),
        (change < 0, effects.individuals_helped),
    ]:
        assert values.mean() == pytest.approx(truth, abs=4.5 * stats.sem(values) + 1e-9)
    json.dumps(effects.to_dict(), allow_nan=False)
    assert "risk" not in effects.summary()


def test_the_engine_compares_the_couplings_of_a_numeric_outcome():
    model = OPMModel(**MEANS)
    do = {"treatment": model.after.nodes["treatment"]}
    compared = model.before.compare_couplings("outcome", do, utility=lambda outcome: -outcome, n=50_000)
    for name, harm in compared.harms.items():
        truth = true_effects(OPMModel(**MEANS, coupling=name)).individuals_harmed
        assert harm.harmed.value == pytest.approx(truth, abs=0.006)
    assert compared.spread > 0.05


def test_a_regressor_learns_a_numeric_outcome_and_a_classifier_is_refused():
    trial = simulate_trial(OPMModel(**MEANS, score=LinearRegression()), 20_000)
    assert trial.groupby("x")["score"].first().tolist() == pytest.approx([10.25, 13], abs=0.15)
    assert trial.groupby(["x", "treatment"])["outcome"].std().tolist() == pytest.approx([2, 2, 3, 3], abs=0.1)
    with pytest.raises(InputError, match="regressor"):
        simulate_trial(OPMModel(**MEANS, score=LogisticRegression()), 10)


@pytest.mark.parametrize("shape", [0.5, 1, 2])
def test_event_times_are_weibull_with_the_given_risk_at_the_horizon(shape):
    model = OPMModel(**RISKS, horizon=5, hazard_shape=shape)
    world = model.before.run(model.before.draw(20_000))
    times = world["event_time"][(world["x"] == 1) & ~world["treatment"]]
    assert stats.kstest(times, stats.weibull_min(shape, scale=5 / (-np.log(0.4)) ** (1 / shape)).cdf).pvalue > 0.001
    assert np.array_equal(world["outcome"], (world["status"] == 1) & (world["time"] <= 5))
    assert world["time"].max() == 10


def test_aalen_johansen_recovers_the_risks_that_dropping_the_censored_overstates():
    lifelines = pytest.importorskip("lifelines")
    competing = {"competing": [0.1, 0.2], "competing_treated": 0.3}
    model = OPMModel(**RISKS, **competing, horizon=5, dropout=0.3, dropout_treated=0.6)
    rows = simulate_trial(model, 60_000).query("x == 1 and treatment == 1")
    for cause, risk in [(1, 0.4), (2, 0.3)]:
        fitter = lifelines.AalenJohansenFitter(calculate_variance=False).fit(rows["time"], rows["outcome"], cause)
        assert fitter.predict(5) == pytest.approx(risk, abs=0.02)
    known = rows.query("outcome > 0 or time > 5")
    assert ((known["outcome"] == 1) & (known["time"] <= 5)).mean() > 0.44
    still_followed = lifelines.KaplanMeierFitter().fit(rows["time"], rows["outcome"] == 0).predict(5)
    assert still_followed == pytest.approx(0.4, abs=0.025)
    effects = true_effects(model)
    assert effects.competing_change == pytest.approx(0.2 * 0.1 - 0.15 * 0.2)
    assert "competing event changes too" in effects.summary()


def test_dropout_follows_group_and_arm_and_changes_no_outcome():
    whole = simulate_trial(OPMModel(**RISKS), 40_000)
    trial = simulate_trial(OPMModel(**RISKS, dropout=0.1, dropout_treated=[0.1, 0.6]), 40_000)
    lost = trial["outcome"].isna()
    assert lost.groupby([trial["x"], trial["treatment"]]).mean().tolist() == pytest.approx([0.1] * 3 + [0.6], abs=0.02)
    assert (trial["outcome"] == whole["outcome"])[~lost].all()


def test_records_are_confounded_until_groups_are_compared():
    records = simulate_records(OPMModel(**RISKS | {"historic": [0.1, 0.9]}), 60_000)
    assert list(records) == ["x", "score", "treatment", "outcome"]
    assert records.groupby("treatment")["outcome"].mean().diff()[1] > 0.03
    within = records.groupby(["x", "treatment"])["outcome"].mean().tolist()
    assert within == pytest.approx([0.3, 0.2, 0.6, 0.4], abs=0.03)


def correlation(rows):
    """The mean product of two different people's standardised outcomes in one cluster."""
    standard = (rows["outcome"] - rows["outcome"].mean()) / rows["outcome"].std()
    sums, sizes = standard.groupby(rows["cluster"]).sum(), rows.groupby("cluster").size()
    return ((sums**2).sum() - (standard**2).sum()) / (sizes * (sizes - 1)).sum()


@pytest.mark.parametrize("coupling", ["monotone", "independent", "opposed"])
@pytest.mark.parametrize("world", [RISKS, MEANS, SMOOTH], ids=["binary", "numeric", "features"])
def test_clusters_have_the_correlation_asked_for_under_any_coupling(world, coupling):
    records = simulate_records(OPMModel(**world, icc=0.1, coupling=coupling), 80_000, clusters=2_000)
    assert correlation(records) == pytest.approx(0.1, abs=0.015)


@pytest.mark.parametrize(("effect", "low", "high"), [("shared", 0.8, 1), ("by_arm", -0.15, 0.15)])
def test_a_clusters_arms_share_its_effect_or_not(effect, low, high):
    trial = simulate_trial(OPMModel(**RISKS, icc=0.15, cluster_effect=effect), 80_000, clusters=400)
    rates = trial.groupby(["cluster", "treatment"])["outcome"].mean().unstack()
    assert low < rates[0].corr(rates[1]) < high


def test_clusters_can_be_randomised_differ_in_size_and_span_both_periods():
    model = OPMModel(**RISKS, icc=0.15)
    trial = simulate_trial(model, 10_000, clusters=[1, 1, 2, 6], randomise="clusters", propensity=0.3)
    assert sorted(trial.groupby("cluster")["treatment"].mean()) == [0, 0, 0, 1]
    assert set(trial["propensity"]) == {0.25}
    assert trial.groupby("cluster").size().tolist() == pytest.approx([1000, 1000, 2000, 6000], rel=0.1)
    apart = simulate_logs(model, 500, clusters=5).groupby("period")["cluster"].agg(set)
    assert (apart["before"], apart["after"]) == ({0, 1, 2, 3, 4}, {5, 6, 7, 8, 9})
    same = simulate_logs(model, 20_000, clusters=100, same_clusters=True)
    rates = same.groupby(["cluster", "period"])["outcome"].mean().unstack()
    assert rates["before"].corr(rates["after"]) > 0.85


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"higher_is": "better"}, "exactly one of `good_outcome`"),
        ({"good_outcome": None}, "exactly one of `good_outcome`"),
        ({"spread": 2}, "numeric outcome"),
        (MEANS | {"spread": [1, 0]}, "above 0"),
        (MEANS | {"higher_is": "good"}, "higher_is"),
        (MEANS | {"horizon": 5}, "only one"),
        ({"competing": 0.1}, "needs a `horizon`"),
        ({"horizon": -1}, "above 0"),
        ({"horizon": 5, "competing": 0.5}, "add up to 1.1"),
        ({"dropout_treated": 30}, "`dropout_treated` must be a probability"),
        ({"icc": 0.95}, "at most"),
        ({"icc": 0.1, "cluster_effect": "both"}, "cluster_effect"),
    ],
)
def test_worlds_that_cannot_be_are_refused(changes, message):
    with pytest.raises(InputError, match=message):
        OPMModel(**RISKS | changes)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: simulate_trial(OPMModel(**RISKS, icc=0.1), 10), "how many `clusters`"),
        (lambda: simulate_trial(OPMModel(**RISKS), 10, randomise="clusters"), "at least 2"),
        (lambda: simulate_records(OPMModel(**RISKS), 10, clusters=[1, 0]), "above 0"),
        (lambda: simulate_records(OPMModel(**RISKS), 10, clusters=2.5), "whole number"),
        (lambda: cluster_power(OPMModel(**MEANS)), "0 or 1"),
        (lambda: cluster_power(OPMModel(**RISKS, dropout=0.5)), "without dropout"),
        (lambda: retrain(OPMModel(**MEANS)), "0 or 1"),
    ],
)
def test_studies_that_cannot_be_are_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_rounding_of_large_numbers_is_no_verdict():
    means = {"p_x": [0.5, 0.5], "untreated": [1e6 + 0.1, 3e6 + 0.7], "treated": [1e6 + 0.4, 3e6 + 1], "historic": 0.5}
    effects = true_effects(OPMModel(**MEANS | means | {"threshold": 2e6}))
    assert abs(effects.outcome_change) > 1e-12
    assert (effects.on_average, effects.harmed_groups) == ("unchanged", (1,))


def test_certain_events_and_certain_dropout_give_finite_times():
    edges = {"untreated": [0, 1], "treated": [1, 0], "dropout": [0, 1], "hazard_shape": 0.01}
    trial = simulate_trial(OPMModel(**RISKS | edges, horizon=1), 1000).query("x == 0")
    assert trial["time"].between(0, 2).all()
    assert (trial["outcome"] == trial["treatment"]).all()
