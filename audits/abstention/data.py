"""From a user's table to the features and labels of an audit."""

from __future__ import annotations

import re
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from audits.abstention.space import Names, as_frame, by_name, named
from audits.abstention.splits import as_labels, check_classes
from audits.tables import Table
from scm.errors import InputError, did_you_mean

MANY_VALUES = 20
_IDENTIFIER = re.compile(r"(?i:(.*[_\W])?id|index)|.*[a-z]I[Dd]")


@dataclass(frozen=True, eq=False)
class Labelled:
    """Features and labels, with the options that name features spelt as the columns are."""

    features: pd.DataFrame
    labels: np.ndarray
    target: str
    categorical: list[Hashable]
    frozen: list[Hashable]
    notes: list[str]


def labelled(
    data: Any, target: Any, *, categorical: Names, frozen: Names, ignore: Names, drop_identifiers: bool
) -> Labelled:
    """`target` names a column of `data`, or holds the labels. A DataFrame keeps its types, for the user's pipeline."""
    table = data if isinstance(data, Table) else None
    frame = as_frame(data) if table is None else table.frame

    def spelt(names: Names) -> list[Any]:
        listed = [] if names is None else [names] if isinstance(names, str) else list(names)
        return listed if table is None else [table.column(str(name)) for name in listed]

    is_column = isinstance(target, str | int)
    target = spelt([target])[0] if is_column else target
    if is_column and target not in frame.columns:
        raise InputError(f"The table has no column {target!r}. {did_you_mean(target, frame.columns)}")
    columns = [name for name in frame.columns if not (is_column and name == target)]
    declared = named("categorical", spelt(categorical), frame.columns)
    fixed, ignored = named("frozen", spelt(frozen), columns), named("ignore", spelt(ignore), columns)
    columns = [name for name in columns if name not in ignored]
    values = target if not is_column else frame[target] if table is None else _classes(table, target)
    labels = as_labels(values, len(frame))
    check_classes(labels)
    features = frame[columns] if table is None else table.features(columns, categorical=map(str, declared))
    notes = []
    for name in by_name(name for name in columns if name not in declared):
        if drop_identifiers and _is_free_text(features[name]):
            columns.remove(name)
            notes.append(f"Left out {name!r}: most of its values differ, like identifiers. --categorical keeps it.")
        elif _is_row_number(features[name]):
            notes.append(f"{name!r} looks like an identifier, but serves as a feature. --ignore leaves it out.")
    if not columns:
        raise InputError(" ".join(["No feature is left beside the target. Give a table with more columns.", *notes]))
    return Labelled(
        features[columns].set_axis(frame.index),
        labels,
        str(target) if is_column else str(getattr(target, "name", None) or "the target"),
        [name for name in declared if name in columns],
        [name for name in fixed if name in columns],
        notes,
    )


def _classes(table: Table, target: str) -> np.ndarray:
    labels = table.labels(target)
    if table.is_numeric(target) and pd.unique(labels).size > MANY_VALUES:
        fractions = np.nan_to_num(table.numbers(target, allow_missing=True)) % 1 != 0
        table.refuse(target, fractions, "is a measurement, but the target must hold classes. Cut it into ranges.")
    return labels


def _is_free_text(column: pd.Series) -> bool:
    is_text = pd.api.types.infer_dtype(column) == "string"
    return is_text and column.nunique() > max(MANY_VALUES, column.count() / 2)


def _is_row_number(column: pd.Series) -> bool:
    if column.dtype.kind not in "fiu" or column.nunique() <= MANY_VALUES:
        return False
    counts_rows = column.is_unique and column.max() - column.min() == len(column) - 1
    return bool(counts_rows or _IDENTIFIER.fullmatch(str(column.name)))
