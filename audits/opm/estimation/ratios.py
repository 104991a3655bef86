"""Ratios of estimates, and a change in the units that clinicians use."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

from audits.inference import rates
from scm.estimate import Estimate


@dataclass(frozen=True)
class NumberNeeded:
    """So many people's treatment must change for one better outcome (`to` is "treat") or one worse ("harm").

    `high` is infinite if the data allow no effect. They may then allow the opposite one too, for as few as `opposite`.
    """

    to: str
    value: float
    low: float
    high: float
    opposite: float = math.inf

    def to_dict(self) -> dict[str, object]:
        return {"to": self.to, "estimate": self.value, "low": self.low, "high": self.high, "opposite": self.opposite}


@dataclass(frozen=True)
class Trade:
    """The outcome `better` improves by `ratio` for each one by which the outcome `worse` worsens."""

    better: str
    worse: str
    ratio: Estimate

    def to_dict(self) -> dict[str, object]:
        return dict(vars(self))


def scaled(estimate: Estimate, factor: float) -> Estimate:
    """The estimate times a known, positive factor."""
    parts = (estimate.value, estimate.standard_error, estimate.low, estimate.high)
    value, error, low, high = (factor * each for each in parts)
    return Estimate(value, error, low, high, estimate.n, estimate.level)


def ratio_of(top: Estimate, bottom: Estimate, correlation: float) -> Estimate:
    """`top` over a positive `bottom`, by Fieller's method with each variance taken from a limit (Donner and Zou).

    The interval holds 0 exactly when that of `top` does. It has no limit on a side where `bottom` could be 0.
    """
    value = top.value / bottom.value
    variance = top.standard_error**2 + (value * bottom.standard_error) ** 2
    variance -= 2 * correlation * value * top.standard_error * bottom.standard_error
    low = _lower_limit(top, bottom, correlation)
    high = -_lower_limit(rates.negated(top), bottom, -correlation)
    return Estimate(value, math.sqrt(max(variance, 0)) / bottom.value, low, high, top.n, top.level)


def _lower_limit(top: Estimate, bottom: Estimate, correlation: float) -> float:
    """The ratio r below the estimate at which top - r * bottom has 0 as its own lower limit."""
    down = top.value - top.low
    reach = bottom.high - bottom.value if top.low >= 0 else bottom.value - bottom.low
    square = bottom.value**2 - reach**2
    linear = top.value * bottom.value - correlation * down * reach
    constant = top.value**2 - down**2
    root = math.sqrt(max(linear**2 - square * constant, 0))
    if top.low >= 0 < top.value and linear + root > 0:
        return constant / (linear + root)
    return (linear - root) / square if square > 0 else -math.inf


def risk_ratio(change: Estimate, before: Estimate, after: Estimate | None) -> Estimate | None:
    """After over before. It differs from 1 exactly when the `change` differs from 0. None if either is unknown."""
    if after is None or math.isnan(change.value + before.value + after.value) or before.value <= 0:
        return None
    product = change.standard_error * before.standard_error
    shared = after.standard_error**2 - before.standard_error**2 - change.standard_error**2
    correlation = min(max(shared / (2 * product), -1.0), 1.0) if product else 0.0
    excess = ratio_of(change, before, correlation)
    value, low, high = (max(1 + each, 0.0) for each in (excess.value, excess.low, excess.high))
    return replace(excess, value=value, low=low, high=high)


def number_needed(change: Estimate | None, good_outcome: int) -> NumberNeeded | None:
    """From the `change` among those whose treatment changes. Its interval is Altman's, which passes through infinity.

    >>> number_needed(Estimate(-0.02, 0.005, -0.04, -0.01, 100), good_outcome=0)
    NumberNeeded(to='treat', value=50.0, low=25.0, high=100.0, opposite=inf)
    """
    if change is None or math.isnan(change.value):
        return None
    benefit = change if good_outcome else rates.negated(change)
    size = benefit if benefit.value >= 0 else rates.negated(benefit)
    numbers = (1 / each if each > 0 else math.inf for each in (size.value, size.high, size.low, -size.low))
    return NumberNeeded("treat" if benefit.value >= 0 else "harm", *numbers)
