"""Programs written against release 1 keep working, and give the numbers that they gave."""

import dataclasses
import fnmatch
import functools
import importlib
import json
import runpy
import tomllib
from pathlib import Path

import pytest

HERE = Path(__file__).parent
surface = runpy.run_path(str(HERE / "surface.py"))


def pinned(name):
    return json.loads((HERE / "pinned" / f"{name}.json").read_text(encoding="utf-8"))


def corrected(command, path, kind):
    """Whether a correction lists this path among those of this kind."""
    patterns = [pattern for each in corrections() if command in each["commands"] for pattern in each.get(kind, ())]
    return any(fnmatch.fnmatchcase(path, pattern) for pattern in patterns)


@functools.cache
def corrections():
    found = []
    for file in (HERE / "corrections").glob("*.toml"):
        found += tomllib.loads(file.read_text(encoding="utf-8"))["correction"]
    assert all(each["why"] for each in found)
    return found


def agrees(new, old):
    if isinstance(old, float):
        return new == pytest.approx(old, rel=1e-6, abs=1e-9)
    return new == old


def accepts_old_calls(old, new):
    places = {name: place for place, (name, _, _) in enumerate(new)}
    for place, (name, kind, default) in enumerate(old):
        assert name in places
        _, new_kind, new_default = new[places[name]]
        assert default in ("required", new_default), name
        if kind != "KEYWORD_ONLY":
            assert (places[name], new_kind) == (place, kind), name
    known = {name for name, _, default in old if default == "required"}
    for name, kind, default in new:
        assert name in known or default != "required" or kind.startswith("VAR_"), name


@pytest.mark.parametrize("package", sorted({path.split(":")[0] for path in pinned("signatures")}))
def test_public_names_take_the_calls_that_they_took(package):
    module = importlib.import_module(package)
    for path, old in pinned("signatures").items():
        if not path.startswith(f"{package}:"):
            continue
        name, *members = path.split(":")[1].split(".")
        assert name in module.__all__
        owner = getattr(module, name)
        fields = [each.name for each in dataclasses.fields(owner)] if dataclasses.is_dataclass(owner) else []
        if members and members[0] in fields and old is None:
            continue
        value = functools.reduce(getattr, members, owner)
        if old is not None:
            print(path)
            accepts_old_calls(old, surface["parameters"](value))


@pytest.mark.parametrize(
    "new",
    [
        [["b", "POSITIONAL_OR_KEYWORD", "1"]],
        [["a", "KEYWORD_ONLY", "1"]],
        [["a", "POSITIONAL_OR_KEYWORD", "2"]],
        [["a", "POSITIONAL_OR_KEYWORD", "1"], ["b", "KEYWORD_ONLY", "required"]],
    ],
)
def test_a_broken_signature_is_noticed(new):
    with pytest.raises(AssertionError):
        accepts_old_calls([["a", "POSITIONAL_OR_KEYWORD", "1"]], new)


def test_commands_take_the_flags_that_they_took():
    today = surface["flags"]()
    for command, old in pinned("flags").items():
        for flag, default in old.items():
            assert default in ("required", today[command][flag]), (command, flag)
        for flag, default in today[command].items():
            assert default != "required" or old.get(flag) == "required", (command, flag)


@pytest.mark.parametrize("command", surface["COMMANDS"])
def test_commands_print_the_keys_and_numbers_that_they_printed(command, cli, public_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    surface["write_inputs"](tmp_path)
    done = cli(*surface["arguments"](command, public_data))
    assert done.code == 0, done.err
    today = dict(surface["figures"](done.json))
    changed = {}
    for path, old in pinned(command).items():
        if corrected(command, path, "optional"):
            continue
        if old == "..." or corrected(command, path, "paths"):
            if not any(each == path or each.startswith(f"{path}/") for each in today):
                changed[path] = (old, "absent")
        elif not agrees(today.get(path, "absent"), old):
            changed[path] = (old, today.get(path, "absent"))
    assert not changed
