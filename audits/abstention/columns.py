"""One feature: what was observed of it, and its values as floats and back."""

from __future__ import annotations

import math
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from scm.errors import InputError

MISSING = -1  # the code of a missing category; a missing number is NaN
STEPS_PER_SCALE = 1000  # proposed values are rounded, but to no coarser than this part of a standard deviation
SKEWED = 1.0  # the skewness above which a count is measured by its square root
LARGEST_VALUE = 1e150  # its square still fits a float


@dataclass(frozen=True, eq=False)
class NumericColumn:
    """A number, which moves from `low` to `high` in steps of 1 / `per_unit`. `scale` is its standard deviation.

    A skewed count also has a `root_scale`, the standard deviation of its square root.
    """

    name: Hashable
    dtype: Any
    low: float = 0.0
    high: float = 0.0
    scale: float = 1.0
    per_unit: float = 1.0
    root_scale: float = 0.0

    @classmethod
    def observe(cls, series: pd.Series) -> NumericColumn:
        column = cls(series.name, getattr(series.dtype, "numpy_dtype", series.dtype))
        values = column.encode(series)
        values = np.sort(values[~np.isnan(values)])
        if values.size == 0 or values[0] == values[-1] or values.std() == 0:
            return column
        scale = float(values.std())
        finest = max(0, math.ceil(math.log10(STEPS_PER_SCALE / scale)))
        tolerance = 2e-7 if column.dtype == np.float32 else 1e-15
        exact = (digits for digits in range(finest) if np.allclose(values.round(digits), values, tolerance, 0))
        per_unit = 10.0 ** next(exact, finest)
        low, high = np.ceil(values[0] * per_unit - 1e-3), np.floor(values[-1] * per_unit + 1e-3)
        is_count = values[0] >= 0 and (values == np.rint(values)).all()
        skewed = is_count and np.mean(((values - values.mean()) / scale) ** 3) > SKEWED
        root_scale = float(np.sqrt(values).std()) if skewed else 0.0
        return cls(column.name, column.dtype, low / per_unit, high / per_unit, scale, per_unit, root_scale)

    def including(self, series: pd.Series) -> NumericColumn:
        return self

    def encode(self, series: pd.Series) -> np.ndarray:
        try:
            numbers = series if series.dtype.kind in "fiu" else pd.to_numeric(series)
            values = numbers.to_numpy(dtype=float, na_value=np.nan) + 0.0  # -0.0 becomes 0.0
        except (TypeError, ValueError) as error:
            raise InputError(
                f"Column {self.name!r} held numbers when the model was fitted, but now does not ({error}). "
                "Mend the value, or declare the column categorical."
            ) from None
        if (np.abs(values) > LARGEST_VALUE).any():
            raise InputError(f"Column {self.name!r} holds an infinite or huge value. Replace it, or leave it missing.")
        return values

    def decode(self, values: np.ndarray) -> np.ndarray:
        if types.is_integer_dtype(self.dtype) and (values == np.rint(values)).all():
            return values.astype(np.int64)
        return values.astype(np.float32) if self.dtype == np.float32 else values

    def value(self, code: float) -> float | int | None:
        """A value as users see it."""
        if math.isnan(code):
            return None
        return int(code) if self.per_unit == 1 and float(code).is_integer() else float(code)


@dataclass(frozen=True, eq=False)
class CategoricalColumn:
    """A category, coded by its place in `categories`."""

    name: Hashable
    dtype: Any
    categories: tuple[Any, ...] = ()

    @classmethod
    def observe(cls, series: pd.Series) -> CategoricalColumn:
        return cls(series.name, series.dtype).including(series)

    def including(self, series: pd.Series) -> CategoricalColumn:
        """The column with codes for the categories of `series` that it had not seen."""
        known = set(self.categories)
        try:
            unseen = sorted((each for each in series.dropna().unique().tolist() if each not in known), key=str)
        except TypeError:
            raise InputError(f"Column {self.name!r} holds lists or the like. Give one value in each cell.") from None
        dtype = self.dtype
        if isinstance(dtype, pd.CategoricalDtype):
            added = [each for each in unseen if each not in dtype.categories]
            dtype = pd.CategoricalDtype([*dtype.categories, *added], dtype.ordered) if added else dtype
        elif unseen and dtype != series.dtype:
            dtype = np.dtype(object)
        return replace(self, dtype=dtype, categories=(*self.categories, *unseen))

    def encode(self, series: pd.Series) -> np.ndarray:
        """Codes; a category that the column has not seen counts as missing."""
        codes, present = series.factorize()
        places = {category: place for place, category in enumerate(self.categories)}
        return np.array([*(places.get(each, MISSING) for each in present.tolist()), MISSING], dtype=float)[codes]

    def decode(self, codes: np.ndarray) -> pd.Series:
        values = pd.Series(self.categories, dtype=self.dtype).array.take(codes.astype(np.intp), allow_fill=True)
        return pd.Series(values, dtype=object if self.dtype == np.dtype(object) else None)

    def value(self, code: float) -> Any:
        """A value as users see it."""
        return None if code == MISSING else self.categories[int(code)]


Column = NumericColumn | CategoricalColumn


def observe_column(series: pd.Series, categorical: bool = False) -> Column:
    """Numbers are numeric unless declared `categorical`; text, booleans and pandas categories are categorical."""
    if series.dtype.kind == "c":
        raise InputError(f"Complex data not supported. Split column {series.name!r} into real and imaginary parts.")
    if series.dtype.kind in "mM":
        raise InputError(
            f"Column {series.name!r} holds dates or durations ({series.dtype}). "
            "Turn it into real numbers, such as days since a start, or leave it out."
        )
    numbers = types.is_numeric_dtype(series) and not types.is_bool_dtype(series)
    if series.dtype == object:
        numbers = types.infer_dtype(series) in ("integer", "floating", "mixed-integer-float", "decimal")
    return NumericColumn.observe(series) if numbers and not categorical else CategoricalColumn.observe(series)
