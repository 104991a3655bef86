"""The deferral audit, from unaided answers alone."""

from __future__ import annotations

from numpy.typing import ArrayLike

from audits.answers.source import source_of
from audits.answers.unaided import UnaidedData, check_unaided
from audits.checks import unless_withheld
from audits.deferral.curves import DeferralCurves
from audits.deferral.result import DeferralAudit
from audits.inference.certificates import most_accurate
from audits.inference.risk_control import control_risk
from audits.tables.naming import Names
from scm.policy import threshold_values


def audit_deferral(
    data: UnaidedData,
    *,
    alpha: float = 0.05,
    confidence: float | None = None,
    at: ArrayLike = (),
    name: Names | None = None,
    title: str | None = None,
) -> DeferralAudit:
    """Which thresholds keep harm at most `alpha`, when a person gets each case of confidence below the threshold.

    `data.classifier_confidence` is any confidence that was not fitted on these cases, such as
    `L2LoRe.confidence(X)`; by default it is the score of the class that the classifier answers. `confidence` is the
    probability with which the bound is promised for this calibration set; without it the bound holds on average.

    >>> data = UnaidedData([[0.9, 0.1], [0.6, 0.4]], labels=[0, 1], answers=[0, 1])
    >>> audit_deferral(data, at=[0.5, 0.7]).at()["harm"].tolist()
    [0.5, 0.0]
    """
    check_unaided(data)
    naming = source_of(data.source, data.classes).naming(name, title)
    asked = tuple(threshold_values(at).tolist())
    curves = DeferralCurves(data)
    points = curves.breakpoints()
    span = (min(float(points[0]), 0.0), float(points[-1]))
    panel = None if data.people is None else data.panel
    harm = curves.harm if panel is None else curves.harm_of_answers
    certificate = control_risk(harm, alpha=alpha, confidence=confidence, span=span, panel=panel)
    certificate = unless_withheld(certificate, data.checks)
    best = most_accurate(certificate, points, curves.accuracy, then=lambda thresholds: thresholds)
    return DeferralAudit(data, curves, certificate, best, asked)._named(naming)
