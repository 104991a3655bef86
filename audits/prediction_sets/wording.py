"""The prediction-set audit in plain words."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from audits.inference.certificates import rounded_up
from audits.prediction_sets.certify import ASSUMPTIONS
from scm.report import text_table

if TYPE_CHECKING:
    from audits.prediction_sets.result import SetAudit

HARM = "Harm is a case that a person gets right alone and would get wrong with the set."
VIOLATIONS = {
    "counterfactual": "share of people, right alone and shown a narrowed set with the label, who then go wrong",
    "interventional": "fall in the chance of a right answer with a narrowed set that holds the label",
}


def answer(audit: SetAudit) -> str:
    certificate = audit.certificate
    if audit.best_threshold is None:
        return repr(certificate)
    best = audit.at(audit.best_threshold).iloc[0]
    harm = "harm" if audit.target.assume == "counterfactual" else "harm at most"
    return (
        f"Thresholds from {certificate.range_text()} keep harm at most {certificate.alpha:g}, under "
        f"{audit.target.assume} monotonicity.\nThe most accurate of them is {threshold_text(audit)}: predicted "
        f"accuracy {best['accuracy']:.3f}, {harm} {best[audit.target.column]:.4f}, {best['set_size']:.2f} labels a set."
    )


def threshold_text(audit: SetAudit) -> str:
    """The best threshold in as few digits as give the same sets, and stay certified."""
    assert audit.best_threshold is not None
    points = np.append(audit.curves.breakpoints(), np.nextafter(audit.certificate.high or 0, np.inf))
    return rounded_up(audit.best_threshold, points[points > audit.best_threshold].min())


def assumes(audit: SetAudit) -> str:
    extra = ", and an instance's answers are independent" if audit.target.column.endswith("one_out") else ""
    return (
        f"Assumes {ASSUMPTIONS[audit.target.assume]}. Also that people answer from within the set, that the labels "
        f"are true, and that new instances and people are drawn like these{extra}."
    )


def data_line(audit: SetAudit) -> str:
    data = audit.curves.data
    aside = len(data) - audit.certificate.n
    return (
        f"{len(data):,} instances, {len(data.classes):,} classes, {len(data.answers):,} unaided answers. "
        f"Accuracy alone: people {audit.human_accuracy:.4f}, classifier {audit.classifier_accuracy:.4f}. "
        f"Sets: {audit.curves.predictor!r}."
        + (f" {aside:,} instances were used for tuning, and do not calibrate." if aside else "")
        + (
            f" {audit.target.split:.0%} of alpha is for a label left out."
            if audit.target.assume == "interventional"
            else ""
        )
        + (" Harm is weighted by severity." if (audit.curves.severity != 1).any() else "")
    )


def sensitivity(audit: SetAudit) -> str:
    best = audit.at(audit.best_threshold).iloc[0]
    if best["tolerated_violation"] >= 1:
        return "No violation of the assumption could take the most accurate threshold's bound over alpha."
    text = (
        f"Sensitivity: the most accurate threshold loses its certificate if the {VIOLATIONS[audit.target.assume]} "
        f"exceeds {best['tolerated_violation']:.2%}."
    )
    if audit.target.assume == "counterfactual":
        text += f" Under interventional monotonicity alone its harm could reach {best['harm_upper']:.4f}."
    return text


def warnings(audit: SetAudit) -> list[str]:
    found = []
    if np.median(audit.curves.data.counts) < 3:
        found.append(
            "Most instances have fewer than 3 answers, so the predicted accuracy is rough. "
            "The certificate does not use it."
        )
    if audit.best_threshold is not None:
        uncovered = [name for name, each in audit.group_certificates.items() if audit.best_threshold not in each]
        if uncovered:
            named = ", ".join(map(repr, uncovered[:8])) + (" and others" if len(uncovered) > 8 else "")
            found.append(f"The most accurate threshold is certified over everyone, but not within: {named}.")
    return found


def threshold_table(frame: pd.DataFrame, audit: SetAudit) -> pd.DataFrame:
    """The columns of `audit.at()` that a reader needs."""
    harms = dict.fromkeys(["harm_lower", "harm_upper", "harm_upper_paper", audit.target.column])
    table = frame[["threshold", "certified", "coverage", "set_size", "accuracy", *harms]]
    return table.assign(threshold=[f"{each:.8g}" for each in frame["threshold"]])


def group_table(audit: SetAudit) -> tuple[str, pd.DataFrame]:
    """A heading, and each subgroup's range and harm."""
    frame, everyone, column = audit.groups(), audit.all_groups, audit.target.column
    assert everyone is not None
    ranges = [
        f"none (needs {each.instances_needed:,} instances)" if each.instances_needed else each.range_text()
        for each in audit.group_certificates.values()
    ]
    table = frame[["group", "n_instances", column, f"{column}_low", f"{column}_high"]].assign(
        certified_thresholds=ranges
    )
    heading = (
        f"Thresholds that hold in every subgroup: {everyone.range_text()}. {everyone.reason or ''}".strip()
        + f"\nEach subgroup, with its harm and 95% band at threshold {frame['threshold'][0]:.8g}:"
    )
    return heading, table.rename(columns={f"{column}_low": "low", f"{column}_high": "high"})


def summary(audit: SetAudit) -> str:
    parts = [answer(audit), *(f"Warning: {each}" for each in warnings(audit)), data_line(audit)]
    if len(asked := audit.at()):
        parts.append(text_table(threshold_table(asked, audit)))
    if audit.group_certificates:
        heading, table = group_table(audit)
        parts.append(f"{heading}\n{text_table(table)}")
    closing = [HARM, assumes(audit)]
    if audit.certificate:
        closing += [f"Guarantee: {audit.certificate.guarantee}", sensitivity(audit)]
    return "\n\n".join([*parts, "\n".join(closing)])
