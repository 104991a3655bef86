"""How rows arose: what each weighs, and which of them are not independent."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from scm.errors import check_share


@dataclass(frozen=True, eq=False)
class Design:
    """`n` rows. `clusters` holds no, one or two arrays of codes from 0: rows that share a code are not independent.

    An estimator gives its `influence`: each row's part in its error, which for a mean is the row's share of the
    weight times its distance from the mean. The design turns that into a variance. With one column per estimate, it
    gives one variance per column.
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
        return Design(np.arange(self.n)[keep].size, clusters, weights)

    @cached_property
    def shares(self) -> np.ndarray:
        """Each row's share of the weight."""
        if self.weights is None:
            return np.full(self.n, 1 / max(self.n, 1))
        return np.asarray(self.weights / self.weights.sum())

    @property
    def units(self) -> int:
        """How many independent units there are: rows, or clusters of the kind that has fewest."""
        return min((int(np.count_nonzero(share)) for share in self._cluster_shares), default=self.n)

    @cached_property
    def freedom(self) -> float:
        """Degrees of freedom: one fewer than the number of equal units that these unequal ones are worth."""
        shares = self._cluster_shares or [self.shares]
        return min(1 / float(each @ each) for each in shares) - 1 if self.n else 0.0

    def quantile(self, level: float) -> float:
        """How many standard errors a two-sided interval spans on each side, by Student's t."""
        check_share("level", level, "()")
        if self.units < 2:
            return math.inf
        return float(special.stdtrit(max(self.freedom, 1.0), 0.5 + level / 2))

    def variance(self, influence: np.ndarray) -> np.ndarray:
        """For two kinds of cluster this is Cameron, Gelbach and Miller's, but never less than for either alone."""
        alone = [np.square(each).sum(axis=0) for each in self.totals(influence)]
        if len(alone) == 1:
            return np.asarray(alone[0])
        return np.asarray(np.maximum(alone[0] + alone[1] - self._overlap(influence), np.maximum(*alone)))

    def totals(self, influence: np.ndarray) -> list[np.ndarray]:
        """The influence of each independent unit, once for each kind of cluster."""
        if not self.clusters:
            return [influence * math.sqrt(self.n / max(self.n - 1, 1))]
        return [_totals(influence, *pair) for pair in zip(self.clusters, self._cluster_shares, strict=True)]

    @cached_property
    def _cluster_shares(self) -> Sequence[np.ndarray]:
        return [np.bincount(codes, self.shares) for codes in self.clusters]

    @cached_property
    def repeated_pairs(self) -> int:
        """With two kinds of cluster, how many rows share both with an earlier row."""
        pairs = self._pairs
        if pairs.max(initial=0) > 8 * self.n:
            pairs = pd.factorize(pairs)[0]
        return self.n - int(np.count_nonzero(np.bincount(pairs)))

    def _overlap(self, influence: np.ndarray) -> np.ndarray:
        """The variance within pairs of clusters, which both kinds count."""
        if self.weights is None and not self.repeated_pairs:
            return np.asarray(np.einsum("i...,i...", influence, influence) * self.n / max(self.n - 1, 1))
        return np.asarray(np.square(_totals(influence, *self._crossed)).sum(axis=0))

    @property
    def _pairs(self) -> np.ndarray:
        first, second = self.clusters
        return np.asarray(first.astype(np.int64) * (int(second.max(initial=0)) + 1) + second)

    @cached_property
    def _crossed(self) -> tuple[np.ndarray, np.ndarray]:
        codes = pd.factorize(self._pairs)[0]
        return codes, np.bincount(codes, self.shares)


def _renumbered(codes: np.ndarray) -> np.ndarray:
    """Codes from 0 without gaps, in the same order."""
    return np.asarray((np.cumsum(np.bincount(codes) > 0) - 1)[codes])


def _totals(influence: np.ndarray, codes: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Sums by cluster, each enlarged for the cluster's own pull on the estimate (Bell and McCaffrey's correction)."""
    scale = 1 / np.sqrt(np.maximum(1 - shares, 1e-12))
    if influence.ndim == 1:
        return np.asarray(np.bincount(codes, influence) * scale)
    return np.column_stack([np.bincount(codes, column) * scale for column in influence.T])
