"""Intervals for what is not a mean: a ratio of two shares, and any statistic of rows that come in groups."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from scm.estimate import Estimate

RESAMPLES = 1000


def ratio(top: Estimate, bottom: Estimate, value: float) -> Estimate:
    """`value`, a ratio of two independent shares, with an interval built from theirs on the logarithmic scale."""
    n = top.n + bottom.n
    if not (top.low > 0 and bottom.low > 0):
        high = top.high / bottom.low if bottom.low else math.inf
        return Estimate(value, math.nan, top.low / bottom.high, high, n)
    down = math.hypot(math.log(top.value / top.low), math.log(bottom.high / bottom.value))
    up = math.hypot(math.log(top.high / top.value), math.log(bottom.value / bottom.low))
    error = value * math.hypot(top.standard_error / top.value, bottom.standard_error / bottom.value)
    return Estimate(value, error, value * math.exp(-down), value * math.exp(up), n)


def bootstrap(
    statistics: Callable[[np.ndarray], dict[str, float]], groups: np.ndarray, seed: int, resamples: int = RESAMPLES
) -> dict[str, Estimate]:
    """Percentile intervals for the `statistics` of the rows at some positions. All share each resample of groups."""
    kinds, group = np.unique(groups, return_inverse=True)
    rng = np.random.default_rng(seed)
    rows = np.arange(groups.size)
    draws = []
    for _ in range(resamples):
        copies = np.bincount(rng.integers(kinds.size, size=kinds.size), minlength=kinds.size)
        draws.append(list(statistics(np.repeat(rows, copies[group])).values()))
    estimates = {}
    for (name, value), drawn in zip(statistics(rows).items(), np.transpose(draws), strict=True):
        low, high = np.quantile(drawn, [0.025, 0.975])
        estimates[name] = Estimate(value, float(drawn.std()), float(low), float(high), kinds.size)
    return estimates
