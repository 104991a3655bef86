"""The result of the deferral audit, as numbers."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from audits.answers.checks import graded_confidence
from audits.answers.unaided import UnaidedData
from audits.checks import Check, failures, no_promise
from audits.deferral.curves import DeferralCurves
from audits.inference.certificates import Certificate
from audits.result import AuditResult
from scm.errors import InputError
from scm.policy import DeferralPolicy

HANDOVER = "Being handed a case does not change the person's answer."


@dataclass(frozen=True, repr=False, eq=False)
class DeferralAudit(AuditResult):
    """The `certificate`, and the most accurate threshold in it. Above `certificate.high` every case is deferred."""

    data: UnaidedData
    _curves: DeferralCurves
    certificate: Certificate
    best_threshold: float | None
    _asked: tuple[float, ...]

    @property
    def policy(self) -> DeferralPolicy | None:
        """Deferral at the most accurate certified threshold; None if nothing is certified."""
        if self.best_threshold is None or self.withheld_by:
            return None
        return DeferralPolicy(self.best_threshold, self._curves.confidence.dtype.name)

    def at(self, thresholds: ArrayLike | None = None) -> pd.DataFrame:
        """Rejection rate, accuracy, harm and benefit at these thresholds, or at those that the audit was given."""
        frame = self._curves.at(self._asked if thresholds is None else thresholds)
        if self.certificate.low is None or self.withheld_by:
            return frame.assign(certified=False)
        return frame.assign(certified=frame["threshold"] >= self.certificate.low)

    def breakpoints(self) -> np.ndarray:
        """One threshold for each distinct policy, from never deferring to always."""
        return self._curves.breakpoints()

    def to_frame(self) -> pd.DataFrame:
        """The curves at every distinct policy."""
        return self.at(self.breakpoints())

    def defers(self, classifier_confidence: ArrayLike) -> np.ndarray:
        """Which new cases go to the person, at the best certified threshold."""
        if self.policy is None:
            raise InputError(repr(self.certificate))
        return self.policy.decide(classifier_confidence)

    @property
    def assumptions(self) -> list[str]:
        drawn_alike = "The labels are true, new cases are drawn like these, and the classifier was not fitted on them."
        return [HANDOVER, drawn_alike, self.data.panel.promise]

    @property
    def checks(self) -> list[Check]:
        checks = list(self.data.checks)
        if self.data.classifier_confidence is not None:
            checks = [check for check in checks if check.name != "graded scores"]
            checks.append(graded_confidence(self.data.classifier_confidence))
        return [*checks, Check("handover", "not run", "Unaided answers cannot show what a handover does to people.")]

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(failures(self.checks))

    @property
    def guarantee(self) -> str:
        """What the certificate promises, which is nothing if a check that it rests on failed."""
        return no_promise(self.withheld_by) if self.withheld_by else self.certificate.guarantee

    def _objections(self) -> Iterator[str]:
        if self.best_threshold is None or self.certificate.low is None:
            yield repr(self.certificate)
            return
        for threshold in self._asked:
            if threshold < self.certificate.low:
                yield f"The threshold {threshold:g} is not certified."

    def _record(self) -> dict[str, object]:
        data = self.data
        never, always = self.at([-np.inf, np.inf]).to_dict("records")
        best = None
        if self.best_threshold is not None:
            (best,) = self.at(self.best_threshold).to_dict("records")
        return {
            "n_instances": len(data),
            "n_predictions": len(data.answers),
            "n_people": data.panel.n_people,
            "for_new_people": data.panel.for_new_people,
            "human_accuracy": always["accuracy"],
            "classifier_accuracy": never["accuracy"],
            "alpha": self.certificate.alpha,
            "confidence": self.certificate.confidence,
            **self.certificate.to_dict(),
            "never_defer": never,
            "always_defer": always,
            "best": best,
            "at": self.at(),
            "assumes": " ".join(self.assumptions),
            "guarantee": self.guarantee,
            "warnings": [*self.warnings, *data.notes],
        }
