"""A node's values as a user's function of worlds gets them: arrays in which the usual slips are not silent."""

from __future__ import annotations

from typing import Any

import numpy as np

from scm.queries.conditions import Domain

_SUMS = (np.add, np.subtract, np.negative, np.positive)


class Column(np.ndarray):
    """Booleans count as 1 and 0 in sums, where NumPy would refuse `a - b` and read `a + b` as "a or b".

    What is worked out from a column is one too. Text that it is compared with must be among the `known` states.
    """

    known: Domain | None = None

    def __array_ufunc__(self, ufunc: np.ufunc, method: Any, *operands: Any, **options: Any) -> Any:
        plain = [np.asarray(each) if isinstance(each, Column) else each for each in operands]
        if ufunc in (np.equal, np.not_equal):
            self._check_words(plain)
        if method == "__call__" and ufunc in _SUMS and all(np.asarray(each).dtype == bool for each in plain):
            plain[0] = np.asarray(plain[0], np.int64)
        if "out" in options:
            options["out"] = tuple(np.asarray(each) for each in options["out"])
        return as_column(getattr(ufunc, method)(*plain, **options))

    def __array_function__(self, function: Any, types: Any, operands: Any, options: Any) -> Any:
        if function is np.isin:
            self._check_words(list(np.ravel(np.asarray(operands[-1]))[:100]))
        return as_column(super().__array_function__(function, types, operands, options))

    def _check_words(self, operands: list[Any]) -> None:
        for each in operands:
            if self.known is not None and isinstance(each, str | np.ndarray) and np.ndim(each) == 0:
                word = np.array([each])
                if word.dtype.kind == "U":
                    self.known.conform(word)


def as_column(values: Any) -> Any:
    """An array as a `Column`, and anything else as it is."""
    return values.view(Column) if isinstance(values, np.ndarray) else values


def node_column(values: Any, known: Domain | None) -> Any:
    """Read-only, and in a type of whole numbers that does not wrap around."""
    if not isinstance(values, np.ndarray):
        return values
    is_narrow = values.dtype.kind in "iu" and values.dtype.itemsize < 8
    column = (values.astype(np.int64) if is_narrow else values).view(Column)
    column.flags.writeable = False
    column.known = known
    return column
