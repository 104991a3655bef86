"""The checks that only prediction sets need."""

from __future__ import annotations

import numpy as np

from audits.answers.unaided import UnaidedData
from audits.checks import Check
from scm.report import percent

WIDEST_BOUNDS = 0.02
"""Bounds on accuracy that lie further apart than this leave its prediction a guess."""

MONOTONICITY = Check(
    "monotonicity", "not run", "Unaided answers cannot test it. An experiment with sets can refute it."
)


def people_alike(data: UnaidedData) -> Check:
    """Whether one person's answer to a case can stand in for another's, which narrows the bounds on accuracy."""
    name = "similar skill"
    if data.people_differ is None:
        detail = "It needs named people who each answered several cases that others also answered."
        if data.counts.max() > 1:
            detail += " The bounds on accuracy assume that those who answered one case are alike."
        return Check(name, "not run", detail, decisive=False)
    if not data.people_differ:
        return Check(name, "passed", "On the same cases, nobody is right more often than chance allows.", False)
    detail = (
        "People differ in skill, so one person's answer does not show what another would choose from a set. The "
        "predicted accuracy leans towards the more skilled, and its bounds are wider to allow for that. Harm does "
        "not depend on it. To measure accuracy, try the sets in a pilot."
    )
    return Check(name, "failed", detail, decisive=False)


def pinned_accuracy(data: UnaidedData, lower: float, upper: float, where: str) -> Check:
    """Whether the bounds on accuracy nearly meet. `where` starts the sentence."""
    name = "accuracy bounds"
    bounded = f"{where}, the answers only bound accuracy, from {percent(lower)} to {percent(upper)}."
    has_one_answer = np.median(data.counts) < 2
    if lower == upper:
        return Check(name, "passed", f"{where}, the bounds on accuracy meet.", decisive=False)
    if upper - lower <= WIDEST_BOUNDS and not has_one_answer:
        return Check(name, "passed", bounded, decisive=False)
    cause = "Most cases have one answer, and an answer" if has_one_answer else "An answer"
    remedy = "Try the sets in a pilot" if data.people_differ else "Collect more answers per case, or run a pilot"
    detail = (
        f"{bounded} {cause} outside the set does not show what would be chosen inside it. So the predicted accuracy "
        f"is a guess at a bounded figure. Harm does not depend on it. {remedy}."
    )
    return Check(name, "failed", detail, decisive=False)
