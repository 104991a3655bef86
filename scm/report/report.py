"""A view that can show itself, and the one renderer of text."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from scm.columns.naming import Naming
from scm.report.audiences import CODE, FOR_ANALYST, sentences, shielded, unshielded
from scm.report.parts import Plot, Section, View
from scm.report.tables import text_table


@dataclass(frozen=True, repr=False)
class Report(View):
    """What a result says, as text or as an offline page. Every result's `report()` returns one.

    The sentences of a report are for people, and may change in any release. A program should read the result itself.

    Attributes:
        title: The question that the report answers.
        answer: The answer, and how large the finding is. It opens the first box.
        sections: The evidence, as a `Section` for each heading.
        tone: The colour of the first box. Good is for news that needs no action, and bad for harm. Caution is for a
            verdict that is open or qualified, and neutral for no verdict.
        warnings: What a reader must know before trusting the answer. They stand right under it.
        brief: The other rows of the first box, or None if the answer stands alone.
        assumptions: What must be true for the answer to hold, one sentence each.
        notes: How the input was read. Only the page has them.
        terms: The meaning of each term of art, beside those of the shared glossary. The page explains a term where it
            is first used.
        origin: The command, the seed and the checksums in the page's footer. A command fills it in.
        for_analyst: Advice on arguments, for whoever ran the command. The page keeps it at the end. Below the first
            box, it also moves there each sentence that names an argument in backticks, unless that opens a paragraph.
        naming: The heading and the words for columns that an audit got as `title` and `name`, or from its files.

    Example:
        >>> from scm.report import Report, Section
        >>> evidence = Section("Evidence", ["Of 400 people, 12 were worse off."])
        >>> report = Report("Is anyone harmed?", "Yes, 3% of people.", [evidence], tone="bad")
        >>> print(report.text())
        Yes, 3% of people.
        <BLANKLINE>
        Evidence:
        Of 400 people, 12 were worse off.
        >>> "<h1>Is anyone harmed?</h1>" in report.html()
        True
    """

    def text(self, reword: Callable[[str], str] = str) -> str:
        """The summary for a terminal.

        Args:
            reword: A function through which the text passes. The command line uses it to name flags for arguments.

        Returns:
            The answer, the warnings, the evidence without its plots, and the assumptions.
        """
        return unshielded(reword(shielded(render_text(self), self.naming.own_words())))

    def html(self, reword: Callable[[str], str] = str) -> str:
        """The whole page.

        Args:
            reword: A function through which each paragraph passes, as for `text`.

        Returns:
            HTML that needs no network, with its pictures inside and all text escaped.
        """
        from scm.report.page import render_page

        return render_page(self, reword=reword)

    def save(self, path: str | Path) -> Path:
        """Write the page.

        Args:
            path: The HTML file. One that is already there is replaced only if it is a page too.

        Returns:
            That path.
        """
        from scm.report.files import write_file

        return write_file(path, self.html())

    def __repr__(self) -> str:
        return f"Report({self.title!r}): save(path) writes it"


def render_text(view: View) -> str:
    """The answer and its warnings, the brief, the evidence, and what it all assumes."""
    named = partial(_in_readers_words, view.naming)
    warnings = [f"Warning: {named(each)}" for each in view.warnings]
    heading = f"{view.naming.title}\n{view.title}" if view.naming.title else ""
    paragraphs = [heading, "\n".join([named(view.answer), *warnings])]
    paragraphs.append("\n".join(f"{label}: {named(sentence)}" for label, sentence in view.first_box()))
    sections = [Section(FOR_ANALYST, [view.for_analyst]), *view.sections, Section("Assumes", [view.assumptions])]
    paragraphs += [_section_text(section, named) for section in sections if not section.page_only]
    return "\n\n".join(each for each in paragraphs if each)


def _in_readers_words(naming: Naming, paragraph: str) -> str:
    """A sentence on arguments keeps the names of columns, since those are what must be typed."""
    parts = sentences(shielded(paragraph, naming.own_words()))
    return "".join(unshielded(each) if CODE.search(each) else naming.reword(unshielded(each)) for each in parts)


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
