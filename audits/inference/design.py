"""How rows arose: what each weighs, and which of them are not independent.

Clustered intervals take their sums by cluster, correction for few clusters and degrees of freedom from here.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from scm.errors import check_share
from scm.estimate import effective_size


@dataclass(frozen=True, eq=False)
class Design:
    """`n` rows. `clusters` holds no, one or two arrays of codes from 0: rows that share a code are not independent.

    A unit is a cluster, or a row where there are no clusters. Its pull is its share of the weight. An estimator gives
    its `influence`: each row's part in its error, which for a mean is the row's share of the weight times its distance
    from the mean. The design turns that into a variance.
    """

    n: int
    clusters: tuple[np.ndarray, ...] = ()
    weights: np.ndarray | None = None

    @classmethod
    def of(cls, n: int, *clusters: ArrayLike | None, weights: np.ndarray | None = None) -> Design:
        """From up to two columns of cluster labels of any kind. A column that is None is left out."""
        codes = tuple(pd.factorize(np.asarray(each))[0] for each in clusters if each is not None)
        return cls(n, codes, weights)

    def rows(self, keep: np.ndarray) -> Design:
        """The design of these rows alone, given as a mask or as row numbers."""
        weights = None if self.weights is None else self.weights[keep]
        clusters = tuple(_renumbered(codes[keep]) for codes in self.clusters)
        return Design(np.empty(self.n, bool)[keep].size, clusters, weights)

    def weighed(self, values: np.ndarray) -> np.ndarray:
        """Each row's value times its weight."""
        return values if self.weights is None else np.asarray(values * self.weights)

    @cached_property
    def shares(self) -> np.ndarray:
        """Each row's share of the weight."""
        if self.weights is None:
            return np.full(self.n, 1 / max(self.n, 1))
        return np.asarray(self.weights / self.weights.sum())

    @cached_property
    def units(self) -> int:
        """How many units have weight. Of two kinds of cluster, it counts the one that has fewest."""
        return min(int(np.count_nonzero(pulls)) for pulls in self._pulls)

    @cached_property
    def worth(self) -> float:
        """How many equal units these unequal ones are worth. It is rounded, so that equal ones give their number."""
        return round(min(effective_size(pulls) for pulls in self._pulls), 10)

    @cached_property
    def freedom(self) -> float:
        """The degrees of freedom of a mean."""
        return min(freedom_from(pulls) for pulls in self._pulls)

    def quantile(self, level: float) -> float:
        """How many standard errors a two-sided interval spans on each side, by Student's t."""
        check_share("level", level, "()")
        return student_quantile(self.freedom, level) if self.units > 1 else math.inf

    def variance(self, influence: np.ndarray) -> float:
        """For two kinds of cluster this is Cameron, Gelbach and Miller's, but never less than for either alone."""
        if not self.clusters and self.weights is None:
            return self.squared_sums(influence) * self.n / max(self.n - 1, 1)
        if len(self.clusters) < 2:
            totals = self.sums(influence) * enlargement(self._pulls[0])
            return float(totals @ totals)
        first, second = (kind.variance(influence) for kind in self._kinds)
        return max(first + second - self._crossed.variance(influence), first, second)

    @property
    def codes(self) -> np.ndarray:
        """Each row's unit. This, and all that is worked out unit by unit, is for at most one kind of cluster."""
        if len(self.clusters) > 1:
            raise ValueError("Rows in two kinds of cluster have no one unit each. Use `variance`.")
        return self.clusters[0] if self.clusters else np.arange(self.n)

    @cached_property
    def sizes(self) -> np.ndarray:
        """How many rows each unit has."""
        return np.bincount(self.codes)

    def sums(self, values: np.ndarray) -> np.ndarray:
        """The sum of the values within each unit."""
        return np.bincount(self.codes, values) if self.clusters else values

    def means(self, values: np.ndarray) -> np.ndarray:
        """The plain mean of the values within each unit, and 0 for a code that no row has."""
        return np.asarray(self.sums(values) / np.maximum(self.sizes, 1))

    def by_row(self, of_units: np.ndarray) -> np.ndarray:
        """Each row's copy of its unit's value."""
        return of_units[self.codes] if self.clusters else of_units

    def squared_sums(self, values: np.ndarray) -> float:
        """The variance of the total of centred values, with no correction for few units."""
        sums = self.sums(values)
        return float(sums @ sums)

    def covariance_within(self, residuals: np.ndarray) -> float:
        """The mean product of the residuals of two rows in one unit, and 0 if no unit has two."""
        pairs = float(self.sizes @ (self.sizes - 1))
        return (self.squared_sums(residuals) - float(residuals @ residuals)) / pairs if pairs else 0.0

    @cached_property
    def repeated_pairs(self) -> int:
        """With two kinds of cluster, how many rows share both with an earlier row."""
        pairs = _pair_numbers(*self.clusters)
        if pairs.max(initial=0) > 8 * self.n:
            pairs = pd.factorize(pairs)[0]
        return self.n - int(np.count_nonzero(np.bincount(pairs)))

    @cached_property
    def _pulls(self) -> list[np.ndarray]:
        """The units' shares of the weight, once for each kind of cluster."""
        if len(self.clusters) < 2:
            return [self.sums(self.shares)]
        return [kind._pulls[0] for kind in self._kinds]

    @cached_property
    def _kinds(self) -> list[Design]:
        return [Design(self.n, (codes,), self.weights) for codes in self.clusters]

    @cached_property
    def _crossed(self) -> Design:
        """The design whose units are pairs of clusters, within which both kinds count the variance."""
        return Design(self.n, (paired(*self.clusters),) if self.repeated_pairs else (), self.weights)


def enlargement(pulls: np.ndarray) -> np.ndarray:
    """By how much each unit's residuals are enlarged for its own pull on the mean (Bell and McCaffrey's correction)."""
    return np.asarray(1 / np.sqrt(np.maximum(1 - pulls, 1e-12)))


def freedom_from(pulls: np.ndarray) -> float:
    """One fewer than the number of equal units that units with these pulls are worth, and at least 1."""
    return max(effective_size(pulls) - 1, 1.0)


def student_quantile(freedom: float, level: float) -> float:
    """How many standard errors a two-sided interval spans on each side, with so many degrees of freedom."""
    return float(special.stdtrit(freedom, 0.5 + level / 2))


def paired(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A code from 0 for each pair of codes."""
    return np.asarray(pd.factorize(_pair_numbers(first, second))[0])


def _pair_numbers(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.asarray(first.astype(np.int64) * (int(second.max(initial=0)) + 1) + second)


def _renumbered(codes: np.ndarray) -> np.ndarray:
    """Codes from 0 without gaps, in the same order."""
    return np.asarray((np.cumsum(np.bincount(codes) > 0) - 1)[codes])
