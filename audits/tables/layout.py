"""Where the table is in a file's rows: its delimiter, its header, and the rows and columns that hold something."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from audits.tables.cells import as_text, mask
from audits.tables.reading import Reading
from scm.errors import InputError

HEAD_ROWS = 200
"""The delimiter and the header are looked for in this many rows."""

Rows = Sequence[Sequence[str]]


def choose_delimiter(split: Mapping[str, Rows], path: Path) -> str:
    """The delimiter under which most rows have one and the same number of cells, two or more."""
    if len(split) == 1:
        return next(iter(split))
    even = {delimiter: _even_rows(rows) for delimiter, rows in split.items()}
    by_spaces = even.pop(" ")
    best, second, *_ = sorted(even, key=even.__getitem__, reverse=True)
    filled = sum(map(bool, split[" "]))
    if 2 * by_spaces > filled >= 2 * even[best]:  # Text is full of spaces, so they are the last resort.
        return " "
    if even[best] == even[second] > 0:
        if (best, second) == (",", "\t"):  # Text holds commas often, and tabs never.
            return "\t"
        raise InputError(f"{path} splits evenly at both {best!r} and {second!r}. Say which with `delimiter`.")
    return best


def _even_rows(rows: Rows) -> int:
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(widths.values(), default=0)


def find_header(rows: Rows, path: Path, reading: Reading) -> int:
    """The first row that names the columns in use. Titles above it fill fewer; an index column may go unnamed."""
    filled = [{place for place, cell in enumerate(row) if cell.strip()} for row in rows]
    counts = Counter(place for row in filled for place in row)
    if not counts:
        raise InputError(f"{path} is empty.")
    if reading.header_row is not None:
        if reading.header_row > len(rows):
            raise InputError(f"{path} has {len(rows)} rows, so `header_row` cannot be {reading.header_row}.")
        return reading.header_row - 1
    most = max(counts.values())
    used = {place for place, count in counts.items() if 2 * count > most}
    needed = max(len(used) - 1 - len(used) // 10, 1)
    for number, row in enumerate(filled):
        if len(row) >= min(2, len(used)) and len(row & used) >= needed:
            return number
    raise InputError(f"{path}: no row names all the columns. Say which is the header with `header_row`.")


def under_header(
    body: pd.DataFrame, names: Sequence[str], header: int, path: Path
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The named columns of the rows below the `header`, and the unnamed ones before them. Blank rows are left out."""
    body.index = pd.RangeIndex(header + 2, header + 2 + len(body))
    body.columns = pd.RangeIndex(body.shape[1])
    names = [name.strip() for name in names]
    named = [place for place, name in enumerate(names) if name and not name.startswith("Unnamed: ")]
    blank = _blank_rows(body)
    if len(blank):
        body = body.drop(index=body.index[blank])
    leading = min(named, default=body.shape[1])
    unnamed = body.iloc[:, :leading].set_axis(names[:leading], axis=1) if named else body.iloc[:, :0]
    for place in sorted(set(range(body.shape[1])) - set(named)):
        text = as_text(body[place])
        del body[place]
        filled = text[mask(text != "")]
        if place > leading and len(filled):
            raise InputError(
                f"{path}: row {filled.index[0]} has {filled.iloc[0]!r} in column {place + 1}, which the header in row "
                f"{header + 1} does not name. Name it or mend the row, or see `delimiter` and `header_row`."
            )
    body.columns = pd.Index([names[place] for place in named])
    return body, unnamed


def _blank_rows(body: pd.DataFrame) -> np.ndarray:
    rows = np.arange(len(body))
    for _, cells in body.items():
        if len(rows) < len(body):
            cells = cells.iloc[rows]
        empty = cells.isna() if cells.dtype.kind == "f" else as_text(cells) == ""
        rows = rows[mask(empty)]
        if not len(rows):
            break
    return rows
