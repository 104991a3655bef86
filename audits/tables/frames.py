"""The one way in: a file, a frame of any library or an array as a table, and Series matched to its rows by name."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Protocol, TypeAlias, TypeGuard, TypeVar, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from audits.tables.files import read_table
from audits.tables.table import Table
from scm.columns.grid import Reading, as_column, as_frame
from scm.errors import InputError

A = TypeVar("A", bound=np.ndarray | pd.api.extensions.ExtensionArray)


class Frame(Protocol):
    """A data frame of any library that narwhals knows, such as pandas, polars or pyarrow."""

    @property
    def columns(self) -> object: ...


TableLike: TypeAlias = Table | Frame | Mapping[str, ArrayLike] | np.ndarray | str | Path
"""What every function that takes a table accepts."""


def is_frame(data: object) -> TypeGuard[Frame]:
    """Whether `data` is a data frame of any library, lazy or not."""
    if isinstance(data, pd.DataFrame):
        return True
    if isinstance(data, np.ndarray | pd.Series | Table | list | tuple):
        return False
    import narwhals

    return isinstance(narwhals.from_native(data, pass_through=True), narwhals.DataFrame | narwhals.LazyFrame)


def to_pandas(data: object) -> pd.DataFrame:
    """A data frame of any library as one of pandas, with its own names and types."""
    frame = as_frame(data)
    if frame is None:
        raise InputError(f"A data frame is needed, not a {type(data).__name__}.")
    return frame


def as_table(data: TableLike, source: str = "The table", label_columns: Collection[str] | None = None) -> Table:
    """A path, a data frame, a dict of columns or a matrix as a Table, so that all meet the same checks.

    Labels that were not read from a file keep their case. `label_columns` is that of `read_table`.
    """
    if isinstance(data, Table):
        return data
    if isinstance(data, str | os.PathLike):
        return read_table(data, label_columns=label_columns)
    reading = Reading(keep_case=True)
    if isinstance(data, np.ndarray) and data.ndim == 2:
        return Table(pd.DataFrame(data), source, reading, headerless=True)
    if isinstance(data, np.ndarray) and data.dtype.names:
        return Table(pd.DataFrame(data), source, reading)
    if isinstance(data, Mapping):
        return Table(_from_columns(data, source), source, reading)
    if not is_frame(data):
        raise InputError(
            f"{source} must be a data frame, a file's path, a dict of columns or a matrix, not a {type(data).__name__}."
        )
    return Table(to_pandas(data), source, reading)


def _from_columns(columns: Mapping[str, ArrayLike], source: str) -> pd.DataFrame:
    arrays = _aligned(next(iter(columns.values()), None), columns, None, as_column)
    shapes = {array.shape for array in arrays.values()}
    if len(shapes) != 1 or len(shapes.pop()) != 1:
        raise InputError(f"{source} must have columns of one and the same length.")
    return pd.DataFrame(arrays)


def aligned(first: object, others: Mapping[str, object], *, ids: object = None) -> dict[str, np.ndarray]:
    """Each of `others` as an array in the row order of `first`. Those that are None are left out.

    A pandas object is matched by its index to the index of `first`, or to the `ids` of its rows. An array has no
    names, and neither has the default index 0, 1, 2, ..., so those go by position. Where a position and a name could
    both be meant and they disagree, the input is refused.

    >>> scores = pd.DataFrame({"p": [0.1, 0.9]}, index=["a", "b"])
    >>> aligned(scores, {"labels": pd.Series({"b": 1, "a": 0})})["labels"].tolist()
    [0, 1]
    """
    return _aligned(first, others, ids, _as_array)


def _aligned(first: object, others: Mapping[str, object], ids: object, convert: Callable[[object], A]) -> dict[str, A]:
    own = first.index if isinstance(first, pd.Series | pd.DataFrame) else None
    names = [] if own is None or _is_default(own) else [own]
    if ids is not None and any(isinstance(values, pd.Series | pd.DataFrame) for values in others.values()):
        names.append(pd.Index(aligned(first, {"ids": ids})["ids"].ravel()))
    arrays = {}
    by_position = {"the rows": own} if own is not None else {}
    for name, values in others.items():
        if values is None:
            continue
        arrays[name] = convert(values)
        if not isinstance(values, pd.Series | pd.DataFrame) or (own is not None and values.index.equals(own)):
            continue
        order = _order(values.index, names)
        if order is None:
            _check_positions(name, values.index, by_position)
            by_position[f"`{name}`"] = values.index
        else:
            arrays[name] = cast(A, arrays[name][order])
    return arrays


def _as_array(values: object) -> np.ndarray:
    if is_frame(values):
        values = to_pandas(values)
    return np.asarray(values)


def _is_default(index: pd.Index) -> bool:
    return index.name is None and index.equals(pd.RangeIndex(len(index)))


def _order(index: pd.Index, candidates: list[pd.Index]) -> np.ndarray | None:
    """The places in `index` of the first of the `candidates` that has the same names."""
    if _is_default(index) or not index.is_unique:
        return None
    for names in candidates:
        if len(names) == len(index) and names.is_unique and names.nlevels == index.nlevels:
            order = index.get_indexer(names)
            if (order >= 0).all():
                return order
    return None


def _check_positions(name: str, index: pd.Index, others: Mapping[str, pd.Index]) -> None:
    for other_name, other in others.items():
        if len(index) != len(other) or index.equals(other):
            continue
        both_named = not _is_default(index) and not _is_default(other)
        if both_named or set(index) == set(other):
            raise InputError(
                f"`{name}` has another index than {other_name}, so it is unclear which row is which. Put them in one "
                f"order with .loc[...], or pass {name}.to_numpy() if their positions already agree."
            )
