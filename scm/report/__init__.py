"""What a result says, and the two renderers that show it: one for text, and one for a self-contained page.

Every result's `report()` returns a `Report`. To write one for an audit of your own, give it a `Brief` for its first
box, and a `Section` for each part of the evidence.
"""

from scm.columns.naming import Naming
from scm.report.numbers import fixed, percent, points, ranged
from scm.report.parts import Block, Brief, Plot, Section, Tone
from scm.report.report import Report
from scm.report.tables import readable, text_table

__all__ = [
    "Block",
    "Brief",
    "Naming",
    "Plot",
    "Report",
    "Section",
    "Tone",
    "fixed",
    "percent",
    "points",
    "ranged",
    "readable",
    "text_table",
]
