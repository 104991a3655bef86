"""What an advice audit says, and its pictures."""

from __future__ import annotations

import math
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from audits.advice.effects import Effects
from audits.advice.result import AdviceAudit
from audits.advice.verdict import answer, brief, threshold_text, tone
from scm.estimate import Estimate
from scm.report import Block, Plot, Report, Section
from scm.report.numbers import in_points, percent, ranged, span
from scm.report.plotting import HARM, MAIN, MUTED, SAFE, axes
from scm.result import plot_of, view_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_PLOTTED = 20
TERMS = {
    "benefit": "An answer that would have been wrong without the advice, and is right with it.",
    "bounds": "The least and the most harm that fit the data. More rows of the same kind would not narrow them.",
    "pairing": "Having two answers from one person to one case: one before the advice, and one after.",
    "model's confidence": "How sure the model is of its advice, on the scale of the table's column.",
}

SHORT_NAMES = {
    "none": "no assumption",
    "none_by_advice": "none, split by advice",
    "right_advice_never_harms": "right advice never harms",
    "advice_decides_direction": "and wrong never helps",
    "one_direction": "one direction only",
    "independent": "independent answers",
}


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


@plot_of.register(AdviceAudit)
def bounds_beside_harm(audit: AdviceAudit, ax: Axes | None = None) -> Axes:
    """What each assumption says of harm without the pairing, and the harm that the pairing shows."""
    ax = axes(ax)
    places = np.arange(len(audit.bounds))
    lows = 100 * np.array([each.low for each in audit.bounds.values()])
    highs = 100 * np.array([each.high for each in audit.bounds.values()])
    intervals = 100 * np.array([each.interval for each in audit.bounds.values()])
    ax.hlines(places, intervals[:, 0], intervals[:, 1], color=MUTED, linewidth=1.2, label="with chance, 95%")
    ax.hlines(places, lows, highs, color=MAIN, linewidth=6, label="bounds without the pairing")
    ax.plot([*lows, *highs], [*places, *places], "|", color=MAIN, markersize=12, markeredgewidth=2)
    if audit.harm is not None:
        ax.axvline(100 * audit.harm.value, color=HARM, label="observed harm, 95%")
        ax.axvspan(100 * audit.harm.low, 100 * audit.harm.high, color=HARM, alpha=0.15, linewidth=0)
    ax.set_yticks(places, [SHORT_NAMES[name] for name in audit.bounds])
    ax.set(xlabel="harm (% of answers)", ylim=(len(places) - 0.4, -1.8))
    ax.legend(frameon=False, loc="upper right", fontsize="small")
    return ax


def effects_of_parts(parts: dict[str, Effects], ax: Axes) -> None:
    """Harm and benefit in each part or, without the pairing, the change in accuracy."""
    effects = list(parts.values())
    if effects[0].harm is None:
        _dots(ax, [each.accuracy_change for each in effects], 0.0, MAIN, "change, 95%")
        ax.axvline(0, color=MUTED, linewidth=0.8)
        ax.set_xlabel("change in accuracy (points)")
    else:
        _dots(ax, [each.harm for each in effects], -0.12, HARM, "harm, 95%")
        _dots(ax, [each.benefit for each in effects], 0.12, SAFE, "benefit, 95%")
        ax.set(xlabel="% of that part's answers", xlim=(0, None))
    ax.set_yticks(range(len(parts)), [name.replace("$", r"\$") for name in parts])
    ax.set_ylim(len(parts) - 0.5, -0.5)
    ax.legend(frameon=False, loc="lower left", bbox_to_anchor=(0, 1), ncols=2)


def harm_along_threshold(audit: AdviceAudit, ax: Axes) -> None:
    curve = audit.at()
    thresholds = curve["threshold"].to_numpy()
    name = "harm" if audit.paired else "most possible harm"
    ax.step(thresholds, 100 * curve["harm"], where="pre", color=HARM, label=name)
    gain = 100 * (curve["accuracy"] - audit.accuracy_before)
    ax.step(thresholds, gain, where="pre", color=MAIN, label="gain in accuracy")
    certificate = audit.certificate
    if certificate is not None:
        ax.axhline(100 * certificate.alpha, color=MUTED, linestyle="--", label="alpha")
        if certificate.low is not None and certificate.low < thresholds[-1]:
            ax.axvspan(max(certificate.low, thresholds[0]), thresholds[-1], color=SAFE, alpha=0.12, label="certified")
    ax.set(xlabel="advice is shown from this confidence up", ylabel="% of all answers")
    ax.legend(frameon=False)


def _dots(ax: Axes, estimates: list[Estimate | None], offset: float, colour: str, label: str) -> None:
    known = [(place, each) for place, each in enumerate(estimates) if each is not None and each.n]
    places = [place + offset for place, _ in known]
    ax.hlines(places, [100 * each.low for _, each in known], [100 * each.high for _, each in known], color=colour)
    ax.plot([100 * each.value for _, each in known], places, "o", color=colour, label=label)
