"""One feature: what was observed of it, and its values as floats and back."""

from __future__ import annotations

import math
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import pandas as pd
from pandas.api import types
from pandas.api.extensions import ExtensionDtype

from scm.errors import InputError

MISSING = -1  # the code of a missing category; a missing number is NaN
STEPS_PER_SCALE = 1000  # proposed values are rounded, but to no coarser than this part of a standard deviation
SKEWED = 1.0  # the skewness above which a count is measured by its square root
LARGEST_VALUE = 1e150  # its square still fits a float
GRID_SLACK = 1e-3  # of a step, so that rounding error does not put a value off its grid

Dtype: TypeAlias = "np.dtype | ExtensionDtype"
Cells: TypeAlias = dict[Hashable, "np.ndarray | pd.Series"]


@dataclass(frozen=True, eq=False)
class NumericColumn:
    """A number, which moves from `low` to `high` in steps of 1 / `per_unit`. `scale` is its standard deviation.

    A skewed count also has a `root_scale`, the standard deviation of its square root.
    """

    name: Hashable
    dtype: Dtype
    low: float = 0.0
    high: float = 0.0
    scale: float = 1.0
    per_unit: float = 1.0
    root_scale: float = 0.0

    @classmethod
    def observe(cls, frame: pd.DataFrame, name: Hashable) -> NumericColumn:
        dtype = frame[name].dtype
        column = cls(name, getattr(dtype, "numpy_dtype", dtype))
        values = column.encode(frame)
        values = np.sort(values[~np.isnan(values)])
        if values.size == 0 or values[0] == values[-1] or values.std() == 0:
            return column
        per_unit = _steps_per_unit(values, column.dtype)
        return replace(
            column,
            low=float(rounded_up(values[0], per_unit)),
            high=float(rounded_down(values[-1], per_unit)),
            scale=float(values.std()),
            per_unit=per_unit,
            root_scale=_root_scale(values),
        )

    def including(self, frame: pd.DataFrame) -> NumericColumn:
        return self

    def encode(self, frame: pd.DataFrame) -> np.ndarray:
        series = frame[self.name]
        try:
            if series.dtype.kind not in "fiu":
                series = pd.to_numeric(series)
            values: np.ndarray = series.to_numpy(dtype=float, na_value=np.nan) + 0.0  # -0.0 becomes 0.0
        except (TypeError, ValueError) as error:
            raise InputError(
                f"Column {self.name!r} held numbers when the model was fitted, but now does not ({error}). "
                "Mend the value, or name the column in `categorical`."
            ) from None
        if (np.abs(values) > LARGEST_VALUE).any():
            raise InputError(f"Column {self.name!r} holds an infinite or huge value. Replace it, or leave it missing.")
        return values

    def decode(self, values: np.ndarray) -> Cells:
        if types.is_integer_dtype(self.dtype) and (values == np.rint(values)).all():
            return {self.name: values.astype(np.int64)}
        if self.dtype == np.float32:
            return {self.name: values.astype(np.float32)}
        return {self.name: values}

    def value(self, code: float) -> float | int | None:
        """A value as users see it."""
        if math.isnan(code):
            return None
        if self.per_unit == 1 and float(code).is_integer():
            return int(code)
        return float(code)

    def cells(self, code: float) -> dict[Hashable, object]:
        """The value of each of the user's columns that this feature stands for."""
        return {self.name: self.value(code)}


