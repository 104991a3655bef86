"""What counts as better: a good state of the outcome, or a utility."""

from __future__ import annotations

from collections.abc import Callable, Mapping

import numpy as np

from scm.errors import InputError, ModelError
from scm.node import Node, as_node
from scm.queries.conditions import describe
from scm.queries.domains import domain
from scm.queries.inquiry import Formula
from scm.states import State, by_label, encode, first_value, is_text
from scm.structure import Structure

UTILITY = "(utility)"
"""The name of the node that `scored` adds."""


def scored(model: Structure, outcome: str, good: object, utility: object) -> tuple[Structure, str]:
    """The model with one more node, larger where things are better; and what that means, in words."""
    known = domain(model, outcome)
    if (good is None) == (utility is None):
        raise InputError(
            f"Say what is better for {outcome!r}, in one way: `good` (a state, a set, Between or a predicate) or "
            "`utility` (a dict by state, or a function of nodes)."
        )
    by_state = by_label("`utility`", utility)
    if good is not None:
        is_one_value = not (callable(good) or isinstance(good, set | frozenset))
        if is_one_value and known.is_continuous_at(np.array([good])):
            raise InputError(f"Node {outcome!r} is continuous: pass `good=Between(low, high)`, or a `utility`.")
        node = Node(known.predicate(good), parents=[outcome])
        words = f"where {describe(outcome, good)} is good"
    elif by_state is not None:
        node = Node(_by_state(model, outcome, by_state), parents=[outcome])
        words = f"by the given utility of {outcome}"
    elif callable(utility) or isinstance(utility, Node):
        node = as_node(UTILITY, utility)
        words = "by the given utility"
    else:
        raise InputError(f"`utility` must be a dict by state or a function of nodes, not {utility!r}.")
    return model._with_nodes({UTILITY: node}), words


def check_utility(values: np.ndarray) -> np.ndarray:
    if values.ndim != 1 or is_text(values):
        raise InputError(f"A utility must be one number per unit, not {values.dtype} of shape {values.shape[1:]}.")
    return values


def loss(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """How much utility each unit loses, or whether it does if utility is boolean. Rounding is no loss."""
    if before.dtype == after.dtype == bool:
        return np.asarray(before & ~after)
    lost = before.astype(float) - after
    return np.where(lost > 1e-12 * np.abs(before), lost, 0)


def harm_formulas(before: int, after: int) -> dict[str, Formula]:
    """The four measures of harm and benefit between two worlds."""
    lost = Formula(((before, UTILITY), (after, UTILITY)), loss)
    gained = Formula(lost.targets, lambda old, new: loss(new, old))
    return {
        "harmed": lost.then(lambda amounts: amounts > 0),
        "benefited": gained.then(lambda amounts: amounts > 0),
        "expected_harm": lost,
        "expected_benefit": gained,
    }


def _by_state(model: Structure, outcome: str, utility: Mapping[State, float]) -> Callable[[np.ndarray], np.ndarray]:
    known = domain(model, outcome)
    states = np.array([known.conform(np.array([state]))[0] for state in utility])
    numbers = np.array(list(utility.values()))
    if not len(numbers) or numbers.dtype.kind not in "biuf" or not np.isfinite(numbers).all():
        raise InputError(f"Each utility must be a finite number: {dict(utility)}.")
    if known.states is not None:
        for state in np.setdiff1d(known.states, states).tolist():
            raise InputError(f"`utility` has no number for {describe(outcome, state)}: give one for each state.")

    def look_up(values: np.ndarray) -> np.ndarray:
        try:
            return numbers.take(encode(outcome, values, states))
        except ModelError:
            raise InputError(f"`utility` has no number for {first_value(np.setdiff1d(values, states))!r}") from None

    return look_up
