"""The models that a scenario can name."""

from scenarios.models.advice import Advice
from scenarios.models.base import BuiltinMethod, BuiltinModel
from scenarios.models.classification import Deferral, PredictionSets
from scenarios.models.cutoff import Cutoff
from scenarios.models.graph import RandomGraph
from scenarios.models.hold_out import HoldOut
from scenarios.models.opm import OutcomePrediction
from scenarios.models.overruling import Overruling
from scenarios.models.rollout import Rollout

MODELS: dict[str, type[BuiltinModel]] = {
    "prediction-sets": PredictionSets,
    "opm": OutcomePrediction,
    "deferral": Deferral,
    "graph": RandomGraph,
    "advice": Advice,
    "rollout": Rollout,
    "overruling": Overruling,
    "cutoff": Cutoff,
    "hold-out": HoldOut,
}

__all__ = ["MODELS", "BuiltinMethod", "BuiltinModel"]
