"""Rates and their differences, with intervals that keep their width when events are few.

Intervals are combined by recovering each side's variance from its limits (Newcombe's square-and-add method).
"""

import math
from dataclasses import replace

import numpy as np

from audits.inference.means import share_interval
from scm.estimate import Estimate
from scm.moved import keep_former_names

EXACT_BELOW = 5
"""With fewer events or non-events than this, a rate gets Clopper and Pearson's interval instead of Wilson's."""

FEW_EVENTS = 10
"""With fewer events or non-events than this, a variance estimated from them is not trusted alone."""


def rate_among(share: float, size: float, level: float) -> Estimate:
    """A share of so many independent rows. Neither their number nor that of the events need be whole."""
    events = share * size
    error = math.sqrt(share * (1 - share) / size)
    if min(events, size - events) >= EXACT_BELOW - 1e-6:
        wilson = Estimate.of_share(events, size, level)
        low, high = wilson.low, wilson.high
    else:
        low, high = map(float, share_interval(share, size, level))
    return Estimate(share, error, low, high, int(size), level)


def is_thin(estimate: Estimate, fewest: int = FEW_EVENTS) -> bool:
    """Whether a rate rests on fewer than `fewest` events, or non-events."""
    if not 0 < estimate.value < 1:
        return True
    size = estimate.value * (1 - estimate.value) / estimate.standard_error**2
    return size * min(estimate.value, 1 - estimate.value) < fewest - 1e-6


def negated(estimate: Estimate, origin: float = 0.0) -> Estimate:
    """`origin` minus the estimate."""
    return replace(estimate, value=origin - estimate.value, low=origin - estimate.high, high=origin - estimate.low)


def total(*terms: Estimate) -> Estimate:
    """The sum of independent estimates. If one has no value, neither has the sum, and their limits simply add."""
    value = sum(each.value for each in terms)
    error = math.hypot(*(each.standard_error for each in terms))
    if math.isnan(value):
        low = sum(each.low for each in terms)
        high = sum(each.high for each in terms)
    else:
        low = value - math.hypot(*(each.value - each.low for each in terms))
        high = value + math.hypot(*(each.high - each.value for each in terms))
    return Estimate(value, error, low, high, sum(each.n for each in terms), terms[0].level)


def difference(after: Estimate, before: Estimate, *, correlation: float = 0.0) -> Estimate:
    """After minus before, from independent rows unless their errors have a `correlation`."""
    apart = total(after, negated(before))
    if not correlation or math.isnan(apart.value):
        return apart

    def combined(first: float, second: float) -> float:
        return math.sqrt(max(first**2 + second**2 - 2 * correlation * first * second, 0))

    low = apart.value - combined(after.value - after.low, before.high - before.value)
    high = apart.value + combined(after.high - after.value, before.value - before.low)
    return replace(apart, standard_error=combined(after.standard_error, before.standard_error), low=low, high=high)


def direction(change: Estimate, good_outcome: int) -> int:
    """1 if the whole interval of a change in P(Y = 1) is for the better, -1 if for the worse, and otherwise 0."""
    moved = (change.low > 0) - (change.high < 0)
    return moved if good_outcome else -moved


def at_least_as_wide(estimate: Estimate, other: Estimate) -> Estimate:
    """The estimate, with limits at least as far from its value as the other's are from its own."""
    if math.isnan(estimate.value) or math.isnan(other.value):
        return estimate
    low = min(estimate.low, estimate.value - (other.value - other.low))
    high = max(estimate.high, estimate.value + (other.high - other.value))
    return replace(estimate, low=low, high=high)


def clipped(estimate: Estimate, least: float, most: float) -> Estimate:
    """The estimate, kept within what is possible."""
    value, low, high = np.clip([estimate.value, estimate.low, estimate.high], least, most).tolist()
    return replace(estimate, value=value, low=low, high=high)


keep_former_names(__name__)
