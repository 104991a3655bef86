"""The one renderer of pages, and the terms that it explains where a page first uses them."""

from __future__ import annotations

import base64
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version

import jinja2
from markupsafe import Markup, escape

from scm.report.audiences import CODE, FOR_ANALYST, set_apart, shielded, unshielded
from scm.report.parts import Block, Plot, Section, View
from scm.report.tables import numeric_columns, text_rows

MAX_TABLE_ROWS = 300
LETTERS_ACROSS_PAPER = 100
"""A table wider than this is printed in parts, each of which repeats the first column."""

_SET_APART = re.compile(rf"{CODE.pattern}|(?<![\w.-])(-?\d[\d.]*e-\d+|\d{{4}}-\d\d(?:-\d\d)?)(?![\w-])")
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
        "The assumption that someone who is right alone, or with a set, stays right with any smaller set that holds "
        "the true label. No data can confirm it."
    ),
    "coupling": "The rule that says how one person's luck carries over from the world without the model to the other.",
    "cross-fitted": "Fitted several times, so that no row is scored by a model that has seen that row.",
    "identified": "Fixed by the data and the stated assumptions, so that more data would give one number, not a range.",
    "interval": "The values that chance leaves open. A 95% interval misses the truth about one time in twenty.",
    "interventional monotonicity": (
        "The assumption that a smaller set that holds the true label never lowers the chance of a right answer. An "
        "experiment can test it."
    ),
    "points": "Percentage points. A rate that goes from 20% to 23% rises by 3 points.",
    "prediction set": "A short list of labels that a classifier offers, and from which a person must choose.",
    "standard error": "The typical distance between an estimate and the truth that is due to chance.",
}


class Explainer:
    """Goes through a page from the top, and gives each term once."""

    def __init__(self, own_terms: Mapping[str, str], users_words: Sequence[str] = ()) -> None:
        terms = {**GLOSSARY, **own_terms}
        self._waiting = {term.casefold(): (term, meaning) for term, meaning in terms.items()}
        # The "QT interval" of a user's file is no interval of ours.
        phrases = {each.casefold() for each in users_words} - set(self._waiting)
        self._lookalikes = sorted((each for each in phrases if self._terms_in(each)), key=len, reverse=True)

    def first_used_in(self, text: str) -> list[tuple[str, str]]:
        """The terms that this text is the first to use, each with its meaning."""
        folded = text.casefold()
        for phrase in self._lookalikes:
            folded = folded.replace(phrase, "|")
        return [self._waiting.pop(key) for key in self._terms_in(folded)]

    def _terms_in(self, folded: str) -> list[str]:
        spaced = folded.replace("_", " ")
        held = [key for key in self._waiting if key in spaced]
        return [key for key in held if re.search(rf"(?<![\w-]){re.escape(key)}s?\b", spaced)]


@dataclass
class _Shown:
    """A block as the template needs it. `words` is its paragraph, its entries, its caption or its header."""

    kind: str
    words: Sequence[str]
    images: list[str] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)
    right: list[bool] = field(default_factory=list)
    parts: list[list[int]] = field(default_factory=list)
    total: int = 0
    terms: list[tuple[str, str]] = field(default_factory=list)


class _Writer:
    """Goes through a page from the top. It writes paragraphs for the reader, and gathers the advice on arguments."""

    def __init__(self, view: View, reword: Callable[[str], str]) -> None:
        self._naming = view.naming
        self._reword = reword
        self._own_words = view.naming.own_words()
        self._explainer = Explainer(view.terms, self._own_words)
        self._unexplained: list[str] = []
        self.everything: list[str] = []
        self.advice: list[str] = []

    def paragraph(self, text: str) -> Markup:
        """The reader's part of a paragraph, with a link to the rest."""
        stays, apart = set_apart(text, self._own_words)
        written = self.for_reader(stays)
        if not apart:
            return written
        if apart not in self.advice:
            self.advice.append(apart)
        link = Markup('<sup><a href="#advice-{0}" title="{1}">[{0}]</a></sup>')
        return written + link.format(self.advice.index(apart) + 1, FOR_ANALYST)

    def for_reader(self, text: str) -> Markup:
        """A whole paragraph, with the reader's words for columns."""
        return self.as_it_is(self._naming.reword(text))

    def as_it_is(self, text: str) -> Markup:
        """A whole paragraph."""
        self.meets(text)
        return _marked_up(self._reword(shielded(text, self._own_words)))

    def meets(self, *texts: str) -> None:
        """Take note of words that the page shows."""
        self._unexplained += texts
        self.everything += texts

    def new_terms(self) -> list[tuple[str, str]]:
        """The terms that were first used since this was last asked."""
        terms = self._explainer.first_used_in(" | ".join(self._unexplained))
        self._unexplained = []
        return [(term, _marked_up(self._reword(shielded(meaning, self._own_words)))) for term, meaning in terms]


