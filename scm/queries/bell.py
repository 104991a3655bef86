"""Probabilities under a normal distribution, for any condition."""

from __future__ import annotations

import numpy as np

from scm.queries.conditions import Between, Predicate

_REACH = 12.0
_CELLS = 2**22
_HALVINGS = 45


def chance(means: np.ndarray, spread: float, condition: object, predicate: Predicate) -> np.ndarray:
    """For each of `means`, the probability of a condition, which `predicate` tests."""
    from scipy.special import ndtr

    if isinstance(condition, Between):
        low = (condition.low - means) / spread
        high = (condition.high - means) / spread
        return np.asarray(np.where(low > 0, ndtr(-low) - ndtr(-high), ndtr(high) - ndtr(low)))
    points = 2**18 if len(means) == 1 else 2**12
    parts = np.array_split(means, len(means) * points // _CELLS + 1)
    return np.concatenate([_integrate(part, spread, predicate, points) for part in parts])


def slices(mean: float, spread: float, count: int = 20_000) -> np.ndarray:
    """The middles of `count` equally likely slices."""
    from scipy.special import ndtri

    return np.asarray(mean + spread * ndtri((np.arange(count) + 0.5) / count))


def _integrate(means: np.ndarray, spread: float, predicate: Predicate, points: int) -> np.ndarray:
    """Find on a grid where the predicate changes, close in on each such place, and add up the tails beyond them."""
    from scipy.special import ndtr

    grid = np.linspace(-_REACH, _REACH, points)
    holds = predicate((means[:, None] + spread * grid).ravel()).reshape(len(means), points)
    rows, cells = np.nonzero(holds[:, 1:] != holds[:, :-1])
    left = holds[rows, cells]
    low = grid[cells]
    high = grid[cells + 1]
    for _ in range(_HALVINGS if len(rows) else 0):
        middle = (low + high) / 2
        like_left = predicate(means[rows] + spread * middle) == left
        low = np.where(like_left, middle, low)
        high = np.where(like_left, high, middle)
    changes = np.where(left, -1, 1) * ndtr(-high)
    return np.asarray(np.clip(holds[:, 0] + np.bincount(rows, changes, len(means)), 0, 1))
