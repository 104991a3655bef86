"""The answer and the findings of a rollout, as sentences."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

import pandas as pd

from audits.checks import named
from audits.outcomes.wording import Scale
from audits.rollout.effects import LOSS, MISSED, NEEDLESS, Effect
from audits.rollout.overruling import Bounds
from audits.rollout.result import RolloutAudit
from scm.estimate import Estimate
from scm.report.numbers import decimals_for, ends, exact, fixed, in_points, points, share_text

_PROVISOS = {
    "series": ", if nothing else changed at that time",
    "staggered": ", if the {clusters} would otherwise have moved together",
    "parallel": ", if the arms were otherwise alike",
}


def scale_of(audit: RolloutAudit, effect: Effect) -> Scale:
    """How this outcome is spoken of."""
    decimals = decimals_for(effect.change.high - effect.change.low)
    return Scale(audit._name_of(effect), effect.good, not effect.is_rate, decimals=decimals)


def answer(audit: RolloutAudit) -> str:
    """The verdict, and the changes that it rests on."""
    model = audit.naming.given_for(audit.setting.deployed) or "the model"
    changes = f"{model} changed {_changes(audit)}."
    proviso = "" if audit.setting.randomised else _PROVISOS[audit.design].format(clusters=audit._cluster.many)
    if audit.withheld_by and audit.verdict == "harmful":
        return f"Harmful at face value, but {named(audit.withheld_by)} failed: {changes}"
    if audit.withheld_by:
        return f"Inconclusive, because {named(audit.withheld_by)} failed. At face value, {changes}"
    if audit.verdict != "inconclusive":
        return " ".join([f"{audit.verdict.capitalize()}{proviso}: {changes}", *_overturning(audit)])
    if any(effect.direction for effect in audit.effects):
        if proviso:
            changes = f"{changes.removesuffix('.')}{proviso}."
        return f"Inconclusive, since it depends on what each error costs: {changes}"
    return f"Inconclusive: {changes} Neither harm nor benefit can be excluded."


def _changes(audit: RolloutAudit) -> str:
    first = audit.effects[0]
    scale = scale_of(audit, first)
    if audit.missed is None or audit.needless is None:
        return f"{scale.name} by {scale.change(first.change)}"
    errors = f"{MISSED} by {points(audit.missed)} and {NEEDLESS} by {points(audit.needless)}"
    if audit.setting.cost is not None:
        loss = f"{LOSS} for each person by {scale.change(first.change)} needless interventions"
        return f"{loss}, if a missed case costs {exact(audit.setting.cost)} of them. It changed {errors}"
    if audit.verdict == "harmful" and audit.outcome_change is not None:
        return f"{errors}, and the recorded rate of {audit._outcome} by {points(audit.outcome_change)}"
    return errors


def _overturning(audit: RolloutAudit) -> Iterator[str]:
    unit = audit._period.one
    clusters = audit._cluster.many
    for effect in audit.effects:
        if effect.overturning_drift is None:
            continue
        size = _drift(effect.overturning_drift, effect)
        if len(audit.effects) > 1:
            size += f" in {effect.name}"
        causes = {
            "parallel": f"A difference of {size} between the arms, from any other cause,",
            "series": f"A drift of {size} each {unit} from the earlier trend, from another cause since the start,",
            "staggered": f"A drift of {size} each {unit}, in the first {clusters} to get the model against the last,",
        }
        if effect.direction:
            yield f"{causes[audit.design]} would overturn this change."
        else:
            hidden = "harm" if (effect.overturning_drift > 0) == bool(effect.good) else "benefit"
            yield f"{causes[audit.design]} would be hiding a clear {hidden}."


def _drift(size: float, effect: Effect) -> str:
    shown = 100 * size if effect.is_rate else size
    return fixed(shown, f"+.{max(decimals_for(abs(shown)) - 1, 0)}f") + (" points" if effect.is_rate else "")


def findings(audit: RolloutAudit) -> Iterator[str]:
    """The levels of the outcomes, any drift, and what it says of the model alone."""
    for effect in audit.effects:
        scale = scale_of(audit, effect)
        if effect.with_model is not None:
            levels = (effect.with_model, effect.with_model - effect.change.value)
            seen, expected = (scale.mean(Estimate.exact(each)) for each in levels)
            yield f"With the model, {scale.measure} was {seen}. Without it, it would have been about {expected}."
        if effect.timeline.drift is not None and not audit.setting.randomised:
            drift = effect.timeline.drift.at(audit.setting.level)
            fine = replace(scale, decimals=decimals_for(drift.high - drift.low))
            what = f"the first {audit._cluster.many} to get the model drifted from the last in {scale.outcome}"
            if audit.design == "series":
                what = f"the trend in {scale.outcome} changed from the first half to the second"
            yield f"Before the start, {what} by {fine.change(drift)} each {audit._period.one}."
    if audit.verdict == "inconclusive" or audit.withheld_by:
        yield from _overturning(audit)
    if audit.setting.decision is not None:
        yield _recorded(audit)
    if audit.advice_alone is not None:
        missed, needless = (_bounded(each, audit) for each in (audit.advice_alone.missed, audit.advice_alone.needless))
        changes = f"{MISSED} by {missed}, and {NEEDLESS} by {needless}"
        yield f"Against the person alone, the model alone would change {changes}."
        yield "Those two are ranges, since the model would leave alone some whose outcome was hidden by stepping in."


def _recorded(audit: RolloutAudit) -> str:
    name = audit._outcome
    if audit.outcome_change is None:
        return f"Where someone stepped in, the outcome ({name}) is often not recorded, so no change in it is given."
    change = points(audit.outcome_change)
    return f"As recorded for everyone, whatever the decision, the rate of {name} changed by {change}."


def _bounded(bounds: Bounds, audit: RolloutAudit) -> str:
    def style(value: float) -> str:
        return in_points(value, "+.1f")

    chance = f"{share_text(audit.setting.level)}: {ends(*bounds.interval, style)}"
    return f"{ends(bounds.low, bounds.high, style)} points ({chance})"


def cost_lines(costs: pd.DataFrame) -> list[str]:
    """A sentence for each range of costs in which the same arrangements could be best."""
    lines = []
    for names, group in groupby(costs.to_dict("records"), key=lambda row: row["could_be_best"]):
        rows = list(group)
        start = f"At a cost from {exact(rows[0]['low'])} to {exact(rows[-1]['high'])}"
        if len(names) == 1:
            lines.append(f"{start}, the {names[0]} is best.")
        elif len(names) == 2:
            lines.append(f"{start}, the data cannot choose between the {names[0]} and the {names[1]}.")
        else:
            lines.append(f"{start}, the data cannot choose among all three.")
    return lines
