"""The states of finite nodes: values, never positions. True and 1 are one state; "1" and 1 are not."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np

from scm.errors import ModelError, did_you_mean, quoted

State: TypeAlias = Any
"""A value of a finite node. Its type is the user's: a number, text, or a label such as an interval or a date."""

_FEW = 8
"""Up to this many states, comparing with each beats a binary search."""


@runtime_checkable
class Labelled(Protocol):
    """A Series, or anything else of one dimension that names its values."""

    @property
    def ndim(self) -> int: ...

    def items(self) -> Iterable[tuple[Hashable, Any]]: ...


def by_label(what: str, given: object) -> dict[Any, Any] | None:
    """A dict or a Series as a dict, and None for anything that has no labels."""
    if isinstance(given, Mapping):
        return dict(given)
    if not isinstance(given, Labelled) or given.ndim != 1:
        return None
    labelled = {}
    for label, value in given.items():
        if label in labelled:
            raise ModelError(f"{what} has the label {label!r} twice: keep one.")
        labelled[label] = value
    return labelled


def is_text(values: np.ndarray) -> bool:
    """Whether the values are names rather than numbers. Labels such as intervals count as names."""
    return values.dtype.kind in "USTO"


def first_value(values: np.ndarray) -> State:
    """As a plain Python value, for a message."""
    return values.ravel()[:1].tolist()[0]


def as_values(what: str, values: Iterable[object]) -> np.ndarray:
    """Scalars as one array. NumPy alone would turn the numbers into text if one of them were text."""
    listed = [each.item() if isinstance(each, np.generic) else each for each in values]
    for kind in (str, int | float):
        if all(isinstance(each, kind) for each in listed):
            return np.array(listed)
    if _are_labels(listed):
        return np.array(listed, object)
    raise ModelError(
        f"{what} must be all text or all numbers, or labels of one kind that can be sorted, not {listed[:8]}."
    )


def _are_labels(listed: list[Any]) -> bool:
    if len(set(map(type, listed))) > 1 or np.iterable(listed[0]):
        return False
    try:
        sorted([*set(listed), listed[0]])
    except TypeError:
        return False
    return True


def as_states(states: Iterable[object]) -> tuple[State, ...]:
    """Distinct states of one kind, in the order given."""
    if isinstance(states, str | set | frozenset) or not np.iterable(states):
        raise ModelError(f"`states` must be a list, in a fixed order, not {states!r}.")
    listed = as_values("States", states).tolist()
    if not listed or len(set(listed)) < len(listed) or any(each != each for each in listed):
        raise ModelError(f"States must be distinct, at least one, and not NaN: {listed[:12]}.")
    return tuple(listed)


def in_order_given(name: str, states: Sequence[State], order: Iterable[object]) -> list[State]:
    """The `states` of a node, put in the `order` that a user asks for."""
    wanted = as_states(order)
    known = np.array(states)
    codes = encode(name, np.array(wanted), states)
    if len(wanted) < len(states):
        absent = first_value(np.delete(known, codes))
        raise ModelError(f"`states` leaves out the state {absent!r} of {name!r}: list them all, in order.")
    return [states[code] for code in codes]


def plain_values(name: str, values: np.ndarray) -> np.ndarray:
    """An array of Python objects, as pandas hands them out, as one of text, of numbers or of labels."""
    if values.dtype != object:
        return values
    return as_values(f"The values of {name!r}", values.ravel()).reshape(values.shape)


def encode(name: str, values: np.ndarray, states: Iterable[object]) -> np.ndarray:
    """The position of each value among the `states` of the node `name`."""
    known = np.array(states)
    values = plain_values(name, values)
    if values.dtype == bool and known.tolist() == [False, True]:
        return values.astype(np.intp)
    if values.dtype == bool and known.tolist() == [True, False]:
        return (~values).astype(np.intp)
    codes: np.ndarray = np.zeros(values.shape, np.intp)
    if is_text(values) != is_text(known):
        found = np.zeros(values.shape, bool)
    elif len(known) <= _FEW or "O" in (known.dtype.kind, values.dtype.kind):
        found = same(values, known[0, ...])
        for code in range(1, len(known)):
            here = same(values, known[code, ...])
            codes += code * here
            found = found | here
    else:
        order = np.argsort(known)
        codes = order[np.searchsorted(_edges(known[order]), values)]
        found = same(values, known[codes])
    if not found.all():
        raise unknown_state(name, first_value(values[~found]), known)
    return codes


def _edges(ranked: np.ndarray) -> np.ndarray:
    if ranked.dtype.kind == "f":
        return np.asarray((ranked[1:] + ranked[:-1]) / 2)
    return ranked[:-1]


def conform(name: str, values: np.ndarray, states: Iterable[object]) -> np.ndarray:
    """`values` spelt as the states are, so that 1 becomes True where the states are True and False."""
    known = np.array(states)
    if values.dtype == known.dtype == bool and len(known) == 2:
        return values
    return np.asarray(known[encode(name, values, known)])


def same(values: np.ndarray, other: np.ndarray | np.generic) -> np.ndarray:
    """Equality, up to rounding between floats: 0.1 + 0.2 is the state 0.3."""
    if values.dtype.kind == other.dtype.kind == "f":
        single = min(values.dtype.itemsize, other.dtype.itemsize) < 8
        tolerance = 1e-6 if single else 1e-12
        return np.asarray(np.isclose(values, other, rtol=tolerance, atol=0))
    return np.asarray(values == other)


def unknown_state(name: str, value: object, known: np.ndarray) -> ModelError:
    """The error for a value that the node cannot take."""
    return ModelError(f"Node {name!r} has no state {value!r}. {_hint(value, known)}")


def _hint(value: object, known: np.ndarray) -> str:
    listed = quoted(known.tolist(), 12)
    words = is_text(known) and known.dtype != object
    if words and isinstance(value, str):
        spelt = [each for each in known.tolist() if each.casefold() == value.strip().casefold()]
        if spelt:
            return f"Did you mean {spelt[0]!r}?"
        return did_you_mean(value, known.tolist())
    if words:
        return f"Its values are text, and this is not. Known: {listed}."
    if isinstance(value, str):
        return f"Its values are not text, and this is text. Known: {listed}."
    return f"Known: {listed}."
