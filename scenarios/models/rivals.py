"""The built-in methods for prediction sets and for deferral: the audits, as functions of one study's data."""

from __future__ import annotations

from functools import partial

from audits.answers.unaided import UnaidedData
from audits.deferral import audit_deferral
from audits.inference.certificates import Certificate
from audits.prediction_sets import HarmTarget, SetCurves, audit_sets
from scenarios.models.base import BuiltinMethod
from scm.estimate import Estimate
from scm.policy import SetPolicy
from scm.prediction_sets import SetPredictor


def _identified(data: UnaidedData, threshold: float, predictor: SetPredictor | None = None) -> Estimate:
    harm = SetCurves(data, predictor).left_out.pending(threshold)
    return Estimate.of_share(float(harm), len(data))


def _mnl_accuracy(data: UnaidedData, threshold: float, predictor: SetPredictor | None = None) -> float:
    return float(SetCurves(data, predictor, accuracy="mnl").accuracy(threshold))


def _accuracy(data: UnaidedData, threshold: float, predictor: SetPredictor | None = None) -> tuple[float, float, float]:
    row = SetCurves(data, predictor, accuracy="cases").at(threshold, level=0.95).iloc[0]
    return row["accuracy"], row["accuracy_low"], row["accuracy_high"]


def _bounds(
    upper: str, data: UnaidedData, threshold: float, predictor: SetPredictor | None = None
) -> tuple[float, float]:
    row = SetCurves(data, predictor).at(threshold, level=0.95).iloc[0]
    return row["harm_lower_low"], row[f"{upper}_high"]


def _certify(
    assume: str,
    confident: bool,
    data: UnaidedData,
    alpha: float,
    confidence: float,
    predictor: SetPredictor | None = None,
) -> Certificate:
    target = HarmTarget(alpha=alpha, assume=assume, confidence=confidence if confident else None)
    return target.certify(SetCurves(data, predictor))


def _certified_sets(
    assume: str, confident: bool, data: UnaidedData, alpha: float, confidence: float, predictor: SetPredictor
) -> SetPolicy | None:
    """The narrowest sets that are certified."""
    certificate = _certify(assume, confident, data, alpha, confidence, predictor)
    if not certificate:
        return None
    return SetPolicy(predictor, certificate.ranges[0][0])


def _certify_groups(data: UnaidedData, alpha: float, predictor: SetPredictor | None = None) -> Certificate:
    audit = audit_sets(data, alpha=alpha, predictor=predictor)
    if audit.all_groups is None:
        return audit.certificate
    return audit.all_groups


def _deferral_harm(data: UnaidedData, threshold: float) -> tuple[float, float, float]:
    row = audit_deferral(data).at(threshold).iloc[0]
    return row["harm"], row["harm_low"], row["harm_high"]


def _certify_deferral(confident: bool, data: UnaidedData, alpha: float, confidence: float) -> Certificate:
    return audit_deferral(data, alpha=alpha, confidence=confidence if confident else None).certificate


SET_METHODS = {
    "identified": BuiltinMethod(_identified, "estimate", "harm"),
    "accuracy": BuiltinMethod(_accuracy, "estimate", "accuracy"),
    "mnl-accuracy": BuiltinMethod(_mnl_accuracy, "estimate", "accuracy"),
    "bounds": BuiltinMethod(partial(_bounds, "harm_upper"), "bound", "harm"),
    "bounds-paper": BuiltinMethod(partial(_bounds, "harm_upper_paper"), "bound", "harm"),
    "bounds-leave-one-out": BuiltinMethod(partial(_bounds, "harm_upper_leave_one_out"), "bound", "harm"),
    "certify": BuiltinMethod(partial(_certify, "counterfactual", False), "threshold", "harm"),
    "certify-confident": BuiltinMethod(partial(_certify, "counterfactual", True), "threshold", "harm"),
    "certify-interventional": BuiltinMethod(partial(_certify, "interventional", False), "threshold", "harm"),
    "certify-groups": BuiltinMethod(_certify_groups, "threshold", "minority_harm"),
    "certified-sets": BuiltinMethod(partial(_certified_sets, "counterfactual", False), "sets", "harm"),
    "certified-sets-confident": BuiltinMethod(partial(_certified_sets, "counterfactual", True), "sets", "harm"),
    "certified-sets-interventional": BuiltinMethod(partial(_certified_sets, "interventional", False), "sets", "harm"),
}
DEFERRAL_METHODS = {
    "identified": BuiltinMethod(_deferral_harm, "estimate", "harm"),
    "certify": BuiltinMethod(partial(_certify_deferral, False), "threshold", "harm"),
    "certify-confident": BuiltinMethod(partial(_certify_deferral, True), "threshold", "harm"),
}
