"""From a file to a grid of cells, and from that grid to a table with a header."""

from __future__ import annotations

import csv
import io
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from audits.tables.reading import Reading
from audits.tables.table import Table
from scm.errors import InputError, did_you_mean

MAX_FILE_BYTES = 2_000_000_000
MAX_CELLS = 200_000_000
HEAD_ROWS = 200
"""The delimiter and the header are looked for in this many rows."""

DELIMITERS = ",;\t|"
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")


def read_table(path: str | Path, reading: Reading | None = None) -> Table:
    """Read CSV or TSV (compressed too), Excel, Parquet or a `.npy` matrix, by the ending of its name."""
    path, reading = Path(path), reading or Reading()
    if not path.is_file():
        raise InputError(f"{path}: there is no such file.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} has {path.stat().st_size:,} bytes, beyond the limit of {MAX_FILE_BYTES:,}.")
    read = {".npy": _matrix, ".parquet": _parquet, ".pq": _parquet, **dict.fromkeys(WORKBOOKS, _workbook)}
    try:
        return read.get(path.suffix.lower(), _text)(path, reading)
    except InputError:
        raise
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {reading.encoding} text ({error}). Name its encoding with --encoding, such as cp1252 "
            "or utf-16, or save it as UTF-8."
        ) from error
    except pd.errors.EmptyDataError as error:
        raise InputError(f"{path} is empty.") from error
    except pd.errors.ParserError as error:
        raise InputError(
            f"{path} is not an even table ({str(error).strip()}). Mend that line, or see --delimiter and --header-row."
        ) from error
    except Exception as error:  # Each format's library has errors of its own for a damaged file.
        raise InputError(f"{path} cannot be read: {error}") from error


def _check_size(path: Path, cells: int) -> None:
    if cells > MAX_CELLS:
        raise InputError(f"{path} has more than the limit of {MAX_CELLS:,} cells.")


def _matrix(path: Path, reading: Reading) -> Table:
    matrix = np.load(path, mmap_mode="r", allow_pickle=False)
    if matrix.ndim != 2:
        raise InputError(f"{path} has shape {matrix.shape}. It must have a row an instance and a column a class.")
    _check_size(path, matrix.size)
    return Table(pd.DataFrame(np.array(matrix)), str(path), reading, headerless=True)


def _parquet(path: Path, reading: Reading) -> Table:
    import pyarrow.parquet

    about = pyarrow.parquet.read_metadata(path)
    _check_size(path, about.num_rows * about.num_columns)
    frame = pd.read_parquet(path)
    frame = frame.reset_index(drop=not any(frame.index.names))
    return Table(frame.set_axis(frame.index + 1), str(path), reading)


def _workbook(path: Path, reading: Reading) -> Table:
    with pd.ExcelFile(path, engine="calamine") as book:
        if reading.sheet is not None and reading.sheet not in book.sheet_names and len(book.sheet_names) > 1:
            raise InputError(f"{path} has no sheet {reading.sheet!r}. {did_you_mean(reading.sheet, book.sheet_names)}")
        names = [reading.sheet] if reading.sheet in book.sheet_names else book.sheet_names
        sheets = pd.read_excel(book, names, header=None, dtype=str, na_filter=False)
    filled = {name: grid for name, grid in sheets.items() if grid.size}
    if not filled:
        raise InputError(f"{path} is empty.")
    if len(filled) > 1:
        raise InputError(f"{path} has the sheets {', '.join(map(repr, filled))}. Choose one with --sheet.")
    (grid,) = filled.values()
    return _with_header(grid, _header_row(grid.head(HEAD_ROWS).to_numpy().tolist(), path, reading), path, reading)


def _text(path: Path, reading: Reading) -> Table:
    options = {"header": None, "dtype": str, "na_filter": False, "skip_blank_lines": False}
    options["encoding"] = reading.encoding  # type: ignore[assignment]
    rows_to_see = HEAD_ROWS + (reading.header_row or 0)
    lines = pd.read_csv(path, sep="\x1f", names=[0], quoting=csv.QUOTE_NONE, nrows=rows_to_see, **options)[0]
    head = "\n".join(lines.fillna(""))
    split = {each: list(csv.reader(io.StringIO(head), delimiter=each)) for each in reading.delimiter or DELIMITERS}
    delimiter = _delimiter(split, path)
    header = _header_row(split[delimiter], path, reading)
    width = max(map(len, split[delimiter]))
    grid = pd.read_csv(path, sep=delimiter, names=range(width), nrows=MAX_CELLS // width + 1, **options)
    _check_size(path, grid.size)
    return _with_header(grid, header, path, reading, delimiter)


def _delimiter(split: dict[str, list[list[str]]], path: Path) -> str:
    """The delimiter under which most rows have one and the same number of cells, two or more."""

    def even_rows(delimiter: str) -> int:
        widths = Counter(len(row) for row in split[delimiter] if len(row) > 1)
        return max(widths.values(), default=0)

    best, *others = sorted(split, key=even_rows, reverse=True)
    if others and even_rows(best) == even_rows(others[0]) > 0:
        if best == "," and others[0] == "\t":  # Text holds commas often, and tabs never.
            return "\t"
        raise InputError(f"{path} splits evenly at both {best!r} and {others[0]!r}. Say which with --delimiter.")
    return best


def _header_row(rows: Sequence[Sequence[str]], path: Path, reading: Reading) -> int:
    """The first row that names the columns in use. Titles above it fill fewer; an index column may go unnamed."""
    if reading.header_row is not None:
        return reading.header_row - 1
    filled = [{place for place, cell in enumerate(row) if cell.strip()} for row in rows]
    counts = Counter(place for row in filled for place in row)
    if not counts:
        raise InputError(f"{path} is empty.")
    used = {place for place, count in counts.items() if 2 * count > max(counts.values())}
    for number, row in enumerate(filled):
        if len(row) >= min(2, len(used)) and len(row & used) >= max(len(used) - 1 - len(used) // 10, 1):
            return number
    raise InputError(f"{path}: no row names all the columns. Say which is the header with --header-row.")


def _with_header(grid: pd.DataFrame, header: int, path: Path, reading: Reading, delimiter: str | None = None) -> Table:
    if header >= len(grid):
        raise InputError(f"{path} has {len(grid)} rows, so row {header + 1} cannot be its --header-row.")
    grid = grid.iloc[header:].fillna("").apply(lambda column: column.str.strip())
    names, body = grid.iloc[0], grid.iloc[1:]
    filled = body != ""
    unnamed = [place for place in grid if not names[place] or names[place].startswith("Unnamed: ")]
    for place in unnamed:
        named_before = any(each not in unnamed for each in range(place))
        if named_before and filled[place].any():
            row = filled[place].idxmax()
            raise InputError(
                f"{path}: row {row + 1} has {body.at[row, place]!r} in column {place + 1}, which the header in row "
                f"{header + 1} does not name. Name it or mend the row, or see --delimiter and --header-row."
            )
    body = body[filled.any(axis=1)].drop(columns=unnamed)
    body = body.set_axis(list(names.drop(unnamed)), axis=1).set_axis(body.index + 1)
    return Table(body, str(path), reading, delimiter=delimiter)
