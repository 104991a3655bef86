"""How strong an unmeasured confounder must be to explain a finding away (VanderWeele and Ding's E-value)."""

import math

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


def ratio_of_difference(deviations: float) -> float:
    """The risk ratio that stands for a difference between means of so many standard deviations."""
    return math.exp(RATIO_PER_DEVIATION * min(abs(deviations), 100))
