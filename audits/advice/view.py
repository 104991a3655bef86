"""What an advice audit says."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

import pandas as pd

from audits.advice.effects import Effects
from audits.advice.pictures import effects_of_parts, harm_along_threshold, has_dots
from audits.advice.result import AdviceAudit
from audits.advice.rule import advised, confidence_name, highest_refused, reasons, shows_all, threshold_text
from audits.advice.verdict import answer, band_name, brief, for_analyst, group_name, tone
from scm.estimate import Estimate
from scm.report import Block, Plot, Report, Section
from scm.report.numbers import in_points, percent, ranged, span
from scm.result import view_of

MOST_PLOTTED = 20
TERMS = {
    "benefit": "An answer that would have been wrong without the advice, and is right with it.",
    "bounds": "The least and the most harm that fit the data. More rows of the same kind would not narrow them.",
    "pairing": "Having two answers from one person to one case: one before the advice, and one after.",
    "model's confidence": "How sure the model is of its advice, in the data's own units, such as 0 to 100.",
    "threshold": "The lowest confidence at which advice is shown.",
    "calibration set": "The study on which a threshold was certified.",
    "refuted": "Contradicted by these answers. A claim that is not refuted may still be false.",
}


@view_of.register(AdviceAudit)
def view(audit: AdviceAudit) -> Report:
    by = audit.naming(audit.columns.by or "")
    sections = [
        _thresholds(audit),
        _split("By whether the advice was right", "advice", audit.by_advice, plotted=False),
        _split(f"By {by}", "group", audit.by_group, partial(group_name, audit)),
        _split(f"By {confidence_name(audit)}", "confidence", audit.by_confidence, band_name),
        _bounds(audit),
        _monotonicity(audit),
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
        for_analyst=for_analyst(audit),
    )


def _split(
    heading: str, kind: str, parts: dict[str, Effects], called: Callable[[str], str] = str, *, plotted: bool = True
) -> Section | None:
    if not parts:
        return None
    rows = []
    for name, effects in parts.items():
        row = {kind: called(name), "answers": f"{effects.n:,}"}
        row["right alone"] = percent(effects.accuracy_before)
        row["with advice"] = percent(effects.accuracy_after)
        if effects.harm is None:
            row["change in points (95%)"] = _points(effects.accuracy_change)
        else:
            row["harm (95%)"] = ranged(effects.harm, ".1%")
            row["benefit (95%)"] = ranged(effects.benefit, ".1%")
        rows.append(row)
    blocks: list[Block] = [pd.DataFrame(rows)]
    known = sum(effects.accuracy_change.n > 0 for effects in parts.values())
    if plotted and known > 1 and len(parts) <= MOST_PLOTTED:
        caption = "Lines are 95% intervals. Each stands alone, so among many parts some will differ by chance."
        blocks.append(
            Plot(partial(effects_of_parts, parts, called=called), caption, size=(8.0, 1.3 + 0.4 * len(parts)))
        )
    return Section(heading, blocks)


def _thresholds(audit: AdviceAudit) -> Section | None:
    certificate = audit.certificate
    if certificate is None or audit.withheld_by:
        return None
    blocks: list[Block] = [_rule_table(audit), reasons(audit, certificate)]
    if audit._levels.size > 1:
        caption = "Raising the threshold withholds advice, and with it both its harm and its benefit."
        if has_dots(audit):
            caption += " Each dot is a confidence that occurs in the data."
        blocks.append(Plot(partial(harm_along_threshold, audit), caption, size=(8.0, 4.2)))
    if not audit.paired:
        blocks.append(
            "Without the pairing, every wrong answer given with advice is counted as possible harm. So this figure "
            "can differ from the upper bound at the top of the page, which also uses the answers without advice."
        )
    if certificate:
        blocks.append(certificate.guarantee)
    return Section("When advice may be shown", blocks)


def _rule_table(audit: AdviceAudit) -> pd.DataFrame:
    """Always and never, the advised rule, and the rules on each side of where certification starts."""
    first = float(audit._levels[0])
    lowest = audit.lowest_threshold
    chosen = advised(audit)
    thresholds = sorted(each for each in {first, highest_refused(audit), lowest, chosen, math.inf} if each is not None)
    names = []
    for threshold in thresholds:
        if threshold == math.inf:
            name = "never"
        elif threshold == first:
            name = "always" if shows_all(audit) else "at any confidence"
        else:
            name = f"from {threshold_text(audit, threshold)}"
        if threshold == chosen:
            name += " (advised)"
        elif first < threshold == lowest < math.inf:
            name += " (lowest certified)" if chosen is None else " (lowest certified, but no more accurate)"
        names.append(name)
    curve = audit.at(thresholds)
    table = pd.DataFrame({"show advice": names})
    table["cases shown"] = curve["shown"].map(percent)
    table["accuracy"] = curve["accuracy"].map(percent)
    table["harm" if audit.paired else "harm at most"] = curve["harm"].map(percent)
    table["certified"] = [*("yes" if each else "no" for each in curve["certified"][:-1]), "not needed"]
    return table


def _bounds(audit: AdviceAudit) -> Section:
    rows = []
    for bounds in audit.bounds.values():
        row = {"assuming": bounds.assumes, "harm": span(bounds.low, bounds.high)}
        row["with chance (95%)"] = span(*bounds.interval)
        if audit.harm is not None:
            row["against the observed harm"] = _miss(bounds.miss(audit.harm.value))
        rows.append(row)
    plot = Plot(audit.plot, "An assumption narrows the bounds, whether it is true or not.", size=(8.0, 3.6))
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


def _miss(miss: float) -> str:
    if miss == 0:
        return "holds it"
    return f"{in_points(abs(miss), '.2f')} points too {'high' if miss > 0 else 'low'}"


def _points(change: Estimate) -> str:
    return ranged(change, partial(in_points, style="+.1f"))
