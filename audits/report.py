"""The pieces of a page, for a report of your own. They are those of `scm.report`."""

from scm.report import Plot, Report, Section, text_table

__all__ = ["Plot", "Report", "Section", "text_table"]
