"""What `monitor` says of a treatment policy, and its pictures."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from audits.checks import named
from audits.deployment.hold_out.comparisons import BLOCK
from audits.deployment.hold_out.result import OutcomeMonitoring
from audits.deployment.over_time import evidence_plot, finished
from audits.deployment.rules import TreatmentRule
from audits.deployment.stretches import Stretch
from audits.deployment.wording import HARM_IS, PICKED, POLICY_TERMS, changed_text, rule_text, so_far, usual_care_text
from audits.outcomes.plots import axis_label, shade_worse
from audits.outcomes.wording import Scale
from scm.estimate import Estimate
from scm.report import Block, Brief, Plot, Report, Section, Tone
from scm.report.numbers import decimals_for, fixed, in_points, percent
from scm.report.plotting import HARM, MAIN, MUTED, SECOND, THIRD, axes
from scm.result import plot_of, view_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

HOLD_OUT_TERMS = {
    "held out": "Left on usual care by lot, to show how people fare without the policy.",
    "margin": "How much worse the mean outcome may be under the policy, by the guarantee that was saved with it.",
    "usual care": POLICY_TERMS["usual care"],
    "raw mean": "The plain average of a group, with no regard to when its people came.",
    PICKED: (
        "Chosen by looking at where the rows are worst, so the figure tends to overstate the harm, and has no "
        "interval. The alarm allows for that."
    ),
}
_CHANGE = (
    "The policy against usual care, over all rows up to each one. The line follows a late change slowly. Its "
    "interval stays valid however often you look."
)
_BATCHES = 12


@view_of.register(OutcomeMonitoring)
def outcomes_view(result: OutcomeMonitoring) -> Report:
    tone, next_step = _advice(result)
    rule = result.policy.rule
    assert isinstance(rule, TreatmentRule)
    people = result.people
    basis = "A random hold-out, and the outcome's limits" if result.numeric else "A random hold-out"
    usual_care = usual_care_text(rule, result.naming)
    brief = Brief(
        tested=f"The saved rule: {rule_text(rule, result.naming)}",
        compared_with=f"The {people.held_out.sum():,} people who were held out at the same time on {usual_care}.",
        who=_who(result, rule),
        harm=HARM_IS["treatment"],
        data=so_far(len(people.known), int(people.known.sum()), "people", "an outcome", result.subgroup),
        rests_on=f"{basis}. If the policy does no harm, the chance of ever seeing an alarm is under 5%, "
        "however often you look, and however outcomes drift.",
        next_step=next_step,
    )
    sections = [Section("The change", _change(result)), Section("Outcomes", [*_raw_outcomes(result), *_groups(result)])]
    if result.outcome_change is not None:
        rows = people.counted[people.block_ends]
        caption = "Evidence grows while the policy does worse."
        evidence = evidence_plot(rows, {"Evidence of harm": result.evidence}, result.n_rows, result.alarm_at, caption)
        sections.append(Section("Evidence", evidence, page_only=True))
    return Report(
        "Does the policy make outcomes worse than usual care?",
        " ".join(_answer(result)),
        sections,
        tone,
        result.warnings,
        brief=brief,
        assumptions=result.assumptions,
        notes=result.notes,
        terms=HOLD_OUT_TERMS,
    )


def _scale(result: OutcomeMonitoring) -> Scale:
    change = result.outcome_change
    width = math.inf if change is None else change.high - change.low
    decimals = decimals_for(width) if math.isfinite(width) else 2
    audited = result.audited
    horizon, duration = (None, None) if audited is None else (audited.horizon, audited.duration)
    return Scale(result.naming(result.outcome), result.good_outcome, result.numeric, horizon, decimals, duration)


def _size(result: OutcomeMonitoring, amount: float) -> str:
    scale = _scale(result)
    if result.numeric:
        return fixed(amount, f".{scale.decimals}f")
    return f"{in_points(amount, '.1f' if amount >= 0.01 else '.2g')} points"


def _answer(result: OutcomeMonitoring) -> list[str]:
    if result.withheld_by and not result.alarm:
        return [f"Cannot tell: the alarm was not raised, but {named(result.withheld_by)} failed."]
    assert result.outcome_change is not None
    scale = _scale(result)
    who = "everyone" if result.subgroup is None else f"those where {result.subgroup}"
    change = f"Over {who}, the policy changes {scale.name} by {scale.change(result.outcome_change)}."
    if result.alarm:
        return [_alarm(result), _in_stretch(result, who) or change, *_after_alarm(result)]
    opening = (
        f"No alarm, which does not show that it is safe: it may be up to {_size(result, result.worsening[1])} worse."
    )
    if result.worsening[1] <= result.margin and not result.harm_ruled_out:
        opening = "No alarm, but a check failed, so harm is not ruled out."
    elif result.harm_ruled_out and result.worsening[1] <= 0:
        opening = "No alarm, and on average so far it has done better than usual care."
    elif result.harm_ruled_out:
        opening = f"No alarm, and on average so far any harm is within its margin of {scale.size(result.margin)}."
    if result.detectable_harm is None:
        return [opening, change]
    visible = (
        f"A harm of about {_size(result, result.detectable_harm)} would probably have raised the alarm by now, and a "
        "smaller one may not have."
    )
    return [opening, change, visible]


def _alarm(result: OutcomeMonitoring) -> str:
    raised = f"The alarm was raised after {result.alarm_at:,} of {result.n_rows:,} rows"
    if result.withheld_by:
        return f"{raised}. It may be false, since {named(result.withheld_by)} failed."
    return f"Yes. {raised}."


def _part(result: OutcomeMonitoring) -> Stretch | None:
    """The rows that raised the alarm, unless there is none or nobody was compared outside them."""
    blocks = result._stretch
    if blocks is None or not np.delete(result._weights, blocks).any():
        return None
    return result.alarm_stretch


def _in_stretch(result: OutcomeMonitoring, who: str) -> str | None:
    stretch = _part(result)
    if stretch is None:
        return None
    assert result.outcome_change is not None
    scale = _scale(result)
    reason = "" if result._worse_end else ", because the other rows dilute it"
    return (
        f"Over {who} in {stretch} (a stretch {PICKED}), the policy changes {scale.name} by "
        f"{_signed(result, stretch.value)}. Over all rows the change is {scale.change(result.outcome_change)}{reason}."
    )


def _signed(result: OutcomeMonitoring, change: float) -> str:
    return fixed(change, f"+.{_scale(result).decimals}f") if result.numeric else f"{in_points(change, '+.1f')} points"


def _who(result: OutcomeMonitoring, rule: TreatmentRule) -> str:
    """Only a mean is known, so nobody in particular is called harmed."""
    people = result.people
    if not people.changed.any():
        return "The policy changes the treatment of none of these people."
    changed = changed_text(rule, result.naming) or "whose treatment differs from usual care"
    stretch = _part(result)
    among = people.changed & ~people.held_out
    where = ""
    if stretch is not None:
        among &= (stretch.first_row <= people.counted) & (people.counted <= stretch.last_row)
        where = " in the alarm's stretch"
    group = f"those{where} {changed}"
    if not people.changed.all():
        group = f"the {np.count_nonzero(among):,} under the policy{where} {changed}"
    if result.alarm and not result.withheld_by:
        return f"On average, {group}. Some of them may be unharmed: only their mean is known."
    return f"{'Not known' if result.withheld_by else 'No harm has been shown'}. Any would fall among {group}."


def _after_alarm(result: OutcomeMonitoring) -> Iterator[str]:
    least, most = result.worsening
    margin = f"its margin of {_scale(result).size(result.margin)}"
    is_steady = _part(result) is None and result._worse_end is None
    if least <= 0 and is_steady:
        yield "That interval allows for a change either way, so it is slower to leave out zero than the alarm is."
    if latest := result._worse_end:
        yield f"Lately, in {latest} ({PICKED}), it is {_signed(result, latest.value)}."
    if not result.margin:
        return
    if result.beyond_margin_at is not None:
        yield f"After {result.beyond_margin_at:,} rows, the harm was clearly more than {margin}."
    elif most <= result.margin and is_steady:
        yield f"The harm is within {margin}."
    else:
        yield f"The harm may exceed {margin}, the most that the audit allowed, though that is not yet shown."


def _advice(result: OutcomeMonitoring) -> tuple[Tone, str]:
    if result.alarm and result.withheld_by:
        return "bad", "Pause the policy until you know whether the alarm is real. The warnings say what to do."
    if result.alarm and result.beyond_margin_at is None:
        return "bad", "Return to usual care, unless you can justify this loss."
    if result.alarm:
        return "bad", "Return to usual care, find who fares worse and why, and audit the policy again."
    if result.harm_ruled_out:
        tone: Tone = "caution" if result.warnings else "good"
        return tone, "Keep the hold-out and keep looking, since effects can change."
    return "caution", "Keep adding rows and look again. A larger share held out, up to a half, shows harm sooner."


def _change(result: OutcomeMonitoring) -> list[Block]:
    """The change in the stretch, in the rows around it, and in all rows."""
    if result.outcome_change is None:
        return []
    rows = []
    blocks = result._stretch
    if blocks is not None and _part(result) is not None:
        periods = {"Before the stretch": slice(0, blocks.start), "The stretch": blocks}
        periods["Since the stretch"] = slice(blocks.stop, len(result.evidence))
        for name, period in periods.items():
            if found := result._change_in(period):
                rows.append((f"{name}: {found}", _signed(result, found.value)))
    if latest := result._worse_end:
        rows.append((f"Lately: {latest}", _signed(result, latest.value)))
    rows.append(("All rows", _scale(result).change(result.outcome_change)))
    shown: list[Block] = [pd.DataFrame(rows, columns=["rows", "change in the mean outcome"])]
    if np.count_nonzero(result._weights) > 1:
        shown.append(Plot(partial(_plot_change, result), _CHANGE, (8, 4.0)))
    return shown


def _raw_outcomes(result: OutcomeMonitoring) -> list[Block]:
    """The picture needs outcomes that differ, and more than one in each group."""
    people = result.people
    compared = people.changed & people.known
    if min(rows.sum() for rows in _members(result, compared).values()) < 2 or not np.ptp(people.outcome[compared]):
        return []
    return [Plot(result.plot, "Dots show a change at once, and the means so far follow slowly.")]


def _groups(result: OutcomeMonitoring) -> list[Block]:
    people = result.people
    scale = _scale(result)
    kinds = {"Everyone": np.ones(len(people.changed), bool)}
    if not people.changed.all():
        kinds["Treatment changes"] = people.changed
    rows = []
    for who, among in kinds.items():
        for group, members in _members(result, among).items():
            known = people.outcome[members & people.known]
            mean = scale.mean(Estimate.exact(known.mean()) if len(known) else None)
            counts = {"people": f"{members.sum():,}", "with an outcome": f"{len(known):,}"}
            rows.append({"who": who, "group": group, **counts, "raw mean": mean})
    blocks: list[Block] = [pd.DataFrame(rows)]
    if result.outcome_change is not None:
        blocks.append(
            "The change above compares only people who came at about the same time, so it is not just the difference "
            "of two raw means."
        )
    if result.changed_group_change is not None:
        blocks.append(
            f"The policy changes the treatment of {percent(people.changed.mean())} of people, and only they are "
            f"compared. Among them, over all rows, the change is {scale.change(result.changed_group_change)}."
        )
    if result.limits is not None:
        blocks.append(result.limits.describe())
    waiting = people.changed.sum() % BLOCK
    if waiting:
        blocks.append(f"People are compared in blocks of {BLOCK}, so the last {waiting} wait for theirs to fill.")
    return blocks


def _members(result: OutcomeMonitoring, among: np.ndarray) -> dict[str, np.ndarray]:
    return {"Under the policy": among & ~result.people.held_out, "Held out": among & result.people.held_out}


@plot_of.register(OutcomeMonitoring)
def plot_outcomes(result: OutcomeMonitoring, ax: Axes | None = None) -> Axes:
    """The raw outcomes of both groups over time, among the people who are compared."""
    ax = axes(ax)
    people = result.people
    factor = _scale(result).factor
    groups = _members(result, people.changed & people.known)
    batches = int(np.clip(min(rows.sum() for rows in groups.values()) // 15, 1, _BATCHES))
    edges = np.linspace(0, result.n_rows, batches + 1)
    for (name, members), colour in zip(groups.items(), (MAIN, SECOND), strict=True):
        rows = people.counted[members]
        values = factor * people.outcome[members]
        means = pd.Series(values).groupby(np.searchsorted(edges, rows) - 1).mean()
        ax.plot(
            (edges[:-1] + edges[1] / 2)[means.index], means, "o", color=colour, alpha=0.55, label=f"{name}, each batch"
        )
        drawn = np.unique(np.linspace(min(20, len(rows) // 2), len(rows) - 1, min(len(rows), 500)).astype(int))
        ax.plot(rows[drawn], values.cumsum()[drawn] / (drawn + 1), color=colour, label=f"{name}, so far")
    outcome = result.naming(result.outcome)
    label = f"Mean {outcome}" if result.numeric else f"{outcome} (%)"
    ax.set_ylabel(axis_label(label if people.changed.all() else f"{label}, where treatment changes"))
    return finished(ax, result.n_rows, result.alarm_at)


def _plot_change(result: OutcomeMonitoring, ax: Axes) -> Axes:
    ax = axes(ax)
    scale = _scale(result)
    looks = result.to_frame()
    change, low, high = (scale.factor * looks[name].to_numpy() for name in ("outcome_change", "low", "high"))
    ax.plot(looks["rows"], change, color=MAIN, label="Change so far")
    if np.isfinite(high[-1] - low[-1]):
        ax.fill_between(looks["rows"], low, high, color=MAIN, alpha=0.15, linewidth=0, label="Its 95% interval")
        room = high[-1] - low[-1]  # The first intervals are wide, and would set the scale.
        ax.set_ylim(low[-1] - room, high[-1] + room)
    for stretch, colour in ((_part(result), HARM), (result._worse_end, THIRD)):
        if stretch is None:
            continue
        value = scale.factor * stretch.value
        label = f"{str(stretch).capitalize()}, {_signed(result, stretch.value)}"
        ax.hlines(value, stretch.first_row, stretch.last_row, color=colour, linewidth=3, label=label)
        bottom, top = ax.get_ylim()
        ax.set_ylim(min(bottom, value - 0.1 * (top - value)), max(top, value + 0.1 * (value - bottom)))
    if result.margin:
        worst = scale.factor * (-result.margin if result.good_outcome else result.margin)
        ax.axhline(worst, color=MUTED, linestyle="--", linewidth=1, label="Margin")
    shade_worse(ax, result.good_outcome, vertical=True, label="Worse than usual care")
    ax.set_ylabel(axis_label(scale.axis))
    return finished(ax, result.n_rows, result.alarm_at)
