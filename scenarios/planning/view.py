"""What the power of a design says, and its picture."""

from __future__ import annotations

from typing import TYPE_CHECKING

from scenarios.planning.result import DesignPower, StudySize
from scm.opm.exact.wording import TERMS, outcome_name, share_moves
from scm.opm.planning.power import ENOUGH_POWER
from scm.opm.planning.power_view import POWER_TERMS
from scm.report import Block, Brief, Plot, Report, Section, Tone
from scm.report.numbers import ends, percent, share_text
from scm.report.plotting import HARM, MAIN, MUTED, SAFE, SECOND, THIRD, axes, percent_axis
from scm.result import plot_of, view_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_COMPARED_WITH = {
    "people": "The other half of the people, chosen at random, who keep the historic policy.",
    "clusters": "The other half of the clusters, chosen at random, which keep the historic policy.",
    "staggered": "The clusters that do not have the model yet.",
    "series": "The trend of the periods before the model, carried forward.",
    "cutoff": "The people just on the untreated side of the threshold.",
    "hold-out": "The people who are held out on the historic policy.",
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
    "size_variation": "sizes that vary by {:.0%}",
    "hold_out": "a share of {:g} held out",
}


@view_of.register(DesignPower)
def design_power_view(power: DesignPower) -> Report:
    given = [words.format(power.settings[name]) for name, words in _SETTINGS.items() if power.settings.get(name)]
    brief = Brief(
        harm="Fewer people have the good outcome with the model than without it.",
        compared_with=_COMPARED_WITH[power.design],
        rests_on=f"{', '.join(['The probabilities that were given', *given])}. A smaller effect needs a larger study.",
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
        terms=TERMS | POWER_TERMS,
    )


def _answer(power: DesignPower) -> str:
    where = " at the threshold" if power.design == "cutoff" else ""
    if not power.designs:
        return f"The mean outcome does not change{where}, so there is no effect for a study to find."
    moves = share_moves(power.outcome_without, power.outcome_with)
    subject = "Treatment" if power.design == "cutoff" else "Deployment"
    effect = f"{subject}{where} is {power.on_average}: the share with {outcome_name(power.good_outcome)} {moves}."
    waits = power.rows_to_alarm
    if waits is not None and waits["four_in_five"] is not None:
        half, most = (f"{float(f'{wait:.2g}'):,.0f}" for wait in waits.values())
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
        f"{percent(best.power.value, 0)}). {effect}"
    )


def _described(study: StudySize) -> str:
    if study.size is None:
        return f"{study.people:,} people"
    counts = {"clusters": study.clusters, "periods": study.periods}
    parts = " over ".join(f"{count:,} {name}" for name, count in counts.items() if count)
    return f"{parts}, with {study.size:,} people in each and {study.people:,} in all"


def _tone(power: DesignPower) -> Tone:
    if power.on_average == "harmful" or power.harmed_groups:
        return "bad"
    if not power.designs:
        return "neutral"
    return "caution" if power.smallest is None or power.warnings else "good"


def _next_step(power: DesignPower) -> str:
    if not power.designs:
        return "Plan the study around the groups whose treatment changes, or give the smallest effect that matters."
    if power.smallest is not None:
        return f"Add some people for dropout, and analyse the study with `causal-harm {_COMMANDS[power.design]}`."
    more = {"clusters": "clusters", "staggered": "clusters", "series": "periods"}.get(power.design, "people")
    return f"Try more `{more}`, or another `design`."


def _blocks(power: DesignPower) -> list[Block]:
    frame = power.to_frame()
    table = frame.drop(columns=["power_low", "power_high", "trials"]).assign(
        power=[percent(each.power.value, 0) for each in power.designs]
    )
    if frame["trials"].any():
        table["95% interval"] = [
            ends(each.power.low, each.power.high, ".0%") if each.power.n else "" for each in power.designs
        ]
        table["simulated studies"] = [f"{count:,}" if count else "formula" for count in frame["trials"]]
    method = f"Power is the chance that the interval of `causal-harm {_COMMANDS[power.design]}` shows the effect."
    if power.design == "hold-out" and power.on_average == "harmful":
        method = "Power is the chance that `causal-harm monitor` has raised the alarm by then."
    if not frame["trials"].all():
        method += " The formula uses that audit's weights. To simulate studies and audit each, give `trials`."
    return [Plot(power.plot, "Bars show the error of simulation, if any. The dashed line is 80% power."), table, method]


@plot_of.register(DesignPower)
def plot_design_power(power: DesignPower, ax: Axes | None = None) -> Axes:
    """Power against the number of clusters, periods or people, with a line for each value of what else varies."""
    ax = axes(ax)
    ax.set_prop_cycle(color=[MAIN, SECOND, SAFE, THIRD, HARM, "black"])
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
    ax.axhline(ENOUGH_POWER, color=MUTED, linestyle="--", linewidth=0.8)
    ax.set(xlabel=f"{across.capitalize()} in all", ylabel="Power", ylim=(0, 1.03))
    percent_axis(ax.yaxis)
    if any(lines):
        ax.legend(frameon=False)
    return ax
