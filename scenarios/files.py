"""Scenario files: versioned TOML."""

from __future__ import annotations

import os
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import tomli_w

from scenarios.scenario import Scenario
from scenarios.user_code import REFERENCE
from scm.errors import InputError, did_you_mean
from scm.files import write_file

BUILTIN = Path(__file__).with_name("builtin")
FORMAT = 1
MAX_BYTES = 10_000_000


def builtin_scenarios() -> list[str]:
    """The names of the built-in scenarios."""
    return sorted(path.stem for path in BUILTIN.glob("*.toml"))


def scenario_path(source: str | Path) -> Path:
    """The file `source`, or else the built-in scenario of that name."""
    if Path(source).is_file():
        return Path(source)
    if str(source) in builtin_scenarios():
        return BUILTIN / f"{source}.toml"
    raise InputError(f"{source} is neither a file nor a built-in scenario. {did_you_mean(source, builtin_scenarios())}")


def load_scenario(source: str | Path) -> Scenario:
    """A built-in scenario by name, a scenario file, or the `record.toml` of a run. No code is run by loading."""
    path = scenario_path(source)
    content = read_toml(path)
    if "record" in content:
        content = {key: value for key, value in content.items() if key != "record"}
    if "format" not in content:
        raise InputError(f"{path}: the key 'format' is missing. Start the file with the line: format = {FORMAT}")
    if isinstance(content["format"], int) and content["format"] > FORMAT:
        raise InputError(
            f"{path} has format {content['format']}, and this release reads {FORMAT}. Upgrade causal-harm."
        )

    def beside_the_file(reference: Any) -> Any:
        found = REFERENCE.fullmatch(reference) if isinstance(reference, str) else None
        if found is None:
            return reference
        place = found["place"]
        file = path.resolve().parent / (place if place.endswith(".py") else place.replace(".", "/") + ".py")
        return f"{file}:{found['name']}" if place.endswith(".py") or file.is_file() else reference

    scenario = Scenario.at(str(path), content)
    return Scenario.at(str(path), with_code(scenario, beside_the_file))


def save_scenario(scenario: Scenario, path: str | Path) -> Path:
    """Write a scenario file. Functions must be given as "file.py:function", since a file holds no code."""

    def from_the_file(reference: Any) -> str:
        if callable(reference):
            raise InputError(f"A file cannot hold the function {reference!r}. Refer to it as 'file.py:function'.")
        place, _, name = reference.rpartition(":")
        return (
            f"{Path(os.path.relpath(place, Path(path).parent)).as_posix()}:{name}"
            if place.endswith(".py")
            else reference
        )

    return write_file(path, to_toml(with_code(scenario, from_the_file)))


def with_code(scenario: Scenario, change: Callable[[Any], Any]) -> dict[str, Any]:
    """The scenario as plain values, with `change` applied to its model and to each method."""
    content = scenario.model_dump(exclude_none=True)
    content["model"] = change(scenario.model)
    for dumped, audit in zip(content["audits"], scenario.audits, strict=True):
        dumped["method"] = change(audit.method)
    return content


def to_toml(content: Mapping[str, Any]) -> str:
    try:
        return tomli_w.dumps({key: value for key, value in content.items() if value not in ({}, [])})
    except TypeError as error:
        raise InputError(f"TOML cannot hold this scenario: {error}. Leave out parameters that are None.") from error


def read_toml(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is beyond the limit of {MAX_BYTES:,} bytes for a scenario file.")
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8, which TOML must be. Save it as UTF-8.") from error
    except (tomllib.TOMLDecodeError, OSError) as error:
        raise InputError(f"{path} is not a TOML file: {error}") from error
