import math

import numpy as np
import pytest

from audits.abstention.policy import METRICS, rejection_figures, tune_policy
from scm.errors import InputError


def tune(confidence, correct, **options):
    usual = {"metric": METRICS[0], "search": "exact", "max_rejection": 0.6, "max_error": 0.3, "seed": 0}
    return tune_policy(np.array(confidence, dtype=float), np.array(correct, dtype=bool), **usual | options)


def test_figures_by_hand():
    figures = rejection_figures(60, 10, 10, 20)
    assert figures["nonrejected_accuracy"] == pytest.approx(6 / 7)
    assert figures["classification_quality"] == pytest.approx(0.8)
    assert figures["rejection_quality"] == pytest.approx((20 / 10) / (30 / 70))
    assert rejection_figures(7, 3, 0, 0)["rejection_quality"] == 1
    assert rejection_figures(7, 1, 0, 2)["rejection_quality"] == math.inf


def merit(metric, rejected, correct):
    if metric == "nonrejected_accuracy":
        return correct[~rejected].mean()
    if metric == "classification_quality":
        return (correct != rejected).mean()
    caught, lost = rejected[~correct].mean(), rejected[correct].mean()
    return caught / lost if lost else math.inf if caught else 1


@pytest.mark.parametrize("metric", METRICS)
def test_exact_search_matches_brute_force_and_gamma_never_beats_it(metric):
    rng, outcomes = np.random.default_rng(0), set()
    for _ in range(60):
        confidence = rng.choice([*range(8), np.inf], 30)
        correct = np.array([True, False, *(rng.random(28) < 0.4 + np.minimum(confidence[2:], 8) / 20)])
        limits = {"max_rejection": rng.choice([0.1, 0.3, 0.6]), "max_error": rng.choice([0.1, 0.3])}
        masks = [confidence < threshold for threshold in np.arange(0, 10, 0.5)]
        allowed = [
            mask
            for mask in masks
            if mask.mean() < limits["max_rejection"] and np.mean(~mask & ~correct) < limits["max_error"]
        ]
        exact, gamma = (tune(confidence, correct, metric=metric, search=s, **limits) for s in ("exact", "gamma"))
        outcomes.add(exact.feasible)
        assert exact.feasible == bool(allowed)
        if allowed:
            best = max(merit(metric, mask, correct) for mask in allowed)
            assert merit(metric, exact.rejects(confidence), correct) == pytest.approx(best)
        if gamma.feasible:
            assert any(np.array_equal(gamma.rejects(confidence), mask) for mask in allowed)
    assert outcomes == {True, False}


def test_gamma_draws_land_near_the_exact_threshold():
    confidence = np.random.default_rng(0).gamma(2, 50, 1000)
    options = {"metric": "classification_quality", "search": "gamma"}
    first, second = (tune(confidence, confidence > 60, seed=seed, **options).threshold for seed in (1, 2))
    assert first != second
    assert [first, second] == pytest.approx([60, 60], abs=3)


@pytest.mark.parametrize("confidence", [[1, 1, 1, 1], [np.inf] * 4, [0, 0, 0, 0]])
@pytest.mark.parametrize("search", ["exact", "gamma"])
def test_equal_confidences_reject_nothing(confidence, search):
    assert tune(confidence, [1, 1, 1, 0], search=search).threshold == 0


def test_limits_are_strict_and_failure_has_no_threshold():
    confidence, correct = range(1, 11), [0] * 6 + [1] * 4
    assert tune(confidence, correct).threshold == 6  # five rejected, since six would be 60%
    policy = tune(confidence, correct, max_error=0.1)
    assert policy.threshold is None
    with pytest.raises(InputError, match=r"at least 10\.0% of all rows"):
        policy.rejects(np.ones(1))


def test_every_figure_of_the_chosen_threshold_by_hand():
    policy = tune([-2, -1, 0, 1, 2, 3, 4, 5], [0, 1, 0, 1, 1, 1, 0, 1], max_rejection=0.4)
    assert (policy.threshold, policy.n) == (1, 8)
    assert list(policy.tuning_figures.values()) == pytest.approx([5 / 8, 3 / 8, 1 / 8, 4 / 5, 6 / 8, (2 / 3) / (1 / 5)])


def test_among_equals_the_better_classification_wins_and_then_the_fewer_rejections():
    assert tune([1, 2, 3, 4], [0, 0, 1, 1], metric="rejection_quality").threshold == 3
    assert tune([1, 2, 3, 4, 5], [1, 0, 1, 1, 1], metric="classification_quality").threshold == 0
    assert tune([-3, 2], [1, 1]).threshold == -3


def test_the_last_finite_confidence_can_be_rejected_without_the_infinite_ones():
    for confidence in ([2, 2, np.inf, np.inf], [1, 2, np.inf, np.inf]):
        assert tune(confidence, [0, 0, 1, 1]).threshold == np.nextafter(2, 3)


@pytest.mark.parametrize(
    ("confidence", "thresholds"),
    [([0, 0, 0.5, np.inf], (0.5, 0.5)), ([0, 0, 1e7, 1e7 + 1], (1e7, 1e7)), ([0, 0, 0.5, 0.6], (0.3, 0.49))],
)
def test_gamma_is_fitted_to_positive_finite_confidences_that_differ(confidence, thresholds):
    assert thresholds[0] <= tune(confidence, [0, 0, 1, 1], search="gamma").threshold <= thresholds[1]
