"""The words for a report on some tables: those that the user gave, and the labels and filters of the tables."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TypeAlias

from audits.tables.table import Table
from scm.columns.naming import Naming
from scm.errors import InputError, did_you_mean

Names: TypeAlias = Mapping[str, str] | Sequence[tuple[str, str]]
"""What to call each column in summaries and pages. For a column of times, the words are its unit."""

LONGEST_LABEL = 80
"""A file's label that is longer than this is a survey's whole question, which no sentence or axis can hold."""


def naming_of(*tables: Table | None, name: Names | None = None, title: str | None = None) -> Naming:
    """Call it before the work starts, so that a misspelt column costs no wait. A table that is None is passed over."""
    present = [table for table in tables if table is not None]
    if title is not None and (not isinstance(title, str) or not title.strip()):
        raise InputError(f"`title` is the heading of the report, so it needs some words, not {title!r}.")
    return Naming(
        title=None if title is None else " ".join(title.split()),
        given=_given(present, name),
        labels=_labels(present),
        kept=tuple(each for table in present for each in table.kept),
        columns=tuple(dict.fromkeys(each for table in present for each in table.columns)),
    )


def _given(tables: Sequence[Table], name: Names | None) -> dict[str, str]:
    pairs = list(name.items()) if isinstance(name, Mapping) else name or ()
    if not isinstance(pairs, list | tuple) or not all(_is_pair(each) for each in pairs):
        raise InputError('`name` gives the words for each column, as in {"status": "death"}.')
    given: dict[str, str] = {}
    for column, text in pairs:
        holders = [table for table in tables if table.has(column)]
        if not holders:
            columns = dict.fromkeys(each for table in tables for each in table.columns)
            raise InputError(f"`name`: there is no column {column!r}. {did_you_mean(column, columns)}")
        words = " ".join(text.split())
        if not words:
            raise InputError(f"`name` gives no words for the column {column!r}.")
        for table in holders:
            earlier = given.setdefault(table.column(column), words)
            if earlier != words:
                raise InputError(f"`name` calls the column {column!r} both {earlier!r} and {words!r}. Choose one.")
    return given


def _is_pair(entry: object) -> bool:
    return isinstance(entry, tuple | list) and len(entry) == 2 and isinstance(entry[1], str)


def _labels(tables: Sequence[Table]) -> dict[str, str]:
    """A label that two columns share, or that is another column's name, would not say which is meant."""
    labels = {column: label for table in reversed(tables) for column, label in table.column_labels.items()}
    columns = dict.fromkeys(column for table in tables for column in table.columns)
    uses = Counter(each.casefold() for column in columns for each in {column, labels.get(column, column)})
    return {
        column: label for column, label in labels.items() if uses[label.casefold()] == 1 and len(label) <= LONGEST_LABEL
    }
