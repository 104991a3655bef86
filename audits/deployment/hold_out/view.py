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
from audits.outcomes.plots import shade_worse
from audits.outcomes.wording import TERMS, Scale
from scm.estimate import Estimate
from scm.report import Block, Brief, Plot, Report, Section, Tone
from scm.report.numbers import decimals_for, fixed, in_points, percent
from scm.report.plotting import HARM, MAIN, MUTED, SECOND, axes, plain
from scm.result import plot_of, view_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

HOLD_OUT_TERMS = {
    "held out": "Left on usual care by lot, to show how people fare without the policy.",
    "margin": "How much worse the mean outcome may be under the policy, by the guarantee that was saved with it.",
    "points": TERMS["points"],
}
_STRETCHES = 12


@view_of.register(OutcomeMonitoring)
def outcomes_view(result: OutcomeMonitoring) -> Report:
    tone, next_step = _advice(result)
    basis = "A random hold-out, and the outcome's limits" if result.numeric else "A random hold-out"
    brief = Brief(
        harm="A worse mean outcome, over everyone, once the score decides who is treated.",
        compared_with=f"The {result.people.held_out.sum():,} people who were held out on usual care at the same time.",
        rests_on=f"{basis}. If the policy does no harm, the chance of ever seeing an alarm is under 5%, "
        "however often you look, and however outcomes drift.",
        next_step=next_step,
    )
    caption = "Dots are each group's raw outcomes in a stretch of rows, and lines are its means so far."
    sections = [Section("Outcomes", [Plot(result.plot, caption), *_groups(result)])]
    if result.outcome_change is not None:
        change = Plot(partial(_plot_change, result), "The band holds at all rows at once.", (8, 3.4))
        evidence = Plot(partial(_plot_evidence, result), "Evidence grows while the policy does worse.", (8, 3))
        sections.append(Section("The change and the evidence", [change, evidence], page_only=True))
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
    horizon = None if result.audited is None else result.audited.horizon
    return Scale(result.outcome, result.good_outcome, result.numeric, horizon, decimals)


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
        return [_alarm(result), change, *_after_alarm(result)]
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


def _after_alarm(result: OutcomeMonitoring) -> Iterator[str]:
    least, most = result.worsening
    margin = f"its margin of {_scale(result).size(result.margin)}"
    if least <= 0:
        yield "That interval is of all rows, while the alarm can come from a stretch of them."
    if not result.margin:
        return
    if result.beyond_margin_at is not None:
        yield f"After {result.beyond_margin_at:,} rows, the harm was clearly more than {margin}."
    else:
        yield f"The harm {'is' if most <= result.margin else 'may still be'} within {margin}."


def _advice(result: OutcomeMonitoring) -> tuple[Tone, str]:
    if result.alarm and result.withheld_by:
        return "bad", "Pause the policy while you find out why the checks failed. The warnings say what to do."
    if result.alarm and result.beyond_margin_at is None:
        return "bad", "Decide whether you accept this much harm. If not, return to usual care."
    if result.alarm:
        return "bad", "Return to usual care, find who fares worse and why, and audit the policy again."
    if result.harm_ruled_out:
        tone: Tone = "caution" if result.warnings else "good"
        return tone, "Keep the hold-out and keep looking, since effects can change."
    return "caution", "Keep adding rows and look again. A larger share held out, up to a half, shows harm sooner."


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
    if result.changed_group_change is not None:
        blocks.append(
            f"The policy changes the treatment of {percent(people.changed.mean())} of people, and only they are "
            f"compared. Among them the change is {scale.change(result.changed_group_change)}."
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
    stretches = int(np.clip(min(rows.sum() for rows in groups.values()) // 15, 1, _STRETCHES))
    edges = np.linspace(0, result.n_rows, stretches + 1)
    for (name, members), colour in zip(groups.items(), (MAIN, SECOND), strict=True):
        rows = people.counted[members]
        values = factor * people.outcome[members]
        means = pd.Series(values).groupby(np.searchsorted(edges, rows) - 1).mean()
        ax.plot((edges[:-1] + edges[1] / 2)[means.index], means, "o", color=colour, alpha=0.55)
        drawn = np.unique(np.linspace(min(20, len(rows) // 2), len(rows) - 1, min(len(rows), 500)).astype(int))
        ax.plot(rows[drawn], values.cumsum()[drawn] / (drawn + 1), color=colour, label=name)
    label = f"Mean {result.outcome}" if result.numeric else f"{result.outcome} (%)"
    ax.set_ylabel(plain(label if people.changed.all() else f"{label}, where treatment changes"))
    return _finished(result, ax)


def _plot_change(result: OutcomeMonitoring, ax: Axes) -> Axes:
    ax = axes(ax)
    scale = _scale(result)
    looks = result.to_frame()
    change, low, high = (scale.factor * looks[name].to_numpy() for name in ("outcome_change", "low", "high"))
    ax.plot(looks["rows"], change, color=MAIN, label="Change so far")
    if np.isfinite(high[-1] - low[-1]):
        ax.fill_between(looks["rows"], low, high, color=MAIN, alpha=0.15, linewidth=0)
        room = high[-1] - low[-1]  # The first intervals are wide, and would set the scale.
        ax.set_ylim(low[-1] - room, high[-1] + room)
    if result.margin:
        worst = scale.factor * (-result.margin if result.good_outcome else result.margin)
        ax.axhline(worst, color=MUTED, linestyle="--", linewidth=1, label="Margin")
    shade_worse(ax, result.good_outcome, vertical=True)
    ax.patches[-1].set_label("Worse than usual care")
    ax.set_ylabel(plain(scale.axis))
    return _finished(result, ax)


def _plot_evidence(result: OutcomeMonitoring, ax: Axes) -> Axes:
    ax = axes(ax)
    looks = result.to_frame()
    ax.plot(looks["rows"], looks["evidence"].clip(0, 1.5), color=MAIN, label="Evidence of harm")
    ax.axhline(1, color=MUTED, linestyle="--", linewidth=1)
    ax.set_yticks([0, 1], ["None", "Alarm"])
    ax.set_ylim(-0.05, 1.55)
    return _finished(result, ax)


def _finished(result: OutcomeMonitoring, ax: Axes) -> Axes:
    if result.alarm_at is not None:
        ax.axvline(result.alarm_at, color=HARM, linestyle=":", label="Alarm raised")
    ax.set_xlim(0, 1.02 * result.n_rows)
    ax.set_xlabel("Rows since deployment")
    ax.legend(frameon=False, ncols=4, loc="lower center", bbox_to_anchor=(0.5, 1))
    return ax
