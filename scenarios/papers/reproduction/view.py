"""Several papers' pages as one."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from scenarios.papers.reproduction.result import Reproduction
from scm.report import Brief, Report, Section
from scm.result import plot_of, view_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TITLES = {"sets": "Prediction sets", "l2lore": "L2LoRe"}

_BRIEF = Brief(
    tested="Two papers' experiments: people who choose from prediction sets, and a classifier that abstains.",
    harm="With prediction sets, an image that a person labels rightly alone and wrongly with the set. L2LoRe is about "
    "a classifier that abstains, and measures its accuracy, not harm.",
    compared_with="The numbers that each paper's authors give.",
    rests_on="The papers' public data, with random splits and models that are ours, not the authors'.",
    next_step="Read each paper's table before you quote one of its numbers, and set the figures beside the paper's.",
)


@view_of.register(Reproduction)
def _view(result: Reproduction) -> Report:
    pages = {TITLES[name]: paper.report() for name, paper in result.papers.items()}
    if len(pages) == 1:
        return next(iter(pages.values()))
    sections: list[Section] = []
    for title, page in pages.items():
        sections += [replace(each, heading=f"{title}: {each.heading}".removesuffix(": ")) for each in page.sections]
    all_good = all(page.tone == "good" for page in pages.values())
    return Report(
        "Do the papers' numbers come out again?",
        "\n".join(f"{title}: {page.answer}" for title, page in pages.items()),
        sections,
        "good" if all_good else "caution",
        [warning for page in pages.values() for warning in page.warnings],
        brief=replace(_BRIEF, who=_who(pages)),
        assumptions=[each for page in pages.values() for each in page.assumptions],
        notes=[each for page in pages.values() for each in page.notes],
        terms={term: meaning for page in pages.values() for term, meaning in page.terms.items()},
    )


def _who(pages: Mapping[str, Report]) -> str:
    """Only the paper on prediction sets measures harm."""
    brief = pages[TITLES["sets"]].brief
    return "" if brief is None else brief.who


@plot_of.register(Reproduction)
def _plot(result: Reproduction, ax: Axes | None = None) -> Axes:
    """The first paper's plot."""
    return next(iter(result.papers.values())).plot(ax)
