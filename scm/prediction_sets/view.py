"""What the simulations of people with prediction sets say."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from scm.prediction_sets.assumptions import ASSUMPTIONS, AssumptionCheck, ExpertCheck
from scm.prediction_sets.truth import TrueHarm
from scm.report import Brief, Plot, Report, Section, Tone, readable
from scm.report.numbers import p_value_text, percent, ranged
from scm.report.plotting import HARM, SAFE, axes, percent_axis
from scm.result import plot_of, view_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

HARM_MEANS = "A case that a person gets right alone and would get wrong with the set."
UNAIDED = "The same person on the same case, choosing among all labels."


@view_of.register(TrueHarm)
def true_harm_view(truth: TrueHarm) -> Report:
    lines = [f"True harm among {truth.unaided_accuracy.n:,} simulated units, with 95% intervals for simulation error:"]
    for threshold, harm, benefit in zip(truth.thresholds, truth.harm, truth.benefit, strict=True):
        lines.append(f"  threshold {threshold:g}: harm {ranged(harm, '.2%')}, benefit {ranged(benefit, '.2%')}")
    picture = Plot(truth.plot, "Harm is right alone and wrong with the system. Benefit is the reverse.")
    sections = [Section("Along the threshold", [picture], page_only=True)]
    return Report("How many are harmed in this simulation?", "\n".join(lines), sections, assumptions=ASSUMPTIONS)


@plot_of.register(TrueHarm)
def true_harm_plot(truth: TrueHarm, ax: Axes | None = None) -> Axes:
    ax = axes(ax)
    frame = truth.to_frame().sort_values("threshold")
    for name, colour in (("harm", HARM), ("benefit", SAFE)):
        error = 1.96 * frame[f"{name}_standard_error"]
        ax.errorbar(frame["threshold"], frame[name], error, color=colour, marker=".", label=f"true {name}")
    ax.set(xlabel="threshold", ylabel="share of cases")
    percent_axis(ax.yaxis)
    ax.legend()
    return ax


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
        headline = "Only on average: this expert's chances never fall, but single answers can go wrong."
        next_step = "For such people, audit the sets under interventional monotonicity, not the default assumption."
    else:
        tone = "good"
        headline = "Yes, as far as this simulation shows."
        next_step = "For such people, sets may be audited under either assumption."
    warnings = []
    if check.outside_set:
        warnings.append(f"{percent(check.outside_set)} of answers lie outside the set. The audit assumes that none do.")
    answer = (
        f"{headline}\n"
        f"Counterfactual monotonicity (Assumption 1): {first.verdict}. In {ranged(first.rate, '.1%')} of cases, a "
        "person is right with some set and wrong with a smaller one that still holds the label.\n"
        f"Interventional monotonicity (Assumption 2): {second.verdict} (p {p_value_text(check.p_value)}). In "
        f"{ranged(second.rate, '.1%')} of cases, such a smaller set is shown to lower the chance of a right answer."
    )
    brief = Brief(
        harm=HARM_MEANS,
        compared_with="The same simulated person on the same case, with each larger set.",
        rests_on=f"A simulation of {second.rate.n:,} cases, each seen by {check.people:,} people.",
        next_step=next_step,
    )
    picture = Plot(check.plot, "How often each assumption fails, with 95% intervals for simulation error.", (8, 2.4))
    sections = [Section("Rates of violation", [picture], page_only=True)]
    for number, violations in enumerate((first, second), 1):
        examples = violations.examples
        if len(examples):
            table = readable(examples, shares=[name for name in examples.columns if name.startswith("success")])
            sections.append(Section(f"Units that violate Assumption {number}", [table]))
    title = "Does a smaller set never hurt this simulated expert?"
    return Report(title, answer, sections, tone, warnings, brief=brief, assumptions=ASSUMPTIONS)


@view_of.register(ExpertCheck)
def expert_view(check: ExpertCheck) -> Report:
    report = assumptions_view(check)
    setting = (
        f"The expert {check.expert!r} on a simulated task of {check.task.classes:,} classes, with a classifier that is "
        f"right on {percent(check.task.accuracy)} of cases. Only a simulation can check Assumption 1."
    )
    return replace(report, sections=[*report.sections, Section("What was simulated", [setting])])


@plot_of.register(AssumptionCheck)
def assumptions_plot(check: AssumptionCheck, ax: Axes | None = None) -> Axes:
    ax = axes(ax)
    frame = check.to_frame()
    errors = [frame["rate"] - frame["low"], frame["high"] - frame["rate"]]
    ax.barh(frame["assumption"] + ":\n" + frame["verdict"], frame["rate"], xerr=errors, color=HARM)
    ax.set(xlabel="share of cases with a violation", xlim=(0, None))
    percent_axis(ax.xaxis)
    return ax
