"""The space in which counterfactuals are sought: rows as floats, and the distance between them."""

from __future__ import annotations

import copy
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
import pandas as pd

from audits.abstention.features.columns import MISSING, CategoricalColumn, Cells, NumericColumn, observe_column
from audits.abstention.features.names import Groups, Names, by_name, listed, named
from audits.abstention.features.one_hot import OneHotColumn, find_groups, group_name
from audits.inference.splits import rank_categories
from scm.errors import InputError

MAX_FEATURES = 1_000

Column = NumericColumn | CategoricalColumn | OneHotColumn
T = TypeVar("T")


class FeatureSpace:
    """Distance is Euclidean: a number counts in standard deviations, another category or a filled gap as 1.

    A skewed count is measured by its square root, so that a step from 0 to 1 is longer than one from 20 to 21.

    Points hold the features sorted by name (`names`), so that no split or random draw depends on the order of the
    columns. A group of one-hot columns is one feature. `given` holds the user's columns in their own order.
    """

    def __init__(
        self, frame: pd.DataFrame, *, categorical: Names = None, one_hot: Groups = None, find_one_hot: bool = True
    ) -> None:
        if frame.empty:
            absent = "feature(s)" if len(frame) else "row(s)"
            raise InputError(f"The table has 0 {absent} (shape={frame.shape}) while a minimum of 1 is required.")
        if frame.shape[1] > MAX_FEATURES:
            raise InputError(f"{frame.shape[1]:,} features are beyond the limit of {MAX_FEATURES:,}. Select some.")
        self.given: list[Hashable] = list(frame.columns)
        declared = named("categorical", categorical, self.given)
        columns: dict[Hashable, Column] = {
            name: observe_column(frame, name, name in declared) for name in by_name(self.given)
        }
        self.groups: dict[Hashable, list[Hashable]] = {}
        for members in _one_hot_groups(frame, one_hot, find_one_hot):
            name = group_name(members, taken=[*self.given, *self.groups])
            self.groups[name] = members
            for member in members:
                del columns[member]
            columns[name] = OneHotColumn.observe(frame, name, members)
        self.names = by_name(columns)
        self.columns = [columns[name] for name in self.names]
        self.numeric = np.array([isinstance(column, NumericColumn) for column in self.columns])
        axes = [_as_numbers(column) for column in self.columns]
        self.low = np.array([axis.low for axis in axes])
        self.high = np.array([axis.high for axis in axes])
        self.scale = np.array([axis.scale for axis in axes])
        self.per_unit = np.array([axis.per_unit for axis in axes])
        self.root_scale = np.array([axis.root_scale for axis in axes])
        self.rooted = np.flatnonzero(self.root_scale)
        self.varies = self.low < self.high

    def ranked(self, frame: pd.DataFrame, labels: np.ndarray) -> tuple[FeatureSpace, np.ndarray]:
        """The space, and the classes of `labels`, in orders that no renaming of a category or class changes."""
        points = self.encode(frame)
        label_codes, classes = pd.factorize(labels, sort=True)
        *ranks, class_ranks = rank_categories(points[:, self.numeric], [*points[:, ~self.numeric].T, label_codes])
        columns = list(self.columns)
        for feature, own_ranks in zip(np.flatnonzero(~self.numeric), ranks, strict=True):
            columns[feature] = _reordered(columns[feature], own_ranks)
        return self._with(columns), classes[np.argsort(class_ranks)]

    def including(self, frame: pd.DataFrame) -> FeatureSpace:
        """The space with codes for unseen categories. A row may keep such a category, but none moves to it."""
        return self._with([column.including(frame) for column in self.columns])

    def encode(self, frame: pd.DataFrame) -> np.ndarray:
        return np.column_stack([column.encode(frame) for column in self.columns])

    def decode(self, points: np.ndarray) -> pd.DataFrame:
        """Points as rows of the user's columns."""
        cells: Cells = {}
        for column, codes in zip(self.columns, points.T, strict=True):
            cells |= column.decode(codes)
        return pd.DataFrame({name: cells[name] for name in self.given})

    def cells(self, point: np.ndarray) -> dict[Hashable, object]:
        """One point's value in each of the user's columns."""
        cells: dict[Hashable, object] = {}
        for column, code in zip(self.columns, point.tolist(), strict=True):
            cells |= column.cells(code)
        return cells

    def with_known_categories(self, frame: pd.DataFrame) -> pd.DataFrame:
        """`frame` with each pandas category coded as at fitting, since boosters read the codes."""
        dtypes = {
            column.name: column.including(frame).dtype
            for column in self.columns
            if isinstance(column, CategoricalColumn) and isinstance(column.dtype, pd.CategoricalDtype)
        }
        # Without the step through objects, pandas would keep the same categories in another order.
        return frame.astype(dict.fromkeys(dtypes, object)).astype(dtypes)

    def observed(self, points: np.ndarray) -> np.ndarray:
        """Which values are not missing."""
        present: np.ndarray = ~np.isnan(points) & (self.numeric | (points != MISSING))
        return present

    def changed(self, points: np.ndarray, row: np.ndarray) -> np.ndarray:
        """Which values differ from those of `row`."""
        differs: np.ndarray = points != row
        gaps = np.isnan(row)
        if gaps.any():
            differs &= ~(np.isnan(points) & gaps)
        return differs

    def distance(self, points: np.ndarray, row: np.ndarray) -> np.ndarray:
        steps = (points - row) / self.scale
        rooted = self.rooted
        if rooted.size:
            steps[:, rooted] = (_root(points[:, rooted]) - _root(row[rooted])) / self.root_scale[rooted]
        graded = self.numeric & ~np.isnan(steps)
        if not graded.all():
            steps = np.where(graded, steps, self.changed(points, row))
        lengths: np.ndarray = np.sqrt(np.square(steps).sum(axis=1))
        return lengths

    def _with(self, columns: Iterable[Column]) -> FeatureSpace:
        space = copy.copy(self)
        space.columns = list(columns)
        return space


def _one_hot_groups(frame: pd.DataFrame, declared: Groups, find: bool) -> list[list[Hashable]]:
    groups: list[list[Hashable]] = []
    free = by_name(frame.columns)
    for group in declared or ():
        if len(listed(group)) < 2:
            raise InputError(f"Each group in `one_hot` must list two or more columns, not {group!r}.")
        members = named("one_hot", group, frame.columns)
        repeated = [name for name in members if name not in free]
        if repeated:
            raise InputError(f"`one_hot` names {repeated[0]!r} in two groups.")
        groups.append(by_name(members))
        free = [name for name in free if name not in members]
    if find:
        groups += find_groups(frame, free)
    return groups


def _as_numbers(column: Column) -> NumericColumn:
    """A category's codes move like whole numbers."""
    if isinstance(column, NumericColumn):
        return column
    return NumericColumn(column.name, np.dtype(int), low=0.0, high=len(column.categories) - 1.0)


def _reordered(column: Column, ranks: np.ndarray) -> Column:
    if isinstance(column, CategoricalColumn):
        return replace(column, categories=_by_rank(column.categories, ranks))
    if isinstance(column, OneHotColumn):
        return replace(column, categories=_by_rank(column.categories, ranks))
    return column


def _by_rank(values: Sequence[T], ranks: np.ndarray) -> tuple[T, ...]:
    return tuple(values[place] for place in np.argsort(ranks))


def _root(counts: np.ndarray) -> np.ndarray:
    """A new row may hold a negative number where fitting saw none."""
    roots: np.ndarray = np.copysign(np.sqrt(np.abs(counts)), counts)
    return roots
