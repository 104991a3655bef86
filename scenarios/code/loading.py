"""A user's own function or object, found by name. Nothing here evaluates a string.

Their code may try to end the process that runs it. That must end only the call.
"""

from __future__ import annotations

import hashlib
import importlib
import importlib.machinery
import importlib.util
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import NoReturn

from scenarios.code.origins import USER_MODULE, home_of, is_installed, is_standard, is_written_for_us
from scenarios.code.references import IN_PYTHON, REFERENCE, file_of
from scm.errors import InputError, did_you_mean
from scm.model import SCM

end_process = os._exit
_callers: list[tuple[int, int]] = []
_changing = threading.Lock()
OWN_FILE = "Call it from a file of your own beside the scenario, and name that as file.py:name."


@contextmanager
def exits_raised() -> Iterator[None]:
    """Within this block, `os._exit` raises `SystemExit` as `sys.exit` does. Other threads and children exit as ever."""
    with _changing:
        _callers.append(_caller())
        os._exit = _exit
    try:
        yield
    finally:
        with _changing:
            _callers.remove(_caller())
            if not _callers:
                os._exit = end_process


def _caller() -> tuple[int, int]:
    return os.getpid(), threading.get_ident()


def _exit(status: int) -> NoReturn:
    if _caller() in _callers:
        raise SystemExit(status)
    end_process(status)


def in_own_file(reference: str) -> bool:
    """Whether a reference names a file, and not an installed module."""
    place = reference.rpartition(":")[0]
    return place.endswith(".py") or file_of(place).is_file()


def load_function(reference: str, folder: str | Path = ".") -> Callable[..., object]:
    """The function that `file.py:name` or `module:name` refers to. Files and modules are looked for in `folder`."""
    function = load_object(reference, folder)
    if not callable(function):
        raise InputError(f"{reference} is a {type(function).__name__}, not a function.")
    return function


def load_model(reference: str) -> Callable[..., object] | SCM:
    """An SCM, or a function. That is called with whatever parameters the scenario holds, so it must be meant for it."""
    place = reference.rpartition(":")[0]
    refusal = InputError(f"{reference} is a library's function, not a model that returns a Simulation. {OWN_FILE}")
    own_file = in_own_file(reference)
    if not own_file and not reference.startswith(IN_PYTHON):
        _check_module(reference, place)
        if _is_importable(place) and not is_written_for_us(place):
            raise refusal
    found = load_object(reference)
    if isinstance(found, SCM):
        return found
    model = load_function(reference)
    home = home_of(model)
    if is_standard(home) or not (own_file or is_written_for_us(home)):
        raise refusal
    return model


def load_object(reference: str, folder: str | Path = ".") -> object:
    """Whatever `file.py:name` or `module:name` refers to."""
    if reference.startswith(IN_PYTHON):
        name = reference.removeprefix(IN_PYTHON)
        raise InputError(f"{name} was passed in Python, so the record does not hold it. Run its script again.")
    found = REFERENCE.fullmatch(reference)
    if not found:
        raise InputError(f"{reference!r} does not name a function. Write file.py:function or module:function.")
    place, name = found.group("place", "name")
    module = _module(reference, place, Path(folder))
    if not hasattr(module, name):
        known = [each for each, value in vars(module).items() if each[0] != "_" and not isinstance(value, ModuleType)]
        raise InputError(f"{place} has no function or object {name!r}. {did_you_mean(name, known)}")
    code: object = getattr(module, name)
    own_file = module.__name__.startswith(USER_MODULE)
    if not own_file and callable(code) and is_standard(home_of(code)):
        raise InputError(f"{reference} is from Python's standard library, which a scenario may not call. {OWN_FILE}")
    return code


def _module(reference: str, place: str, folder: Path) -> ModuleType:
    file = folder / file_of(place)
    if file.is_file():
        if is_installed(file):
            raise InputError(
                f"{reference}: {file} belongs to Python's standard library or to an installed package, not to the "
                "scenario. Name a function of your own package as module:function."
            )
    elif place.endswith(".py"):
        raise InputError(f"{reference}: there is no file {file}.")
    else:
        _check_module(reference, place)
    try:
        with exits_raised():
            if file.is_file():
                return _from_file(file.resolve())
            return importlib.import_module(place)
    except (Exception, SystemExit) as error:
        raise InputError(f"{reference}: importing {place} failed with {type(error).__name__}: {error}") from error


def _check_module(reference: str, module: str) -> None:
    """Refuse before importing, since an import runs code too."""
    if is_standard(module):
        raise InputError(f"{reference} is in Python's standard library, which a scenario may not call. {OWN_FILE}")
    if "__main__" in module.split(".")[1:]:
        raise InputError(f"{reference}: importing {module} would start a program. {OWN_FILE}")


def _is_importable(module: str) -> bool:
    package = module.partition(".")[0]
    return package in sys.modules or importlib.util.find_spec(package) is not None


def _from_file(path: Path) -> ModuleType:
    import cloudpickle

    name = USER_MODULE + hashlib.sha256(path.read_bytes()).hexdigest()[:16]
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
