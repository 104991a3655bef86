"""Structural causal models: the same units in any number of worlds."""

from typing import TYPE_CHECKING

import lazy_loader

import scm.moved  # noqa: F401  Importing it lets the paths of earlier releases load.
from scm.errors import InputError, ModelError
from scm.estimate import Estimate
from scm.mechanisms import Additive, Bernoulli, Categorical, Linear, Table, from_sklearn
from scm.model import SCM
from scm.nesting import Under
from scm.node import Constant, Node
from scm.noise import Distribution, Exponential, Gumbel, Integers, Logistic, Noise, Normal, Uniform
from scm.result import Result
from scm.units import Units
from scm.worlds import World

if TYPE_CHECKING:
    from scm.harm import (
        Attribution,
        Bounds,
        CausationBounds,
        Comparison,
        Expectation,
        Harm,
        Monotonicity,
        Paths,
        frechet_bounds,
        tian_pearl_bounds,
    )
    from scm.queries import Between, Counterfactual, Counterfactuals, ImpossibleEvidence
else:
    _ON_FIRST_USE = {
        "harm": [
            "Attribution",
            "Bounds",
            "CausationBounds",
            "Comparison",
            "Expectation",
            "Harm",
            "Monotonicity",
            "Paths",
            "frechet_bounds",
            "tian_pearl_bounds",
        ],
        "queries": ["Between", "Counterfactual", "Counterfactuals", "ImpossibleEvidence"],
    }
    __getattr__, _, _ = lazy_loader.attach(__name__, list(_ON_FIRST_USE), _ON_FIRST_USE)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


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
    "Expectation",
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
    "Paths",
    "Result",
    "Table",
    "Under",
    "Uniform",
    "Units",
    "World",
    "frechet_bounds",
    "from_sklearn",
    "tian_pearl_bounds",
]
