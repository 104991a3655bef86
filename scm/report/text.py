"""The one renderer of text."""

from collections.abc import Sequence

from scm.report.parts import Plot, Section, View
from scm.report.tables import text_table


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
