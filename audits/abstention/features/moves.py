"""The changes that a counterfactual may make: frozen features, ranges and directions."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import TypeVar

import numpy as np
import pandas as pd

from audits.abstention.features.columns import MISSING, CategoricalColumn, NumericColumn, rounded_down, rounded_up
from audits.abstention.features.names import Directions, Names, Ranges, named
from audits.abstention.features.one_hot import OneHotColumn, level
from audits.abstention.features.space import FeatureSpace
from scm.columns.cells import positions
from scm.errors import InputError, did_you_mean

SIGNS = {"up": 1, "increase": 1, "down": -1, "decrease": -1}
T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class RowMoves:
    """Where one row may go: numbers from `low` to `high`, and for some features only to the codes in `open_codes`."""

    space: FeatureSpace
    row: np.ndarray
    low: np.ndarray
    high: np.ndarray
    movable: np.ndarray
    open_codes: dict[int, np.ndarray]

    def nearest(self, points: np.ndarray) -> np.ndarray:
        """The allowed points nearest to `points`. Keeping the row's own value is always allowed."""
        per_unit = self.space.per_unit
        rounded = np.rint(points * per_unit) / per_unit
        moved = np.minimum(np.maximum(rounded, self.low), self.high)
        kept = (points == self.row) | (np.abs(moved - self.row) * per_unit < 0.5)
        kept |= ~self.space.observed(points) | ~self.movable
        for feature, is_open in self.open_codes.items():
            kept[:, feature] |= ~is_open[moved[:, feature].astype(int)]
        return np.where(kept, self.row, moved)


class Moves:
    """The user's limits, checked against the features. A one-hot group, or one of its columns, can be named."""

    def __init__(
        self, space: FeatureSpace, *, frozen: Names = None, ranges: Ranges = None, directions: Directions = None
    ) -> None:
        self._frozen = named("frozen", frozen, [*space.given, *space.groups])
        self._ranges = _by_feature("ranges", ranges, space)
        self._signs = {name: _sign(name, word) for name, word in _by_feature("directions", directions, space).items()}
        self.low = space.low.copy()
        self.high = space.high.copy()
        self.signs = np.array([self._signs.get(name, 0) for name in space.names]) * space.numeric
        self.movable = space.varies.copy()
        self.steps: dict[int, np.ndarray] = {}  # by feature, whether each code (a row) may become each other
        limited = {*self._frozen, *self._ranges, *self._signs}
        for feature, column in enumerate(space.columns):
            if isinstance(column, OneHotColumn):
                self.steps[feature] = self._group_steps(column)
                self.movable[feature] &= column.name not in self._frozen
            elif column.name in self._frozen:
                self.movable[feature] = False
            elif isinstance(column, CategoricalColumn) and column.name in limited:
                self.steps[feature] = self._category_steps(column)
            elif isinstance(column, NumericColumn) and column.name in self._ranges:
                self.low[feature], self.high[feature] = _ends(column, self._ranges[column.name])

    def of(self, row: np.ndarray, space: FeatureSpace) -> RowMoves:
        """A missing value has no direction, so a feature with one stays missing."""
        low = np.where(self.signs > 0, np.maximum(self.low, rounded_up(row, space.per_unit)), self.low)
        high = np.where(self.signs < 0, np.minimum(self.high, rounded_down(row, space.per_unit)), self.high)
        movable = self.movable & (low <= high)
        open_codes = {}
        for feature, steps in self.steps.items():
            if movable[feature]:
                # The last row of `steps` is for a missing or unseen category.
                open_codes[feature] = steps[min(int(row[feature]), len(steps) - 1)]
        return RowMoves(space, row, low, high, movable, open_codes)

    def _category_steps(self, column: CategoricalColumn) -> np.ndarray:
        count = len(column.categories)
        steps = np.ones((count + 1, count), dtype=bool)
        if column.name in self._frozen:
            steps[:] = False
        if column.name in self._ranges:
            steps &= _among(column.name, self._ranges[column.name], column.categories)
        if column.name in self._signs:
            levels = _levels(column) * self._signs[column.name]
            steps &= np.append(levels, np.inf)[:, None] < levels
        return steps

    def _group_steps(self, column: OneHotColumn) -> np.ndarray:
        """A step is allowed if each column that it changes may change so."""
        patterns = np.array(column.categories)
        steps = np.ones((len(patterns) + 1, len(patterns)), dtype=bool)
        steps &= (patterns != MISSING).all(axis=1)
        names = [member.name for member in column.members]
        for member, codes in zip(column.members, patterns.T, strict=True):
            own_steps = self._category_steps(member)
            if not own_steps.all():
                before = np.append(codes, MISSING)[:, None]
                steps &= (before == codes) | own_steps[before, codes]
        if column.name in names:
            return steps
        if column.name in self._signs:
            raise InputError(f"`directions` names {column.name!r}, whose one-hot columns have no order. Use `ranges`.")
        if column.name in self._ranges:
            categories = [str(name).removeprefix(str(column.name))[1:] for name in names]
            wanted = _among(column.name, self._ranges[column.name], categories)
            steps &= (patterns[:, wanted] > 0).any(axis=1)
        return steps


