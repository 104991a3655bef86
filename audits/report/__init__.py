"""One self-contained HTML page: the answer first, then the evidence."""

from audits.report.page import Plot, Report, Section
from audits.report.text import text_table

__all__ = ["Plot", "Report", "Section", "text_table"]
