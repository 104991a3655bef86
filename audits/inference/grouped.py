"""Intervals for held-out figures. Identical rows are one piece of evidence, so the unit is their group."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from scm.estimate import Estimate

RESAMPLES = 1000


def grouped_share(values: np.ndarray, groups: np.ndarray) -> Estimate:
    """The true share, with Wilson's interval for as many independent rows as the groups are worth."""
    if not values.size:
        return Estimate(math.nan, math.nan, 0.0, 1.0, 0)
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    share = float(values.mean())
    variance = np.square(np.bincount(group, values - share)).sum() / values.size**2
    worth = share * (1 - share) / variance if variance > 1e-20 else values.size**2 / np.square(sizes).sum()
    rows = int(np.clip(round(worth), 1, values.size))
    return replace(Estimate.of_share(share * rows, rows), value=share, n=sizes.size)


def ratio(top: Estimate, bottom: Estimate, value: float) -> Estimate:
    """`value`, a ratio of two shares, with an interval built from theirs on the logarithmic scale."""
    n = top.n + bottom.n
    if not (top.value > 0 and bottom.value > 0):
        return Estimate(value, math.nan, top.low / bottom.high, top.high / bottom.low if bottom.low else math.inf, n)
    down = math.hypot(math.log(top.value / top.low), math.log(bottom.high / bottom.value))
    up = math.hypot(math.log(top.high / top.value), math.log(bottom.value / bottom.low))
    error = value * math.hypot(top.standard_error / top.value, bottom.standard_error / bottom.value)
    return Estimate(value, error, value * math.exp(-down), value * math.exp(up), n)


def bootstrap(
    statistics: Callable[[np.ndarray], dict[str, float]], groups: np.ndarray, seed: int, resamples: int = RESAMPLES
) -> dict[str, Estimate]:
    """Percentile intervals for the `statistics` of the rows at some positions. All share each resample of groups."""
    kinds, group = np.unique(groups, return_inverse=True)
    rng, rows = np.random.default_rng(seed), np.arange(groups.size)
    counts = (np.bincount(rng.integers(kinds.size, size=kinds.size), minlength=kinds.size) for _ in range(resamples))
    draws = np.array([list(statistics(np.repeat(rows, count[group])).values()) for count in counts])
    lows, highs = np.quantile(draws, [0.025, 0.975], axis=0)
    return {
        name: Estimate(value, float(error), float(low), float(high), kinds.size)
        for (name, value), error, low, high in zip(
            statistics(rows).items(), draws.std(axis=0), lows, highs, strict=True
        )
    }
