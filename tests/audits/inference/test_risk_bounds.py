"""Budgets of loss, against hand calculations and the p-values of Bates and others, written out with scipy."""

import math

import numpy as np
import pytest
from scipy import optimize, stats

from audits.inference.risk_bounds import RiskBound
from audits.prediction_sets.summed import tail_chance


def hoeffding(total, n, mean):
    return np.exp(-n * stats.entropy([total / n, 1 - total / n], [mean, 1 - mean]))


def bentkus(total, n, mean):
    return np.e * stats.binom.cdf(math.ceil(total), n, mean)


def p_value(total, n, mean):
    return min(hoeffding(total, n, mean), bentkus(total, n, mean))


@pytest.mark.parametrize(
    ("n", "alpha", "worst", "budget"), [(9, 0.2, 1, 1), (99, 0.05, 1, 4), (9, 0.05, 1, -0.5), (19, 1.5, 3, 27)]
)
def test_on_average_the_budget_leaves_room_for_one_more_case_of_the_worst_kind(n, alpha, worst, budget):
    bound = RiskBound(worst=worst)
    assert budget < bound.budget(n, alpha) < budget + 1e-8
    assert bound.upper(budget, n) == pytest.approx(alpha)


def test_the_default_is_a_promise_on_average_for_losses_up_to_one():
    assert RiskBound() == RiskBound(None, 1)


@pytest.mark.parametrize("confidence", [None, 0.9])
def test_no_loss_exceeds_the_worst(confidence):
    bound = RiskBound(confidence, worst=2)
    assert bound.budget(5, 2) == bound.budget(5, 3) == math.inf
    assert bound.budget(5, 1.99) < 10
    assert bound.instances_needed(2) == bound.instances_needed(3) == 1
    assert bound.upper(10, 5) == bound.upper(11, 5) == 2


@pytest.mark.parametrize("n", [25, 60, 500, 20_000])
@pytest.mark.parametrize("confidence", [0.5, 0.9, 0.99])
@pytest.mark.parametrize("alpha", [0.2, 0.7])
def test_the_confident_budget_is_the_last_total_whose_p_value_passes(n, confidence, alpha):
    budget = RiskBound(confidence).budget(n, alpha)
    assert p_value(budget - 1e-8, n, alpha) <= 1 - confidence < p_value(budget + 1e-6, n, alpha)
    assert stats.binom.cdf(budget, n, alpha) <= 1 - confidence
    assert RiskBound(confidence, worst=4).budget(n, 4 * alpha) == pytest.approx(4 * budget)


def test_each_of_the_two_inequalities_is_the_better_one_somewhere():
    few = RiskBound(0.9).budget(25, 0.2)
    assert hoeffding(few, 25, 0.2) == pytest.approx(0.1)
    many = RiskBound(0.9).budget(500, 0.2)
    assert 83 < many < 83 + 1e-8
    assert bentkus(83, 500, 0.2) <= 0.1 < min(hoeffding(83, 500, 0.2), bentkus(84, 500, 0.2))


@pytest.mark.parametrize(("total", "n"), [(0, 1), (0, 30), (0.4, 30), (3, 30), (29.5, 30), (83, 500), (82.2, 500)])
def test_the_upper_limit_is_the_mean_at_which_the_p_value_is_used_up(total, n):
    expected = optimize.brentq(lambda mean: p_value(total, n, mean) - 0.1, total / n, 1 - 1e-12)
    assert RiskBound(0.9).upper(total, n) == pytest.approx(expected, abs=1e-9)
    assert RiskBound(0.9, worst=3).upper(3 * total, n) == pytest.approx(3 * expected, abs=1e-9)


def test_a_limit_too_near_one_to_tell_is_one():
    assert RiskBound(0.9).upper(0.99, 1) == 1


def test_a_sum_of_fractions_that_rounds_above_a_count_is_that_count():
    total = 83 + 1e-12
    assert RiskBound(0.9).upper(total, 500) == pytest.approx(RiskBound(0.9).upper(83, 500))
    assert tail_chance(total, 500, np.array([0.2])) == pytest.approx(bentkus(83, 500, 0.2))


@pytest.mark.parametrize(
    ("alpha", "confidence", "worst", "needed"),
    [(0.01, None, 1, 99), (0.03, None, 1, 33), (0.2, None, 2, 9), (0.01, 0.9, 1, 230), (0.1, 0.95, 2, 59)],
)
def test_the_cases_needed_are_the_first_with_any_budget(alpha, confidence, worst, needed):
    """With a confidence it is the first n at which (1 - alpha) ** n is at most the chance of failing."""
    bound = RiskBound(confidence, worst)
    assert bound.instances_needed(alpha) == needed
    assert bound.budget(needed - 1, alpha) < 0 <= bound.budget(needed, alpha)


@pytest.mark.parametrize("total", [0, 0.5, 20, 20.3])
def test_the_tail_bound_is_the_p_value_and_lies_above_the_binomial(total):
    means = np.linspace(0.11, 0.4, 8)
    found = tail_chance(total, 200, means)
    assert found == pytest.approx([p_value(total, 200, mean) for mean in means], rel=1e-9, abs=0)
    assert (stats.binom.cdf(total, 200, means) <= found * (1 + 1e-9)).all()


def test_the_tail_bound_at_its_edges():
    means = np.array([-0.1, 0.05, 1.0, 1.5])
    assert tail_chance(-0.5, 10, means).tolist() == [0, 0, 0, 0]
    assert tail_chance(2, 10, means).tolist() == [1, 1, 0, 0]
    assert tail_chance(12, 10, means).tolist() == [1, 1, 1, 1]
