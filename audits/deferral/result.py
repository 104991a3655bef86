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
    """What `audit_deferral` returns.

    Attributes:
        data: The cases that were audited.
        certificate: The thresholds that keep harm within the limit. Its `high` is only the point from which all of
            these cases are deferred, and higher thresholds are certified too.
        best_threshold: The most accurate certified threshold on these cases. None if nothing is certified.

    Example:
        >>> from audits import UnaidedData
        >>> from audits.deferral import audit_deferral
        >>> from scm.deferral import deferral_model
        >>> from scm.prediction_sets import observe
        >>> audit = audit_deferral(UnaidedData(**observe(deferral_model(), 500)), alpha=0.02)  # Simulated.
        >>> audit.defers([0.3, 0.999]).tolist()
        [True, False]
    """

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
        """What deferral does at some thresholds.

        Args:
            thresholds: One or many. None means those that the audit was given as `at`.

        Returns:
            A row for each, with the `rejection_rate` (the share deferred), `accuracy`, `harm` and `benefit` as shares
            of the cases, harm's 95% interval in `harm_low` and `harm_high`, and whether it is `certified`.
        """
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
        """Which new cases go to the person, at the best certified threshold. It raises if nothing is certified.

        Args:
            classifier_confidence: The confidence of each case, of the kind that was audited. For scores that is the
                probability of the classifier's answer, or minus its nonconformity.

        Returns:
            A boolean for each case.
        """
        if self.policy is None:
            raise InputError(repr(self.certificate))
        return self.policy.decide(classifier_confidence)

    @property
    def assumptions(self) -> list[str]:
        """What must be true of handovers, of the cases and of the people."""
        drawn_alike = "The labels are true, new cases are drawn like these, and the classifier was not fitted on them."
        return [HANDOVER, drawn_alike, self.data.panel.promise]

    @property
    def checks(self) -> list[Check]:
        """The checks of the data, and that of the handover, which unaided answers can never run."""
        checks = list(self.data.checks)
        if self.data.classifier_confidence is not None:
            checks = [check for check in checks if check.name != "graded scores"]
            checks.append(graded_confidence(self.data.classifier_confidence))
        return [*checks, Check("handover", "not run", "Unaided answers cannot show what a handover does to people.")]

    @property
    def warnings(self) -> tuple[str, ...]:
        """What the failed checks found."""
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
