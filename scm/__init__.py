"""Structural causal models: the same units in any number of worlds."""

from scm.errors import InputError, ModelError
from scm.estimate import Estimate
from scm.model import SCM
from scm.node import Constant, Node
from scm.noise import Distribution, Exponential, Gumbel, Integers, Logistic, Noise, Normal, Uniform
from scm.result import Result
from scm.units import Units
from scm.worlds import World

__all__ = [
    "SCM",
    "Constant",
    "Distribution",
    "Estimate",
    "Exponential",
    "Gumbel",
    "InputError",
    "Integers",
    "Logistic",
    "ModelError",
    "Node",
    "Noise",
    "Normal",
    "Result",
    "Uniform",
    "Units",
    "World",
]
