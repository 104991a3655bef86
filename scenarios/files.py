"""Scenario files: versioned TOML."""

from __future__ import annotations

import os
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path

import tomli_w

from scenarios.code.references import IN_PYTHON, Label, file_of, is_reference, label_of
from scenarios.declarations import Audit, Conclusion
from scenarios.scenario import Scenario
from scm.errors import InputError, did_you_mean
from scm.report.files import write_file

BUILTIN = Path(__file__).with_name("builtin")
FORMAT = 1
MAX_BYTES = 10_000_000


def builtin_scenarios() -> list[str]:
    """The scenarios that come with the package.

    Returns:
        Their names in alphabetical order, as `load_scenario` and `run_scenario` take them.

    Example:
        >>> from scenarios import builtin_scenarios
        >>> "harmed-minority" in builtin_scenarios()
        True
    """
    return sorted(path.stem for path in BUILTIN.glob("*.toml"))


def scenario_path(source: str | Path) -> Path:
    """The file `source`, or else the built-in scenario of that name."""
    if Path(source).is_file():
        return Path(source)
    if str(source) in builtin_scenarios():
        return BUILTIN / f"{source}.toml"
    raise InputError(f"{source} is neither a file nor a built-in scenario. {did_you_mean(source, builtin_scenarios())}")


def load_scenario(source: str | Path) -> Scenario:
    """Read a scenario. No code is run by loading.

    Args:
        source: A built-in scenario's name, a scenario file, or the `record.toml` of a run.

    Returns:
        The checked scenario. The paths of the files that it names are counted from its own folder.

    Example:
        >>> from scenarios import load_scenario
        >>> scenario = load_scenario("harmed-minority")
        >>> scenario.model, scenario.parameters["alpha"]
        ('prediction-sets', 0.04)
    """
    path = scenario_path(source)
    content = read_toml(path)
    content.pop("record", None)
    if "format" not in content:
        raise InputError(f"{path}: the key 'format' is missing. Start the file with the line: format = {FORMAT}")
    if isinstance(content["format"], int) and content["format"] > FORMAT:
        raise InputError(
            f"{path} has format {content['format']}, and this release reads {FORMAT}. Upgrade causal-harm."
        )

    def beside_the_file(code: object, label: Label) -> object:
        if not isinstance(code, str):
            raise InputError(f"{path}: a parameter cannot be a {type(code).__name__}. Write it in quotes, as text.")
        if code.startswith(IN_PYTHON) or not is_reference(code):
            return code
        place, _, name = code.rpartition(":")
        file = Path(os.path.normpath(path.resolve().parent / file_of(place)))
        if place.endswith(".py") or file.is_file():
            return f"{file}:{name}"
        return code

    scenario = Scenario.at(str(path), content)
    return Scenario.at(str(path), with_code(scenario, beside_the_file))


def save_scenario(scenario: Scenario, path: str | Path) -> Path:
    """Write a scenario file.

    Args:
        scenario: Its functions and objects must be given as "file.py:name", since a file holds no code.
        path: The TOML file to write.

    Returns:
        That path.

    Example:
        >>> from tempfile import TemporaryDirectory
        >>> from scenarios import Scenario, load_scenario, save_scenario
        >>> scenario = Scenario(model="deferral", audits=["certify"], grid={"alpha": [0.01, 0.05]})
        >>> with TemporaryDirectory() as folder:
        ...     load_scenario(save_scenario(scenario, f"{folder}/alphas.toml")) == scenario
        True
    """

    def from_the_file(code: object, label: Label) -> str:
        if not isinstance(code, str):
            what = "function" if callable(code) else "object"
            raise InputError(f"A file cannot hold the {what} {label}. Refer to it as 'file.py:name'.")
        place, _, name = code.rpartition(":")
        if not place.endswith(".py"):
            return code
        relative = Path(os.path.relpath(place, Path(path).parent))
        return f"{relative.as_posix()}:{name}"

    return write_file(path, to_toml(with_code(scenario, from_the_file)))


def with_code(scenario: Scenario, change: Callable[[object, Label], object]) -> dict[str, object]:
    """The scenario as plain values, with `change(code, label)` for its model, its methods and a user's own parts."""

    def setting(key: str, value: object, label: Label) -> object:
        return change(value, label) if scenario.is_code(key, value) else value

    def table(values: Mapping[str, object]) -> dict[str, object]:
        return {key: setting(key, value, label_of(value)) for key, value in values.items()}

    def conclusion(each: Conclusion) -> dict[str, object]:
        where = dict(each.where)
        for key, value in where.items():
            if scenario.is_code(key, value):
                where[key] = scenario.label(key, value)
        return _given(each) | {"where": where}

    labels = scenario.labels()
    return dict(scenario) | {
        "model": change(scenario.model, label_of(scenario.model)),
        "parameters": table(scenario.parameters),
        "variants": {name: table(variant) for name, variant in scenario.variants.items()},
        "grid": {
            key: [setting(key, value, label) for value, label in zip(axis, labels[key], strict=True)]
            for key, axis in scenario.grid.items()
        },
        "audits": [_audit_with(audit, change(audit.method, label_of(audit.method))) for audit in scenario.audits],
        "conclusions": [conclusion(each) for each in scenario.conclusions],
    }


def code_files(scenario: Scenario) -> list[Path]:
    """The user's files that a scenario names."""
    named: list[object] = []
    with_code(scenario, lambda code, label: named.append(code))
    places = [code.rpartition(":")[0] for code in named if isinstance(code, str)]
    return [Path(place) for place in dict.fromkeys(places) if place.endswith(".py")]


def _audit_with(audit: Audit, method: object) -> dict[str, object]:
    entry = _given(audit) | {"method": method}
    if isinstance(method, str) and method.startswith(IN_PYTHON) and method != IN_PYTHON + audit.label:
        entry["name"] = audit.label
    return entry


def _given(entry: Audit | Conclusion) -> dict[str, object]:
    return {key: value for key, value in entry if value is not None}


def to_toml(content: Mapping[str, object]) -> str:
    try:
        return tomli_w.dumps({key: value for key, value in content.items() if value not in ({}, [])})
    except TypeError as error:
        raise InputError(f"TOML cannot hold this scenario: {error}. Leave out parameters that are None.") from error


def read_toml(path: Path) -> dict[str, object]:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is beyond the limit of {MAX_BYTES:,} bytes for a scenario file.")
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8, which TOML must be. Save it as UTF-8.") from error
    except (tomllib.TOMLDecodeError, OSError) as error:
        raise InputError(f"{path} is not a TOML file: {error}") from error
