"""A report as plain values, and its HTML."""

from __future__ import annotations

import base64
import io
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import jinja2

from audits.files import write_file
from audits.report.text import numeric_columns, text_rows

if TYPE_CHECKING:
    import pandas as pd

MAX_TABLE_ROWS = 300

templates = jinja2.Environment(
    loader=jinja2.PackageLoader("audits.report", "."), autoescape=True, undefined=jinja2.StrictUndefined
)


@dataclass(frozen=True)
class Plot:
    """A picture: `draw` gets one Axes, or for a `grid` of (rows, columns) a 2-D array of them. `size` is in inches."""

    draw: Callable[[Any], object]
    caption: str
    size: tuple[float, float] = (8.0, 4.6)
    grid: tuple[int, int] | None = None

    def image(self, kind: Literal["svg", "png"] = "svg") -> bytes:
        """The same bytes for the same picture. SVG leaves text to the reader's fonts, which know more scripts."""
        import matplotlib as mpl
        from matplotlib.figure import Figure

        buffer = io.BytesIO()
        with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "causal-harm"}), warnings.catch_warnings():
            if kind == "svg":
                warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
            figure = Figure(figsize=self.size, layout="constrained")
            self.draw(figure.subplots(*self.grid, squeeze=False) if self.grid else figure.subplots())
            figure.savefig(buffer, format=kind, dpi=130, metadata={"Date": None} if kind == "svg" else None)
        return buffer.getvalue()


@dataclass(frozen=True)
class Section:
    """A heading and its blocks: a string is a paragraph, a list of strings a list, a DataFrame a table."""

    heading: str
    blocks: Sequence[str | Sequence[str] | pd.DataFrame | Plot]


@dataclass(frozen=True, repr=False)
class Report:
    """An offline page. `tone` colours the box that holds the `answer`, and `warnings` stand right under it."""

    title: str
    answer: str
    sections: Sequence[Section]
    tone: Literal["good", "bad", "neutral"] = "neutral"
    warnings: Sequence[str] = ()

    def html(self) -> str:
        """The whole page, with its pictures inside and all text escaped."""
        sections = [(section.heading, [_view(block) for block in section.blocks]) for section in self.sections]
        return templates.get_template("page.html").render(report=self, sections=sections)

    def save(self, path: str | Path) -> Path:
        """Write the page."""
        return write_file(path, self.html())

    def __repr__(self) -> str:
        return f"Report({self.title!r}): save(path) writes it"


def _view(block: Any) -> dict[str, Any]:
    if isinstance(block, str):
        return {"kind": "text", "text": block}
    if isinstance(block, Plot):
        return {"kind": "plot", "image": base64.b64encode(block.image()).decode(), "caption": block.caption}
    if hasattr(block, "columns"):
        header, *rows = text_rows(block.head(MAX_TABLE_ROWS))
        return {"kind": "table", "header": header, "rows": rows, "right": numeric_columns(block), "total": len(block)}
    return {"kind": "list", "entries": list(block)}
