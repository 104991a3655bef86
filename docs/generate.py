"""Write what the repository keeps that is made from the code: the references, the gallery and the pictures."""

import importlib
import inspect
import tempfile
from collections.abc import Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import typer.main
from surface import PACKAGES, gist, public_members, public_names, signature

from scenarios.cli.main import app

HERE = Path(__file__).parent
READING = ("--encoding", "--delimiter", "--decimal", "--header-row", "--sheet", "--keep-case")


def members(kind: type) -> Iterator[str]:
    for name, value in public_members(kind).items():
        function = getattr(value, "__func__", value)
        if isinstance(value, property | cached_property):
            yield f"  - `.{name}` {gist(value.__doc__)}".rstrip()
        elif inspect.isfunction(function):
            yield f"  - `.{name}{signature(getattr(kind, name))}` {gist(function.__doc__)}".rstrip()


def api() -> str:
    """A release's signatures are pinned by reading this list, so tests/pins.py relies on its form."""
    lines = [
        "# API reference\n",
        "This page lists every public name with its signature. For each argument, what is returned and an example, call"
        " `help(name)`, or run `make site` and open `site/reference/api.html`. Results also have `summary()`,"
        " `to_frame()`, `plot(ax=None)` and `report()`, and those behind a command `to_dict()`."
        " Written by `make docs`.\n",
        ", ".join(f"[`{package}`](#{package.replace('.', '')})" for package in PACKAGES),
    ]
    for package in map(importlib.import_module, PACKAGES):
        lines += [f"\n## `{package.__name__}`\n\n{gist(package.__doc__)}\n"]
        for name, value in public_names(package.__name__).items():
            if not callable(value):
                lines.append(f"- `{name}`  \n  A constant.")
                continue
            lines.append(f"- `{name}{signature(value)}`  \n  {gist(value.__doc__)}")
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
    import gallery
    from screenshots import write_pictures

    from scenarios.demo.tour import sets_stop
    from scenarios.demo.view import draw_experts
    from scm.report import Plot

    for page, write in PAGES.items():
        (HERE / page).write_text(write(), encoding="utf-8")
    experts = Plot(partial(draw_experts, sets_stop(0)), "", (9.5, 3.6), (1, 3))
    (HERE / "experts.png").write_bytes(experts.image("png"))
    with tempfile.TemporaryDirectory() as folder:
        exhibits = gallery.run_all(Path(folder))
        (HERE / "gallery.md").write_text(gallery.repository_page(exhibits), encoding="utf-8")
        write_pictures(exhibits, HERE)
