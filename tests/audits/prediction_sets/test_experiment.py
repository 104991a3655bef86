"""The check of an experiment, against exact sums and simulated experiments whose truth is known."""

from dataclasses import replace
from functools import reduce
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom, fisher_exact, hypergeom

from audits.inference.tails import exact_tail, moments, tail_bound
from audits.prediction_sets import ExperimentData, check_experiment, join_experiment
from audits.prediction_sets.experiment.bounds import MeasuredCurves
from scm.errors import InputError
from scm.prediction_sets import (
    FreshNoiseExpert,
    MisledExpert,
    SharedNoiseExpert,
    SimulatedTask,
    prediction_set_model,
    simulate_experiment,
    true_harm,
)


def experiment(counts, right, labels=None, ranks=None):
    """From responses and right ones by instance and size. `ranks` is how many labels outrank the true one."""
    n, classes = np.shape(counts)
    labels = np.zeros(n, int) if labels is None else labels
    ranks = np.zeros(n, int) if ranks is None else ranks
    scores = 0.5 ** ((np.arange(classes) - labels[:, None] + ranks[:, None]) % classes)
    counts, right = np.ravel(counts), np.ravel(right)
    cells = np.repeat(np.arange(n * classes), counts)
    correct = np.arange(len(cells)) - (counts.cumsum() - counts)[cells] < right[cells]
    scores, names = scores / scores.sum(axis=1, keepdims=True), tuple(map(str, range(classes)))
    return ExperimentData(
        scores, labels, names, cells // classes, cells % classes + 1, correct, None, None, np.arange(n)
    )


def drawn(rng, chance, counts, **options):
    counts = np.broadcast_to(counts, chance.shape) * (np.arange(chance.shape[1]) > 0)
    return experiment(counts, rng.binomial(counts, chance), **options)


@pytest.mark.parametrize("seed", range(12))
def test_tails_match_a_plain_convolution(seed):
    rng = np.random.default_rng(seed)
    total = rng.integers(1, [4, 30, 900][seed % 3], [1, 5, 40, 25][seed % 4])
    right, size = rng.binomial(total, rng.choice([0.5, 0.97])), rng.integers(0, total + 1)
    each = [hypergeom.pmf(np.arange(m + 1), t, r, m) for t, r, m in zip(total, right, size, strict=True)]
    tails = reduce(np.convolve, each)[::-1].cumsum()[::-1]
    mean, variance = (part.sum() for part in moments(total, right, size))
    assert (tail_bound(np.arange(len(tails)) - mean, variance) >= tails - 1e-9).all()
    for observed in np.clip(mean + np.sqrt(variance) * np.arange(-2, 10), 0, len(tails) - 1).astype(int):
        assert exact_tail(total, right, size, observed) == pytest.approx(tails[observed], rel=1e-6, abs=3e-12)


def test_one_table_gives_fishers_test():
    test = check_experiment(experiment([[0, 20, 30]], [[0, 6, 24]])).test
    assert test.p_value == pytest.approx(fisher_exact([[24, 6], [6, 14]], "greater").pvalue / 0.5)
    assert test.findings.iloc[0].tolist()[:5] == ["all", "", "2", "3", pytest.approx(0.5)]


@pytest.mark.parametrize(
    ("shape", "answers"), [((2, 2), 5), ((60, 1), 5), ((2, 2), 0.4)], ids=["edge", "success near 1", "sparse"]
)
def test_false_alarms_where_set_size_changes_nothing(shape, answers):
    rng, labels, found = np.random.default_rng(0), np.arange(80) % 4, []
    for _ in range(100):
        data = drawn(rng, rng.beta(*shape, (80, 1)).repeat(4, axis=1), rng.poisson(answers, (80, 4)), labels=labels)
        found.append(check_experiment(data, significance=0.2).test.violated)
    assert np.mean(found) <= 0.2


def test_pooling_by_set_size_is_confounded_and_the_test_is_not():
    """Hard instances get mostly small sets. On every instance, the small set is better by 0.05."""
    rng, hard, pooled, within = np.random.default_rng(0), np.arange(100)[:, None] < 50, [], []
    for _ in range(30):
        data = drawn(rng, np.where(hard, 0.4, 0.9) + np.array([0, 0.05, 0]), np.where(hard, [0, 8, 2], [0, 2, 8]))
        table = np.column_stack([data.right.sum(axis=0), (data.counts - data.right).sum(axis=0)])
        pooled.append(fisher_exact(table[[2, 1]], "greater").pvalue < 0.05)
        within.append(check_experiment(data).test.violated)
    assert all(pooled) and not any(within)


