"""What the audit of a rollout says, as text and as a page."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from audits.checks import named
from audits.outcomes.plots import changes_plot
from audits.outcomes.wording import TERMS, Scale
from audits.rollout.brief_wording import brief, hinges_on_cost
from audits.rollout.effects import MISSED, NEEDLESS
from audits.rollout.plots import draw_costs, draw_raw, draw_timeline
from audits.rollout.raw import Arms
from audits.rollout.result import RolloutAudit
from audits.rollout.subgroups import columns_of
from audits.rollout.wording import answer, cost_lines, findings, scale_of
from scm.report import Block, Plot, Report, Section, Tone, readable
from scm.report.numbers import share_text
from scm.result import plot_of, view_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TERMS = TERMS | {
    "drift": "A steady change that would have come without the model too.",
    "staggered rollout": "Some places get the model while others do not have it, and those show what else changed.",
    "covariate": "Something that was known beforehand, such as age, and that the comparison allows for.",
    "the loss": "Needless interventions plus missed cases, with each missed case counted at its cost.",
    "unidentified": "These rows hold nothing to compare with, so no change can be given.",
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
        for_analyst=list(_for_analyst(audit)),
    )


@plot_of.register(RolloutAudit)
def rollout_plot(audit: RolloutAudit, ax: Axes | None = None) -> Axes:
    """The raw outcomes, and what those with the model would have had without it."""
    scale = scale_of(audit, audit.effects[0]) if audit.missed is None else Scale(MISSED, 0)
    return draw_raw(audit.raw, scale, audit.naming(audit.setting.period or ""), audit.labels.arms, ax)


def _tone(audit: RolloutAudit) -> Tone:
    if audit.verdict == "harmful" or audit.hidden_harm:
        return "bad"
    return "good" if audit.safe_to_act and audit.setting.randomised and not audit.warnings else "caution"


def _caption(audit: RolloutAudit) -> str:
    raw = audit.raw
    if isinstance(raw, Arms):
        kind = raw.kind.replace("clusters", audit._cluster.many)
        dots = f" The faint dots are {kind}." if len(raw.dots[0]) else ""
        return f"The estimate is the gap between the mean with the model and the dashed line.{dots}"
    if audit.design == "series":
        return "The dashed line is fitted before the start and carried forward. The estimate is the mean gap after it."
    lines = f"the {audit._cluster.many} that started together" if raw.pooled else f"one {audit._cluster.one}"
    width = raw.periods["periods"].max()
    dots = "" if width == 1 else f" Each dot pools {audit._period.counted(width)}."
    return f"Each thin line is {lines}.{dots} The estimate is the mean gap between the two thick lines."


def _for_analyst(audit: RolloutAudit) -> Iterator[str]:
    if hinges_on_cost(audit):
        if not audit.withheld_by:
            yield "For a verdict, pass as `cost` how many needless interventions are as bad as one missed case."
    elif audit.face_verdict == "inconclusive":
        yield "The command `causal-harm opm power` says how much more data would be needed."
    if audit.costs is not None and audit.advice_alone is None and audit.design != "series":
        yield "To compare the model alone too, pass `advice`."


def _cost_sections(audit: RolloutAudit) -> Iterator[Section]:
    costs = audit.costs
    if costs is None:
        return
    blocks: list[Block] = ["The cost is how many needless interventions are as bad as one missed case."]
    if audit.withheld_by:
        blocks.append(f"What follows is at face value, since {named(audit.withheld_by)} failed.")
    elif not audit.setting.randomised:
        blocks.append("What follows holds only if the comparison does, which was not randomised.")
    blocks.append(cost_lines(costs))
    if costs["best"].notna().any() or len(costs) > 1:
        caption = (
            "Best as estimated makes no allowance for chance. Where an arrangement has no bar, another "
            "one clearly beats it."
        )
        has_model = audit.advice_alone is not None
        draw = partial(draw_costs, costs, with_model_alone=has_model, chosen=audit.setting.cost)
        blocks.append(Plot(lambda ax: draw(ax=ax), caption, (8, 2.8)))
    yield Section("Which arrangement is best", blocks)


def _time_sections(audit: RolloutAudit) -> Iterator[Section]:
    period = audit._period
    level = audit.setting.level
    for effect in audit.effects if audit.design != "parallel" else ():
        timeline = effect.timeline
        scale = scale_of(audit, effect)
        spans = timeline.to_frame(level).drop(columns=["first", "last"])
        if spans.empty:
            continue
        spans.insert(0, "time", [span.name for span in (*timeline.before, *timeline.after)])
        opening = f"Time is in {period.many}, and 0 is the first with the model."
        if timeline.before:
            opening += " Negative times are before it, and should show no change from the times before them."
        opening += " The answer pools all times from 0 on."
        blocks: list[Block] = [opening, _table(spans, scale, level)]
        if len(spans) > 1:
            blocks.append("Each interval holds on its own, so among many of them one may miss 0 by chance.")
            caption = "A dot is an estimate, and a line its interval. The dotted line marks the start."
            blocks.append(Plot(partial(draw_timeline, timeline, scale, period.many, level), caption))
        which = "" if len(audit.effects) == 1 else f", {effect.name}"
        yield Section(f"By time since deployment{which}", blocks)


def _subgroup_sections(audit: RolloutAudit) -> Iterator[Section]:
    if audit.subgroups is None:
        return
    level = audit.setting.level
    groups = audit.subgroups.assign(group=audit.subgroups["group"].map(audit.labels.group))
    blocks: list[Block] = ["Each verdict allows for the number of groups, and each interval holds on its own."]
    shown = groups.drop(columns="reason").assign(n=[f"{each:,.0f}" for each in groups["n"]])
    shown = shown.rename(columns={"n": "rows" if audit.setting.weight is None else "people"})
    if audit.missed is None:
        scales = {"outcome_change": scale_of(audit, audit.effects[0])}
        blocks.append(_table(shown, scales["outcome_change"], level))
    else:
        scales = {"missed": Scale(MISSED, 0), "needless": Scale(NEEDLESS, 0)}
        changes = [column for key in scales for column in columns_of(key)]
        blocks += ["Both errors' changes are in points.", readable(shown, changes=changes)]
    partial_groups = groups.dropna(subset="reason")
    if len(partial_groups):
        blocks.append([f"{row.group}: {row.reason}" for row in partial_groups.itertuples()])
    known = groups[groups["verdict"] != "unidentified"]
    for key, scale in scales.items() if len(known) > 1 else ():
        rows = known[["group", *columns_of(key)]].set_axis(["group", *columns_of("outcome_change")], axis=1)
        blocks.append(changes_plot(rows, scale))
    yield Section(f"By {audit._by}", blocks)


def _table(rows: pd.DataFrame, scale: Scale, level: float) -> pd.DataFrame:
    """With the change and its interval in the page's unit."""
    ends = {end: f"{share_text(level)} {end}" for end in ("low", "high")}
    return scale.table(rows, columns_of("outcome_change")).rename(columns={"outcome change": "change", **ends})
