"""How strong an unmeasured confounder must be to explain a finding away (VanderWeele and Ding's E-value)."""

import math

from scm.estimate import Estimate

RATIO_PER_DEVIATION = 0.91
"""A difference of d standard deviations is taken for a risk ratio of exp(0.91 d)."""


def e_value(ratio: float) -> float:
    """The least risk ratio, with both treatment and outcome, at which a confounder could produce this risk ratio.

    >>> round(e_value(3.9), 2), e_value(1)
    (7.26, 1.0)
    """
    if ratio <= 0:
        return math.inf
    ratio = max(ratio, 1 / ratio)
    return ratio + math.sqrt(ratio * (ratio - 1))


def risk_ratio(higher: Estimate, lower: Estimate, error: float) -> tuple[float, float]:
    """The ratio of two risks, and its lower limit, which is at least 1. `error` is that of their difference.

    The limits of both risks are combined on the scale of logarithms (Zou and Donner), so a rare risk counts in full.
    """
    if min(higher.value, lower.high) <= 0:
        return 1.0, 1.0
    if min(lower.value, higher.low) <= 0:
        return higher.value / lower.value if lower.value > 0 else math.inf, max(higher.low / lower.high, 1.0)
    down = math.log(higher.value / higher.low)
    up = math.log(lower.high / lower.value)
    product = higher.standard_error * lower.standard_error
    shared = higher.standard_error**2 + lower.standard_error**2 - error**2
    correlation = min(max(shared / (2 * product), -1.0), 1.0) if product else 0.0
    ratio = higher.value / lower.value
    return ratio, max(ratio * math.exp(-math.sqrt(max(down**2 + up**2 - 2 * correlation * down * up, 0))), 1.0)


def ratio_of_difference(deviations: float) -> float:
    """The risk ratio that stands for a difference between means of so many standard deviations."""
    return math.exp(RATIO_PER_DEVIATION * min(abs(deviations), 100))
