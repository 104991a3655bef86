"""Which prediction-set thresholds keep counterfactual harm under a bound, from unaided answers alone."""

import audits.prediction_sets.view  # noqa: F401  It registers the views.
from audits.prediction_sets.accuracy import choice_weights
from audits.prediction_sets.audit import audit_sets
from audits.prediction_sets.certify import HarmTarget, tune_saps
from audits.prediction_sets.curves import SetCurves
from audits.prediction_sets.evaluation import SetEvaluation, evaluate_sets
from audits.prediction_sets.experiment import ExperimentCheck, check_experiment
from audits.prediction_sets.experiment.data import ExperimentData, join_experiment
from audits.prediction_sets.result import SetAudit

__all__ = [
    "ExperimentCheck",
    "ExperimentData",
    "HarmTarget",
    "SetAudit",
    "SetCurves",
    "SetEvaluation",
    "audit_sets",
    "check_experiment",
    "choice_weights",
    "evaluate_sets",
    "join_experiment",
    "tune_saps",
]
