"""How far a mean's interval must lean, where a few large values or rare events make up the mean.

A sample that happens to lack them has both a low mean and a low variance, so Student's interval fails on that side.
Wilson's interval mends this for a rate by letting the variance grow with the mean. Here the same is done for any
outcome, with the variance growing by the third moment over the second, which is 1 - 2p for a rate.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from audits.inference.design import Design
from audits.inference.rates import FEW_EVENTS

ONE_ARM = 0.1
"""A cluster's luck counts against one arm when less than this share of its rows is in the other."""


@dataclass(frozen=True, eq=False)
class Skew:
    """What a whole study shows of an outcome's shape, which a small part of it cannot.

    `slope` is how fast one row's variance grows with its mean, and is 0 unless the skew is clear. `alike` is the
    correlation within clusters, as far as these belong to one arm. `values` are the outcomes, NaN where unknown.
    """

    slope: float
    alike: float
    values: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, predictions: np.ndarray | float, arms: np.ndarray, design: Design) -> Skew:
        """From the `values`, NaN where unknown, less their `predictions` and the mean of each of two `arms`."""
        known = ~np.isnan(values)
        residuals = (values - predictions)[known]
        arms = arms[known].astype(np.intp)
        residuals -= (np.bincount(arms, residuals) / np.maximum(np.bincount(arms), 1))[arms]
        unit = float(np.abs(residuals).max()) or 1.0
        residuals /= unit
        squares = residuals * residuals
        variance = float(squares.mean())
        third = float(squares @ residuals) / len(residuals)
        if abs(third) <= 2 * math.sqrt(6 / len(residuals)) * variance**1.5:
            return cls(0.0, 0.0, values)
        alike = _alike(residuals, arms, design.rows(known)) if design.clusters else 0.0
        return cls(unit * third / variance, alike, values)

    def leans(self, shares: np.ndarray, pulls: np.ndarray) -> tuple[float, float]:
        """How fast the variance of a weighted mean grows as that mean falls, and as it rises.

        `shares` is each row's share of the weight and `pulls` each cluster's. The luck of clusters multiplies a
        skewed outcome, so its variance grows twice as fast.
        """
        rows = float(shares @ shares)
        lean = self.slope * (rows + 2 * self.alike * max(float(pulls @ pulls) - rows, 0))
        own = self.values[shares > 0]
        usual = np.median(own[: 2 * FEW_EVENTS + 1])
        if np.count_nonzero(own != usual) >= min(FEW_EVENTS, len(own) / 2):
            return -lean, lean
        # Values that nearly all agree could have gone either way that the rest of the study does.
        return max(-lean, rows * _reach(usual - self.values)), max(lean, rows * _reach(self.values - usual))


def _reach(distances: np.ndarray) -> float:
    """The typical size of the positive distances, each weighted by its part in their variance."""
    beyond = distances[distances > 0]
    return float(np.average(beyond, weights=(beyond / beyond.max()) ** 2)) if len(beyond) else 0.0


def _alike(residuals: np.ndarray, arms: np.ndarray, design: Design) -> float:
    correlation = design.covariance_within(residuals) / float(np.mean(residuals**2))
    shares = design.means(arms)
    in_one_arm = float(design.sizes @ (np.minimum(shares, 1 - shares) < ONE_ARM)) / design.n
    return min(max(correlation, 0.0), 1.0) * in_one_arm
