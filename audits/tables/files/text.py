"""Delimited text into a table."""

from __future__ import annotations

import codecs
import contextlib
import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from audits.tables.files.layout import HEAD_ROWS, Rows, check_quotes, choose_delimiter, find_header, under_header
from audits.tables.files.streams import check_size, chunks, opened
from audits.tables.table import Table
from scm.columns.cells import TEXT
from scm.columns.grid import Reading
from scm.columns.quantities import EITHER_MARK
from scm.errors import InputError

DELIMITERS = ",;\t| "
HEAD_CHARACTERS = 4_000_000
LARGE_CELLS = 1_000_000
"""In a file of more cells, scores are parsed while it is read, so that their text is never held."""

_BLOCK_BYTES = 4 << 20
_SAMPLE_ROWS = 20
_ENOUGH_LINES = 40
_ENOUGH_CHARACTERS = 500_000
"""Of a very wide table, fewer lines are looked at."""
_NO_NUMBER = ["", "NA", "N/A", "n/a", "null", "NULL", "None", "?", ".", "-"]
_R_HEADER = re.compile(r'"[^"]*"( "[^"]*")+\s*')
_NUMBER = re.compile(r"-?(0|[1-9]\d*)(?:([.,])(\d+))?([eE][+-]?\d+)?")


@dataclass(frozen=True)
class _Layout:
    """The `header` is counted in rows from 0. It ends on line `header_lines`, as a quoted cell may hold line ends."""

    encoding: str
    delimiter: str
    header: int
    header_lines: int
    names: list[str]
    sample: Rows
    has_row_names: bool
    header_quotes: int
    """The quotation marks of a header that is one line. If the file has no others, its rows need no care for them."""

    @property
    def width(self) -> int:
        return max(map(len, [self.names, *self.sample]))


def read_text(path: Path, reading: Reading, *, keep_text: bool = False) -> Table:
    """Read a CSV file or the like. With `keep_text`, every cell stays as it was typed, however large the file."""
    layout = _find_layout(path, reading)
    cells, quotes = _survey(path, layout.width)
    has_quotes = quotes > layout.header_quotes
    marks = {} if keep_text or cells <= LARGE_CELLS else _score_columns(layout.sample[:_SAMPLE_ROWS])
    decimal = reading.decimal or max(".,", key=Counter(marks.values()).__getitem__)
    floats = [place for place, mark in marks.items() if mark == decimal]
    try:
        body = _read_even(path, layout, floats, decimal, has_quotes)
    except pa.ArrowInvalid:  # Arrow is the faster, but takes neither a short row nor a word among floats.
        body = _read_uneven(path, layout)
    if has_quotes:
        check_quotes(body, layout.names, layout.header, layout.delimiter, path)
    body, unnamed = under_header(body, layout.names, layout.header, path)
    table = Table(body, str(path), reading, delimiter=layout.delimiter, decimal=decimal, unnamed=unnamed)
    if layout.has_row_names:
        table.note("column 1: the header is one name short, so this column is read as row names, as R writes them.")
    return table


def _find_layout(path: Path, reading: Reading) -> _Layout:
    encoding = _encoding(path, reading.encoding)
    lines = _head(path, encoding, HEAD_ROWS + (reading.header_row or 0))
    delimiters = reading.delimiter or DELIMITERS
    if reading.delimiter is None and lines and _R_HEADER.fullmatch(lines[0]):
        delimiters = " "
    split = {each: _split(lines, each) for each in delimiters}
    delimiter = choose_delimiter({each: rows for each, (rows, _) in split.items()}, path)
    rows, last_lines = split[delimiter]
    header = find_header(rows, path, reading)
    names = rows[header]
    sample = [row for row in rows[header + 1 :] if row]
    first_line = "".join(lines[last_lines[header] :]).lstrip()
    # After commas, one cell too many is more often an unquoted decimal comma than a row name.
    has_row_names = (delimiter != "," or first_line.startswith('"')) and _start_with_names(sample, len(names))
    if has_row_names:
        names = ["", *names]
    header_quotes = lines[0].count('"') if last_lines[header] == 1 else 0
    return _Layout(encoding, delimiter, header, last_lines[header], names, sample, has_row_names, header_quotes)


def _encoding(path: Path, named: str) -> str:
    """One `encoding` serves all of a command's files, so it is not applied to a file that is plainly UTF-8."""
    if codecs.lookup(named).name == "utf-8":
        return "utf-8"
    try:
        for text in codecs.iterdecode(chunks(path), "utf-8"):
            if "\0" in text or "\x1b" in text:
                return named
    except UnicodeError:
        return named
    return "utf-8"


