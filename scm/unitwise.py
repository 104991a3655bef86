"""Whether a function treats each unit on its own, or reads the others too, as `risk > risk.mean()` does."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from typing import TypeAlias

import numpy as np

from scm.errors import InputError, ModelError

Inputs: TypeAlias = dict[str, np.ndarray]

MAX_CROWD_VALUES = 2**25
"""The most values of one array in the crowd that a function is tried on."""

_FEW = 32
"""Each trial has a multiple of this many units, so that BLAS rounds every unit's row in the same way."""

_RANKED = 4_096


class ReadsOtherUnits(ModelError):
    """A mechanism that reads other units, run on only a part of them."""


class _Column(np.lib.mixins.NDArrayOperatorsMixin):
    """Stands for an input, and allows only what works element by element."""

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: object, **options: object) -> _Column:
        if method != "__call__" or ufunc.signature is not None or options.keys() - {"dtype"}:
            raise TypeError
        return self._of(*operands)

    def __array_function__(
        self, function: object, types: object, operands: tuple[object, ...], options: Mapping[str, object]
    ) -> _Column:
        if options or function not in (np.where, np.clip) or len(operands) != 3:
            raise TypeError
        return self._of(*operands)

    def __array__(self, *arguments: object, **options: object) -> np.ndarray:
        raise TypeError

    def __bool__(self) -> bool:
        raise TypeError

    def _of(self, *operands: object) -> _Column:
        if not all(each is None or isinstance(each, _Column) or np.isscalar(each) for each in operands):
            raise TypeError
        return self


def is_elementwise(call: Callable[[object], object]) -> bool:
    """Whether a function is plain arithmetic, which proves that it reads no other unit.

    `call` gives it one stand-in for all of its inputs. False proves nothing.
    """
    try:
        return isinstance(call(_Column()), _Column)
    except Exception:
        return False


def reads_others(
    function: Callable[[Inputs], np.ndarray], inputs: Inputs, crowd: int, states: Mapping[str, np.ndarray]
) -> bool:
    """Whether what `function` gives some unit of `inputs` changes with the company that the unit is in.

    The company is a shuffled half, the units at either extreme, units with any of the `states` of some inputs, and a
    `crowd` of that many units, in which a limit on places would bind. A company on which it fails shows nothing.
    """
    n = len(next(iter(inputs.values())))
    whole = _tried(function, inputs, n)
    if whole is None:
        return False
    slack = _slack(whole[:_RANKED])
    rng = np.random.default_rng(0)
    for rows in _companies([whole, *inputs.values()], crowd, rng):
        found = _tried(function, {name: values[rows] for name, values in inputs.items()}, len(rows))
        if found is not None and _differ(found, whole[rows], slack):
            return True
    if not states:
        return False
    rows = np.arange(8 * _FEW) % n
    mixed = {name: values[rows] for name, values in inputs.items()}
    for name, levels in states.items():
        mixed[name] = np.concatenate([mixed[name][:_FEW], rng.choice(levels, len(rows) - _FEW)])
    found = _tried(function, mixed, len(rows))
    return found is not None and _differ(found[:_FEW], whole[rows[:_FEW]], slack)


def _companies(arrays: list[np.ndarray], crowd: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """The rows of each company."""
    n = len(arrays[0])
    yield rng.permutation(n)[: n // (2 * _FEW) * _FEW or max(n - 1, 1)]
    extreme = min(max(n // 4, 1), _FEW)
    for array in arrays:
        column = array[:_RANKED].reshape(min(n, _RANKED), -1)[:, 0]
        order = np.argsort(column.astype(str) if column.dtype == object else column)
        if column[order[0]] != column[order[-1]]:
            yield np.resize(order[:extreme], _FEW)
            yield np.resize(order[-extreme:], _FEW)
            yield order[[-1, *[0] * (_FEW - 1)]]
    width = max(math.prod(array.shape[1:]) for array in arrays)
    size = min(crowd, MAX_CROWD_VALUES // width)
    if size > n:
        yield np.arange(size + -size % _FEW) % n


def _tried(function: Callable[[Inputs], np.ndarray], inputs: Inputs, n: int) -> np.ndarray | None:
    """One value for each unit, or None if the function cannot be run on these."""
    for values in inputs.values():
        values.flags.writeable = False
    try:
        with np.errstate(all="ignore"):
            found = function(inputs)
    except InputError:
        return None
    if found.shape[:1] == (n,):
        return found if found.size else None
    if found.ndim == 0:  # One probability or one centre for everybody.
        return np.broadcast_to(found, n)
    return None


def _slack(values: np.ndarray) -> float:
    """How far rounding, in single precision too, might move one of these values."""
    if values.dtype.kind != "f" or not np.isfinite(values).any():
        return 0.0
    finite = values[np.isfinite(values)].astype(float)
    return 1e-4 * float(np.abs(finite - np.median(finite)).mean()) + 1e-12


def _differ(found: np.ndarray, expected: np.ndarray, slack: float) -> bool:
    if found.shape != expected.shape:
        return True
    if "f" in (found.dtype.kind, expected.dtype.kind) and {found.dtype.kind, expected.dtype.kind} <= set("biuf"):
        rounding = max(1e-6, 8 * float(np.finfo(np.result_type(found, expected)).eps))
        with np.errstate(all="ignore"):
            return not np.allclose(found, expected, rtol=rounding, atol=slack, equal_nan=True)
    return bool(((found != expected) & (found == found)).any())
