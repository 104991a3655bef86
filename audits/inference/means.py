"""Estimates with intervals, from a value for each row and a design."""

import math

import numpy as np

from audits.inference.design import Design
from audits.inference.rates import share_interval
from scm.estimate import Estimate, effective_size, normal_quantile


def from_influence(value: float, influence: np.ndarray, design: Design, level: float = 0.95) -> Estimate:
    """Any estimate, with Student's interval from each row's part in its error. One unit alone gives no limits."""
    if design.units < 2:
        return Estimate(float(value), math.inf, -math.inf, math.inf, design.units, level)
    error = math.sqrt(design.variance(influence))
    margin = design.quantile(level) * error
    return Estimate(float(value), error, float(value - margin), float(value + margin), design.units, level)


def mean(values: np.ndarray, design: Design, level: float = 0.95) -> Estimate:
    """The weighted mean of any values. Booleans are a rate, and get the interval of a `share`."""
    if values.dtype == bool:
        return share(values, design, level)
    value = float(np.average(values, weights=design.weights)) if design.n else math.nan
    return from_influence(value, design.shares * (values - value), design, level)


def share(values: np.ndarray, design: Design, level: float = 0.95) -> Estimate:
    """The weighted mean of values from 0 to 1, with an interval that keeps its width when events are few or none.

    It is Korn and Graubard's: the exact interval for as many independent rows as these are worth.
    """
    plain = mean(values.astype(float), design, level)
    if design.units < 2:
        return Estimate(plain.value, math.inf, 0.0, 1.0, design.units, level)
    value = min(max(plain.value, 0.0), 1.0)
    if plain.standard_error > 1e-12:
        rows = effective_size(design.shares)
        worth = min(value * (1 - value) / plain.standard_error**2, rows)
        worth *= (normal_quantile(level) / design.quantile(level)) ** 2
    else:
        # Rows that all agree say nothing of how alike a cluster's rows are, so each unit counts once.
        worth = design.worth
    low, high = share_interval(value, worth, level)
    return Estimate(value, plain.standard_error, float(low), float(high), design.units, level)


def shared_level(level: float, comparisons: int) -> float:
    """The level at which that many intervals all hold together (Bonferroni)."""
    return 1 - (1 - level) / max(comparisons, 1)
