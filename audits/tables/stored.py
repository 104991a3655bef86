"""Every cell of a file or a frame as it is stored, for writing it out again. No cell is interpreted."""

from __future__ import annotations

import codecs
import datetime
import json
from collections.abc import Mapping
from decimal import Decimal
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from audits.tables.files.typed import ARROW_FORMATS, STATISTICS_FORMATS, arrow_cells, statistics_cells
from audits.tables.table import Table
from scm.columns.cells import TEXT, label_text
from scm.errors import InputError

_BARE = b"whole_numbers_are_bare"
"""Marks floats from a format that stores whole numbers as floats too. As text, their 1 is not 1.0."""
_WHOLE_TYPES = {"int8": pa.int8(), "int16": pa.int16(), "int32": pa.int32()}
_UNNAMED_INDEX = "__index_level_"


def typed_cells(source: object, table: Table) -> pa.Table | None:
    """The cells of a typed file or of Arrow, in the rows of the `table` that was read from it. Otherwise None."""
    if not isinstance(source, Path):
        return source if isinstance(source, pa.Table) else None
    if source.is_dir() or source.suffix.lower() in ARROW_FORMATS:
        cells = arrow_cells(source)
    elif source.suffix.lower() in STATISTICS_FORMATS:
        cells = _of_statistics(source, table)
    else:
        return None
    if len(cells) != len(table):
        raise InputError(f"{source} changed while it was read. Try again once it is complete.")
    return cells


def given_cells(source: object, table: Table) -> pa.Table:
    """The cells of any other `source`, all of which its `table` holds. A frame's row numbers are left out."""
    frame = table.as_given()
    if table.from_workbook:
        return _of_workbook(frame)
    has_row_names = isinstance(source, pd.DataFrame) and (any(frame.index.names) or frame.index.dtype.kind != "i")
    return cells_of(frame if has_row_names else frame.reset_index(drop=True))


def cells_of(frame: pd.DataFrame) -> pa.Table:
    """A frame with its types and its index. A column of mixed types becomes text."""
    names = [str(name) for name in frame.columns]
    plain = frame.set_axis(
        [f"{name} {place}" if names.count(name) > 1 else name for place, name in enumerate(names)], axis=1
    )
    for place, (_, column) in enumerate(plain.items()):
        if isinstance(column.dtype, pd.SparseDtype):
            plain.isetitem(place, np.asarray(column))
        elif isinstance(column.dtype, pd.CategoricalDtype) and isinstance(column.cat.categories, pd.IntervalIndex):
            plain.isetitem(place, column.cat.rename_categories(str).array)
        elif column.dtype.kind in "Oc" and not _has_one_type(column):
            plain.isetitem(place, column.astype(object).map(_cell_text, na_action="ignore").astype(TEXT).array)
    cells = pa.Table.from_pandas(plain, nthreads=1)
    return cells if list(plain.columns) == names else cells.rename_columns([*names, *cells.column_names[len(names) :]])


def _has_one_type(column: pd.Series) -> bool:
    """Arrow would turn True beside 2.5 into 1.0, drop the time of a datetime beside a date, and keep one time zone."""
    if column.dtype == object and len({(type(cell), getattr(cell, "tzinfo", None)) for cell in column.dropna()}) > 1:
        return False
    try:
        pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):
        return False
    return True


def _of_workbook(frame: pd.DataFrame) -> pa.Table:
    """Each cell has a type of its own there. A column gets the one that all of its cells share, or else text."""
    fields = []
    columns = []
    for name, given in frame.items():
        column = given.mask(given == "").rename("cells")
        kinds = set(map(type, column.dropna()))
        if kinds == {int, float}:
            column = column.astype(float)
        elif kinds and all(issubclass(kind, datetime.date) for kind in kinds):
            times = column.map(pd.Timestamp, na_action="ignore")
            are_dates = all(time == time.normalize() for time in times.dropna())
            column = times.map(pd.Timestamp.date, na_action="ignore") if are_dates else times
        (cells,) = cells_of(column.to_frame().reset_index(drop=True)).columns
        fields.append(pa.field(str(name), cells.type, metadata={_BARE: b"1"} if kinds == {int, float} else None))
        columns.append(cells)
    return pa.table(columns, schema=pa.schema(fields))


