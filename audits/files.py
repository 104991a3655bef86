"""Writing: strict JSON, and CSV whose text no spreadsheet runs."""

from __future__ import annotations

import itertools
import json
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scm.errors import InputError
from scm.files import write_file
from scm.jsonable import jsonable

if TYPE_CHECKING:
    import pandas as pd

JSON_FORMAT = 1
"""The version of the JSON that commands print."""

_ROWS_AT_ONCE = 50_000
_FORMULA = re.compile(r"\s*(?![+-]\d*\.?\d+([eE][+-]?\d+)?$)[=+\-@]")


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

    def as_text(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell

    safe = frame.apply(lambda column: column.map(as_text) if column.dtype.kind in "OUS" else column)
    return safe.rename(columns=as_text).to_csv(index=False, header=header, lineterminator="\n")


def write_csv(path: str | Path, table: pd.DataFrame | Iterable[pd.DataFrame]) -> Path:
    """Write a table, or its parts in turn, as UTF-8. If the first is not ASCII, a byte-order mark tells Excel so."""
    frames = _in_parts(table) if hasattr(table, "columns") else table
    texts = (to_csv(frame, header=not number) for number, frame in enumerate(frames))
    first = next(texts)
    return write_file(path, itertools.chain([first if first.isascii() else "\ufeff" + first], texts))


def _in_parts(frame: pd.DataFrame) -> Iterable[pd.DataFrame]:
    return (frame.iloc[start : start + _ROWS_AT_ONCE] for start in range(0, len(frame) or 1, _ROWS_AT_ONCE))


def to_json(content: Mapping[str, Any], version: int = JSON_FORMAT) -> str:
    """One versioned JSON object. A missing or infinite number becomes null."""
    return json.dumps(jsonable({"format": version, **content}), allow_nan=False, indent=2)
