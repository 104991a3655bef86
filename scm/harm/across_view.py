"""How a mean across worlds, and a split by path, are shown."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from scm.errors import listing
from scm.harm.allowed import what_allows
from scm.harm.dot_plot import DotPlot
from scm.harm.expectation import SELECTED, Expectation
from scm.harm.paths import EFFECTS, LOSSES, MEANINGS, SHARES, Paths
from scm.harm.showing import (
    TRY_GROUPS,
    allowed_sentence,
    basis_lines,
    chance_warnings,
    groups_heading,
    harm_brief,
    harm_tone,
    if_few,
    most_harmed,
    next_step,
    rests_on,
    tested,
    units,
    who_is_harmed,
    why_no_bounds,
    with_bounds,
)
from scm.queries.solve import few_units
from scm.queries.wording import OWN_UNITS, POINTS, SHARE, SHOWN, TERMS, Scale, chance_text, sentences, table
from scm.report import Brief, Report, Section
from scm.result import plot_of, view_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SCALES = {"share": SHARE, "change": POINTS, "mean": OWN_UNITS}
_AXES = {"share": "Share of units", "change": "Mean change, in percentage points", "mean": "Mean"}


@view_of.register(Expectation)
def expectation_view(result: Expectation) -> Report:
    scale = _SCALES[result._kind]
    shown = dict(list(result._labelled().items())[: SHOWN + 1])
    rows = [
        {
            "group": label + if_few(each.effective_sample_size),
            "share of units": chance_text(each.share),
            result._kind: scale.cell(each),
            what_allows(result.assumptions): "-" if each.bounds is None else scale.span(each.bounds),
        }
        for label, each in list(shown.items())[1:]
    ]
    groups = table(rows, exact=result.level == 1, count=len(result.groups))
    answer = f"Under the model, the {result._kind} is {scale.words(result)}."
    return Report(
        "What is the mean across these worlds?",
        answer + allowed_sentence(f"that {result._kind}", result.bounds, result.assumptions, scale),
        [
            Section("By group" if groups else "", [*groups, *_mean_dots(result, shown).blocks()]),
            Section("How this was worked out", _how(result)),
        ],
        warnings=[*few_units(result.effective_sample_size), *chance_warnings(result.assumptions)],
        brief=Brief(
            tested=f"{_question(result)}.",
            compared_with="",
            harm="",
            rests_on=rests_on(result.bounds),
            next_step=next_step(result.bounds),
        ),
        assumptions=sentences(result.assumptions),
        terms=TERMS,
    )


@plot_of.register(Expectation)
def expectation_plot(result: Expectation, ax: Axes | None = None) -> Axes:
    return _mean_dots(result, result._labelled()).draw(ax, _question(result))


def _mean_dots(result: Expectation, shown: Mapping[str, Expectation]) -> DotPlot:
    rows = {label: (each, each.bounds) for label, each in shown.items()}
    return DotPlot(rows, _AXES[result._kind], result.assumptions, _SCALES[result._kind])


def _question(result: Expectation) -> str:
    return result.question.replace(SELECTED, ", among the units that a condition on those worlds selects")


@view_of.register(Paths)
def paths_view(result: Paths) -> Report:
    through = listing(result.through)
    harmed = result.harmed
    harms = _facts(result, SHARES, SHARE)
    if not result._is_binary:
        harms += _facts(result, LOSSES, OWN_UNITS)
    effects = _facts(result, EFFECTS, POINTS if result._is_binary else OWN_UNITS)
    groups = dict(list(result._labelled().items())[1:])
    shares = {label: (each.harmed.share, each.harmed) for label, each in groups.items()}
    rows = [
        {
            "group": label + if_few(each.harmed.effective_sample_size),
            "harmed": SHARE.cell(each.harmed),
            f"through {through}": SHARE.cell(each.harmed_through),
            "by other paths": SHARE.cell(each.harmed_otherwise),
        }
        for label, each in most_harmed(groups, shares).items()
    ]
    bounds = [result._parts()[name].bounds for name in SHARES]
    answer = f"Under the model, {SHARE.words(harmed)} of {units(result._asked)} are harmed: "
    answer += f"{chance_text(result.harmed_through.value)} through {through}, "
    answer += f"and {chance_text(result.harmed_otherwise.value)} by other paths."
    measure = "the share with the good outcome" if result._is_binary else "the mean utility"
    return Report(
        f"How much of the harm goes through {through}?",
        answer + allowed_sentence(f"the share through {through}", result.harmed_through.bounds, result.assumptions),
        [
            Section("The harm", [harms, *_path_dots(result).blocks()]),
            Section(f"The effect on {measure}", [effects]),
            Section(groups_heading(len(groups)), table(rows, exact=harmed.level == 1, count=len(groups))),
            Section("How this was worked out", _how(harmed)),
        ],
        harm_tone(harmed, harmed.bounds),
        [*result.warnings, *few_units(harmed.effective_sample_size), *chance_warnings(result.assumptions)],
        brief=harm_brief(
            result._asked,
            tested(result._asked, result.question),
            who_is_harmed(harmed, shares),
            rests_on(*bounds),
            next_step(*bounds),
            f" The harm goes through {through} if the unit would be spared with {through} as in the baseline.",
        ),
        assumptions=sentences(result.assumptions),
        terms=TERMS,
        for_analyst=[TRY_GROUPS] if harmed.value and not result.by else [],
    )


@plot_of.register(Paths)
def paths_plot(result: Paths, ax: Axes | None = None) -> Axes:
    return _path_dots(result).draw(ax, f"Harm of {result.question}")


def _path_dots(result: Paths) -> DotPlot:
    labels = ("In all", f"Through {listing(result.through, 3)}", "By other paths")
    parts = [result._parts()[name] for name in SHARES]
    rows = {label: (each, each.bounds) for label, each in zip(labels, parts, strict=True)}
    return DotPlot(rows, "Share harmed", result.assumptions)


def _facts(result: Paths, names: tuple[str, ...], scale: Scale) -> list[str]:
    facts = []
    for name in names:
        part = result._parts()[name]
        meaning = MEANINGS[name].format(listing(result.through))
        facts.append(f"{meaning}: {with_bounds(part, part.bounds, result.assumptions, scale)}.")
    return facts


def _how(result: Expectation) -> list[str]:
    return [*basis_lines(result.bounds_basis), *why_no_bounds(result._allowed), result._how]
