"""The RMSE and the regret below which no method can get from the new rows.

Units keep all that lies behind their rows, while the rest of their noise is drawn again. The variance of a unit's
effect over those draws is error for any prediction, and any choice for it loses either its mean gain or its mean loss.
A row may tell less than what lies behind it, so both are lower bounds.
"""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np

from scm.estimate import Estimate

_PRECISION = 0.005
"""No more units are drawn for a mean square once its standard error is this share of it."""

_REGRET_PRECISION = 0.015


def least_rmse(populations: Iterable[Iterable[np.ndarray]], *, crowded: bool) -> Estimate:
    """From the effects of each population's units, in each of several draws."""
    variances = (np.var(list(effects), axis=0, ddof=1) for effects in populations)
    variance = _mean(variances, _PRECISION, crowded)
    root = math.sqrt(variance.value)
    return Estimate.normal(root, variance.standard_error / (2 * root) if root else 0.0, variance.n)


def least_regret(populations: Iterable[Iterable[np.ndarray]], *, crowded: bool) -> Estimate:
    """From the changes in utility of each population's units, in each of many draws."""
    return _mean(map(_lesser_of_gain_and_loss, populations), _REGRET_PRECISION, crowded)


def _lesser_of_gain_and_loss(changes: Iterable[np.ndarray]) -> np.ndarray:
    gain = loss = np.zeros(())
    draws = 0
    for change in changes:
        gain = gain + np.maximum(change, 0)
        loss = loss + np.maximum(-change, 0)
        draws += 1
    return np.asarray(np.minimum(gain, loss) / draws)


def _mean(populations: Iterable[np.ndarray], precision: float, crowded: bool) -> Estimate:
    """Over as many populations as this precision needs. In a `crowded` one, units are not independent."""
    if crowded:
        return Estimate.of_mean([values.mean() for values in populations])
    drawn = []
    for values in populations:
        drawn.append(values)
        found = Estimate.of_mean(np.concatenate(drawn))
        if found.standard_error <= precision * found.value:
            break
    return found
