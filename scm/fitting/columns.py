"""The columns that a graph names, each as finite states or as numbers."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from scm.columns.cells import WRITTEN_MARKS, is_missing, mask, meant_positions, positions
from scm.columns.grid import Reading, as_column, as_frame
from scm.columns.roles import Columns
from scm.columns.times import read_times
from scm.errors import InputError, did_you_mean
from scm.states import State, as_states, as_values, encode, first_value, is_text

FEW_NUMBERS = 12
"""A numeric column with at most this many distinct values is taken to be discrete."""

MAX_STATES = 1_000


@dataclass(frozen=True, eq=False)
class Column:
    """`numbers` holds each row's value, or the position of its state if there are `states`. NaN is a missing cell.

    The states `are_labels` if they are text, or categories with no order and no listed states. Others are amounts.
    """

    name: str
    numbers: np.ndarray
    states: tuple[State, ...] | None
    are_labels: bool = False

    def values(self, rows: np.ndarray) -> np.ndarray:
        if self.states is None:
            return np.asarray(self.numbers[rows])
        return np.asarray(np.array(self.states)[self.codes(rows)])

    def codes(self, rows: np.ndarray) -> np.ndarray:
        return np.asarray(self.numbers[rows], np.intp)


def read_frame(table: object) -> pd.DataFrame | Columns:
    """A table that `audits.read_table` gave stays as it is."""
    if isinstance(table, Columns):
        return table
    frame = as_frame(table)
    if isinstance(table, Mapping):
        frame = pd.DataFrame({name: _as_series(values) for name, values in table.items()})
    if frame is None:
        raise InputError(
            f"`table` must be a data frame or a dict of columns, not a {type(table).__name__}. For a file, pass "
            "audits.read_table(path)."
        )
    if not len(frame):
        raise InputError("The table has no rows.")
    return frame.rename(columns=str)


def read_columns(frame: pd.DataFrame | Columns, names: Collection[str]) -> Columns:
    """The columns of these `names`. A frame's others are not looked at."""
    if isinstance(frame, Columns):
        return frame
    names = [str(name) for name in names]
    for name in names:
        found = list(frame.columns).count(name)
        if not found:
            raise InputError(f"The table has no column {name!r}. {did_you_mean(name, frame.columns)}")
        if found > 1:
            raise InputError(f"The table has two columns {name!r}: keep one.")
    return Columns(frame[list(dict.fromkeys(names))], reading=Reading(keep_case=True))


def _as_series(values: object) -> object:
    """A Series keeps its index, by which pandas matches it, and a single value is repeated."""
    return values if isinstance(values, pd.Series | Mapping) or np.isscalar(values) else as_column(values)


def read_weights(table: Columns, weight: str | None) -> np.ndarray:
    if weight is None:
        return np.ones(len(table))
    weights = table.quantities(weight).values.astype(float)
    table.unknown_codes(weight, allowed=False)
    problem = "is not a `weight`, which must count the people in each row: a number of at least 0."
    table.refuse(weight, ~(np.isfinite(weights) & (weights >= 0)), problem)
    if not weights.any():
        raise InputError(f"The `weight` column {weight!r} must count the people in each row, and counts nobody.")
    return weights


