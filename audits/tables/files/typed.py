"""Files whose cells have types: Parquet, Feather, NumPy, Stata, SPSS, SAS, and Excel and OpenDocument workbooks."""

from __future__ import annotations

import codecs
import datetime
import json
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pyarrow as pa

from audits.tables.files.layout import HEAD_ROWS, find_header, under_header
from audits.tables.files.streams import check_size
from audits.tables.table import Table
from scm.columns.cells import label_text
from scm.columns.grid import Reading, from_arrow
from scm.columns.labelled import ValueLabels
from scm.errors import InputError, did_you_mean

ARROW_FORMATS = {".parquet": "parquet", ".pq": "parquet", ".feather": "feather", ".arrow": "feather"}
STATISTICS_FORMATS = {
    ".dta": "read_dta",
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}
_TIME_FORMAT = re.compile(r"^%-?[td]|DATE|TIME|YY|DD|8601|HHMM|^TOD|YMD|MDY")
_DAY_SECONDS = 86_400
_FAR = 600_000
"""No date with a smaller number of days, or of seconds, is outside the years 1 to 9999."""
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")


def read_matrix(path: Path, reading: Reading) -> Table:
    """A `.npy` matrix, which has no header."""
    matrix = np.load(path, mmap_mode="r", allow_pickle=False)
    if matrix.ndim != 2:
        raise InputError(f"{path} has shape {matrix.shape}. It must have one row per case and one column per class.")
    check_size(path, cells=matrix.size)
    return Table(pd.DataFrame(np.array(matrix)), str(path), reading, headerless=True)


def read_arrow(path: Path, reading: Reading) -> Table:
    """A Parquet or Feather file, or a folder of them, whose parts are read in the order of their numbers."""
    notes: list[str] = []
    frame = from_arrow(arrow_cells(path, notes))
    if codecs.lookup(reading.encoding).name != "utf-8":  # Text is UTF-8 there, but some programs store it as bytes.
        for name, cells in list(frame.items()):
            if cells.dtype == object and pd.api.types.infer_dtype(cells) == "bytes":
                frame[name] = _decoded(cells.str.decode("latin-1").to_frame(), {}, reading.encoding)[0].iloc[:, 0]
    is_named = any(name and not str(name).startswith("__") and name not in frame for name in frame.index.names)
    return Table(_numbered(frame.reset_index(drop=not is_named)), str(path), reading, notes=notes)


def arrow_cells(path: Path, notes: list[str] | None = None) -> pa.Table:
    """Those cells as they are stored. `notes` gains what a user should hear about them."""
    import pyarrow.dataset

    example = next((part for part in sorted(path.rglob("*")) if part.suffix.lower() in ARROW_FORMATS), path)
    kind = ARROW_FORMATS.get(example.suffix.lower(), "parquet")
    data = pyarrow.dataset.dataset(path, format=kind)
    if not data.files:
        raise InputError(f"{path} is a folder with no Parquet file in it. Name a file.")
    if path.is_dir():
        parts = sorted(data.files, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name))
        schemas = [part.physical_schema for part in data.get_fragments()]
        schema = pa.unify_schemas(schemas, promote_options="permissive")
        folders = [folder for part in parts for folder in Path(part).relative_to(path).parts[:-1]]
        keys = dict.fromkeys(unquote(folder.partition("=")[0]) for folder in folders if "=" in folder)
        # A key stays the text of its folder's name, so that 007 and 07 stay apart.
        texts = pa.schema([(key, pa.string()) for key in keys if key not in schema.names])
        data = pyarrow.dataset.dataset(
            parts,
            pa.unify_schemas([_without_types(schema, texts.names), texts]),
            format=kind,
            partitioning=pyarrow.dataset.partitioning(texts, flavor="hive"),
            partition_base_dir=path.as_posix(),
        )
    check_size(path, cells=data.count_rows() * len(data.schema))
    if len(data.files) == 1:
        return data.to_table()
    return _with_ranges(data.to_table(), list(data.get_fragments()), path, [] if notes is None else notes)