def test_pooling_also_hides_a_violation():
    """Small sets cover only the easy instances, and lower success on them by 0.1."""
    hard = np.arange(400) < 200
    chance = np.where(hard[:, None], [0, 0, 0.3], [1, 0.8, 0.9])
    data = drawn(np.random.default_rng(0), chance, 8, ranks=2 * hard)
    pooled = (data.right * data.covers).sum(axis=0)[1:] / (data.counts * data.covers).sum(axis=0)[1:]
    assert pooled[0] > pooled[1] + 0.1
    assert check_experiment(data).test.violated


@pytest.mark.parametrize("place", ["all", "pair", "label"])
def test_the_detectable_violation_is_detected_and_a_third_of_it_is_not(place):
    rng, labels = np.random.default_rng(0), np.arange(120) % 4
    fall = check_experiment(drawn(rng, np.full((120, 4), 0.5), 6, labels=labels)).test.detectable[place]
    where = {"all": [1, 1, 1, 0], "pair": [0, 1, 0, 0], "label": np.outer(labels == 2, [1, 1, 1, 0])}[place]

    def power(size):
        chance = np.full((120, 4), 0.5 + size / 2) - size * np.array(where)
        return np.mean([check_experiment(drawn(rng, chance, 6, labels=labels)).test.violated for _ in range(40)])

    assert power(fall) >= 0.75 > 0.4 > power(fall / 3)


def test_a_violation_on_one_label_or_instance_is_found_though_the_rest_gain():
    rng, labels = np.random.default_rng(0), np.arange(160) % 4
    chance = np.where(labels[:, None] == 2, [1, 0.5, 0.5, 0.7], [1, 0.9, 0.8, 0.7])
    findings = check_experiment(drawn(rng, chance, 10, labels=labels)).test.findings
    assert set(zip(findings["scope"], findings["name"], strict=True)) == {("label", "2")}
    chance = np.where(np.arange(160)[:, None] == 7, [1, 0.1, 0.1, 0.9], [1, 0.9, 0.8, 0.7])
    findings = check_experiment(drawn(rng, chance, 30, labels=labels)).test.findings
    assert set(zip(findings["scope"], findings["name"], strict=True)) == {("instance", "7")}


def test_workers_who_each_see_one_size_raise_no_false_alarms():
    rng, base = np.random.default_rng(0), experiment(np.tile([0, 10, 10], (100, 1)), np.zeros((100, 3), int))
    workers = np.arange(2000) % 20

    def alarms(known, fall=0.0):
        runs = (rng.random(2000) < rng.uniform(0.5, 0.9, 20)[workers] - fall * (base.sizes == 2) for _ in range(40))
        return np.mean([check_experiment(replace(base, correct=each, workers=known)).test.violated for each in runs])

    assert alarms(workers) <= 0.05 < alarms(None)
    assert alarms(workers, fall=0.45) > 0.8
    assert "tied to set sizes" in check_experiment(replace(base, workers=workers)).summary()


@pytest.mark.parametrize("answers", [(1, 1), (2, 5), (6, 6), (0, 3), (3, 0), (0, 0)])
def test_every_estimate_of_a_bound_is_valid_in_expectation_and_a_plug_in_is_not(answers):
    patterns = np.array(list(product(range(answers[0] + 1), range(answers[1] + 1))))
    data = experiment(np.tile([0, *answers], (len(patterns), 1)), np.column_stack([0 * patterns[:, 0], patterns]))
    lowers, uppers = (np.array(each)[:, :, 1] for each in MeasuredCurves(data)._candidates)
    for q, p in product(np.linspace(0, 1, 11), repeat=2):
        weights = binom.pmf(patterns, answers, [q, p]).prod(axis=1)
        assert (lowers @ weights <= max(0, p - q) + 1e-12).all()
        assert (uppers @ weights >= min(p, 1 - q) - 1e-12).all()
    if min(answers):
        weights, (q, p) = binom.pmf(patterns, answers, 0.5).prod(axis=1), (patterns / answers).T
        assert np.maximum(0, p - q) @ weights > 0.1
        assert np.minimum(p, 1 - q) @ weights < 0.4


