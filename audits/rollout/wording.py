"""The sentences of a rollout's summary and page."""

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
from scm.report import Brief
from scm.report.numbers import counted, decimals_for, ends, fixed, in_points, points, share_text

_PROVISOS = {
    "series": ", if nothing else changed at that time",
    "staggered": ", if clusters would otherwise have moved together",
    "parallel": ", if the arms were otherwise alike",
}


def scale_of(effect: Effect) -> Scale:
    """How this outcome is spoken of."""
    decimals = decimals_for(effect.change.high - effect.change.low)
    return Scale(effect.name, effect.good, not effect.is_rate, decimals=decimals)


def unit_of(audit: RolloutAudit) -> str:
    """The name of one period."""
    return audit.shape.unit or "period"


def answer(audit: RolloutAudit) -> str:
    """The verdict, and the changes that it rests on."""
    changes = f"the model changed {_changes(audit)}."
    proviso = "" if audit.setting.randomised else _PROVISOS[audit.design]
    if audit.withheld_by and audit.verdict == "harmful":
        return f"Harmful at face value, but {named(audit.withheld_by)} failed: {changes}"
    if audit.withheld_by:
        return f"Inconclusive, because {named(audit.withheld_by)} failed. At face value, {changes}"
    if audit.verdict != "inconclusive":
        return " ".join([f"{audit.verdict.capitalize()}{proviso}: {changes}", *_overturning(audit)])
    if any(effect.direction for effect in audit.effects):
        return f"Inconclusive, since it depends on what each error costs: {changes}"
    return f"Inconclusive: {changes} Neither harm nor benefit can be excluded."


def _changes(audit: RolloutAudit) -> str:
    first = audit.effects[0]
    if audit.missed is None or audit.needless is None:
        return f"{scale_of(first).name} by {scale_of(first).change(first.change)}"
    errors = f"{MISSED} by {points(audit.missed)} and {NEEDLESS} by {points(audit.needless)}"
    if audit.setting.cost is not None:
        loss = f"{LOSS} for each person by {scale_of(first).change(first.change)} needless interventions"
        return f"{loss}, if a missed case costs {audit.setting.cost:g} of them. It changed {errors}"
    if audit.verdict == "harmful" and audit.outcome_change is not None:
        return f"{errors}, and the recorded {audit.setting.outcome} by {points(audit.outcome_change)}"
    return errors


def _overturning(audit: RolloutAudit) -> Iterator[str]:
    unit = unit_of(audit)
    for effect in audit.effects:
        if effect.overturning_drift is None:
            continue
        size = _drift(effect.overturning_drift, effect)
        if len(audit.effects) > 1:
            size += f" in {effect.name}"
        causes = {
            "parallel": f"A difference of {size} between the arms, from any other cause,",
            "series": f"A drift of {size} a {unit} from the earlier trend, beginning at the start,",
            "staggered": f"A drift of {size} a {unit}, in the first clusters to get the model against the last,",
        }
        if effect.direction:
            yield f"{causes[audit.design]} would overturn this change."
        else:
            hidden = "harm" if (effect.overturning_drift > 0) == bool(effect.good) else "benefit"
            yield f"{causes[audit.design]} would be hiding a clear {hidden}."


def _drift(size: float, effect: Effect) -> str:
    shown = 100 * size if effect.is_rate else size
    return fixed(shown, f"+.{max(decimals_for(abs(shown)) - 1, 0)}f") + (" points" if effect.is_rate else "")


def brief(audit: RolloutAudit) -> Brief:
    """What a reader needs beside the answer."""
    harm = "A worse average outcome among those for whom the model was in use."
    if audit.setting.decision is not None:
        harm = (
            "More missed cases, who were left alone and fared badly, or more needless interventions, for people who "
            "would have been fine."
        )
    compared_with = {
        "parallel": "The arm without the model.",
        "staggered": "Each cluster's own level before it had the model, moved as those still without it moved.",
        "series": "The series's course before the start, carried forward.",
    }
    return Brief(
        harm=harm, compared_with=compared_with[audit.design], rests_on=audit.assumptions[0], next_step=_next_step(audit)
    )