def _with_ranges(cells: pa.Table, parts: Sequence[Any], path: Path, notes: list[str]) -> pa.Table:
    """pandas stores an index such as 101, 102, 103 by its ends alone, and those of one part do not fit the others.

    So a named one becomes a column, part by part. If the rows were dealt into parts after the ends were noted, as
    `partition_cols` does, nothing says which row had which number.
    """
    indices = [(part.physical_schema.pandas_metadata or {}).get("index_columns", []) for part in parts]
    ranges = [index[0] if index and isinstance(index[0], dict) else None for index in indices]
    recorded = cells.schema.pandas_metadata
    if recorded is None or not any(ranges):
        return cells
    name = next((str(each["name"]) for each in ranges if each and each["name"] is not None), None)
    recorded["index_columns"] = [each for each in recorded["index_columns"] if not isinstance(each, dict)]
    cells = cells.replace_schema_metadata({**cells.schema.metadata, b"pandas": json.dumps(recorded)})
    is_stored = name is not None and [name] in indices
    if name is None or (name in cells.column_names and not is_stored):
        return cells
    pieces: list[pa.Array] = []
    start = 0
    for part, ends in zip(parts, ranges, strict=True):
        size = part.count_rows()
        if ends is None or str(ends["name"]) != name:
            pieces += cells[name].slice(start, size).chunks if is_stored else [pa.nulls(size, pa.int64())]
        elif len(numbers := np.arange(ends["start"], ends["stop"], ends["step"])) == size:
            pieces.append(pa.array(numbers).cast(cells[name].type if is_stored else pa.int64()))
        else:
            notes.append(f"{path}: its parts do not say which row had which {name!r}. Save that index as a column.")
            return cells
        start += size
    if is_stored:
        return cells.set_column(cells.column_names.index(name), name, pa.chunked_array(pieces, cells[name].type))
    return cells.add_column(0, name, pa.chunked_array(pieces))


def _without_types(schema: pa.Schema, names: Sequence[str]) -> pa.Schema:
    """The schema without the types that pandas recorded for these columns, to which it would turn them back."""
    recorded = schema.pandas_metadata
    if recorded is None:
        return schema
    for column in recorded["columns"]:
        if column["name"] in names:
            column |= {"pandas_type": "unicode", "numpy_type": "object", "metadata": None}
    return schema.with_metadata({"pandas": json.dumps(recorded)})


def read_statistics(path: Path, reading: Reading) -> Table:
    """A Stata, SPSS or SAS file. A column shows its value labels if all its values have one, or if they overrule."""
    frame, given, _, notes, column_labels = statistics_cells(path, reading)
    value_labels = {}
    for name, labels in given.items():
        frame[name], value_labels[label_text(name)], note = _labelled(frame[name], labels)
        if note:
            notes.append(f"column {name!r}: {note}")
    notes = [f"{path}, {note}" for note in notes]
    return Table(
        _numbered(frame), str(path), reading, notes=notes, value_labels=value_labels, column_labels=column_labels
    )


class Statistics(NamedTuple):
    """The codes of a Stata, SPSS or SAS file, its value `labels`, its `types` of storage, and what else it says."""

    frame: pd.DataFrame
    labels: Mapping[str, Mapping[object, str]]
    types: Mapping[str, str]
    notes: list[str]
    column_labels: Mapping[str, str]


def statistics_cells(path: Path, reading: Reading) -> Statistics:
    """A value that the file declares missing is empty."""
    import pyreadstat

    read = partial(getattr(pyreadstat, STATISTICS_FORMATS[path.suffix.lower()]), str(path))
    is_recoded = codecs.lookup(reading.encoding).name != "utf-8" and path.suffix.lower() != ".por"
    if is_recoded:  # Latin-1 keeps each byte, so that Python's codecs and their names serve here as for text.
        read = partial(read, encoding="iso-8859-1")
    _, about = read(metadataonly=True)
    check_size(path, cells=(about.number_rows or 0) * about.number_columns)
    frame, about = read(disable_datetime_conversion=True)
    far = _convert_times(frame, about.original_variable_types, read)
    notes = [f"column {name!r}: a date is outside the years 1 to 9999, so all stay numbers." for name in far]
    kinds = about.readstat_variable_types
    singles = [name for name in frame if kinds[name] == "float" and frame[name].dtype == float]
    frame = frame.astype(dict.fromkeys(singles, np.float32))  # Widened, Stata's 0.1 would be above 0.1.
    given = about.variable_value_labels
    texts = [text or "" for text in about.column_labels]
    if is_recoded:
        # Stata's long strings have no width, and arrive as UTF-8 whatever the encoding.
        long = [name for name, width in about.variable_storage_width.items() if not width]
        frame, given = _decoded(frame, given, reading.encoding, long if path.suffix.lower() == ".dta" else ())
        # The label of a column changes no answer, so one that was cut off within a letter is still shown.
        texts = [_spellings([text], reading.encoding, "replace")[text] for text in texts]
    described = {label_text(name): " ".join(text.split()) for name, text in zip(frame, texts, strict=True)}
    column_labels = {name: text for name, text in described.items() if text}
    return Statistics(frame, given, dict(zip(frame.columns, kinds.values(), strict=True)), notes, column_labels)


