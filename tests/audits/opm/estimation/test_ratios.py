import numpy as np
import pytest
from pytest import approx

from audits.opm.estimation.ratios import number_needed, ratio_of, risk_ratio, scaled
from scm import Estimate


@pytest.mark.parametrize(("top", "correlation"), [(3, 0), (3, 0.6), (-2, -0.4), (0.5, 0.3), (-0.5, 0.3)])
def test_a_ratio_has_fiellers_limits(top, correlation):
    found = ratio_of(Estimate.normal(top, 0.5, 100), Estimate.normal(2, 0.4, 100), correlation)
    grid = np.linspace(-5, 5, 100_001)
    inside = grid[(top - 2 * grid) ** 2 <= 1.959964**2 * (0.25 - 0.4 * correlation * grid + 0.16 * grid**2)]
    assert (found.low, found.high) == approx((inside.min(), inside.max()), abs=1e-3)


def test_a_ratio_over_what_may_be_nothing_and_a_number_needed_through_infinity():
    ratio = ratio_of(Estimate.normal(3, 0.5, 100), Estimate.normal(0.5, 0.4, 100), 0)
    assert (0 < ratio.low < 6, ratio.high) == (True, np.inf)
    needed = number_needed(Estimate(0.01, 0.015, -0.02, 0.04, 100), good_outcome=0)
    assert (needed.to, needed.value, needed.low, needed.high, needed.opposite) == ("harm", 100, 25, np.inf, 50)


def test_a_ratios_error_is_the_delta_methods():
    found = ratio_of(Estimate.normal(3, 0.5, 100), Estimate.normal(2, 0.4, 100), 0.6)
    slopes = np.array([1 / 2, -3 / 4])
    assert found.standard_error**2 == approx(slopes @ [[0.25, 0.12], [0.12, 0.16]] @ slopes)


def test_a_risk_ratio_of_independent_arms_is_their_ratio_and_needs_a_risk_to_divide_by():
    before, after = Estimate.normal(0.3, 0.04, 100), Estimate.normal(0.2, 0.03, 100)
    change = Estimate.normal(-0.1, 0.05, 200)
    found, direct = risk_ratio(change, before, after), ratio_of(after, before, 0)
    assert (found.value, found.low, found.high) == approx((direct.value, direct.low, direct.high))
    assert risk_ratio(change, Estimate.normal(0, 0.01, 100), after) is None
    assert scaled(change, 1000).to_dict() == approx(Estimate.normal(-100, 50, 200).to_dict())
