"""A test of independence in tables of counts, which stays valid when many cells are nearly empty.

With sampling weights, each count has a `dispersion`: its variance over its mean. A count divided by that varies like a
count of people. It may differ from cell to cell, as it does when the chance of being sampled depends on the outcome.
"""

from __future__ import annotations

import math

import numpy as np
from scipy import special

from scm.bounds.clock import timed
from scm.bounds.ranges import Floats

_WELL_FILLED = 5
_UNSURPRISING = 0.1
_DRAWS_PER_HIT = 5
_BATCH = 250
_ENOUGH_HITS = 20
_MOST_ROUNDS = 1_000


def independence_p_value(
    strata: Floats, rng: np.random.Generator, smallest: float, dispersion: Floats | None = None
) -> float:
    """Pearson's test that rows and columns are independent in each of the `strata`.

    Where expected counts are small, a low p-value must be confirmed by permutations, enough to get below `smallest`.
    """
    if dispersion is None:
        strata = np.rint(strata)
    freedom = np.maximum(strata.any(axis=2).sum(axis=1) - 1, 0) * np.maximum(strata.any(axis=1).sum(axis=1) - 1, 0)
    if not freedom.any():
        return 1.0
    strata = strata[freedom > 0]
    expected = _independent(strata)
    if dispersion is not None:
        strata = strata / dispersion[freedom > 0]
        expected = _fitted_to(strata, expected / dispersion[freedom > 0])
    statistic = float(_pearson(strata, expected).sum())
    p_value = float(special.chdtrc(freedom.sum(), statistic))
    if p_value > _UNSURPRISING or expected[expected > 0].min() >= _WELL_FILLED:
        return p_value
    people = np.maximum(np.rint(strata), strata > 0)
    return max(p_value, _permuted(statistic, _independent(people), math.ceil(_DRAWS_PER_HIT / smallest), rng))


def _independent(strata: Floats) -> Floats:
    rows = strata.sum(axis=2, keepdims=True)
    return np.asarray(rows * strata.sum(axis=1, keepdims=True) / rows.sum(axis=1, keepdims=True))


def _fitted_to(strata: Floats, start: Floats) -> Floats:
    """The tables with the margins of `strata` and the odds ratios of `start`, by iterative proportional fitting."""
    fitted = start
    for _ in timed(range(_MOST_ROUNDS)):
        last = fitted
        for axis in (1, 2):
            margin = fitted.sum(axis=axis, keepdims=True)
            fitted = fitted * strata.sum(axis=axis, keepdims=True) / np.where(margin > 0, margin, 1)
        if np.allclose(fitted, last, rtol=1e-7, atol=0):
            break
    return fitted


def _pearson(counts: Floats, expected: Floats) -> Floats:
    return np.asarray(((counts - expected) ** 2 / np.where(expected > 0, expected, 1)).sum(axis=(-2, -1)))


def _permuted(statistic: float, expected: Floats, most: int, rng: np.random.Generator) -> float:
    """The share of tables with the same margins that look as dependent. It stops once that is plainly not small."""
    from scipy.stats import random_table

    hits = 0
    draws = 0
    while draws < most and hits < _ENOUGH_HITS:
        totals = np.zeros(_BATCH)
        for stratum in timed(expected):
            filled = stratum[stratum.any(axis=1)][:, stratum.any(axis=0)]
            rows, columns = (np.rint(filled.sum(axis=axis)).astype(np.int64) for axis in (1, 0))
            totals += _pearson(
                np.asarray(random_table.rvs(rows, columns, size=_BATCH, random_state=rng), float), filled
            )
        hits += int((totals >= statistic - 1e-9).sum())
        draws += _BATCH
    return (hits + 1) / (draws + 1)
