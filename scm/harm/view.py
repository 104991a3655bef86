"""How the answers about harm are shown: shares under the model, beside what data alone allow."""

from __future__ import annotations

import textwrap
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING

from scm.bounds.ranges import Bounds
from scm.estimate import Estimate
from scm.harm.allowed import Basis, what_allows
from scm.harm.attribution import Attribution
from scm.harm.comparison import Comparison
from scm.harm.monotonicity import Monotonicity
from scm.harm.result import Harm
from scm.node import FITTED
from scm.queries.solve import few_units
from scm.queries.view import SHOWN, TERMS, sentences
from scm.report import Block, Brief, Plot, Report, Section, Tone
from scm.report.numbers import banded, ends, fixed, percent
from scm.report.plotting import HARM, MUTED, axes, percent_axis, plain
from scm.result import plot_of, view_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CHANCE = (
    "The model was fitted to a sample, and every figure here takes the fit as exact. Chance in the sample shows as "
    "harm and benefit, at the lower end of a range too, even where the action does nothing. "
    "audits.graph.audit_graph gives intervals that allow for it."
)

_MEANINGS = {
    "necessity": "Necessity, the share of the treated with the outcome who would not have had it untreated",
    "sufficiency": "Sufficiency, the share of the untreated without the outcome who would have had it treated",
    "necessity_and_sufficiency": "Both necessity and sufficiency, the share who have it if treated and not otherwise",
}


@view_of.register(Harm)
def harm_view(harm: Harm) -> Report:
    facts = [
        f"Harmed: {_with_bounds(harm.harmed, harm.harmed_bounds, harm.assumptions)}.",
        f"Benefited: {_with_bounds(harm.benefited, harm.benefited_bounds, harm.assumptions)}.",
    ]
    if harm._is_binary:
        facts.append(f"With the good outcome: {percent(harm.before.value)} before, {percent(harm.after.value)} after.")
    else:
        before = fixed(harm.before.value, ".4g")
        facts.append(f"Mean utility: {before} before, {fixed(harm.after.value, '.4g')} after.")
        facts.append(f"Expected harm, the mean fall in utility: {harm.expected_harm!r}.")
    facts += _basis(harm.bounds_basis)
    groups = dict(list(harm._labelled().items())[1:])
    return Report(
        "Who is worse off under this intervention?",
        f"{_share(harm.harmed)} of units are harmed by {harm.question}.",
        [
            Section("", [facts, harm._how, Plot(harm.plot, _caption(harm.assumptions))]),
            Section("By group", _each(groups)),
        ],
        _tone(harm),
        [*few_units(harm.effective_sample_size), *_chance(harm.assumptions)],
        brief=Brief(
            harm="A unit is harmed if it is worse off with the intervention than it would have been without it.",
            compared_with="The same units, with the same noise, in the baseline world.",
            rests_on="The model, including how its noise carries over between worlds, which no experiment can check.",
            next_step="Run compare_couplings() to see how much of the figure is assumption, and pass `by` to see who.",
        ),
        assumptions=sentences(harm.assumptions),
        terms=TERMS,
    )


@plot_of.register(Harm)
def harm_plot(harm: Harm, ax: Axes | None = None) -> Axes:
    shares = {key: (each.harmed, each.harmed_bounds) for key, each in harm._labelled().items()}
    return _plot_shares(shares, "Share harmed", f"Harm of {harm.question}", ax, harm.assumptions)


@view_of.register(Comparison)
def comparison_view(comparison: Comparison) -> Report:
    harms = comparison.harms
    least = min(harms, key=lambda name: harms[name].harmed.value)
    most = max(harms, key=lambda name: harms[name].harmed.value)
    answer = f"Every {comparison.varied} harms {_share(harms[most].harmed)} of units."
    if comparison.spread > 1e-12:
        answer = (
            f"The share harmed depends on the {comparison.varied}: it runs from {percent(harms[least].harmed.value)} "
            f"({least}) to {percent(harms[most].harmed.value)} ({most})."
        )
    assumed = _assumed(comparison)
    fewest = min(harm.effective_sample_size for harm in harms.values())
    warnings = [*few_units(fewest), *_chance(assumed)]
    plot = Plot(comparison.plot, _caption(assumed))
    if comparison.varied == "coupling":  # Each alternative assumes its own, and only the order of states is news.
        shared = set.intersection(*(set(harm.assumptions) for harm in harms.values()))
        assumed = [each for each in assumed if each in shared or "in the order" in each]
    blocks = [*_each(harms, len(harms)), comparison.note, plot]
    return Report(
        f"How does harm depend on the {comparison.varied}?",
        answer,
        [Section(f"Harm by {comparison.varied}", blocks)],
        warnings=warnings,
        assumptions=sentences(assumed),
        terms=TERMS,
    )


@plot_of.register(Comparison)
def comparison_plot(comparison: Comparison, ax: Axes | None = None) -> Axes:
    shares = {name: (each.harmed, each.harmed_bounds) for name, each in comparison.harms.items()}
    return _plot_shares(shares, "Share harmed", f"Harm by {comparison.varied}", ax, _assumed(comparison))