def _by_feature(argument: str, limits: Mapping[Hashable, T] | None, space: FeatureSpace) -> dict[Hashable, T]:
    if limits is None:
        return {}
    if not isinstance(limits, Mapping):
        raise InputError(f"`{argument}` must be a dictionary with one entry per feature, not {limits!r}.")
    named(argument, limits, [*space.given, *space.groups])
    return dict(limits)


def _sign(name: Hashable, word: str) -> int:
    if not isinstance(word, str) or word not in SIGNS:
        raise InputError(f"In `directions`, {name!r} must be 'up' or 'down', not {word!r}.")
    return SIGNS[word]


def _values(given: Iterable[object]) -> list[object]:
    if isinstance(given, str) or not isinstance(given, Iterable):
        return [given]
    return list(given)


def _ends(column: NumericColumn, given: Iterable[object]) -> tuple[float, float]:
    """The range on the column's grid. An open end is the observed one."""
    ends = _values(given)
    if len(ends) != 2 or not all(end is None or (isinstance(end, Real) and not math.isnan(end)) for end in ends):
        raise InputError(f"In `ranges`, {column.name!r} holds numbers, so it needs a low and high end, not {given!r}.")
    low = float(rounded_up(_end(ends[0], column.low), column.per_unit))
    high = float(rounded_down(_end(ends[1], column.high), column.per_unit))
    if low > high:
        raise InputError(
            f"In `ranges`, no value of {column.name!r} lies from {ends[0]} to {ends[1]}. It was seen from "
            f"{column.low:g} to {column.high:g}, in steps of {1 / column.per_unit:g}. Give the low end first."
        )
    return low, high


def _end(end: object, observed: float) -> float:
    if isinstance(end, Real) and math.isfinite(end):
        return float(end)
    return observed


def _among(name: Hashable, given: Iterable[object], categories: Iterable[Hashable]) -> np.ndarray:
    """Which of `categories` were given."""
    known = list(categories)
    wanted = _values(given)
    places = positions(wanted, known)
    if (places < 0).any():
        unknown = wanted[int(places.argmin())]
        raise InputError(f"In `ranges`, {name!r} has no category {unknown!r}. {did_you_mean(unknown, known)}")
    return np.isin(np.arange(len(known)), places)


def _levels(column: CategoricalColumn) -> np.ndarray:
    """Where each category stands in their order."""
    if isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.ordered:
        return column.dtype.categories.get_indexer(pd.Index(list(column.categories))).astype(float)
    levels = np.array([level(each) for each in column.categories])
    if np.isnan(levels).any():
        raise InputError(
            f"`directions` names {column.name!r}, whose categories have no order. "
            "List the categories that it may take in `ranges`."
        )
    return levels