def _of_statistics(path: Path, table: Table) -> pa.Table:
    """A column whose values each have a label of their own holds those labels. Its field has the codes."""
    found = statistics_cells(path, table.reading)
    declared = _declared_missing(path, found.frame, table.reading.encoding)
    fields = []
    columns = []
    for name, column in found.frame.items():
        cells = _typed(column, found.types[str(name)])
        labels = {label_text(code): label for code, label in found.labels.get(str(name), {}).items()}
        field = pa.field(str(name), cells.type, metadata={_BARE: b"1"})
        shows_labels = _names_each(labels, column)
        if str(name) in declared:
            cells = _with_declared(cells, field, declared[str(name)])
            table.note(f"column {name!r}: values that the file declares missing are written out, not left empty.")
        if shows_labels:
            cells = _labelled(as_written(cells, field), labels)
        metadata = {_BARE: b"1"} if pa.types.is_floating(cells.type) else {}
        if labels:
            metadata[b"value_labels"] = json.dumps(labels).encode()
            kept = "its value labels" if shows_labels else "its codes, since labels do not tell all of its values apart"
            table.note(f"column {name!r}: written as {kept}. Parquet also keeps which code has which label.")
        fields.append(pa.field(str(name), cells.type, metadata=metadata))
        columns.append(cells)
    return pa.table(columns, schema=pa.schema(fields))


def _declared_missing(path: Path, frame: pd.DataFrame, encoding: str) -> dict[str, pd.Series]:
    """What the file holds in cells of `frame` that were read as empty, for each column that has any."""
    import pyreadstat

    if path.suffix.lower() in (".por", ".xpt"):  # pyreadstat cannot tell theirs.
        return {}
    read = getattr(pyreadstat, STATISTICS_FORMATS[path.suffix.lower()])
    as_bytes = None if codecs.lookup(encoding).name == "utf-8" else "iso-8859-1"
    stored, _ = read(str(path), user_missing=True, disable_datetime_conversion=True, encoding=as_bytes)
    declared = {}
    for (name, column), (_, values) in zip(frame.items(), stored.items(), strict=True):
        is_hidden = column.isna() & values.notna() & (values != "")
        if is_hidden.any():
            hidden = values.where(is_hidden)
            if as_bytes and pd.api.types.infer_dtype(hidden) == "string":
                hidden = hidden.str.encode(as_bytes).str.decode(encoding)
            declared[str(name)] = hidden
    return declared


def _typed(column: pd.Series, stored_as: str) -> pa.Array:
    cells = pa.array(column, from_pandas=True)
    if pa.types.is_timestamp(cells.type):  # Seconds since 1582, as a float, are exact to 10 microseconds.
        return pc.round_temporal(cells, 10, "microsecond")
    is_number = pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type) or pa.types.is_null(cells.type)
    return cells.cast(_WHOLE_TYPES[stored_as]) if is_number and stored_as in _WHOLE_TYPES else cells


def _names_each(labels: Mapping[str, str], column: pd.Series) -> bool:
    if not labels or pd.api.types.infer_dtype(column) == "string":
        return False
    shown = [labels.get(label_text(code)) for code in column.dropna().unique()]
    return bool(shown) and all(shown) and len(set(shown)) == len(shown)


def _labelled(codes: pa.Array, labels: Mapping[str, str]) -> pa.Array:
    """The label of a lettered gap, such as .a, stands under its letter."""
    distinct = codes.dictionary_encode()
    shown = [labels.get(code.removeprefix("."), code) for code in distinct.dictionary.to_pylist()]
    return pa.array(shown, pa.string()).take(distinct.indices).dictionary_encode()


def _with_declared(cells: pa.Array, field: pa.Field, declared: pd.Series) -> pa.Array:
    """SPSS declares values such as 99 missing. Stata and SAS have the letters .a to .z, which make a column text."""
    are_letters = pd.api.types.infer_dtype(declared) == "string"
    if holds_text(cells.type) or (pa.types.is_floating(cells.type) and not are_letters):
        return pc.coalesce(cells, pa.array(declared, cells.type, from_pandas=True))
    texts = declared.map((lambda letter: f".{letter}") if are_letters else label_text, na_action="ignore")
    return pc.coalesce(as_written(cells, field), pa.array(texts, pa.large_string(), from_pandas=True))


def as_columns(cells: pa.Table) -> pa.Table:
    """What pandas recorded beside the cells as plain columns, for a format that records nothing. An index leads."""
    recorded = cells.schema.pandas_metadata or {}
    for column in recorded.get("columns", ()):
        name = column.get("field_name")
        if column["numpy_type"].startswith(("period", "interval")) and name in cells.column_names:
            frame = cells.select([name]).to_pandas()
            values = frame[name] if name in frame else frame.index.to_series()
            texts = pa.array(values.astype(object).map(str, na_action="ignore"), pa.string(), from_pandas=True)
            cells = cells.set_column(cells.column_names.index(name), name, texts)
    indices = recorded.get("index_columns", ())
    names = {column.get("field_name"): column["name"] for column in recorded.get("columns", ())}
    for level, index in reversed(list(enumerate(indices))):
        if isinstance(index, dict):
            rows = range(index["start"], index["stop"], index["step"])
            if len(rows) == len(cells) and (index["name"] is not None or rows != range(len(cells))):
                cells = _led_by(cells, "" if index["name"] is None else str(index["name"]), pa.array(rows))
        elif index in cells.column_names:
            unnamed = f"level_{level}" if len(indices) > 1 else ""
            name = (names.get(index) or unnamed) if index.startswith(_UNNAMED_INDEX) else index
            cells = _led_by(cells.drop_columns(index), str(name), cells[index])
    return cells.replace_schema_metadata()


