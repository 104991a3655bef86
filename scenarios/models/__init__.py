"""The models that a scenario can name."""

from scenarios.models.advice import Advice
from scenarios.models.base import BuiltinMethod, BuiltinModel
from scenarios.models.classification import Deferral, PredictionSets
from scenarios.models.graph import RandomGraph
from scenarios.models.opm import OutcomePrediction

MODELS: dict[str, type[BuiltinModel]] = {
    "prediction-sets": PredictionSets,
    "opm": OutcomePrediction,
    "deferral": Deferral,
    "graph": RandomGraph,
    "advice": Advice,
}

__all__ = ["MODELS", "BuiltinMethod", "BuiltinModel"]
