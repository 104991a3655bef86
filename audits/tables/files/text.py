"""Delimited text into a table. Arrow parses every row, and a label keeps its text in a file of any size."""

from __future__ import annotations

import codecs
import contextlib
import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from audits.tables.files.layout import HEAD_ROWS, Rows, check_quotes, choose_delimiter, find_header, under_header
from audits.tables.files.streams import check_size, chunks, opened
from audits.tables.table import Table
from scm.columns.cells import PERSON_ID, TEXT, folded, label_text
from scm.columns.grid import Reading
from scm.columns.quantities import EITHER_MARK
from scm.errors import InputError

DELIMITERS = ",;\t| "
HEAD_CHARACTERS = 4_000_000

_BLOCK_BYTES = 4 << 20
_CACHED_BYTES = 1 << 18
_SAMPLE_ROWS = 20
_ENOUGH_LINES = 40
_ENOUGH_CHARACTERS = 500_000
"""Of a very wide table, fewer lines are looked at."""
_R_HEADER = re.compile(r'"[^"]*"( "[^"]*")+\s*')
_NUMBER = re.compile(r"-?\d+(?:([.,])\d+)?(?:[eE][+-]?\d+)?")
_QUOTED = '"(?:[^"]++|"")*+"'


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
    is_lined_up: bool
    """Whether the header has several spaces in a row. Otherwise two, as delimiters, may stand around an empty cell."""

    @property
    def width(self) -> int:
        return max(map(len, [self.names, *self.sample]))


def read_text(path: Path, reading: Reading, label_columns: Collection[str] | None = None) -> Table:
    """Read a CSV file or the like. Every cell stays text, except for fractions outside any `label_columns`."""
    layout = _find_layout(path, reading)
    quotes, is_padded = _survey(path, layout)
    has_quotes = quotes > layout.header_quotes
    marks = {} if label_columns is None else _fractions(layout, label_columns)
    decimal = reading.decimal or max(".,", key=Counter(marks.values()).__getitem__)
    floats = [place for place, mark in marks.items() if mark == decimal]
    parser = _Parser(path, layout, has_quotes, is_padded, floats, decimal)
    try:
        body = parser.body()
    except ValueError:
        if not floats:
            raise
        body = replace(parser, floats=[]).body()  # Some cell is no plain number, so its text is needed.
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
    is_lined_up = "  " in lines[last_lines[header] - 1]
    return _Layout(
        encoding, delimiter, header, last_lines[header], names, sample, has_row_names, header_quotes, is_lined_up
    )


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
    text = io.StringIO(_unpadded("".join(lines), delimiter), newline="")
    reader = csv.reader(text, delimiter=delimiter)
    rows = []
    last_lines = []
    with contextlib.suppress(csv.Error):
        for row in reader:
            rows.append(row)
            last_lines.append(reader.line_num)
    return rows, last_lines


def _unpadded(text: str, delimiter: str) -> str:
    """The text without spaces that line columns up, or that would make letters of a cell's quotation marks."""
    if delimiter == " ":
        return re.sub(rf"(?<![^ \r\n])(?:({_QUOTED})| +)", r"\1", text)
    blanks = " " if delimiter == "\t" else " \t"
    if not any(f'{blank}"' in text for blank in blanks):
        return text
    edges = re.escape(delimiter) + r"\r\n"
    return re.sub(f"(?<![^{edges}])[{blanks}]*+({_QUOTED})(?=[{blanks}]*+(?![^{edges}]))", r"\1", text)


def _start_with_names(rows: Rows, named: int) -> bool:
    """Whether each row has one cell more than the header, and a first cell of its own."""
    if not rows or any(len(row) != named + 1 for row in rows):
        return False
    return any(row[-1].strip() for row in rows) and len({row[0] for row in rows}) == len(rows)


def _survey(path: Path, layout: _Layout) -> tuple[int, bool]:
    """How many quotation marks the file has, and whether spaces pad its cells. An oversize file stops here."""
    lines = 0
    quotes = 0
    is_padded = False
    paddings = [b' "'] if layout.delimiter == "\t" else [b' "', b'\t"']
    last_byte = b""
    for chunk in _utf8_chunks(path, layout.encoding):
        codes = np.frombuffer(chunk, np.uint8)
        lines += int(np.count_nonzero(codes == ord("\n" if b"\n" in chunk else "\r")))
        if b'"' in chunk:
            quotes += int(np.count_nonzero(codes == ord('"')))
            is_padded = is_padded or any(padding in last_byte + chunk for padding in paddings)
        last_byte = chunk[-1:]
        check_size(path, cells=lines * layout.width)
    return quotes, layout.is_lined_up if layout.delimiter == " " else is_padded


def _utf8_chunks(path: Path, encoding: str) -> Iterator[bytes]:
    decoder = codecs.getincrementaldecoder(encoding)()
    for chunk in chunks(path):
        yield chunk if encoding == "utf-8" and chunk.isascii() else decoder.decode(chunk).encode()
    decoder.decode(b"", final=True)


