"""Signs that clusters do more than widen an interval. Each is the chance of so clear a pattern if they do not."""

from __future__ import annotations

import math

import numpy as np
from scipy import special

from audits.inference.design import Design
from audits.opm.checks.balance import unevenness

FEWEST = 4
UNEVEN = 0.01


def size_chance(residuals: np.ndarray, design: Design) -> float:
    """Of a link between a cluster's size and its outcomes, which makes a mean over rows unlike one over clusters."""
    sizes = design.sizes
    means = design.means(residuals)
    if len(sizes) < FEWEST or not np.ptp(sizes):
        return 1.0
    logs = np.log(sizes) - np.log(sizes).mean()
    slope, variance = _slope(logs, means - means.mean(), Design(len(sizes)))
    return _chance(slope, variance, len(sizes) - 2)


def within_chance(
    surprises: np.ndarray, residuals: np.ndarray, design: Design, *, has_one_chance: bool
) -> float | None:
    """Of a gap between the effects within clusters and across them, where their shares treated differ.

    `surprises` is treatment less its chance. It is None if too few clusters have both arms. In a trial that
    `has_one_chance` for everyone, shares that differ are the sign by themselves.
    """
    mixed = int(np.count_nonzero(design.sums(surprises > 0) % design.sizes))
    if mixed < FEWEST:
        return None
    surprises = surprises - surprises.mean()
    uneven = unevenness(surprises, design.codes, Design(design.n))[1]
    if has_one_chance or uneven > UNEVEN:
        return uneven
    shares = design.by_row(design.means(surprises))
    means = design.by_row(design.means(residuals))
    across = _slope(shares, means - means.mean(), design)
    within = _slope(surprises - shares, residuals - means, design)
    return _chance(across[0] - within[0], across[1] + within[1], mixed - 2)


def _slope(inputs: np.ndarray, outputs: np.ndarray, design: Design) -> tuple[float, float]:
    """The slope between centred values, and its variance from leaving out one cluster at a time."""
    squares = design.sums(inputs**2)
    slope = float(inputs @ outputs / squares.sum())
    moves = design.sums(inputs * (outputs - slope * inputs)) / np.maximum(squares.sum() - squares, 1e-12)
    return slope, float(moves @ moves)


def _chance(gap: float, variance: float, freedom: int) -> float:
    if abs(gap) < 1e-12:
        return 1.0
    return float(2 * special.stdtr(freedom, -abs(gap) / math.sqrt(max(variance, 1e-300))))
