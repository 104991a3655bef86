"""Labelled rows in an order that their content decides, and with identical ones grouped."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from audits.abstention.reference import distinct_rows
from audits.abstention.space import FeatureSpace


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
