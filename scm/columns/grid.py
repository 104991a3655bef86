"""The cells of a table under their names, and the errors and notes that point at them."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from scm.columns.cells import (
    EXACT_WHOLES,
    SPREADSHEET_ERRORS,
    Lookup,
    as_text,
    label_text,
    mask,
    may_be_text,
    positions,
)
from scm.columns.labelled import UNLABELLED, ValueLabels
from scm.errors import InputError, check_choice, check_count, did_you_mean

HEADER_SEARCH_ROWS = 10
_DELIMITER_WORDS = {"tab": "\t", r"\t": "\t", "space": " "}


@dataclass(frozen=True, kw_only=True)
class Reading:
    """How a file was saved, for `read_table`. Each field is a flag of every command that reads a table.

    Where a field is None, the file itself must show it. A file that could be read in two ways is refused.

    Attributes:
        encoding: The encoding of the file's text, such as "cp1252" or "utf-16".
        delimiter: What stands between cells: one ASCII character, or the word "tab" or "space".
        decimal: The decimal mark, "." or ",".
        header_row: The number of the row that names the columns, counted from 1.
        sheet: The name of a workbook's sheet.
        keep_case: Whether labels that differ only in letter case stay apart. By default they are merged, with a note.

    Example:
        >>> import tempfile
        >>> from pathlib import Path
        >>> from audits import Reading, read_table
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = Path(folder, "doses.csv")
        ...     _ = path.write_text("ward;dose\\nA;1,250\\nB;2,500\\n")
        ...     table = read_table(path, Reading(decimal=","))
        >>> table.numbers("dose").tolist()
        [1.25, 2.5]
    """

    encoding: str = "utf-8"
    delimiter: str | None = None
    decimal: str | None = None
    header_row: int | None = None
    sheet: str | None = None
    keep_case: bool = False

    def __post_init__(self) -> None:
        if self.delimiter in _DELIMITER_WORDS:
            object.__setattr__(self, "delimiter", _DELIMITER_WORDS[self.delimiter])
        if self.delimiter is not None and (len(self.delimiter.encode()) != 1 or self.delimiter in '"\r\n'):
            raise InputError(f"`delimiter` is one ASCII character, or the word tab or space, not {self.delimiter!r}.")
        check_choice("decimal", self.decimal or ".", (".", ","))
        if self.header_row is not None:
            check_count("header_row", self.header_row)


@dataclass(frozen=True, eq=False, repr=False)
class Grid:
    """The index of `frame` holds the number by which a message names each row.

    `decimal` is the mark that the columns of floats had in the file. `unnamed` holds the columns before the first
    that has a name. `value_labels` and `column_labels` are those of a Stata, SPSS or SAS file.
    """

    frame: pd.DataFrame
    source: str = "The table"
    reading: Reading = field(default_factory=Reading)
    delimiter: str | None = None
    headerless: bool = False
    notes: list[str] = field(default_factory=list)
    decimal: str = "."
    from_workbook: bool = False
    unnamed: pd.DataFrame | None = None
    value_labels: Mapping[str, ValueLabels] = field(default_factory=dict)
    column_labels: Mapping[str, str] = field(default_factory=dict)
    _given_names: pd.Index = field(init=False)

    def __post_init__(self) -> None:
        names = [label_text(name) for name in self.frame]
        repeated = [name for name, count in Counter(names).items() if count > 1]
        if repeated:
            raise InputError(
                f"{self.source} has two columns named {repeated[0]!r}. Rename one; if these are not the names of "
                "columns, see `header_row`."
            )
        if not len(self):
            raise InputError(f"{self.source} has no rows under its header.")
        object.__setattr__(self, "_given_names", self.frame.columns)
        frame = self.frame.copy(deep=False)
        frame.columns = pd.Index(names)
        object.__setattr__(self, "frame", frame)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Release 2 pickled the code of each label that the cells showed."""
        labels = {
            name: ValueLabels({label_text(code): label for label, code in codes.items()}, shown=True)
            for name, codes in state.pop("value_codes", {}).items()
        }
        vars(self).update({"value_labels": labels, "column_labels": {}} | state)

    def __len__(self) -> int:
        return len(self.frame)

    def __repr__(self) -> str:
        return f"Table({self.source}: {len(self):,} rows of {', '.join(self.columns)})"

    @property
    def columns(self) -> list[str]:
        return list(self._names)

    def has(self, name: str) -> bool:
        """Whether a column has this name, give or take spaces and letter case."""
        return self._place_of(name) >= 0

    def column(self, name: str) -> str:
        """The header's own spelling of `name`."""
        place = self._place_of(name)
        if place < 0:
            raise InputError(f"{self.source} has no column {name!r}. {self._advice_on_absent(name)}")
        return self._names[place]

    def cells(self, name: str) -> pd.Series:
        """A column as it was saved."""
        return self.frame[self.column(name)]

    def labels_of(self, name: str) -> ValueLabels:
        """The value labels of a column, of which most have none."""
        return self.value_labels.get(self.column(name), UNLABELLED) if self.value_labels else UNLABELLED

    def as_given(self) -> pd.DataFrame:
        """Every column under the name that it came with, those with no name too."""
        frame = self.frame.copy(deep=False)
        frame.columns = self._given_names
        if self.unnamed is not None:
            for place, (name, cells) in enumerate(self.unnamed.items()):
                frame.insert(place, name, cells, allow_duplicates=True)
        return frame

    def checksum(self) -> str:
        """The SHA-256 of the table as CSV."""
        frame = self.frame.copy(deep=False)
        for name, cells in self.frame.items():  # Python cannot print a date or a local time after the year 9999.
            if isinstance(cells.dtype, pd.DatetimeTZDtype):
                frame[name] = cells.dt.tz_convert(None)
            elif isinstance(cells.dtype, pd.ArrowDtype) and cells.dtype.kind == "M":
                frame[name] = as_text(cells)
        text = frame.to_csv(index=False, lineterminator="\n")
        return hashlib.sha256(text.encode()).hexdigest()

    def refuse(self, name: str, bad: np.ndarray, problem: str) -> None:
        """Raise if any row is `bad`, showing the first."""
        if bad.any():
            raise InputError(f"{self.source}, {self.point_at(name, bad)} {problem}")

    def point_at(self, name: str, rows: np.ndarray) -> str:
        """The column, the first of these `rows` with its value, and how many more there are."""
        first = int(np.argmax(rows))
        text = as_text(self.cells(name).iloc[first : first + 1]).iloc[0]
        if text:
            value = repr(text[:200])
        elif self.from_workbook:
            value = "an empty cell or an error such as #DIV/0!"
        else:
            value = "an empty cell"
        place = f"column {self.column(name)!r}: {value} in row {self.frame.index[first]}"
        others = int(np.count_nonzero(rows)) - 1
        return f"{place} (and {others:,} more)" if others else place

    def check_missing(self, name: str, missing: np.ndarray, *, allowed: bool) -> None:
        """Refuse missing cells, or if they are `allowed`, note those that may be a formula's error."""
        if not allowed:
            self.refuse(name, missing, "is missing. Fill it in or remove the row.")
        if not missing.any():
            return
        errors = missing.copy()
        if not self.from_workbook:  # A workbook's errors arrive as empty cells.
            errors[missing] = mask(as_text(self.cells(name)[missing]).str.upper().isin(SPREADSHEET_ERRORS))
        if errors.any():
            self.note(f"{self.point_at(name, errors)} is read as missing.")

    def note(self, text: str) -> None:
        """Record something about the reading that the user should hear."""
        line = f"{self.source}, {text}"
        if line not in self.notes:
            self.notes.append(line)

    @cached_property
    def _names(self) -> list[str]:
        return self.frame.columns.tolist()

    @cached_property
    def _place_of(self) -> Lookup:
        return Lookup(self.columns)

    def _advice_on_absent(self, name: str) -> str:
        advice = did_you_mean(name, self.columns)
        texts = [each for each, cells in self.frame.items() if may_be_text(cells)]
        for row, *cells in self.frame.head(HEADER_SEARCH_ROWS)[texts].itertuples(name=None):
            if positions([name], cells)[0] >= 0:
                return f"{advice} Row {row} holds that name: if it is the header, pass `header_row={row}`."
        return advice


