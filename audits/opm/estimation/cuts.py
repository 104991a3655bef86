"""The cuts of a numeric outcome that bound harm most tightly, in cells of people whose distributions are estimated.

With B a person's outcome before, A that after, and higher being better, these hold for any cut c and set of cuts S:

    [B > c] - [A > c]  <=  [A < B]   <=  [B > c] + 1 - [A >= c]
    g(B) - g(A)        <=  (B - A)+  <=  (B - c)+ + (c - A)+        where g(y) is the length of S below y.

Every term needs one world only, so a study can estimate its mean. Any choice gives valid bounds, and the best choice
gives the sharp ones: Makarov's for the share harmed, and those of kept and of reversed ranks for the mean loss.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

ALONE = np.ones((1, 1))
CAUTION = 2.5
"""A cut that is chosen on the rows that measure it is judged by its bound less this many standard errors."""


@dataclass(frozen=True, eq=False)
class Terms:
    """One side of an inequality: each row's term in the world that it shows, and what is `expected` of it in both."""

    values: np.ndarray
    expected: np.ndarray | None


@dataclass(frozen=True, eq=False)
class Grid:
    """The `values` among some `cuts`. A value's place is 2 i + 1 if it equals cut i, and 2 i if it is just below."""

    values: np.ndarray
    cuts: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, shown: np.ndarray, size: int) -> Grid:
        """With up to `size` cuts, evenly spaced in rank from the lowest to the highest of the rows `shown`."""
        ordered = np.sort(values[shown])
        return cls(values, np.unique(ordered[np.linspace(0, len(ordered) - 1, size).round().astype(np.intp)]))

    @cached_property
    def places(self) -> np.ndarray:
        above = np.searchsorted(self.cuts, self.values)
        return np.asarray(2 * above + (self.cuts.take(above, mode="clip") == self.values))

    def distributions(
        self, cells: np.ndarray, count: int, is_after: np.ndarray, weights: np.ndarray, blend: np.ndarray = ALONE
    ) -> Distributions:
        """Those of `count` cells, from each row's cell, world and weight.

        The cells come in runs as long as the matrix `blend`, which says how much each borrows from the others.
        """
        groups = is_after * count + cells
        mass = self._mass(groups, 2 * count, weights)
        squares = np.bincount(groups, weights * weights, 2 * count).reshape(-1, len(blend)) @ blend**2
        sums = (blend @ mass.reshape(len(squares), len(blend), -1)).reshape(2, count, -1).cumsum(axis=2)
        totals = np.maximum(sums[..., -1:], 1e-100)
        sums /= totals
        thinness = np.where(totals > 1e-100, squares.reshape(totals.shape) / totals**2, 1)
        return Distributions(self.cuts, sums[..., :-1:2], sums[..., 1::2], thinness)

    def ranks(self, groups: np.ndarray, shown: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Each row's rank among the rows `shown` of its group, from 0 to below 1. Ties are broken at random."""
        counts = self._mass(groups, int(groups.max()) + 1, shown)
        shares = counts / (counts.sum(axis=1, keepdims=True) + 1e-6)
        index = groups * counts.shape[1] + self.places
        return np.asarray(shares.cumsum(axis=1).take(index) - shares.take(index) * rng.random(len(index)))

    def _mass(self, groups: np.ndarray, count: int, weights: np.ndarray) -> np.ndarray:
        width = 2 * len(self.cuts) + 1
        return np.bincount(groups * width + self.places, weights, count * width).reshape(count, width)


@dataclass(frozen=True, eq=False)
class Distributions:
    """By world, cell and cut, the shares `below` a cut and `at_most` at it. `thinness` is 1 over the rows' worth."""

    cuts: np.ndarray
    below: np.ndarray
    at_most: np.ndarray
    thinness: np.ndarray

    @cached_property
    def errors(self) -> np.ndarray:
        """Roughly the standard error of the difference between the worlds. It only guides the choice of cuts."""
        return np.asarray(np.sqrt((self.thinness * (self.at_most * (1 - self.at_most) + self.thinness)).sum(axis=0)))

    @cached_property
    def areas(self) -> np.ndarray:
        """The area under each distribution function, from each cut to the next."""
        return np.asarray((self.at_most[..., :-1] + self.below[..., 1:]) * (np.diff(self.cuts) / 2))

    @cached_property
    def middles(self) -> np.ndarray:
        """In each cell, the place of the cut nearest to the median of both worlds together."""
        return np.asarray(np.abs((self.at_most + self.below).sum(axis=0) - 2).argmin(axis=1))

    def paired(self, cells: np.ndarray) -> Distributions:
        """New cells, each with the world before from one of these and the world after from another."""
        index = (np.arange(2)[:, None], cells)
        return Distributions(self.cuts, self.below[index], self.at_most[index], self.thinness[index])

    def interpolated(self, cells: np.ndarray, cuts: np.ndarray, shifts: np.ndarray, kinds: np.ndarray) -> Distributions:
        """At other `cuts`, for some `cells`. Each is moved by the `shifts` of its kind, which are by world and kind."""
        places = np.interp(cuts - shifts[..., None], self.cuts, np.arange(len(self.cuts)))
        lower = places.astype(np.intp)
        firsts = (np.arange(2)[:, None] * self.at_most.shape[1] + cells) * len(self.cuts)
        index = lower[:, kinds] + firsts[..., None]
        shares = (self.at_most + self.below) / 2
        steps = np.diff(shares, append=shares[..., -1:])
        shares = shares.take(index) + steps.take(index) * (places - lower)[:, kinds]
        return Distributions(cuts, shares, shares, self.thinness[:, cells])


@dataclass(frozen=True, eq=False)
class Cuts:
    """Chooses cuts from the `distributions` of the cells, and applies them to each row of the `grid` by its cell.

    Where the distributions were `learnt` from other rows, they also say what to expect of each row. `smoothing` is how
    often the bounds at neighbouring cuts are averaged.
    """

    grid: Grid
    distributions: Distributions
    cells: np.ndarray
    is_after: np.ndarray
    learnt: bool = False
    smoothing: int = 0

    def fewest_harmed(self) -> Terms:
        """Being above the cut."""
        at_most = self.distributions.at_most
        best, is_used = self._best(at_most[1] - at_most[0])
        edges = np.where(is_used, 2 * best + 1, 2 * len(self.grid.cuts))
        return self._terms(self.grid.places > edges[self.cells], is_used * (1 - _at(at_most, best)))

    def most_harmed(self) -> Terms:
        """Being above the cut before, and reaching it after."""
        short = np.array([self.distributions.at_most[0], self.distributions.below[1]])
        best, is_used = self._best(short[0] - short[1])
        edges = np.where(is_used, 2 * best + 1, 2 * len(self.grid.cuts) + 1)
        return self._terms(self.grid.places + self.is_after > edges[self.cells], is_used * (1 - _at(short, best)))

    @cached_property
    def falls(self) -> np.ndarray:
        """By cell, what each stretch from a cut to the next would add to the least mean loss."""
        areas = self.distributions.areas
        return np.asarray(areas[1] - areas[0])

    def least_loss(self, stretches: np.ndarray) -> Terms:
        """The length of the `stretches`, which are marked by cell, that lies below the outcome."""
        cuts = self.grid.cuts
        widths = np.diff(cuts)
        slopes = np.zeros((len(stretches), len(cuts) + 1))
        slopes[:, 1:-1] = stretches
        lengths = np.zeros_like(slopes)
        lengths[:, 2:] = np.cumsum(stretches * widths, axis=1)
        above = self.grid.places // 2
        index = self.cells * slopes.shape[1] + above
        values = lengths.take(index) + slopes.take(index) * (self.grid.values - cuts.take(above - 1))
        expected = (stretches * (widths - self.distributions.areas)).sum(axis=2)
        # A cell's level cancels between the worlds, and would only add the luck of who fell into which cell.
        levels = expected.mean(axis=0)
        return self._terms(values - levels[self.cells], expected - levels)

    def most_loss(self) -> Terms:
        """How far the outcome is above the cut before, and below it after."""
        cuts = self.grid.cuts
        middles = self.distributions.middles
        areas = self.distributions.areas
        is_above = np.arange(len(cuts) - 1) >= middles[:, None]
        expected = np.array([is_above * (np.diff(cuts) - areas[0]), ~is_above * areas[1]]).sum(axis=2)
        return self._terms(np.maximum(np.where(self.is_after, -self.excess, self.excess), 0), expected)

    @cached_property
    def excess(self) -> np.ndarray:
        """How far each row's outcome is above the cut of the most loss."""
        return np.asarray(self.grid.values - self.grid.cuts[self.distributions.middles][self.cells])

    def _best(self, gains: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each cell's best cut, and whether it is better than none. Of equal cuts it is the nearest to the middle."""
        if not self.learnt:
            gains -= CAUTION * self.distributions.errors
        for _ in range(self.smoothing):
            gains[:, 1:-1] = (gains[:, :-2] + gains[:, 1:-1] + gains[:, 2:]) / 3
        gains -= 1e-9 * np.abs(np.arange(gains.shape[1]) - self.distributions.middles[:, None])
        return gains.argmax(axis=1), gains.max(axis=1) > 0

    def _terms(self, values: np.ndarray, expected: np.ndarray) -> Terms:
        return Terms(values.astype(float, copy=False), expected.take(self.cells, axis=1) if self.learnt else None)


def _at(shares: np.ndarray, places: np.ndarray) -> np.ndarray:
    """For each world and cell, the share at that cell's own cut."""
    return np.asarray(shares[:, np.arange(len(places)), places])


def best_stretches(gains: np.ndarray, price: float) -> list[bool]:
    """Which stretches to take for the largest sum of `gains`, when each start or end between two has a `price`."""
    lead = 0.0
    leads = []
    for gain in gains.tolist():
        lead = min(max(lead, -price), price) + gain
        leads.append(lead)
    is_taken = lead > 0
    taken = []
    for lead in reversed(leads):
        is_taken = lead > (-price if is_taken else price)
        taken.append(is_taken)
    return taken[::-1]
