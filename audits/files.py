"""Writing: strict JSON, and CSV whose text no spreadsheet runs."""

from __future__ import annotations

import csv
import functools
import itertools
import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from scm.errors import InputError
from scm.report.files import TABLE, check_kind, head_of, write_file
from scm.report.jsonable import jsonable

if TYPE_CHECKING:
    import pandas as pd

JSON_FORMAT = 1
"""The version of the JSON that commands print."""

_ROWS_AT_ONCE = 50_000
_FORMULA = r"\s*[=+\-@]"
_NUMBER = r"[+-]?[\d.,]*([eE][+-]?\d+)?%?"
_NUMBERS = rf"\s*{_NUMBER}(\|{_NUMBER})*\s*"
"""A number with a sign is no formula, nor is a set of labels that are numbers."""


def check_outputs(outputs: Iterable[str | Path | None], inputs: Iterable[str | Path | None] = ()) -> None:
    """Before any work, refuse an output file that is an input, a folder or another output."""
    sources = [Path(each) for each in inputs if each is not None and Path(each).exists()]
    targets = [Path(each) for each in outputs if each is not None]
    for target in targets:
        if target.exists() and any(target.samefile(source) for source in sources):
            raise InputError(f"{target} is an input, and would be overwritten. Choose another name for the output.")
        if target.exists() and not target.is_file():
            raise InputError(f"{target} is not a plain file. Name a file to write.")
    if len({os.path.realpath(target) for target in targets}) < len(targets):
        raise InputError("Two outputs have the same file name. Give each its own.")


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
    return safe.head(0).to_csv(index=False, header=header, lineterminator="\n") + _text_rows(safe)


def _text_rows(frame: pd.DataFrame) -> str:
    """The rows that pandas would write, several times as fast. Arrow's own writer would quote every cell."""
    import pyarrow as pa
    import pyarrow.compute as pc

    columns = []
    for _, column in frame.items():
        text = pc.cast(pa.array(column), pa.string()).fill_null("")
        needs_quotes = pc.match_substring_regex(text, '[",\r\n]')
        if pc.any(needs_quotes).as_py():
            quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
            text = pc.if_else(needs_quotes, quoted, text)
        columns.append(text)
    rows = pc.binary_join_element_wise(*columns, ",").to_numpy(zero_copy_only=False)
    return "\n".join([*rows, ""])


def _disarmed(cell: object) -> object:
    if isinstance(cell, str) and re.match(_FORMULA, cell) and not re.fullmatch(_NUMBERS, cell):
        return f"'{cell}"
    return cell


def _disarmed_column(column: pd.Series[str]) -> pd.Series[str]:
    runs = column.str.match(_FORMULA, na=False)
    if not runs.any():
        return column
    runs &= ~column.str.fullmatch(_NUMBERS, na=False)
    return column.mask(runs, "'" + column)


def write_csv(path: str | Path, table: pd.DataFrame | Iterable[pd.DataFrame], *, added: str | None = None) -> Path:
    """Write a table, or its parts in turn, as UTF-8. If the first is not ASCII, a byte-order mark tells Excel so.

    It replaces only an earlier output like it: a table with half of its columns, or with the column that was `added`.
    """
    import pandas as pd

    frames = _in_parts(table) if isinstance(table, pd.DataFrame) else table
    texts = (to_csv(frame, header=not number) for number, frame in enumerate(frames))
    first = next(texts)
    check = functools.partial(_check_same_table, names=_header(first), added=added)
    if not first.isascii():
        first = "\ufeff" + first
    return write_file(path, itertools.chain([first], texts), check=check)


def _check_same_table(path: Path, names: Sequence[str], added: str | None) -> None:
    old_text = head_of(path).decode(errors="replace")
    old_names = set(_header(old_text))
    is_alike = added in old_names if added else 2 * len(old_names & set(names)) >= len(names)
    if is_alike:
        return
    check_kind(path, TABLE)
    if len(old_text.strip().splitlines()) > 1:
        raise InputError(f"{path} holds another table, which would be lost. Choose another name, or delete it first.")


def _header(text: str) -> list[str]:
    line = text[:100_000].partition("\n")[0].partition("\r")[0]
    return next(csv.reader([line]), [])


def _in_parts(frame: pd.DataFrame) -> Iterable[pd.DataFrame]:
    return (frame.iloc[start : start + _ROWS_AT_ONCE] for start in range(0, len(frame) or 1, _ROWS_AT_ONCE))


def to_json(content: Mapping[str, object], version: int = JSON_FORMAT) -> str:
    """One versioned JSON object. A missing or infinite number becomes null."""
    return json.dumps(jsonable({"format": version, **content}), allow_nan=False, indent=2)
