"""A sheet of an Excel or OpenDocument workbook into a table."""

from __future__ import annotations

from pathlib import Path

import pandas as pd

from audits.tables.files.layout import HEAD_ROWS, find_header, under_header
from audits.tables.table import Table
from scm.columns.grid import Reading
from scm.errors import InputError, did_you_mean

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")


def sheet_names(path: Path) -> list[str]:
    """The sheets of a workbook."""
    with pd.ExcelFile(path, engine="calamine") as book:
        return [str(name) for name in book.sheet_names]


def read_workbook(path: Path, reading: Reading) -> Table:
    """The sheet that is named, or else the only one with content. Its numbers stay numbers."""
    names = sheet_names(path)
    if reading.sheet is not None:
        if reading.sheet not in names:
            raise InputError(f"{path} has no sheet {reading.sheet!r}. {did_you_mean(reading.sheet, names)}")
        names = [reading.sheet]
    sheets = pd.read_excel(path, [*names], engine="calamine", header=None, dtype=object, na_filter=False)
    filled = {name: grid for name, grid in sheets.items() if grid.size}
    if not filled:
        raise InputError(f"{path} is empty.")
    if len(filled) > 1:
        raise InputError(f"{path} has the sheets {', '.join(map(repr, filled))}. Choose one with `sheet`.")
    (grid,) = filled.values()
    head = grid.head(HEAD_ROWS + (reading.header_row or 0)).astype(str).to_numpy().tolist()
    header = find_header(head, path, reading)
    body, unnamed = under_header(grid.iloc[header + 1 :].copy(), head[header], header, path)
    return Table(body, str(path), reading, from_workbook=True, unnamed=unnamed)