def _head(path: Path, encoding: str, count: int) -> list[str]:
    lines: list[str] = []
    size = 0
    with opened(path) as file, io.TextIOWrapper(file, encoding, newline="") as text:
        while len(lines) < count and size < HEAD_CHARACTERS and (line := text.readline(HEAD_CHARACTERS)):
            if "\0" in line:
                raise UnicodeError("it has null bytes")
            if len(line) == HEAD_CHARACTERS:
                raise InputError(f"{path} has a line beyond the limit of {HEAD_CHARACTERS:,} characters.")
            lines.append(line if lines else line.removeprefix("\ufeff"))
            size += len(line)
            if size > _ENOUGH_CHARACTERS and len(lines) >= count - HEAD_ROWS + _ENOUGH_LINES:
                break
    return lines


def _split(lines: Sequence[str], delimiter: str) -> tuple[list[list[str]], list[int]]:
    """The rows, and the line on which each ends. A cell too long for the csv module ends the sample."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter == " ")
    rows = []
    last_lines = []
    with contextlib.suppress(csv.Error):
        for row in reader:
            rows.append(row)
            last_lines.append(reader.line_num)
    return rows, last_lines


def _start_with_names(rows: Rows, named: int) -> bool:
    """Whether each row has one cell more than the header, and a first cell of its own."""
    if not rows or any(len(row) != named + 1 for row in rows):
        return False
    return any(row[-1].strip() for row in rows) and len({row[0] for row in rows}) == len(rows)


def _survey(path: Path, width: int) -> tuple[int, int]:
    """About how many cells the file has, and how many quotation marks. An oversize file stops here."""
    lines = 0
    quotes = 0
    for chunk in chunks(path):
        line_end = "\n" if b"\n" in chunk else "\r"
        lines += int(np.count_nonzero(np.frombuffer(chunk, np.uint8) == ord(line_end)))
        if b'"' in chunk:
            quotes += int(np.count_nonzero(np.frombuffer(chunk, np.uint8) == ord('"')))
        check_size(path, cells=lines * width)
    return lines * width, quotes


def _score_columns(sample: Rows) -> dict[int, str]:
    """The decimal mark of each column of shares or long fractions. Codes such as 250.10 must stay text."""
    marks = {}
    for place, cells in enumerate(zip(*sample, strict=False)):
        numbers = [found for found in map(_NUMBER.fullmatch, cells) if found]
        shown = {found[2] for found in numbers if found[2] and not re.fullmatch(EITHER_MARK, found[0])}
        are_shares = all(found[1] in "01" or found[4] for found in numbers)
        are_long = any(len(found[3] or "") > 3 for found in numbers)
        if len(numbers) == len(cells) and len(shown) == 1 and (are_shares or are_long):
            marks[place] = shown.pop()
    return marks


def _read_even(path: Path, layout: _Layout, floats: Sequence[int], decimal: str, has_quotes: bool) -> pd.DataFrame:
    names = [str(place) for place in range(layout.width)]
    types = dict.fromkeys(names, pa.large_string()) | {names[place]: pa.float64() for place in floats}
    read = pyarrow.csv.ReadOptions(
        column_names=names,
        skip_rows=layout.header_lines,
        encoding=layout.encoding,
        block_size=_BLOCK_BYTES,
        use_threads=False,
    )
    parse = pyarrow.csv.ParseOptions(
        delimiter=layout.delimiter, newlines_in_values=has_quotes, ignore_empty_lines=False
    )
    convert = pyarrow.csv.ConvertOptions(column_types=types, null_values=_NO_NUMBER, decimal_point=decimal)
    with opened(path) as file:
        cells = pyarrow.csv.read_csv(file, read, parse, convert)
    # Text is copied out from between the floats, so that their memory can be handed back.
    columns = [each if each.type == pa.float64() else each.combine_chunks() for each in cells.columns]
    cells = pa.table(columns, names)
    body: pd.DataFrame = cells.to_pandas(types_mapper={pa.large_string(): TEXT}.get, use_threads=False)
    return body


def _read_uneven(path: Path, layout: _Layout) -> pd.DataFrame:
    with opened(path) as file, io.TextIOWrapper(file, layout.encoding) as text:
        for _ in range(layout.header_lines):  # pandas miscounts blank lines that end in a carriage return.
            text.readline()
        return pd.read_csv(
            text,
            sep=layout.delimiter,
            names=range(layout.width),
            dtype=TEXT,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=layout.delimiter == " ",
        )