def _led_by(cells: pa.Table, name: str, index: pa.Array | pa.ChunkedArray) -> pa.Table:
    """With an index as the first column. It gives way to a column of its name, so that the file can be read."""
    while name in cells.column_names:
        name += " (index)"
    return cells.add_column(0, name, index)


def holds_text(kind: pa.DataType) -> bool:
    """Whether cells of this type are the user's own text."""
    if pa.types.is_dictionary(kind):
        return holds_text(kind.value_type)
    if isinstance(kind, pa.BaseExtensionType):
        return holds_text(kind.storage_type)
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind))


def as_written(column: pa.Array | pa.ChunkedArray, field: pa.Field) -> pa.Array:
    """Each cell as text from which its value can be read back, or null. Nested cells are JSON, and bytes are hex."""
    if isinstance(column, pa.ChunkedArray):
        if pa.types.is_dictionary(column.type) or pa.types.is_string(column.type):
            column = column.cast(pa.large_string() if holds_text(column.type) else column.type.value_type)
        column = column.combine_chunks()
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    kind = column.type
    if pa.types.is_floating(kind):
        return _floats_written(column, bare=_BARE in (field.metadata or {}))
    if pa.types.is_timestamp(kind) or pa.types.is_time(kind) or pa.types.is_date(kind):
        return _times_written(column)
    if pa.types.is_boolean(kind):
        return pc.if_else(column, "True", "False").cast(pa.large_string())
    if pa.types.is_integer(kind) or kind in (pa.string(), pa.large_string()):
        return column.cast(pa.large_string())
    cells = column.to_pandas() if pa.types.is_duration(kind) else column.to_pylist()
    return pa.array([None if cell is None or cell is pd.NaT else _cell_text(cell) for cell in cells], pa.large_string())


def _floats_written(column: pa.Array, bare: bool) -> pa.Array:
    """The fewest digits that give the same number at its own precision."""
    values = column.to_numpy(zero_copy_only=False)
    texts = values.astype(str).astype(object)
    if bare:
        whole = (np.abs(values) < 2.0**63) & (values == np.rint(values))
        texts[whole] = values[whole].astype(np.int64).astype(str)
    texts[np.isnan(values)] = "NaN"
    return pa.array(texts, pa.large_string(), mask=column.is_null().to_numpy(zero_copy_only=False))


def _times_written(column: pa.Array) -> pa.Array:
    """As pandas writes them: without parts that are zero in every row, and with the offset of a time zone."""
    texts = column.cast(pa.large_string())
    is_far = pc.starts_with(texts, "<")  # Arrow cannot print a year after 32767, and NumPy can.
    if pc.any(is_far).as_py():
        zone: Literal["UTC", "naive"] = "UTC" if getattr(column.type, "tz", None) else "naive"
        far = np.datetime_as_string(column.to_numpy(zero_copy_only=False), timezone=zone)
        texts = pc.if_else(is_far, pa.array(far, pa.large_string()), texts)
    if getattr(column.type, "tz", None):
        texts = pc.replace_substring_regex(pc.replace_substring(texts, "Z", "+0000"), r"([+-]\d\d)(\d\d)$", r"\1:\2")
    for zeros, kept in ((r"\.0+($|[+-])", r"\1"), (r" 00:00:00$", "")):
        if pc.all(pc.match_substring_regex(texts, zeros)).as_py():
            texts = pc.replace_substring_regex(texts, zeros, kept)
    return texts


def _cell_text(cell: object) -> str:
    if isinstance(cell, np.ndarray):
        cell = cell.tolist()
    if isinstance(cell, list | tuple | dict):
        return json.dumps(cell, default=_in_json, ensure_ascii=False)
    if isinstance(cell, Decimal):
        return format(cell, "f")
    return cell.hex() if isinstance(cell, bytes) else str(cell)


def _in_json(cell: object) -> object:
    return cell.tolist() if isinstance(cell, np.ndarray | np.generic) else _cell_text(cell)