def _fractions(layout: _Layout, label_columns: Collection[str]) -> dict[int, str]:
    """The decimal mark of each other column that starts with plain numbers, which leave no doubt about their mark."""
    labels = {folded(label_text(name)) for name in label_columns}
    columns = zip(*layout.sample[:_SAMPLE_ROWS], strict=False)
    marks = {}
    for place, (name, cells) in enumerate(zip(layout.names, columns, strict=False)):
        numbers = list(map(_NUMBER.fullmatch, cells))
        if folded(label_text(name)) in labels or PERSON_ID.fullmatch(label_text(name)) or not all(numbers):
            continue
        shown = (found[1] for found in numbers if found and found[1] and not re.fullmatch(EITHER_MARK, found[0]))
        if mark := next(shown, None):
            marks[place] = mark
    return marks


@dataclass(frozen=True)
class _Parser:
    """Reads the rows under the header. The columns in the places of `floats` are numbers, and the others text."""

    path: Path
    layout: _Layout
    has_quotes: bool
    is_padded: bool
    floats: Sequence[int]
    decimal: str

    def body(self) -> pd.DataFrame:
        layout = self.layout
        with opened(self.path) as file:
            if self.is_padded:
                text = _unpadded(file.read().decode(layout.encoding), layout.delimiter)
                cells, odd = self._parse(io.BytesIO(text.encode()), layout.width, layout.header_lines)
            else:
                cells, odd = self._parse(file, layout.width, layout.header_lines, layout.encoding)
        if odd:
            cells = self._with_odd_rows(cells, odd)
        if self.floats:
            # Text is copied out from between the floats, so that their memory can be handed back.
            columns = [each if each.type == pa.float64() else each.combine_chunks() for each in cells.columns]
            cells = pa.table(columns, cells.column_names)
        body: pd.DataFrame = cells.to_pandas(types_mapper={pa.large_string(): TEXT}.get)
        return body

    @property
    def _block_bytes(self) -> int:
        """Floats are parsed faster from a block that fits the processor's cache, unless it holds only a few rows."""
        return min(_BLOCK_BYTES, _CACHED_BYTES + 4_000 * len(self.floats)) if self.floats else _BLOCK_BYTES

    def _parse(
        self, file: IO[bytes], width: int, skip: int = 0, encoding: str = "utf-8"
    ) -> tuple[pa.Table, dict[int, str]]:
        """The rows of this `width`, and the text of each other row under its number from 0."""
        odd = {}

        def set_aside(row: pyarrow.csv.InvalidRow) -> str:
            odd[row.number - skip - 1] = row.text
            return "skip"

        names = [str(place) for place in range(width)]
        types = dict.fromkeys(names, pa.large_string()) | {names[place]: pa.float64() for place in self.floats}
        read = pyarrow.csv.ReadOptions(
            column_names=names, skip_rows=skip, encoding=encoding, block_size=self._block_bytes, use_threads=False
        )
        parse = pyarrow.csv.ParseOptions(
            delimiter=self.layout.delimiter,
            newlines_in_values=self.has_quotes,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        )
        convert = pyarrow.csv.ConvertOptions(column_types=types, null_values=[""], decimal_point=self.decimal)
        try:
            return pyarrow.csv.read_csv(file, read, parse, convert), odd
        except pa.ArrowInvalid as error:
            raise self._explained(error) from error

    def _explained(self, error: pa.ArrowInvalid) -> Exception:
        """Arrow has one class for all its errors, so their words tell them apart."""
        words = str(error)
        if "Empty CSV" in words or "Could not skip" in words:
            return InputError(f"{self.path} has no rows under its header.")
        if "straddl" in words:
            return InputError(
                f"{self.path} has a row beyond the limit of {_BLOCK_BYTES:,} bytes. Look for a stray quote, which "
                "pulls the rows after it into one cell."
            )
        return ValueError(words)

    def _with_odd_rows(self, cells: pa.Table, odd: dict[int, str]) -> pa.Table:
        """Rows with too few or too many cells are filled to one width, parsed, and put back in their places."""
        delimiter = self.layout.delimiter
        lines = list(odd.values())
        if delimiter == " ":
            lines = [_unpadded(line, delimiter) for line in lines]
        quoted_cell = re.compile(f"(?<![^{re.escape(delimiter)}]){_QUOTED}")
        counts = [quoted_cell.sub("", line).count(delimiter) + 1 for line in lines]
        width = max(self.layout.width, *counts)
        check_size(self.path, cells=(len(cells) + len(odd)) * width)
        text = "".join(f"{line}{delimiter * (width - count)}\n" for line, count in zip(lines, counts, strict=True))
        filled, still_odd = self._parse(io.BytesIO(text.encode()), width)
        places = np.array(list(odd))
        if still_odd or len(filled) != len(odd):
            raise InputError(
                f"{self.path}: a quotation mark in row {self.layout.header + 2 + places[-1]} opens a cell that never "
                "ends. Remove the stray quote, or close it on its line."
            )
        is_odd = np.zeros(len(cells) + len(odd), bool)
        is_odd[places] = True
        order = np.argsort(np.argsort(is_odd, kind="stable"))
        return pa.concat_tables([cells, filled], promote_options="default").take(order)
