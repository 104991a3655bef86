"""The search for the curves and products that a regression needs beside its straight lines.

Every square, product, bend, step and bump is screened against what the regression so far leaves unexplained. The most
promising are then added one at a time, for as long as their score tests stand out among so many.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from audits.inference.design import Design
from audits.opm.learning.encoding import BINS, FARTHEST, Encoded
from audits.opm.learning.regression import LINEAR, Columns, as_counts
from audits.opm.learning.tasks import Task

ROUNDS = 6
MOST_FOR_TRIPLES = 30
PRODUCTS_TRIED = 40
SHAPES_TRIED = 4
"""Of each column's steps and bumps, so many of the most promising get a full test in each round."""
SHAPES_WORTH = 40
"""A column's shapes overlap, and count as about this many separate tests."""
FALSE_TERMS = 0.1
"""How many needless products a search lets in on average, and how many needless shapes."""
FEWEST_TESTS = 10
SQUARE_HURDLE = 2.0
"""A square is the likeliest curve and costs little, so it needs a score test of only this many standard errors."""
SKEWED = 0.97
"""A column whose correlation with its own normal scores is below this also enters products as those scores."""

_MIDDLES = (np.arange(BINS) + 0.5) / BINS
_NORMAL = ndtri(_MIDDLES)
_STEPS = np.triu(np.ones((BINS, BINS)))[1:]
_BUMPS = np.array(
    [
        np.maximum(1 - np.abs(_MIDDLES * count - centre), 0)
        for count in (4, 8, 16, 32)
        for centre in np.arange(0, count + 0.1, 0.5)
    ]
)
_LOCAL_SHAPES = np.vstack([_STEPS, _BUMPS])


@dataclass(frozen=True, eq=False)
class Curves:
    """A search among the `columns`. With `clusters`, a term must also stand out against the luck of whole clusters."""

    columns: Encoded
    clusters: np.ndarray | None = None
    unfinished: list[Task] = field(default_factory=list)
    """The tasks for which the last round still found terms."""

    def extend(self, basis: np.ndarray, task: Task) -> np.ndarray:
        """The `basis`, which starts with the standard columns, and after it the further terms that the task needs."""
        if not (len(self.columns.terms) and task.varies(task.sample.rows)):
            return basis
        added: list[np.ndarray] = []
        for _ in range(ROUNDS):
            added = self._round(basis, task.sample)
            if not added:
                break
            basis = np.column_stack([basis, *(term - term.mean() for term in added)])
        if added:
            self.unfinished.append(task)
        return basis

    def _round(self, basis: np.ndarray, task: Task) -> list[np.ndarray]:
        rows = task.rows
        present = Columns(basis[rows])
        target = task.target[rows]
        weights = task.weights_of(rows)
        means = task.family.mean(task.offset[rows] + present @ task.coefficients(present, rows))
        residuals = target - means
        variances = task.family.variance(means)
        if task.family is LINEAR:
            variances = variances * np.average(residuals**2, weights=weights)
        if np.linalg.norm(residuals) <= 1e-9 * np.linalg.norm(target):
            return []
        if weights is not None:
            counts = as_counts(weights, residuals)
            residuals = residuals * counts
            variances = variances * counts
        products = list(self._products(basis, rows, residuals, variances))
        shapes = list(self._shapes(rows, residuals, variances))
        squares = [self.columns.bounded[:, place] ** 2 for place in self.columns.graded]
        triples = list(self._triples(rows, residuals))
        terms = [*squares, *products, *shapes, *triples]
        if not terms:
            return []
        tests = [len(self.columns.pairs), len(self.columns.pairs) + SHAPES_WORTH * len(self.columns.graded)]
        tests.append(tests[0] + math.comb(len(self._sources), 3))
        hurdles = [-ndtri(FALSE_TERMS / 2 / max(count, FEWEST_TESTS)) for count in tests]
        clusters = None if self.clusters is None else self.clusters[rows]
        tried = np.column_stack([term[rows] for term in terms])
        needed = np.repeat([SQUARE_HURDLE, *hurdles], [len(squares), len(products), len(shapes), len(triples)])
        return [terms[place] for place in _forward(present.dense, tried, residuals, variances, needed, clusters)]

    @cached_property
    def _normal_scores(self) -> np.ndarray:
        """Of each skewed column, for which they act as a logarithm would."""
        scores = [np.empty((len(self.columns.values), 0))]
        for place in self.columns.graded:
            normal = _NORMAL[self.columns.bins[:, place]]
            if np.ptp(normal) and np.corrcoef(normal, self.columns.bounded[:, place])[0, 1] < SKEWED:
                scores.append(normal - normal.mean())
        return np.column_stack(scores)

    @cached_property
    def _bends(self) -> dict[int, np.ndarray]:
        """For each graded column, its smooth shapes as a value for each bin: its normal scores, and seven bends."""
        bends = {}
        for place in self.columns.graded:
            bins = self.columns.bins[:, place]
            sizes = np.bincount(bins, minlength=BINS)
            means = np.bincount(bins, self.columns.bounded[:, place], BINS) / np.maximum(sizes, 1)
            knots = np.unique(np.quantile(self.columns.bounded[:, place], np.arange(1, 8) / 8))
            bends[place] = np.vstack([_NORMAL, np.maximum(means - knots[:, None], 0)])
        return bends

    def _products(
        self, basis: np.ndarray, rows: np.ndarray, residuals: np.ndarray, variances: np.ndarray
    ) -> Iterator[np.ndarray]:
        """The most promising products of two factors, which are columns or terms that have been found already."""
        found = np.clip(basis[:, len(self.columns.terms) :], -FARTHEST, FARTHEST)
        factors = np.hstack([self.columns.bounded, self._normal_scores, found])
        own = factors[rows]
        scores = (own.T * residuals) @ own
        spreads = (own.T**2 * variances) @ own**2
        promise = np.triu(scores**2 / np.maximum(spreads, 1e-300))
        for place in np.argsort(-promise, axis=None)[:PRODUCTS_TRIED]:
            first, second = divmod(int(place), len(promise))
            if first <= second:
                yield factors[:, first] * factors[:, second]

    @cached_property
    def _sources(self) -> list[int]:
        """The places of the columns that products of three are made from, which are only numbers if there are many."""
        places = list(range(len(self.columns.terms)))
        return places if len(places) <= MOST_FOR_TRIPLES else self.columns.graded[:MOST_FOR_TRIPLES]

    def _triples(self, rows: np.ndarray, residuals: np.ndarray) -> Iterator[np.ndarray]:
        """The most promising products of three different columns, of which no two need show anything together."""
        own = self.columns.bounded[rows][:, self._sources]
        spreads = (own**2).mean(axis=0) + 1e-30
        found = []
        for first in range(len(spreads) - 2):
            later = own[:, first + 1 :]
            scores = (later.T * (residuals * own[:, first])) @ later
            promise = np.triu(scores**2 / np.outer(spreads[first + 1 :], spreads[first + 1 :]), 1)
            second, third = divmod(int(promise.argmax()), len(promise))
            found.append((promise.max() / spreads[first], [first, first + 1 + second, first + 1 + third]))
        for _, places in sorted(found, reverse=True)[:SHAPES_TRIED]:
            yield self.columns.bounded[:, np.array(self._sources)[places]].prod(axis=1)

    def _shapes(self, rows: np.ndarray, residuals: np.ndarray, variances: np.ndarray) -> Iterator[np.ndarray]:
        """Each column's most promising shapes. Sums within its bins are enough to screen them."""
        for place, bends in self._bends.items():
            bins = self.columns.bins[:, place]
            sums = np.bincount(bins[rows], residuals, BINS)
            masses = np.bincount(bins[rows], variances, BINS)
            for shapes, count in ((bends, 2), (_LOCAL_SHAPES, SHAPES_TRIED)):
                spreads = shapes**2 @ masses - (shapes @ masses) ** 2 / masses.sum()
                promise = (shapes @ sums) ** 2 / np.maximum(spreads, 1e-9 * masses.sum())
                for best in np.argsort(-promise)[:count]:
                    yield shapes[best][bins]