def _next_step(audit: RolloutAudit) -> str:
    if audit.verdict == "harmful":
        return "Pause the model, however accurate it is, and look for the cause."
    if audit.hidden_harm:
        return "Do not extend it as it stands: first find out why it does harm where the warnings say."
    if audit.verdict == "inconclusive" and any(effect.direction for effect in audit.effects):
        return "Decide how many needless interventions are as bad as one missed case, and pass that as `cost`."
    if audit.verdict == "inconclusive":
        return "Do not take this as safe. Get more data: the command causal-harm opm power says how much."
    if audit.unconfirmed is not None:
        return f"Do not deploy on this result alone. {audit.unconfirmed} Confirm it in a randomised rollout."
    if audit.warnings:
        return "Settle the warnings before you extend it, since they could overturn this."
    if not audit.setting.randomised:
        return "Judge whether such a drift is plausible. If it is not, this supports keeping the model in use."
    return "This supports keeping the model in use, for people like these. Keep watching their outcomes."


def findings(audit: RolloutAudit) -> Iterator[str]:
    """The sizes of the study, the levels of its outcomes, and what it says of the model alone."""
    yield _sizes(audit)
    sizes = audit.shape
    if sizes.n_left_out:
        yield f"Another {sizes.n_left_out:,.0f} with the model have no comparison, and are left out."
    if sizes.n_missing:
        yield f"There is no outcome for {sizes.n_missing:,.0f} who need one."
    for effect in audit.effects:
        scale = scale_of(effect)
        if effect.with_model is not None:
            levels = (effect.with_model, effect.with_model - effect.change.value)
            seen, expected = (scale.mean(Estimate.exact(each)) for each in levels)
            yield f"With the model, {scale.name} was {seen}. Without it, it would have been about {expected}."
        if effect.timeline.drift is not None and not audit.setting.randomised:
            drift = effect.timeline.drift.at(audit.setting.level)
            fine = replace(scale, decimals=decimals_for(drift.high - drift.low))
            what = "Before the start, the first clusters to get the model drifted from the last"
            if audit.design == "series":
                what = "Halfway to the start, the trend changed"
            yield f"{what} in {effect.name} by {fine.change(drift)} a {unit_of(audit)}."
    if audit.verdict == "inconclusive" or audit.withheld_by:
        yield from _overturning(audit)
    if audit.setting.decision is not None:
        yield _recorded(audit)
    if audit.advice_alone is not None:
        missed, needless = (_bounded(each, audit) for each in (audit.advice_alone.missed, audit.advice_alone.needless))
        changes = f"{MISSED} by {missed}, and {NEEDLESS} by {needless}"
        yield f"Against the person alone, the model alone would change {changes}."


def _sizes(audit: RolloutAudit) -> str:
    sizes = audit.shape
    judged = f"{sizes.n_judged:,.0f} of {sizes.n:,.0f} {'rows' if audit.setting.weight is None else 'people'}"
    if audit.design == "series":
        return f"One series of {sizes.n_periods:,} {unit_of(audit)}s. The model is judged on {judged}."
    line = "Parallel arms" if audit.design == "parallel" else f"A staggered rollout over {sizes.n_periods:,} periods"
    if sizes.within_clusters:
        line += ", compared within clusters"
    line += f", {'' if audit.setting.randomised else 'not '}randomised. The model is judged on {judged}"
    if sizes.n_clusters is None:
        return f"{line}."
    return f"{line}, in {sizes.n_deployed_clusters:,} of {counted(sizes.n_clusters, 'cluster')}."


def _recorded(audit: RolloutAudit) -> str:
    name = audit.setting.outcome
    if audit.outcome_change is None:
        return f"Where someone stepped in, {name} is often not recorded, so its own change is not given."
    return f"As recorded for everyone, whatever the decision, {name} changed by {points(audit.outcome_change)}."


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
        start = f"At a cost from {rows[0]['low']:g} to {rows[-1]['high']:g}"
        if len(names) == 1:
            lines.append(f"{start}, the {names[0]} is best.")
        elif len(names) == 2:
            lines.append(f"{start}, the data cannot choose between the {names[0]} and the {names[1]}.")
        else:
            lines.append(f"{start}, the data cannot choose among all three.")
    return lines
