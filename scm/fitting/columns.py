"""The columns that a graph names, each as finite states or as numbers."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from scm.errors import InputError, did_you_mean
from scm.queries.observations import as_frame
from scm.states import State, as_states, as_values, encode, first_value

FEW_NUMBERS = 12
"""A numeric column with at most this many distinct values is taken to be discrete."""

MAX_STATES = 1_000


@dataclass(frozen=True, eq=False)
class Column:
    """`numbers` holds each row's value, or the position of its state if there are `states`. NaN is a missing cell."""

    name: str
    numbers: np.ndarray
    states: tuple[State, ...] | None

    def values(self, rows: np.ndarray) -> np.ndarray:
        if self.states is None:
            return np.asarray(self.numbers[rows])
        return np.asarray(np.array(self.states)[self.codes(rows)])

    def codes(self, rows: np.ndarray) -> np.ndarray:
        return np.asarray(self.numbers[rows], np.intp)


def read_frame(table: object) -> pd.DataFrame:
    frame = pd.DataFrame(dict(table)) if isinstance(table, Mapping) else as_frame(table)
    if frame is None:
        raise InputError(f"`table` must be a data frame or a dict of columns, not a {type(table).__name__}.")
    if not len(frame):
        raise InputError("The table has no rows.")
    return frame.rename(columns=str)


def read_weights(frame: pd.DataFrame, weight: str | None) -> np.ndarray:
    if weight is None:
        return np.ones(len(frame))
    weights = pd.to_numeric(_series(frame, weight), errors="coerce").to_numpy(float, na_value=np.nan)
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise InputError(f"The `weight` column {weight!r} must count the people in each row: numbers of at least 0.")
    return weights


def read_column(
    frame: pd.DataFrame, name: str, weights: np.ndarray, order: Iterable[object] | None, continuous: Collection[str]
) -> Column:
    """`order` lists the states, if the user has."""
    series = _series(frame, name)
    codes, distinct = pd.factorize(series)
    if not len(distinct):
        raise InputError(f"The column {name!r} is empty. If it was not measured, mark it `{name} [latent]`.")
    levels = as_values(f"The column {name!r}", distinct)
    is_numeric = levels.dtype.kind in "iuf"
    if is_numeric and not np.isfinite(levels).all():
        raise InputError(f"The column {name!r} has an infinite value.")
    if name in continuous and not is_numeric:
        raise InputError(f"The column {name!r} does not hold numbers, so it cannot be `continuous`.")
    is_declared = order is not None or isinstance(series.dtype, pd.CategoricalDtype)
    if name in continuous or (is_numeric and not is_declared and _looks_continuous(levels, weights.sum())):
        return Column(name, np.where(codes < 0, np.nan, levels[codes]), None)
    most = MAX_STATES if is_declared else min(MAX_STATES, max(FEW_NUMBERS, int(weights.sum()) // 2))
    if len(levels) > most:
        raise InputError(
            f"The column {name!r} has {len(levels):,} distinct values, such as {first_value(levels)!r}, and this table "
            f"allows {most:,} states. If they are numbers or dates, convert them to numbers; otherwise group them."
        )
    if order is None:
        counts = np.bincount(codes[codes >= 0], weights[codes >= 0])
        order = _natural_order(series, levels, counts)
    states = as_states(order)
    return Column(name, np.where(codes < 0, np.nan, encode(name, levels, states)[codes]), states)


def _looks_continuous(levels: np.ndarray, people: float) -> bool:
    if len(levels) > FEW_NUMBERS:
        return True
    return bool((levels % 1).any() and people < 2 * len(levels))


def _series(frame: pd.DataFrame, name: str) -> pd.Series:
    found = list(frame.columns).count(name)
    if not found:
        raise InputError(f"The table has no column {name!r}. {did_you_mean(name, frame.columns)}")
    if found > 1:
        raise InputError(f"The table has two columns {name!r}: keep one.")
    return frame[name]


def _natural_order(series: pd.Series, levels: np.ndarray, counts: np.ndarray) -> list[State]:
    """Ordered categories as they are, numbers ascending, and text from the commonest, whatever it is called."""
    if isinstance(series.dtype, pd.CategoricalDtype) and series.dtype.ordered:
        seen = set(levels.tolist())
        return [category for category in series.dtype.categories if category in seen]
    if levels.dtype.kind == "f" and (levels % 1 == 0).all():  # Missing cells turn whole numbers into floats.
        levels = levels.astype(np.int64)
    if levels.dtype.kind == "U":
        return list(levels[np.lexsort((levels, -counts))].tolist())
    return sorted(levels.tolist())
