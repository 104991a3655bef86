"""Which prediction-set thresholds keep counterfactual harm under a bound, from unaided answers alone."""

from audits.prediction_sets.audit import audit_sets
from audits.prediction_sets.certify import HarmTarget, tune_saps
from audits.prediction_sets.choice import choice_weights
from audits.prediction_sets.curves import SetCurves
from audits.prediction_sets.result import SetAudit

__all__ = ["HarmTarget", "SetAudit", "SetCurves", "audit_sets", "choice_weights", "tune_saps"]
