"""A view that can show itself, and the one renderer of text."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from scm.report.parts import Plot, Section, View
from scm.report.tables import text_table


@dataclass(frozen=True, repr=False)
class Report(View):
    """What a result says, as text or as an offline page.

    The `answer` answers the `title` and says how large the finding is. It stands with the `brief` in a box that `tone`
    colours, and `warnings` stand right under it. `assumptions` close both the text and the page. `notes` on how the
    input was read are on the page only. The page explains each of `terms` where it is first used, beside those of the
    shared glossary. A command fills in `origin`.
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
    warnings = [f"Warning: {each}" for each in view.warnings]
    paragraphs = ["\n".join([view.answer, *warnings])]
    if view.brief is not None:
        paragraphs.append("\n".join(f"{label}: {sentence}" for label, sentence in view.brief.lines()))
    paragraphs += [_section_text(section) for section in view.sections if not section.page_only]
    if view.assumptions:
        paragraphs.append(_section_text(Section("Assumes", [view.assumptions])))
    return "\n\n".join(each for each in paragraphs if each)


def _section_text(section: Section) -> str:
    lines = []
    for block in section.contents():
        if isinstance(block, str):
            lines.append(block)
        elif isinstance(block, Sequence):
            lines += [f"- {entry}" for entry in block]
        elif not isinstance(block, Plot):
            lines.append(text_table(block))
    if lines and section.heading:
        lines.insert(0, f"{section.heading}:")
    return "\n".join(lines)
