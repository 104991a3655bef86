"""Tables as people read them."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from scm.report.numbers import fixed, in_points, percent

if TYPE_CHECKING:
    import pandas as pd

_ROUNDING = 1e-12
"""A number this small is what arithmetic left of a zero."""


def readable(frame: pd.DataFrame, *, shares: Iterable[str] = (), changes: Iterable[str] = ()) -> pd.DataFrame:
    """A table to show: `shares` as percentages, `changes` in percentage points, and spaces in our own column names."""
    shown = frame.copy()
    for name in shares:
        shown[name] = ["-" if math.isnan(each) else percent(each, 2) for each in frame[name].astype(float)]
    for name in changes:
        shown[name] = ["-" if math.isnan(each) else in_points(each) for each in frame[name].astype(float)]
    return shown.rename(columns=_heading)


def _heading(name: object) -> str:
    return " ".join("AUC" if word == "auc" else word for word in str(name).split("_"))


def cell_text(value: object) -> str:
    """A cell of a table: four decimals, more where they would hide a small number, and a dash for none."""
    if value is None:
        return "-"
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if not isinstance(value, float | np.floating):
        return str(value)
    if math.isnan(value):
        return "-"
    if _ROUNDING < abs(float(value)) < 5e-5:
        return f"{value:.1e}"
    return fixed(float(value), ".4f")


def text_rows(frame: pd.DataFrame) -> list[list[str]]:
    """The header, then each row, as text."""
    rows = [[str(name) for name in frame.columns]]
    for row in frame.itertuples(index=False, name=None):
        rows.append([cell_text(value) for value in row])
    return rows


def numeric_columns(rows: list[list[str]]) -> list[bool]:
    """Which columns of `text_rows` are set flush right."""
    return [all(map(_is_number, column[1:])) for column in zip(*rows, strict=True)]


def _is_number(cell: str) -> bool:
    try:
        float(cell.removesuffix("%").replace(",", ""))
    except ValueError:
        return cell == "-"
    return True


def text_table(frame: pd.DataFrame) -> str:
    """A table for a terminal, without its index."""
    from rich.cells import cell_len

    rows = text_rows(frame)
    numeric = numeric_columns(rows)
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def padded(cell: str, width: int, right: bool) -> str:
        space = " " * (width - cell_len(cell))
        return space + cell if right else cell + space

    return "\n".join("  " + "  ".join(map(padded, row, widths, numeric)).rstrip() for row in rows)
