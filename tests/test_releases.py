"""Programs written against a release keep working, and give the numbers that they gave."""

import dataclasses
import fnmatch
import functools
import importlib
import json
import math
import runpy
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest

from audits import load_policy

TESTS = Path(__file__).parent
pins = runpy.run_path(str(TESTS / "pins.py"))
RELEASES = pins["RELEASES"]
COMMANDS = pins["listed"]("COMMANDS", RELEASES[-1])
PROGRAMS = pins["listed"]("PROGRAMS", RELEASES[-1])


@functools.cache
def pinned(release, name):
    return json.loads((TESTS / release / "pinned" / f"{name}.json").read_text(encoding="utf-8"))


def correcting(release, name, path, kind):
    """The corrections that list this path among those of this kind."""
    own = [each for each in corrections(release) if name in each["commands"]]
    return [each for each in own if any(fnmatch.fnmatchcase(path, pattern) for pattern in each.get(kind, ()))]


@functools.cache
def corrections(release):
    """What was wrong in a release was wrong in those before it too, so they share its corrections."""
    found = []
    for later in RELEASES[RELEASES.index(release) :]:
        for file in (TESTS / later / "corrections").glob("*.toml"):
            found += tomllib.loads(file.read_text(encoding="utf-8"))["correction"]
    assert all(each["why"] for each in found)
    return found


def changes(name, today):
    """The old and the new value of each figure that has changed since a release pinned it, unless it was corrected."""
    changed = {}
    for release in RELEASES:
        if not pins["is_pinned"](name, release):
            continue
        for path, old in pinned(release, name).items():
            if correcting(release, name, path, "optional"):
                continue
            slack = sum(each.get("within", math.inf) for each in correcting(release, name, path, "paths"))
            if old == "..." or slack == math.inf:
                if not any(each == path or each.startswith(f"{path}/") for each in today):
                    changed[f"{release} {path}"] = (old, "absent")
            elif not pins["agrees"](today.get(path, "absent"), old, slack):
                changed[f"{release} {path}"] = (old, today.get(path, "absent"))
    return changed


def accepts_old_calls(old, new):
    places = {name: place for place, (name, _, _) in enumerate(new)}
    for place, (name, kind, default) in enumerate(old):
        assert name in places
        _, new_kind, new_default = new[places[name]]
        is_still_optional = default == "<factory>" and new_default != "required"
        assert default in ("required", new_default) or is_still_optional, name
        if kind != "KEYWORD_ONLY":
            assert (places[name], new_kind) == (place, kind), name
    known = {name for name, _, default in old if default == "required"}
    for name, kind, default in new:
        assert name in known or default != "required" or kind.startswith("VAR_"), name


def packages(release):
    return sorted({path.split(":")[0] for path in pinned(release, "signatures")})


@pytest.mark.parametrize(("release", "package"), [(each, name) for each in RELEASES for name in packages(each)])
def test_public_names_take_the_calls_that_they_took(release, package):
    module = importlib.import_module(package)
    for path, old in pinned(release, "signatures").items():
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
            accepts_old_calls(old, pins["parameters"](value))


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


@pytest.mark.parametrize("release", RELEASES)
def test_commands_take_the_flags_that_they_took(release):
    today = pins["flags"]()
    for command, old in pinned(release, "flags").items():
        for flag, default in old.items():
            assert default in ("required", today[command][flag]), (command, flag)
        for flag, default in today[command].items():
            assert default != "required" or old.get(flag) == "required", (command, flag)


@pytest.fixture(scope="module")
def written_inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    pins["write_inputs"](folder, RELEASES[-1])
    return folder


@pytest.fixture
def among_inputs(written_inputs, tmp_path, monkeypatch):
    shutil.copytree(written_inputs, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def assert_unchanged(name, today):
    changed = changes(name, today)
    assert not changed, "\n".join(f"{path}: {old} is now {new}" for path, (old, new) in changed.items())


@pytest.mark.parametrize("name", COMMANDS)
def test_commands_print_the_keys_and_numbers_that_they_printed(name, cli, public_data, among_inputs, undrawn):
    words = pins["arguments"](COMMANDS[name], public_data)
    done = cli(*words)
    assert done.code == 0, done.err
    assert_unchanged(name, pins["outputs"](words, done.json))


@pytest.mark.parametrize("name", PROGRAMS)
def test_programs_give_the_numbers_that_they_gave(name, among_inputs):
    assert_unchanged(name, dict(pins["figures"](PROGRAMS[name]())))


def test_a_changed_number_and_a_lost_key_are_noticed_in_each_release():
    today = pinned("release2", "case") | {"/auc_before": 0.5}
    del today["/auc_after"]
    expected = {f"{release} /auc_{when}" for release in RELEASES for when in ("before", "after")}
    assert set(changes("case", today)) == expected


def test_a_corrected_number_may_move_only_as_far_as_its_correction_says():
    old = pinned("release2", "opm-number")
    path = "/individuals_harmed/high"
    assert not changes("opm-number", old | {path: old[path] - 0.03})
    assert set(changes("opm-number", old | {path: old[path] - 0.1})) == {f"release2 {path}"}


def test_this_release_says_its_own_version(cli, among_inputs):
    own = tomllib.loads((TESTS.parent / "pyproject.toml").read_text(encoding="utf-8"))["project"]["version"]
    assert own != "0.1.0"
    assert cli("--version").out == f"causal-harm {own}\n"
    cli(*shlex.split(COMMANDS["deferral-saved"]), "--report", "page.html")
    assert own in Path("page.html").read_text(encoding="utf-8").split("<footer")[1]
    assert load_policy("saved-deferral.json").causal_harm_version == own


def test_a_policy_of_release_2_is_saved_again_as_it_was(among_inputs):
    earlier = load_policy("sets.json")
    assert earlier.causal_harm_version is None
    assert earlier.save("again.json").read_text(encoding="utf-8") == Path("sets.json").read_text(encoding="utf-8")