def read_column(
    table: Columns,
    name: str,
    weights: np.ndarray,
    order: Iterable[object] | None,
    continuous: Collection[str],
    *,
    typed: bool,
) -> Column:
    """`order` lists the states, if the user has. In a `typed` table, text that looks like a number stays text."""
    series = table.cells(name)
    if order is not None:
        order = as_states(order)
    codes, distinct = _levels(table, name, order, typed=typed and name not in continuous)
    if not len(distinct):
        raise InputError(f"The column {name!r} is empty. If it was not measured, mark it `{name} [latent]`.")
    is_declared = order is not None or isinstance(series.dtype, pd.CategoricalDtype)
    most = MAX_STATES if is_declared else min(MAX_STATES, max(FEW_NUMBERS, int(weights.sum()) // 2))
    wants_numbers = name in continuous or len(distinct) > (FEW_NUMBERS if series.dtype.kind == "m" else most)
    if wants_numbers and not is_declared and (times := read_times(table, name)) is not None:
        table.note(
            f"column {name!r}: read as {'dates, in days since 1970' if times.are_dates else 'durations, in days'}."
        )
        return Column(name, times.days, None)
    levels = as_values(f"The column {name!r}", distinct)
    is_numeric = levels.dtype.kind in "iuf"
    if is_numeric and not np.isfinite(levels).all():
        raise InputError(f"The column {name!r} has an infinite value.")
    if name in continuous and not is_numeric:
        raise InputError(f"The column {name!r} does not hold numbers, so it cannot be `continuous`.")
    if name in continuous or (is_numeric and not is_declared and _looks_continuous(levels, weights.sum())):
        return Column(name, np.where(codes < 0, np.nan, levels[codes]), None)
    if len(levels) > most:
        raise InputError(
            f"The column {name!r} has {len(levels):,} distinct values, such as {first_value(levels)!r}, and this table "
            f"allows {most:,} states. If they are numbers or dates, convert them to numbers; otherwise group them."
        )
    is_unordered = order is None and isinstance(series.dtype, pd.CategoricalDtype) and not series.dtype.ordered
    if order is None:
        counts = np.bincount(codes[codes >= 0], weights[codes >= 0])
        order = _natural_order(series, levels, counts)
    states = as_states(order)
    are_labels = is_text(np.array(states)) or (is_unordered and len(states) > 2)
    return Column(name, np.where(codes < 0, np.nan, encode(name, levels, states)[codes]), states, are_labels)


def _looks_continuous(levels: np.ndarray, people: float) -> bool:
    if len(levels) > FEW_NUMBERS:
        return True
    return bool((levels % 1).any() and people < 2 * len(levels))


def _levels(
    table: Columns, name: str, states: Sequence[State] | None, *, typed: bool
) -> tuple[np.ndarray, list[object]]:
    """Cells that are among the user's `states` are taken at their word, even `NA`. Else `NA` is no state."""
    if states is not None and table.cells(name).dropna().isin(states).all():
        codes, distinct = pd.factorize(table.cells(name))
        return codes, list(distinct)
    coded = _has_marks(table, name) if states is None else not any(map(is_missing, states))
    codes, levels = table.levels(name, allow_missing=True, coded=coded, typed=typed)
    if states is not None and table.cells(name).dtype.kind not in "fiub":
        named = [table.labels_of(name).code_of(level) for level in levels]
        places = meant_positions(levels, states, keep_case=True)
        if not table.labels_of(name).overrule and (places < 0).all():
            places = positions(named, states)
        if (places >= 0).all():
            return codes, [states[place] for place in places]
    return codes, levels


def _has_marks(table: Columns, name: str) -> bool:
    """Whether a column has a mark such as `NA`, and no abbreviation such as `EU` that would make a name of it."""
    if table.cells(name).dtype.kind in "fiub":
        return False
    labels = table.as_written(name)[1]
    marks = mask(labels.isin(WRITTEN_MARKS))
    return bool(marks.any() and not marks.all() and not labels[~marks].str.fullmatch("[A-Z]{2,5}").any())


def _natural_order(series: pd.Series, levels: np.ndarray, counts: np.ndarray) -> list[State]:
    """Ordered categories as they are, numbers ascending, and text from the commonest, whatever it is called."""
    if isinstance(series.dtype, pd.CategoricalDtype) and series.dtype.ordered:
        ranks = pd.Index(series.dtype.categories).get_indexer(pd.Index(levels))
        ranks = np.where(ranks < 0, positions(levels, series.dtype.categories, keep_case=True), ranks)
        return list(levels[np.argsort(ranks, kind="stable")].tolist())
    if levels.dtype.kind == "f" and (levels % 1 == 0).all():  # Missing cells turn whole numbers into floats.
        levels = levels.astype(np.int64)
    if levels.dtype.kind == "U":
        return list(levels[np.lexsort((levels, -counts))].tolist())
    return sorted(levels.tolist())