def from_arrow(table: pa.Table) -> pd.DataFrame:
    """Whole numbers beside gaps stay exact, and dates stay as they are, since Python's end with the year 9999."""

    def kept(kind: pa.DataType) -> pd.ArrowDtype | None:
        return pd.ArrowDtype(kind) if pa.types.is_date(kind) or pa.types.is_time(kind) else None

    frame: pd.DataFrame = table.to_pandas(integer_object_nulls=True, types_mapper=kept)
    return frame


def as_frame(given: object) -> pd.DataFrame | None:
    """A data frame of any library as one of pandas, and None for anything else."""
    if isinstance(given, pd.DataFrame):
        return given
    import narwhals

    frame = narwhals.from_native(given, pass_through=True)
    if isinstance(frame, narwhals.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, narwhals.DataFrame):
        return None
    too_long = [name for name, kind in frame.schema.items() if kind in (narwhals.Int128, narwhals.UInt128)]
    if too_long:  # Arrow has no such type.
        frame = frame.with_columns(narwhals.col(too_long).cast(narwhals.String))
    return from_arrow(frame.to_arrow())


def as_column(values: object) -> np.ndarray | pd.api.extensions.ExtensionArray:
    """A list, an array or a series of any library, with its gaps as gaps and no whole number rounded."""
    if isinstance(values, pd.Series | pd.Index):
        values = values.array
    if isinstance(values, pd.api.extensions.ExtensionArray):
        return values
    if isinstance(values, np.ma.MaskedArray) and values.ndim == 1:
        return pd.Series(values.data).convert_dtypes().mask(np.ma.getmaskarray(values)).array
    if hasattr(values, "to_arrow") and not hasattr(values, "columns"):
        values = values.to_arrow()
    if isinstance(values, pa.Array | pa.ChunkedArray):
        cells: pd.api.extensions.ExtensionArray = from_arrow(pa.table({"cells": values}))["cells"].array
        return cells
    array = np.asarray(values)
    is_rounded = array.dtype.kind == "f" and bool((np.abs(array) >= EXACT_WHOLES).any())
    if isinstance(values, list | tuple) and (is_rounded or array.dtype.kind == "U"):
        return np.array(values, object)
    return array
