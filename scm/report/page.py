"""The one renderer of pages."""

from __future__ import annotations

import base64
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import TYPE_CHECKING

import jinja2

from scm.report.glossary import Explainer
from scm.report.parts import Block, Plot, Section, View
from scm.report.tables import numeric_columns, text_rows

if TYPE_CHECKING:
    import pandas as pd

MAX_TABLE_ROWS = 300
LETTERS_ACROSS_PAPER = 100
"""A table wider than this is printed in parts, each of which repeats the first column."""

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("scm.report", "."), autoescape=True, undefined=jinja2.StrictUndefined
)


@dataclass
class _Shown:
    """A block as the template needs it. `words` is its paragraph, its entries, its caption or its header."""

    kind: str
    words: list[str]
    images: list[str] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)
    right: list[bool] = field(default_factory=list)
    parts: list[list[int]] = field(default_factory=list)
    total: int = 0
    terms: list[tuple[str, str]] = field(default_factory=list)


def render_page(view: View, template: str | None = None, *, reword: Callable[[str], str] = str, **extra: object) -> str:
    """A self-contained page. A `template` extends "page.html", and may use the `extra` values."""
    explainer = Explainer(view.terms)
    brief = [] if view.brief is None else view.brief.lines()
    opening = [view.title, view.answer, *(sentence for _, sentence in brief), *view.warnings]
    opening_terms = explainer.first_used_in(" ".join(opening))
    sections = []
    for section in [*view.sections, *_closing_sections(view)]:
        blocks = [_shown(block) for block in section.contents()]
        for block in blocks:
            block.terms = explainer.first_used_in(" ".join([section.heading, *block.words]))
        sections.append((section.heading, blocks))
    page = _TEMPLATES.get_template("page.html") if template is None else _TEMPLATES.from_string(template)
    return page.render(
        report=view,
        brief=brief,
        opening_terms=opening_terms,
        sections=sections,
        reword=reword,
        version=version("causal-harm"),
        **extra,
    )


def _closing_sections(view: View) -> list[Section]:
    lists = {"What this assumes": view.assumptions, "How the input was read": view.notes}
    return [Section(heading, [entries]) for heading, entries in lists.items() if entries]


def _shown(block: Block) -> _Shown:
    if isinstance(block, str):
        return _Shown("text", [block])
    if isinstance(block, Plot):
        images = [base64.b64encode(block.image(narrow=narrow)).decode() for narrow in (True, False)]
        return _Shown("plot", [block.caption], images=images)
    if isinstance(block, Sequence):
        return _Shown("list", list(block))
    return _table(block)


def _table(frame: pd.DataFrame) -> _Shown:
    cells = text_rows(frame.head(MAX_TABLE_ROWS))
    header, *rows = cells
    return _Shown("table", header, rows=rows, right=numeric_columns(cells), parts=_parts(cells), total=len(frame))


def _parts(cells: list[list[str]]) -> list[list[int]]:
    """The columns of each part of a table on paper. Text wraps between words, so its longest word sets a width."""
    widths = []
    for column in zip(*cells, strict=True):
        longest_word = max((len(word) for cell in column for word in cell.split()), default=0)
        widths.append(min(longest_word, 30) + 3)
    parts = [[0]] if widths else []
    for place in range(1, len(widths)):
        if sum(widths[each] for each in parts[-1]) + widths[place] > LETTERS_ACROSS_PAPER:
            parts.append([0])
        parts[-1].append(place)
    return parts
