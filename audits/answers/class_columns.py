"""Which columns of a table are a classifier's scores."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

import numpy as np

from audits.answers.scores import conversion_hint, off_total
from audits.tables.matrices import choose_affix, columns_of, find_affixes
from audits.tables.table import Table
from scm.columns.cells import label_text
from scm.errors import InputError, quoted

TOTALS = {"probabilities": 1.0, "percentages": 100.0}


def find_classes(
    table: Table, classes: Sequence[str] | None, *, taken: Iterable[str], labels: Collection[str], kind: str
) -> tuple[list[str], list[str]]:
    """The names of the classes, and their columns. `classes` may give either; without it, `labels` point to them."""
    total = TOTALS.get(kind)
    if classes is not None and not all(map(table.has, classes)):
        return list(map(label_text, classes)), columns_of(table, classes, total)
    if classes is None:
        used = {table.column(name) for name in taken if table.has(name)}
        free = [name for name in table.columns if name not in used]
        affix = choose_affix(table, find_affixes(free, labels), total)
        free = [name for name in free if affix.fits(name)]
        columns = _score_columns(table, free, set(affix.columns), kind)
    else:
        columns = [table.column(name) for name in classes]
        affix = choose_affix(table, find_affixes(columns, labels), total)
    return [affix.class_of(column) for column in columns], columns


def _score_columns(table: Table, free: Sequence[str], labelled: set[str], kind: str) -> list[str]:
    """All the numeric columns if they sum to 1, else those that labels name if they do."""
    named = [name for name in free if name in labelled]
    numeric = [name for name in free if name in labelled or _could_be_scores(table, name)]
    others = [name for name in numeric if name not in labelled]
    listed = quoted(numeric, 30) or "none"
    ask = f"Name the class columns with `classes`. The numeric ones are {listed}."
    if kind not in TOTALS:
        if others and not table.headerless:
            raise InputError(
                f"{table.source}: no label names column {others[0]!r}, which may or may not be a class. {ask}"
            )
        return numeric
    total = TOTALS[kind]
    if len(named) > 1:
        _check_shares(table, named)
    complete = [name for name in numeric if np.isfinite(table.quantities(name).values).all()]
    # Rounding can hide a class that never occurs, so it is tried before the named classes are tried alone.
    shares = [name for name in complete if name in labelled or _is_small(_values(table, name, kind), total)]
    for names in (complete, shares, named):
        if len(names) > 1 and _sum_to_total(table, names, kind):
            unnamed = [name for name in names if name not in labelled]
            if unnamed and names is not complete:
                table.note(f"column {unnamed[0]!r}: read as a class, though no label names it. If not, see `classes`.")
            return names
    if len(named) > 1:
        read_scores(table, shares, kind, advice=ask)
    elif table.headerless:
        read_scores(table, numeric, kind, advice=ask)
    raise InputError(f"{table.source}: no set of columns holds scores that sum to {total:g}. {ask}")


def read_scores(table: Table, names: Sequence[str], kind: str, advice: str = "") -> np.ndarray:
    """The score matrix of these columns, refused by column and row if it is not of this `kind`."""
    if len(names) < 2:
        raise InputError(f"{table.source}: scores need a column for each of 2 or more classes. See `classes`.")
    never = np.inf if kind == "nonconformity" else -np.inf  # The score of a class that is ruled out.
    for name in names:
        values = table.numbers(name, allow_infinite=kind not in TOTALS)
        table.refuse(name, values == -never, "is infinite, with a sign that makes no sense for such scores.")
    matrix = np.column_stack([_values(table, name, kind) for name in names])
    if kind not in TOTALS:
        table.refuse(names[0], (matrix == never).all(axis=1), "starts a row in which no class is possible.")
    else:
        _check_shares(table, names)
        off = off_total(matrix, TOTALS[kind])
        if off.any():
            problem = f"starts scores that sum to {matrix[off.argmax()].sum():.6g}, not {TOTALS[kind]:g}."
            table.refuse(names[0], off, f"{problem} {conversion_hint(matrix)} {advice}".strip())
    return matrix


def _check_shares(table: Table, names: Sequence[str]) -> None:
    for name in names:
        values = table.numbers(name, allow_infinite=True)
        table.refuse(name, values < 0, 'is negative. If these are logits, pass `scores_are="logits"`.')
        table.refuse(name, np.isinf(values), "is infinite.")


def _could_be_scores(table: Table, name: str) -> bool:
    return table.is_numeric(name) and table.quantities(name).unit in ("", "%")


def _is_small(values: np.ndarray, total: float) -> bool:
    return bool(values.min() >= 0 and values.max() < total and values.mean() < 0.02 * total)


def _sum_to_total(table: Table, names: Sequence[str], kind: str) -> bool:
    totals = sum((_values(table, name, kind) for name in names), np.zeros(len(table)))
    if np.allclose(totals, TOTALS[kind]):  # Only sums that are off need the matrix, to see how it was rounded.
        return True
    matrix = np.array([_values(table, name, kind) for name in names]).T
    return not off_total(matrix, TOTALS[kind]).any()


def _values(table: Table, name: str, kind: str) -> np.ndarray:
    found = table.quantities(name)
    if kind == "percentages" and found.unit == "%":
        return np.asarray(found.values * 100)
    return found.values
