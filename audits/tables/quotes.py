"""Finding rows that a stray quotation mark has pulled into one cell."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from audits.tables.cells import TEXT, mask
from scm.errors import InputError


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
