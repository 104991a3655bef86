"""The prediction-set audit, from unaided answers alone."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from audits.answers.source import source_of
from audits.answers.unaided import UnaidedData, check_unaided
from audits.checks import unless_withheld
from audits.inference.certificates import Certificate, most_accurate
from audits.prediction_sets.certify import EVEN_SPLIT, HarmTarget, tune_saps, tune_split
from audits.prediction_sets.curves import SetCurves, Severity
from audits.prediction_sets.result import Group, SetAudit
from audits.tables.naming import Names
from scm.errors import InputError, check_choice, check_count
from scm.policy import threshold_values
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
    split: float | Literal["auto"] = EVEN_SPLIT,
    severity: Severity | None = None,
    seed: int = 0,
    method: str | None = None,
    accuracy: str = "cases",
    name: Names | None = None,
    title: str | None = None,
) -> SetAudit:
    """Which thresholds keep counterfactual harm at most `alpha`, and which of those is the most accurate.

    `assume`, `confidence`, `bound`, `method` and `split` are those of `HarmTarget`; `severity` and `accuracy` those of
    `SetCurves`. `at` lists thresholds to describe. `predictor` is a `SetPredictor`, or "threshold", "aps", "top-k" or
    "saps". All cases calibrate, except that `predictor="saps"` and `split="auto"` are tuned on a random fifth, which
    then does not.

    >>> from scm.prediction_sets import observe, prediction_set_model
    >>> data = UnaidedData(**observe(prediction_set_model(), 1000, people=5))
    >>> audit = audit_sets(data, alpha=0.02)
    >>> audit.best_threshold in audit.certificate, 0.5 in audit.certificate
    (True, False)
    """
    check_unaided(data)
    naming = source_of(data.source, data.classes).naming(name, title)
    if split == "auto" and method == "summed":
        raise InputError('`method="summed"` does not divide alpha, so leave out `split`.')
    first_split = EVEN_SPLIT if split == "auto" else split
    target = HarmTarget(
        alpha=alpha, assume=assume, confidence=confidence, bound=bound, split=first_split, method=method
    )
    tunes_weight = predictor == "saps"
    tunes_split = split == "auto" and assume == "interventional"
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

    curves = SetCurves(data, predictor, severity=severity, seed=seed, accuracy=accuracy)
    asked = _asked(at, curves)
    # A part's own nonconformity scores would end its range of thresholds early, where nothing is unsafe.
    curves_of = partial(
        SetCurves, predictor=predictor, severity=severity, seed=seed, accuracy=accuracy, span=curves.span
    )
    certificate = target.certify(curves if calibration is data else curves_of(calibration))
    certificate = unless_withheld(certificate, data.checks)
    best = _most_accurate(curves, certificate)
    if best is not None:
        certificate = certificate.with_ranges(certificate.ranges, around=best)

    if data.groups is not None:
        check_count("The number of subgroups", len(np.unique(data.groups)), high=MAX_GROUPS)
    described = {key: curves_of(part) for key, part in data.by_group().items()}
    calibrating = described
    if calibration is not data:
        calibrating = {key: curves_of(part) for key, part in calibration.by_group().items()}
    groups = {key: _group(own, calibrating.get(key), target, len(described)) for key, own in described.items()}
    for key, group in groups.items():
        own, jointly = (unless_withheld(each, data.checks) for each in (group.certificate, group.jointly))
        groups[key] = Group(group.curves, own, jointly)
    return SetAudit(curves, target, certificate, best, asked, groups)._named(naming)


def _asked(at: ArrayLike, curves: SetCurves) -> tuple[float, ...]:
    asked = threshold_values(at)
    low, high = curves.predictor.span(len(curves.data.classes))
    for threshold in asked:
        if not (low <= threshold <= high and np.isfinite(threshold)):
            raise InputError(f"`at` {threshold:g} is outside this predictor's thresholds, {low:g} to {high:g}.")
    return tuple(asked.tolist())


def _group(curves: SetCurves, calibrating: SetCurves | None, target: HarmTarget, groups: int) -> Group:
    if calibrating is None:
        nothing = Certificate(None, None, target.alpha, target.confidence, 0, "All its cases were used for tuning.")
        return Group(curves, nothing, nothing)
    certificate = target.certify(calibrating)
    if not target.is_summed or target.confidence is None:
        return Group(curves, certificate, certificate)
    # Where harm falls and rises, each group can be the unsafe one at another threshold.
    stricter = replace(target, confidence=1 - (1 - target.confidence) / groups)
    return Group(curves, certificate, stricter.certify(calibrating))


def _most_accurate(curves: SetCurves, certificate: Certificate) -> float | None:
    """Of equally accurate thresholds, the first with the least harm."""
    if not certificate:
        return None
    # The running totals of this copy are let go once the search is over.
    steps = curves.accuracy_steps.in_order()
    n = len(curves.data)
    return most_accurate(
        certificate, steps.places, lambda at: steps.reached(at) / n, then=lambda at: -curves.left_out.pending(at)
    )
