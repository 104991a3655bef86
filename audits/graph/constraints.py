"""The test of a graph's constraints other than independences. It stays valid when many cells are nearly empty.

With sampling weights, each count has a `dispersion`, which is its variance over its mean.
"""

from __future__ import annotations

import numpy as np
from scipy import special

from scm.bounds.ranges import Floats, Ints


def constraints_p_value(
    observed: Floats, fitted: Floats, counts: Floats, distributions: Ints, dispersion: Floats | None = None
) -> float:
    """The likelihood ratio test of a convex model that `fitted` some cells' `observed` shares.

    Only the constraints that bind count towards the degrees of freedom (Cox and Shi's conditional test). Their number
    is at most that of the free shares in the `distributions` that the fit moved, less those of any one of them, since
    the model allows each distribution on its own. Using that many errs towards not rejecting.

    With a `dispersion`, the statistic is divided by its mean along the direction of the misfit. That is Wald's test of
    one blend of the constraints, which cannot exceed his test of them all, so it errs the same way.
    """
    filled = counts > 0
    if (fitted[filled] <= 0).any():
        return 0.0
    statistic = 2 * float(counts[filled] @ np.log(observed[filled] / fitted[filled]))
    moved = np.unique(distributions[filled & (np.abs(fitted - observed) > 1e-9 * observed)])
    if statistic <= 0 or not len(moved):
        return 1.0
    if dispersion is not None:
        statistic /= np.average(dispersion, weights=_deviances(observed, fitted, counts, distributions))
    free = np.bincount(distributions[(distributions >= 0) & (fitted > 1e-12)], minlength=moved.max() + 1)[moved] - 1
    return float(special.chdtrc(max(free.sum() - free.max(), 1), statistic))


def _deviances(observed: Floats, fitted: Floats, counts: Floats, distributions: Ints) -> Floats:
    """Each cell's part in the misfit."""
    filled = counts > 0
    totals = np.bincount(distributions + 1, counts)[distributions + 1]
    expected = np.where(filled, counts * fitted / np.where(filled, observed, 1), totals * np.nan_to_num(fitted))
    return np.asarray(special.kl_div(counts, expected).clip(1e-300))
