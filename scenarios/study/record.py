"""The record of a run: its scenario, seed, code and versions. It is itself a scenario file."""

from __future__ import annotations

import hashlib
import json
import platform
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from scenarios.code.identity import identity
from scenarios.code.references import IN_PYTHON, Label
from scenarios.files import read_toml, to_toml, with_code
from scenarios.scenario import Scenario
from scm.errors import InputError
from scm.report.files import write_file

RECORD = "record.toml"
CELLS = "cells.sqlite"
OUTPUTS = (CELLS, "results.csv", "diagnosis.csv", "report.html")


class Record(NamedTuple):
    """What a run's record holds besides its scenario."""

    fingerprint: str
    versions: dict[str, str]


def versions() -> dict[str, str]:
    """What the numbers depend on, besides the scenario."""
    packages = ("causal-harm", "numpy", "scipy", "pandas", "scikit-learn")
    return {"python": platform.python_version()} | {name: version(name) for name in packages}


def fingerprint(scenario: Scenario) -> str:
    """The same for two scenarios only if they give the same cells. Story and conclusions do not count."""
    content = with_code(scenario, lambda code, label: identity(code))
    del content["story"], content["conclusions"]
    content["order"] = [list(scenario.variants), list(scenario.grid)]
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def read_record(path: Path) -> Record | None:
    """The record in a scenario file, if a run wrote that file."""
    match read_toml(path).get("record"):
        case {"fingerprint": str(found), "versions": dict(ran_with)}:
            return Record(found, ran_with)
    return None


def check_folder(folder: Path, scenario: Scenario) -> dict[str, str] | None:
    """Refuse a folder that holds anything else's results. If it holds this scenario's, give the versions that ran."""
    if not (folder / RECORD).exists():
        for name in OUTPUTS:
            if (folder / name).exists():
                raise InputError(
                    f"{folder} already holds {name}, from no run that it has a record of. Choose another `out`."
                )
        return None
    record = read_record(folder / RECORD)
    if record is None or record.fingerprint != fingerprint(scenario):
        raise InputError(f"{folder} holds the results of {_another(record)}. Choose another `out`.")
    return record.versions


def _another(record: Record | None) -> str:
    """The checksum of an object that was passed in Python can change with the release whose classes it holds."""
    different = "a different scenario, seed or code"
    changes = "" if record is None else changed_versions(record.versions)
    if not changes:
        return different
    return f"{different}, which ran with {changes}"


def write_record(folder: Path, scenario: Scenario, ran_with: dict[str, str]) -> None:
    """Write the record, with a copy of each of the user's files that it names."""

    def kept(code: object, label: Label) -> str:
        if not isinstance(code, str):
            return f"{IN_PYTHON}{label}"
        place, _, name = code.rpartition(":")
        if not place.endswith(".py"):
            return code
        copy = f"code/{identity(code)[:12]}/{Path(place).name}"
        if not (folder / copy).exists():
            write_file(folder / copy, Path(place).read_bytes())
        return f"{copy}:{name}"

    record = Record(fingerprint(scenario), ran_with)
    write_file(folder / RECORD, to_toml(with_code(scenario, kept) | {"record": record._asdict()}))


def changed_versions(ran_with: Mapping[str, str]) -> str:
    """The versions that differ from those installed, or nothing."""
    return ", ".join(
        f"{name} {ran_with.get(name)} (now {now})" for name, now in versions().items() if ran_with.get(name) != now
    )
