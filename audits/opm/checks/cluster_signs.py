"""Signs that clusters do more than widen an interval. Each is the chance of so clear a pattern if they do not."""

from __future__ import annotations

import math

import numpy as np
from scipy import special

from audits.inference.design import Design
from audits.opm.checks.balance import unevenness

FEWEST = 4
UNEVEN = 0.01


def size_chance(residuals: np.ndarray, clusters: np.ndarray) -> float:
    """Of a link between a cluster's size and its outcomes, which makes a mean over rows unlike one over clusters."""
    clusters = np.unique(clusters, return_inverse=True)[1]
    sizes = np.bincount(clusters)
    means = np.bincount(clusters, residuals) / sizes
    if len(sizes) < FEWEST or not np.ptp(sizes):
        return 1.0
    logs = np.log(sizes) - np.log(sizes).mean()
    slope, variance = _slope(logs, means - means.mean(), np.arange(len(sizes)))
    return _chance(slope, variance, len(sizes) - 2)


def within_chance(
    surprises: np.ndarray, residuals: np.ndarray, clusters: np.ndarray, *, has_one_chance: bool
) -> float | None:
    """Of a gap between the effects within clusters and across them, where their shares treated differ.

    `surprises` is treatment less its chance. It is None if too few clusters have both arms. In a trial that
    `has_one_chance` for everyone, shares that differ are the sign by themselves.
    """
    clusters = np.unique(clusters, return_inverse=True)[1]
    sizes = np.bincount(clusters)
    mixed = int(np.count_nonzero(np.bincount(clusters, surprises > 0) % sizes))
    if mixed < FEWEST:
        return None
    surprises = surprises - surprises.mean()
    uneven = unevenness(surprises, clusters, Design(len(clusters)))[1]
    if has_one_chance or uneven > UNEVEN:
        return uneven
    shares = (np.bincount(clusters, surprises) / sizes)[clusters]
    means = (np.bincount(clusters, residuals) / sizes)[clusters]
    across = _slope(shares, means - means.mean(), clusters)
    within = _slope(surprises - shares, residuals - means, clusters)
    return _chance(across[0] - within[0], across[1] + within[1], mixed - 2)


def _slope(inputs: np.ndarray, outputs: np.ndarray, clusters: np.ndarray) -> tuple[float, float]:
    """The slope between centred values, and its variance from leaving out one cluster at a time."""
    squares = np.bincount(clusters, inputs**2)
    slope = float(inputs @ outputs / squares.sum())
    moves = np.bincount(clusters, inputs * (outputs - slope * inputs)) / np.maximum(squares.sum() - squares, 1e-12)
    return slope, float(moves @ moves)


def _chance(gap: float, variance: float, freedom: int) -> float:
    if abs(gap) < 1e-12:
        return 1.0
    return float(2 * special.stdtr(freedom, -abs(gap) / math.sqrt(max(variance, 1e-300))))
