"""What the true effects of a deployment say, and their picture."""

from __future__ import annotations

from typing import TYPE_CHECKING

from scm.opm.exact.wording import TERMS, TONES, outcome_name
from scm.opm.world.parts import ROUNDING
from scm.opm.world.truth import DeploymentEffects
from scm.report import Block, Brief, Plot, Report, Section, fixed, percent, readable
from scm.report.numbers import in_points
from scm.report.plotting import HARM, MUTED, SAFE, axes, plain
from scm.result import plot_of, view_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@view_of.register(DeploymentEffects)
def effects_view(effects: DeploymentEffects) -> Report:
    harmed = bool(effects.harmed_groups or effects.harmed_subgroups)
    answer = (
        f"Deployment is {effects.on_average} on average: {_measure(effects)} is "
        f"{_level(effects, effects.outcome_after)} with it and {_level(effects, effects.outcome_without)} without."
    )
    if harmed and effects.on_average != "harmful":
        answer += " It harms some groups all the same."
    brief = Brief(
        harm="A group is harmed when its mean outcome gets worse, and an individual when their own outcome does.",
        compared_with="The same people under the historic policy.",
        rests_on=f"A model of the world, {_source(effects)}.",
        next_step="Simulate a study of this world, and see whether an audit of it finds these figures.",
    )
    sections = [
        Section("What changes", [_findings(effects), Plot(effects.plot, "The change that deployment causes.")]),
        Section("By group", lambda: _table(effects), page_only=True),
    ]
    return Report(
        "What does deploying this model do in the simulated world?",
        answer,
        sections,
        "bad" if harmed else TONES[effects.on_average],
        _warnings(effects),
        brief=brief,
        assumptions=effects.assumptions,
        terms=TERMS,
    )


def _measure(effects: DeploymentEffects) -> str:
    if effects.good_outcome is None:
        return f"the mean outcome (higher is {effects.higher_is})"
    by_then = "" if effects.horizon is None else f" by time {effects.horizon}"
    return f"the share with {outcome_name(effects.good_outcome)}{by_then}"


def _level(effects: DeploymentEffects, mean: float) -> str:
    return fixed(mean, ".7g") if effects.good_outcome is None else percent(mean, 2)


def _change(effects: DeploymentEffects, change: float) -> str:
    return fixed(change, "+.4g") if effects.good_outcome is None else f"{in_points(change)} points"


def _source(effects: DeploymentEffects) -> str:
    return f"averaged over {effects.n:,} simulated people" if effects.n else "computed without simulation"


def _findings(effects: DeploymentEffects) -> list[str]:
    lines = []
    changed = (("gain", effects.share_gained, effects.gained), ("lose", effects.share_lost, effects.lost))
    for verb, share, change in changed:
        if change is not None:
            lines.append(f"Among the {percent(share)} who {verb} treatment, the change is {_change(effects, change)}.")
    lines += _comparisons(effects)
    groups = ", ".join(map(str, effects.harmed_groups)) or "none"
    subgroups = ", ".join(map(str, effects.harmed_subgroups)) or "none"
    lines.append(f"Groups harmed: {groups}. Subgroups harmed: {subgroups}.")
    lines.append(
        f"Under the {effects.coupling} coupling {percent(effects.individuals_harmed, 2)} of people are harmed and "
        f"{percent(effects.individuals_helped, 2)} helped."
    )
    if effects.good_outcome is not None:
        aucs = ["none" if auc is None else fixed(auc) for auc in (effects.auc_before, effects.auc_after)]
        lines.append(f"AUC goes from {aucs[0]} to {aucs[1]}.")
    return lines


def _comparisons(effects: DeploymentEffects) -> list[str]:
    lines = []
    if effects.lottery_verdict == "unchanged":
        lines.append("A lottery that treats as many people does as well.")
    elif effects.against_lottery is not None:
        change = _change(effects, effects.against_lottery)
        lines.append(f"Against a lottery that treats as many people, the score is {effects.lottery_verdict}: {change}.")
    if effects.unscored is not None:
        change = _change(effects, effects.unscored["outcome_change"])
        lines.append(f"Among the {percent(effects.unscored['share'])} who have no score, the change is {change}.")
    for name, other in (effects.other_outcomes or {}).items():
        lines.append(f"The mean of {name} changes by {fixed(other, '+.4g')}, which the verdict does not count.")
    for trade in effects.trades:
        ratio = fixed(trade["ratio"], ".3g")
        lines.append(f"For each 1 by which {trade['worse']} gets worse, {trade['better']} gets better by {ratio}.")
    return lines


def _warnings(effects: DeploymentEffects) -> list[str]:
    if effects.competing_change is None or abs(effects.competing_change) <= ROUNDING:
        return []
    change = _change(effects, effects.competing_change)
    return [f"The share with a competing event changes too, by {change}. The verdict does not count that."]


def _table(effects: DeploymentEffects) -> list[Block]:
    frame = effects.to_frame()
    if effects.good_outcome is None:
        return [readable(frame, shares=["share"])]
    return [readable(frame, shares=["share", "outcome_without", "outcome_after"], changes=["outcome_change"])]


@plot_of.register(DeploymentEffects)
def plot_effects(effects: DeploymentEffects, ax: Axes | None = None) -> Axes:
    """The change in the mean outcome in each group."""
    ax = axes(ax)
    rows = effects.by_group
    split = any(row["subgroup"] for row in rows)
    names = [plain(f"{row['group']}, {row['subgroup']}" if split else row["group"]) for row in rows]
    colours = [HARM if row["verdict"] == "harmful" else SAFE for row in rows]
    changes = [row["outcome_change"] for row in rows]
    label = "Change in the mean outcome (harm in red)"
    if effects.good_outcome is not None:
        changes = [100 * change for change in changes]
        label = f"Change in {outcome_name(effects.good_outcome)}, in points (harm in red)"
    ax.bar(names, changes, color=colours)
    ax.axhline(0, color=MUTED, linewidth=0.8)
    ax.set(xlabel="Group, subgroup" if split else "Group", ylabel=label)
    return ax
