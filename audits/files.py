"""Writing: whole files or none, strict JSON, and CSV whose text no spreadsheet runs."""

from __future__ import annotations

import itertools
import json
import math
import os
import re
import uuid
from collections.abc import Iterable, Mapping
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scm.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

JSON_FORMAT = 1
"""The version of the JSON that commands print."""

_ROWS_AT_ONCE = 50_000
_FORMULA = re.compile(r"\s*(?![+-]\d*\.?\d+([eE][+-]?\d+)?$)[=+\-@]")


def write_file(path: str | Path, content: str | bytes | Iterable[str]) -> Path:
    """Write beside `path` and rename, so that a reader or a crash meets the old file or the new, never a part."""
    path = Path(path)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                for part in [content] if isinstance(content, str | bytes) else content:
                    file.write(part.encode() if isinstance(part, str) else part)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
    return path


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
    return json.dumps(_plain({"format": version, **content}), allow_nan=False, indent=2)


def _plain(value: Any) -> Any:
    if hasattr(value, "columns"):
        return _plain(value.to_dict("records"))
    if hasattr(value, "to_dict"):
        return _plain(value.to_dict())
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if isinstance(value, float | Fraction):
        return float(value) if math.isfinite(value) else None
    return str(value) if isinstance(value, Path) else value
