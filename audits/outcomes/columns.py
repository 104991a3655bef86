"""The columns of trials and logs, read and checked. Those that are adjusted for may be numbers, times or labels."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from audits.repeated import key_names
from audits.tables import Table
from scm.columns.times import read_durations, read_times
from scm.errors import InputError, check_choice
from scm.opm.exact.rational import outcome_value

FEW_PERIODS = 20
"""Dates with no more different values than this may be adjusted for as labels."""
MAX_SUBGROUPS = 100
MANY_DATES = 50
"""With more different dates than this, their place in the year, the week and the day is adjusted for as well."""
ROWS_PER_PERIOD = 10
YEAR = 365.2425
FEWEST_IDS = 20
"""In fewer rows than this, different whole numbers are not taken for ids."""


def wanted_direction(good_outcome: int | None, higher_is: str | None) -> int:
    """1 if people want a higher outcome, and 0 if they want a lower one."""
    if higher_is is None and good_outcome is not None:
        return outcome_value(good_outcome)
    if higher_is is None or good_outcome is not None:
        raise InputError(
            "Give exactly one of `good_outcome`, for a binary outcome or an event, and `higher_is`, for a number."
        )
    check_choice("higher_is", higher_is, ("better", "worse"))
    return int(higher_is == "better")


def read_quantity(table: Table, name: str) -> np.ndarray:
    """An outcome that is a number or a length of time, NaN where missing."""
    if table.is_numeric(name):
        return table.numbers(name, allow_missing=True).astype(float)
    return read_durations(table, name)


def column_names(given: Sequence[str] | None) -> tuple[str, ...]:
    """An argument that names no column, one, or several."""
    return (given,) if isinstance(given, str) else tuple(() if given is None else given)


def check_roles(table: Table, roles: Sequence[tuple[str, str | None]]) -> None:
    """Refuse one column in two roles, each of which is the name of an argument."""
    taken: dict[str, str] = {}
    for role, name in roles:
        if name is None:
            continue
        first = taken.setdefault(table.column(name), role)
        if first != role:
            raise InputError(f"Column {name!r} is given as both `{first}` and `{role}`. Choose another.")


def check_outcome(
    table: Table, name: str, outcome: np.ndarray, arms: dict[str, np.ndarray], *, may_be_constant: bool = False
) -> None:
    """The outcome, NaN where missing, must vary unless it `may_be_constant`. Each of the `arms` must have some."""
    known = ~np.isnan(outcome)
    for who, rows in arms.items():
        if not (known & rows).any():
            raise InputError(f"{table.source}, column {name!r}: none of the {who} has an outcome. Both are needed.")
    if np.ptp(outcome[known]) == 0 and not may_be_constant:
        raise InputError(
            f"{table.source}, column {name!r}: the outcome is constant, always {outcome[known][0]:g}, so there is "
            "nothing to compare. Check the column and any filter on the rows."
        )


def read_subgroups(table: Table, by: str | None) -> dict[str, np.ndarray]:
    """A mask for each label of `by`, numbers in their order. Rows with no label form a subgroup of their own."""
    if by is None:
        return {}
    labels = table.labels(by, allow_missing=True)
    names, first, codes = np.unique(labels.astype(str), return_index=True, return_inverse=True)
    if len(names) > MAX_SUBGROUPS:
        raise InputError(
            f"Column {by!r}, given as `by`, has {len(names):,} different values, beyond the limit of {MAX_SUBGROUPS}. "
            "Group them into bands first."
        )
    order = np.arange(len(names))
    if table.is_numeric(by):
        order = np.argsort(table.quantities(by).values[first])
    return {str(names[code]) or "(missing)": codes == code for code in order}


def read_clusters(table: Table, name: str | None, arms: dict[str, np.ndarray]) -> np.ndarray | None:
    """Each row's cluster as a code from 0. The rows of each of `arms` must come from at least two."""
    if name is None:
        return None
    codes, labels = table.codes(name)
    where = f"{table.source}, column {name!r}"
    if len(labels) < 2:
        raise InputError(
            f"{where}: all rows are in one cluster, {labels[0]!r}, so nothing shows how much clusters differ. "
            "At least two clusters are needed."
        )
    for who, rows in arms.items():
        if np.ptp(codes[rows]) == 0:
            raise InputError(
                f"{where}: the {who} with an outcome are all in one cluster, so a difference between clusters cannot "
                "be told from an effect. They must come from at least two clusters."
            )
    return codes