def _assumed(comparison: Comparison) -> list[str]:
    return list(dict.fromkeys(each for harm in comparison.harms.values() for each in harm.assumptions))


@view_of.register(Attribution)
def attribution_view(result: Attribution) -> Report:
    rows = result._rows()
    facts = []
    for name, meaning in _MEANINGS.items():
        figure = _with_bounds(*rows[name], result.assumptions) if name in rows else "no unit meets its condition"
        facts.append(f"{meaning}: {figure}.")
    facts += _basis(result.bounds_basis)
    if result.groups:
        facts.append(f"to_frame() has these for each of {len(result.groups):,} groups.")
    return Report(
        "Was the treatment the cause?",
        f"{result.question}: it is the deciding cause for {_share(result.necessity_and_sufficiency)} of units.",
        [Section("", [facts, result._how, Plot(result.plot, _caption(result.assumptions))])],
        warnings=_chance(result.assumptions),
        assumptions=sentences(result.assumptions),
        terms=TERMS,
    )


@plot_of.register(Attribution)
def attribution_plot(result: Attribution, ax: Axes | None = None) -> Axes:
    shares = {name.replace("_and_", " and\n"): pair for name, pair in result._rows().items()}
    return _plot_shares(shares, "Probability", result.question, ax, result.assumptions)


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
    steps = [f"{step}: {_share(share)}" for step, share in result.steps.items() if share.value][:SHOWN]
    examples = [result.examples.reset_index().iloc[:, :SHOWN]] if len(result.examples) else []
    sections = [
        Section("The share who are worse off", [steps, Plot(result.plot, "The share worse off after each step.")]),
        Section("Units for which it fails", examples),
    ]
    answer = f"{result.question} {verdict}"
    warnings = _chance(result.assumptions)
    return Report(
        result.question, answer, sections, tone, warnings, assumptions=sentences(result.assumptions), terms=TERMS
    )


@plot_of.register(Monotonicity)
def monotonicity_plot(result: Monotonicity, ax: Axes | None = None) -> Axes:
    shares = {step: (share, None) for step, share in result.steps.items()}
    return _plot_shares(shares, "Share worse off after the step", result.question, ax, result.assumptions)


def _tone(harm: Harm) -> Tone:
    if harm.harmed.value > 0:
        return "bad"
    return "good" if harm.exact else "caution"


def _share(share: Estimate) -> str:
    if share.level == 1:
        return percent(share.value)
    return banded(share.value, share.low, share.high, share.level)


def _with_bounds(share: Estimate, bounds: Bounds | None, assumptions: Collection[str]) -> str:
    if bounds is None:
        return _share(share)
    return f"{_share(share)}; {what_allows(assumptions)} {ends(bounds.low, bounds.high)}"


def _caption(assumptions: Collection[str]) -> str:
    return f"A dot is the share under the model. A grey bar spans the shares that {what_allows(assumptions)}."


def _chance(assumptions: Collection[str]) -> list[str]:
    return [_CHANCE] if FITTED in assumptions else []


def _basis(basis: Basis | None) -> list[str]:
    if basis is None:
        return []
    if basis.sharp:
        return [f"Those ranges use {basis.used}. They are sharp: each end is reached by a model that fits all of that."]
    return [f"Those ranges use {basis.used}. Narrower ones may hold: {basis.shortfall}."]


def _each(harms: Mapping[str, Harm], most: int = SHOWN) -> list[Block]:
    lines = []
    for label, harm in list(harms.items())[:most]:
        line = f"{label}: harmed {_share(harm.harmed)}, benefited {_share(harm.benefited)}"
        if few_units(harm.effective_sample_size):
            line += f" (only {harm.effective_sample_size:.0f} effective units)"
        lines.append(line)
    if len(harms) > most:
        lines.append(f"and {len(harms) - most:,} more in to_frame()")
    return [lines] if lines else []


def _plot_shares(
    shares: Mapping[str, tuple[Estimate, Bounds | None]],
    label: str,
    title: str,
    ax: Axes | None,
    assumptions: Collection[str],
) -> Axes:
    ax = axes(ax)
    allowed = f"What {what_allows(assumptions)}"
    for place, (each, bounds) in enumerate(shares.values()):
        if bounds is not None:
            width = bounds.high - bounds.low
            ax.barh(place, width, 0.5, bounds.low, color="#e0e0e0", edgecolor=MUTED, label=allowed)
        error = [[max(each.value - each.low, 0)], [max(each.high - each.value, 0)]]
        dot = ax.errorbar(each.value, place, xerr=error, fmt="o", color=HARM, label="Under the model", zorder=3)
        dot.lines[0].set_clip_on(False)
    ax.set_yticks(range(len(shares)), [plain(name) for name in shares])
    ax.use_sticky_edges = False
    ax.set(xlabel=label, ylim=(len(shares) - 0.4, -1), xlim=(0, None))
    percent_axis(ax.xaxis)
    ax.set_title(plain(textwrap.fill(title, 75)), fontsize=10)
    handles, names = ax.get_legend_handles_labels()
    legend = dict(zip(names, handles, strict=True))
    ax.legend(legend.values(), legend.keys(), loc="upper right", ncols=2, frameon=False)
    return ax
