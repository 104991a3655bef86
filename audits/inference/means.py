"""Estimates with intervals, from a value for each row and a design."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from audits.inference.design import Design
from scm.estimate import Estimate, effective_size, normal_quantile

_TINY = 1e-9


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


def share_interval(mean: ArrayLike, n: ArrayLike, level: float = 0.95) -> tuple[np.ndarray, np.ndarray]:
    """Clopper and Pearson's interval. Losses between 0 and 1 vary less than coin flips, so for them it errs wide.

    Neither the count nor `n` need be whole, so `n` may be an effective size.
    """
    size = np.asarray(n, float)
    ones = np.clip(np.asarray(mean, float), 0, 1) * size
    zeros = size - ones
    tail = (1 - level) / 2
    low = special.betaincinv(np.maximum(ones, _TINY), zeros + 1, tail)
    high = special.betaincinv(ones + 1, np.maximum(zeros, _TINY), 1 - tail)
    return np.where(ones > 0, low, 0.0), np.where(zeros > 0, high, 1.0)


def squared_margin(variance: float, lean: float, quantile: float, normal: float) -> float:
    """The square of the distance d at which d² is Student's squared margin plus normal² times the variance's growth."""
    half = normal**2 * lean / 2
    return (half + math.sqrt(quantile**2 * variance + half**2)) ** 2
