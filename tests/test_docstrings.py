"""Every public function and class documents each argument, what it returns, and an example, which pytest runs."""

import dataclasses
import inspect
import re
import runpy
from functools import cached_property
from pathlib import Path

import pytest

SURFACE = runpy.run_path(str(Path(__file__).parents[1] / "docs" / "surface.py"))


def section(docstring, *headings):
    """The text under any of these headings, such as "Args"."""
    found = re.findall(rf"^(?:{'|'.join(headings)}):\n((?:(?: +.*)?\n?)*)", inspect.cleandoc(docstring or ""), re.M)
    return "\n".join(found).strip("\n")


def entries(docstring):
    return set(re.findall(r"^    \*{0,2}(\w+): \S", section(docstring, "Args", "Attributes"), re.MULTILINE))


def arguments(value):
    if inspect.isclass(value) and hasattr(value, "model_fields"):
        return list(value.model_fields)
    if inspect.isclass(value) and (issubclass(value, Exception) or getattr(value, "_is_protocol", False)):
        return []
    return [name for name in inspect.signature(value).parameters if name not in ("self", "cls") and name[0] != "_"]


def function_faults(function):
    names = arguments(function)
    faults = [f"does not document {name}" for name in names if name not in entries(function.__doc__)]
    faults += [f"documents {name}, which it does not take" for name in entries(function.__doc__) - set(names)]
    returns = inspect.signature(function).return_annotation not in (None, "None")
    if returns and not section(function.__doc__, "Returns", "Yields"):
        faults.append("does not say what it returns")
    return faults


def class_faults(kind):
    described = [kind, *(base for base in kind.__mro__[1:] if base in SURFACE["public_values"]())]
    documented = set().union(*(entries(vars(each).get("__doc__")) for each in described))
    faults = [f"does not document {name}" for name in arguments(kind) if name not in documented]
    for name, member in SURFACE["public_members"](kind).items():
        if isinstance(member, property | cached_property):
            docstring = member.__doc__
        else:
            member = getattr(kind, name)
            docstring = member.__doc__
            if arguments(member):
                faults += [f".{name} {fault}" for fault in function_faults(member)]
        if not docstring:
            faults.append(f".{name} has no docstring")
    return faults


def faults_of(value):
    faults = class_faults(value) if inspect.isclass(value) else function_faults(value)
    return faults if ">>> " in (value.__doc__ or "") else [*faults, "has no example"]


@pytest.mark.parametrize("package", SURFACE["PACKAGES"])
def test_each_public_name_is_documented(package):
    values = SURFACE["public_names"](package)
    described = {name: each for name, each in values.items() if inspect.isclass(each) or inspect.isroutine(each)}
    faults = [f"{name} ({each.__module__}) {fault}" for name, each in described.items() for fault in faults_of(each)]
    assert not faults, "\n".join(faults)


def test_each_kind_of_gap_is_noticed():
    def function(first, second) -> int:
        """Add.

        Args:
            first: A number, added to `second`.
            third: No longer taken.
        """

    @dataclasses.dataclass
    class Kind:
        """A kind.

        >>> 1
        1
        """

        size: int

    assert faults_of(function) == [
        "does not document second",
        "documents third, which it does not take",
        "does not say what it returns",
        "has no example",
    ]
    assert faults_of(Kind) == ["does not document size"]
