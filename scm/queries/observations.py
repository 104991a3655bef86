"""A DataFrame of observations, split by which cells are filled."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np

from scm.errors import InputError
from scm.queries.conditions import Domain
from scm.queries.domains import domain
from scm.queries.evidence import Evidence, finite, gathered
from scm.states import as_values
from scm.structure import Structure

if TYPE_CHECKING:
    import pandas as pd

MAX_PATTERNS = 10_000
"""The most patterns of missing cells in one table. Each is a question of its own."""


def as_frame(given: object) -> pd.DataFrame | None:
    """A data frame of any library as one of pandas, and None for anything else."""
    if given is None or isinstance(given, Mapping):
        return None
    from scm.columns import grid

    return grid.as_frame(given)


def read_table(model: Structure, table: pd.DataFrame) -> list[tuple[np.ndarray | slice, Evidence]]:
    """For each pattern of missing cells, the positions of its rows and what they show."""
    if not len(table):
        raise InputError("The table of observations has no rows.")
    if not table.columns.is_unique:
        raise InputError(f"The table has two columns {table.columns[table.columns.duplicated()][0]!r}: keep one.")
    columns = gathered(model, dict(table.items()), np.column_stack)
    read = {name: _column(domain(model, name), column) for name, column in columns.items()}
    whole = Evidence(
        len(table),
        {name: values for name, (values, _) in read.items()},
        label=lambda row: table.index[row : row + 1].tolist()[0],
    )
    gaps = {name: missing for name, (_, missing) in read.items() if missing is not None}
    if not gaps:
        return [(slice(None), whole)]
    first, pattern = distinct(gaps.values(), len(table))
    if len(first) > MAX_PATTERNS:
        raise InputError(
            f"The table has {len(first):,} patterns of missing cells, beyond the limit of {MAX_PATTERNS:,}. "
            "Drop some columns, or ask about fewer rows at a time."
        )
    groups: list[tuple[np.ndarray | slice, Evidence]] = []
    for rows in rows_of_each(pattern):
        evidence = whole.take(rows)
        for name, missing in gaps.items():
            if missing[rows[0]]:
                del evidence.values[name]
        groups.append((rows, evidence))
    return groups


def distinct(arrays: Iterable[np.ndarray], rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The first row of each kind, and each row's kind."""
    import pandas as pd

    kinds: np.ndarray = np.zeros(rows, np.uint8)
    count = 1
    for column in _flat(arrays):
        if column.dtype == bool and count <= 128:
            kinds = kinds * 2 + column
            count *= 2
            continue
        codes, levels = pd.factorize(column)
        kinds = kinds.astype(np.intp) * len(levels) + codes
        count *= len(levels)
        if count > rows:
            kinds, levels = pd.factorize(kinds)
            count = len(levels)
    kinds = kinds.astype(np.intp, copy=False)
    first = np.full(count, rows)
    first[kinds[::-1]] = np.arange(rows - 1, -1, -1)
    occurs = first < rows
    if not occurs.all():
        kinds = (occurs.cumsum() - 1)[kinds]
    return first[occurs], kinds


def rows_of_each(kinds: np.ndarray) -> list[np.ndarray]:
    """The positions of the rows of kind 0, of kind 1, and so on."""
    ends = np.bincount(kinds).cumsum()
    return np.split(np.argsort(kinds, kind="stable"), ends[:-1])


def _flat(arrays: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    for array in arrays:
        yield from array.reshape(len(array), -1).T


def _column(known: Domain, column: pd.Series | np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """The values, with any filler where they are missing, and where that is."""
    import pandas as pd

    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        values = np.asarray(column)
        if values.dtype.kind != "f" or np.isfinite(values).all():
            return known.conform(values), None
        missing = np.isnan(values).reshape(len(values), -1).all(axis=1)
        if missing.all():
            return values, missing
        filled = values.copy()
        filled[missing] = values[missing.argmin()]
        return known.conform(finite(known.name, filled)), missing
    if column.ndim > 1:
        return known.conform(np.asarray(column)), None
    try:
        codes, levels = pd.factorize(column)
    except TypeError:
        raise InputError(f"The column {known.name!r} must hold one state or number per cell.") from None
    missing = codes < 0
    if missing.all():
        return codes, missing
    spelt = finite(known.name, known.conform(as_values(f"The column {known.name!r}", levels)))
    return spelt[codes], missing if missing.any() else None
