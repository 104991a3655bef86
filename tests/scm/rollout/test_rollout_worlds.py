"""The worlds of a rollout, against hand calculation."""

import math

import numpy as np
import pytest
from scipy.stats import multivariate_normal, norm

from scm import InputError
from scm.rollout import (
    Schedule,
    overruling_model,
    overruling_truth,
    rollout_model,
    rollout_truth,
    simulate_decisions,
    simulate_rollout,
)


def is_near(estimate, value):
    return abs(estimate.value - value) <= 4 * estimate.standard_error + 1e-12


def by_cluster_and_period(model, schedule):
    return simulate_rollout(model, schedule).pivot_table("outcome", "cluster", "period").to_numpy()


def test_nothing_is_deployed_until_a_do_and_noise_is_shared():
    model = rollout_model(effect=0.1, growth=0.05)
    assert not model.run(model.draw(10))["deployed"].any()
    found = model.harm("outcome", {"period": 5, "start": 3}, good=False, method="sampling", n=20_000)
    assert is_near(found.harmed, 0.2)
    assert found.benefited.value == 0


def test_the_truth_leaves_out_periods_in_which_everyone_has_the_model():
    model = rollout_model(effect=0.1, growth=0.06)
    # Times since the start are 0, 1 and 0. With a cluster that never starts, the last period adds 2, 1 and 0.
    wedge = rollout_truth(model, Schedule((1, 2, 3), 4), n=20_000)
    with_control = rollout_truth(model, Schedule((1, 2, 3, math.inf), 4), n=20_000)
    assert is_near(wedge.outcome_change, 0.12)
    assert is_near(wedge.individuals_harmed, 0.12)
    assert is_near(with_control.outcome_change, 0.14)


def test_effects_that_differ_by_cluster_harm_some_and_help_others():
    truth = rollout_truth(rollout_model(mean=0.5, effect_spread=0.1), Schedule.parallel(10, 5), n=50_000)
    assert is_near(truth.outcome_change, 0)
    assert is_near(truth.individuals_harmed, 0.1 * norm.pdf(0))
    assert is_near(truth.individuals_helped, 0.1 * norm.pdf(0))


def test_the_truth_knows_which_clusters_were_chosen():
    """The worse of two clusters always fails, unless both levels are low: only then is there room for harm."""
    model = rollout_model(mean=0.5, effect=1e9, cluster_spread=1e6, selection=1.0)
    assert is_near(rollout_truth(model, Schedule.parallel(2), n=20_000).outcome_change, 0.25)


def test_harm_that_falls_on_the_flagged_raises_auc():
    # A risk of 0.2 for all becomes 0.6 in the top half: 3/4 of the cases and 1/3 of the others are there.
    truth = rollout_truth(rollout_model(mean=0.2, effect=0.2, flagged=0.5), Schedule.parallel(2), n=50_000)
    assert is_near(truth.outcome_change, 0.2)
    assert is_near(truth.auc_change, (3 / 4 - 1 / 3) / 2)
    assert rollout_truth(rollout_model(spread=1.0), Schedule.parallel(2), n=100).auc_change is None


def test_a_series_without_luck_is_its_formula():
    parts = {"trend": 0.5, "season": 4, "season_size": 2.0, "effect": 3.0, "growth": 1.0, "shock": 7.0, "shock_at": 5}
    model = rollout_model(mean=10.0, spread=0.0, cluster_spread=9.0, effect_spread=9.0, **parts)
    rows = simulate_rollout(model, Schedule.series(4, 2))
    assert rows["outcome"].tolist() == pytest.approx([10, 12.5, 11, 9.5, 15, 25.5])
    assert rows["deployed"].tolist() == [0, 0, 0, 0, 1, 1]


def test_people_share_the_luck_of_their_cluster_and_period():
    model = rollout_model(spread=0.0, cluster_spread=1.0, wobble=2.0, autocorrelation=0.5, period_spread=30.0)
    outcomes = by_cluster_and_period(model, Schedule.staggered(10_000, 3, 2))
    assert np.cov(outcomes.T) == pytest.approx(np.array([[5, 3, 2], [3, 5, 3], [2, 3, 5]]), abs=0.25)
    assert np.ptp(outcomes.mean(axis=0)) > 1


