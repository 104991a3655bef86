"""Certificates for a loss that falls and rises, against worlds whose risk is a known curve."""

import numpy as np
import pytest
from scipy import stats

from audits.inference.certificates import Certificate, shared_ranges
from audits.inference.risk_bounds import tail_chance
from audits.inference.steps import Loss, Steps
from audits.prediction_sets.summed import control_summed_risk

GRID = np.linspace(0, 1, 401)


def windows(rng, n, risk):
    """Each case is lost in one short window of thresholds, so that the risk is the same at all of them."""
    window = rng.integers(round(1 / risk), size=n)
    start = window * risk
    lost = np.ones(n)
    return Loss(Steps(start, 0 * lost), Steps(start, lost), Steps((window + 1) * risk, lost))


def valley(rng, n):
    """Risk is 0.3 (1 - t / 0.4) up to 0.4, none to 0.6, then rises to 0.3 and ends at 0.95."""
    kind = rng.random(n)
    rising = (kind > 0.7) * 1.0
    falling = Steps(0.4 * rng.random(n), (kind < 0.3) * 1.0)
    return Loss(falling, Steps(0.6 + 0.3 * rng.random(n), rising), Steps(np.full(n, 0.95), rising))


def valley_risk(thresholds):
    return np.interp(thresholds, [0, 0.4, 0.6, 0.9], [0.3, 0, 0, 0.3]) * (thresholds < 0.95)


def test_a_valley_and_the_top_are_both_found_and_listed():
    certificate = control_summed_risk(valley(np.random.default_rng(0), 5000), alpha=0.1, span=(0, 1), confidence=0.9)
    (low, high), top = certificate.ranges
    assert 0.4 / 1.5 < low < 0.33
    assert 0.66 < high < 0.7
    assert top == (0.95, 1)
    assert [each in certificate for each in (0, 0.5, 0.8, 1)] == [False, True, False, True]
    assert certificate.to_dict()["ranges"] == [{"low": low, "high": high}, {"low": 0.95, "high": 1}]


def test_no_unsafe_threshold_is_certified_where_testing_each_alone_fails():
    rng = np.random.default_rng(0)
    ours = []
    alone = []
    for _ in range(300):
        loss = windows(rng, 2000, 0.02)
        ours.append(bool(control_summed_risk(loss, alpha=0.0199, span=(0, 0.99), confidence=0.9)))
        alone.append(stats.binom.cdf(loss.total(GRID[:396]).min(), 2000, 0.0199) <= 0.1)
    assert np.mean(ours) <= 0.1
    assert np.mean(alone) > 0.9


@pytest.mark.parametrize("n", [100, 2000])
def test_on_average_the_worst_certified_risk_is_within_alpha(n):
    rng = np.random.default_rng(0)
    ours = []
    naive = []
    for _ in range(300):
        loss = valley(rng, n)
        certified = control_summed_risk(loss, alpha=0.2, span=(0, 1)).covers(GRID)
        ours.append(valley_risk(GRID[certified]).max())
        naive.append(valley_risk(GRID[(loss.total(GRID) + 1) / (n + 1) <= 0.2]).max())
    assert np.mean(ours) <= 0.2 < np.mean(naive)


@pytest.mark.parametrize("confidence", [None, 0.9])
def test_too_few_cases_say_how_many_are_needed(confidence):
    def certify(n):
        return control_summed_risk(
            Loss(Steps(np.zeros(n), np.zeros(n))), alpha=0.05, span=(0, 1), confidence=confidence
        )

    needed = certify(3).instances_needed
    assert certify(needed).ranges == ((0, 1),)
    assert not certify(needed - 1)


def test_the_tail_bound_lies_above_the_binomial_and_near_it():
    means = np.linspace(0.1, 0.4, 30)
    exact = stats.binom.cdf(20, 200, means)
    assert (exact <= tail_chance(20, 200, means)).all()
    assert (tail_chance(20, 200, means) <= np.e * exact * (1 + 1e-9)).all()


def test_shared_ranges():
    first = Certificate(0, 0.5, 0.1, None, 9, others=((0.7, 1),))
    assert shared_ranges([first, Certificate(0.4, 0.8, 0.1, None, 9)]) == ((0.4, 0.5), (0.7, 0.8))
