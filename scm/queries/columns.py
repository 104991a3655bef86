"""A node's values as a user's function of worlds gets them: arrays in which the usual slips are not silent."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from scm.errors import InputError
from scm.queries.conditions import Domain

_SUMS = (np.add, np.subtract, np.negative, np.positive)
_LOGIC = (np.invert, np.bitwise_and, np.bitwise_or, np.bitwise_xor)
_KEEPS_ROUNDING = (*_SUMS, np.absolute)
_TRUE_OF_EQUALS = (np.equal, np.less_equal, np.greater_equal)
_FALSE_OF_EQUALS = (np.not_equal, np.less, np.greater)

_ROUNDING = 1e-13
_SINGLE_ROUNDING = 5e-7


class Column(np.ndarray):
    """What is worked out from a column is one too.

    Booleans count as 1 and 0 in sums, where NumPy would refuse `a - b` and read `a + b` as "a or b". Numbers that are
    equal but for rounding compare as equal. Text that a node is compared with must be among its `known` states.
    """

    known: Domain | None = None
    counts_booleans = False
    slack: Callable[[], Any] | None = None
    """How far rounding may have moved each value, where that is more than its own size tells."""

    def __array_ufunc__(self, ufunc: np.ufunc, method: Any, *operands: Any, **options: Any) -> Any:
        plain = [_plain(each) for each in operands]
        options = {key: tuple(map(_plain, each)) if key == "out" else _plain(each) for key, each in options.items()}
        if method != "__call__":
            return as_column(getattr(ufunc, method)(*plain, **options))
        if ufunc in (np.equal, np.not_equal):
            self._check_words(plain)
        if ufunc in _LOGIC and any(getattr(each, "counts_booleans", False) for each in operands):
            raise InputError("A sum of booleans is a count, so ~, & and | do not apply to it. For `or`, write |.")
        counts = ufunc in _SUMS and all(np.asarray(each).dtype == bool for each in plain)
        if counts:
            plain[0] = np.asarray(plain[0], np.int64)
            options.pop("out", None)
        result = ufunc(*plain, **options)
        if ufunc in _TRUE_OF_EQUALS + _FALSE_OF_EQUALS and not options and _are_fractions(plain):
            near = _are_near(*operands)
            result = result | near if ufunc in _TRUE_OF_EQUALS else result & ~near
        result = as_column(result)
        if isinstance(result, Column):
            result.counts_booleans = counts
            result.slack = None if options or result.dtype.kind != "f" else _carried(ufunc, operands)
        return result

    def __array_function__(self, function: Any, types: Any, operands: Any, options: Any) -> Any:
        if function is np.isin and len(operands) == 2:
            wanted = list(operands[1]) if isinstance(operands[1], set | frozenset) else operands[1]
            self._check_words(np.ravel(np.asarray(wanted))[:100].tolist())
            operands = (operands[0], wanted)
        return as_column(super().__array_function__(function, types, operands, options))

    def _check_words(self, operands: Sequence[Any]) -> None:
        for each in operands:
            if self.known is not None and np.ndim(each) == 0:
                value = np.array([each])
                if self.known.seen.dtype.kind == "U" or value.dtype.kind == "U":
                    self.known.conform(value)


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


def _plain(values: Any) -> Any:
    return np.asarray(values) if isinstance(values, Column) else values


def _are_fractions(operands: Sequence[Any]) -> bool:
    kinds = {np.asarray(each).dtype.kind for each in operands}
    return "f" in kinds and kinds <= set("biuf")


def _are_near(first: Any, second: Any) -> np.ndarray:
    with np.errstate(all="ignore"):
        gap = np.abs(np.subtract(np.asarray(first), np.asarray(second), dtype=float))
        return np.asarray(gap < _slack(first) + _slack(second))


def _slack(values: Any) -> Any:
    if isinstance(values, Column) and values.slack is not None:
        return values.slack()
    array = np.asarray(values)
    if array.dtype.kind != "f":
        return 0.0
    return np.abs(array) * (_ROUNDING if array.dtype.itemsize >= 8 else _SINGLE_ROUNDING)


def _carried(ufunc: np.ufunc, operands: Sequence[Any]) -> Callable[[], Any] | None:
    """A small difference of large numbers keeps their rounding. It is worked out only if a comparison asks."""
    if ufunc in _KEEPS_ROUNDING:
        return lambda: sum(map(_slack, operands))
    if ufunc not in (np.multiply, np.true_divide):
        return None
    first, second = operands

    def of_product() -> Any:
        left, right = (np.abs(np.asarray(each, float)) for each in operands)
        slack = _slack(first) * right + left * _slack(second)
        return slack if ufunc is np.multiply else slack / right**2

    return of_product
