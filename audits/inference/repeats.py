"""One estimate from repeats of a procedure that splits the same rows at random."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from scm.estimate import Estimate, normal_quantile

SETTLED = 4
"""An interval's limit is clearly on its side of 0 when this many standard errors of the repeats lie between."""


def pooled(repeats: Sequence[Estimate]) -> Estimate:
    """The mean of the repeats. Its variance is the mean of theirs, plus the variance between them."""
    first = repeats[0]
    if len(repeats) == 1:
        return first
    values, errors, lows, highs = np.array(
        [(each.value, each.standard_error, each.low, each.high) for each in repeats]
    ).T
    if np.isnan(values).any():
        return replace(first, value=math.nan, standard_error=math.inf, low=float(lows.min()), high=float(highs.max()))
    value = float(values.mean())
    between = float(values.var(ddof=1))
    extra = normal_quantile(first.level) ** 2 * between
    below = math.sqrt(np.mean((values - lows) ** 2) + extra)
    above = math.sqrt(np.mean((highs - values) ** 2) + extra)
    error = math.sqrt(np.mean(errors**2) + between)
    return Estimate(value, error, value - below, value + above, first.n, first.level)


def is_settled(repeats: Sequence[Estimate]) -> bool:
    """Whether more repeats could hardly change whether the pooled interval holds 0."""
    estimate = pooled(repeats)
    if math.isnan(estimate.value) or len(repeats) < 2:
        return True
    wobble = float(np.std([each.value for each in repeats], ddof=1)) / math.sqrt(len(repeats))
    return min(abs(estimate.low), abs(estimate.high)) >= SETTLED * wobble
