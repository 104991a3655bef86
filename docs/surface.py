"""What is public: the packages whose `__all__` is a promise to users, their classes' members, and signatures."""

import importlib
import inspect
from functools import cache, cached_property
from typing import Any

PACKAGES = (
    *("scm", "scm.prediction_sets", "scm.opm", "scm.deferral", "scm.advice", "scm.bounds", "scm.policy"),
    *("scm.rollout", "scm.cutoff", "scm.report"),
    *("audits", "audits.prediction_sets", "audits.opm", "audits.abstention", "audits.deferral"),
    *("audits.advice", "audits.graph", "audits.rollout", "audits.cutoff", "audits.deployment"),
    *("scenarios", "scenarios.planning", "scenarios.lessons", "scenarios.papers"),
)
OURS = ("scm.", "audits.", "scenarios.")
INTERNAL = {
    "Node": ("check", "evaluate"),
    "Noise": ("sample_into",),
    "Units": ("fill",),
    "Additive": ("centre",),
    "Categorical": ("chances", "with_coupling"),
    "Bernoulli": ("chances", "with_coupling"),
    "Table": ("chances", "with_coupling"),
    "SetCurves": ("worst", "weights", "left_out", "inside", "narrowed"),
    "Scenario": ("aim", "check_arguments"),
    "scm.report": ("Block", "Naming", "Tone", "fixed", "percent", "points", "ranged", "readable", "text_table"),
}
"""Members that the packages share among themselves, and that are no promise to users."""


def public_names(package: str) -> dict[str, Any]:
    """What a package promises to users, by name and in alphabetical order."""
    module = importlib.import_module(package)
    names = [name for name in module.__all__ if name not in INTERNAL.get(package, ())]
    return {name: getattr(module, name) for name in sorted(names, key=str.lower)}


@cache
def public_values() -> list[object]:
    return [value for package in PACKAGES for value in public_names(package).values()]


def own_members(kind: type) -> dict[str, object]:
    """What a class has, apart from what it gets from other libraries or from a base that is described in its place."""
    described = [base for base in kind.__mro__[1:] if base in public_values() or not base.__module__.startswith(OURS)]
    found: dict[str, object] = {}
    for base in kind.__mro__:
        for name, value in vars(base).items():
            if not name.startswith("_") and not any(hasattr(each, name) for each in described):
                found.setdefault(name, value)
    return found


def public_members(kind: type) -> dict[str, object]:
    """The methods and properties that the reference describes under this class."""
    return {
        name: value
        for name, value in own_members(kind).items()
        if name not in INTERNAL.get(kind.__name__, ())
        and name != "to_dict"
        and not name.startswith(("model_", "set_"))
        and (isinstance(value, property | cached_property) or inspect.isfunction(getattr(value, "__func__", value)))
    }


def gist(docstring: str | None) -> str:
    """The first paragraph, on one line."""
    return " ".join(inspect.cleandoc(docstring or "").partition("\n\n")[0].split())


def signature(value: Any) -> str:
    """How a function or a class is called, without types. An exception's arguments are no promise."""
    if fields := getattr(value, "model_fields", None):
        return f"(*, {', '.join(fields)})"
    if inspect.isclass(value) and issubclass(value, Exception):
        return ""
    parameters = [each.replace(annotation=each.empty) for each in inspect.signature(value).parameters.values()]
    return str(inspect.Signature([each for each in parameters if each.name != "self" and each.name[0] != "_"]))
