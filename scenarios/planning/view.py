"""What the power of a design says, and its picture."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from scenarios.planning.result import DesignPower, StudySize
from scm.opm.exact.wording import GROUP_HARM, TERMS, outcome_name, share_moves
from scm.opm.planning.power import ENOUGH_POWER
from scm.opm.planning.power_view import LINE_COLOURS, POWER_TERMS, draw_enough, harms_a_group, power_text, who_is_harmed
from scm.opm.world.wording import rule_tested, usual_care
from scm.report import Block, Brief, Plot, Report, Section, Tone
from scm.report.numbers import ends, share_text
from scm.report.plotting import axes, percent_axis
from scm.result import plot_of, view_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_STUDIED = {
    "people": "A trial gives this rule to half of the people.",
    "clusters": "A trial gives this rule to half of the clusters.",
    "staggered": "Clusters take up this rule one after another.",
    "series": "One site takes up this rule halfway through the study.",
    "cutoff": "The study looks at people whose score is near the threshold.",
    "hold-out": "Everyone who is not held out gets this rule.",
}
_COMPARED_WITH = {
    "people": "The other half of the people, chosen at random, who keep {}.",
    "clusters": "The other half of the clusters, chosen at random, which keep {}.",
    "staggered": "The clusters that do not have the model yet, and so keep {}.",
    "series": "The trend of the earlier periods, carried forward. They had {}.",
    "cutoff": "The people just on the untreated side of the threshold.",
    "hold-out": "The people who are held out on {}.",
}
_COMMANDS = {
    "people": "audit rollout --randomised",
    "clusters": "audit rollout --randomised --cluster",
    "staggered": "audit rollout --randomised --cluster --period",
    "series": "audit rollout --period",
    "cutoff": "audit cutoff",
    "hold-out": "monitor --outcome --held-out",
}
_SETTINGS = {
    "icc": "an intracluster correlation of {:g}",
    "autocorrelation": "a correlation of {:g} in luck from one period to the next",
    "size_variation": "sizes that vary by {:.0f}%",
    "hold_out": "{:.4g}% of people held out",
}
_IN_PERCENT = ("size_variation", "hold_out")
_TERMS = {
    "held out": "Chosen by lot to stay on the historic policy, so that there is someone to compare with.",
    "monitor": "The check that compares outcomes as they come in, and raises an alarm once harm is clear.",
    "formula": "Power that was calculated, and so has no error of simulation.",
}


@view_of.register(DesignPower)
def design_power_view(power: DesignPower) -> Report:
    settings = {name: 100 * value if name in _IN_PERCENT else value for name, value in power.settings.items()}
    given = [words.format(settings[name]) for name, words in _SETTINGS.items() if settings.get(name)]
    assumed = f", with {' and '.join(given)}" if given else ""
    brief = Brief(
        tested=f"{rule_tested(power._effects)} {_STUDIED[power.design]}",
        compared_with=_COMPARED_WITH[power.design].format(usual_care(power._effects)),
        who=who_is_harmed(power._effects),
        harm=GROUP_HARM,
        rests_on=f"The probabilities that were given{assumed}. A smaller effect needs a larger study.",
        next_step=_next_step(power),
    )
    return Report(
        "How large a study would show what deploying this model does?",
        _answer(power),
        [Section("Power", _blocks(power))] if power.designs else [],
        _tone(power),
        power.warnings,
        brief=brief,
        assumptions=power.assumptions,
        terms=TERMS | POWER_TERMS | _TERMS,
        for_analyst=_for_analyst(power),
    )


def _answer(power: DesignPower) -> str:
    where = " at the threshold" if power.design == "cutoff" else ""
    if not power.designs:
        return f"The mean outcome does not change{where}, so there is no effect for a study to find."
    moves = share_moves(power.outcome_without, power.outcome_with)
    share = f"the share with {outcome_name(power.good_outcome)}"
    subject = "Treatment" if power.design == "cutoff" else "Deployment"
    effect = f"{subject}{where} is {power.on_average} on average: {share} {moves}."
    waits = power.rows_to_alarm
    if waits is not None and waits["four_in_five"] is not None:
        half, most = (f"{_rounded_up(wait):,}" for wait in waits.values() if wait is not None)
        finding = "raises the alarm" if power.on_average == "harmful" else "shows the benefit"
        return (
            f"The monitor {finding} within about {half} rows in half of all runs, and within "
            f"{most} in four of five. {effect}"
        )
    best = power.smallest
    if best is None:
        return f"None of these sizes has {share_text(ENOUGH_POWER)} power to show the effect. {effect}"
    return (
        f"The smallest of these studies with {share_text(ENOUGH_POWER)} power has {_described(best)} (power "
        f"{power_text(best.power.value)}). {effect}"
    )


def _rounded_up(rows: int) -> int:
    """To two digits. Rounding down would promise the finding sooner than the table shows it."""
    step: int = 10 ** max(len(str(rows)) - 2, 0)
    return math.ceil(rows / step) * step


def _described(study: StudySize) -> str:
    if study.size is None:
        return f"{study.people:,} people"
    counts = {"clusters": study.clusters, "periods": study.periods}
    parts = " over ".join(f"{count:,} {name}" for name, count in counts.items() if count)
    each = "each cluster and period" if study.clusters and study.periods else "each"
    return f"{parts}, with {study.size:,} people in {each} and {study.people:,} in all"


def _tone(power: DesignPower) -> Tone:
    if harms_a_group(power.on_average, power.harmed_groups, power._effects):
        return "bad"
    if not power.designs:
        return "neutral"
    return "caution" if power.smallest is None or power.warnings else "good"


def _next_step(power: DesignPower) -> str:
    plan = "plan for at least that many, and add some people for dropout."
    if power.rows_to_alarm is not None:
        plan = "plan for as many rows as four runs in five need, and add some for dropout."
    if power.smallest is None:
        plan = f"plan for more {_what_to_add(power)}, or for another design."
    if not power.designs:
        plan = "plan the study around the groups whose treatment changes, or give the smallest effect that matters."
    if harms_a_group(power.on_average, power.harmed_groups, power._effects):
        return f"If you believe these probabilities, change the policy before any study. Otherwise {plan}"
    return plan.capitalize()


def _what_to_add(power: DesignPower) -> str:
    return {"clusters": "clusters", "staggered": "clusters", "series": "periods"}.get(power.design, "people")


def _for_analyst(power: DesignPower) -> list[str]:
    if not power.designs:
        return []
    advice = [f"This is the power of `causal-harm {_COMMANDS[power.design]}`, so analyse the study with that."]
    if power.smallest is None:
        advice.append(f"Try more `{_what_to_add(power)}`, or another `design`.")
    if not all(each.power.n for each in power.designs):
        advice.append("To simulate studies and audit each, in place of the formula, give `trials`.")
    return advice


def _blocks(power: DesignPower) -> list[Block]:
    frame = power.to_frame()
    table = frame.drop(columns=["power", "power_low", "power_high", "trials"]).map("{:,}".format)
    table = table.rename(columns={"size": "people in each", "people": "people in all"})
    table["power"] = frame["power"].map(power_text)
    caption = "Each dot is one size of study."
    if frame["trials"].any():
        caption += " Bars are 95% intervals for the error of simulation."
        table["95% interval"] = [
            ends(each.power.low, each.power.high, ".0%") if each.power.n else "" for each in power.designs
        ]
        table["simulated studies"] = [f"{count:,}" if count else "formula" for count in frame["trials"]]
    method = "Power is the chance that the audit's interval shows the effect."
    if power.design == "hold-out" and power.on_average == "harmful":
        method = "Power is the chance that the monitor has raised the alarm by then."
    if not frame["trials"].all():
        method += " The formula weighs people as the audit does."
    plots = [Plot(power.plot, caption)] if len(power.designs) > 1 else []
    return [*plots, table, method]


@plot_of.register(DesignPower)
def plot_design_power(power: DesignPower, ax: Axes | None = None) -> Axes:
    """Power against the number of clusters, periods or people, with a line for each value of what else varies."""
    ax = axes(ax)
    ax.set_prop_cycle(color=LINE_COLOURS)
    frame = power.to_frame()
    across = next((name for name in ("clusters", "periods") if name in frame), "people")
    lines: dict[str, list[StudySize]] = {}
    for each in power.designs:
        periods = f", {each.periods:,} periods" if each.periods and each.clusters else ""
        lines.setdefault(f"{each.size:,} people in each{periods}" if each.size else "", []).append(each)
    for label, studies in lines.items():
        powers = [each.power for each in studies]
        errors = [
            [max(each.value - each.low, 0) for each in powers],
            [max(each.high - each.value, 0) for each in powers],
        ]
        places = [getattr(each, across) for each in studies]
        ax.errorbar(places, [each.value for each in powers], errors, fmt="o-", label=label or None)
    draw_enough(ax)
    ax.set_xlabel(f"{across.capitalize()} in all")
    ax.locator_params(axis="x", integer=True)
    ax.xaxis.set_major_formatter("{x:,.0f}")
    percent_axis(ax.yaxis)
    ax.legend(frameon=False)
    return ax
