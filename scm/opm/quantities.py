"""Numbers that vary between people, given as one number, a list by group or a function of features."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from scm.errors import InputError
from scm.opm.exact.rational import MAX_GROUPS, Number, Numbers, distribution, exact, listed, probability

MAX_SUBGROUPS = 100

_CROWD = 1_000

Given = Number | Iterable[Numbers] | Callable[..., ArrayLike]
"""A number, a list by group, a list of lists by group and subgroup, or a function of `x` or of `x` and `subgroup`."""


@dataclass(frozen=True, eq=False)
class Table:
    """Exact fractions, with one row per group and one column per subgroup."""

    fractions: np.ndarray

    @cached_property
    def floats(self) -> np.ndarray:
        return self.fractions.astype(float)

    def __call__(self, x: np.ndarray, subgroup: np.ndarray | int = 0) -> np.ndarray:
        if x.dtype.kind not in "iub" or x.min() < 0 or x.max() >= len(self.fractions):
            raise InputError(f"x must be the number of a group, from 0 to {len(self.fractions) - 1}.")
        return np.asarray(self.floats[x.astype(np.intp, copy=False), subgroup])


@dataclass(frozen=True, eq=False)
class Formula:
    """A user's function of `x`, or of `x` and `subgroup`, whose values are checked on every call."""

    name: str
    function: Callable[..., ArrayLike]
    is_probability: bool = True

    @cached_property
    def sees_subgroup(self) -> bool:
        try:
            parameters = inspect.signature(self.function).parameters.values()
        except ValueError:  # Some built-in functions have no signature.
            return False
        positional = [each for each in parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)]
        return sum(each.default is each.empty for each in positional) > 1

    def __call__(self, x: np.ndarray, subgroup: np.ndarray | int = 0) -> np.ndarray:
        arguments = [x]
        if self.sees_subgroup:
            arguments.append(np.broadcast_to(subgroup, len(x)))
        values = np.asarray(self.function(*arguments))
        if self.is_probability or values.dtype != np.float32:  # A policy compares scores in their own precision.
            values = values.astype(float, copy=False)
        if values.shape not in ((), (len(x),)):
            raise InputError(
                f"`{self.name}` must give one number per person, but gave shape {values.shape} for {len(x)} people."
            )
        if self.is_probability:
            self._require(values, (values >= 0) & (values <= 1), "a probability in [0, 1]")
        else:
            self._require(values, np.isfinite(values), "a finite number")
        return np.broadcast_to(values, len(x))

    def _require(self, values: np.ndarray, fine: np.ndarray, wanted: str) -> None:
        if not fine.all():
            raise InputError(f"`{self.name}` must be {wanted}, but its function gave {values[~fine].flat[0]:g}.")


Quantity = Table | Formula


def quantity(
    name: str, value: object, shares: np.ndarray | None, subgroups: int, *, is_probability: bool = True
) -> Quantity:
    """A Table where features fall into groups with these `shares`, and a Formula where `shares` is None."""
    number = probability if is_probability else exact
    if shares is None:
        if callable(value):
            return Formula(name, value, is_probability)
        if _is_list(value):
            raise InputError(
                f"`{name}` is a list by group, which needs `p_x`. With `features`, give a number or a function."
            )
        constant = float(number(name, value))
        return Formula(name, lambda x: constant, is_probability)
    groups = len(shares)
    if callable(value):
        value = _by_group(Formula(name, value, is_probability), shares, subgroups)
    rows = _repeated(name, listed(name, value, MAX_GROUPS), groups, f"the {groups} groups of `p_x`")
    table = []
    for row in rows:
        cells = _repeated(name, listed(name, row, MAX_SUBGROUPS), subgroups, f"the {subgroups} subgroups")
        table.append([number(name, cell) for cell in cells])
    return Table(np.array(table, dtype=object))


def _by_group(formula: Formula, shares: np.ndarray, subgroups: int) -> np.ndarray:
    """The value for each group and subgroup, which must be what a crowd of people in those shares would get."""
    groups = np.arange(len(shares))
    table = np.column_stack([formula(groups, each) for each in range(subgroups)])
    people = groups.repeat(1 + (shares.astype(float) * _CROWD).round().astype(np.intp))
    try:
        found = formula(people, 0)
    except (ValueError, IndexError):  # A function that takes only the list of groups cannot read a crowd.
        return table
    if not np.allclose(found, table[people, 0], rtol=1e-6, atol=1e-9):
        raise InputError(
            f"`{formula.name}` reads other people, as x > x.mean() does, but it is called once with the groups of "
            "`p_x` and cannot see their shares. Give a list with one value for each group."
        )
    return table


def _repeated(name: str, values: list[object], count: int, owners: str) -> list[object]:
    if len(values) not in (1, count):
        raise InputError(f"`{name}` needs one value for each of {owners}, but has {len(values)}.")
    return values * (count // len(values))


def subgroup_shares(value: object, groups: int | None) -> np.ndarray:
    """P(subgroup | x) as fractions, with one row per group, or a single row where `groups` is None."""
    rows = listed("p_subgroup", 1 if value is None else value, MAX_GROUPS)
    if not _is_list(rows[0]):
        rows = [rows]
    shares = [distribution("p_subgroup", listed("p_subgroup", row, MAX_SUBGROUPS)) for row in rows]
    if len(shares) not in (1, groups) or len(set(map(len, shares))) > 1:
        raise InputError("`p_subgroup` is one list of shares, or with `p_x` one list for each group, all equally long.")
    return np.array(shares * ((groups or 1) // len(shares)), dtype=object)


def _is_list(value: object) -> bool:
    return isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0


def stored(value: object) -> object:
    """Lists and arrays as tuples, so that a model does not change when its caller's list does."""
    if _is_list(value) and isinstance(value, Iterable):
        return tuple(map(stored, value))
    return value
