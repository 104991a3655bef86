"""Curves, the combined confidence, and the intervals that compare them."""

import itertools

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

from audits.abstention.combined import CombinedConfidence
from audits.abstention.comparison import (
    ConfidenceAreas,
    accuracy_curve,
    area_range,
    bootstrap,
    ratio,
    risk_coverage_area,
)
from audits.inference.design import Design
from audits.inference.means import share
from scm import Estimate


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


def test_a_ratios_limits_add_the_squares_of_the_logarithmic_margins():
    top = Estimate(0.2, 0.06, 0.2 * np.exp(-0.3), 0.2 * np.exp(0.5), 30)
    bottom = Estimate(0.1, 0.04, 0.1 * np.exp(-1.2), 0.1 * np.exp(0.4), 50)
    found = ratio(top, bottom, 2)
    assert (found.low, found.high, found.standard_error, found.n) == pytest.approx(
        (2 / np.exp(0.5), 2 * np.exp(1.3), 1, 80)
    )
    none = Estimate(0, 0, 0, 0.05, 60)
    assert (ratio(none, top, 0).low, ratio(none, top, 0).high) == pytest.approx((0, 0.05 / top.low))
    assert (ratio(top, none, np.inf).low, ratio(top, none, np.inf).high) == pytest.approx((top.low / 0.05, np.inf))


def test_the_range_of_areas_is_that_of_the_best_and_the_worst_order():
    rank = np.arange(20_000)
    known = (risk_coverage_area(rank, rank >= 4000), risk_coverage_area(rank, rank < 14_000))
    assert area_range(0.2, 0.3) == pytest.approx(known, abs=1e-4)


def test_the_bootstrap_draws_whole_groups():
    values = np.repeat(np.arange(40) < 20, 3)
    found = bootstrap(lambda rows: {"ones": values[rows].sum() / 3}, np.repeat(np.arange(40) * 7, 3), 0)["ones"]
    assert (found.value, found.low, found.high, found.n) == (20, *stats.binom.interval(0.95, 40, 0.5), 40)
    assert found.standard_error == pytest.approx(10**0.5, rel=0.05)


@pytest.mark.parametrize("wrong", [0, 9, 10, 90, 91])
def test_with_fewer_than_ten_of_either_answer_the_areas_could_be_those_of_any_order(wrong):
    rank = np.arange(100.0)
    correct = rank >= wrong
    found = ConfidenceAreas.of({"distance": -rank, "top_score": rank, "combined": rank**2}, correct, rank, 0, 50)
    errors = share(~correct, Design(100))
    least, most = area_range(errors.low, errors.high)
    assert found.areas["random"].value == pytest.approx(wrong / 100)
    assert (found.differences["combined - top_score"].low, found.differences["combined - top_score"].high) == (0, 0)
    verdicts = [each["verdict"] for each in found.to_dict()["differences"]]
    if wrong in (10, 90):
        assert verdicts == ["worse", "worse", "same", "better"]
        assert found.areas["top_score"].high < found.areas["distance"].low
        return
    assert verdicts == ["inconclusive"] * 4
    distance, score = found.areas["distance"], found.areas["top_score"]
    assert (distance.low, score.high) == pytest.approx((least, most))
    difference = found.differences["distance - top_score"]
    assert (difference.low, difference.high) == pytest.approx((least - most, distance.high - score.low))


def test_rules_that_differ_only_in_the_order_of_right_answers_are_not_called_the_same():
    rank = np.arange(100.0)
    other = np.where(rank < 20, rank, 200 - rank)
    found = ConfidenceAreas.of({"distance": rank, "top_score": other, "combined": rank}, rank >= 20, rank, 0, 50)
    assert (found.verdict("combined", "distance"), found.verdict("combined", "top_score")) == ("same", "inconclusive")


def test_the_curve_of_an_odd_number_of_rows_is_counted_by_hand():
    curve = accuracy_curve(np.array([3, 1, 2]), np.array([True, False, True]))
    assert curve == pytest.approx([2 / 3, 1, 1])
