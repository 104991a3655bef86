"""The record of a run: its scenario, seed, code and versions. It is itself a scenario file."""

from __future__ import annotations

import hashlib
import inspect
import json
import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

import cloudpickle

from scenarios.files import read_toml, to_toml, with_code
from scenarios.scenario import Scenario
from scenarios.user_code import REFERENCE, load_function
from scm.errors import InputError
from scm.files import write_file

RECORD = "record.toml"
CELLS = "cells.sqlite"
OUTPUTS = (CELLS, "results.csv", "diagnosis.csv", "report.html")


def versions() -> dict[str, str]:
    """What the numbers depend on, besides the scenario."""
    packages = ("causal-harm", "numpy", "scipy", "pandas", "scikit-learn")
    return {"python": platform.python_version()} | {name: version(name) for name in packages}


def fingerprint(scenario: Scenario) -> str:
    """The same for two scenarios only if they give the same cells. Story and conclusions do not count."""
    content = with_code(scenario, _identity)
    for key in ("story", "conclusions"):
        del content[key]
    content["order"] = [list(scenario.variants), list(scenario.grid)]
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def check_folder(folder: Path, scenario: Scenario) -> dict[str, str] | None:
    """Refuse a folder that holds anything else's results. If it holds this scenario's, give the versions that ran."""
    if not (folder / RECORD).exists():
        for name in (name for name in OUTPUTS if (folder / name).exists()):
            raise InputError(
                f"{folder} already holds {name}, from no run that it has a record of. Choose another --out."
            )
        return None
    record = read_toml(folder / RECORD).get("record", {})
    if record.get("fingerprint") != fingerprint(scenario):
        raise InputError(f"{folder} holds the results of a different scenario, seed or code. Choose another --out.")
    return dict(record["versions"])


def write_record(folder: Path, scenario: Scenario, ran_with: dict[str, str]) -> None:
    """Write the record, with a copy of each of the user's files that it names."""

    def kept(code: Any) -> str:
        if callable(code):
            return f"defined_in_python:{getattr(code, '__name__', 'function').strip('<>')}"
        place, _, name = code.rpartition(":")
        if not place.endswith(".py"):
            return str(code)
        copy = f"code/{_identity(code)[:12]}/{Path(place).name}"
        if not (folder / copy).exists():
            write_file(folder / copy, Path(place).read_bytes())
        return f"{copy}:{name}"

    record = {"fingerprint": fingerprint(scenario), "versions": ran_with}
    write_file(folder / RECORD, to_toml(with_code(scenario, kept) | {"record": record}))


def changed_versions(ran_with: dict[str, str]) -> str:
    """The versions that differ from those installed, or nothing."""
    return ", ".join(
        f"{name} {ran_with.get(name)} (now {now})" for name, now in versions().items() if ran_with.get(name) != now
    )


def _identity(code: Any) -> str:
    found = REFERENCE.fullmatch(code) if isinstance(code, str) else None
    if isinstance(code, str) and not found:
        return code
    function = load_function(code) if found else code
    file = Path(found["place"]) if found and found["place"].endswith(".py") else None
    if file is None and inspect.isfunction(function):
        file = Path(function.__code__.co_filename)
    source = file.read_bytes() if file and file.is_file() else b""
    # A function made in Python may close over values that its source does not show.
    state = found["name"].encode() if found else cloudpickle.dumps(function)
    return hashlib.sha256(source + state).hexdigest()
