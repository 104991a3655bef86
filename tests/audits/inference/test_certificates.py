from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

from audits.inference.certificates import Steps, control_risk
from audits.inference.rates import share_interval
from audits.inference.risk_bounds import RiskBound


def test_a_total_exactly_on_the_budget_is_certified():
    at = np.linspace(0.1, 0.9, 9)
    assert control_risk(Steps(at, np.full(9, 1 / 9)), alpha=0.2, span=(0, 1)).low == 0
    assert control_risk(Steps(at, np.full(9, 1 / 9 + 1e-6)), alpha=0.2, span=(0, 1)).low == 0.1


@pytest.mark.parametrize(("alpha", "confidence", "needed"), [(0.01, None, 99), (0.03, None, 33), (0.01, 0.9, 230)])
def test_too_few_instances_say_how_many_are_needed(alpha, confidence, needed):
    def certify(n):
        return control_risk(Steps(np.zeros(n), np.zeros(n)), alpha=alpha, confidence=confidence, span=(0, 1))

    assert certify(needed)
    assert not certify(needed - 1)
    assert f"at least {needed} " in certify(needed - 1).reason


def test_the_range_is_what_brute_force_over_fractions_gives():
    rng, grid, found = np.random.default_rng(0), np.arange(21) / 20, 0
    for _ in range(300):
        n, alpha = int(rng.integers(3, 30)), Fraction(int(rng.integers(1, 21)), 20)
        (ends, starts), sixths = rng.integers(0, 11, (2, n)) / 10, rng.integers(0, 7, (2, n))
        steps = Steps(ends, sixths[0] / 6), Steps(starts, sixths[1] / 6)
        certificate = control_risk(*steps, alpha=float(alpha), span=(0, 1))
        for threshold in grid:
            totals = sixths[0][ends > threshold].sum(), sixths[1][starts <= threshold].sum()
            expected = all((Fraction(int(total), 6) + 1) / (n + 1) <= alpha / 2 for total in totals)
            assert (threshold in certificate) == expected
            found += expected
    assert found > 100


def test_with_ties_only_the_open_end_keeps_theorem_two():
    rng, entries, chances = np.random.default_rng(0), np.array([0, 0.5, 0.9]), np.array([0.1, 0.6, 0.3])
    steps = (Steps(rng.choice(entries, 100, p=chances), rng.random(100) < 0.5) for _ in range(1000))
    highs = np.array([each.highest_within(RiskBound().budget(100, 0.15)) for each in steps])

    def risk(thresholds):
        return ((entries <= thresholds[:, None]) @ chances / 2).mean()

    assert risk(highs) == pytest.approx(0.05, abs=0.002)
    assert risk(np.nextafter(highs, 2)) == pytest.approx(0.35, abs=0.002)


@pytest.mark.parametrize("n", [60, 500, 20_000])
@pytest.mark.parametrize("confidence", [0.5, 0.9, 0.99])
def test_the_confident_budget_is_the_last_count_whose_p_value_passes(n, confidence):
    def p_value(count):
        hoeffding = np.exp(-n * stats.entropy([count / n, 1 - count / n], [0.1, 0.9]))
        return min(hoeffding, np.e * stats.binom.cdf(count, n, 0.1))

    bound = RiskBound(confidence)
    budget = bound.budget(n, 0.1)
    assert p_value(int(budget)) <= 1 - confidence < p_value(int(budget) + 1)
    assert bound.upper(int(budget), n) <= 0.1 < bound.upper(int(budget) + 1, n)
    assert stats.binom.cdf(budget, n, 0.1) <= 1 - confidence


def test_printed_ends_are_certified():
    certificate = control_risk(Steps(np.full(99, 0.12345649), np.ones(99)), alpha=0.05, span=(0, 0.9999999))
    assert certificate.range_text() == "0.123457 to 0.999999"


@pytest.mark.parametrize("count", [0, 3, 40])
def test_bands_are_scipys_exact_ones(count):
    assert share_interval(count / 40, 40) == pytest.approx(tuple(stats.binomtest(count, 40).proportion_ci()))
