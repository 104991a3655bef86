"""Columns as discrete variables: the values that each takes, in order, and each row's place among them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import pandas as pd

from audits.tables import Table
from scm.bounds.ranges import Ints
from scm.columns.cells import MISSING, YES_NO, folded, label_text, positions
from scm.errors import InputError, did_you_mean

Value: TypeAlias = str | int | float | bool

MAX_FRACTIONS = 20
"""A column with more different values than this, not all of them whole, is taken to be continuous."""

_FEW = 10
_NO_OUTCOME = set(MISSING) - {"none", "-"}
_OPPOSITES = {"yes": "no", "y": "n", "true": "false", "t": "f", "1": "0"}


@dataclass(frozen=True, eq=False)
class Variable:
    """`codes` has each row's place among the `values`, or -1. The values ascend if the variable is `ordered`."""

    name: str
    values: tuple[Value, ...]
    codes: Ints
    ordered: bool

    @property
    def is_yes_no(self) -> bool:
        """Whether the values are 0 and 1, no and yes, or false and true."""
        return [_yes_no(value) for value in self.values] == [0, 1]

    def code(self, value: object, argument: str) -> int:
        """The place of a value that the user named in `argument`."""
        place = int(positions([value], self.values)[0])
        if place < 0 and self.is_yes_no and (answer := _yes_no(value)) is not None:
            return answer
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
        return Variable(self.name, tuple(self.values[place] for place in places), codes, True)

    def in_order(self, values: Sequence[object]) -> Variable:
        places = [self.code(value, "order") for value in values]
        if sorted(places) != list(range(len(self.values))):
            raise InputError(f"`order` must list each value of {self.name!r} once: {list(self.values)}.")
        return self.rearranged(places)

    def with_alternative(self) -> Variable:
        """A column with one value could have had another, and the bounds must allow for that."""
        if len(self.values) > 1:
            return self
        return _sorted(replace(self, values=(self.values[0], _other_than(self.values[0]))))


def read_variable(tables: Sequence[Table], name: str, *, typed: bool, is_outcome: bool = False) -> Variable:
    """One column of the tables, end to end. If they are `typed`, text that looks like a number stays text."""
    values: list[Value] = []
    codes = []
    for table in tables:
        own, own_codes = _read(table, name, typed, is_outcome)
        if values and own and isinstance(own[0], str) != isinstance(values[0], str):
            raise InputError(f"Column {name!r} holds text in one table and numbers in the other. Code both alike.")
        places = [values.index(value) if value in values else -1 for value in own]
        if values and isinstance(values[0], str):
            places = positions(own, values, keep_case=table.reading.keep_case).tolist()
        for index in [index for index, place in enumerate(places) if place < 0]:
            places[index] = len(values)
            values.append(own[index])
        codes.append(np.array([*places, -1])[own_codes])
    if not values:
        raise InputError(f"Column {name!r} is empty.")
    variable = _sorted(Variable(name, tuple(values), np.concatenate(codes), False))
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
    if (fractional and count > MAX_FRACTIONS) or count > max(_FEW, people / 2):
        raise InputError(
            f"Column {variable.name!r} has {count:,} different values, so it is continuous or an identifier, and these "
            "bounds need discrete columns. Cut it into a few bins, or take it out of the graph."
        )


def _read(table: Table, name: str, typed: bool, is_outcome: bool) -> tuple[list[Value], Ints]:
    codes, labels = table.codes(name, allow_missing=is_outcome)
    cells = table.cells(name)
    examples = cells.iloc[np.unique(codes, return_index=True)[1][-len(labels) :]].tolist() if len(labels) else []
    values: list[Value]
    if examples and all(isinstance(each, bool | np.bool_) for each in examples):
        values = [bool(each) for each in examples]
    elif _holds_numbers(table, name, examples, typed):
        numbers = table.numbers(name, allow_missing=is_outcome)
        distinct = np.unique(numbers[~np.isnan(numbers)])
        whole = bool((distinct % 1 == 0).all())
        values = [int(each) if whole else float(str(each)) for each in distinct]
        codes = np.where(np.isnan(numbers), -1, np.searchsorted(distinct, numbers))
    else:
        is_value = np.array([not (is_outcome and folded(label) in _NO_OUTCOME) for label in labels], bool)
        for label in labels[~is_value]:
            table.note(f"column {name!r}: {label!r} is read as a missing outcome.")
        values = labels[is_value].tolist()
        codes = np.append(np.where(is_value, is_value.cumsum() - 1, -1), -1)[codes]
    return values, codes


def _holds_numbers(table: Table, name: str, examples: list[object], typed: bool) -> bool:
    if not any(isinstance(each, str) for each in examples):
        return table.is_numeric(name)
    if typed or table.column(name) in table.value_codes:
        return False
    return table.is_numeric(name) and table.holds_quantities(name)


def _sorted(variable: Variable) -> Variable:
    """Numbers ascend and no comes before yes. Other text has no order, and is only sorted to be the same each time."""
    values = variable.values
    keys: list[float | None] = [_number(value) for value in values]
    if None in keys:
        keys = [_yes_no(value) for value in values]
    ordered = None not in keys and len(set(keys)) == len(keys)
    places = np.argsort(np.array(keys if ordered else values), kind="stable")
    return replace(variable.rearranged(places.tolist()), ordered=ordered)


def _number(value: Value) -> float | None:
    try:
        return float(value)
    except ValueError:
        return None


def _yes_no(value: object) -> int | None:
    answer = YES_NO.get(folded(label_text(value)))
    return None if answer is None else int(answer)


def _other_than(value: Value) -> Value:
    if isinstance(value, bool):
        return not value
    if isinstance(value, str):
        opposites = _OPPOSITES | {no: yes for yes, no in _OPPOSITES.items()}
        return opposites.get(folded(value), f"not {value}")
    return 0 if value else 1
