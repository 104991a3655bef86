"""How the answers about harm, cause and monotonicity are shown: shares under the model, beside what data allow."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from scm.errors import listing
from scm.estimate import Estimate
from scm.harm.attribution import Attribution
from scm.harm.dot_plot import DotPlot, is_wide
from scm.harm.monotonicity import Monotonicity
from scm.harm.result import Harm
from scm.harm.showing import (
    TRY_COUPLINGS,
    TRY_GROUPS,
    allowed_sentence,
    basis_lines,
    chance_warnings,
    group_table,
    groups_heading,
    groups_of,
    harm_brief,
    harm_tone,
    most_harmed,
    next_step,
    rests_on,
    shares_of,
    tested,
    units,
    who_is_harmed,
    why_no_bounds,
    with_bounds,
)
from scm.queries.inquiry import group_label
from scm.queries.solve import few_units
from scm.queries.wording import (
    OWN_UNITS,
    POINTS,
    RESTS_ON_COUPLING,
    SHARE,
    SHOWN,
    TERMS,
    amount,
    chance_text,
    sentences,
    table,
)
from scm.report import Block, Brief, Report, Section, Tone
from scm.result import plot_of, view_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MEANINGS = {
    "necessity": "Necessity, the share of the treated with the outcome who would not have had it untreated",
    "sufficiency": "Sufficiency, the share of the untreated without the outcome who would have had it treated",
    "necessity_and_sufficiency": "Both necessity and sufficiency, the share who have it if treated and not otherwise",
}
_SHORT_NAMES = {"necessity": "necessity", "sufficiency": "sufficiency", "necessity_and_sufficiency": "both"}


@view_of.register(Harm)
def harm_view(harm: Harm) -> Report:
    bounds = harm.harmed_bounds
    shares = shares_of(harm)
    answer = f"Under the model, {SHARE.words(harm.harmed)} of {units(harm._asked)} are harmed, "
    answer += f"and {SHARE.words(harm.benefited)} benefit."
    shown = {"everyone": harm} | most_harmed(groups_of(harm), shares)
    how = [*basis_lines(harm.bounds_basis), *why_no_bounds(harm._allowed), harm._how]
    return Report(
        "Who is worse off under this intervention?",
        answer + allowed_sentence("the share harmed", bounds, harm.assumptions),
        [
            Section("Harm and benefit", [_harm_facts(harm)]),
            Section("", lambda: _harm_dots(harm, shown).blocks(), page_only=True),  # The groups' bounds can be slow.
            Section(groups_heading(len(shares)), group_table(harm)),
            Section("How this was worked out", how),
        ],
        harm_tone(harm.harmed, bounds),
        [*few_units(harm.effective_sample_size), *chance_warnings(harm.assumptions)],
        brief=harm_brief(
            harm._asked,
            tested(harm._asked, harm.question),
            who_is_harmed(harm.harmed, shares),
            rests_on(bounds, harm.benefited_bounds),
            next_step(bounds),
        ),
        assumptions=sentences(harm.assumptions),
        terms=TERMS,
        for_analyst=_advice(harm),
    )


@plot_of.register(Harm)
def harm_plot(harm: Harm, ax: Axes | None = None) -> Axes:
    return _harm_dots(harm, harm._labelled()).draw(ax, f"Harm of {harm.question}")


def _harm_dots(harm: Harm, shown: Mapping[str, Harm]) -> DotPlot:
    rows = {label: (each.harmed, each.harmed_bounds) for label, each in shown.items()}
    return DotPlot(rows, "Share harmed", harm.assumptions)


def _harm_facts(harm: Harm) -> list[str]:
    assumed = harm.assumptions
    facts = [
        f"Harmed: {with_bounds(harm.harmed, harm.harmed_bounds, assumed)}.",
        f"Benefited: {with_bounds(harm.benefited, harm.benefited_bounds, assumed)}.",
    ]
    if harm._is_binary:
        levels = f"With the good outcome: {chance_text(harm.before.value)} in the baseline"
        levels += f" and {chance_text(harm.after.value)} under the intervention"
        return [*facts, f"{levels}, a change of {POINTS.words(harm.change)}."]
    levels = f"Mean utility: {amount(harm.before.value)} in the baseline"
    levels += f" and {amount(harm.after.value)} under the intervention"
    return [
        *facts,
        f"{levels}, a change of {OWN_UNITS.words(harm.change)}.",
        f"Expected harm: {with_bounds(harm.expected_harm, harm.expected_harm_bounds, assumed, OWN_UNITS)}.",
    ]


def _advice(harm: Harm) -> list[str]:
    advice = [TRY_COUPLINGS] if harm.harmed_bounds is None or is_wide(harm.harmed_bounds) else []
    return [*advice, TRY_GROUPS] if harm.harmed.value and not harm.by else advice


@view_of.register(Attribution)
def attribution_view(result: Attribution) -> Report:
    rows = result._rows()
    facts = []
    for name, meaning in _MEANINGS.items():
        figure = with_bounds(*rows[name], result.assumptions) if name in rows else "no unit meets its condition"
        facts.append(f"{meaning}: {figure}.")
    both, bounds = rows["necessity_and_sufficiency"]
    every_bound = [each for _, each in rows.values()]
    answer = f"Under the model, the treatment is the deciding cause for {SHARE.words(both)} of units."
    return Report(
        "Was the treatment the cause?",
        answer + allowed_sentence("that share", bounds, result.assumptions),
        [
            Section("The probabilities of causation", [facts, *_cause_dots(result).blocks()]),
            Section("By group", _causes_by_group(result)),
            Section("How this was worked out", [*basis_lines(result.bounds_basis), result._how]),
        ],
        warnings=chance_warnings(result.assumptions),
        brief=Brief(
            tested=f"{result.question}.",
            compared_with="The same units at the other state of the treatment.",
            harm="",
            rests_on=rests_on(*every_bound),
            next_step=next_step(*every_bound),
        ),
        assumptions=sentences(result.assumptions),
        terms={**TERMS, "deciding cause": "The unit has the outcome if it is treated, and not otherwise."},
    )


@plot_of.register(Attribution)
def attribution_plot(result: Attribution, ax: Axes | None = None) -> Axes:
    return _cause_dots(result).draw(ax, result.question)


def _cause_dots(result: Attribution) -> DotPlot:
    rows = {_SHORT_NAMES[name]: pair for name, pair in result._rows().items()}
    return DotPlot(rows, "Probability", result.assumptions)


def _causes_by_group(result: Attribution) -> list[Block]:
    rows = [
        {"group": group_label(result._by, key) if result._by else repr(key)}
        | {short: SHARE.cell(getattr(each, name)) for name, short in _SHORT_NAMES.items()}
        for key, each in list(result.groups.items())[:SHOWN]
    ]
    return table(rows, exact=result.method != "sampling", count=len(result.groups))


@view_of.register(Monotonicity)
def monotonicity_view(result: Monotonicity) -> Report:
    steps = result.steps
    failing = sorted((step for step in steps if steps[step].value), key=lambda step: -steps[step].value)
    shown = steps if len(steps) <= SHOWN else {step: steps[step] for step in failing[:SHOWN]}
    sections = []
    if failing and len(steps) > 1:
        rows = [{"step": step, "worse off": SHARE.cell(share)} for step, share in shown.items()]
        blocks = table(rows, exact=all(each.level == 1 for each in shown.values()), count=len(steps))
        sections.append(Section("The share who are worse off", [*blocks, *_step_dots(result, shown).blocks()]))
    if len(result.examples):
        sections.append(Section("Units for which it fails", [result.examples.reset_index().iloc[:, :SHOWN]]))
    tone, answer, who = _monotone_verdict(result, failing)
    return Report(
        "Does a step up in the treatment leave anyone worse off?",
        answer,
        sections,
        tone,
        chance_warnings(result.assumptions),
        brief=Brief(
            tested=result.question,
            compared_with=f"The same units before each step: {listing(steps, 3)}.",
            who=who,
            harm="",
            rests_on=RESTS_ON_COUPLING,
            next_step=(
                "Do not assume that more of the treatment is safe for everyone."
                if failing
                else "Before you assume this of real people, check that you believe the coupling."
            ),
        ),
        assumptions=sentences(result.assumptions),
        terms=TERMS,
    )


@plot_of.register(Monotonicity)
def monotonicity_plot(result: Monotonicity, ax: Axes | None = None) -> Axes:
    return _step_dots(result, result.steps).draw(ax, result.question)


def _step_dots(result: Monotonicity, steps: Mapping[str, Estimate]) -> DotPlot:
    rows = {step: (share, None) for step, share in steps.items()}
    return DotPlot(rows, "Share worse off after the step", result.assumptions)


def _monotone_verdict(result: Monotonicity, failing: list[str]) -> tuple[Tone, str, str]:
    """The tone, the answer, and who is harmed. `failing` has the steps that harm someone, the worst first."""
    if result.holds:
        return "good", "Under the model the outcome is monotone: no unit is worse off after any step.", ""
    if not failing:
        answer = f"None of {result.violating.n:,} simulated units is worse off after any step, which is not proof: "
        return "caution", answer + f"up to {chance_text(result.violating.high)} of units may still be.", ""
    share = SHARE.words(result.steps[failing[0]])
    answer = f"Under the model the outcome is not monotone: {share} of units are worse off after the step from "
    answer += f"{failing[0]}."
    if len(failing) > 1:
        answer += f" No other step harms more, and {len(failing):,} of the {len(result.steps):,} harm some."
    if len(result.examples):
        return "bad", answer, "Some of those units are listed below, with what the treatment cannot change about them."
    return "bad", answer, "They are so rare that none of the simulated units is among them."
