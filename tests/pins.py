"""Describe what a release promised: its signatures, its flags, and what its commands and programs give at a seed.

Each release has a folder with a `surface.py`, which lists what it added to the releases before it. The files in its
`pinned` folder were written by the release's own code, and never change:

    PYTHONPATH=CHECKOUT python tests/pins.py release2 CHECKOUT DATA
"""

import contextlib
import dataclasses
import hashlib
import importlib
import inspect
import io
import json
import math
import re
import runpy
import shlex
import sys
import tempfile
from pathlib import Path

import typer.main

TESTS = Path(__file__).resolve().parent
RELEASES = sorted(folder.name for folder in TESTS.glob("release[0-9]*"))
SURFACES = {release: runpy.run_path(str(TESTS / release / "surface.py")) for release in RELEASES}
MOST_ROWS = 12


def listed(kind, release):
    """The "COMMANDS" or "PROGRAMS" that a release pins: its own, and those of the releases before it."""
    found = {}
    for each in RELEASES[: RELEASES.index(release) + 1]:
        found |= SURFACES[each][kind]
    return found


def is_pinned(name, release):
    known = listed("COMMANDS", release) | listed("PROGRAMS", release)
    return name in known and name not in SURFACES[release]["LEFT_OUT"]


def write_inputs(folder, release):
    for each in RELEASES[: RELEASES.index(release) + 1]:
        SURFACES[each]["write_inputs"](folder)


def arguments(command, data):
    """The words of a command. `data` finds a public file by its name."""
    words = shlex.split(command)
    return [str(data(word[5:])) if word.split("/")[0] == "data" else word for word in [*words, "--json"]]


def outputs(words, printed):
    """What a command printed, with the policy that it saved and a checksum of the table that `apply` wrote."""
    found = dict(figures(printed))
    if "--save" in words:
        saved = Path(words[words.index("--save") + 1])
        found |= figures(json.loads(saved.read_text(encoding="utf-8")), "/--save")
    if words[0] == "apply":
        written = Path(words[words.index("--out") + 1])
        found["/--out"] = hashlib.sha256(written.read_text(encoding="utf-8").encode()).hexdigest()[:16]
    return found


def figures(value, path=""):
    """Each leaf of a command's JSON by its path. Only the key of a sentence is held, since words may improve."""
    if isinstance(value, dict):
        for key, each in value.items():
            yield from figures(each, f"{path}/{key}")
    elif isinstance(value, list) and value and not all(isinstance(each, str) for each in value):
        for place, each in enumerate(value[:MOST_ROWS]):
            yield from figures(each, f"{path}/{place}")
    elif isinstance(value, list) or (isinstance(value, str) and not re.fullmatch(r"[\w-]{1,24}", value)):
        yield path, "..."
    else:
        yield path, value


def agrees(new, old, slack=0):
    """Whether a figure is the old one, but for rounding and the `slack` of a correction."""
    if {type(new), type(old)} <= {int, float}:
        return math.isclose(new, old, rel_tol=1e-6, abs_tol=1e-9 + slack) or (math.isnan(new) and math.isnan(old))
    return new == old


def parameters(function):
    """The name, kind and default of each public parameter."""
    described = []
    for each in inspect.signature(function).parameters.values():
        if each.name != "self" and not each.name.startswith("_"):
            default = "required" if each.default is each.empty else re.sub(r" at 0x\w+", "", repr(each.default))
            described.append([each.name, each.kind.name, default])
    return described


def flags():
    """The default of each flag and argument of each command."""
    from scenarios.cli.main import app

    found = {}
    pending = [("", typer.main.get_command(app))]
    while pending:
        path, command = pending.pop()
        pending += [(f"{path} {name}".strip(), each) for name, each in getattr(command, "commands", {}).items()]
        found[path] = {
            word: "required" if each.required else _as_typed(each.default)
            for each in command.params
            for word in each.opts + each.secondary_opts
        }
    return found


def _as_typed(default):
    """A flag that can be repeated holds its default as a list."""
    return ",".join(map(str, default)) if isinstance(default, list | tuple) else str(default)


def signatures(reference):
    """Everything that this API reference lists, and the fields of its classes. A value that is not called has None."""
    found = {}
    for line in reference.splitlines():
        if package := re.match(r"## `([\w.]+)`", line):
            module = importlib.import_module(package[1])
        elif public := re.match(r"- `(\w+)(\(?)", line):
            owner = getattr(module, public[1])
            path = f"{module.__name__}:{public[1]}"
            found[path] = parameters(owner) if public[2] else None
            fields = dataclasses.fields(owner) if dataclasses.is_dataclass(owner) else ()
            found |= {f"{path}.{each.name}": None for each in fields if not each.name.startswith("_")}
        elif member := re.match(r"  - `\.(\w+)(\(?)", line):
            found[f"{path}.{member[1]}"] = parameters(getattr(owner, member[1])) if member[2] else None
    return found


def write_lines(path, content):
    """JSON with one key on each line."""
    lines = ",\n".join(f"{json.dumps(key)}: {json.dumps(value)}" for key, value in content.items())
    path.write_text(f"{{\n{lines}\n}}\n", encoding="utf-8")


def _pin_release(release, checkout, data, only):
    from scenarios.cli.main import main

    assert Path(inspect.getfile(main)).is_relative_to(checkout), "Put the release's checkout first on the path."
    pinned = TESTS / release / "pinned"
    reference = (checkout / "docs/reference/api.md").read_text(encoding="utf-8")
    write_lines(pinned / "signatures.json", signatures(reference))
    write_lines(pinned / "flags.json", flags())
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        write_inputs(Path(folder), release)
        for name, command in listed("COMMANDS", release).items():
            if is_pinned(name, release) and (name in only or not only):
                words = arguments(command, data.joinpath)
                with contextlib.redirect_stdout(io.StringIO()) as printed, contextlib.suppress(SystemExit):
                    main(words)
                write_lines(pinned / f"{name}.json", outputs(words, json.loads(printed.getvalue())))
        for name, program in listed("PROGRAMS", release).items():
            if name in only or not only:
                write_lines(pinned / f"{name}.json", dict(figures(program())))


if __name__ == "__main__":
    _pin_release(sys.argv[1], Path(sys.argv[2]).resolve(), Path(sys.argv[3]).resolve(), only=sys.argv[4:])
