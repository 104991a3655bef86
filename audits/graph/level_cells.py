"""Cells that an ordered outcome reads in its own way: durations, numbers with a unit, and "None" beside numbers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pandas as pd

from audits.graph.columns import Variable, as_number
from audits.tables import Table
from scm.columns.cells import label_text, mask, may_be_text, missing_marks, positions
from scm.errors import InputError

LEVEL_OR_MISSING = ("none", "-")
"""Beside numbers, or beside yes and no, these may be the lowest level or a mark for a missing value."""

_TIME_UNITS = ("days", "hours", "minutes", "seconds")


def time_unit(tables: Sequence[Table], name: str) -> str | None:
    """If the column holds durations, the largest unit in which all are whole, or else seconds."""
    columns = [table.cells(name) for table in tables]
    if not all(map(_holds_durations, columns)):
        return None
    spans = pd.concat([pd.to_timedelta(cells) for cells in columns]).dropna()
    return next((unit for unit in _TIME_UNITS if not (spans / _one(unit) % 1).any()), _TIME_UNITS[-1])


def durations_in(unit: str, table: Table, name: str) -> Table:
    """The table with its durations as numbers of this unit."""
    return _with_cells(table, name, pd.to_timedelta(table.cells(name)) / _one(unit))


def doubtful_marks(table: Table, name: str) -> dict[str, np.ndarray]:
    """The rows of each cell that other roles would read as missing, but which could be a level."""
    if not may_be_text(table.cells(name)):
        return {}
    codes, labels = table.as_written(name)
    doubtful = missing_marks(labels, coded=True) & mask(labels.str.lower().isin(LEVEL_OR_MISSING))
    lower = labels.str.lower()
    spellings = {lower.iloc[place]: labels.iloc[place] for place in np.flatnonzero(doubtful)}
    return {label: np.append(mask(lower == key), False)[codes] for key, label in spellings.items()}


def emptied(table: Table, name: str, marks: dict[str, np.ndarray]) -> Table:
    """The table without these `marks`."""
    return _with_cells(table, name, table.cells(name).mask(np.any(list(marks.values()), axis=0))) if marks else table


def with_marks(
    variable: Variable, tables: Sequence[Table], marks: Sequence[dict[str, np.ndarray]], listed: Sequence[object] | None
) -> Variable:
    """Each table's `marks` are levels if they are `listed`, and missing if only others are."""
    values = list(variable.values)
    codes = variable.codes.copy()
    start = 0
    for table, own in zip(tables, marks, strict=True):
        for label, rows in own.items():
            place = table.point_at(variable.name, rows)
            if listed is None:
                raise InputError(
                    f"{table.source}, {place} may be a level or a missing value. List all the levels, lowest first, "
                    f"with `order`: with {label!r} if it is one, and without it if it is missing. If it stands for "
                    "a number, such as 0, write that."
                )
            if positions([label], listed)[0] < 0:
                table.note(f"{place} is not among the listed levels, so it is read as missing.")
                continue
            if positions([label], values)[0] < 0:
                values.append(label)
            codes[start + np.flatnonzero(rows)] = positions([label], values)[0]
        start += len(table)
    return replace(variable, values=tuple(values), codes=codes)


def as_in_cells(listed: Sequence[object], variable: Variable, table: Table) -> list[object]:
    """Listed levels as the numbers that such cells would be. One that is a cell's but for rounding is that cell's."""
    if isinstance(variable.values[0], str | bool):
        return list(listed)
    levels = [_number_of(each, variable, table) for each in listed]
    seen = np.array([as_number(each) for each in variable.values if not isinstance(each, str)])
    rounding = 1e-12 * np.abs(seen).max()
    for place, level in enumerate(levels):
        if isinstance(level, float) and level not in seen:
            near = np.flatnonzero(np.abs(seen - level) <= rounding)
            tidy = 0.0 if abs(level) <= rounding else float(f"{level:.14g}")
            levels[place] = variable.values[near[0]] if len(near) else tidy
    return levels


def _number_of(level: object, variable: Variable, table: Table) -> object:
    if variable.unit and isinstance(level, timedelta | np.timedelta64 | str) and np.isnan(as_number(str(level))):
        span = pd.to_timedelta(pd.Series([level]), errors="coerce").iloc[0]
        return level if pd.isna(span) else span / _one(variable.unit)
    name = variable.name
    if not isinstance(level, str) or np.isfinite(as_number(level)) or not may_be_text(table.cells(name)):
        return level
    # Beside the cells, it is read with their decimal mark and held to their unit.
    cells = pd.Series([*table.as_written(name)[1], label_text(level)])
    found = replace(table, frame=cells.to_frame(table.column(name)), notes=[]).quantities(name)
    is_alike = np.isfinite(found.values[-1]) and found.unit == table.quantities(name).unit
    return float(found.values[-1]) if is_alike else level


def _holds_durations(cells: pd.Series) -> bool:
    return cells.dtype.kind == "m" or (cells.dtype == object and pd.api.types.infer_dtype(cells) == "timedelta")


def _one(unit: str) -> pd.Timedelta:
    return pd.Timedelta(f"1 {unit}")


def _with_cells(table: Table, name: str, cells: pd.Series) -> Table:
    return replace(table, frame=cells.to_frame(table.column(name)))
