"""Confidence intervals for bounds that are maxima and minima of shares.

Such bounds are too narrow on average in a sample, because a maximum picks up lucky errors, and the plain bootstrap
misses most of that. At a tie the bias falls with the root of the sample size. So the extra bias that half the sample
shows is (sqrt 2 - 1) times the bias of the whole, and the halves also vary as the whole sample does.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np
from scipy import special

from scm.bounds.ranges import Floats
from scm.estimate import normal_quantile

_BIAS_FACTOR = 1.5 / (math.sqrt(2) - 1)
"""Half as much again as the bias, because its estimate has an error of its own."""

_INWARD = np.array([1.0, -1.0])


def extra_people(level: float) -> float:
    """How many people of a kind a sample may miss altogether at this level, as in Wilson's interval."""
    return normal_quantile(level) ** 2


def bounds_margins(
    ends: Callable[[Sequence[Floats]], Floats],
    tables: Sequence[Floats],
    tilted: Sequence[Sequence[Floats]],
    level: float,
    draws: int,
    rng: np.random.Generator,
) -> Floats:
    """How far to widen each end. `ends(tables)` has a row for each quantity: its lower bound, then its upper bound.

    The `tilted` tables have `extra_people` of unfavourable kinds. They give the interval its width where a count is 0
    and resampling shows no variation. For a single share the result is close to Wilson's interval.
    """
    whole = ends(tables)
    counts = [np.rint(table).astype(np.int64) for table in tables]
    halves = np.array([ends([_half(each, rng) for each in counts]) for _ in range(draws)])
    inward = (halves - whole) * _INWARD
    bias = _BIAS_FACTOR * inward.mean(axis=0).clip(0)
    # Halves that fall outward, as when a cell empties, count as variation.
    variance = inward.var(axis=0) + inward.mean(axis=0).clip(max=0) ** 2
    spread = special.stdtrit(draws - 1, 0.5 + level / 2) * np.sqrt(variance)
    shift = np.max([(whole - ends(each)) * _INWARD for each in tilted], axis=0).clip(0)
    return np.asarray(bias + shift / 2 + np.hypot(spread, shift / 2))


def _half(counts: np.ndarray, rng: np.random.Generator) -> Floats:
    return np.asarray(rng.binomial(counts, 0.5), float)
