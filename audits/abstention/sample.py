"""Labelled rows in an order that their content decides, and held-out parts that keep identical ones together."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from audits.abstention.features.space import FeatureSpace
from audits.abstention.search.reference import distinct_rows


@dataclass(frozen=True, eq=False)
class Sample:
    """Each array has one entry per row, in the new order, and `positions` says where that row stood.

    `codes` are places in `classes`. Neither they nor the codes of `space` depend on what anything is called.
    """

    space: FeatureSpace
    classes: np.ndarray
    positions: np.ndarray
    points: np.ndarray
    codes: np.ndarray
    groups: np.ndarray

    @classmethod
    def of(cls, space: FeatureSpace, frame: pd.DataFrame, labels: np.ndarray, group_identical: bool) -> Sample:
        space, classes = space.ranked(frame, labels)
        points = space.encode(frame)
        codes = pd.Index(classes).get_indexer(pd.Index(labels))
        _, kinds = distinct_rows(points)
        positions = np.lexsort((codes, kinds))
        groups = kinds[positions] if group_identical else np.arange(len(frame))
        return cls(space, classes, positions, points[positions], codes[positions], groups)

    @property
    def labels(self) -> np.ndarray:
        return np.asarray(self.classes[self.codes])

    def copies(self) -> int:
        """How many groups only repeat the features of another. There are none if identical rows are grouped."""
        return int(self.groups.max() - distinct_rows(self.points)[1].max())


def hold_out(groups: np.ndarray, classes: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """A mask of whole groups, about `share` of those of each class. One group of each class is never held out."""
    _, groups = np.unique(groups, return_inverse=True)
    luck = rng.permutation(groups.max() + 1)
    # A group with mixed classes counts for the class of one of its rows, drawn at random.
    by_group = np.lexsort((classes, groups))
    sizes = np.bincount(groups)
    starts = np.cumsum(sizes) - sizes
    drawn_rows = by_group[starts + rng.integers(sizes)]
    stratum = classes[drawn_rows]
    due = np.floor(np.arange(luck.size + 1) * share + rng.random())
    held = np.zeros(luck.size, dtype=bool)
    held[np.lexsort((luck, stratum))] = np.diff(due) > 0
    for absent in np.setdiff1d(classes, classes[~held[groups]]):
        members = groups[classes == absent]
        held[members[luck[members].argmin()]] = False
    return held[groups]


def at_most(positions: np.ndarray, count: int | None, rng: np.random.Generator) -> np.ndarray:
    """All `positions`, or a random `count` of them in their order."""
    if count is None or positions.size <= count:
        return positions
    return np.sort(rng.permutation(positions)[:count])
