"""Users' files, frames and arrays into checked columns. Nothing else in the product reads a table."""

from audits.tables.files import read_table, read_tables
from audits.tables.frames import TableLike, aligned, as_table, is_frame, to_pandas
from audits.tables.matrices import class_matrix
from audits.tables.naming import Names, naming_of
from audits.tables.table import Table
from scm.columns.grid import Reading

__all__ = [
    "Names",
    "Reading",
    "Table",
    "TableLike",
    "aligned",
    "as_table",
    "class_matrix",
    "is_frame",
    "naming_of",
    "read_table",
    "read_tables",
    "to_pandas",
]
