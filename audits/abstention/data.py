"""From a user's table to the features and labels of an audit."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import TypeVar

import narwhals as nw
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from audits.abstention.features.names import Names, by_name, listed, named
from audits.abstention.features.rows import Rows
from audits.abstention.labels import as_labels, check_classes, in_row_order
from audits.checks import Check
from audits.repeated import id_codes, id_names, read_ids
from audits.tables import Table, as_table
from audits.tables.naming import Names as Words
from audits.tables.naming import naming_of
from scm.columns.cells import FEW_VALUES, WRITTEN_MARKS
from scm.errors import InputError, did_you_mean
from scm.report import Naming

MANY_VALUES = 20
_IDENTIFIER = re.compile(r"(?i:(.*[_\W])?id|index)|.*[a-z]I[Dd]")
T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Labelled:
    """Features and labels. `left_out` names the other columns, and `table` is there if the data came as cells.

    `ids` has the codes of the columns that are named like a person's id. `check` is that no feature is an identifier.
    """

    rows: Rows
    labels: np.ndarray
    target: str
    left_out: list[Hashable]
    notes: list[str]
    table: Table | None
    ids: dict[str, np.ndarray]
    check: Check

    def naming(self, name: Words | None, title: str | None) -> Naming:
        """The words for the columns and the target. Of a frame or an array, only the columns' names are read."""
        if name is None:
            return naming_of(self.table, title=title)
        columns = [*self.rows.frame.columns, *self.left_out, self.target]
        headings = as_table({str(column): [0] for column in columns})
        return naming_of(self.table, headings, name=name, title=title)

    def spelt(self, names: Names) -> list[Hashable]:
        """`names` as the columns spell them, without the columns that were left out."""
        return [name for name in _spelt(self.table, names) if name not in self.left_out]

    def by_feature(self, limits: Mapping[Hashable, T] | None) -> Mapping[Hashable, T] | None:
        """`limits` under the features' own spelling."""
        if not isinstance(limits, Mapping):
            return limits
        return {own: limit for name, limit in limits.items() for own in self.spelt([name])}


def labelled(
    data: object, target: str | int | ArrayLike, *, categorical: Names, ignore: Names, drop_identifiers: bool
) -> Labelled:
    """`target` names a column of `data`, or holds the labels. A frame keeps its types, for the user's pipeline."""
    table = None
    if isinstance(data, Table | str | Path | dict):
        table = as_table(data)
        columns: list[Hashable] = list(table.columns)
    else:
        rows = Rows.of(data)
        columns = list(rows.frame.columns)
    declared = named("categorical", _spelt(table, categorical), columns)
    left_out = named("ignore", _spelt(table, ignore), columns)
    target_column: Hashable = None
    if isinstance(target, str | Integral):
        target_column = _target_column(table, target, columns)
        columns.remove(target_column)
    if table is None:
        ids = id_codes({str(name): pd.factorize(rows.frame[name])[0] for name in id_names(columns)})
    else:
        ids = read_ids(table, [] if target_column is None else [str(target_column)])
    columns = [name for name in columns if name not in left_out]
    if table is None:
        values = in_row_order(data, target) if target_column is None else rows.frame[target_column]
        labels = _with_one_spelling(as_labels(values, len(rows.frame)))
        rows = Rows(rows.frame[columns], rows.library)
    else:
        values = in_row_order(table.frame, target) if target_column is None else _classes(table, str(target_column))
        labels = as_labels(values, len(table))
        features = table.features([str(name) for name in columns], categorical=map(str, declared))
        rows = Rows(features.set_axis(table.frame.index), nw.Implementation.PANDAS)
    check_classes(labels)
    undeclared = [name for name in columns if name not in declared]
    identifiers, notes, check = _identifiers(rows.frame, undeclared, drop_identifiers)
    if len(identifiers) == len(columns):
        raise InputError(" ".join(["No feature is left beside the target. Give a table with more columns.", *notes]))
    rows = Rows(rows.frame.drop(columns=identifiers), rows.library)
    name = getattr(target, "name", None) or "the target"
    if target_column is not None:
        name = target_column
        left_out.append(target_column)
    return Labelled(rows, labels, str(name), [*left_out, *identifiers], notes, table, ids, check)


def _spelt(table: Table | None, names: Names) -> list[Hashable]:
    if table is None:
        return listed(names)
    return [table.column(str(name)) if table.has(str(name)) else name for name in listed(names)]


def _target_column(table: Table | None, target: Hashable, columns: list[Hashable]) -> Hashable:
    if table is not None:
        return table.column(str(target))
    if target not in columns:
        raise InputError(f"The table has no column {target!r}. {did_you_mean(target, columns)}")
    return target


def _classes(table: Table, target: str) -> np.ndarray:
    labels = table.labels(target)
    if table.is_numeric(target) and pd.unique(labels).size > MANY_VALUES:
        fractions = np.nan_to_num(table.numbers(target, allow_missing=True)) % 1 != 0
        table.refuse(target, fractions, "is a measurement, but the target must hold classes. Cut it into ranges.")
    return labels


def _with_one_spelling(labels: np.ndarray) -> np.ndarray:
    """A frame's classes, in which Y and Yes are one, as in a file."""
    if labels.dtype.kind not in "OU":
        return labels
    codes, classes = as_table({"the target": labels}).levels("the target", typed=True)
    return labels if len(classes) == len(pd.unique(labels)) else np.array(classes, object)[codes]


def _identifiers(frame: pd.DataFrame, names: Iterable[Hashable], drop: bool) -> tuple[list[Hashable], list[str], Check]:
    """The columns of free text to leave out, notes on them and on numbers that look like identifiers, and the check."""
    dropped = []
    notes = []
    kept = []
    for name in by_name(names):
        if _has_marks_among_numbers(frame[name]):
            notes.append(
                f"{name!r} is text, since a mark such as NA stands among its numbers. Convert it, or pass the file."
            )
        if drop and _is_free_text(frame[name]):
            dropped.append(name)
            notes.append(f"Left out {name!r}: most of its values differ, like identifiers. `categorical` keeps it.")
        elif _is_row_number(frame[name]):
            kept.append(f"{name!r} looks like an identifier, but serves as a feature. `ignore` leaves it out.")
    check = Check("identifiers", "passed", "No column of numbers among the features looks like one.")
    if kept:
        check = Check("identifiers", "failed", " ".join(kept), decisive=False)
    return dropped, notes + kept, check


def _has_marks_among_numbers(column: pd.Series) -> bool:
    """Whether a frame's library took a column of numbers for text, as polars does with the NA of R."""
    if pd.api.types.infer_dtype(column) != "string" or not column.isin(WRITTEN_MARKS).any():
        return False
    return column.nunique() > FEW_VALUES and as_table({"cells": column}).is_numeric("cells")


def _is_free_text(column: pd.Series) -> bool:
    is_text = pd.api.types.infer_dtype(column) == "string"
    return is_text and column.nunique() > max(MANY_VALUES, column.count() / 2)


def _is_row_number(column: pd.Series) -> bool:
    if column.dtype.kind not in "fiu" or column.nunique() <= MANY_VALUES:
        return False
    counts_rows = column.is_unique and column.max() - column.min() == len(column) - 1
    return bool(counts_rows or _IDENTIFIER.fullmatch(str(column.name)))