def _forward(
    present: np.ndarray,
    tried: np.ndarray,
    residuals: np.ndarray,
    variances: np.ndarray,
    hurdles: np.ndarray,
    clusters: np.ndarray | None,
) -> Iterator[int]:
    """The places of those `tried` whose score tests clear their hurdles, each given the columns before it.

    A score's variance is the larger of what the model expects and what the rows' own parts show. Sampling weights are
    in both the `residuals` and the `variances`, so the latter allows for them however the rows were sampled.
    """
    roots = np.sqrt(np.maximum(variances, 1e-12 * variances.max()))[:, None]
    known = np.hstack([roots, present * roots])
    left = tried * roots
    sizes = np.einsum("ij,ij->j", left, left)
    gram = known.T @ known
    left -= known @ np.linalg.solve(gram + 1e-9 * gram[0, 0] * np.eye(len(gram)), known.T @ left)
    surprises = residuals / roots[:, 0]
    for _ in hurdles:
        scores = surprises @ left
        expected = np.einsum("ij,ij->j", left, left)
        spreads = np.maximum(expected, surprises**2 @ left**2)
        excess = np.where(expected > 1e-6 * sizes, np.abs(scores) / np.sqrt(spreads + 1e-300) - hurdles, -1.0)
        places = (int(place) for place in np.argsort(-excess) if excess[place] > 0)
        best = next((each for each in places if _stands_out(surprises * left[:, each], hurdles[each], clusters)), None)
        if best is None:
            return
        yield best
        direction = left[:, best] / math.sqrt(expected[best])
        surprises = surprises - direction * (direction @ surprises)
        left -= np.outer(direction, direction @ left)


def _stands_out(parts: np.ndarray, hurdle: float, clusters: np.ndarray | None) -> bool:
    """Whether the sum of the rows' parts is large beside the spread of the clusters' sums."""
    if clusters is None:
        return True
    spread = math.sqrt(Design(len(parts), (clusters,)).squared_sums(parts - parts.mean()))
    return bool(abs(parts.sum()) > hurdle * spread)
