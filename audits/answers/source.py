"""What a report needs to know of the tables behind some data, once their rows have been let go."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from audits.tables.naming import Names, naming_of
from audits.tables.table import Table
from scm.columns.naming import Kept, Naming


@dataclass(frozen=True)
class Header:
    """The `columns` of a table, the `labels` that its file gives them, and the filters that `kept` its rows."""

    columns: tuple[str, ...]
    labels: Mapping[str, str] = field(default_factory=dict)
    kept: tuple[Kept, ...] = ()

    def table(self) -> Table:
        """A table with these columns. It has one blank row, since a table without any is refused."""
        blank = pd.DataFrame(np.zeros((1, len(self.columns))), columns=list(self.columns))
        return Table(blank, column_labels=self.labels, kept=self.kept)


@dataclass(frozen=True, repr=False)
class Source:
    """The `headers` of the tables by what they hold, the column of each of the `roles`, and that of each class.

    A role is an argument that names a column, such as "id" or "label". `value_labels` has a file's words for the
    codes of a role's column, unless its cells already hold those words.
    """

    headers: Mapping[str, Header]
    roles: Mapping[str, str] = field(default_factory=dict)
    class_columns: Mapping[str, str] = field(default_factory=dict)
    value_labels: Mapping[str, Mapping[str, str]] = field(default_factory=dict)

    @classmethod
    def of_tables(
        cls, tables: Mapping[str, Table], roles: Mapping[str, str | None], class_columns: Mapping[str, str]
    ) -> Source:
        """A role's column is that of the first table which has it. The keys of `tables` follow "rows of"."""
        columns = {}
        value_labels = {}
        for role, column in roles.items():
            table = next((each for each in tables.values() if column and each.has(column)), None)
            if table is None or column is None:
                continue
            columns[role] = table.column(column)
            if not table.labels_of(column).shown:
                value_labels[role] = dict(table.labels_of(column).defined)
        # The label of a class's column, such as "Chance of cat", describes the score and not the class.
        scores = set(class_columns.values())
        headers = {}
        seen: set[tuple[str, str, str]] = set()
        for holds, table in tables.items():
            labels = {column: label for column, label in table.column_labels.items() if column not in scores}
            headers[holds] = Header(tuple(table.columns), labels, _new_filters(table, holds, seen))
        return cls(headers, columns, dict(class_columns), value_labels)

    def with_tables_of(self, other: Source | None, holds: str) -> Source:
        """With one more table, which is the one of the `other` source that `holds` these rows."""
        if other is None or holds not in other.headers:
            return self
        return Source({**self.headers, holds: other.headers[holds]}, self.roles, self.class_columns, self.value_labels)

    def naming(self, name: Names | None, title: str | None) -> Naming:
        """The words for a report. A column that no table has is refused."""
        headers = self.headers.values()
        if name is None and not any(header.labels or header.kept for header in headers):
            return naming_of(title=title)
        return naming_of(*(header.table() for header in headers), name=name, title=title)


def source_of(source: Source | None, classes: Sequence[str]) -> Source:
    """Data that were given as arrays have no columns but their classes."""
    if source is not None:
        return source
    return Source({"scores": Header(tuple(classes))}, class_columns={each: each for each in classes})


def _new_filters(table: Table, holds: str, seen: set[tuple[str, str, str]]) -> tuple[Kept, ...]:
    """Each filter once, though it may have been applied twice, or to one file that serves as both tables."""
    new = []
    for each in table.kept:
        if (each.source, each.column, each.value) not in seen:
            seen.add((each.source, each.column, each.value))
            new.append(each._replace(source=holds))
    return tuple(new)
