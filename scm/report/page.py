"""The one renderer of pages, and the terms that it explains where a page first uses them."""

from __future__ import annotations

import base64
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import TYPE_CHECKING

import jinja2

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
GLOSSARY = {
    "AUC": (
        "How well a score ranks people: the chance that someone with the outcome scores higher than someone without "
        "it. A coin toss gives 0.5, and a perfect ranking 1."
    ),
    "alpha": "The most harm that you chose to allow, as a share of all cases.",
    "certified": "Shown by these data to keep harm within the limit, with an allowance for chance.",
    "counterfactual monotonicity": (
        "The assumption that someone who is right alone stays right with any set that holds the true label. No data "
        "can confirm it."
    ),
    "coupling": "The rule that says how one person's luck carries over from the world without the model to the other.",
    "cross-fitted": "Fitted several times, so that no row is scored by a model that has seen that row.",
    "identified": "Fixed by the data and the stated assumptions, so that more data would give one number, not a range.",
    "interval": "The values that chance leaves open. A 95% interval misses the truth about one time in twenty.",
    "interventional monotonicity": (
        "The assumption that a smaller set that holds the true label never lowers the chance of a right answer. An "
        "experiment can test it."
    ),
    "prediction set": "A short list of labels that a classifier offers, and from which a person must choose.",
    "standard error": "The typical distance between an estimate and the truth that is due to chance.",
}


class Explainer:
    """Goes through a page from the top, and gives each term once."""

    def __init__(self, own_terms: Mapping[str, str]) -> None:
        terms = {**GLOSSARY, **own_terms}
        self._waiting = {term.casefold(): (term, meaning) for term, meaning in terms.items()}

    def first_used_in(self, text: str) -> list[tuple[str, str]]:
        """The terms that this text is the first to use, each with its meaning."""
        folded = text.casefold().replace("_", " ")
        used = [key for key in self._waiting if re.search(rf"(?<![\w-]){re.escape(key)}s?\b", folded)]
        return [self._waiting.pop(key) for key in used]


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
