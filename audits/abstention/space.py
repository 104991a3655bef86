"""The space in which counterfactuals are sought: rows as floats, the moves that are allowed, and distance."""

from __future__ import annotations

import copy
from collections.abc import Hashable, Iterable
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from audits.abstention.columns import MISSING, NumericColumn, observe_column
from scm.errors import InputError, did_you_mean

MAX_FEATURES = 1_000
Names = Iterable[Hashable] | None


def as_frame(rows: Any) -> pd.DataFrame:
    """A DataFrame as it is, or a two-dimensional array with its columns numbered from 0."""
    if sparse.issparse(rows):
        raise InputError("Sparse features are not supported. Put the encoder inside the classifier's pipeline.")
    if not isinstance(rows, pd.DataFrame):
        array = np.asarray(rows, dtype=object if isinstance(rows, list | tuple) else None)
        if array.ndim != 2:
            raise InputError(
                f"Features must be a table, not of shape {array.shape}. Reshape your data: one row is X.iloc[[i]]."
            )
        rows = pd.DataFrame(array).infer_objects()
    if rows.columns.has_duplicates:
        raise InputError(f"Two columns are named {rows.columns[rows.columns.duplicated()][0]!r}. Rename one.")
    return rows


def named(option: str, names: Names, columns: Iterable[Hashable]) -> list[Hashable]:
    """`names` as a list, each of which is one of `columns`."""
    listed: list[Hashable] = [] if names is None else [names] if isinstance(names, str) else list(names)
    known = list(columns)
    for name in listed:
        if name not in known:
            raise InputError(f"{option} names {name!r}, which is not a feature. {did_you_mean(name, known)}")
    return listed


def by_name(names: Iterable[Hashable]) -> list[Hashable]:
    """Numbered columns by their number, then the others by their text."""
    return sorted(names, key=lambda name: (0, int(name), "") if isinstance(name, Integral) else (1, 0, str(name)))


class FeatureSpace:
    """Distance is Euclidean: a number counts in standard deviations, another category or a filled gap as 1.

    A skewed count is measured by its square root, so that a step from 0 to 1 is longer than one from 20 to 21.

    Points hold the features sorted by name (`names`), so that no split or random draw depends on the order of the
    columns. The classifier gets them in the order in which they were `given`.
    """

    def __init__(self, rows: Any, *, categorical: Names = None, frozen: Names = None) -> None:
        frame = as_frame(rows)
        if frame.empty:
            absent = "feature(s)" if len(frame) else "row(s)"
            raise InputError(f"The table has 0 {absent} (shape={frame.shape}) while a minimum of 1 is required.")
        if frame.shape[1] > MAX_FEATURES:
            raise InputError(f"{frame.shape[1]:,} features are beyond the limit of {MAX_FEATURES:,}. Select some.")
        self.given = list(frame.columns)
        self.names = by_name(self.given)
        self.is_frame = isinstance(rows, pd.DataFrame)
        declared, fixed = named("categorical", categorical, self.names), named("frozen", frozen, self.names)
        self.columns = [observe_column(frame[name], name in declared) for name in self.names]
        self.numeric = np.array([isinstance(column, NumericColumn) for column in self.columns])
        self.low, self.high, self.scale, self.per_unit, self.root_scale = np.array(
            [
                (each.low, each.high, each.scale, each.per_unit, each.root_scale)
                if isinstance(each, NumericColumn)
                else (0, len(each.categories) - 1, 1, 1, 0)
                for each in self.columns
            ],
            dtype=float,
        ).T.copy()
        self.rooted = np.flatnonzero(self.root_scale)
        self.movable = (self.low < self.high) & np.array([name not in fixed for name in self.names])

    def select(self, rows: Any) -> pd.DataFrame:
        """The features of `rows`, in the order of fitting."""
        frame = as_frame(rows)
        if self.is_frame and isinstance(rows, pd.DataFrame):
            for name in self.names:
                if name not in frame.columns:
                    raise InputError(f"The feature {name!r} is absent. {did_you_mean(name, frame.columns)}")
            return frame[self.given]
        if frame.shape[1] != len(self.names):
            raise InputError(
                f"X has {frame.shape[1]} features, but L2LoRe is expecting {len(self.names)} features as input."
            )
        return frame.set_axis(self.given, axis=1)

    def including(self, frame: pd.DataFrame) -> FeatureSpace:
        """The space with codes for unseen categories. A row may keep such a category, but none moves to it."""
        wider = copy.copy(self)
        wider.columns = [column.including(frame[column.name]) for column in self.columns]
        return wider

    def encode(self, frame: pd.DataFrame) -> np.ndarray:
        return np.column_stack([column.encode(frame[column.name]) for column in self.columns])

    def decode(self, points: np.ndarray) -> Any:
        """Points as the classifier takes them."""
        values = {column.name: column.decode(codes) for column, codes in zip(self.columns, points.T, strict=True)}
        return self.native(pd.DataFrame({name: values[name] for name in self.given}))

    def native(self, frame: pd.DataFrame) -> Any:
        """A DataFrame or an array, as at fitting."""
        return frame if self.is_frame else frame.to_numpy()

    def observed(self, points: np.ndarray) -> np.ndarray:
        """Which values are not missing."""
        return ~np.isnan(points) & (self.numeric | (points != MISSING))

    def allow(self, points: np.ndarray, row: np.ndarray) -> np.ndarray:
        """The nearest points to which `row` may move: frozen features kept, the others rounded and in range."""
        moved = np.minimum(np.maximum(np.rint(points * self.per_unit) / self.per_unit, self.low), self.high)
        kept = (points == row) | (np.abs(moved - row) * self.per_unit < 0.5) | ~self.observed(points) | ~self.movable
        return np.where(kept, row, moved)

    def changed(self, points: np.ndarray, row: np.ndarray) -> np.ndarray:
        """Which values differ from those of `row`."""
        differs, gaps = points != row, np.isnan(row)
        return differs & ~(np.isnan(points) & gaps) if gaps.any() else differs

    def distance(self, points: np.ndarray, row: np.ndarray) -> np.ndarray:
        steps = (points - row) / self.scale
        if (rooted := self.rooted).size:
            steps[:, rooted] = (_root(points[:, rooted]) - _root(row[rooted])) / self.root_scale[rooted]
        if not (graded := self.numeric & ~np.isnan(steps)).all():
            steps = np.where(graded, steps, self.changed(points, row))
        return np.sqrt(np.square(steps).sum(axis=1))


def _root(counts: np.ndarray) -> np.ndarray:
    """A new row may hold a negative number where fitting saw none."""
    return np.copysign(np.sqrt(np.abs(counts)), counts)
