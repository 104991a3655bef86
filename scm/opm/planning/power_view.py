"""What a power calculation says, and its picture."""

from __future__ import annotations

from typing import TYPE_CHECKING

from scm.opm.exact.wording import TERMS, outcome_name, share_moves
from scm.opm.planning.power import ENOUGH_POWER, TrialPower
from scm.report import Block, Brief, Plot, Report, Section, Tone, readable
from scm.report.numbers import percent, share_text
from scm.report.plotting import HARM, MAIN, MUTED, SAFE, SECOND, THIRD, axes, percent_axis
from scm.result import plot_of, view_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

POWER_TERMS = {
    "cluster": "A ward, a practice or a doctor: a unit whose patients all get the model, or all go without.",
    "power": "The chance that a trial finds the effect, with the right sign, when the effect is as large as given.",
    "false alarm": "A trial that finds an effect when there is none.",
    "intracluster correlation": "How alike the outcomes of two people in one cluster are, from 0 to 1.",
}


@view_of.register(TrialPower)
def power_view(power: TrialPower) -> Report:
    brief = Brief(
        harm="Fewer people have the good outcome in the clusters that use the model.",
        compared_with="The other half of the clusters, chosen at random, which keep the historic policy.",
        rests_on=(
            f"The probabilities that were given, and an intracluster correlation of {power.icc:g}. A smaller effect "
            "or a larger correlation needs a larger trial."
        ),
        next_step=_next_step(power),
    )
    sections = [
        Section("Power, by the number of people in a cluster", lambda: _power_blocks(power)),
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
    )


def _answer(power: TrialPower) -> str:
    if power.on_average == "unchanged":
        return "Deployment does not change the mean outcome, so there is no effect for a trial to find."
    moves = share_moves(power.outcome_without, power.outcome_with)
    effect = f"Deployment is {power.on_average}: the share with {outcome_name(power.good_outcome)} {moves}."
    best = power.smallest
    if best is None or best.power is None:
        return f"None of these designs has {share_text(ENOUGH_POWER)} power to show the effect. {effect}"
    return (
        f"The smallest of these trials with {share_text(ENOUGH_POWER)} power has {best.clusters:,} clusters of "
        f"{best.size:,} people, {best.clusters * best.size:,} in all (power {percent(best.power.value, 0)}). {effect}"
    )


def _tone(power: TrialPower) -> Tone:
    if power.on_average == "harmful" or power.harmed_groups:
        return "bad"
    if power.on_average == "unchanged":
        return "neutral"
    return "caution" if power.smallest is None or power.warnings else "good"


def _next_step(power: TrialPower) -> str:
    if power.on_average == "unchanged":
        return "Plan the trial around the groups whose treatment changes, or give the smallest effect that matters."
    plan = "plan for at least that many clusters, and add some for dropout."
    if power.smallest is None:
        plan = "try more `clusters`: they add more power than larger ones do."
    if power.on_average == "harmful":
        return f"If you believe these probabilities, change the policy before any trial. Otherwise {plan}"
    return plan.capitalize()


def _power_blocks(power: TrialPower) -> list[Block]:
    caption = "Bands are 95% intervals for the error of simulation. The dashed line is 80% power."
    if power.on_average == "unchanged":
        return [Plot(power.plot, "With no effect to find there is no power, so the lines show false alarms alone.")]
    table = power.to_frame().pivot(index="clusters", columns="size", values="power")
    table = table.map(lambda share: percent(share, 0)).rename(columns=lambda size: f"of {size:,}")
    return [Plot(power.plot, caption), table.reset_index()]


def _design_blocks(power: TrialPower) -> list[Block]:
    frame = power.to_frame().drop(columns=["false_alarms_low", "false_alarms_high"])
    shares = ["power", "power_low", "power_high", "false_alarms"]
    return [readable(frame, shares=shares), "Low and high are the ends of a 95% interval for the error of simulation."]


@plot_of.register(TrialPower)
def plot_power(power: TrialPower, ax: Axes | None = None) -> Axes:
    """Power against the number of clusters, with a line for each size, and false alarms dotted."""
    ax = axes(ax)
    ax.set_prop_cycle(color=[MAIN, SECOND, SAFE, THIRD, HARM, "black"])
    for size, rows in power.to_frame().groupby("size"):
        (line,) = ax.plot(rows["clusters"], rows["power"], "o-", label=f"Clusters of {size:,}")
        colour = line.get_color()
        ax.fill_between(rows["clusters"], rows["power_low"], rows["power_high"], color=colour, alpha=0.2, lw=0)
        ax.plot(rows["clusters"], rows["false_alarms"], ":", color=colour)
    ax.axhline(ENOUGH_POWER, color=MUTED, linestyle="--", linewidth=0.8)
    ax.set(xlabel="Clusters, both arms together", ylabel="Power (dotted: false alarms)", ylim=(0, 1.03))
    percent_axis(ax.yaxis)
    ax.legend(frameon=False, loc="center right")
    return ax
