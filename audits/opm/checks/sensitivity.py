"""How strong an unmeasured confounder must be to explain a finding away (VanderWeele and Ding's E-value)."""

import math

import numpy as np

from audits.inference import rates
from audits.opm.estimation.draw import SECOND
from audits.opm.estimation.repeats import Repeats
from audits.opm.outcome import Aim, Outcome
from scm.estimate import Estimate

RATIO_PER_DEVIATION = 0.91
"""A difference of d standard deviations is taken for a risk ratio of exp(0.91 d)."""


def e_values_of(repeats: Repeats, aim: Aim, group: str | None) -> tuple[float, float] | None:
    """Those of the outcome on which the verdict rests, in the `group` "gained" or "lost", or else in all who change."""
    figures = repeats.figures
    change = group or "changed_group"
    prefix = ""
    if aim.competing_is is not None and rates.direction(figures[change], aim.good_outcome) >= 0:
        is_harmed = rates.direction(figures[SECOND + change], aim.good_second) < 0
        prefix = SECOND if aim.add_up or is_harmed else ""
    before, after = (figures[f"{prefix}{group or 'changed'}_{when}"] for when in ("before", "after"))
    return e_values(repeats.typical.estimator.study.outcome, before, after, figures[prefix + change])


def e_values(outcome: Outcome, before: Estimate, after: Estimate, change: Estimate) -> tuple[float, float] | None:
    """For the change among those who change, from `before` to `after`, and for its limit nearer to no effect."""
    if math.isnan(change.value):
        return None
    nearest = min(max(change.low, 0.0), change.high)
    if outcome.numeric:
        spread = float(np.nanstd(outcome.values))
        ratio, limit = (ratio_of_difference(size / spread) for size in (change.value, nearest))
    else:
        lower, higher = sorted((before, after), key=lambda each: each.value)
        ratio, limit = risk_ratio(higher, lower, change.standard_error)
    return e_value(ratio), e_value(limit) if nearest else 1.0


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
