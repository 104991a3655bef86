"""What the audit of a rollout says, as text and as a page."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from audits.outcomes.plots import changes_plot
from audits.outcomes.wording import TERMS, Scale
from audits.rollout.effects import MISSED, NEEDLESS
from audits.rollout.plots import draw_costs, draw_raw, draw_timeline
from audits.rollout.raw import Arms
from audits.rollout.result import RolloutAudit
from audits.rollout.subgroups import columns_of
from audits.rollout.wording import answer, brief, cost_lines, findings, scale_of, unit_of
from scm.report import Block, Plot, Report, Section, Tone, fixed, readable
from scm.result import plot_of, view_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TERMS = TERMS | {
    "drift": "A steady change that would have come without the model too.",
    "staggered rollout": "Clusters get the model at different times, so those still waiting show what else changed.",
}


@view_of.register(RolloutAudit)
def rollout_view(audit: RolloutAudit) -> Report:
    first = Plot(partial(rollout_plot, audit), _caption(audit))
    sections = [Section("Findings", [list(findings(audit)), first])]
    return Report(
        "What did the deployed model do?",
        answer(audit),
        [*sections, *_cost_sections(audit), *_time_sections(audit), *_subgroup_sections(audit)],
        _tone(audit),
        audit.warnings,
        brief=brief(audit),
        assumptions=audit.assumptions,
        notes=audit.notes,
        terms=_TERMS,
    )


@plot_of.register(RolloutAudit)
def rollout_plot(audit: RolloutAudit, ax: Axes | None = None) -> Axes:
    """The raw outcomes, and what those with the model would have had without it."""
    scale = scale_of(audit.effects[0]) if audit.missed is None else Scale(MISSED, 0)
    return draw_raw(audit.raw, scale, audit.setting.period, ax)


def _tone(audit: RolloutAudit) -> Tone:
    if audit.verdict == "harmful" or audit.hidden_harm:
        return "bad"
    return "good" if audit.safe_to_act and audit.setting.randomised and not audit.warnings else "caution"


def _caption(audit: RolloutAudit) -> str:
    raw = audit.raw
    if isinstance(raw, Arms):
        dots = f" The dots are {raw.kind}." if len(raw.dots[0]) else ""
        return f"The estimate is the gap between the mean with the model and the dashed line.{dots}"
    if audit.design == "series":
        return "The dashed line is fitted before the start and carried forward. The estimate is the mean gap after it."
    lines = "the clusters that started together" if raw.pooled else "a cluster"
    width = raw.periods["periods"].max()
    dots = "" if width == 1 else f" Each dot pools {width} periods."
    return f"Each thin line is {lines}.{dots} The estimate is the mean gap between the two thick lines."


def _cost_sections(audit: RolloutAudit) -> Iterator[Section]:
    costs = audit.costs
    if costs is None:
        return
    has_model = audit.advice_alone is not None
    opening = "The cost is how many needless interventions are as bad as one missed case."
    if not has_model:
        opening += " To compare the model alone too, pass `advice`."
    caption = "Where an arrangement has no bar, another one clearly beats it."
    plot = Plot(lambda ax: draw_costs(costs, with_model_alone=has_model, ax=ax), caption, (8, 2.8))
    yield Section("Which arrangement is best", [opening, cost_lines(costs), plot])


def _time_sections(audit: RolloutAudit) -> Iterator[Section]:
    unit = unit_of(audit)
    level = audit.setting.level
    for effect in audit.effects if audit.design != "parallel" else ():
        timeline = effect.timeline
        scale = scale_of(effect)
        spans = timeline.to_frame(level).drop(columns=["first", "last"])
        spans.insert(0, f"{unit}s", [span.name for span in (*timeline.before, *timeline.after)])
        opening = f"Time 0 is the first {unit} with the model."
        if timeline.before:
            opening += " Negative times are before it, and should show no change from the times before them."
        plot = Plot(partial(draw_timeline, timeline, scale, unit, level), "Each interval holds on its own.")
        which = "" if len(audit.effects) == 1 else f", {effect.name}"
        yield Section(f"By time since deployment{which}", [opening, _table(spans, scale), plot])


def _subgroup_sections(audit: RolloutAudit) -> Iterator[Section]:
    groups = audit.subgroups
    if groups is None:
        return
    blocks: list[Block] = ["Each verdict allows for the number of groups."]
    shown = groups.drop(columns="reason").assign(n=[f"{each:,.0f}" for each in groups["n"]])
    if audit.missed is None:
        scales = {"outcome_change": scale_of(audit.effects[0])}
        blocks.append(_table(shown, scales["outcome_change"]))
    else:
        scales = {"missed": Scale(MISSED, 0), "needless": Scale(NEEDLESS, 0)}
        changes = [column for key in scales for column in columns_of(key)]
        blocks += ["Both errors' changes are in points.", readable(shown, changes=changes)]
    unknown = groups[groups["verdict"] == "unidentified"]
    partial_groups = groups.dropna(subset="reason")
    if len(partial_groups):
        blocks.append([f"{row.group}: {row.reason}" for row in partial_groups.itertuples()])
    for key, scale in scales.items() if len(unknown) < len(groups) else ():
        rows = groups[["group", *columns_of(key)]].set_axis(["group", *columns_of("outcome_change")], axis=1)
        blocks.append(changes_plot(rows, scale))
    yield Section(f"By {audit.setting.by}", blocks)


def _table(rows: pd.DataFrame, scale: Scale) -> pd.DataFrame:
    """With the change and its interval in the page's unit, and to its digits."""
    changes = columns_of("outcome_change")
    if scale.numeric:
        style = f"+.{scale.decimals}f"
        rows = rows.assign(
            **{name: ["-" if math.isnan(each) else fixed(each, style) for each in rows[name]] for name in changes}
        )
    return scale.table(rows, changes).rename(columns={"outcome change": "change"})
