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
    """Find the thresholds at which prediction sets keep harm within a limit, and the most accurate of them.

    All cases calibrate, unless `predictor="saps"` or `split="auto"` is tuned. A random fifth is then set aside for
    that.

    Args:
        data: Scores, true labels and unaided answers. If they have groups, each group is certified too.
        alpha: The largest share of cases that may be harmed, in (0, 1].
        assume: The kind of monotonicity. "counterfactual" gives harm itself, and the weaker "interventional" an upper
            bound on it.
        confidence: The probability with which the limit is promised for this sample. None promises it on average over
            samples.
        at: Thresholds to describe.
        predictor: How scores become sets: a `SetPredictor`, or "threshold", "aps", "top-k" or "saps". None shows each
            label whose score is at least 1 minus the threshold, or whose nonconformity is at most it.
        bound: Under "interventional", which upper bound is certified: "tight", "paper" or "leave-one-out".
        split: For the paper's method, the share of `alpha` that goes to a label left out, or "auto" to tune it. Any
            other value than 0.5 selects that method.
        severity: The weight of harm by true label. Labels that it leaves out weigh 1.
        seed: It fixes the draws of a randomised predictor, and the cases that are set aside for tuning.
        method: How an upper bound is certified: "summed", or the paper's "split". None means "summed" unless `split` is
            changed.
        accuracy: How accuracy with the sets is predicted: from each case's answers ("cases"), or as in the paper
            ("mnl").
        name: Words for columns of the tables that `join_tables` read, in the summary and the page. Those for the id
            column are what a case is called, and those for the person column what a person is called. Data from arrays
            have only their classes to name.
        title: The heading of the summary and the page.

    Returns:
        The certificate, the most accurate threshold in it, and harm, coverage, set size and accuracy at any threshold.

    Example:
        >>> from audits import UnaidedData
        >>> from audits.prediction_sets import audit_sets
        >>> from scm.prediction_sets import observe, prediction_set_model
        >>> data = UnaidedData(**observe(prediction_set_model(), 1000, people=5))  # Simulated.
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
