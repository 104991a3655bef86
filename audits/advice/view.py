"""What an advice audit says."""

from __future__ import annotations

import math
from functools import partial

import pandas as pd

from audits.advice.effects import Effects
from audits.advice.plots import bounds_beside_harm, effects_of_parts, harm_along_threshold
from audits.advice.result import AdviceAudit
from audits.advice.verdict import answer, brief, threshold_text, tone
from scm.estimate import Estimate
from scm.report import Block, Plot, Report, Section
from scm.report.numbers import in_points, percent, ranged, span
from scm.result import plot_of, view_of

MOST_PLOTTED = 20
TERMS = {
    "benefit": "An answer that would have been wrong without the advice, and is right with it.",
    "bounds": "The least and the most harm that fit the data. More rows of the same kind would not narrow them.",
    "pairing": "Having two answers from one person to one case: one before the advice, and one after.",
    "model's confidence": "How sure the model is of its advice, on the scale of the table's column.",
}

plot_of.register(AdviceAudit, bounds_beside_harm)


@view_of.register(AdviceAudit)
def view(audit: AdviceAudit) -> Report:
    sections = [
        _thresholds(audit),
        _split("By whether the advice was right", "advice", audit.by_advice),
        _split(f"By {audit.columns.by}", "group", audit.by_group),
        _split("By the model's confidence", "confidence", audit.by_confidence),
        _bounds(audit),
        _monotonicity(audit),
        Section("The study", [_size(audit)]),
    ]
    return Report(
        title="Does the advice spoil answers that would have been right?",
        answer=answer(audit),
        tone=tone(audit),
        brief=brief(audit),
        warnings=audit.warnings,
        sections=[section for section in sections if section is not None],
        assumptions=audit.assumptions,
        notes=audit.notes,
        terms=TERMS,
    )


def _split(heading: str, kind: str, parts: dict[str, Effects]) -> Section | None:
    if not parts:
        return None
    rows = []
    for name, effects in parts.items():
        row = {kind: name, "answers": f"{effects.n:,}"}
        row["right alone"] = percent(effects.accuracy_before)
        row["with advice"] = percent(effects.accuracy_after)
        if effects.harm is None:
            row["change in points (95%)"] = _points(effects.accuracy_change)
        else:
            row["harm (95%)"] = ranged(effects.harm, ".1%")
            row["benefit (95%)"] = ranged(effects.benefit, ".1%")
        rows.append(row)
    blocks: list[Block] = [pd.DataFrame(rows)]
    if kind != "advice" and len(parts) <= MOST_PLOTTED:
        caption = "Each interval stands alone, so among many parts some will differ by chance."
        blocks.append(Plot(partial(effects_of_parts, parts), caption, size=(8.0, 1.3 + 0.4 * len(parts))))
    return Section(heading, blocks)


def _thresholds(audit: AdviceAudit) -> Section | None:
    certificate = audit.certificate
    if certificate is None or audit.withheld_by:
        return None
    lowest = audit.at().iloc[0]
    rules = {"always" if lowest["shown"] == 1 else "at any confidence": float(lowest["threshold"])}
    named = {"lowest certified": audit.lowest_threshold}
    if audit.best_threshold is not None and audit.by_confidence:
        named["most accurate"] = audit.best_threshold
    for name, threshold in named.items():
        if lowest["threshold"] < threshold < math.inf:
            rules[f"from {threshold_text(audit, threshold)} ({name})"] = threshold
    rules["never"] = math.inf
    curve = audit.at(list(rules.values()))
    table = pd.DataFrame({"show advice": list(rules)})
    table["cases shown"] = curve["shown"].map(percent)
    table["accuracy"] = curve["accuracy"].map(percent)
    table["harm" if audit.paired else "harm at most"] = curve["harm"].map(percent)
    table["certified"] = curve["certified"]
    caption = "Raising the threshold withholds advice, and with it both its harm and its benefit."
    blocks: list[Block] = [table, Plot(partial(harm_along_threshold, audit), caption, size=(8.0, 3.8))]
    if not audit.paired:
        blocks.append("Without the pairing, every wrong answer given with advice is counted as possible harm.")
    if certificate:
        blocks.append(certificate.guarantee)
    return Section("When advice may be shown", blocks)


def _bounds(audit: AdviceAudit) -> Section:
    rows = []
    for bounds in audit.bounds.values():
        row = {"assuming": bounds.assumes, "harm": span(bounds.low, bounds.high)}
        row["with chance (95%)"] = span(*bounds.interval)
        if audit.harm is not None:
            row["against the observed harm"] = _miss(bounds.miss(audit.harm.value))
        rows.append(row)
    plot = Plot(audit.plot, "An assumption narrows the bounds, whether it is true or not.", size=(8.0, 3.8))
    if audit.harm is None:
        lead = "The rows that assume nothing are the finding. This study cannot check the other assumptions."
        return Section("What further assumptions would give", [lead, pd.DataFrame(rows), plot])
    lead = (
        "A study that showed each case one way only would have had just the accuracies, and from them these bounds. "
        f"The pairing shows a harm of {percent(audit.harm.value)}."
    )
    return Section("Without the pairing", [lead, pd.DataFrame(rows), plot])


def _monotonicity(audit: AdviceAudit) -> Section | None:
    if not audit.monotonicity:
        return None
    rows = []
    for test in audit.monotonicity.values():
        evidence = f"accuracy changed by {_points(test.estimate)} points"
        if test.violations is not None:
            evidence = f"broken by {test.violations:,} of {test.n:,} answers, or {ranged(test.estimate, '.1%')}"
        rows.append((test.claim, "refuted" if test.refuted else "not refuted", evidence))
    blocks: list[Block] = [pd.DataFrame(rows, columns=["claim", "verdict", "evidence"])]
    if audit.paired:
        blocks.append("One answer refutes a claim about every answer, even if it was a slip, so look at the share too.")
    return Section("Common assumptions, tested", blocks)


def _size(audit: AdviceAudit) -> str:
    counts = {"people": audit.n_people, "items": audit.n_items}
    known = {kind: count for kind, count in counts.items() if count is not None and count > 1}
    text = f"There are {audit.overall.n:,} {'pairs of answers' if audit.paired else 'answers'}"
    if not known:
        return f"{text}."
    sizes = " and ".join(f"{count:,} {kind}" for kind, count in known.items())
    return f"{text}, from {sizes}. The intervals allow for how {' and '.join(known)} differ."


def _miss(miss: float) -> str:
    if miss == 0:
        return "holds it"
    return f"{in_points(abs(miss), '.2f')} points too {'high' if miss > 0 else 'low'}"


def _points(change: Estimate) -> str:
    return ranged(change, partial(in_points, style="+.1f"))
