"""How the answers about harm are shown: shares under the model, beside what data alone allow."""

from __future__ import annotations

from typing import TYPE_CHECKING

from scm.harm.allowed import what_allows
from scm.harm.attribution import Attribution
from scm.harm.monotonicity import Monotonicity
from scm.harm.result import Harm
from scm.harm.showing import (
    basis_lines,
    caption,
    chance_warnings,
    harm_brief,
    harm_lines,
    plot_estimates,
    share_words,
    why_no_bounds,
    with_bounds,
)
from scm.queries.solve import few_units
from scm.queries.view import SHOWN, TERMS, sentences
from scm.report import Plot, Report, Section, Tone
from scm.report.numbers import fixed, percent
from scm.result import plot_of, view_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MEANINGS = {
    "necessity": "Necessity, the share of the treated with the outcome who would not have had it untreated",
    "sufficiency": "Sufficiency, the share of the untreated without the outcome who would have had it treated",
    "necessity_and_sufficiency": "Both necessity and sufficiency, the share who have it if treated and not otherwise",
}


@view_of.register(Harm)
def harm_view(harm: Harm) -> Report:
    facts = [
        f"Harmed: {with_bounds(harm.harmed, harm.harmed_bounds, harm.assumptions)}.",
        f"Benefited: {with_bounds(harm.benefited, harm.benefited_bounds, harm.assumptions)}.",
    ]
    if harm._is_binary:
        facts.append(f"With the good outcome: {percent(harm.before.value)} before, {percent(harm.after.value)} after.")
    else:
        before = fixed(harm.before.value, ".4g")
        facts.append(f"Mean utility: {before} before, {fixed(harm.after.value, '.4g')} after.")
        lost = f"Expected harm, the mean fall in utility: {harm.expected_harm!r}"
        if harm.expected_harm_bounds is not None:
            lost += f"; {what_allows(harm.assumptions)} {harm.expected_harm_bounds!r}"
        facts.append(f"{lost}.")
    facts += basis_lines(harm.bounds_basis) + why_no_bounds(harm._allowed)
    groups = dict(list(harm._labelled().items())[1:])
    return Report(
        "Who is worse off under this intervention?",
        f"{share_words(harm.harmed)} of units are harmed by {harm.question}.",
        [
            Section("", [facts, harm._how, Plot(harm.plot, caption(harm.assumptions))]),
            Section("By group", harm_lines(groups)),
        ],
        _tone(harm),
        [*few_units(harm.effective_sample_size), *chance_warnings(harm.assumptions)],
        brief=harm_brief("The same units, with the same noise, in the baseline world."),
        assumptions=sentences(harm.assumptions),
        terms=TERMS,
    )


@plot_of.register(Harm)
def harm_plot(harm: Harm, ax: Axes | None = None) -> Axes:
    shares = {key: (each.harmed, each.harmed_bounds) for key, each in harm._labelled().items()}
    return plot_estimates(shares, "Share harmed", f"Harm of {harm.question}", ax, harm.assumptions)


@view_of.register(Attribution)
def attribution_view(result: Attribution) -> Report:
    rows = result._rows()
    facts = []
    for name, meaning in _MEANINGS.items():
        figure = with_bounds(*rows[name], result.assumptions) if name in rows else "no unit meets its condition"
        facts.append(f"{meaning}: {figure}.")
    facts += basis_lines(result.bounds_basis)
    if result.groups:
        facts.append(f"to_frame() has these for each of {len(result.groups):,} groups.")
    return Report(
        "Was the treatment the cause?",
        f"{result.question}: it is the deciding cause for {share_words(result.necessity_and_sufficiency)} of units.",
        [Section("", [facts, result._how, Plot(result.plot, caption(result.assumptions))])],
        warnings=chance_warnings(result.assumptions),
        assumptions=sentences(result.assumptions),
        terms=TERMS,
    )


@plot_of.register(Attribution)
def attribution_plot(result: Attribution, ax: Axes | None = None) -> Axes:
    shares = {name.replace("_and_", " and\n"): pair for name, pair in result._rows().items()}
    return plot_estimates(shares, "Probability", result.question, ax, result.assumptions)


@view_of.register(Monotonicity)
def monotonicity_view(result: Monotonicity) -> Report:
    tone: Tone = "good"
    verdict = "Yes, for every unit (exact)."
    if result.holds is None:
        tone = "caution"
        verdict = (
            f"No violation among {result.violating.n:,} simulated units, which is not proof: up to "
            f"{percent(result.violating.high)} of units may still violate it."
        )
    elif not result.holds:
        tone = "bad"
        verdict = "No."
    steps = [f"{step}: {share_words(share)}" for step, share in result.steps.items() if share.value][:SHOWN]
    examples = [result.examples.reset_index().iloc[:, :SHOWN]] if len(result.examples) else []
    sections = [
        Section("The share who are worse off", [steps, Plot(result.plot, "The share worse off after each step.")]),
        Section("Units for which it fails", examples),
    ]
    answer = f"{result.question} {verdict}"
    warnings = chance_warnings(result.assumptions)
    return Report(
        result.question, answer, sections, tone, warnings, assumptions=sentences(result.assumptions), terms=TERMS
    )


@plot_of.register(Monotonicity)
def monotonicity_plot(result: Monotonicity, ax: Axes | None = None) -> Axes:
    shares = {step: (share, None) for step, share in result.steps.items()}
    return plot_estimates(shares, "Share worse off after the step", result.question, ax, result.assumptions)


def _tone(harm: Harm) -> Tone:
    if harm.harmed.value > 0:
        return "bad"
    return "good" if harm.exact else "caution"