@pytest.mark.parametrize(("selection", "gap"), [(0.0, 0.0), (1.0, 4 * norm.pdf(0))])
def test_drift_breaks_parallel_trends_only_where_clusters_are_chosen(selection, gap):
    model = rollout_model(spread=0.0, drift=1.0, selection=selection)
    means = simulate_rollout(model, Schedule.staggered(4000, 2, never=2000)).query("period == 1").groupby("deployed")
    assert means["outcome"].mean().diff()[1] == pytest.approx(gap, abs=0.13)


def test_arms_have_their_sizes_and_a_seed_fixes_the_study():
    rows = simulate_rollout(rollout_model(), Schedule.parallel(10, 7, share=0.3), seed=1)
    assert sorted(rows.groupby("cluster")["deployed"].sum()) == [0] * 7 + [7] * 3
    assert rows.equals(simulate_rollout(rollout_model(), Schedule.parallel(10, 7, share=0.3), seed=1))
    assert not rows.equals(simulate_rollout(rollout_model(), Schedule.parallel(10, 7, share=0.3), seed=2))


def both_high(first, second, correlation):
    return multivariate_normal.cdf(norm.ppf([first, second]), cov=[[1, correlation], [correlation, 1]])


def test_the_errors_of_person_and_model_are_those_of_normal_orthants():
    model = overruling_model(recorded=0.6, private=0.45, skill=0.8, reliance=0.4, reassurance=0.4)
    more_caught = both_high(0.3, 0.35, 0.6) - both_high(0.3, 0.25, 0.8 * 0.75)
    truth = overruling_truth(model)
    assert is_near(truth.alone_missed, -more_caught)
    assert is_near(truth.alone_needless, 0.1 - more_caught)
    assert is_near(truth.missed, -0.4 * more_caught)
    assert is_near(truth.needless, 0.4 * (0.1 - more_caught))
    assert is_near(truth.errors, 0.4 * (0.1 - 2 * more_caught))
    assert truth.individuals_harmed.low > truth.errors.high


def test_harm_splits_into_reassurance_and_alarm_as_plain_numpy_has_it():
    record, impression, luck, slip = np.random.default_rng(0).normal(size=(4, 400_000))
    evidence = 0.6 * record + 0.45 * impression
    fails = evidence + math.sqrt(1 - 0.75**2) * luck > norm.ppf(0.7)
    steps_in = 0.8 * evidence / 0.75 + 0.6 * slip > norm.ppf(0.75)
    advised = record > norm.ppf(0.65)
    model = overruling_model(recorded=0.6, private=0.45, skill=0.8, reliance=0.3, reassurance=0.8)
    split = model.paths("correct", {"shown": True}, through="reassured", good=True)
    assert split.harmed_through.value == pytest.approx(0.8 * np.mean(fails & steps_in & ~advised), abs=0.002)
    assert split.harmed_otherwise.value == pytest.approx(0.3 * np.mean(~fails & ~steps_in & advised), abs=0.002)
    assert split.harmed.value == pytest.approx(overruling_truth(model, n=100_000).individuals_harmed.value)


def test_stepping_in_hides_the_outcome_and_advice_acts_only_where_shown():
    rows = simulate_decisions(overruling_model(reliance=1.0, reassurance=0.0), 20_000, share=0.3)
    assert rows["outcome"].isna().equals(rows["decision"] == 1)
    assert rows["shown"].mean() == pytest.approx(0.3, abs=0.015)
    assert rows.query("shown == 0")["decision"].mean() == pytest.approx(0.25, abs=0.015)
    assert rows.query("shown == 1 and advice == 1")["decision"].all()


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: rollout_model(mean=5.0), "give `spread`"),
        (lambda: rollout_model(wobble=-1.0), "`wobble` must be a finite number of at least 0"),
        (lambda: rollout_model(effect=math.nan), "`effect` must be a finite number"),
        (lambda: rollout_model(autocorrelation=2.0), "from -1 to 1"),
        (lambda: Schedule((2, 2), 4), "nothing to judge"),
        (lambda: Schedule((), 4), "nothing to judge"),
        (lambda: Schedule((0.5, 2), 4), "whole number"),
        (lambda: Schedule.parallel(3, share=0.01), "one arm empty"),
        (lambda: Schedule.staggered(1000, 1000, 1000), "beyond the limit"),
        (lambda: overruling_model(recorded=0.9, private=0.9), "squares"),
    ],
)
def test_an_impossible_world_is_refused(make, words):
    with pytest.raises(InputError, match=words):
        make()
