"""Write the pages that are made from the code: the API and command references, and the README's picture."""

import importlib
import inspect
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import typer.main

from scenarios.cli.main import app

HERE = Path(__file__).parent
PACKAGES = (
    *("scm", "scm.prediction_sets", "scm.opm", "scm.deferral"),
    *("audits", "audits.prediction_sets", "audits.opm", "audits.abstention", "audits.deferral"),
    *("scenarios", "scenarios.lessons", "scenarios.papers"),
)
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


def members(kind: type) -> Iterator[str]:
    """What a class adds to its bases, which are described in their own places."""
    for name, value in vars(kind).items():
        if any(hasattr(base, name) for base in kind.__bases__) or name in INTERNAL.get(kind.__name__, ()):
            continue
        function = getattr(value, "__func__", value)
        if name[0] == "_" or name == "to_dict" or name.startswith(("model_", "set_")):
            continue
        if isinstance(value, property | cached_property):
            yield f"  - `.{name}` {gist(value.__doc__)}".rstrip()
        elif inspect.isfunction(function):
            yield f"  - `.{name}{signature(getattr(kind, name))}` {gist(function.__doc__)}".rstrip()


def api() -> str:
    lines = [
        "# API reference\n",
        "Every public name; `help(name)` has the rest. Results also have `summary()`, `to_frame()` and"
        " `plot(ax=None)`, and those behind a command `to_dict()`. Written by `make docs`.",
    ]
    for package in map(importlib.import_module, PACKAGES):
        lines += [f"\n## `{package.__name__}`\n\n{gist(package.__doc__)}\n"]
        for name in sorted(package.__all__, key=str.lower):
            value = getattr(package, name)
            fields = getattr(value, "model_fields", None)
            is_error = inspect.isclass(value) and issubclass(value, Exception)
            shown = f"(*, {', '.join(fields)})" if fields else "" if is_error else signature(value)
            lines += [
                f"- `{name}{shown}`  \n  {gist(value.__doc__)}",
                *(members(value) if inspect.isclass(value) else ()),
            ]
    return "\n".join(lines) + "\n"


def leaves(command: Any, path: str) -> Iterator[tuple[str, Any]]:
    for name, each in command.commands.items():
        yield from leaves(each, f"{path} {name}") if hasattr(each, "commands") else [(f"{path} {name}", each)]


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
        for each in command.params:
            flag = each.opts[0].startswith("-")
            if each.opts[0] not in READING:
                name = (
                    " ".join(filter(None, [" / ".join(each.opts + each.secondary_opts), each.metavar]))
                    if flag
                    else each.name.upper()
                )
                default = (
                    "required"
                    if each.required
                    else ""
                    if each.default is None or each.default is False
                    else f"`{each.default}`"
                )
                lines.append(
                    "| "
                    + " | ".join(cell.replace("|", r"\|") for cell in (f"`{name}`", default, each.help or ""))
                    + " |"
                )
    return "\n".join(lines) + "\n"


PAGES = {"reference/api.md": api, "reference/commands.md": commands}

if __name__ == "__main__":
    from scenarios.demo.sets import sets_stop

    for page, write in PAGES.items():
        (HERE / page).write_text(write(), encoding="utf-8")
    (HERE / "experts.png").write_bytes(sets_stop(0).plot.image("png"))
