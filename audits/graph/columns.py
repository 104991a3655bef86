"""Columns as discrete variables: the values that each takes, in order, and each row's place among them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import pandas as pd

from audits.tables import Table
from scm.bounds.ranges import Ints
from scm.columns.cells import folded, label_text, meant_positions, positions, yes_no
from scm.columns.labelled import UNLABELLED, ValueLabels
from scm.errors import InputError, did_you_mean, quoted

Value: TypeAlias = str | int | float | bool

MAX_FRACTIONS = 20
"""A column with more different values than this, not all of them whole, is taken to be continuous."""

FEW_VALUES = 10
"""So many values are never too many for the number of people."""

_OPPOSITES = {"yes": "no", "y": "n", "true": "false", "t": "f", "1": "0"}


@dataclass(frozen=True, eq=False)
class Variable:
    """`codes` has each row's place among the `values`, or -1. The values ascend if the variable is `ordered`.

    If it `is_listed`, the user gave all the values that it can take, and the rows may lack some. Durations are
    numbers of a `unit`.
    """

    name: str
    values: tuple[Value, ...]
    codes: Ints
    ordered: bool
    labelled: ValueLabels = UNLABELLED
    is_listed: bool = False
    unit: str | None = None

    @property
    def is_binary(self) -> bool:
        """Whether the values say no and yes, if only by the codes 0 and 1 behind their labels."""
        return [self.labelled.meaning(value) for value in self.values] == [0, 1]

    @property
    def is_yes_no(self) -> bool:
        """Whether the values are 0 and 1, no and yes, or false and true."""
        return self.is_binary and (bool(self.labelled.said) or not self.labelled.shown)

    def counts_ones(self, good: object) -> bool:
        """Whether an effect is the change in the share of ones. Labelled codes count so if `good` names a code."""
        named = list(good) if isinstance(good, list | tuple | set | frozenset) else [good]
        return self.is_yes_no or (self.is_binary and bool((positions(named, self.values) < 0).all()))

    def code(self, value: object, argument: str) -> int:
        """The place of a value that the user named in `argument`: by itself, as yes or no, or by its code."""
        place = int(positions([value], self.values)[0])
        if place < 0 and self.is_binary and not np.isnan(yes_no(value)):
            return int(yes_no(value))
        if place < 0 and (rival := self.labelled.rival(value)):
            raise InputError(
                f"`{argument}` names {value!r}, which is a code but could stand for {rival!r}. Name a label."
            )
        if place < 0:
            place = int(positions(self.labelled.cells_named(value), self.values).max(initial=-1))
        if place < 0 and not self.labelled.overrule:
            place = int(meant_positions([value], self.values)[0])
        if place < 0:
            raise InputError(
                f"`{argument}` names {value!r}, which is not a value of {self.name!r}. "
                f"{did_you_mean(value, self.values)}"
            )
        return place

    def places(self, values: object, argument: str) -> list[int]:
        """The places of one value, or of several."""
        several = values if isinstance(values, list | tuple | set | frozenset) else [values]
        if not several:
            raise InputError(f"`{argument}` names no value of {self.name!r}.")
        return sorted({self.code(value, argument) for value in several})

    def rearranged(self, places: Sequence[int]) -> Variable:
        codes = np.append(np.argsort(places), -1)[self.codes]
        return replace(self, values=tuple(self.values[place] for place in places), codes=codes, ordered=True)

    def in_order(self, values: Sequence[object]) -> Variable:
        places = [self.code(value, "order") for value in values]
        if sorted(places) != list(range(len(self.values))):
            raise InputError(f"`order` must list each value of {self.name!r} once: {list(self.values)}.")
        return self.rearranged(places)

    def with_alternative(self) -> Variable:
        """A column with one value could have had another, and the bounds must allow for that."""
        if len(self.values) > 1:
            return self
        others = [label for label in self.labelled.defined.values() if label != self.values[0]]
        other = others[0] if self.labelled.shown and len(others) == 1 else _other_than(self.values[0])
        return _sorted(replace(self, values=(self.values[0], other)))


def read_variable(
    tables: Sequence[Table], name: str, *, typed: bool, is_outcome: bool = False, is_treatment: bool = False
) -> Variable:
    """One column of the tables, end to end. If they are `typed`, text that looks like a number stays text."""
    values: list[Value] = []
    codes = []
    for table in tables:
        own_codes, levels = table.levels(name, allow_missing=is_outcome, coded=is_outcome or is_treatment, typed=typed)
        own = _plain(levels)
        if is_outcome and len(own) > 2 and all(re.fullmatch("0*[01]", str(value)) for value in own):
            raise InputError(
                f"{table.source}, column {name!r} has the codes {quoted(own)}, which may be spellings of 0 and 1 or "
                "different outcomes. Write each value one way, or give the outcomes names."
            )
        is_infinite = [isinstance(value, float) and np.isinf(value) for value in own]
        table.refuse(name, np.array([*is_infinite, False])[own_codes], "is infinite.")
        places = [values.index(value) if value in values else -1 for value in own]
        if values and own and str in (type(own[0]), type(values[0])):
            places = meant_positions(own, values, keep_case=table.reading.keep_case).tolist()
            are_answers = not np.isnan([yes_no(value) for value in (*own, *values)]).any()
            if type(own[0]) is not type(values[0]) and not are_answers:
                raise InputError(f"Column {name!r} holds text in one table and numbers in the other. Code both alike.")
        for index in [index for index, place in enumerate(places) if place < 0]:
            places[index] = len(values)
            values.append(own[index])
        codes.append(np.array([*places, -1])[own_codes])
    if not values:
        raise InputError(f"Column {name!r} is empty.")
    variable = _sorted(Variable(name, tuple(values), np.concatenate(codes), False, tables[0].labels_of(name)))
    kind = tables[0].cells(name).dtype
    if isinstance(kind, pd.CategoricalDtype) and kind.ordered:
        ranks = positions(variable.values, kind.categories)
        if (ranks >= 0).all():
            return variable.rearranged(np.argsort(ranks).tolist())
    return variable


def check_discrete(variable: Variable, people: float) -> None:
    """Refuse a measurement or an identifier."""
    count = len(variable.values)
    fractional = any(isinstance(value, float) for value in variable.values)
    if (fractional and count > MAX_FRACTIONS) or count > max(FEW_VALUES, people / 2):
        raise InputError(
            f"Column {variable.name!r} has {count:,} different values, so it is continuous or an identifier, and these "
            "bounds need discrete columns. Cut it into a few bins, or take it out of the graph."
        )


def _plain(levels: Sequence[object]) -> list[Value]:
    """Flags, whole numbers, fractions or text. A float32 is the fraction that it prints as."""
    if all(isinstance(each, bool | np.bool_) for each in levels):
        return [bool(each) for each in levels]
    numbers = [each for each in levels if isinstance(each, int | float | np.integer | np.floating)]
    if len(numbers) < len(levels):
        return [label_text(each) for each in levels]
    if all(float(each).is_integer() for each in numbers):
        return [int(each) for each in numbers]
    return [float(str(each)) for each in numbers]


def _sorted(variable: Variable) -> Variable:
    """Numbers ascend and no comes before yes. Other text has no order, and is only sorted to be the same each time."""
    values = variable.values
    keys = np.array([as_number(value) for value in values])
    if np.isnan(keys).any():
        keys = np.array([variable.labelled.meaning(value) for value in values])
    ordered = not np.isnan(keys).any() and len(set(keys)) == len(keys)
    places = np.argsort(keys if ordered else np.array(values), kind="stable")
    return replace(variable.rearranged(places.tolist()), ordered=ordered)


def as_number(value: Value) -> float:
    """NaN for a word."""
    try:
        return float(value)
    except ValueError:
        return np.nan


def _other_than(value: Value) -> Value:
    if isinstance(value, bool):
        return not value
    if isinstance(value, str):
        opposites = _OPPOSITES | {no: yes for yes, no in _OPPOSITES.items()}
        return opposites.get(folded(value), f"not {value}")
    return 0 if value else 1
