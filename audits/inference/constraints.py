"""Tests of what a model implies for a table of counts. Both stay valid when many cells are nearly empty."""

from __future__ import annotations

import math

import numpy as np
from scipy import special

from scm.bounds.ranges import Floats, Ints

_WELL_FILLED = 5
_UNSURPRISING = 0.1
_DRAWS_PER_HIT = 5
_BATCH = 250
_ENOUGH_HITS = 20


def constraints_p_value(observed: Floats, fitted: Floats, counts: Floats, distributions: Ints) -> float:
    """The likelihood ratio test of a convex model that `fitted` some cells' `observed` shares.

    Only the constraints that bind count towards the degrees of freedom (Cox and Shi's conditional test). Their number
    is at most that of the free shares in the `distributions` that the fit moved, less those of any one of them, since
    the model allows each distribution on its own. Using that many errs towards not rejecting.
    """
    filled = counts > 0
    if (fitted[filled] <= 0).any():
        return 0.0
    statistic = 2 * float(counts[filled] @ np.log(observed[filled] / fitted[filled]))
    moved = np.unique(distributions[filled & (np.abs(fitted - observed) > 1e-9 * observed)])
    if statistic <= 0 or not len(moved):
        return 1.0
    free = np.bincount(distributions[(distributions >= 0) & (fitted > 1e-12)], minlength=moved.max() + 1)[moved] - 1
    return float(special.chdtrc(max(free.sum() - free.max(), 1), statistic))


def independence_p_value(strata: Floats, rng: np.random.Generator, smallest: float) -> float:
    """Pearson's test that rows and columns are independent in each of the `strata`.

    Where expected counts are small, a low p-value must be confirmed by permutations, enough to get below `smallest`.
    """
    strata = np.rint(strata)
    rows = strata.sum(axis=2)
    columns = strata.sum(axis=1)
    freedom = np.maximum((rows > 0).sum(axis=1) - 1, 0) * np.maximum((columns > 0).sum(axis=1) - 1, 0)
    if not freedom.any():
        return 1.0
    strata, rows, columns = (each[freedom > 0] for each in (strata, rows, columns))
    expected = rows[:, :, None] * columns[:, None, :] / rows.sum(axis=1)[:, None, None]
    statistic = float(_pearson(strata, expected).sum())
    p_value = float(special.chdtrc(freedom.sum(), statistic))
    if p_value > _UNSURPRISING or expected[expected > 0].min() >= _WELL_FILLED:
        return p_value
    return max(p_value, _permuted(statistic, expected, math.ceil(_DRAWS_PER_HIT / smallest), rng))


def _pearson(counts: Floats, expected: Floats) -> Floats:
    return np.asarray(((counts - expected) ** 2 / np.where(expected > 0, expected, 1)).sum(axis=(-2, -1)))


def _permuted(statistic: float, expected: Floats, most: int, rng: np.random.Generator) -> float:
    """The share of tables with the same margins that look as dependent. It stops once that is plainly not small."""
    from scipy.stats import random_table

    hits = 0
    draws = 0
    while draws < most and hits < _ENOUGH_HITS:
        totals = np.zeros(_BATCH)
        for stratum in expected:
            filled = stratum[stratum.any(axis=1)][:, stratum.any(axis=0)]
            rows, columns = (np.rint(filled.sum(axis=axis)).astype(np.int64) for axis in (1, 0))
            totals += _pearson(
                np.asarray(random_table.rvs(rows, columns, size=_BATCH, random_state=rng), float), filled
            )
        hits += int((totals >= statistic - 1e-9).sum())
        draws += _BATCH
    return (hits + 1) / (draws + 1)
