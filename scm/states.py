"""The states of finite nodes: values, never positions. True and 1 are one state; "1" and 1 are not."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from scm.errors import ModelError, did_you_mean

_FEW = 8
"""Up to this many states, comparing with each beats a binary search."""


def is_text(values: np.ndarray) -> bool:
    return values.dtype.kind in "UST"


def as_values(what: str, values: Iterable[object]) -> np.ndarray:
    """Scalars as one array. NumPy alone would turn the numbers into text if one of them were text."""
    listed = [each.item() if isinstance(each, np.generic) else each for each in values]
    if not (all(isinstance(each, str) for each in listed) or all(isinstance(each, int | float) for each in listed)):
        raise ModelError(f"{what} must be all text or all numbers, not {listed[:8]}.")
    return np.array(listed)


def as_states(states: Iterable[object]) -> tuple[object, ...]:
    """Distinct states of one kind, in the order given."""
    if isinstance(states, str | set | frozenset) or not np.iterable(states):
        raise ModelError(f"states must be a list, in a fixed order, not {states!r}.")
    listed = as_values("States", states).tolist()
    if not listed or len(set(listed)) < len(listed) or any(each != each for each in listed):
        raise ModelError(f"States must be distinct, at least one, and not NaN: {listed[:12]}.")
    return tuple(listed)


def plain_values(name: str, values: np.ndarray) -> np.ndarray:
    """An array of Python objects, as pandas hands them out, as one of text or of numbers."""
    if values.dtype != object:
        return values
    return as_values(f"The values of {name!r}", values.ravel()).reshape(values.shape)


def encode(name: str, values: np.ndarray, states: Iterable[object]) -> np.ndarray:
    """The position of each value among the `states` of the node `name`."""
    known, values = np.array(states), plain_values(name, values)
    if values.dtype == bool and known.tolist() in ([False, True], [True, False]):
        return (~values if known[0] else values).astype(np.intp)
    if is_text(values) != is_text(known):
        codes, found = np.zeros(values.shape, np.intp), np.zeros(values.shape, bool)
    elif len(known) <= _FEW:
        codes, found = np.zeros(values.shape, np.intp), same(values, known[0])
        for code, state in enumerate(known[1:], 1):
            here = same(values, state)
            codes += code * here
            found = found | here
    else:
        order = np.argsort(known)
        ranked = known[order]
        edges = (ranked[1:] + ranked[:-1]) / 2 if ranked.dtype.kind == "f" else ranked[:-1]
        codes = order[np.searchsorted(edges, values)]
        found = same(values, known[codes])
    if not found.all():
        raise unknown_state(name, values[~found].ravel()[0].item(), known)
    return codes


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
        return np.asarray(np.isclose(values, other, rtol=1e-6 if single else 1e-12, atol=0))
    return np.asarray(values == other)


def unknown_state(name: str, value: object, known: np.ndarray) -> ModelError:
    """The error for a value that the node cannot take."""
    if isinstance(value, str) != is_text(known):
        kinds = ("text", "a number") if is_text(known) else ("not text", "text")
        hint = f"Its values are {kinds[0]}, and this is {kinds[1]}. Known: {str(known[:12].tolist())[1:-1]}."
    elif isinstance(value, str):
        spelt = [each for each in known.tolist() if each.casefold() == value.strip().casefold()]
        hint = f"Did you mean {spelt[0]!r}?" if spelt else did_you_mean(value, known.tolist())
    else:
        hint = f"Known: {str(known[:12].tolist())[1:-1]}{' and more' if len(known) > 12 else ''}."
    return ModelError(f"Node {name!r} has no state {value!r}. {hint}")
