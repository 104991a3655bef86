"""Tests of the assumptions that would let a study do without the pairing."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from audits.advice.effects import Effects
from audits.advice.study import RIGHT, WRONG, AdviceStudy
from audits.inference.design import Design
from audits.inference.means import share
from scm.estimate import Estimate


@dataclass(frozen=True)
class MonotonicityTest:
    """A `claim`, and whether the `n` rows that bear on it have `refuted` it.

    A claim about every answer is refuted by any of its `violations`, and `estimate` is their share. A claim about the
    average has None for them: its `estimate` is the change in accuracy, whose whole interval must contradict it.
    """

    claim: str
    refuted: bool
    violations: int | None
    n: int
    estimate: Estimate

    def to_dict(self) -> dict[str, object]:
        return dict(vars(self))


def check_monotonicity(
    study: AdviceStudy, design: Design, overall: Effects, by_advice: dict[str, Effects]
) -> dict[str, MonotonicityTest]:
    """Every test that the study's columns allow."""
    tests = {}
    right = by_advice.get(RIGHT)
    wrong = by_advice.get(WRONG)
    if overall.harm is not None:
        tests["advice_never_harms"] = _never("Advice never harms", overall.harm, overall.n)
    if right is not None and right.harm is not None:
        tests["right_advice_never_harms"] = _never("Right advice never harms", right.harm, right.n)
    if wrong is not None and wrong.benefit is not None:
        tests["wrong_advice_never_helps"] = _never("Wrong advice never helps", wrong.benefit, wrong.n)
    if study.moved_elsewhere is not None:
        moved = share(study.moved_elsewhere, design)
        tests["changes_follow_advice"] = _never("An answer changes only to the advice", moved, overall.n)
    if right is not None and not np.isnan(right.accuracy_change.value):
        change = right.accuracy_change
        claim = "Right advice does not lower accuracy"
        tests["right_advice_on_average"] = MonotonicityTest(claim, change.high < 0, None, right.n, change)
    if wrong is not None and not np.isnan(wrong.accuracy_change.value):
        change = wrong.accuracy_change
        claim = "Wrong advice does not raise accuracy"
        tests["wrong_advice_on_average"] = MonotonicityTest(claim, change.low > 0, None, wrong.n, change)
    return tests


def _never(claim: str, rate: Estimate, n: int) -> MonotonicityTest:
    violations = round(rate.value * n)
    return MonotonicityTest(claim, violations > 0, violations, n, rate)
