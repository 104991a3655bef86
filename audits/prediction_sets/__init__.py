"""Which prediction-set thresholds keep counterfactual harm under a bound, from unaided answers alone."""

from audits.prediction_sets.audit import audit_sets
from audits.prediction_sets.certify import HarmTarget, tune_saps
from audits.prediction_sets.choice import choice_weights
from audits.prediction_sets.curves import SetCurves
from audits.prediction_sets.experiment import ExperimentCheck, check_experiment
from audits.prediction_sets.result import SetAudit
from audits.tables.experiment import ExperimentData, join_experiment

__all__ = [
    "ExperimentCheck",
    "ExperimentData",
    "HarmTarget",
    "SetAudit",
    "SetCurves",
    "audit_sets",
    "check_experiment",
    "choice_weights",
    "join_experiment",
    "tune_saps",
]