def _labelled(codes: pd.Series, labels: Mapping[object, str]) -> tuple[pd.Series, ValueLabels, str]:
    """The cells of a column with value labels, those labels, and a note if it is read without them."""
    defined = {label_text(code): label_text(label) for code, label in labels.items() if label_text(label)}
    present = {code: label_text(code) for code in codes.dropna().unique()}
    named = {code: defined[text] for code, text in present.items() if text in defined}
    renamed = [code for code in named if named[code] != present[code]]
    names_each = len(set(named.values())) == len(present) and pd.api.types.infer_dtype(codes) != "string"
    shown = ValueLabels(defined, shown=True)
    if shown.overrule or (renamed and names_each):
        cells = codes.map(present | named)
        return cells.astype("category") if names_each and not shown.are_other_numbers else cells, shown, ""
    note = f"{present[renamed[0]]} has the label {named[renamed[0]]!r}, but is read as it is." if renamed else ""
    return codes, ValueLabels(defined), note


def _convert_times(frame: pd.DataFrame, formats: Mapping[str, str | None], read: Callable[..., Any]) -> list[str]:
    """Turn the numbers that are formatted as times into times. Return the columns with a date that cannot be one."""
    timed = [name for name, style in formats.items() if _TIME_FORMAT.search(style or "") and frame[name].notna().any()]
    risky = [name for name in timed if pd.to_numeric(frame[name], errors="coerce").abs().max() > _FAR]
    far = []
    for names in filter(None, [[name for name in timed if name not in risky], *([name] for name in risky)]):
        try:
            times, _ = read(usecols=names)
        except (OverflowError, ValueError):
            far += names
            continue
        for name in names:
            cells = times[name]
            if isinstance(cells.dropna().iloc[0], datetime.time):
                seconds = frame[name].astype(float) / (1000 if str(formats[name]).startswith("%") else 1)
                if not seconds.dropna().between(0, _DAY_SECONDS, inclusive="left").all():
                    cells = pd.to_timedelta(seconds, unit="s")  # As a time of day, 36 hours would be 12.
            frame[name] = cells
    return far


def _decoded(
    frame: pd.DataFrame, labels: Mapping[str, Mapping[object, str]], encoding: str, ready: Collection[str] = ()
) -> tuple[pd.DataFrame, dict[str, dict[object, str]]]:
    """Text that was read as Latin-1, in its own `encoding`. As with a text file, UTF-8 is left alone.

    The cells of the `ready` columns are right as they are.
    """
    texts = [name for name in frame if name not in ready and pd.api.types.infer_dtype(frame[name]) == "string"]
    words = {*frame.columns, *(cell for name in texts for cell in frame[name].dropna().unique())}
    words |= {word for given in labels.values() for pair in given.items() for word in pair if isinstance(word, str)}
    right: Mapping[Any, str] = _spellings(words, encoding)
    frame = frame.assign(**{str(name): frame[name].map(right) for name in texts}).rename(columns=right)
    return frame, {
        right[name]: {right.get(code, code): right[label] for code, label in given.items()}
        for name, given in labels.items()
    }


def _spellings(words: Collection[str], encoding: str, errors: str = "strict") -> dict[str, str]:
    try:
        return {word: word.encode("latin-1").decode() for word in words}
    except UnicodeDecodeError:
        return {word: word.encode("latin-1").decode(encoding, errors) for word in words}


def _numbered(frame: pd.DataFrame) -> pd.DataFrame:
    frame.index = pd.RangeIndex(1, len(frame) + 1)
    return frame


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
