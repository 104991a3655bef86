"""The prediction-set audit, from unaided answers alone."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from audits.inference.certificates import Certificate
from audits.prediction_sets.certify import HarmTarget, tune_saps, tune_split
from audits.prediction_sets.curves import SetCurves
from audits.prediction_sets.result import SetAudit
from audits.unaided import UnaidedData
from scm.errors import InputError, check_choice, check_count
from scm.prediction_sets.predictors import APS, ScoreThreshold, SetPredictor, TopK

PREDICTORS: dict[str, SetPredictor | None] = {
    "threshold": ScoreThreshold(),
    "aps": APS(),
    "top-k": TopK(),
    "saps": None,
}
TUNING_SHARE = 0.2
MAX_GROUPS = 1000


def audit_sets(
    data: UnaidedData,
    *,
    alpha: float,
    assume: str = "counterfactual",
    confidence: float | None = None,
    at: ArrayLike = (),
    predictor: SetPredictor | str | None = None,
    bound: str = "tight",
    split: float | Literal["auto"] = 0.5,
    severity: Mapping[Any, float] | None = None,
    seed: int = 0,
) -> SetAudit:
    """Which thresholds keep counterfactual harm at most `alpha`, and which of those is the most accurate.

    `assume`, `confidence`, `bound` and `split` are those of `HarmTarget`. `at` lists thresholds to describe.
    `predictor` is a `SetPredictor`, or "threshold", "aps", "top-k" or "saps". All instances calibrate, except that
    `predictor="saps"` and `split="auto"` are tuned on a random fifth, which then does not.

    >>> from scm.prediction_sets import observe, prediction_set_model
    >>> data = UnaidedData(**observe(prediction_set_model(), 1000, people=5))
    >>> audit = audit_sets(data, alpha=0.02)
    >>> audit.best_threshold in audit.certificate, 0.5 in audit.certificate
    (True, False)
    """
    target = HarmTarget(
        alpha=alpha, assume=assume, confidence=confidence, bound=bound, split=0.5 if split == "auto" else split
    )
    tunes_weight, tunes_split = predictor == "saps", split == "auto" and assume == "interventional"
    if isinstance(predictor, str):
        check_choice("predictor", predictor, PREDICTORS)
        predictor = PREDICTORS[predictor]
    calibration = data
    if tunes_weight or tunes_split:
        tuning, calibration = data.split(TUNING_SHARE, seed)
        if tunes_weight:
            predictor = tune_saps(tuning, alpha, seed=seed)
        if tunes_split:
            target = tune_split(SetCurves(tuning, predictor, severity=severity, seed=seed), target, len(calibration))

    curves = SetCurves(data, predictor, severity=severity, seed=seed)

    def curves_of(part: UnaidedData) -> SetCurves:
        own = SetCurves(part, predictor, severity=severity, seed=seed)
        # A part's own nonconformity scores would end its range of thresholds early, where nothing is unsafe.
        vars(own)["span"] = curves.span
        return own

    asked = tuple(np.ravel(at).astype(float).tolist())
    low, high = curves.predictor.span(len(data.classes))
    for threshold in asked:
        if not (low <= threshold <= high and np.isfinite(threshold)):
            raise InputError(f"--at {threshold:g} is outside this predictor's thresholds, {low:g} to {high:g}.")
    certificate = target.certify(curves if calibration is data else curves_of(calibration))
    if data.groups is not None:
        check_count("The number of subgroups", len(np.unique(data.groups)), high=MAX_GROUPS)
    calibrating = calibration.by_group()
    groups = {}
    for name, part in data.by_group().items():
        too_few = Certificate(None, None, alpha, confidence, 0, "All its instances were set aside for tuning.")
        groups[name] = (
            curves_of(part),
            target.certify(curves_of(calibrating[name])) if name in calibrating else too_few,
        )
    return SetAudit(curves, target, certificate, _most_accurate(curves, certificate), asked, groups)


def _most_accurate(curves: SetCurves, certificate: Certificate) -> float | None:
    if certificate.low is None or certificate.high is None:
        return None
    points = curves.breakpoints()
    candidates = np.append(certificate.low, points[(points > certificate.low) & (points <= certificate.high)])
    accuracy = curves.accuracy(candidates)
    best = candidates[accuracy >= accuracy.max() - 1e-12]
    return float(best[curves.left_out.pending(best).argmin()])
