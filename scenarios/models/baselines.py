"""Methods that learn nothing, to stand beside one that predicts effects or chooses whom to treat."""

from __future__ import annotations

from collections.abc import Callable, Sized

import numpy as np

from scenarios.models.base import BuiltinMethod
from scenarios.treatments.treatment import AGAINST_NOBODY, EFFECT

CONSTANT = "constant-effect"


class TrueMean:
    """The answer that gives every new unit their true mean effect."""


def _constant(data: object) -> TrueMean:
    return TrueMean()


def _treat_all(data: object) -> Callable[[Sized], np.ndarray]:
    return lambda rows: np.ones(len(rows), bool)


def _treat_nobody(data: object) -> Callable[[Sized], np.ndarray]:
    return lambda rows: np.zeros(len(rows), bool)


BASELINES = {
    CONSTANT: BuiltinMethod(_constant, "effects", EFFECT),
    "treat-all": BuiltinMethod(_treat_all, "policy", AGAINST_NOBODY),
    "treat-nobody": BuiltinMethod(_treat_nobody, "policy", AGAINST_NOBODY),
}
