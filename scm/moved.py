"""Modules and names that a release had, and that have moved since.

Pickles and stored runs hold the path of each class, so those paths keep working. `moved.toml` says where each went.
"""

from __future__ import annotations

import functools
import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType


@functools.cache
def _table() -> dict[str, dict[str, str]]:
    import tomllib

    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def keep_former_names(module: str) -> None:
    """Let the module of this name give the names that it once had, from where they are now."""

    def find(name: str) -> object:
        if name == "__all__":
            return _public_names(module)
        place = _table()["names"].get(f"{module}:{name}")
        if place is None and module in _table()["modules"] and not name.startswith("__"):
            place = f"{_table()['modules'][module]}:{name}"
        if place is None:
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        home, new_name = place.split(":")
        return getattr(importlib.import_module(home), new_name)

    vars(sys.modules[module])["__getattr__"] = find


def _public_names(module: str) -> list[str]:
    """What `from module import *` gives: the names that it has now, and those that it had."""
    names = list(vars(sys.modules[module]))
    if module in _table()["modules"]:
        names += vars(importlib.import_module(_table()["modules"][module]))
    names += [former.split(":")[1] for former in _table()["names"] if former.startswith(f"{module}:")]
    return sorted({name for name in names if not name.startswith("_")})


def former_module(name: str) -> ModuleSpec | None:
    """How to load the module of this name, if it is one that has moved."""
    if name.split(".")[0] not in ("scm", "audits", "scenarios") or name not in _table()["modules"]:
        return None
    return ModuleSpec(name, _FormerModules(), is_package=True)  # type: ignore[arg-type]


class _FormerModules:
    """A finder of modules that Python asks last, and so only about those that it did not find."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        return former_module(name)

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        keep_former_names(module.__name__)


sys.meta_path.append(_FormerModules())
