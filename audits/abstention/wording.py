"""The sentences and tables that the summary and the page share."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import pandas as pd

from audits.abstention.comparison import RULES
from audits.abstention.explanation import CONFIDENCES
from scm.estimate import Estimate
from scm.report import text_table

if TYPE_CHECKING:
    from audits.abstention.result import AbstentionAudit

FIGURES = {
    "base_accuracy": "accuracy on all rows",
    "rejection_rate": "rows rejected",
    "nonrejected_accuracy": "accuracy on accepted rows",
    "error_rate": "rows accepted and wrong",
    "classification_quality": "classification quality",
    "rejection_quality": "rejection quality",
    "counterfactual_rate": "rows with a counterfactual",
}
LIMITS = (
    "The intervals hold for new rows drawn like these, with this classifier and threshold. A counterfactual says what "
    "would change the classifier's answer, not the outcome. Whether rejecting helps anyone depends on who decides the "
    "rejected rows: `causal-harm audit deferral` measures that."
)


def answer(audit: AbstentionAudit) -> str:
    figures = audit.figures
    base = f"The classifier is right about {audit.target} in {_percent(figures['base_accuracy'])} of the test rows."
    if not audit.policy.feasible:
        return f"{base} {audit.policy.reason}"
    rule = f"Rejecting when the {CONFIDENCES[audit.model.rank_by]} is below {audit.policy.threshold:.3g}"
    if audit.policy.threshold == 0:
        return f"{base} On the tuning rows no threshold did better than rejecting nothing."
    if figures["rejection_rate"].value == 1:
        return f"{base} {rule} rejects them all."
    return (
        f"{base} {rule} leaves {figures['rejection_rate'].value:.1%} of them unanswered, "
        f"and it is right in {_percent(figures['nonrejected_accuracy'])} of the others."
    )


def rows_used(audit: AbstentionAudit) -> str:
    tested, tuned = len(audit.decisions), audit.policy.n
    fitted = f"{audit.n_fitting:,} fitted the classifier, " if audit.n_fitting else ""
    text = f"Of {audit.n_rows:,} rows, {fitted}{tuned:,} tuned the threshold and {tested:,} others tested it."
    if audit.model.group_identical:
        text += " Rows with identical features stayed together."
    if unused := audit.n_rows - audit.n_fitting - tuned - tested:
        enough = max(audit.n_held_out, audit.n_rows - audit.n_fitting - audit.n_held_out)
        text += f" To save time, {unused:,} held-out rows went unused; --max-rows {enough} uses them all."
    return text + ("" if audit.n_fitting else " The classifier is assumed to have seen none of these rows.")


def warnings(audit: AbstentionAudit) -> list[str]:
    limits = {"rejection_rate": audit.policy.max_rejection, "error_rate": audit.policy.max_error}
    return [
        f"The limit of {limit * 100:g}% on {FIGURES[name]} held on the tuning rows, but the test rows show "
        f"{_percent(audit.figures[name])}."
        for name, limit in limits.items()
        if name in audit.figures and audit.figures[name].value >= limit
    ] + list(audit.notes)


def figure_table(audit: AbstentionAudit) -> pd.DataFrame:
    figures = {words: audit.figures[name] for name, words in FIGURES.items() if name in audit.figures}
    return pd.DataFrame(
        {"on the test rows": words, "value": _number(each.value), "95% interval": _interval(each)}
        for words, each in figures.items()
    )


def comparison_table(audit: AbstentionAudit) -> pd.DataFrame:
    """Each rule at 40% rejection and at the policy's own rate, and its area."""
    own = float(audit.figures.get("rejection_rate", 0))
    rates = {f"accuracy at {rate:.0%} rejected": rate for rate in sorted({0.4, own}) if 0 < rate < 1}
    curves, areas = audit.curves(list(rates.values())), audit.comparison.areas
    return pd.DataFrame(
        {
            "reject by": words,
            **dict(zip(rates, map(_number, curves[name]), strict=True)),
            "area (95% interval)": f"{_number(areas[name].value)} ({_interval(areas[name])})",
        }
        for name, words in RULES.items()
    )


def summary(audit: AbstentionAudit) -> str:
    area = (
        "The area under the risk-coverage curve is the error rate averaged over all rejection rates; lower is better."
    )
    paragraphs = [
        answer(audit),
        text_table(figure_table(audit)),
        text_table(comparison_table(audit)),
        " ".join([area, *audit.comparison.sentences()]),
        str(audit.examples(1)[0]),
        *warnings(audit),
        rows_used(audit),
        LIMITS,
    ]
    return "\n\n".join(paragraphs)


def _percent(share: Estimate) -> str:
    return f"{share.value:.1%} (95%: {share.low:.1%} to {share.high:.1%})"


def _number(value: float) -> str:
    return "undefined" if math.isnan(value) else "infinite" if math.isinf(value) else f"{value:.3f}"


def _interval(estimate: Estimate) -> str:
    return f"{_number(estimate.low)} to {_number(estimate.high)}"
