"""Policies that a score informs: whom a threshold treats, and which threshold treats a given share."""

import math
from numbers import Real

import numpy as np

from scm.errors import InputError, check_choice, check_share


def check_policy(treat: str, threshold: object, share: object) -> None:
    """Refuse anything but a side and exactly one of a threshold and a share."""
    check_choice("treat", treat, ("above", "below"))
    if (threshold is None) == (share is None):
        raise InputError("Give exactly one of a threshold (--threshold) and the share of people to treat (--share).")
    if share is not None:
        check_share("The share of people to treat (--share)", share)
    elif not isinstance(threshold, Real) or not math.isfinite(threshold):
        raise InputError(f"The threshold must be a finite number, not {threshold!r}.")


def treats(score: np.ndarray, threshold: float | np.ndarray, treat: str) -> np.ndarray:
    """Who is treated: "above" treats score > threshold, and "below" treats score <= threshold."""
    return score > threshold if treat == "above" else score <= threshold


def threshold_for_share(score: np.ndarray, share: float, treat: str, weights: np.ndarray | None = None) -> float:
    """The threshold that treats the share nearest to `share`, the smaller of two equally near. Ties are never split.

    >>> threshold_for_share(np.array([1.0, 2.0, 3.0, 4.0]), 0.75, "below")
    3.0
    """
    levels, codes = np.unique(score, return_inverse=True)
    below = np.concatenate([[0], np.cumsum(np.bincount(codes, weights))])
    treated = below / below[-1] if treat == "below" else 1 - below / below[-1]
    miss = np.abs(treated - share)
    best = int(np.argmin(np.where(miss <= miss.min() + 1e-12, treated, np.inf)))
    return float(levels[best - 1]) if best else float(levels[0]) - max(abs(float(levels[0])), 1.0) * 1e-6
