"""The first box of an abstention audit: its answer, its tone and what to do."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from audits.abstention.explanation import CONFIDENCES
from audits.abstention.result import AbstentionAudit
from audits.abstention.wording import target_name, threshold_text
from audits.checks import named
from scm.report import Brief, Tone
from scm.report.audiences import sentences
from scm.report.numbers import counted, percent, with_level

_OTHER_CONFIDENCE = "`rank_by` chooses another confidence."
_DEFERRAL = "`causal-harm audit deferral` measures how people do on the unanswered rows."


class Verdict(NamedTuple):
    """The answer's first words, their tone, the next step, and the arguments with which to take it."""

    opening: str
    tone: Tone
    next_step: str
    for_analyst: Sequence[str] = ()


def abstains(audit: AbstentionAudit) -> bool:
    """Whether tuning found a threshold that rejects anything."""
    return audit.policy.feasible and audit.policy.tuning_figures["rejection_rate"] > 0


def verdict_of(audit: AbstentionAudit) -> Verdict:
    """Rejecting helps if it picks wrong answers more often than right ones."""
    if not audit.policy.feasible:
        step = "Allow more unanswered rows or more error, or use a better classifier."
        return Verdict("Not within your limits.", "bad", step, ["The limits are `max_rejection` and `max_error`."])
    if not abstains(audit):
        step = "Let the classifier answer every row, or try another kind of confidence."
        return Verdict("No.", "neutral", step, [_OTHER_CONFIDENCE])
    quality = audit.figures["rejection_quality"]
    if quality.high < 1:
        step = "Do not use this rule. Try another kind of confidence."
        return Verdict("No, it makes them less accurate.", "bad", step, [_OTHER_CONFIDENCE])
    if audit.withheld_by:
        return Verdict(f"Cannot tell, since {named(audit.withheld_by)} failed.", "caution", "Do what the warnings say.")
    if not quality.low > 1:
        opening = f"These rows cannot tell: {len(audit.decisions):,} are too few."
        return Verdict(
            opening, "caution", "Test on more rows before you rely on this rule: any gain here may be chance."
        )
    step = "Before you deploy, measure how well people decide the unanswered rows: any benefit depends on that."
    if any(audit.figures[name].low >= limit for name, limit in audit.broken_limits.items()):
        step = f"Tighten the limit that was broken. {step}"
        return Verdict("Yes, but not within your limits.", "caution", step, [_DEFERRAL])
    return Verdict("Yes.", "good", step, [_DEFERRAL])


def size(audit: AbstentionAudit) -> str:
    """The accuracy with abstaining and without."""
    figures = audit.figures
    base = f"The classifier is right on {with_level(figures['base_accuracy'])} of the test rows."
    if audit.policy.reason is not None:
        return f"{base} {sentences(audit.policy.reason)[0].strip()}"
    if not abstains(audit):
        return f"{base} On the tuning rows no threshold did better than answering every row."
    rule = (
        f"Abstaining when the {CONFIDENCES[audit.model.rank_by]} is below {threshold_text(audit)} "
        f"(tuned on {counted(audit.policy.n, 'other row')})"
    )
    if figures["rejection_rate"].value == 1:
        return f"{base} {rule} leaves them all unanswered."
    return (
        f"{base} {rule} leaves {percent(figures['rejection_rate'].value)} of them unanswered, "
        f"and it is right on {with_level(figures['nonrejected_accuracy'])} of the others."
    )


def brief(audit: AbstentionAudit, verdict: Verdict) -> Brief:
    unsure = "a small change to the row would alter its answer. The size of that change is the counterfactual distance"
    if audit.model.rank_by != "distance":
        unsure = f"its {CONFIDENCES[audit.model.rank_by]} is low"
    return Brief(
        tested=f"A classifier that predicts {target_name(audit)}, and gives no answer when {unsure}.",
        compared_with="The same classifier answering every row.",
        who=_who(audit),
        harm="A row that gets a wrong answer. An unanswered row is left to someone else.",
        accuracy=_accuracy(audit),
        data=f"{len(audit.decisions):,} test rows, of {audit.n_rows:,} rows in all.",
        rests_on="New rows being like the test rows.",
        next_step=verdict.next_step,
    )


def _who(audit: AbstentionAudit) -> str:
    wrong = ~audit.decisions["correct"].to_numpy()
    if not wrong.any():
        return "No test row gets a wrong answer, which does not show that no new row will."
    if not abstains(audit):
        return f"The {counted(int(wrong.sum()), 'test row')} that the classifier answers wrongly."
    missed = int((wrong & ~audit.decisions["rejected"].to_numpy()).sum())
    return f"Test rows that get a wrong answer: {missed:,}, against {wrong.sum():,} without abstaining."


def _accuracy(audit: AbstentionAudit) -> str:
    """What the accuracy on answered rows leaves out."""
    if not abstains(audit):
        return ""
    rejected = audit.decisions[audit.decisions["rejected"]]
    if rejected.empty:
        return ""
    return (
        f"Accuracy on answered rows leaves out the {counted(len(rejected), 'unanswered row')}, of which the "
        f"classifier would have got {rejected['correct'].sum():,} right."
    )
