"""What the true effects of a deployment say, and their picture."""

from __future__ import annotations

from typing import TYPE_CHECKING

from scm.opm.exact.wording import TERMS, TONES, outcome_name
from scm.opm.metrics import auc_reassures
from scm.opm.world.parts import ROUNDING
from scm.opm.world.truth import DeploymentEffects
from scm.opm.world.wording import COUPLINGS, groups_harmed, harms_some, measure_name, rule_tested, usual_care
from scm.report import Block, Brief, Plot, Report, Section, fixed, percent
from scm.report.numbers import in_points, significant
from scm.report.plotting import HARM, MUTED, SAFE, axes, plain
from scm.result import plot_of, view_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_COLOURS = {"harmful": HARM, "beneficial": SAFE, "unchanged": MUTED}
_TERMS = {
    "subgroup": "People who differ in a way that the score does not see.",
    "lottery": "Treating the same share of people as the policy does, but choosing them at random.",
    "competing event": "Another event, such as death from another cause, after which the outcome cannot happen.",
}


@view_of.register(DeploymentEffects)
def effects_view(effects: DeploymentEffects) -> Report:
    harmed = harms_some(effects)
    answer = (
        f"Deployment is {effects.on_average} on average: {measure_name(effects)} is "
        f"{_level(effects, effects.outcome_after)} with it and {_level(effects, effects.outcome_without)} without."
    )
    if harmed and effects.on_average != "harmful":
        answer += " It harms some groups all the same."
    brief = Brief(
        tested=rule_tested(effects),
        compared_with=f"The same people under {usual_care(effects)}.",
        who=(
            f"{groups_harmed(effects)} Under the {effects.coupling} coupling, "
            f"{percent(effects.individuals_harmed, 2)} of all people are harmed as individuals."
        ),
        harm="A group is harmed when its mean outcome gets worse, and an individual when their own outcome does.",
        accuracy=_accuracy(effects),
        rests_on=f"A model of the world, {_source(effects)}.",
        next_step="Simulate a study of this world, and see whether an audit of it finds these figures.",
    )
    sections = [
        Section("What changes", [_findings(effects), *_plot(effects)]),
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
        terms=TERMS | COUPLINGS | _TERMS,
    )


def _accuracy(effects: DeploymentEffects) -> str:
    before = effects.auc_before
    after = effects.auc_after
    if before is None or after is None:
        return ""
    moves = f"AUC is {fixed(before)} before deployment and {fixed(after)} after it"
    if harms_some(effects) and auc_reassures(after, after - before, "harmful"):
        return f"{moves}, so it would not have shown the harm."
    return f"{moves}."


def _level(effects: DeploymentEffects, mean: float) -> str:
    return significant(mean, 7) if effects.good_outcome is None else percent(mean, 2)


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
    helped = percent(effects.individuals_helped, 2)
    lines.append(f"Under the {effects.coupling} coupling, {helped} of all people are helped as individuals.")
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


def _plot(effects: DeploymentEffects) -> list[Block]:
    """One group, or groups in which nothing changes, leave nothing to draw."""
    if len(effects.by_group) < 2 or all(row["verdict"] == "unchanged" for row in effects.by_group):
        return []
    return [Plot(effects.plot, "Each bar is the change that deployment causes in a group's mean outcome.")]


def _table(effects: DeploymentEffects) -> list[Block]:
    frame = effects.to_frame()
    table = frame[["group", "subgroup"] if frame["subgroup"].any() else ["group"]].astype(str)
    table["share of people"] = [percent(share, 2) for share in frame["share"]]
    table["without the model"] = [_level(effects, mean) for mean in frame["outcome_without"]]
    table["with it"] = [_level(effects, mean) for mean in frame["outcome_after"]]
    table["change"] = [_change(effects, change) for change in frame["outcome_change"]]
    table["verdict"] = frame["verdict"]
    return [f"The figures are {measure_name(effects)}.", table]


@plot_of.register(DeploymentEffects)
def plot_effects(effects: DeploymentEffects, ax: Axes | None = None) -> Axes:
    """The change in the mean outcome in each group."""
    from matplotlib.patches import Patch

    ax = axes(ax)
    rows = effects.by_group
    split = any(row["subgroup"] for row in rows)
    names = [plain(f"{row['group']}, {row['subgroup']}" if split else row["group"]) for row in rows]
    changes = [row["outcome_change"] for row in rows]
    label = "Change in the mean outcome"
    if effects.good_outcome is not None:
        changes = [100 * change for change in changes]
        label = f"Change in {outcome_name(effects.good_outcome)}, in points"
    ax.bar(names, changes, color=[_COLOURS[row["verdict"]] for row in rows])
    ax.axhline(0, color=MUTED, linewidth=0.8)
    ax.set(xlabel="Group, subgroup" if split else "Group", ylabel=label)
    visible = dict.fromkeys(row["verdict"] for row in rows if abs(row["outcome_change"]) > ROUNDING)
    if visible:
        ax.legend(handles=[Patch(color=_COLOURS[each], label=each) for each in visible], frameon=False)
    return ax
