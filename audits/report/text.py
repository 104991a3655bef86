"""Numbers and tables as people read them."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np
from rich.cells import cell_len

if TYPE_CHECKING:
    import pandas as pd


def cell_text(value: object) -> str:
    """A cell of a table: four decimals, more where they would hide a small number, and a dash for none."""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, float | np.floating):
        if math.isnan(value):
            return "-"
        return f"{value:.1e}" if 0 < abs(float(value)) < 5e-5 else f"{value:.4f}"
    return "-" if value is None else str(value)


def text_rows(frame: pd.DataFrame) -> list[list[str]]:
    """The header, then each row, as text."""
    rows = frame.itertuples(index=False, name=None)
    return [[str(name) for name in frame.columns], *([cell_text(value) for value in row] for row in rows)]


def numeric_columns(frame: pd.DataFrame) -> list[bool]:
    """Which columns are set flush right."""
    return [dtype.kind in "fiu" for dtype in frame.dtypes]


def text_table(frame: pd.DataFrame) -> str:
    """A table for a terminal, without its index."""
    rows, numeric = text_rows(frame), numeric_columns(frame)
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def padded(cell: str, width: int, right: bool) -> str:
        space = " " * (width - cell_len(cell))
        return space + cell if right else cell + space

    return "\n".join("  " + "  ".join(map(padded, row, widths, numeric)).rstrip() for row in rows)
