"""The exact interval of a share. Wilson's is `scm.Estimate.of_share`."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

_TINY = 1e-9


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
