"""A cut for each person, from the distributions of people like them in the other half of the study."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from audits.inference.design import Design
from audits.opm.estimation.cuts import Cuts, Distributions, Grid
from audits.opm.learning.encoding import BINS, Encoded
from audits.opm.learning.leaves import grow_leaves

MOST_STEPS = 64
"""Predicted effects are rounded to about this many values at most."""
SMOOTHING = 4
"""How often the bounds at neighbouring cuts are averaged before the best is taken, unless outcomes are tied."""


@dataclass(frozen=True, eq=False)
class CutLearner:
    """`predictions` are the means of the `values` before and after. Rows with `weights` teach the other half.

    In each of two `groups`, a tree looks in the `columns` for whatever the predictions leave unsaid of the outcome's
    distribution, such as its spread. `rng` breaks ties. Every grid and band gets finer as the rows grow, while each
    holds more of them.
    """

    values: np.ndarray
    predictions: np.ndarray
    is_after: np.ndarray
    weights: np.ndarray
    groups: np.ndarray
    halves: np.ndarray
    columns: Encoded
    rng: np.random.Generator

    def cuts(self) -> Cuts:
        """Residuals pool the most people, but smear out values that many share, and need predictions that help."""
        values = self.values[self._shown]
        is_tied = _chance_of_a_tie(values) > 1 / math.sqrt(self._size)
        if not is_tied and self._spread < _spread(values, self.is_after[self._shown]):
            grid, distributions, cells = self._from_residuals()
        else:
            grid, distributions, cells = self._from_outcomes()
        return Cuts(grid, distributions, cells, self.is_after, learnt=True, smoothing=0 if is_tied else SMOOTHING)

    def _from_residuals(self) -> tuple[Grid, Distributions, np.ndarray]:
        """A leaf's distributions of residuals are moved apart by each person's predicted effect."""
        residuals = self._grid(self._residuals)
        own, other, count = self._leaves(residuals, np.zeros(len(self.values), np.intp))
        effects, lowest, step = self._effects
        shifts = np.outer([-0.5, 0.5], (lowest + np.arange(effects.max() + 1)) * step)
        cells, (leaves, kinds) = _combinations(other, effects)
        grid = self._grid(self.values - self.predictions.mean(axis=0))
        # Where the worlds hardly overlap, the best cut lies midway between them, and no row does.
        grid = Grid(grid.values, np.union1d(grid.cuts, [0.0]))
        distributions = residuals.distributions(own, count, self.is_after, self.weights)
        return grid, distributions.interpolated(leaves, grid.cuts, shifts, kinds), cells

    def _from_outcomes(self) -> tuple[Grid, Distributions, np.ndarray]:
        """In each world, a person's distribution is that of the rows in their leaf with about the same prediction."""
        grid = self._grid(self.values)
        width = round(1.5 * self._size**0.25)
        bands = [_bands(self._steps(each), width) for each in self.predictions]
        own_bands = np.where(self.is_after, bands[1], bands[0])
        own, other, count = self._leaves(grid, own_bands)
        blend = 1 / (1 + np.subtract.outer(np.arange(width), np.arange(width)) ** 2 / 3) ** 3
        distributions = grid.distributions(own * width + own_bands, count * width, self.is_after, self.weights, blend)
        cells, (leaves, *of_worlds) = _combinations(other, *bands)
        return grid, distributions.paired(leaves * width + np.array(of_worlds)), cells

    def _leaves(self, grid: Grid, bands: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
        """Each row's leaf in the tree of its own half and in that of the other, and the number of leaves.

        The trees see each outcome as its rank among those of the same world and band.
        """
        roots = 2 * self.groups + np.array([self.halves, ~self.halves])
        ranks = grid.ranks(8 * bands + 2 * roots[0] + self.is_after, self._shown, self.rng)
        width = min(2 ** round(math.log2(self._size) / 4 + 1), BINS)
        rounded = [self._effects[0], self._steps(self.predictions.mean(axis=0))]
        lines = [*(self.columns.bins.T // (BINS // width)), *(_bands(each, width) for each in rounded)]
        bins = np.array(lines, np.uint8)
        fewest = max(math.isqrt(self._size), 15)
        leaves = grow_leaves(bins, self.is_after, ranks, roots, np.flatnonzero(self._shown), fewest)
        return leaves[0], leaves[1], int(leaves.max()) + 1

    def _grid(self, values: np.ndarray) -> Grid:
        return Grid.of(values, self._shown, round(3 * self._size ** (1 / 3)) + 1)

    def _steps(self, predictions: np.ndarray) -> np.ndarray:
        """Rounded from the mean outcome, so that it does not matter where the outcome's scale has its 0."""
        return self._rounded(predictions - self.values[self._shown].mean())[0]

    def _rounded(self, predictions: np.ndarray, most: int = MOST_STEPS**2) -> tuple[np.ndarray, int, float]:
        """In whole steps above the lowest, that lowest in steps, and the size of a step.

        Cross-fitted predictions differ a little by fold, in a way that betrays a row's own outcome. Rounding hides that
        from the trees, which could otherwise find harm in it.
        """
        far = math.isqrt(len(predictions)) // 8
        low, high = np.sort(predictions)[[far, -1 - far]]
        step = 1.5 * self._spread / self._size**0.25
        step = float(max(step, (high - low) / most, 1e-9 * max(abs(low), abs(high)))) or 1.0
        steps = np.rint(np.clip(predictions, low, high) / step).astype(np.intp)
        lowest = int(steps.min())
        return steps - lowest, lowest, step

    @cached_property
    def _effects(self) -> tuple[np.ndarray, int, float]:
        return self._rounded(self.predictions[1] - self.predictions[0], MOST_STEPS)

    @cached_property
    def _shown(self) -> np.ndarray:
        return self.weights > 0

    @cached_property
    def _size(self) -> int:
        return int(np.count_nonzero(self._shown))

    @cached_property
    def _residuals(self) -> np.ndarray:
        return np.asarray(self.values - np.where(self.is_after, self.predictions[1], self.predictions[0]))

    @cached_property
    def _spread(self) -> float:
        return _spread(self._residuals[self._shown], self.is_after[self._shown])


def halves_of(design: Design, treatment: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A random half of the rows. A cluster stays whole, and those that are mostly treated are shared out evenly."""
    is_treated = design.means(treatment * 1.0) > 0.5
    halves = np.empty(len(is_treated), bool)
    for arm in (is_treated, ~is_treated):
        halves[arm] = rng.permutation(np.arange(np.count_nonzero(arm)) % 2 == 1)
    return design.by_row(halves)


def _spread(values: np.ndarray, is_after: np.ndarray) -> float:
    """The mean distance from the median of one's own world."""
    worlds = (values[is_after], values[~is_after])
    return float(sum(np.abs(each - np.sort(each)[len(each) // 2]).sum() for each in worlds) / len(values))


def _chance_of_a_tie(values: np.ndarray) -> float:
    counts = np.unique(values, return_counts=True)[1]
    return float(counts @ (counts - 1)) / len(values) ** 2


def _bands(codes: np.ndarray, count: int) -> np.ndarray:
    """Each code's place among so many equally full bands. Equal codes share a band."""
    sizes = np.bincount(codes)
    return np.asarray(((np.cumsum(sizes) - sizes / 2) * count / len(codes)).astype(np.intp)[codes])


def _combinations(*codes: np.ndarray) -> tuple[np.ndarray, tuple[np.ndarray, ...]]:
    """A number for each row's combination of codes, and the codes of each combination that occurs."""
    shape = [int(each.max()) + 1 for each in codes]
    combined = np.ravel_multi_index(codes, shape)
    occurs = np.bincount(combined) > 0
    return (np.cumsum(occurs) - 1)[combined], np.unravel_index(np.flatnonzero(occurs), shape)