def read_baseline(table: Table, names: Sequence[str], categorical: Sequence[str], *, cycles: bool) -> pd.DataFrame:
    """Numbers and times as floats, and the rest as text. With `cycles`, dates get columns for what recurs."""
    return read_dated_baseline(table, names, categorical, cycles=cycles)[0]


def read_dated_baseline(
    table: Table, names: Sequence[str], categorical: Sequence[str], *, cycles: bool
) -> tuple[pd.DataFrame, frozenset[str]]:
    """The same, and the names of the columns that hold dates, as days from the start of 1970."""
    dates = set()
    declared = {table.column(name) for name in categorical}
    columns: dict[str, pd.Series] = {}
    for name in dict.fromkeys(map(table.column, names)):
        times = None if name in declared or _has_few_labels(table, name) else read_times(table, name)
        if times is None:
            columns[name] = table.features([name], categorical=declared)[name]
            continue
        table.note(f"column {name!r}: read as {'dates' if times.are_dates else 'durations'}, in days.")
        columns[name] = pd.Series(times.days)
        if times.are_dates:
            dates.add(name)
        if cycles and times.are_dates and columns[name].nunique() > MANY_DATES:
            columns |= {f"{name} ({part})": values for part, values in _cycles(columns[name]).items()}
    return pd.DataFrame(columns), frozenset(dates)


def _has_few_labels(table: Table, name: str) -> bool:
    """A few periods with many rows each need no order: as labels they are adjusted for in full, whatever they mean."""
    cells = table.cells(name)
    return cells.dtype.kind not in "fiub" and cells.nunique() <= min(FEW_PERIODS, len(cells) / ROWS_PER_PERIOD)


def cycle_parts(days: pd.Series) -> dict[str, tuple[pd.Series, float]]:
    """The parts of dates that come round again, each with the days that takes. 1970 began on a Thursday."""
    parts = {"day of the year": (days % YEAR // 1, YEAR), "day of the week": ((days // 1 + 3) % 7, 7.0)}
    return parts | {"hour": (24 * (days % 1), 1.0)}


def _cycles(days: pd.Series) -> dict[str, pd.Series]:
    """Those of the parts that vary, and have come round."""
    span = days.max() - days.min()
    parts = cycle_parts(days).items()
    return {name: values for name, (values, length) in parts if span > 1.5 * length and values.nunique() > 1}


def check_no_id(table: Table, columns: pd.DataFrame, names: Sequence[str]) -> None:
    """Refuse a confounder that tells each row from all others, and so leaves nobody alike."""
    for name in map(table.column, names):
        column = columns[name].dropna()
        if column.dtype.kind != "f":
            is_id = 2 * int((column.value_counts() == 1).sum()) > len(columns)
            advice = "Leave it out, or group its labels."
        else:
            is_serial = column.max() - column.min() + 1 == len(column)
            is_named = key_names([name])
            is_whole = table.is_numeric(name) and len(column) >= FEWEST_IDS and (column % 1 == 0).all()
            is_id = bool((is_serial or is_named) and is_whole and column.is_unique)
            advice = "Leave it out. If it gives the order in time, pass a date in its place."
        if is_id:
            raise InputError(
                f"{table.source}, column {name!r} is an id, and cannot be one of `confounders`: it has "
                f"{column.nunique():,} different values in {len(columns):,} rows, so hardly any two people are alike "
                f"in it. {advice}"
            )


def check_no_copy(table: Table, columns: pd.DataFrame, names: Sequence[str], treatment: np.ndarray) -> None:
    """Refuse a column that only spells the treatment another way, such as a dose or the name of the arm."""
    for name in map(table.column, names):
        codes, values = pd.factorize(columns[name], use_na_sentinel=False)
        in_treated = np.bincount(codes[treatment], minlength=len(values)) > 0
        in_untreated = np.bincount(codes[~treatment], minlength=len(values)) > 0
        if (in_treated & in_untreated).any():
            continue
        is_few_labels = columns[name].dtype.kind != "f" and len(values) <= len(codes) / 10
        if is_few_labels or min(in_treated.sum(), in_untreated.sum()) == 1:
            raise InputError(
                f"{table.source}, column {name!r} copies the treatment: its value alone tells who was treated, so no "
                "treated person can be compared with an untreated one. Adjust only for what was known beforehand."
            )
