"""People in the order of their scores, on the two sides of a threshold, and polynomials fitted to one side."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from audits.cutoff.ties import main_scores, run_starts
from audits.inference.design import Design

NEIGHBOURS = 3
WELL_POSED = 1e8
"""Up to this condition number the normal equations are solved, which is quick. Beyond it they lose digits."""
ROUNDING = 1e-9
"""Distances that differ by less than this share are the same, so that a score's unit changes nothing."""


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows sorted by `position`, the distance from the threshold, which is positive on the treated side.

    The first `split` rows are on the untreated side. `values` has a column for each thing that may jump, and `raw` has
    them before any adjustment. `noise` is each value less those of its neighbours. `is_rate` marks columns of 0 and 1.
    `overfit` is the factor by which variances must grow for the covariates that were fitted.
    """

    position: np.ndarray
    split: int
    values: np.ndarray
    raw: np.ndarray
    noise: np.ndarray
    is_rate: np.ndarray
    design: Design
    overfit: float = 1.0

    @classmethod
    def of(cls, position: np.ndarray, split: int, values: np.ndarray, design: Design) -> Sample:
        """From rows that are sorted already."""
        sides = (slice(split), slice(split, None))
        noise = np.hstack([neighbour_residuals(position[side], values[side]).T for side in sides]).T
        is_rate = ((values == 0) | (values == 1)).all(axis=0)
        return cls(position, split, values, values, noise, is_rate, design)

    @property
    def sides(self) -> tuple[slice, slice]:
        """The rows of the untreated side, and those of the treated side."""
        return slice(0, self.split), slice(self.split, len(self.position))

    @cached_property
    def distances(self) -> list[np.ndarray]:
        """For each side, how far each of its main scores is from the threshold, nearest first."""
        untreated, treated = (main_scores(self.position[side]) for side in self.sides)
        return [-untreated[::-1], treated]

    def reach(self, scores: int) -> float:
        """The bandwidth that gives weight to so many different scores on each side, or to all that a side has."""
        ends = [each[scores] if len(each) > scores else 2 * each[-1] - each[-2] for each in self.distances]
        return float(max(ends))

    def within(self, bandwidth: float) -> Sample:
        """The rows that are nearer to the threshold than this."""
        edge = bandwidth * (1 - ROUNDING)
        start, stop = np.searchsorted(self.position, [-edge, edge]).tolist()
        rows = slice(start, stop)
        design = Design(stop - start, tuple(codes[rows] for codes in self.design.clusters))
        columns = (self.values[rows], self.raw[rows], self.noise[rows])
        return Sample(self.position[rows], self.split - start, *columns, self.is_rate, design, self.overfit)

    def columns(self, which: slice) -> Sample:
        """The same rows, with only these columns."""
        values, raw, noise = self.values[:, which], self.raw[:, which], self.noise[:, which]
        return replace(self, values=values, raw=raw, noise=noise, is_rate=self.is_rate[which])

    def fits(self, bandwidth: float, order: int) -> list[Polynomial]:
        """A polynomial for each side."""
        if (bandwidth, order) not in self._fits:
            self._fits[bandwidth, order] = [Polynomial(self.position[side] / bandwidth, order) for side in self.sides]
        return self._fits[bandwidth, order]

    @cached_property
    def _fits(self) -> dict[tuple[float, int], list[Polynomial]]:
        return {}


class Polynomial:
    """Least squares on the powers of `place`, the position in bandwidths, with weights that fall to 0 at one bandwidth.

    Column j of `weights` gives each row's weight in the coefficient of the jth power.
    """

    def __init__(self, place: np.ndarray, order: int) -> None:
        self.place = place
        powers = np.empty((order + 1, len(place)))
        powers[0] = 1
        for power in range(order):
            np.multiply(powers[power], place, out=powers[power + 1])
        self.basis = powers.T
        kernel = triangle(place)
        weighted = powers * kernel
        # An entry depends only on the sum of its two powers, and products of vectors are quicker than a thin matrix's.
        moments = np.append(powers @ kernel, powers[1:] @ weighted[-1])
        gram = moments[np.add.outer(range(order + 1), range(order + 1))]
        if np.linalg.cond(gram) < WELL_POSED:
            self.weights = (np.linalg.inv(gram) @ weighted).T
        else:
            root = np.sqrt(kernel)
            self.weights = (np.linalg.pinv((powers * root).T) * root).T

    def residuals(self, values: np.ndarray) -> np.ndarray:
        return np.asarray(values - (values.T @ self.weights @ self.basis.T).T)


def triangle(place: np.ndarray) -> np.ndarray:
    """The kernel: 1 at the threshold, and 0 from one bandwidth on."""
    return np.asarray(np.maximum(1 - np.abs(place), 0))


def neighbour_residuals(position: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Each value less the mean of its three nearest neighbours, scaled to have the variance of the value's own noise.

    Neighbours that are equally near all count, so the order of tied rows does not matter (Abadie and Imbens).
    """
    starts = run_starts(position)
    edges = np.append(starts, len(position))
    scores = position[starts]
    padded = np.concatenate([[-np.inf], scores, [np.inf]])
    first = np.arange(len(scores))
    after = first + 1
    for _ in range(NEIGHBOURS):
        needs_more = edges[after] - edges[first] <= min(NEIGHBOURS, len(position) - 1)
        down = scores - padded[first]
        up = padded[after + 1] - scores
        first -= needs_more & (down <= up * (1 + ROUNDING))
        after += needs_more & (up <= down * (1 + ROUNDING))
    start, stop = (np.repeat(edges[each], np.diff(edges)) for each in (first, after))
    size = stop - start
    scale = np.sqrt(size / (size - 1))
    residuals = values - values[0]
    for column in residuals.T:
        totals = np.append(0, np.cumsum(column))
        column -= (totals[stop] - totals[start]) / size
        column *= scale
    return np.asarray(residuals)
