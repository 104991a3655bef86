"""The page of an abstention audit."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from audits.abstention import plots, wording
from audits.abstention.explanation import Explanation
from scm.report import Plot, Report, Section

if TYPE_CHECKING:
    from audits.abstention.result import AbstentionAudit

DEFINITIONS = (
    "Classification quality is the share of rows that are either accepted and right or rejected and wrong. Rejection "
    "quality is how many times as often a wrong answer is rejected as a right one: 1 is no better than chance."
)
CURVES = (
    "Each rule rejects its least confident rows first. The area under the risk-coverage curve is the error rate on "
    "accepted rows, averaged over all rejection rates: lower is better. Differences are measured on the same rows."
)
EXAMPLES = (
    "These test rows are spread evenly over the confidence. Each change was put to the classifier and gave the answer "
    "shown. A rule describes the classifier near its row only. Distance counts a number in standard deviations, and "
    "another category as 1."
)


def report(audit: AbstentionAudit) -> Report:
    curves = Plot(audit.plot, "Accuracy against rejection rate, on the test rows.")
    outcomes = Plot(
        partial(plots.confidence_by_outcome, audit),
        "The further the wrong answers lie above the right ones, the better the confidence tells them apart.",
        size=(8.0, 3.6),
    )
    comparison = [CURVES, curves, wording.comparison_table(audit), *audit.comparison.sentences()]
    examples = [block for each in audit.examples() for block in _example(each)]
    return Report(
        title=f"Abstention audit: {audit.target}",
        answer=wording.answer(audit),
        warnings=wording.warnings(audit),
        sections=[
            Section("What abstaining does", [wording.figure_table(audit), DEFINITIONS, outcomes]),
            Section("Beside the top score and random rejection", comparison),
            Section("Sample explanations", [EXAMPLES, *examples]),
            Section(
                "How this was measured", [wording.rows_used(audit), _policy(audit), wording.LIMITS.replace("`", "")]
            ),
        ],
    )


def _example(explanation: Explanation) -> list[str | list[str]]:
    entries = [f"Why: {explanation.reason}", f"Rule: {explanation.rule}"]
    entries += [f"It would answer {counterfactual}" for counterfactual in explanation.counterfactuals]
    return [f"Row {explanation.row}. {explanation.decision}", entries]


def _policy(audit: AbstentionAudit) -> str:
    policy, frozen = audit.policy, ", ".join(map(str, audit.model.frozen or ()))
    return (
        f"The {policy.search} search sought the best {wording.FIGURES[policy.metric]}, with less than "
        f"{policy.max_rejection * 100:g}% of the tuning rows rejected and less than {policy.max_error * 100:g}% "
        "accepted and wrong." + (f" Counterfactuals could not change {frozen}." if frozen else "")
    )
