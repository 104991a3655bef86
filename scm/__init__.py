"""Structural causal models: the same units in any number of worlds."""

from scm.errors import InputError, ModelError
from scm.estimate import Estimate
from scm.harm import (
    Attribution,
    Bounds,
    CausationBounds,
    Comparison,
    Harm,
    Monotonicity,
    frechet_bounds,
    tian_pearl_bounds,
)
from scm.mechanisms import Additive, Bernoulli, Categorical, Linear, Table, from_sklearn
from scm.model import SCM
from scm.node import Constant, Node
from scm.noise import Distribution, Exponential, Gumbel, Integers, Logistic, Noise, Normal, Uniform
from scm.queries import Between, Counterfactual, Counterfactuals, ImpossibleEvidence
from scm.result import Result
from scm.units import Units
from scm.worlds import World

__all__ = [
    "SCM",
    "Additive",
    "Attribution",
    "Bernoulli",
    "Between",
    "Bounds",
    "Categorical",
    "CausationBounds",
    "Comparison",
    "Constant",
    "Counterfactual",
    "Counterfactuals",
    "Distribution",
    "Estimate",
    "Exponential",
    "Gumbel",
    "Harm",
    "ImpossibleEvidence",
    "InputError",
    "Integers",
    "Linear",
    "Logistic",
    "ModelError",
    "Monotonicity",
    "Node",
    "Noise",
    "Normal",
    "Result",
    "Table",
    "Uniform",
    "Units",
    "World",
    "frechet_bounds",
    "from_sklearn",
    "tian_pearl_bounds",
]
