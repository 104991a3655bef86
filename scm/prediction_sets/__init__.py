"""People who must answer from a classifier's prediction set, in a world whose truth is known."""

import scm.prediction_sets.view  # noqa: F401  It registers the views.
from scm.prediction_sets.assumptions import AssumptionCheck, check_assumptions
from scm.prediction_sets.experiment import simulate_experiment
from scm.prediction_sets.experts import Expert, FreeExpert, FreshNoiseExpert, MisledExpert, SharedNoiseExpert
from scm.prediction_sets.model import deploy, observe, prediction_set_model
from scm.prediction_sets.predictors import APS, SAPS, Nonconformity, ScoreThreshold, SetPredictor, TopK
from scm.prediction_sets.tasks import Population, SimulatedTask
from scm.prediction_sets.truth import TrueHarm, case_harm, true_harm

__all__ = [
    "APS",
    "SAPS",
    "AssumptionCheck",
    "Expert",
    "FreeExpert",
    "FreshNoiseExpert",
    "MisledExpert",
    "Nonconformity",
    "Population",
    "ScoreThreshold",
    "SetPredictor",
    "SharedNoiseExpert",
    "SimulatedTask",
    "TopK",
    "TrueHarm",
    "case_harm",
    "check_assumptions",
    "deploy",
    "observe",
    "prediction_set_model",
    "simulate_experiment",
    "true_harm",
]