def render_page(view: View, template: str | None = None, *, reword: Callable[[str], str] = str, **extra: object) -> str:
    """A self-contained page. A `template` extends "page.html", and may use the `extra` values."""
    writer = _Writer(view, reword)
    writer.meets(view.title)
    opening = {
        "answer": writer.for_reader(view.answer),
        "brief": [(label, writer.for_reader(sentence)) for label, sentence in view.first_box()],
        "warnings": [writer.paragraph(each) for each in view.warnings],
        "opening_terms": writer.new_terms(),
    }
    closing = [Section("What this assumes", [view.assumptions])] if view.assumptions else []
    sections = []
    for section in [*view.sections, *closing]:
        blocks = list(_shown_blocks(section, writer))
        if blocks:
            sections.append((section.heading, blocks))
    for_analyst = {
        "columns": view.naming.key(" | ".join(writer.everything)),
        "general": [writer.as_it_is(each) for each in view.for_analyst],
        "numbered": [writer.as_it_is(each) for each in writer.advice],
        "notes": [writer.as_it_is(each) for each in view.notes],
    }
    page = _TEMPLATES.get_template("page.html") if template is None else _TEMPLATES.from_string(template)
    written = page.render(
        report=view,
        **opening,
        sections=sections,
        for_analyst=for_analyst,
        analyst_heading=FOR_ANALYST,
        closing_terms=writer.new_terms(),
        version=version("causal-harm"),
        **extra,
    )
    # A title or a file's name that was typed in another encoding holds bytes that UTF-8 cannot write.
    return unshielded(written).encode(errors="replace").decode()


def _marked_up(text: str) -> Markup:
    """Escaped text, with arguments set as code, and the numbers that hold a hyphen kept on one line."""
    pieces = []
    start = 0
    for found in _SET_APART.finditer(text):
        in_backticks, flag, number = found.groups()
        shown = Markup('<span class="whole">{}</span>').format(number) if number else _code(in_backticks or flag)
        pieces += [escape(text[start : found.start()]), shown]
        start = found.end()
    return Markup().join([*pieces, escape(text[start:])])


def _code(text: str) -> Markup:
    """Each word stands alone, so that a line breaks between flags and not within one."""
    return Markup(" ").join(Markup("<code>{}</code>").format(word) for word in text.split(" "))


def _shown_blocks(section: Section, writer: _Writer) -> Iterator[_Shown]:
    for block in section.contents():
        shown = _shown(block, writer)
        if shown is not None:
            writer.meets(section.heading)
            shown.terms = writer.new_terms()
            yield shown


def _shown(block: Block, writer: _Writer) -> _Shown | None:
    """A list with no entries, and a plot in which nothing is drawn, are left out."""
    if isinstance(block, str):
        return _Shown("text", [writer.paragraph(block)])
    if isinstance(block, Plot):
        wide = block.image(unless_empty=True)
        if not wide:
            return None
        images = [base64.b64encode(each).decode() for each in (block.image(narrow=True), wide)]
        return _Shown("plot", [writer.paragraph(block.caption)], images=images)
    if isinstance(block, Sequence):
        return _Shown("list", [writer.paragraph(each) for each in block]) if block else None
    cells = text_rows(block.head(MAX_TABLE_ROWS))
    writer.meets(*dict.fromkeys(cell for row in cells for cell in row))
    header, *rows = cells
    return _Shown("table", header, rows=rows, right=numeric_columns(cells), parts=_parts(cells), total=len(block))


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
