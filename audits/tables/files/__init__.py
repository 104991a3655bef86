"""From files to tables, by the endings of their names."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from audits.tables.files.streams import check_size
from audits.tables.files.text import read_text
from audits.tables.files.typed import (
    ARROW_FORMATS,
    STATISTICS_FORMATS,
    WORKBOOKS,
    read_arrow,
    read_matrix,
    read_statistics,
    read_workbook,
    sheet_names,
)
from audits.tables.table import Table, free_memory
from scm.columns.grid import Reading
from scm.errors import InputError

READERS = {
    ".npy": read_matrix,
    **dict.fromkeys(ARROW_FORMATS, read_arrow),
    **dict.fromkeys(STATISTICS_FORMATS, read_statistics),
    **dict.fromkeys(WORKBOOKS, read_workbook),
}
"""Every other ending is delimited text."""


def read_table(
    path: str | Path,
    reading: Reading | None = None,
    *,
    keep_text: bool = False,
    label_columns: Collection[str] | None = None,
) -> Table:
    """Read delimited text (compressed too), Excel, Parquet, Feather, Stata, SPSS, SAS or a `.npy` matrix.

    Args:
        path: The file, or a folder of Parquet or Feather files.
        reading: How the file was saved, where it does not show that itself.
        keep_text: Keep each cell of a text file as it was typed, even with `label_columns`.
        label_columns: All the columns that will serve as labels or ids. Fractions in the others then become floats
            as they are read, which takes a third of the memory. Without this, each cell of a text file stays text.

    Returns:
        A table that every audit takes. Its `frame` holds the cells as a pandas data frame, and its `notes` say what you
        should know about how they were read.

    Raises:
        InputError: If the file is missing, damaged or too large, or could be read in two ways.

    Example:
        >>> import tempfile
        >>> from pathlib import Path
        >>> from audits import read_table
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = Path(folder, "trial.csv")
        ...     _ = path.write_text("treated,adherence\\nyes,85%\\nNo,60%\\n")
        ...     table = read_table(path)
        >>> table.binary("treated").tolist(), table.numbers("adherence").tolist()
        ([1.0, 0.0], [0.85, 0.6])
    """
    path = Path(path)
    reading = reading or Reading()
    with _explained(path, reading):
        check_size(path, size=path.stat().st_size)
        if path.is_dir():
            table = read_arrow(path, reading)
        elif path.suffix.lower() in READERS:
            table = READERS[path.suffix.lower()](path, reading)
        else:
            table = read_text(path, reading, None if keep_text else label_columns)
    free_memory()
    if reading.sheet is not None and not table.from_workbook:
        table.note("which is not a workbook, has no sheets: `sheet` was not used for it.")
    return table


def read_tables(
    paths: Mapping[str, str | Path | None],
    reading: Reading | None = None,
    *,
    keep_text: bool = False,
    label_columns: Collection[str] | None = None,
) -> dict[str, Table]:
    """Read several files, each under its role. `sheet` and `encoding` may differ by role, as in "scores=A,humans=B".

    A plain `sheet` is for the workbooks that have it, and one of them must.
    """
    reading = reading or Reading()
    files = {role: Path(path) for role, path in paths.items() if path is not None}
    encodings = _by_role(reading.encoding, files) or dict.fromkeys(files, reading.encoding)
    sheets = _sheets(reading, files)
    tables = {}
    for role, path in files.items():
        own = replace(reading, encoding=encodings.get(role, "utf-8"), sheet=sheets.get(role))
        table = read_table(path, own, keep_text=keep_text, label_columns=label_columns)
        if table.from_workbook and reading.sheet is not None and own.sheet is None:
            table.note("which has one sheet with content, was read from that sheet.")
        tables[role] = table
    return tables


def _by_role(text: str, files: Mapping[str, Path]) -> dict[str, str]:
    """The values in "role=value,role=value", where a file's name may stand for its role. Other text gives none."""
    values = {}
    for part in text.split(","):
        key, equals, value = part.strip().partition("=")
        roles = [role for role, path in files.items() if key in (role, path.name, str(path))]
        if not equals or not roles:
            return {}
        values.update(dict.fromkeys(roles, value))
    return values


def _sheets(reading: Reading, files: Mapping[str, Path]) -> dict[str, str]:
    if reading.sheet is None:
        return {}
    if chosen := _by_role(reading.sheet, files):
        return chosen
    workbooks = [role for role, path in files.items() if path.suffix.lower() in WORKBOOKS]
    if not workbooks:
        listed = " or ".join(map(str, files.values()))
        raise InputError(f"`sheet` names a sheet of a workbook, and {listed} is not one. Leave `sheet` out.")
    having = []
    for role in workbooks:
        with _explained(files[role], reading):
            if reading.sheet in sheet_names(files[role]):
                having.append(role)
    return dict.fromkeys(having or workbooks, reading.sheet)


@contextmanager
def _explained(path: Path, reading: Reading) -> Iterator[None]:
    """Turn each library's own errors for a damaged file into one that names the file."""
    if not path.is_file() and not path.is_dir():
        raise InputError(f"{path}: there is no such file.")
    try:
        yield
    except InputError:
        raise
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {reading.encoding} text ({error}). Name its encoding with `encoding`, such as cp1252 "
            "or utf-16, or save it as UTF-8. If it is not text, unpack it or save it as CSV, Excel or Parquet."
        ) from error
    except Exception as error:
        what = "a folder of Parquet files" if path.is_dir() else "a table"
        raise InputError(f"{path} cannot be read as {what}: {error}") from error
