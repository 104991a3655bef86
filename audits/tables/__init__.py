"""Users' files into checked arrays. Nothing else in the product reads a table."""

from audits.tables.files import read_table
from audits.tables.reading import Reading
from audits.tables.table import Table, as_table

__all__ = ["Reading", "Table", "as_table", "read_table"]
