"""Write the pages that are made from the code: the API and command references, and the README's picture."""

import importlib
import inspect
from collections.abc import Iterator
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import typer.main

from scenarios.cli.main import app

HERE = Path(__file__).parent
PACKAGES = (
    *("scm", "scm.prediction_sets", "scm.opm", "scm.deferral", "scm.advice", "scm.bounds", "scm.policy"),
    *("scm.rollout", "scm.cutoff"),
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
}
"""Members that the packages share among themselves, and that are no promise to users."""
READING = ("--encoding", "--delimiter", "--decimal", "--header-row", "--sheet", "--keep-case")


def gist(text: str | None) -> str:
    return " ".join(inspect.cleandoc(text or "").partition("\n\n")[0].split())


def signature(function: Any) -> str:
    parameters = [each.replace(annotation=each.empty) for each in inspect.signature(function).parameters.values()]
    return str(inspect.Signature([each for each in parameters if each.name != "self" and each.name[0] != "_"]))


@cache
def public_values() -> list[object]:
    packages = map(importlib.import_module, PACKAGES)
    return [getattr(package, name) for package in packages for name in package.__all__]


def own_members(kind: type) -> dict[str, object]:
    """What a class has, apart from what it gets from other libraries or from a base that is described in its place."""
    described = [base for base in kind.__mro__[1:] if base in public_values() or not base.__module__.startswith(OURS)]
    found: dict[str, object] = {}
    for base in kind.__mro__:
        for name, value in vars(base).items():
            if not name.startswith("_") and not any(hasattr(each, name) for each in described):
                found.setdefault(name, value)
    return found


def members(kind: type) -> Iterator[str]:
    for name, value in own_members(kind).items():
        if name in INTERNAL.get(kind.__name__, ()) or name == "to_dict" or name.startswith(("model_", "set_")):
            continue
        function = getattr(value, "__func__", value)
        if isinstance(value, property | cached_property):
            yield f"  - `.{name}` {gist(value.__doc__)}".rstrip()
        elif inspect.isfunction(function):
            yield f"  - `.{name}{signature(getattr(kind, name))}` {gist(function.__doc__)}".rstrip()


def call(value: Any) -> str:
    if fields := getattr(value, "model_fields", None):
        return f"(*, {', '.join(fields)})"
    if inspect.isclass(value) and issubclass(value, Exception):
        return ""
    return signature(value)


def api() -> str:
    lines = [
        "# API reference\n",
        "Every public name; `help(name)` has the rest. Results also have `summary()`, `to_frame()`,"
        " `plot(ax=None)` and `report()`, and those behind a command `to_dict()`. Written by `make docs`.",
    ]
    for package in map(importlib.import_module, PACKAGES):
        lines += [f"\n## `{package.__name__}`\n\n{gist(package.__doc__)}\n"]
        for name in sorted(package.__all__, key=str.lower):
            value = getattr(package, name)
            if not callable(value):
                lines.append(f"- `{name}`  \n  A constant.")
                continue
            lines.append(f"- `{name}{call(value)}`  \n  {gist(value.__doc__)}")
            if inspect.isclass(value):
                lines += members(value)
    return "\n".join(lines) + "\n"


def leaves(command: Any, path: str) -> Iterator[tuple[str, Any]]:
    for name, each in command.commands.items():
        yield from leaves(each, f"{path} {name}") if hasattr(each, "commands") else [(f"{path} {name}", each)]


def argument_row(parameter: Any) -> str:
    name = parameter.name.upper()
    if parameter.opts[0].startswith("-"):
        flags = " / ".join(parameter.opts + parameter.secondary_opts)
        name = f"{flags} {parameter.metavar or ''}".strip()
    if parameter.required:
        default = "required"
    elif parameter.default is None or parameter.default is False:
        default = ""
    elif isinstance(parameter.default, list | tuple):
        default = f"`{','.join(parameter.default)}`"
    else:
        default = f"`{parameter.default}`"
    cells = [cell.replace("|", r"\|") for cell in (f"`{name}`", default, parameter.help or "")]
    return f"| {' | '.join(cells)} |"


def commands() -> str:
    lines = [
        "# Command reference\n",
        "Commands that read tables also take " + ", ".join(f"`{flag}`" for flag in READING) + ". See "
        "[formats](formats.md) for those, and for output. Written by `make docs`.",
    ]
    for path, command in leaves(typer.main.get_command(app), "causal-harm"):
        lines += [
            f"\n## `{path}`\n",
            " ".join(command.help.split()),
            "\n| Argument | Default | Meaning |\n|---|---|---|",
        ]
        lines += [argument_row(each) for each in command.params if each.opts[0] not in READING]
    return "\n".join(lines) + "\n"


PAGES = {"reference/api.md": api, "reference/commands.md": commands}

if __name__ == "__main__":
    from scenarios.demo.tour import sets_stop
    from scenarios.demo.view import draw_experts
    from scm.report import Plot

    for page, write in PAGES.items():
        (HERE / page).write_text(write(), encoding="utf-8")
    experts = Plot(partial(draw_experts, sets_stop(0)), "", (9.5, 3.6), (1, 3))
    (HERE / "experts.png").write_bytes(experts.image("png"))
