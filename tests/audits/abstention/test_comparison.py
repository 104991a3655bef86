"""Curves, the combined confidence, and the intervals that compare them."""

import itertools

import numpy as np
import pytest
from scipy.special import expit

from audits.abstention.combined import CombinedConfidence
from audits.abstention.comparison import ConfidenceAreas, accuracy_curve, ratio, risk_coverage_area
from audits.inference.design import Design
from audits.inference.means import share


def test_ties_count_as_the_mean_over_their_orders():
    confidence, correct = np.array([1, 1, 2, np.inf, np.inf, 1]), np.array([0, 1, 0, 1, 0, 1], dtype=bool)
    orders = (np.lexsort((luck, confidence)) for luck in itertools.permutations(range(6)))
    known = np.mean([[correct[order[k:]].mean() for k in range(6)] for order in orders], axis=0)
    assert accuracy_curve(confidence, correct) == pytest.approx(known)
    assert risk_coverage_area(np.ones(6), correct) == 0.5


def simulate(rng, n, distance_weight):
    score, distance = rng.normal(size=(2, n))
    return np.exp(distance), expit(score), rng.random(n) < expit(1 + score + distance_weight * distance)


def test_combined_confidence_beats_both_when_both_carry_evidence():
    rng = np.random.default_rng(0)
    combined = CombinedConfidence.fit(*simulate(rng, 3000, 1), np.arange(3000), probabilities=True)
    distance, score, correct = simulate(rng, 2000, 1)
    confidences = {"distance": distance, "top_score": score, "combined": combined(distance, score)}
    assert combined.weights == pytest.approx([1, 1, 1], abs=0.2)
    assert ConfidenceAreas.of(confidences, correct, np.arange(2000), 0, 200).combined_beats_both
    assert np.isfinite(combined(np.array([0, np.inf]), np.array([0.0, 1.0]))).all()


def test_a_useless_distance_is_seldom_used_even_among_copies():
    rng, used = np.random.default_rng(0), []
    for _ in range(100):
        copies = (np.repeat(each, 5) for each in simulate(rng, 200, 0))
        used.append(CombinedConfidence.fit(*copies, np.repeat(np.arange(200), 5), probabilities=True).uses_distance)
    assert np.mean(used) <= 0.1


def test_equally_good_rules_are_seldom_told_apart_unless_copies_pass_for_evidence():
    rng, grouped, ungrouped = np.random.default_rng(0), [], []
    for seed in range(60):
        distance, score, correct = (np.repeat(each, 5) for each in simulate(rng, 100, 1))
        confidences = {"distance": distance, "top_score": score, "combined": score}
        for claims, groups in ((grouped, np.arange(500) // 5), (ungrouped, np.arange(500))):
            comparison = ConfidenceAreas.of(confidences, correct, groups, seed, 80)
            claims.append(comparison.verdict("distance", "top_score") != "inconclusive")
            assert comparison.verdict("combined", "top_score") == "same"
            assert not comparison.combined_beats_both
    assert np.mean(grouped) <= 0.15
    assert np.mean(ungrouped) >= 0.25


def test_a_handful_of_errors_supports_no_claim():
    rank, correct = np.arange(100.0), np.arange(100) > 3
    comparison = ConfidenceAreas.of({"distance": -rank, "top_score": -rank, "combined": rank}, correct, rank, 0, 50)
    assert not comparison.combined_beats_both


def test_ratio_intervals_cover():
    rng, covered = np.random.default_rng(0), []
    for _ in range(500):
        top, bottom = (share(rng.random(n) < p, Design(n)) for n, p in ((40, 0.6), (150, 0.2)))
        interval = ratio(top, bottom, top.value / bottom.value)
        covered.append(interval.low <= 3 <= interval.high)
    assert 0.92 <= np.mean(covered) <= 0.98
