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
    """Find how sure a classifier must be to answer in a person's place, for harm to stay within a limit.

    The person gets each case whose confidence is below the threshold. That confidence is the score of the class that
    the classifier answers, unless the data have a `classifier_confidence`, such as `L2LoRe.confidence(X)`. It must not
    have been fitted on these cases.

    Args:
        data: Scores, true labels and unaided answers.
        alpha: The largest share of cases that may be harmed, in (0, 1].
        confidence: The probability with which the limit is promised for this sample. None promises it on average over
            samples.
        at: Thresholds to describe.
        name: Words for columns of the tables that `join_tables` read, in the summary and the page. Those for the id
            column are what a case is called, and those for the person column what a person is called. Data from arrays
            have only their classes to name.
        title: The heading of the summary and the page.

    Returns:
        The certified thresholds, the most accurate of them, and harm, benefit and accuracy at any threshold.

    Example:
        >>> from audits import UnaidedData
        >>> from audits.deferral import audit_deferral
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
