"""A checksum of a user's code or object, which is the same each time their script runs."""

from __future__ import annotations

import hashlib
import inspect
import io
from dataclasses import fields, is_dataclass
from pathlib import Path

import cloudpickle

from scenarios.code.loading import load_object
from scenarios.code.origins import USER_MODULE
from scenarios.code.references import is_reference
from scm.errors import InputError


def identity(code: object) -> str:
    """The checksum of a reference's file and name, or of an object's code and state. A built-in name is itself."""
    source = b""
    if is_reference(code):
        place, _, name = code.rpartition(":")
        state = name.encode()
        loaded = load_object(code)
        source = Path(place).read_bytes() if place.endswith(".py") else _source_of(loaded)
    elif isinstance(code, str):
        return code
    else:
        source = _source_of(code)
        # Something made in Python may hold values that its source does not show.
        state = _pickled(code)
    return hashlib.sha256(source + state).hexdigest()


def _source_of(code: object) -> bytes:
    if not inspect.isfunction(code):
        return b""
    file = Path(code.__code__.co_filename)
    return file.read_bytes() if file.is_file() else b""


def _pickled(code: object) -> bytes:
    buffer = io.BytesIO()
    try:
        _StablePickler(buffer).dump(code)
    except TypeError as error:
        raise InputError(f"{code!r} cannot be pickled, so a stored run could not recognise it: {error}") from error
    return buffer.getvalue()


class _StablePickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Leaves out what changes by itself: cached properties, and the random id that cloudpickle gives a class.

    Each such object is written as a list of what does matter. The bytes are hashed, and never read back.
    """

    def reducer_override(self, value: object) -> object:
        if isinstance(value, type) and _is_defined_here(value):
            members = [(name, each) for name, each in vars(value).items() if _matters(name)]
            return list, (), None, iter([value.__qualname__, value.__bases__, *members])
        if is_dataclass(value) and not isinstance(value, type):
            state = [getattr(value, each.name, None) for each in fields(value)]
            return list, (), None, iter([type(value), *state])
        return super().reducer_override(value)


def _is_defined_here(kind: type) -> bool:
    return kind.__module__ == "__main__" or kind.__module__.startswith(USER_MODULE) or "<locals>" in kind.__qualname__


def _matters(member: str) -> bool:
    return member in ("__init__", "__post_init__", "__call__") or not member.startswith(("__", "_abc_"))
