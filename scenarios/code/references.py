"""How a scenario refers to a user's code and objects, and what results call them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import MISSING, fields, is_dataclass
from pathlib import Path
from typing import TypeGuard

REFERENCE = re.compile(r"(?P<place>.+\.py|[A-Za-z_][\w.]*):(?P<name>[A-Za-z_]\w*)")
IN_PYTHON = "defined_in_python:"
"""In a record, this stands before the label of something that was passed in Python."""

Label = str | int | float | None


def is_reference(value: object) -> TypeGuard[str]:
    """Whether `value` is text that names code."""
    return isinstance(value, str) and (value.startswith(IN_PYTHON) or REFERENCE.fullmatch(value) is not None)


def file_of(place: str) -> Path:
    """The file that the part before the colon would be, if it is one."""
    if place.endswith(".py"):
        return Path(place)
    return Path(place.replace(".", "/") + ".py")


def is_plain(value: object) -> bool:
    """Whether a file can hold `value` as it is."""
    if isinstance(value, list):
        return all(map(is_plain, value))
    if isinstance(value, dict):
        return all(isinstance(key, str) and is_plain(each) for key, each in value.items())
    return isinstance(value, Label)


def label_of(value: object, *, is_part: bool = False) -> Label:
    """What results call a parameter's value. A reference to a part loses its folder, which a record changes."""
    if isinstance(value, str) and value.startswith(IN_PYTHON):
        return value.removeprefix(IN_PYTHON)
    if is_part and is_reference(value):
        place, _, name = value.rpartition(":")
        return f"{file_of(place).name}:{name}"
    if isinstance(value, Label):
        return value
    if is_plain(value):
        return str(value)
    return _name_of(value)


def distinct(labels: Iterable[Label]) -> list[Label]:
    """The labels, with a number after each text that came before."""
    seen: Counter[Label] = Counter()
    result: list[Label] = []
    for label in labels:
        seen[label] += 1
        if isinstance(label, str) and seen[label] > 1:
            label = f"{label} ({seen[label]})"
        result.append(label)
    return result


def _name_of(value: object) -> str:
    """A function's name, or an object's class with the simple fields in which it differs from the defaults."""
    name = str(getattr(value, "__name__", type(value).__name__)).strip("<>")
    if not is_dataclass(value) or isinstance(value, type):
        return name
    changed = []
    for each in fields(value):
        setting = getattr(value, each.name, None)
        if isinstance(setting, Label) and (each.default is MISSING or setting != each.default):
            changed.append(f"{each.name}={setting}")
    return f"{name}({', '.join(changed)})" if changed else name
