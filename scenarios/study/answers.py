"""What a method returned, set beside the truth."""

from __future__ import annotations

import math
import reprlib
from collections.abc import Mapping
from numbers import Real

import numpy as np

from audits.inference.certificates import Certificate
from scenarios.measures import TEST_LEVEL, Row
from scenarios.simulation import Simulation
from scenarios.treatments.treatment import AGAINST_USUAL, EFFECT, TARGETS
from scm.errors import InputError, did_you_mean
from scm.estimate import Estimate

_WANTED = {
    "estimate": ((1, 3), "a number or (estimate, low, high)"),
    "bound": ((2,), "(low, high)"),
    "threshold": ((1, 2), "a threshold, (low, high) or None"),
}


def check_aim(label: str, kind: str, target: str, simulation: Simulation) -> None:
    """Refuse an audit whose answers this world cannot judge. A test needs no truth, unless it names another target."""
    audit = f"Audit {label!r}, of the kind {kind!r},"
    if kind in TARGETS:
        if simulation.treatment is None:
            raise InputError(
                f"{audit} needs one node with two levels to compare. The model must be an SCM: name its `treatment`, "
                "or let `do` and `baseline` each set that one node to a constant."
            )
        if target == AGAINST_USUAL:
            simulation.treatment.check_usual_care()
        if kind == "effects" and simulation.treatment.spills_over:
            raise InputError(
                f"{audit} needs each unit's own effect, but here a unit's outcome depends on the treatment of others. "
                'Validate a "policy", or an "estimate" of the effect of treating everyone.'
            )
        return
    rules: dict[str, Mapping[str, object]] = {"threshold": simulation.worst_harm, "sets": simulation.deploy}
    known = rules.get(kind, simulation.truth)
    if target not in known and (kind, target) != ("test", EFFECT):
        names = [*known, EFFECT] if simulation.treatment is not None and kind not in rules else known
        raise InputError(
            f"{audit} aims at {target!r}, whose truth this world does not give. {did_you_mean(target, names)}"
        )
    if kind in rules and "alpha" not in simulation.settings:
        raise InputError(f"Audit {label!r} is a rule, so the model's settings need an alpha.")


def level_of(simulation: Simulation) -> float:
    """The level at which a p-value rejects."""
    alpha = simulation.settings.get("alpha")
    return float(alpha) if isinstance(alpha, Real) else TEST_LEVEL


def judged(answer: object, kind: str, target: str, simulation: Simulation) -> Row:
    """The row of this answer. One of the wrong shape raises a `ValueError`."""
    if kind != "sets" and callable(answer):
        raise ValueError(
            f'returned a function, which the kind {kind!r} does not take. Say kind="effects" if it gives each new '
            'row\'s effect, kind="policy" if it says whom to treat, or kind="sets" if it makes sets from scores'
        )
    if kind == "test":
        return _tested(answer, target, simulation)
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


def _tested(answer: object, target: str, simulation: Simulation) -> Row:
    """True rejects and a p-value of 1 does not, so the answer's type decides, and a whole number is refused."""
    found = np.asarray(getattr(answer, "pvalue", answer), object).ravel().tolist()
    said = np.asarray(found[0] if len(found) == 1 else None)
    row = _with_truth(simulation.truth[target], simulation) if target in simulation.truth else Row()
    row = row._replace(alpha=level_of(simulation))
    if said.dtype == bool:
        return row._replace(rejects=bool(said))
    if said.dtype.kind in "iu" and said.item() in (0, 1):
        raise ValueError(f"returned {said}, which could be a verdict or a p-value. Return a bool or a float")
    if said.dtype.kind != "f" or not 0 <= said <= 1:
        raise ValueError(f"returned {reprlib.repr(answer)}, not a p-value from 0 to 1, or True or False")
    return row._replace(p_value=float(said), rejects=float(said) <= level_of(simulation))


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
