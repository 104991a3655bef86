"""The deferral audit, from unaided answers alone."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from audits.deferral.curves import DeferralCurves
from audits.deferral.result import DeferralAudit
from audits.inference.certificates import control_risk
from audits.unaided import UnaidedData
from scm.errors import InputError


def audit_deferral(
    data: UnaidedData,
    *,
    alpha: float = 0.05,
    confidence: float | None = None,
    at: ArrayLike = (),
) -> DeferralAudit:
    """Which thresholds keep harm at most `alpha`, when a person gets each case of confidence below the threshold.

    `data.classifier_confidence` is any confidence that was not fitted on these instances, such as
    `L2LoRe.confidence(X)`; by default it is the top score. `confidence` is the probability with which the bound is
    promised for this calibration set; without it the bound holds on average.

    >>> data = UnaidedData([[0.9, 0.1], [0.6, 0.4]], labels=[0, 1], answers=[0, 1])
    >>> audit_deferral(data, at=[0.5, 0.7]).at()["harm"].tolist()
    [0.5, 0.0]
    """
    if not isinstance(data, UnaidedData):
        raise InputError(f"Expected UnaidedData(scores, labels, answers), not a {type(data).__name__}.")
    sureness = data.classifier_confidence
    if sureness is None:
        sureness = -data.scores.min(axis=1) if data.scores_are == "nonconformity" else data.scores.max(axis=1)
    curves = DeferralCurves(sureness, data.classifier_right, data.success)
    points = curves.breakpoints()
    certificate = control_risk(curves.harm, alpha=alpha, confidence=confidence, span=(min(points[0], 0), points[-1]))
    best = None
    if certificate.low is not None:
        certified = np.append(certificate.low, points[points > certificate.low])
        accuracy = curves.at(certified)["accuracy"].to_numpy()
        best = float(certified[np.flatnonzero(accuracy >= accuracy.max() - 1e-12)[-1]])
    return DeferralAudit(data, curves, certificate, best, tuple(curves.at(at)["threshold"]))
