"""People who share a score may share more than that, so that their mean lies off the curve however many they are.

Each score's own deviation is then a random effect (Lee and Card), with DerSimonian and Laird's variance.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special

from audits.cutoff.sample import ROUNDING, Sample
from audits.cutoff.ties import SHARED, run_starts

SCORES = 20
"""Scatter is judged on at least so many different scores on each side, if it has them."""
TERMS = 4
"""The smooth curve is a cubic on each side, or has more terms where they clearly fit better."""
MOST_TERMS = 8
CLEARLY_BETTER = 0.01
BY_CHANCE = 0.05
"""Scatter counts if noise alone would give as much with less than this chance."""
POOLED = 100
"""A score's noise is that of its own people, and of the scores that hold the next so many on either hand."""
NEAREST = 3
"""The noise at the threshold is that of so many scores on each side."""
LEAST_NOISE = 0.1
"""It is at least this share of the side's, since a stretch without events shows none."""


@dataclass(frozen=True, eq=False)
class Means:
    """One side's scores, the `people` at each, their mean `values`, and the `noise` variance of those means."""

    position: np.ndarray
    people: np.ndarray
    values: np.ndarray
    noise: np.ndarray

    @classmethod
    def of(cls, sample: Sample, side: slice, fewest: int = 1) -> Means:
        """Of the scores that at least `fewest` people have."""
        position = sample.position[side]
        edges = np.append(run_starts(position), len(position))
        kept = np.flatnonzero(np.diff(edges) >= fewest)
        starts, stops = edges[kept], edges[kept + 1]
        people = stops - starts
        if not len(kept):
            return cls(position[:0], people, sample.values[:0], sample.values[:0])
        values, squares = sample.values[side] - sample.values[side][0], sample.noise[side] ** 2
        first = np.searchsorted(position, position[np.maximum(starts - POOLED, 0)])
        last = np.searchsorted(position, position[np.minimum(stops + POOLED, len(position)) - 1], "right")
        pooled = _means(squares, first, last)
        least = np.maximum(LEAST_NOISE * squares.mean(axis=0), (ROUNDING * np.ptp(values, axis=0)) ** 2)
        return cls(position[starts], people, _means(values, starts, stops), np.maximum(pooled, least) / people[:, None])

    def at(self, which: np.ndarray) -> Means:
        return Means(self.position[which], self.people[which], self.values[which], self.noise[which])

    def powers(self, terms: int = TERMS) -> np.ndarray:
        centred = self.position - self.position.mean()
        return np.vander(centred / np.abs(centred).max(), terms)

    def smooth_curve(self, column: int) -> tuple[np.ndarray, float]:
        """The basis of a curve through the standardised means, and its misfit. A steep S is not taken for scatter."""
        root = self.noise[:, column] ** -0.5
        standard = root * self.values[:, column]

        def fit(terms: int) -> tuple[np.ndarray, float]:
            basis = np.linalg.qr(root[:, None] * self.powers(terms))[0]
            return basis, float(np.sum((standard - basis @ (basis.T @ standard)) ** 2))

        basis, misfit = fit(TERMS)
        for terms in range(TERMS + 1, min(MOST_TERMS, len(root) - 3) + 1):
            richer, less = fit(terms)
            added, left = terms - basis.shape[1], len(root) - terms
            if (misfit - less) * left > special.fdtri(added, left, 1 - CLEARLY_BETTER) * added * less:
                basis, misfit = richer, less
        return basis, misfit


@dataclass(frozen=True, eq=False)
class Scatter:
    """For each column, the `variance` of a score's own deviation, its `freedom`, and the `p_value` of none."""

    variance: np.ndarray
    freedom: np.ndarray
    p_value: np.ndarray

    @classmethod
    def of(cls, sides: list[Means]) -> Scatter:
        """How far these means lie from a curve on each side, beyond their noise.

        Deviations are taken to grow with people's own noise, as those of a risk do. They are given at the threshold.
        """
        misfit, freedom, precision = np.zeros((3, sides[0].values.shape[1]))
        for side in sides:
            if len(side.people) <= TERMS:
                continue
            for column in np.flatnonzero(side.noise.all(axis=0)).tolist():
                basis, squares = side.smooth_curve(column)
                misfit[column] += squares
                freedom[column] += len(basis) - basis.shape[1]
                precision[column] += side.people @ (1 - np.sum(basis**2, axis=1))
        variance = np.divide(misfit - freedom, precision, out=np.zeros(len(misfit)), where=misfit > freedom)
        if variance.any():
            nearest = [side.at(np.argsort(np.abs(side.position))[:NEAREST]) for side in sides]
            variance *= np.vstack([each.noise * each.people[:, None] for each in nearest]).mean(axis=0)
        freedom = np.maximum(freedom, 1)
        return cls(variance, freedom, special.chdtrc(freedom, misfit))

    @property
    def clear(self) -> np.ndarray:
        """The variance where chance does not explain it, and otherwise 0."""
        return np.where(self.p_value < BY_CHANCE, self.variance, 0)


def surroundings(sample: Sample, bandwidth: float) -> Sample:
    """The rows in which scores are compared with their neighbours."""
    return sample.within(max(bandwidth, sample.reach(SCORES)))


def find_scatter(sample: Sample, bandwidth: float) -> Scatter:
    """That of the shared scores around the threshold. The two ends may gather all beyond, and do not count."""
    wide = surroundings(sample, bandwidth)
    sides = [Means.of(wide, side, SHARED) for side in wide.sides]
    return Scatter.of([side.at(~np.isin(side.position, sample.position[[0, -1]])) for side in sides])


def by_score(near: Sample, weights: np.ndarray) -> np.ndarray:
    """The sum of the weights at each different score."""
    return np.add.reduceat(weights, run_starts(near.position))


def _means(values: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    totals = np.zeros((len(values) + 1, values.shape[1]), order="F")
    np.cumsum(values, axis=0, out=totals[1:])
    return np.asarray((totals[stops] - totals[starts]) / (stops - starts)[:, None])
