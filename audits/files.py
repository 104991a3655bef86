"""Writing: strict JSON, Parquet, and CSV whose text no spreadsheet runs."""

from __future__ import annotations

import csv
import functools
import itertools
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from scm.errors import InputError
from scm.report.files import check_own, head_of, reached, write_own
from scm.report.jsonable import jsonable

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

JSON_FORMAT = 1
"""The version of the JSON that commands print."""

_PARQUET_ENDINGS = (".parquet", ".pq")
_OTHER_ENDINGS = (
    r"\.(tsv|tab|psv|(nd)?json|jsonl|ya?ml|toml|xml|html?|md|tex|pdf|xls[xmb]?|ods|feather|arrow|ipc|orc|avro|np[yz]"
    r"|pkl|pickle|h5|hdf5?|db|sqlite3?|duckdb|dta|z?sav|por|sas7bdat|xpt|rds|rda|rdata|mat"
    r"|gz|bz2|xz|zst|lz4|zip|7z|tar|tgz)"
)
"""Endings that promise another format. CSV goes under any that promises none, such as a date or .new."""

_ROWS_AT_ONCE = 50_000
_FORMULA_STARTS = ("=", "+", "-", "@")
_NUMBER = r"[+-]?(([\d.,]+([eE][+-]?\d+)?)?%?|[iI]nf(inity)?)"
_NUMBERS = rf"{_NUMBER}(\|{_NUMBER})*"
"""A number with a sign is no formula, nor is a set of labels that are numbers."""


def check_outputs(
    outputs: Iterable[str | Path | None], inputs: Iterable[str | Path | None] = (), *, table: str | Path | None = None
) -> None:
    """Before any work, refuse an output file that is an input, a folder or another output.

    `table` is one more output, which needs an ending that `write_table` knows.
    """
    sources = [Path(each) for each in inputs if each is not None and Path(each).exists()]
    targets = [reached(each) for each in (*outputs, table) if each is not None]
    for target in targets:
        if target.exists() and any(target.samefile(source) for source in sources):
            raise InputError(f"{target} is an input, and would be overwritten. Choose another name for the output.")
        if target.exists() and not target.is_file():
            raise InputError(f"{target} is not a plain file. Name a file to write.")
    if len({os.path.realpath(target) for target in targets}) < len(targets):
        raise InputError("Two outputs have the same file name. Give each its own.")
    if table is not None:
        is_parquet(table)
        if any(Path(table).resolve().is_relative_to(source.resolve()) for source in sources):
            raise InputError(f"{table} would lie in a folder that is read as one table. Choose a name outside it.")


def is_parquet(path: str | Path) -> bool:
    """Whether a table of this name is written as Parquet, and not as CSV. An ending of another format is refused."""
    ending = Path(path).suffix.lower()
    if re.fullmatch(_OTHER_ENDINGS, ending):
        raise InputError(
            f"A table is written as CSV or Parquet, so {path} has the wrong ending. Name a .csv or .parquet file."
        )
    return ending in _PARQUET_ENDINGS


def check_table(path: Path, writer: str, first_columns: Sequence[str]) -> None:
    """Before long work, refuse a file that `write_table` would refuse after it.

    One without a receipt whose columns start alike may yet prove to be the same table, so it is judged later.
    """
    check_own(path, writer, lambda old: _names_in(old, is_parquet(path))[: len(first_columns)] == list(first_columns))


def write_table(path: str | Path, table: pd.DataFrame | pa.Table, writer: str) -> Path:
    """Write Parquet or CSV, by the ending of the name. It replaces only the unchanged output of the same `writer`."""
    import pandas as pd
    import pyarrow as pa

    from audits.tables.stored import cells_of

    if not is_parquet(path):
        if isinstance(table, pd.DataFrame):
            return write_csv(path, table, writer=writer)
        return write_own(path, _marked(_csv_parts(table)), writer)
    import pyarrow.parquet

    cells = cells_of(table.reset_index(drop=True)) if isinstance(table, pd.DataFrame) else table
    names = [name or f"Unnamed: {place}" for place, name in enumerate(cells.column_names)]
    fields = [field.with_name(name) for field, name in zip(cells.schema, names, strict=True)]
    buffer = pa.BufferOutputStream()
    try:
        pyarrow.parquet.write_table(pa.table(cells.columns, schema=pa.schema(fields, cells.schema.metadata)), buffer)
    except pa.ArrowException as error:
        raise InputError(f"{path} cannot hold one of the columns ({error}). Name a .csv file.") from error
    return write_own(path, buffer.getvalue().to_pybytes(), writer)


