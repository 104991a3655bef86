"""What the simulations of people with prediction sets say."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from scm.estimate import Estimate
from scm.prediction_sets.assumptions import ASSUMPTIONS, AssumptionCheck, ExpertCheck
from scm.prediction_sets.truth import TrueHarm
from scm.report import Block, Brief, Plot, Report, Section, Tone, readable
from scm.report.numbers import banded, exact, p_value_text, percent, ranged
from scm.report.plotting import HARM, SAFE, axes, percent_axis
from scm.result import plot_of, view_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TERMS = {
    "benefit": "A case that the person gets wrong alone and right with the system.",
    "expert": "A rule by which simulated people answer.",
    "p value": "How often chance alone would give a sign this strong, if the assumption held.",
}
_HABITS = {
    "shared": "ranks the labels once and takes the best on offer",
    "fresh": "thinks afresh for each set",
    "misled": "reads a smaller set as a hint towards a wrong label",
    "free": "favours the set's labels but may answer outside it",
}
_EXAMPLE_HEADINGS = {
    "unit": "case",
    "wrong_with_size": "wrong with a set of size",
    "right_with_size": "right with a set of size",
    "success_with_smaller": "right with the smaller",
    "success_with_larger": "right with the larger",
}


@view_of.register(TrueHarm)
def true_harm_view(truth: TrueHarm) -> Report:
    import pandas as pd

    thresholds = list(map(_threshold_text, truth.thresholds))
    figures = {"harm": truth.harm, "benefit": truth.benefit, "accuracy": truth.accuracy}
    table = {"threshold": thresholds} | {name: [ranged(one, ".2%") for one in each] for name, each in figures.items()}
    evidence: list[Block] = ["Each bracket is a 95% interval for the error of simulation.", pd.DataFrame(table)]
    is_flat = not any(each.value for each in (*truth.harm, *truth.benefit))
    if len(set(filter(math.isfinite, truth.thresholds))) > 1 and not is_flat:
        evidence.append(Plot(truth.plot, "True harm and benefit, with 95% intervals for the error of simulation."))
    answer = "No threshold was given, so nothing was deployed."
    accuracy = ""
    if thresholds:
        worst = max(range(len(thresholds)), key=lambda place: truth.harm[place].value)
        answer = (
            f"At the threshold {thresholds[worst]}, true harm is {ranged(truth.harm[worst], '.2%')} of cases, and "
            f"benefit is {ranged(truth.benefit[worst], '.2%')}."
        )
        if len(thresholds) > 1:
            answer += f" None of the {len(thresholds)} thresholds harms more."
        accuracy = (
            f"Only benefit less harm. It is {percent(truth.accuracy[worst].value, 2)} at that threshold, against "
            f"{percent(truth.unaided_accuracy.value, 2)} alone."
        )
    brief = Brief(
        tested="The model's system of prediction sets or of deferral, deployed at each threshold that was given.",
        compared_with="The same simulated person on the same case, answering alone.",
        who="Simulated people. Each is run with and without the system, so the harmed are counted and not inferred.",
        harm="A case that the person gets right alone, and that ends wrong with the system.",
        accuracy=accuracy,
        data=f"{truth.unaided_accuracy.n:,} simulated cases, the same at every threshold.",
        rests_on="The model that was simulated, including how it links a person's answers in the two worlds.",
        next_step="Set it beside an audit of data from the same model, to see how near the audit comes to the truth.",
    )
    sections = [Section("At each threshold", evidence)]
    title = "How many are harmed in this simulation?"
    return Report(title, answer, sections, brief=brief, assumptions=ASSUMPTIONS, terms=TERMS)


def _threshold_text(threshold: float) -> str:
    if math.isinf(threshold):
        return "infinity" if threshold > 0 else "minus infinity"
    return exact(threshold)


@plot_of.register(TrueHarm)
def true_harm_plot(truth: TrueHarm, ax: Axes | None = None) -> Axes:
    ax = axes(ax)
    places = sorted(range(len(truth.thresholds)), key=truth.thresholds.__getitem__)
    places = [place for place in places if math.isfinite(truth.thresholds[place])]
    thresholds = [truth.thresholds[place] for place in places]
    for name, colour in (("harm", HARM), ("benefit", SAFE)):
        estimates = [getattr(truth, name)[place] for place in places]
        values = [each.value for each in estimates]
        ax.errorbar(thresholds, values, _errors(estimates), color=colour, marker=".", label=f"true {name}")
    ax.set(xlabel="threshold", ylabel="share of cases")
    percent_axis(ax.yaxis)
    ax.legend()
    return ax


def _errors(estimates: Sequence[Estimate]) -> list[list[float]]:
    below = [max(each.value - each.low, 0) for each in estimates]
    return [below, [max(each.high - each.value, 0) for each in estimates]]


@view_of.register(AssumptionCheck)
def assumptions_view(check: AssumptionCheck) -> Report:
    first = check.counterfactual
    second = check.interventional
    tone: Tone
    if second.violated:
        tone = "bad"
        headline = "No: a smaller set can mislead this expert."
        next_step = "Trust no certified threshold for such people. Measure harm in an experiment."
    elif first.violated:
        tone = "caution"
        headline = "Only on average: a smaller set spoils some answers, but no fall in accuracy was found."
        next_step = "For such people, audit the sets under interventional monotonicity, not counterfactual."
    else:
        tone = "good"
        headline = "Yes, while the set holds the true label, as far as this simulation shows."
        next_step = "For such people, sets may be audited under either assumption."
    warnings = []
    if check.outside_set:
        warnings.append(f"{percent(check.outside_set)} of answers lie outside the set. The audit assumes that none do.")
    answer = (
        f"{headline}\nCounterfactual monotonicity, for each single answer: {first.verdict}.\n"
        f"Interventional monotonicity, on average: {second.verdict} (p value {p_value_text(check.p_value)})."
    )
    brief = Brief(
        tested="Simulated people, who answer each case with prediction sets from the smallest to the full one.",
        compared_with="The same simulated person on the same case, with each larger set.",
        who=_who_goes_wrong(check),
        harm="A person is right with one set, and wrong with a smaller one that still holds the true label.",
        data=f"{second.rate.n:,} simulated cases, each seen by {check.people:,} people.",
        rests_on="Real people answering as this expert does, which a simulation cannot show.",
        next_step=next_step,
    )
    sections = []
    if first.rate.value or second.rate.value:
        caption = "How often each assumption is shown to fail, with 95% intervals for the error of simulation."
        sections.append(Section("Rates of violation", [Plot(check.plot, caption, (8, 2.4))], page_only=True))
    for kind, violations in (("counterfactual", first), ("interventional", second)):
        examples = violations.examples
        if len(examples):
            shares = [name for name in examples.columns if name.startswith("success")]
            table = examples.assign(**{name: examples[name].map(percent) for name in shares})
            table = readable(table.rename(columns=_EXAMPLE_HEADINGS))
            sections.append(Section(f"Cases that violate {kind} monotonicity", ["Some examples:", table]))
    title = "Does a smaller set never hurt this simulated expert?"
    return Report(title, answer, sections, tone, warnings, brief=brief, assumptions=ASSUMPTIONS, terms=TERMS)


def _who_goes_wrong(check: AssumptionCheck) -> str:
    first = check.counterfactual
    second = check.interventional
    if not first.violated:
        return "None of these simulated people, while the set holds the true label. One that lacks it can still harm."
    who = f"A person is harmed by some smaller set on {_rate(first.rate)} of cases."
    if second.rate.value:
        return f"{who} On {_rate(second.rate)}, such a set is shown to lower the chance of a right answer."
    if second.violated:
        return f"{who} The chance of a right answer falls over all cases together, though no one case shows it."
    return who


def _rate(rate: Estimate) -> str:
    return banded(rate.value, max(rate.low, 0), min(rate.high, 1))


@view_of.register(ExpertCheck)
def expert_view(check: ExpertCheck) -> Report:
    report = assumptions_view(check)
    assert report.brief is not None
    task = check.task
    habit = f", who {_HABITS[check.expert]}," if check.expert in _HABITS else ""
    tested = f"The simulated expert {check.expert!r}{habit} with prediction sets from the smallest to the full one."
    setting = f"There are {task.classes:,} labels, and the classifier is right on {percent(task.accuracy)} of cases."
    return replace(report, brief=replace(report.brief, tested=tested, data=f"{report.brief.data} {setting}"))


@plot_of.register(AssumptionCheck)
def assumptions_plot(check: AssumptionCheck, ax: Axes | None = None) -> Axes:
    ax = axes(ax)
    frame = check.to_frame()
    errors = _errors([check.counterfactual.rate, check.interventional.rate])
    ax.barh(frame["assumption"] + ":\n" + frame["verdict"], frame["rate"], xerr=errors, color=HARM)
    ax.set(xlabel="share of cases with a violation", xlim=(0, None))
    percent_axis(ax.xaxis)
    return ax
