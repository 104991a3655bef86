"""Whether a mark on some rows, such as a missing label, goes with what the rows hold more than chance would have it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from audits.inference.design import Design
from audits.inference.means import mean
from audits.inference.tails import exact_tail, pearson_p_value
from scm.report.numbers import percent

SIGNIFICANCE = 0.005
"""The chance of finding any link where there is none."""
_CLUSTERED = 0.05
"""A kind of cluster is allowed for if the marks go with it at this significance."""


@dataclass(frozen=True, eq=False)
class Factor:
    """Each row's place among the `names`, or -1 where it is unknown. A name completes "the rows where ..."."""

    codes: np.ndarray
    names: Sequence[str]


@dataclass(frozen=True)
class Link:
    """Of the rows where `name`, the share `inside` is marked. Of the others, the share `outside` is."""

    name: str
    inside: float
    outside: float

    def __str__(self) -> str:
        return f"{percent(self.inside)} of the rows where {self.name}, but {percent(self.outside)} of the others"


def links(marked: np.ndarray, factors: Sequence[Factor], clusters: Sequence[np.ndarray] = ()) -> list[Link]:
    """The kinds of row that are marked more or less often than the rest beyond chance, the largest excess first.

    Each must pass Fisher's exact test, with Bonferroni's correction. Where the marks come in `clusters`, as when an
    item lacks its label for everyone, it must also pass a test with the cluster as the unit.
    """
    if marked.all() or not marked.any():
        return []
    tail = SIGNIFICANCE / 2 / max(sum(map(_comparisons, factors)), 1)
    grouping = [codes for codes in clusters if pearson_p_value(codes, marked.astype(np.intp)) < _CLUSTERED]
    design = Design(len(marked), tuple(grouping))
    found = []
    for factor in factors:
        known = factor.codes >= 0
        found += _links_with(marked[known], Factor(factor.codes[known], factor.names), design.rows(known), tail)
    return sorted(found, key=lambda link: link.outside - link.inside)


def bands_of(values: np.ndarray, name: str) -> Factor:
    """The lowest, middle and highest third of some numbers. Equal ones stay together, and NaN is unknown."""
    known = ~np.isnan(values)
    ranked = np.sort(values[known])
    ranks = np.searchsorted(ranked, values, side="left") + np.searchsorted(ranked, values, side="right")
    codes = np.where(known, 3 * ranks // max(2 * len(ranked), 1), -1)
    return Factor(codes, [f"{name} is {each}" for each in ("low", "middling", "high")])


def _comparisons(factor: Factor) -> int:
    """Each of two kinds against the other is one comparison."""
    kinds = int(np.count_nonzero(np.bincount(factor.codes[factor.codes >= 0])))
    return kinds if kinds > 2 else kinds // 2


def _links_with(marked: np.ndarray, factor: Factor, design: Design, tail: float) -> list[Link]:
    n = len(marked)
    total = int(marked.sum())
    sizes = np.bincount(factor.codes)
    counts = np.bincount(factor.codes[marked], minlength=len(sizes))
    found = []
    for place in np.flatnonzero((sizes > 0) & (sizes < n)).tolist():
        size = int(sizes[place])
        count = int(counts[place])
        if not (_too_many(count, size, total, n, tail) or _too_many(size - count, size, n - total, n, tail)):
            continue
        if design.clusters:
            products = (marked - total / n) * ((factor.codes == place) - size / n)
            covariance = mean(products, design, 1 - 2 * tail)
            if covariance.low <= 0 <= covariance.high:
                continue
        found.append(Link(factor.names[place], count / size, (total - count) / (n - size)))
    return found


def _too_many(count: int, size: int, total: int, n: int, tail: float) -> bool:
    """Whether `size` of `n` rows would hold `count` of the `total` marks or more with less than the chance `tail`."""
    if count * n <= size * total:
        return False
    return exact_tail(np.array([n]), np.array([total]), np.array([size]), count) < tail
