"""Predicted accuracy, and the evaluation of any sets."""

import json

import numpy as np
import pandas as pd
import pytest
from crepes import ConformalClassifier
from scipy.special import softmax

from audits import UnaidedData
from audits.prediction_sets import SetCurves, evaluate_sets
from scm import InputError
from scm.prediction_sets import APS, SAPS, ScoreThreshold, SimulatedTask, TopK, observe, prediction_set_model

THRESHOLDS = [0.8, 0.95, 0.99]


def choosers(n, **task):
    model = prediction_set_model(SimulatedTask(**task))
    world = model.run(model.draw(n))
    return world["scores"], world["label"], softmax(world["appeal"], axis=1)


def true_accuracy(labels, chances, sets):
    offered = chances * sets
    return np.mean(offered[np.arange(len(labels)), labels] / np.maximum(offered.sum(axis=1), 1e-300))


@pytest.mark.parametrize("task", [{}, {"difficulty": 1.2, "overlap": 0.5}, {"accuracy": 0.7, "human_accuracy": 0.6}])
@pytest.mark.parametrize(("answers", "limit"), [(1, 0.015), (5, 0.005)])
def test_bias_is_small_where_difficulty_varies_and_that_of_the_mnl_is_not(task, answers, limit):
    scores, labels, chances = choosers(30_000, **task)
    data = UnaidedData(scores, labels, np.random.default_rng(0).multinomial(answers, chances), answers_are="counts")
    truth = [true_accuracy(labels, chances, ScoreThreshold().sets(scores, each)) for each in THRESHOLDS]
    assert np.abs(SetCurves(data).accuracy(THRESHOLDS) - truth).max() < limit
    assert np.abs(SetCurves(data, accuracy="mnl").accuracy(THRESHOLDS) - truth).max() > limit


@pytest.mark.parametrize("answers", [1, 5])
def test_the_interval_covers_unless_sets_mislead(answers):
    scores, labels, chances = choosers(30_000, difficulty=0.8)
    sets = ScoreThreshold().sets(scores, 0.95)
    rng = np.random.default_rng(0)
    found = []
    for rows in rng.integers(30_000, size=(150, 600)):
        data = UnaidedData(scores[rows], labels[rows], rng.multinomial(answers, chances[rows]), answers_are="counts")
        found.append(evaluate_sets(data, sets[rows]).accuracy)
    misled = np.where(np.eye(10)[labels], chances, 20 * chances)
    for world, expected in ((chances, True), (misled, False)):
        truth = true_accuracy(labels, world, sets)
        assert (np.mean([each.low <= truth <= each.high for each in found]) >= 0.92) == expected


def test_a_case_with_answers_in_its_set_uses_only_those():
    data = UnaidedData([[0.5, 0.3, 0.2]] * 2, [0, 1], [[0, 0, 1, 2], [1, 0, 0, 0]])
    assert SetCurves(data).accuracy([0, 0.7, 1]) == pytest.approx([1 / 2, (2 / 3 + 1 / 4) / 2, 3 / 8])


@pytest.mark.parametrize("predictor", [ScoreThreshold(), TopK(), APS(), SAPS(0.2)])
@pytest.mark.parametrize("accuracy", ["cases", "mnl"])
@pytest.mark.parametrize("seed", range(2))
def test_masks_and_curves_agree_with_ties_uneven_answers_and_people(predictor, accuracy, seed):
    rng = np.random.default_rng(seed)
    scores = rng.multinomial(10, np.full(5, 0.2), 80) / 10
    labels = rng.integers(5, size=80)
    cases = np.append(np.arange(80), rng.integers(80, size=100))
    people = rng.integers(9, size=180)
    answers = np.where(rng.random(180) < people / 8, labels[cases], rng.integers(5, size=180))
    data = UnaidedData(scores, labels, answers, instances=cases, people=people)
    options = {"severity": {1: 2.5}, "accuracy": accuracy}
    curves = SetCurves(data, predictor, **options)
    for threshold in curves.breakpoints(9):
        row = curves.at(threshold, level=0.95).iloc[0]
        found = evaluate_sets(data, predictor.sets(scores, threshold), **options)
        for name in ("accuracy", "harm_lower", "harm_upper"):
            estimate = getattr(found, name)
            expected = row[[name, f"{name}_low", f"{name}_high"]].tolist()
            assert [estimate.value, estimate.low, estimate.high] == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("expert", ["shared", "fresh"])
def test_sets_that_ignore_the_scores_and_do_not_nest(expert):
    model = prediction_set_model(expert=expert)
    alone = model.run(model.draw(20_000))
    rng = np.random.default_rng(0)
    sets = rng.random((20_000, 10)) < np.where(np.eye(10)[alone["label"]], 0.9, 0.3)
    sets[~sets.any(axis=1)] = True
    aided = alone.do(prediction_set=lambda label: sets)["correct"]
    harm = np.mean(alone["correct"] & ~aided)
    found = evaluate_sets(UnaidedData(**observe(model, 20_000, people=5)), sets)
    assert found.accuracy.value == pytest.approx(aided.mean(), abs=0.008)
    assert (found.harm_lower.low <= harm <= found.harm_lower.high) == (expert == "shared")
    assert harm < found.harm_upper.value


def test_crepes_sets_with_empty_ones():
    study = observe(prediction_set_model(), 1500, people=3)
    own = 1 - study["scores"][np.arange(1500), study["labels"]]
    sets = ConformalClassifier().fit(own[:500]).predict_set(1 - study["scores"][500:], confidence=0.7, smoothing=False)
    data = UnaidedData(**study).take(np.arange(500, 1500))
    empty = sets.sum(axis=1) == 0
    strict = evaluate_sets(data, sets[:, :, None])
    lenient = evaluate_sets(data, pd.DataFrame(sets, columns=data.classes).iloc[:, ::-1], empty="unaided")
    assert strict.coverage.value == pytest.approx(sets[np.arange(1000), data.labels].mean())
    assert f"{empty.sum()} of 1,000 sets are empty" in strict.summary()
    assert strict.harm_lower.value - lenient.harm_lower.value == pytest.approx((data.success * empty).mean())
    assert lenient.accuracy.value - strict.accuracy.value == pytest.approx((data.success * empty).mean())
    assert json.loads(json.dumps(lenient.to_dict(), allow_nan=False))["assumptions"]
    assert "<img" in lenient.report().html()


@pytest.mark.parametrize(
    ("sets", "words"),
    [(np.ones((2, 2)), "shape"), (np.ones((2, 3, 2)), "one confidence level"), (np.full((2, 3), 0.5), "True or False")],
)
def test_what_is_no_mask_is_refused(sets, words):
    with pytest.raises(InputError, match=words):
        evaluate_sets(UnaidedData([[0.5, 0.3, 0.2]] * 2, [0, 1], [0, 1]), sets)
