"""Where a name in a scenario leads. A scenario file is data, and must not be able to run a command by itself."""

from __future__ import annotations

import functools
import importlib.util
import inspect
import re
import sys
import sysconfig
from pathlib import Path

OURS = ("scm", "audits", "scenarios")
USER_MODULE = "causal_harm_user_"
"""How the names start under which users' files are imported."""

_PYTHONS_FOLDER = re.compile(r"/lib(64)?/python\d[\d.]*t?/|/(site|dist)-packages/")
_IMPORTS_US = re.compile(rb"^\s*(from|import)\s+(scenarios|scm)\b", re.MULTILINE)


def is_installed(file: Path) -> bool:
    """Whether `file` is part of a Python installation or of causal-harm, and so is not a scenario's own."""
    file = file.resolve()
    folders = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")]
    folders += [Path(__file__).parents[2] / name for name in OURS]
    if any(file.is_relative_to(folder.resolve()) for folder in folders):
        return True
    return _PYTHONS_FOLDER.search(file.as_posix()) is not None


def is_standard(module: str) -> bool:
    """Whether the module of this name is in the standard library. It is not imported to find out."""
    package = module.partition(".")[0]
    return package in sys.stdlib_module_names or package == "test"


def home_of(code: object) -> str:
    """The module that defines `code`, under whatever name or wrapper another module offers it."""
    while isinstance(code, functools.partial):
        code = code.func
    if callable(code):
        code = inspect.unwrap(code)
    return getattr(code, "__module__", None) or type(code).__module__


def is_written_for_us(module: str) -> bool:
    """Whether `module` is a user's own: their script, a file of theirs, or in a package that imports causal-harm."""
    package = module.partition(".")[0]
    if package == "__main__" or package.startswith(USER_MODULE):
        return True
    if package in OURS or is_standard(package):
        return False
    found = importlib.util.find_spec(package)
    if found is None:
        return False
    files = [file for folder in found.submodule_search_locations or () for file in Path(folder).rglob("*.py")]
    if found.origin is not None:
        files.append(Path(found.origin))
    return any(file.is_file() and _IMPORTS_US.search(file.read_bytes()) for file in files)
