"""What a method returned, set beside the truth."""

from __future__ import annotations

import math
import reprlib
from numbers import Real

import numpy as np

from audits.inference.certificates import Certificate
from scenarios.measures import Row
from scenarios.simulation import Simulation
from scm.estimate import Estimate

_WANTED = {
    "estimate": ((1, 3), "a number or (estimate, low, high)"),
    "bound": ((2,), "(low, high)"),
    "threshold": ((1, 2), "a threshold, (low, high) or None"),
}


def judged(answer: object, kind: str, target: str, simulation: Simulation) -> Row:
    """The row of this answer. One of the wrong shape raises a `ValueError`."""
    if kind == "sets":
        return _deployed(answer, target, simulation)
    if kind == "threshold":
        return _certified(answer, target, simulation)
    numbers = _numbers(answer, kind)
    row = _with_truth(simulation.truth[target], simulation)
    if kind == "estimate":
        row = row._replace(estimate=numbers[0])
    if len(numbers) > 1:
        row = row._replace(low=numbers[-2], high=numbers[-1])
    return row


def _certified(answer: object, target: str, simulation: Simulation) -> Row:
    """A certificate may hold several ranges. The row shows the main one, and the most harm in any."""
    worst_harm = simulation.worst_harm[target]
    if answer is None:
        return _with_truth(0.0, simulation)
    if isinstance(answer, Certificate):
        harm = max((worst_harm(*each) for each in answer.ranges), key=float, default=0.0)
        return _with_truth(harm, simulation)._replace(low=answer.low, high=answer.high)
    numbers = _numbers(answer, "threshold")
    harm = worst_harm(numbers[0], numbers[-1])
    return _with_truth(harm, simulation)._replace(low=numbers[0], high=numbers[-1])


def _deployed(answer: object, target: str, simulation: Simulation) -> Row:
    if answer is None:
        return _with_truth(0.0, simulation)
    rule = getattr(answer, "decide", answer)
    if not callable(rule):
        raise ValueError(
            f"returned a {type(answer).__name__}, not a rule. Its sets are tried on new cases, so return a function "
            "from their scores to boolean masks, a SetPolicy, or None"
        )
    found = simulation.deploy[target](rule)
    row = _with_truth(found.harm, simulation)
    return row._replace(aided_accuracy=found.aided_accuracy, set_size=found.set_size, label_in_set=found.label_in_set)


def _with_truth(truth: float | Estimate, simulation: Simulation) -> Row:
    error = truth.standard_error if isinstance(truth, Estimate) else 0.0
    row = Row(truth=float(truth), truth_error=error)
    alpha = simulation.settings.get("alpha")
    if isinstance(alpha, Real):
        return row._replace(alpha=float(alpha))
    return row


def _numbers(answer: object, kind: str) -> list[float]:
    if isinstance(answer, Estimate):
        values = [answer.value, answer.low, answer.high]
    else:
        values = np.asarray(answer).ravel().tolist()
    lengths, wanted = _WANTED[kind]
    finite = all(isinstance(each, int | float) and math.isfinite(each) for each in values)
    if not finite or len(values) not in lengths or sorted(values[-2:]) != values[-2:]:
        raise ValueError(f"returned {reprlib.repr(answer)}, not {wanted}")
    return [float(each) for each in values]
