"""Files whose columns have types: Parquet, Feather, NumPy, Stata, SPSS and SAS."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from audits.tables.files.streams import check_size
from audits.tables.table import Table
from scm.columns.cells import YES_NO, as_text, folded, label_text
from scm.columns.grid import Reading
from scm.columns.quantities import parse_numbers
from scm.errors import InputError

ARROW_FORMATS = {".parquet": "parquet", ".pq": "parquet", ".feather": "feather", ".arrow": "feather"}
STATISTICS_FORMATS = {
    ".dta": "read_dta",
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}


def read_matrix(path: Path, reading: Reading) -> Table:
    """A `.npy` matrix, which has no header."""
    matrix = np.load(path, mmap_mode="r", allow_pickle=False)
    if matrix.ndim != 2:
        raise InputError(f"{path} has shape {matrix.shape}. It must have one row per case and one column per class.")
    check_size(path, cells=matrix.size)
    return Table(pd.DataFrame(np.array(matrix)), str(path), reading, headerless=True)


def read_arrow(path: Path, reading: Reading) -> Table:
    """A Parquet or Feather file, or a folder of them, whose parts are read in the order of their numbers."""
    import pyarrow.dataset

    kind = ARROW_FORMATS.get(path.suffix.lower(), "parquet")
    data = pyarrow.dataset.dataset(path, format=kind)
    if not data.files:
        raise InputError(f"{path} is a folder with no Parquet file in it. Name a file.")
    if path.is_dir():
        parts = sorted(data.files, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name))
        data = pyarrow.dataset.dataset(parts, format=kind, partitioning="hive", partition_base_dir=path.as_posix())
    check_size(path, cells=data.count_rows() * len(data.schema))
    frame = data.to_table().to_pandas(integer_object_nulls=True)
    is_named = any(name and not str(name).startswith("__") for name in frame.index.names)
    return Table(_numbered(frame.reset_index(drop=not is_named)), str(path), reading)


def read_statistics(path: Path, reading: Reading) -> Table:
    """A Stata, SPSS or SAS file. A column whose values all have labels holds those labels."""
    import pyreadstat

    read = getattr(pyreadstat, STATISTICS_FORMATS[path.suffix.lower()])
    _, about = read(str(path), metadataonly=True)
    check_size(path, cells=(about.number_rows or 0) * about.number_columns)
    frame, about = read(str(path))
    singles = [name for name, kind in about.readstat_variable_types.items() if kind == "float"]
    frame = frame.astype(dict.fromkeys(singles, np.float32))  # Widened, Stata's 0.1 would be above 0.1.
    value_codes = {}
    notes = []
    for name, labels in about.variable_value_labels.items():
        present = {code: str(labels[code]).strip() for code in frame[name].dropna().unique() if code in labels}
        if _names_each_value(present, frame[name]):
            frame[name] = frame[name].map(present)
            if _are_words(present):
                frame[name] = frame[name].astype("category")
                value_codes[label_text(name)] = {label: float(code) for code, label in present.items()}
        elif present:
            code, label = next(iter(present.items()))
            notes.append(f"{path}, column {name!r}: {label_text(code)} has the label {label!r}, but is read as it is.")
    return Table(_numbered(frame), str(path), reading, notes=notes, value_codes=value_codes)


def _names_each_value(labels: Mapping[float, str], cells: pd.Series) -> bool:
    is_numeric = pd.api.types.infer_dtype(cells) != "string"
    return is_numeric and 0 < len(set(labels.values())) == cells.nunique()


def _are_words(labels: Mapping[float, str]) -> bool:
    """Labels that are numbers, or yes and no, say all there is to say: their codes are of no use."""
    texts = list(labels.values())
    are_numbers = not np.isnan(parse_numbers(as_text(pd.Series(texts)), ".")).any()
    return not are_numbers and not all(folded(text) in YES_NO for text in texts)


def _numbered(frame: pd.DataFrame) -> pd.DataFrame:
    frame.index = pd.RangeIndex(1, len(frame) + 1)
    return frame
