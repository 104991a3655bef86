"""Which columns of a table are a classifier's scores."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from audits.scores import conversion_hint, off_total
from audits.tables.cells import positions
from audits.tables.table import Table
from scm.errors import InputError

_TOTALS = {"probabilities": 1.0, "percentages": 100.0}


def class_columns(table: Table, *, taken: Iterable[str], labels: Iterable[str], kind: str) -> list[str]:
    """All numeric columns not `taken` if they sum to 1, else those that `labels` name if they do."""
    used = {table.column(name) for name in taken if table.has(name)}
    free = [name for name in table.columns if name not in used]
    named = [free[place] for place in sorted(set(positions(labels, free).tolist()) - {-1})]
    numeric = [name for name in free if name in named or table.is_numeric(name)]
    others = [name for name in numeric if name not in named]
    ask = f"Name the class columns with --classes. The numeric ones are {', '.join(map(repr, numeric[:30])) or 'none'}."
    if kind not in _TOTALS:
        if others and not table.headerless:
            raise InputError(
                f"{table.source}: no label names column {others[0]!r}, which may or may not be a class. {ask}"
            )
        return numeric
    if len(named) > 1:
        _check_cells(table, named)
    complete = [name for name in numeric if not np.isnan(table.numbers(name, allow_missing=True)).any()]
    # Rounding can hide a class that never occurs, so it is tried before the named classes are tried alone.
    shares = [name for name in complete if name in named or _could_be_shares(table.numbers(name), _TOTALS[kind])]
    for names in (complete, shares, named):
        if len(names) > 1 and not off_total(_matrix(table, names), _TOTALS[kind]).any():
            if names is not complete and (unnamed := [name for name in names if name not in named]):
                table.note(f"column {unnamed[0]!r}: read as a class, though no label names it. If not, see --classes.")
            return names
    if len(named) > 1 or table.headerless:
        read_scores(table, shares if len(named) > 1 else numeric, kind, advice=ask)
    raise InputError(f"{table.source}: no set of columns holds scores that sum to {_TOTALS[kind]:g}. {ask}")


def read_scores(table: Table, names: Sequence[str], kind: str, advice: str = "") -> np.ndarray:
    """The score matrix of these columns, refused by column and row if it is not of this `kind`."""
    if len(names) < 2:
        raise InputError(f"{table.source}: scores need a column for each of 2 or more classes. See --classes.")
    matrix = _matrix(table, names)
    if kind in _TOTALS:
        _check_cells(table, names)
        off = off_total(matrix, _TOTALS[kind])
        total = matrix[off.argmax()].sum()
        problem = f"starts scores that sum to {total:.6g}, not {_TOTALS[kind]:g}. {conversion_hint(matrix)} {advice}"
        table.refuse(names[0], off, problem.strip())
    return matrix


def _check_cells(table: Table, names: Sequence[str]) -> None:
    for name in names:
        table.refuse(name, table.numbers(name) < 0, "is negative. If these are logits, pass --scores-are logits.")


def _could_be_shares(values: np.ndarray, total: float) -> bool:
    return bool(values.min() >= 0 and values.max() < total and values.mean() < 0.02 * total)


def _matrix(table: Table, names: Sequence[str]) -> np.ndarray:
    return np.column_stack([table.numbers(name) for name in names])
