"""Finding the column of each class by its name, which may stand inside a longer one, as in p_cat."""

from __future__ import annotations

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from audits.tables.frames import as_table, is_frame
from audits.tables.table import Table
from scm.columns.cells import Lookup, folded, label_text
from scm.errors import InputError, did_you_mean

_WORD_EDGE = re.compile(r"^|$|(?<=[\W_])|(?=[\W_])|(?<=\d)(?=\D)|(?<=\D)(?=\d)|(?<=[a-z])(?=[A-Z])")
_LONGEST_NAME = 120


@dataclass(frozen=True)
class Affix:
    """The text around a class's name in the names of these `columns`."""

    prefix: str
    suffix: str
    columns: tuple[str, ...]

    def fits(self, column: str) -> bool:
        """Whether a column's name has this text around it."""
        return column.startswith(self.prefix) and column.endswith(self.suffix)

    def class_of(self, column: str) -> str:
        """The name of the class in a column's name."""
        if not self.fits(column):
            return column
        return label_text(column.removeprefix(self.prefix).removesuffix(self.suffix)) or column


def find_affixes(columns: Sequence[str], labels: Iterable[str]) -> list[Affix]:
    """The affixes under which most columns name one of the `labels`. Bare names win where there are two."""
    known = {folded(label_text(label)) for label in labels}
    bare = Affix("", "", tuple(column for column in columns if folded(column) in known))
    if len(bare.columns) > 1:
        return [bare]
    found: dict[tuple[str, str], list[str]] = defaultdict(list)
    for column in columns:
        edges = sorted({edge.start() for edge in _WORD_EDGE.finditer(column[:_LONGEST_NAME])})
        for start, end in itertools.combinations(edges, 2):
            middle = column[start:end]
            if middle == middle.strip() and folded(label_text(middle)) in known:
                found[column[:start], column[end:]].append(column)
    most = max(map(len, found.values()), default=0)
    if most < 2:
        return [bare]
    best = {tuple(names): Affix(*around, tuple(names)) for around, names in found.items() if len(names) == most}
    return list(best.values())


def choose_affix(table: Table, affixes: Sequence[Affix], total: float | None = 1.0) -> Affix:
    """The only affix, or the only one whose columns could be shares of `total`."""
    if len(affixes) == 1:
        return affixes[0]
    fitting = [affix for affix in affixes if total is not None and _are_shares(table, affix.columns, total)]
    if len(fitting) == 1:
        return fitting[0]
    first, second, *_ = (affix.columns[0] for affix in fitting or affixes)
    raise InputError(
        f"{table.source}: columns such as {first!r} and such as {second!r} could both be the scores. Remove one "
        "kind, or in an audit name the columns with `classes`."
    )


def _are_shares(table: Table, columns: Sequence[str], total: float) -> bool:
    if not all(map(table.is_numeric, columns)):
        return False
    values = np.column_stack([table.quantities(name).values for name in columns])
    return not (values < 0).any() and not (values.sum(axis=1) > 1.25 * total).any()


def columns_of(table: Table, classes: Sequence[object], total: float | None = 1.0) -> list[str]:
    """The column of each class: the one of its name, or with the same text around every name."""
    names = [label_text(each) for each in classes]
    if all(map(table.has, names)):
        return [table.column(name) for name in names]
    affix = choose_affix(table, find_affixes(table.columns, names), total)
    place_of = Lookup(map(affix.class_of, affix.columns))
    absent = [name for name in names if place_of(name) < 0]
    if absent:
        more = f" (and {len(absent) - 1:,} more)" if len(absent) > 1 else ""
        advice = did_you_mean(absent[0], table.columns)
        raise InputError(f"{table.source} has no column {absent[0]!r}{more}, and each class needs one. {advice}")
    return [affix.columns[place_of(name)] for name in names]


def class_matrix(
    scores: object, classes: Sequence[object] | None = None, source: str = "The scores", *, rename: bool = False
) -> tuple[np.ndarray, tuple[str, ...] | None]:
    """Scores as a matrix, and the names of its columns if they have any. Its cells are not checked to be finite.

    A frame's columns are picked by name, in the order of `classes`. They go by position only if they have default
    names such as 0, 1, 2, or with `rename`, if none of them names a class.
    """
    if isinstance(scores, Table) or is_frame(scores):
        return _by_name(as_table(scores, source), classes, rename)
    try:
        return np.asarray(scores), None
    except ValueError as error:
        raise InputError(f"{source} must have the same number of classes in each row.") from error


def _by_name(table: Table, classes: Sequence[object] | None, rename: bool) -> tuple[np.ndarray, tuple[str, ...]]:
    if classes is None:
        return table.matrix(table.columns, allow_infinite=True), tuple(table.columns)
    names = tuple(map(label_text, classes))
    by_position = len(names) == len(table.columns) and _goes_by_position(table, names, rename)
    columns = table.columns if by_position else columns_of(table, names)
    return table.matrix(columns, allow_infinite=True), names


def _goes_by_position(table: Table, classes: Sequence[str], rename: bool) -> bool:
    named = len(find_affixes(table.columns, classes)[0].columns)
    if named == len(classes):
        return False
    is_default = all(name.removeprefix("column_") == str(place) for place, name in enumerate(table.columns))
    return is_default or (rename and not named)
