"""Where the table is in a file's rows: its delimiter, its header, and the rows and columns that hold something."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from scm.columns.cells import TEXT, as_text, mask
from scm.columns.grid import Reading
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
    named = [place for place, name in enumerate(names) if name.strip() and not name.strip().startswith("Unnamed: ")]
    blank = _blank_rows(body)
    if len(blank):
        body = body.drop(index=body.index[blank])
    leading = min(named, default=body.shape[1])
    unnamed = body.iloc[:, :leading].set_axis(list(names[:leading]), axis=1) if named else body.iloc[:, :0]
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


def check_quotes(body: pd.DataFrame, names: Sequence[str], header: int, delimiter: str, path: Path) -> None:
    """Refuse a cell of several lines that would, without its quotes, be whole rows of the table."""
    first_row = [str(cell) for cell in body.head(1).to_numpy(object).ravel()]
    padded = any(cell.startswith(" ") for cell in [*names, *first_row])
    # Prose puts a space after a comma, so such a comma is a delimiter only in a file that does the same.
    between = re.compile(re.escape(delimiter) + ("" if padded else "(?! )"))
    for row, place, cell in _cells_of_several_lines(body, names):
        first, *others = cell.splitlines()
        lines = [first, *(line for line in others if line.strip())]
        if _are_rows([len(between.findall(line)) for line in lines], place, len(names)):
            raise InputError(
                f"{path}: a quotation mark in row {header + 1 + row}, column {place + 1}, opens a cell that swallows "
                f"{len(lines) - 1:,} more of the rows. Remove the stray quote, or close it on its line."
            )


def _cells_of_several_lines(body: pd.DataFrame, names: Sequence[str]) -> Iterator[tuple[int, int, str]]:
    """Each with its row, counted from the header, and its column."""
    for place, name in enumerate(names):
        if len(name.splitlines()) > 1:
            yield 0, place, name
    for place, (_, cells) in enumerate(body.items()):
        if cells.dtype == TEXT:
            for row in np.flatnonzero(mask(cells.str.contains("[\r\n]", na=False))):
                yield int(row) + 1, place, cells.iloc[row]


def _are_rows(delimiters: Sequence[int], place: int, width: int) -> bool:
    """Whether lines with so many delimiters fit a table of this `width`, if the first starts in column `place`."""
    if len(delimiters) < 2:
        return False
    first, *middle, last = delimiters
    if not middle:
        return first >= width - 1 - place and last >= place
    whole = sum(count >= width - 1 for count in middle)
    if width > 2 and len(middle) > 2:  # Some programs leave out the empty cells at the end of a row.
        whole = sum(count >= max(width - 2, 1) for count in middle)
    return 2 * whole > len(middle)
