"""A digest of a mechanism and its noise, so that one which is written or built twice is known to be one."""

from __future__ import annotations

import functools
import hashlib
import types
from collections.abc import Iterator
from contextlib import suppress
from numbers import Real

import numpy as np

from scm.densities import has_quantiles, law_of
from scm.noise import Noise, as_noise, is_noise

_BY_NAME = (type, types.ModuleType, types.BuiltinFunctionType, np.ufunc)


def mark_of(*parts: object) -> str:
    """Equal for parts with the same code and the same figures, in any process."""
    return hashlib.blake2b(repr(list(_described(parts, {}))).encode(), digest_size=16).hexdigest()


def _described(value: object, met: dict[int, object]) -> Iterator[object]:
    """`met` keeps what was described, since things may refer to themselves."""
    if value is None or isinstance(value, str | bytes):
        yield value
    elif isinstance(value, Real) and float(value) == value:
        yield float(value)
    elif isinstance(value, list | tuple):
        yield len(value)
        for each in value:
            yield from _described(each, met)
    elif is_noise(value) and not isinstance(value, type) and _has_ranks(value):
        yield _of_noise(as_noise(value))
    elif id(value) not in met:
        parts = _parts_of(value)
        if parts is None:
            yield _digest(value)
        else:
            met[id(value)] = value
            yield from _described(parts, met)


def _has_ranks(value: object) -> bool:
    """A family of scipy's that still lacks its parameters has none."""
    is_family = hasattr(value, "numargs")
    return not is_family and has_quantiles(as_noise(value))


def _parts_of(value: object) -> tuple[object, ...] | None:
    """What the value is made of, or None if it is taken whole."""
    if isinstance(value, types.FunctionType):
        held = [cell.cell_contents for cell in value.__closure__ or () if _is_filled(cell)]
        return value.__module__, value.__code__, held, value.__defaults__, value.__kwdefaults__
    if isinstance(value, types.CodeType):
        return value.co_code, value.co_names, value.co_varnames, value.co_consts
    if isinstance(value, types.MethodType):
        return value.__func__, value.__self__
    if isinstance(value, functools.partial):
        return value.func, value.args, value.keywords
    if isinstance(value, dict):
        return tuple(value.items())
    if isinstance(value, _BY_NAME):
        owner = getattr(value, "__self__", None)
        return getattr(value, "__name__", ""), owner
    if isinstance(value, np.random.RandomState | np.random.Generator):
        return ()
    if isinstance(value, np.ndarray) and value.dtype.names:  # The bytes between its fields hold anything.
        return tuple(value[name] for name in value.dtype.names)
    if hasattr(value, "shape"):
        return None
    if hasattr(value, "__dict__"):
        return type(value), vars(value)
    if type(value).__getstate__ is not object.__getstate__:
        with suppress(TypeError):  # It cannot be pickled.
            return type(value), value.__getstate__()
    return None


def _is_filled(cell: types.CellType) -> bool:
    try:
        cell.cell_contents  # noqa: B018
    except ValueError:
        return False
    return True


def _of_noise(noise: Noise) -> list[object]:
    """Its quantiles far into both tails, with the chances below them, which tell two discrete laws apart."""
    law = law_of(noise)
    tail = 10.0 ** -np.arange(9, 1, -1)
    probes = np.concatenate([tail, np.arange(1, 32) / 32, 1 - tail])
    quantiles = law.quantile(probes.reshape(-1, *[1] * len(law.shape)))
    listed = [np.asarray(getattr(getattr(law.frozen, "dist", law.frozen), name, ())).tolist() for name in ("xk", "pk")]
    return [quantiles.tolist(), law.tails(quantiles)[0].tolist() if law.is_discrete else [], listed]


def _digest(value: object) -> object:
    import joblib

    try:
        return joblib.hash(value)
    except Exception:  # What cannot be copied is only itself.
        return id(value)
