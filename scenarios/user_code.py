"""A user's own function, found by name. Nothing here evaluates a string."""

from __future__ import annotations

import hashlib
import importlib
import importlib.machinery
import re
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from scm.errors import InputError, did_you_mean

REFERENCE = re.compile(r"(?P<place>.+\.py|[A-Za-z_][\w.]*):(?P<name>[A-Za-z_]\w*)")


def load_function(reference: str, folder: str | Path = ".") -> Callable[..., Any]:
    """The function that `file.py:name` or `module:name` refers to. Files and modules are looked for in `folder`."""
    found = REFERENCE.fullmatch(reference)
    if not found:
        raise InputError(f"{reference!r} does not name a function. Write file.py:function or module:function.")
    place, name = found["place"], found["name"]
    path = Path(folder, place if place.endswith(".py") else place.replace(".", "/") + ".py")
    if place.endswith(".py") and not path.is_file():
        raise InputError(f"{reference}: there is no file {path}.")
    try:
        module = _from_file(path.resolve()) if path.is_file() else importlib.import_module(place)
    except Exception as error:
        raise InputError(f"{reference}: importing {place} failed with {type(error).__name__}: {error}") from error
    function = getattr(module, name, None)
    if not callable(function):
        known = [each for each, value in vars(module).items() if callable(value) and not each.startswith("_")]
        raise InputError(f"{place} has no function {name!r}. {did_you_mean(name, known)}")
    return function


def _from_file(path: Path) -> ModuleType:
    import cloudpickle

    name = "causal_harm_user_" + hashlib.sha256(path.read_bytes()).hexdigest()[:16]
    if name not in sys.modules:
        module = ModuleType(name)
        module.__file__ = str(path)
        sys.modules[name] = module
        try:
            importlib.machinery.SourceFileLoader(name, str(path)).exec_module(module)
        except BaseException:
            del sys.modules[name]
            raise
        # Workers cannot import a file by this name, so its functions travel to them whole.
        cloudpickle.register_pickle_by_value(module)
    return sys.modules[name]
