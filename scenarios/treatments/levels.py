"""The two levels of a treatment in a user's SCM, and words that a node never takes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from scenarios.treatments.better import is_binary
from scenarios.treatments.populations import MANY_UNITS
from scm.errors import InputError, ModelError, did_you_mean, quoted
from scm.model import SCM
from scm.node import Constant
from scm.states import is_text


def values_of(model: SCM, name: str, n: int, seed: int) -> np.ndarray:
    """A node's states, or else its values in a study of `n`. Text is sought among many more, lest a word be rare."""
    if (states := model.nodes[name].states) is not None:
        return np.array(states)
    values = model.run(model.draw(n, seed))[name]
    if not is_text(values):
        return values
    try:
        more = model.run(model.draw(MANY_UNITS, seed))[name]
    except ModelError:  # A mechanism may work only for the study's own number of units.
        more = values
    return np.array(sorted({*values.ravel().tolist(), *more.ravel().tolist()}))


def two_levels(name: str, values: np.ndarray, treated: object, control: object, *, all_known: bool) -> tuple[Any, Any]:
    """One that is not given is the other of two, or else 1 against 0 if those are all of the node's `values`."""
    pair = values.tolist() if all_known or is_text(values) else []
    if is_binary(values):
        pair = [0, 1]
        if treated is None and control is None:
            treated = 1
    if len(pair) == 2 and control is None and treated in pair:
        control = pair[1 - pair.index(treated)]
    if len(pair) == 2 and treated is None and control in pair:
        treated = pair[1 - pair.index(control)]
    if treated is None or control is None:
        raise InputError(
            f"The treatment {name!r} takes the values {quoted(np.unique(values).tolist(), 4)}. Name the two levels to "
            "compare, as `treated` and `control`."
        )
    if treated == control:
        raise InputError(f"`treated` and `control` are both {treated!r}.")
    return _spelt_as(values, treated), _spelt_as(values, control)


def check_words(worlds: Sequence[SCM], name: str, named: Iterable[object], n: int, seed: int) -> None:
    """Refuse text that the node takes in none of these `worlds`. A node that knows its states checks for itself."""
    words = [each for each in named if isinstance(each, str)]
    node = worlds[0].node(name)
    if not words or node.states is not None or isinstance(node, Constant):
        return
    found = [values_of(world, name, n, seed) for world in worlds]
    if not all(map(is_text, found)):
        return
    seen = sorted({word for values in found for word in values.tolist()})
    for word in words:
        if word not in seen:
            raise InputError(
                f"Node {name!r} is never {word!r}. {did_you_mean(word, seen)} If that is a state which nobody has, "
                "make the node a Categorical that lists it."
            )


def _spelt_as(values: np.ndarray, level: Any) -> object:
    """0 or 1 in the type of the node's values, since a mechanism that says ~treated would read 1 as -2."""
    if values.dtype.kind in "biuf" and np.ndim(level) == 0 and level in (0, 1):
        return values.dtype.type(level).item()
    return level