def write_csv(
    path: str | Path,
    table: pd.DataFrame | Iterable[pd.DataFrame],
    *,
    writer: str = "causal-harm",
    in_own_folder: bool = False,
) -> Path:
    """Write a table, or its parts in turn. It replaces only the unchanged output of the same `writer`.

    A folder that is known to be the writer's own may hold its table from a release that left no receipt.
    """
    import pandas as pd

    frames = _in_parts(table) if isinstance(table, pd.DataFrame) else table
    texts = (to_csv(frame, header=not number) for number, frame in enumerate(frames))
    first = next(texts)
    adopt = functools.partial(_is_alike, names=_header(first)) if in_own_folder else None
    return write_own(path, _marked(itertools.chain([first], texts)), writer, adopt=adopt)


def to_csv(frame: pd.DataFrame, header: bool = True) -> str:
    """CSV without the index. Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    safe = frame.copy(deep=False)
    for place, (_, column) in enumerate(frame.items()):
        if column.dtype == "string":
            safe.isetitem(place, _disarmed_column(column).array)
        elif column.dtype.kind in "OUS":
            safe.isetitem(place, column.map(_disarmed).array)
    safe = safe.rename(columns=_disarmed)
    if len(safe.columns) < 2 or not all(kind == "string" or kind.kind == "i" for kind in safe.dtypes):
        return safe.to_csv(index=False, header=header, lineterminator="\n")
    import pyarrow as pa

    rows = _lines([pa.array(column).cast(pa.string()) for _, column in safe.items()])
    return safe.head(0).to_csv(index=False, header=header, lineterminator="\n") + rows


def _csv_parts(cells: pa.Table) -> Iterator[str]:
    """Every cell in full, whatever its type. Only text is disarmed, since no number or time is a formula."""
    import pandas as pd
    import pyarrow as pa

    from audits.tables.stored import as_columns, as_written, holds_text
    from scm.columns.cells import TEXT

    cells = as_columns(cells)
    columns = []
    for field, column in zip(cells.schema, cells.columns, strict=True):
        text = as_written(column, field)
        columns.append(pa.array(_disarmed_column(pd.Series(text, dtype=TEXT))) if holds_text(field.type) else text)
    header = _lines([pa.array([_disarmed(name)]) for name in cells.column_names])
    for start in range(0, len(cells) or 1, _ROWS_AT_ONCE):
        rows = _lines([column.slice(start, _ROWS_AT_ONCE).cast(pa.string()) for column in columns])
        yield rows if start else header + rows


def _marked(texts: Iterator[str]) -> Iterator[str]:
    """If the first part is not ASCII, a byte-order mark tells Excel that the text is UTF-8."""
    first = next(texts)
    yield first if first.isascii() else "\ufeff" + first
    yield from texts


def _lines(texts: Sequence[pa.Array]) -> str:
    """The rows that pandas would write, several times as fast. Arrow's own writer would quote every cell."""
    import pyarrow.compute as pc

    columns = []
    for each in texts:
        text = each.fill_null("")
        needs_quotes = pc.match_substring_regex(text, '[",\r\n]')
        if pc.any(needs_quotes).as_py():
            quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
            text = pc.if_else(needs_quotes, quoted, text)
        columns.append(text)
    rows = pc.binary_join_element_wise(*columns, ",").to_numpy(zero_copy_only=False)
    return "\n".join([*rows, ""])


def _disarmed(cell: object) -> object:
    text = cell.strip() if isinstance(cell, str) else ""
    if text.startswith(_FORMULA_STARTS) and not re.fullmatch(_NUMBERS, text):
        return f"'{cell}"
    return cell


def _disarmed_column(column: pd.Series[str]) -> pd.Series[str]:
    text = column.str.strip()
    runs = text.str.startswith(_FORMULA_STARTS, na=False)
    if not runs.any():
        return column
    runs &= ~text.str.fullmatch(_NUMBERS, na=False)
    return column.mask(runs, "'" + column)


def _is_alike(path: Path, names: Sequence[str]) -> bool:
    return 2 * len(set(_names_in(path)) & set(names)) >= len(names)


def _names_in(path: Path, as_parquet: bool = False) -> list[str]:
    if not as_parquet:
        return _header(head_of(path).decode(errors="replace"))
    import pyarrow as pa
    import pyarrow.parquet

    try:
        return list(pyarrow.parquet.read_schema(path).names)
    except pa.ArrowException:
        return []


def _header(text: str) -> list[str]:
    line = text[:100_000].partition("\n")[0].partition("\r")[0]
    return next(csv.reader([line]), [])


def _in_parts(frame: pd.DataFrame) -> Iterable[pd.DataFrame]:
    return (frame.iloc[start : start + _ROWS_AT_ONCE] for start in range(0, len(frame) or 1, _ROWS_AT_ONCE))


def to_json(content: Mapping[str, object], version: int = JSON_FORMAT) -> str:
    """One versioned JSON object. A missing or infinite number becomes null."""
    return json.dumps(jsonable({"format": version, **content}), allow_nan=False, indent=2)