@dataclass(frozen=True, eq=False)
class CategoricalColumn:
    """A category, coded by its place in `categories`."""

    name: Hashable
    dtype: Dtype
    categories: tuple[Hashable, ...] = ()

    @classmethod
    def observe(cls, frame: pd.DataFrame, name: Hashable) -> CategoricalColumn:
        return cls(name, frame[name].dtype).including(frame)

    def including(self, frame: pd.DataFrame) -> CategoricalColumn:
        """The column with codes for the categories of `frame` that it had not seen."""
        series = frame[self.name]
        try:
            present = set(series.dropna().unique().tolist())
        except TypeError:
            raise InputError(f"Column {self.name!r} holds lists or the like. Give one value in each cell.") from None
        unseen = sorted(present.difference(self.categories), key=str)
        dtype = self.dtype
        if isinstance(dtype, pd.CategoricalDtype):
            added = [each for each in unseen if each not in dtype.categories]
            if added:
                dtype = pd.CategoricalDtype([*dtype.categories, *added], dtype.ordered)
        elif unseen and dtype != series.dtype:
            dtype = np.dtype(object)
        return replace(self, dtype=dtype, categories=(*self.categories, *unseen))

    def encode(self, frame: pd.DataFrame) -> np.ndarray:
        """Codes; a category that the column has not seen counts as missing."""
        codes, present = frame[self.name].factorize()
        places = {category: place for place, category in enumerate(self.categories)}
        own_codes = [places.get(each, MISSING) for each in present.tolist()]
        return np.take(np.array([*own_codes, MISSING], dtype=float), codes)

    def decode(self, codes: np.ndarray) -> Cells:
        categories = pd.Series(self.categories, dtype=self.dtype).array
        values = categories.take(codes.astype(np.intp), allow_fill=True)
        if self.dtype == np.dtype(object):
            return {self.name: pd.Series(values, dtype=object)}
        return {self.name: pd.Series(values)}

    def value(self, code: float) -> Hashable:
        """A value as users see it."""
        return None if code == MISSING else self.categories[int(code)]

    def cells(self, code: float) -> dict[Hashable, object]:
        return {self.name: self.value(code)}


def observe_column(frame: pd.DataFrame, name: Hashable, categorical: bool) -> NumericColumn | CategoricalColumn:
    """Numbers are numeric unless declared `categorical`; text, booleans and pandas categories are categorical."""
    series = frame[name]
    if series.dtype.kind == "c":
        raise InputError(f"Complex data not supported. Split column {name!r} into real and imaginary parts.")
    if series.dtype.kind in "mM":
        raise InputError(
            f"Column {name!r} holds dates or durations ({series.dtype}). "
            "Turn it into real numbers, such as days since a start, or leave it out."
        )
    holds_numbers = types.is_numeric_dtype(series) and not types.is_bool_dtype(series)
    if series.dtype == object:
        holds_numbers = types.infer_dtype(series) in ("integer", "floating", "mixed-integer-float", "decimal")
    if holds_numbers and not categorical:
        return NumericColumn.observe(frame, name)
    return CategoricalColumn.observe(frame, name)


def rounded_up(values: np.ndarray | float, per_unit: np.ndarray | float) -> np.ndarray:
    """The nearest steps of the grid at or above `values`."""
    return np.asarray(np.ceil(values * per_unit - GRID_SLACK) / per_unit)


def rounded_down(values: np.ndarray | float, per_unit: np.ndarray | float) -> np.ndarray:
    """The nearest steps of the grid at or below `values`."""
    return np.asarray(np.floor(values * per_unit + GRID_SLACK) / per_unit)


def _steps_per_unit(values: np.ndarray, dtype: Dtype) -> float:
    """The power of ten at which the values were recorded."""
    finest = max(0, math.ceil(math.log10(STEPS_PER_SCALE / values.std())))
    tolerance = 2e-7 if dtype == np.float32 else 1e-15
    for digits in range(finest):
        if np.allclose(values.round(digits), values, tolerance, 0):
            return 10.0**digits
    return 10.0**finest


def _root_scale(values: np.ndarray) -> float:
    is_count = values.min() >= 0 and (values == np.rint(values)).all()
    skewness = np.mean(((values - values.mean()) / values.std()) ** 3)
    if is_count and skewness > SKEWED:
        return float(np.sqrt(values).std())
    return 0.0
