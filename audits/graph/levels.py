"""The levels of an ordered outcome: which there are, in what order, and the number that each counts as."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from audits.graph.columns import FEW_VALUES, Value, Variable, as_number, read_variable
from audits.graph.level_cells import (
    LEVEL_OR_MISSING,
    as_in_cells,
    doubtful_marks,
    durations_in,
    emptied,
    time_unit,
    with_marks,
)
from audits.tables import Table
from scm.bounds.ranges import Floats
from scm.columns.cells import folded, is_missing, label_text, positions
from scm.errors import InputError, listing, quoted

MAX_LEVELS = 30
"""The unknowns grow with the square of the levels, and the intervals' coverage is measured up to this many."""

FINEST_GAP = 1e-5
"""The least gap between two levels, as a share of their range. The search tells apart no less than a tenth of it."""


def read_levels(
    tables: Sequence[Table], name: str, order: Sequence[object] | None, people: float, *, typed: bool
) -> Variable:
    """The outcome with its levels from the lowest. An `order` or an ordered category may add some that nobody has."""
    if isinstance(order, str | set | frozenset):
        raise InputError(f"`order` must give the levels of {name!r} as a list, lowest first, not {order!r}.")
    if unit := time_unit(tables, name):
        tables = [durations_in(unit, table, name) for table in tables]
    marks = [doubtful_marks(table, name) for table in tables]
    plain = [emptied(table, name, own) for table, own in zip(tables, marks, strict=True)]
    variable = replace(read_variable(plain, name, typed=typed, is_outcome=True), unit=unit)
    listed = _categories(variable, tables) if order is None else order
    variable = with_marks(variable, tables, marks, listed)
    if listed is not None:
        variable = _as_listed(variable, as_in_cells(listed, variable, plain[0]))
    elif isinstance(variable.values[0], bool):
        variable = variable.with_alternative()
    _check_count(variable, people)
    if not (variable.is_listed or variable.is_yes_no or (variable.ordered and numbers_of(variable) is not None)):
        raise InputError(
            f"`higher_is` needs the order of the values of {variable.name!r} ({listing(variable.values, 12)}). List "
            "them, lowest first, with `order`."
        )
    _check_numbers(variable)
    return variable


def numbers_of(variable: Variable) -> Floats | None:
    """The levels as numbers, or None if they are words."""
    numbers = np.array([as_number(value) for value in variable.values])
    return numbers if np.isfinite(numbers).all() else None


def _categories(variable: Variable, tables: Sequence[Table]) -> list[object] | None:
    """The levels of an ordered category, less those that mark a missing value."""
    found = []
    for table in tables:
        kind = table.cells(variable.name).dtype
        if isinstance(kind, pd.CategoricalDtype) and kind.ordered:
            found.append([each for each in kind.categories if not _is_no_level(each, variable)])
    if not found:
        return None
    if any(list(map(label_text, each)) != list(map(label_text, found[0])) for each in found):
        raise InputError(
            f"Column {variable.name!r} has other ordered categories in the trial than in the records. List its "
            "levels, lowest first, with `order`."
        )
    return found[0]


def _is_no_level(value: object, variable: Variable) -> bool:
    """Whether cells with this value are read as missing."""
    if positions([value], variable.values)[0] >= 0:
        return False
    labels = variable.labelled
    text = label_text(value)
    if text in labels.unknown or text in [labels.defined[code] for code in labels.unknown]:
        return True
    return is_missing(text) and folded(text) not in LEVEL_OR_MISSING


def _as_listed(variable: Variable, listed: Sequence[object]) -> Variable:
    name = variable.name
    values = list(variable.values)
    places = []
    for value in listed:
        try:
            places.append(variable.code(value, "order"))
        except InputError:
            level = _new_level(value, variable)
            values += [] if level in values else [level]
            places.append(values.index(level))
    left_out = [value for place, value in enumerate(values) if place not in places]
    if left_out:
        raise InputError(f"The order of {name!r} leaves out {quoted(left_out)}. List every level with `order`.")
    if len(places) > len(values):
        raise InputError(f"`order` must list each level of {name!r} once, not {quoted(listed, 12)}.")
    if any(isinstance(value, str) for value in values):  # Beside "None", numbers are words too.
        values = [value if isinstance(value, str) else label_text(value) for value in values]
    return replace(variable, values=tuple(values), is_listed=True).rearranged(places)


def _new_level(value: object, variable: Variable) -> Value:
    """A level that nobody has, of the same type as the others."""
    text = label_text(value)
    if _is_no_level(value, variable):
        raise InputError(f"`order` lists {text!r}, which marks a missing value of {variable.name!r}. Leave it out.")
    if isinstance(variable.values[0], str):
        return variable.labelled.defined.get(text, text) if variable.labelled.shown else text
    if folded(text) in LEVEL_OR_MISSING:
        return text
    if isinstance(variable.values[0], bool) and folded(text) == folded(str(not variable.values[0])):
        return not variable.values[0]
    number = as_number(text)
    if not np.isfinite(number) or isinstance(variable.values[0], bool):
        raise InputError(f"`order` lists {text!r}, but {variable.name!r} holds {listing(variable.values, 12)}.")
    return int(number) if number.is_integer() and isinstance(variable.values[0], int) else number


def _check_count(variable: Variable, people: float) -> None:
    count = len(variable.values)
    if count == 1:
        raise InputError(
            f"Every outcome in {variable.name!r} is {variable.values[0]!r}, so the data do not show what else it "
            "could be. List its levels, lowest first, with `order`."
        )
    if count > MAX_LEVELS:
        problem = f"and an ordered outcome may have {MAX_LEVELS}"
    elif count > max(FEW_VALUES, people / 2) and not variable.is_listed:
        problem = "with fewer than two people for each"
    else:
        return
    raise InputError(
        f"Column {variable.name!r} has {count:,} different values, {problem}. Round it, or cut it into bands that "
        "matter: a fall within a band then counts as no harm. If the treatment was randomised, or its causes were "
        "measured, `audit opm` takes the number as it is."
    )


def _check_numbers(variable: Variable) -> None:
    numbers = numbers_of(variable)
    if numbers is None:
        return
    name = variable.name
    gaps = np.diff(numbers)
    if (gaps < 0).any():
        raise InputError(
            f"The levels of {name!r} are numbers, but their order is given as {listing(variable.values, 12)}. List "
            "them from the lowest, and say with `higher_is` which end is better. If they are only codes, recode them."
        )
    if not gaps.min() >= FINEST_GAP * (1 - 1e-9) * np.ptp(numbers) > 0:
        low, high = variable.values[int(gaps.argmin()) :][:2]
        raise InputError(
            f"Column {name!r} runs from {variable.values[0]} to {variable.values[-1]}, and its levels {low} and {high} "
            f"differ by less than {FINEST_GAP:.5f} of that, which is too fine for the solver. Round the column if they "
            "are one level, empty any cell that is a code for missing, or use ranks or logarithms."
        )
