"""Finding rows that a stray quotation mark has pulled into one cell."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from audits.tables.cells import TEXT, mask
from scm.errors import InputError


def check_quotes(body: pd.DataFrame, names: Sequence[str], header: int, delimiter: str, path: Path) -> None:
    """Refuse a cell of several lines that would, without its quotes, be whole rows of the table."""
    padded = any(name.startswith(" ") for name in names)
    # Prose puts a space after a comma, so such a comma is a delimiter only where the header has the same.
    between = re.compile(re.escape(delimiter) + ("" if padded else "(?! )"))
    for place, (_, cells) in enumerate(body.items()):
        if cells.dtype != TEXT:
            continue
        for row in np.flatnonzero(mask(cells.str.contains("[\r\n]", na=False))):
            lines = [line for line in cells.iloc[row].splitlines() if line.strip()]
            if _are_rows([len(between.findall(line)) for line in lines], place, len(names)):
                raise InputError(
                    f"{path}: a quotation mark in row {header + 2 + row}, before {lines[0][:40]!r}, opens a cell that "
                    f"swallows {len(lines) - 1:,} more of the rows. Remove the stray quote, or close it on its line."
                )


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
