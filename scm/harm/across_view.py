"""How a mean across worlds, and a split by path, are shown."""

from __future__ import annotations

from typing import TYPE_CHECKING

from scm.errors import listing
from scm.harm.expectation import Expectation
from scm.harm.paths import MEANINGS, Paths
from scm.harm.showing import (
    and_more,
    basis_lines,
    caption,
    chance_warnings,
    harm_brief,
    if_few,
    plot_estimates,
    share_words,
    why_no_bounds,
    with_bounds,
)
from scm.queries.solve import few_units
from scm.queries.view import SHOWN, TERMS, sentences
from scm.report import Plot, Report, Section
from scm.report.numbers import percent
from scm.result import plot_of, view_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_EFFECTS = ("total_effect", "direct_effect", "indirect_effect", "interaction")
_SHARES = ("harmed", "harmed_through", "harmed_otherwise")
_LOSSES = ("expected_harm", "expected_harm_through", "expected_harm_otherwise")


@view_of.register(Expectation)
def expectation_view(result: Expectation) -> Report:
    groups = list(result._labelled().items())[1:]
    lines = [f"{label}: {each._with_bounds()}{if_few(each.effective_sample_size)}" for label, each in groups[:SHOWN]]
    plot = Plot(result.plot, caption(result.assumptions, "mean"))
    return Report(
        "What is the mean across these worlds?",
        f"{result.question}: {result._with_bounds()}.",
        [Section("", [*_basis(result), result._how, plot]), Section("By group", and_more(lines, len(groups)))],
        warnings=[*few_units(result.effective_sample_size), *chance_warnings(result.assumptions)],
        assumptions=sentences(result.assumptions),
        terms=TERMS,
    )


@plot_of.register(Expectation)
def expectation_plot(result: Expectation, ax: Axes | None = None) -> Axes:
    means = {label: (each, each.bounds) for label, each in result._labelled().items()}
    return plot_estimates(means, "Mean", result.question, ax, result.assumptions, shares=False)


@view_of.register(Paths)
def paths_view(result: Paths) -> Report:
    through = listing(result.through)
    parts = result._parts()
    meanings = {name: meaning.format(through) for name, meaning in MEANINGS.items()}
    shares = {name: with_bounds(parts[name], parts[name].bounds, result.assumptions) for name in _SHARES}
    harms = [f"{meanings[name]}: {words}." for name, words in shares.items()]
    if not result._is_binary:
        harms += [f"{meanings[name]}: {parts[name]._with_bounds()}." for name in _LOSSES]
    effects = [f"{meanings[name]}: {parts[name]._with_bounds()}." for name in _EFFECTS]
    groups = list(result._labelled().items())[1:]
    lines = [
        f"{label}: harmed {_split(each)}{if_few(each.harmed.effective_sample_size)}" for label, each in groups[:SHOWN]
    ]
    scale = "the share with the good outcome" if result._is_binary else "the mean utility"
    warnings = [*result.warnings, *few_units(result.harmed.effective_sample_size), *chance_warnings(result.assumptions)]
    return Report(
        f"How much of the harm goes through {through}?",
        f"{share_words(result.harmed)} of units are harmed by {result.question}: {_split(result)}.",
        [
            Section("The harm", [harms, Plot(result.plot, caption(result.assumptions))]),
            Section(f"The effect on {scale}", [effects]),
            Section("", [*_basis(result.harmed), result.harmed._how]),
            Section("By group", and_more(lines, len(groups))),
        ],
        "bad" if result.harmed.value else "neutral",
        warnings,
        brief=harm_brief(f"The same units under the intervention, with {through} as in the baseline world."),
        assumptions=sentences(result.assumptions),
        terms=TERMS,
    )


@plot_of.register(Paths)
def paths_plot(result: Paths, ax: Axes | None = None) -> Axes:
    labels = ("In all", f"Through {listing(result.through, 3)}", "By other paths")
    parts = [result._parts()[name] for name in _SHARES]
    shares = {label: (each, each.bounds) for label, each in zip(labels, parts, strict=True)}
    return plot_estimates(shares, "Share harmed", f"Harm of {result.question}", ax, result.assumptions)


def _split(result: Paths) -> str:
    through = f"{percent(result.harmed_through.value)} through {listing(result.through)}"
    return f"{through}, and {percent(result.harmed_otherwise.value)} by other paths"


def _basis(result: Expectation) -> list[str]:
    return basis_lines(result.bounds_basis) + why_no_bounds(result._allowed)
