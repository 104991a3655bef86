"""What a power calculation says, and its picture."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import cycle
from typing import TYPE_CHECKING

from scm.opm.exact.wording import GROUP_HARM, TERMS, outcome_name, share_moves
from scm.opm.planning.power import ENOUGH_POWER, TrialPower
from scm.opm.world.truth import DeploymentEffects
from scm.opm.world.wording import groups_harmed, harms_some, rule_tested, usual_care
from scm.report import Block, Brief, Plot, Report, Section, Tone
from scm.report.numbers import ends, percent, share_text
from scm.report.plotting import HARM, MAIN, MUTED, SAFE, SECOND, THIRD, axes, percent_axis
from scm.result import plot_of, view_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LINE_COLOURS = (MAIN, SECOND, SAFE, THIRD, HARM, "black")
POWER_TERMS = {
    "cluster": "A ward, a practice or a doctor: a unit whose patients all get the model, or all go without.",
    "power": "The chance that a trial finds the effect, with the right sign, when the effect is as large as given.",
    "false alarm": "A trial that finds an effect when there is none.",
    "t-test": "The usual test of whether two means differ by more than chance explains.",
    "intracluster correlation": "How alike the outcomes of two people in one cluster are, from 0 to 1.",
}


@view_of.register(TrialPower)
def power_view(power: TrialPower) -> Report:
    brief = Brief(
        tested=f"{rule_tested(power._effects)} A trial gives this rule to half of the clusters.",
        compared_with=f"The other half, chosen at random, which keep {usual_care(power._effects)}.",
        who=who_is_harmed(power._effects),
        harm=GROUP_HARM,
        rests_on=(
            f"Assumptions, not data: the probabilities given, and an intracluster correlation of {power.icc:g}. A "
            "smaller effect or a larger correlation needs a larger trial."
        ),
        next_step=_next_step(power),
    )
    sections = [
        Section("Power, by the number and size of clusters", lambda: _power_blocks(power)),
        Section("How the trials were simulated", [power.method]),
        Section("Every design", lambda: _design_blocks(power), page_only=True),
    ]
    return Report(
        "How large a trial would show what deploying this model does?",
        _answer(power),
        sections,
        _tone(power),
        power.warnings,
        brief=brief,
        assumptions=power.assumptions,
        terms=TERMS | POWER_TERMS,
        for_analyst=["Try larger numbers in `clusters`."] if _too_small(power) else [],
    )


def who_is_harmed(effects: DeploymentEffects | None) -> str:
    """Who would be, if the probabilities that the plan was given are right."""
    if effects is None:
        return groups_harmed(effects)
    sentence = groups_harmed(effects)
    return f"By the probabilities given, {sentence[0].lower()}{sentence[1:]}"


def harms_a_group(on_average: str, groups: Sequence[object], effects: DeploymentEffects | None) -> bool:
    """Whether the mean outcome gets worse over everyone, or in a part that a gain elsewhere may hide."""
    return on_average == "harmful" or bool(groups) or (effects is not None and harms_some(effects))


def power_text(power: float) -> str:
    """In whole percentages, or with the decimals that keep too little power from reading as enough."""
    digits = 0
    while digits < 4 and power < ENOUGH_POWER <= round(power, digits + 2):
        digits += 1
    return percent(power, digits)


def draw_enough(ax: Axes) -> None:
    """The power that is wanted, on an axis of percentages."""
    ax.axhline(ENOUGH_POWER, color=MUTED, linestyle="--", linewidth=0.8, label=f"{share_text(ENOUGH_POWER)} power")
    ax.set(ylabel="Power", ylim=(0, 1.03))


def _too_small(power: TrialPower) -> bool:
    return power.on_average != "unchanged" and power.smallest is None


def _answer(power: TrialPower) -> str:
    if power.on_average == "unchanged":
        return "Deployment does not change the mean outcome, so there is no effect for a trial to find."
    moves = share_moves(power.outcome_without, power.outcome_with)
    effect = (
        f"If the probabilities given are right, deployment is {power.on_average} on average: the share with "
        f"{outcome_name(power.good_outcome)} {moves}."
    )
    best = power.smallest
    if best is None or best.power is None:
        return f"None of these designs has {share_text(ENOUGH_POWER)} power to show the effect. {effect}"
    return (
        f"A trial with {best.clusters:,} clusters of {best.size:,} people, {best.clusters * best.size:,} in all, has "
        f"{power_text(best.power.value)} power. It is the smallest of those tried that reaches "
        f"{share_text(ENOUGH_POWER)}. {effect}"
    )


def _tone(power: TrialPower) -> Tone:
    if harms_a_group(power.on_average, power.harmed_groups, power._effects):
        return "bad"
    if power.on_average == "unchanged":
        return "neutral"
    return "caution" if power.smallest is None or power.warnings else "good"


def _next_step(power: TrialPower) -> str:
    plan = "plan for at least that many clusters, and add some for dropout."
    if power.on_average == "unchanged":
        plan = "plan the trial around the groups whose treatment changes, or give the smallest effect that matters."
    elif power.smallest is None:
        plan = "plan for more clusters: they add more power than larger ones do."
    if harms_a_group(power.on_average, power.harmed_groups, power._effects):
        if power.on_average != "unchanged" and power.smallest is not None:
            plan = "size the trial again for the smallest effect that would matter."
        return f"If you believe these probabilities, change the policy before any trial. Otherwise {plan}"
    return plan.capitalize()


def _power_blocks(power: TrialPower) -> list[Block]:
    """With no effect there is no power, and one design makes no curve."""
    if power.on_average == "unchanged":
        return []
    table = power.to_frame().pivot(index="clusters", columns="size", values="power")
    table = table.map(power_text).rename(columns=lambda size: f"power with {size:,} in each").reset_index()
    if len(power.designs) == 1:
        return [table]
    caption = "Shaded bands are 95% intervals for the error of simulation. Dotted lines are the rates of false alarms."
    return [Plot(power.plot, caption), table]


def _design_blocks(power: TrialPower) -> list[Block]:
    frame = power.to_frame()
    table = frame[["clusters", "size"]].map("{:,}".format).rename(columns={"size": "people in each"})
    if power.on_average != "unchanged":
        table["power"] = frame["power"].map(power_text)
        table["95% interval"] = list(map(ends, frame["power_low"], frame["power_high"]))
    table["false alarms"] = frame["false_alarms"].map(percent)
    return [table]


@plot_of.register(TrialPower)
def plot_power(power: TrialPower, ax: Axes | None = None) -> Axes:
    """Power against the number of clusters, with a line for each size, and false alarms dotted."""
    ax = axes(ax)
    has_effect = power.on_average != "unchanged"
    for (size, rows), colour in zip(power.to_frame().groupby("size"), cycle(LINE_COLOURS)):
        label = f"Clusters of {size:,}"
        if has_effect:
            ax.plot(rows["clusters"], rows["power"], "o-", color=colour, label=label)
            ax.fill_between(rows["clusters"], rows["power_low"], rows["power_high"], color=colour, alpha=0.2, lw=0)
        ax.plot(rows["clusters"], rows["false_alarms"], ".:", color=colour, label=None if has_effect else label)
    ax.set(xlabel="Clusters, both arms together", ylabel="False alarms")
    if has_effect:
        draw_enough(ax)
        ax.set_ylabel("Power (dotted: false alarms)")
    ax.locator_params(axis="x", integer=True)
    percent_axis(ax.yaxis)
    ax.legend(frameon=False, loc="center right")
    return ax
