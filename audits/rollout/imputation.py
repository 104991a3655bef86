"""What would have happened without the model: fitted on the rows without it, and carried to the rows with it.

Every estimate is a weighted sum of mean outcomes. The weights depend on the design alone, so they serve any outcome.
"""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property

import numpy as np

NEGLIGIBLE = 1e-9


@dataclass(frozen=True, eq=False)
class Cells:
    """Rows pooled in a grid with a line for each independent unit, and a column for each period or arm.

    `places` is each row's place in the flattened grid, and `deployed` marks the cells with the model. `terms` has a
    column for each number that is adjusted for. The fit has one level, or one `by_unit`, or also one `by_period`.
    """

    places: np.ndarray
    row_weights: np.ndarray
    deployed: np.ndarray
    terms: np.ndarray
    by_unit: bool
    by_period: bool

    @cached_property
    def weights(self) -> np.ndarray:
        """How many people each cell has."""
        return self._totals(self.row_weights)

    @cached_property
    def inverse(self) -> np.ndarray:
        """One over each cell's weight, and 0 for an empty one."""
        return reciprocal(self.weights)

    @cached_property
    def units(self) -> np.ndarray:
        """Each row's line in the grid."""
        return np.asarray(self.places // self.deployed.shape[1])

    def means(self, values: np.ndarray) -> np.ndarray:
        """Each cell's mean, and 0 for an empty one."""
        return np.asarray(self._totals(self.row_weights * values) * self.inverse)

    @cached_property
    def features(self) -> np.ndarray:
        """A grid of means for each term."""
        return np.array([self.means(term) for term in self.terms.T]).reshape(-1, *self.deployed.shape)

    @cached_property
    def within(self) -> np.ndarray:
        """Each row's terms less the means of its cell. Rows with the model show no slope, so they get 0."""
        if not self.terms.size or len(self.places) == np.count_nonzero(self.weights):
            return np.broadcast_to(0.0, self.terms.shape)
        means = self.features.reshape(len(self.features), -1).T[self.places]
        return np.asarray((self.terms - means) * ~self.deployed.ravel()[self.places, None])

    @cached_property
    def scatter(self) -> np.ndarray:
        """The sums of squares and products of the terms within cells."""
        return np.asarray((self.within.T * self.row_weights) @ self.within)

    def scatter_of(self, unit: int) -> np.ndarray:
        """One unit's part of the `scatter`."""
        if not self.terms.size:
            return self.scatter
        rows = self.units == unit
        return np.asarray((self.within[rows].T * self.row_weights[rows]) @ self.within[rows])

    def products(self, values: np.ndarray) -> np.ndarray:
        """For each unit and term, the sum of the term's products with these values within cells."""
        count = len(self.deployed)
        sums = [np.bincount(self.units, term * self.row_weights * values, count) for term in self.within.T]
        return np.array(sums).reshape(-1, count).T

    def _totals(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.places, values, self.deployed.size).reshape(self.deployed.shape)


@dataclass(frozen=True, eq=False)
class Weights:
    """An estimate, as a weight for each cell's mean and one for each term's products within cells."""

    cells: np.ndarray
    terms: np.ndarray

    def of(self, means: np.ndarray, products: np.ndarray) -> float:
        """The estimate, given an outcome's `Cells.means` and `Cells.products`."""
        return float(np.vdot(self.cells, means) + self.terms @ products.sum(axis=0))


class Fit:
    """Least squares on the cells without the model. `extra` holds further grids to fit.

    `judged` marks the cells with the model whose level the fit can tell.
    """

    def __init__(self, cells: Cells, extra: Sequence[np.ndarray]) -> None:
        self.cells = cells
        self._count = len(cells.scatter)
        self._sizes = np.array([float(np.abs(grid).max()) or 1.0 for grid in extra])
        self._features = np.array([*cells.features, *extra], float).reshape(-1, cells.weights.size)
        self._features[self._count :] /= self._sizes[:, None]
        self._solve(cells.weights * ~cells.deployed, cells.scatter)
        self.judged = cells.deployed & (cells.weights > 0) & self._levels.known

    def without(self, unit: int) -> Fit:
        """The fit that leaves this unit out. It shares the grids that do not change."""
        other = copy(self)
        if self.weights[unit].any():
            weights = self.weights.copy()
            weights[unit] = 0
            other._solve(weights, self.cells.scatter - self.cells.scatter_of(unit))
        other.judged = self.judged & other._levels.known
        other.judged[unit] = False
        return other

    def effect(self, among: np.ndarray) -> Weights | None:
        """The mean effect over the people in these cells, or None if none of them can be judged."""
        people = self.cells.weights * (self.judged & among)
        total = people.sum()
        return self.contrast(people / total) if total else None

    def contrast(self, shares: np.ndarray) -> Weights:
        """The sum of the judged cells' effects, each times its share."""
        weights = shares - self.weights * self._levels.matching(shares)
        slopes = self._inverse @ (self._features @ weights.ravel())
        if len(slopes):
            weights -= self.weights * self._beyond_levels(slopes @ self._features)
        return Weights(weights, -slopes[: self._count])

    def coefficient(self, place: int) -> Weights | None:
        """The slope of one of the extra grids, or None if it cannot be told from the others."""
        if np.abs(self._unseen[self._count + place]).max(initial=0) > 1e-6:
            return None
        slopes = self._inverse[self._count + place] / self._sizes[place]
        return Weights(self.weights * self._beyond_levels(slopes @ self._features), slopes[: self._count])

    def predict(self, means: np.ndarray, products: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each cell's mean without the model, and the slope of each term."""
        levels = self._levels.matching(self.weights * means)
        if not len(self._features):
            return levels, np.zeros(0)
        moments = self._features @ (self.weights * (means - levels)).ravel()
        moments[: self._count] += products.sum(axis=0)
        slopes = self._inverse @ moments
        return levels + self._beyond_levels(slopes @ self._features), slopes[: self._count]

    def _solve(self, weights: np.ndarray, scatter: np.ndarray) -> None:
        self.weights = weights
        self._levels = _TwoWay(weights) if self.cells.by_period else _OneWay(weights, by_line=self.cells.by_unit)
        roots = np.sqrt(weights)
        scaled = np.empty(self._features.shape)
        for place, feature in enumerate(self._features):
            np.multiply(roots, self._beyond_levels(feature), out=scaled[place].reshape(roots.shape))
        gram = scaled @ scaled.T
        gram[: self._count, : self._count] += scatter
        sizes, directions = np.linalg.eigh(gram)
        seen = sizes > NEGLIGIBLE * weights.sum()
        self._inverse = (directions[:, seen] / sizes[seen]) @ directions[:, seen].T
        self._unseen = directions[:, ~seen]
        self.rank = int(seen.sum())

    def _beyond_levels(self, values: np.ndarray) -> np.ndarray:
        """A value for each cell, less what the levels explain of those without the model."""
        grid = values.reshape(self.weights.shape)
        return np.asarray(grid - self._levels.matching(self.weights * grid))


class _OneWay:
    """One level for all cells, or one for each line."""

    def __init__(self, weights: np.ndarray, *, by_line: bool) -> None:
        self._axis = 1 if by_line else None
        self._per_level = reciprocal(weights.sum(axis=self._axis, keepdims=True))
        self.known = self._per_level > 0

    def matching(self, totals: np.ndarray) -> np.ndarray:
        return np.broadcast_to(totals.sum(axis=self._axis, keepdims=True) * self._per_level, totals.shape)


class _TwoWay:
    """A level for each line plus one for each column. Only the shorter side's levels need a system of equations."""

    def __init__(self, weights: np.ndarray) -> None:
        self._is_turned = weights.shape[0] < weights.shape[1]
        self._weights = self._turned(weights)
        self._per_line = reciprocal(self._weights.sum(axis=1))
        shared = (self._weights.T * self._per_line) @ self._weights
        columns = self._weights.sum(axis=0)
        parts = _linked_parts(shared > 0)
        # Levels are fixed only up to a constant within each linked part of the grid, so each part's sum is set to 0.
        anchor = (parts[:, None] == parts) * (columns.mean() or 1.0) / len(columns)
        self._inverse = np.linalg.inv(np.diag(columns) - shared + anchor)
        line_parts = np.where(self._per_line > 0, parts[self._weights.argmax(axis=1)], -1)
        self.known = self._turned(line_parts[:, None] == parts)

    def matching(self, totals: np.ndarray) -> np.ndarray:
        """The grid of levels which, times the weights, has the same sums as `totals` along each line and column."""
        totals = self._turned(totals)
        lines = totals.sum(axis=1) * self._per_line
        columns = self._inverse @ (totals.sum(axis=0) - lines @ self._weights)
        lines -= (self._weights @ columns) * self._per_line
        return self._turned(lines[:, None] + columns)

    def _turned(self, grid: np.ndarray) -> np.ndarray:
        return grid.T if self._is_turned else grid


def _linked_parts(links: np.ndarray) -> np.ndarray:
    """A code for each group of columns that lines link. Usually one column links all, which spares a slow import."""
    is_used = links.any(axis=0)
    if (links == is_used).all(axis=1).any():
        return np.where(is_used, 0, 1 + np.arange(len(links)))
    from scipy.sparse.csgraph import connected_components

    return np.asarray(connected_components(links, directed=False)[1])


def reciprocal(values: np.ndarray) -> np.ndarray:
    """One over each positive value, and 0 for the others."""
    return np.asarray(np.divide(1, values, out=np.zeros(values.shape), where=values > 0))
