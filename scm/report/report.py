"""A view that can show itself, and the one renderer of text."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from scm.columns.naming import Naming
from scm.report.audiences import CODE, FOR_ANALYST, sentences
from scm.report.parts import Plot, Section, View
from scm.report.tables import text_table


@dataclass(frozen=True, repr=False)
class Report(View):
    """What a result says, as text or as an offline page.

    The `answer` answers the `title` and says how large the finding is. It stands with the `brief` in a box that `tone`
    colours, and `warnings` stand right under it. `assumptions` close both the text and the page. `notes` on how the
    input was read are on the page only. The page explains each of `terms` where it is first used, beside those of the
    shared glossary. A command fills in `origin`. `naming` has the reader's title and words for columns.

    `for_analyst` is advice on arguments, for whoever ran the command. A page keeps it at the end, and moves there any
    later sentence of a paragraph that names an argument in backticks.
    """

    def text(self) -> str:
        """The summary for a terminal."""
        return render_text(self)

    def html(self, reword: Callable[[str], str] = str) -> str:
        """The whole page, with its pictures inside and all text escaped. Each sentence passes through `reword`."""
        from scm.report.page import render_page

        return render_page(self, reword=reword)

    def save(self, path: str | Path) -> Path:
        """Write the page."""
        from scm.report.files import write_file

        return write_file(path, self.html())

    def __repr__(self) -> str:
        return f"Report({self.title!r}): save(path) writes it"


def render_text(view: View) -> str:
    """The answer and its warnings, the brief, the evidence, and what it all assumes."""
    named = partial(_in_readers_words, view.naming)
    warnings = [f"Warning: {named(each)}" for each in view.warnings]
    paragraphs = [view.naming.title or "", "\n".join([named(view.answer), *warnings])]
    paragraphs.append("\n".join(f"{label}: {named(sentence)}" for label, sentence in view.first_box()))
    sections = [Section(FOR_ANALYST, [view.for_analyst]), *view.sections, Section("Assumes", [view.assumptions])]
    paragraphs += [_section_text(section, named) for section in sections if not section.page_only]
    return "\n\n".join(each for each in paragraphs if each)


def _in_readers_words(naming: Naming, paragraph: str) -> str:
    """A sentence on arguments keeps the names of columns, since those are what must be typed."""
    return "".join(each if CODE.search(each) else naming.reword(each) for each in sentences(paragraph))


def _section_text(section: Section, named: Callable[[str], str]) -> str:
    lines = []
    for block in section.contents():
        if isinstance(block, str):
            lines.append(named(block))
        elif isinstance(block, Sequence):
            lines += [f"- {named(entry)}" for entry in block]
        elif not isinstance(block, Plot):
            lines.append(text_table(block))
    if lines and section.heading:
        lines.insert(0, f"{section.heading}:")
    return "\n".join(lines)