def test_bounds_by_hand_and_missing_cells_widen_them():
    counts, right = np.array([[4, 4, 4], [4, 4, 4]]), np.array([[4, 1, 4], [0, 0, 2]])
    row = check_experiment(experiment(counts, right, ranks=np.array([0, 2]))).by_size().iloc[1]
    assert row[["accuracy", "harm_lower", "harm_upper"]].tolist() == [0.125, 0.625, 0.625]
    counts, right = np.vstack([counts, [0, 0, 0]]), np.vstack([right, [0, 0, 0]])
    row = check_experiment(experiment(counts, right, ranks=np.array([0, 2, 0]))).by_size().iloc[1]
    names = ["missing", "accuracy_lower", "accuracy_upper", "harm_lower", "harm_upper"]
    assert row[names].tolist() == pytest.approx(np.array([1, 0.25, 1.25, 1.25, 2.25]) / 3)
    assert np.isnan(row["accuracy"])


def test_the_interval_covers_both_extreme_couplings():
    rng, sizes = np.random.default_rng(0), np.full((1, 200), 2)
    rows = []
    for _ in range(100):
        chance = np.where(rng.random((200, 1)) < 0.5, [1, 0.3, 0.9], [1, 0.6, 0.3])
        rows.append(MeasuredCurves(drawn(rng, chance, 30)).at(sizes, 0.9))
    frame = pd.concat(rows)
    assert ((frame["harm_low"] <= 0.3) & (frame["harm_high"] >= 0.5)).mean() >= 0.9
    assert frame["harm_low"].mean() > 0.15 and frame["harm_high"].mean() < 0.65


@pytest.mark.parametrize("kind", [SharedNoiseExpert, FreshNoiseExpert, MisledExpert])
def test_each_expert_gets_its_verdict_and_true_harm_lies_in_the_bounds(kind):
    model = prediction_set_model(SimulatedTask(classes=5), kind(competence_spread=0.7))
    scores, responses = simulate_experiment(model, 1000, answers=4)
    check, thresholds = check_experiment(join_experiment(scores, responses)), [0, 0.9, 0.99, 1]
    assert check.test.violated == (kind is MisledExpert)
    assert not check.test.workers_tied_to_sets
    measured, truth = check.at(thresholds), true_harm(model, thresholds, n=30_000).to_frame()
    assert truth["harm"].between(measured["harm_low"], measured["harm_high"]).all()
    assert truth["accuracy"].between(measured["accuracy_low"], measured["accuracy_high"]).all()
    gap = (measured["accuracy_mnl"] - measured["accuracy"]).abs().max()
    assert (gap > 0.1) == (kind is MisledExpert)
    sparse = check_experiment(join_experiment(scores, responses.sample(frac=0.2, random_state=0))).at(thresholds)
    assert truth["harm"].between(sparse["harm_low"], sparse["harm_high"]).all()
    assert (sparse["harm_upper"] > measured["harm_upper"])[:3].all()


def test_simulated_workers_keep_their_competence():
    def agreement(spread):
        model = prediction_set_model(expert=SharedNoiseExpert(competence_spread=spread))
        responses = simulate_experiment(model, 1000, answers=3, workers=40, sizes=[9, 10])[1]
        return responses.pivot_table("reward", "worker_id", "set").corr().iloc[0, 1]

    assert agreement(2) > 0.85 > 0.5 > agreement(0)


def test_strata_by_hand():
    data = experiment(np.tile([0, 2, 2], (4, 1)), [[0, 0, 0], [0, 1, 0], [0, 2, 1], [0, 2, 2]])
    frame = check_experiment(replace(data, workers=np.arange(16) % 2)).strata()
    table = frame[frame["size"] == 2].pivot(index="difficulty", columns="competence", values="success")
    assert table["all"].to_dict() == {"high": 0, "medium to high": 0.5, "medium to low": 1, "low": 1}
    assert table.loc["medium to high", ["low", "high"]].tolist() == [0, 1]


def test_nothing_to_compare_is_refused_and_too_little_is_said():
    with pytest.raises(InputError, match="at least two set sizes"):
        check_experiment(experiment([[5, 5, 0], [5, 0, 5]], [[5, 1, 0], [5, 0, 5]]))
    assert "this says little" in check_experiment(experiment([[0, 1, 1]], [[0, 0, 1]])).summary()
