"""Numbers that vary between people, given as one number, a list by group or a function of features."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from scm.errors import InputError
from scm.opm.exact.case import MAX_GROUPS
from scm.opm.exact.rational import distribution, exact, listed, probability

MAX_SUBGROUPS = 100


@dataclass(frozen=True, eq=False)
class Table:
    """Exact fractions, with a row a group and a column a subgroup."""

    fractions: np.ndarray

    @cached_property
    def floats(self) -> np.ndarray:
        return self.fractions.astype(float)

    def __call__(self, x: np.ndarray, subgroup: np.ndarray | int) -> np.ndarray:
        if x.dtype.kind not in "iub" or x.min() < 0 or x.max() >= len(self.fractions):
            raise InputError(f"x must be the number of a group, from 0 to {len(self.fractions) - 1}.")
        return self.floats[x.astype(np.intp, copy=False), subgroup]


@dataclass(frozen=True, eq=False)
class Formula:
    """A user's function of `x`, or of `x` and `subgroup`, whose values are checked on every call."""

    name: str
    function: Callable[..., Any]
    is_probability: bool = True

    @cached_property
    def sees_subgroup(self) -> bool:
        try:
            parameters = inspect.signature(self.function).parameters.values()
        except ValueError:  # Some built-in functions have no signature.
            return False
        positional = [each for each in parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)]
        return sum(each.default is each.empty for each in positional) > 1

    def __call__(self, x: np.ndarray, subgroup: np.ndarray | int) -> np.ndarray:
        arguments = (x, np.broadcast_to(subgroup, len(x))) if self.sees_subgroup else (x,)
        values = np.asarray(self.function(*arguments), float)
        if values.shape not in ((), (len(x),)):
            raise InputError(f"{self.name} must give one number a person, but gave shape {values.shape} for {len(x)}.")
        fine = (values >= 0) & (values <= 1) if self.is_probability else np.isfinite(values)
        if not fine.all():
            wanted = "a probability in [0, 1]" if self.is_probability else "a finite number"
            raise InputError(f"{self.name} must be {wanted}, but its function gave {values[~fine].flat[0]:g}.")
        return np.broadcast_to(values, len(x))


Quantity = Table | Formula


def quantity(name: str, value: Any, groups: int | None, subgroups: int, *, is_probability: bool = True) -> Quantity:
    """A Table where features fall into `groups`, and a Formula where `groups` is None."""
    number = probability if is_probability else exact
    if groups is None:
        if callable(value):
            return Formula(name, value, is_probability)
        if np.ndim(value):
            raise InputError(f"{name} is a list by group, which needs p_x. With features, give a number or a function.")
        constant = float(number(name, value))
        return Formula(name, lambda x: constant, is_probability)
    if callable(value):
        formula = Formula(name, value, is_probability)
        value = np.column_stack([formula(np.arange(groups), each) for each in range(subgroups)])
    rows = _spread(name, listed(name, value, MAX_GROUPS), groups, "p_x's {} groups")
    cells = [_spread(name, listed(name, row, MAX_SUBGROUPS), subgroups, "the {} subgroups") for row in rows]
    return Table(np.array([[number(name, cell) for cell in row] for row in cells], dtype=object))


def _spread(name: str, values: list[object], count: int, of: str) -> list[object]:
    if len(values) not in (1, count):
        raise InputError(f"{name} needs one value for each of {of.format(count)}, but has {len(values)}.")
    return values * (count // len(values))


def subgroup_shares(value: Any, groups: int | None) -> np.ndarray:
    """P(subgroup | x) as fractions, with a row a group, or one row where `groups` is None."""
    entries = listed("p_subgroup", 1 if value is None else value, MAX_GROUPS)
    rows = entries if np.ndim(entries[0]) else [entries]  # type: ignore[arg-type]
    shares = [distribution("p_subgroup", listed("p_subgroup", row, MAX_SUBGROUPS)) for row in rows]
    if len(shares) not in (1, groups) or len(set(map(len, shares))) > 1:
        raise InputError("p_subgroup is one list of shares, or with p_x one list for each group, all equally long.")
    return np.array(shares * ((groups or 1) // len(shares)), dtype=object)


def stored(value: Any) -> Any:
    """Lists and arrays as tuples, so that a model does not change when its caller's list does."""
    is_list = isinstance(value, list | tuple) or (hasattr(value, "ndim") and value.ndim > 0)
    return tuple(map(stored, value)) if is_list else value
