"""What a run stores: its record, and its finished cells.

The record has the scenario, seed, code and versions, and is itself a scenario file. The cells are in SQLite, where
each is written whole or not at all, and only once.
"""

from __future__ import annotations

import hashlib
import json
import platform
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import numpy as np

from scenarios.code.identity import identity
from scenarios.code.references import IN_PYTHON, Label
from scenarios.files import read_toml, to_toml, with_code
from scenarios.measures import Row
from scenarios.scenario import Scenario
from scm.errors import InputError
from scm.report.files import write_file

RECORD = "record.toml"
CELLS = "cells.sqlite"
OUTPUTS = (CELLS, "results.csv", "diagnosis.csv", "report.html")
CELLS_FORMAT = 2
_FIELDS_OF_FORMAT_1 = 10
"""A run whose rows have no more fields keeps that format, so that earlier releases can open it."""


class Record(NamedTuple):
    """What a run's record holds besides its scenario."""

    fingerprint: str
    versions: dict[str, str]


def versions() -> dict[str, str]:
    """What the numbers depend on, besides the scenario."""
    packages = ("causal-harm", "numpy", "scipy", "pandas", "scikit-learn")
    return {"python": platform.python_version()} | {name: version(name) for name in packages}


def fingerprint(scenario: Scenario) -> str:
    """The same for two scenarios only if they give the same cells. Story, lesson and conclusions do not count."""
    content = with_code(scenario, lambda code, label: identity(code))
    del content["story"], content["lesson"], content["conclusions"]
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


class Store:
    """The cells of one run."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def add(self, cell: int, rows: list[Row]) -> None:
        lists = [row.stored() for row in rows]
        if max(map(len, lists)) > _FIELDS_OF_FORMAT_1:
            _raise_format(self._connection, CELLS_FORMAT)
        self._connection.execute("INSERT INTO cells VALUES (?, ?)", (cell, json.dumps(lists)))

    def finished(self, total: int) -> np.ndarray:
        """Which of the cells are here."""
        done = np.zeros(total, bool)
        for (cell,) in self._connection.execute("SELECT cell FROM cells"):
            if cell >= total:
                raise InputError("The stored cells are more than the scenario has. Was its record edited?")
            done[cell] = True
        return done

    def __iter__(self) -> Iterator[tuple[int, list[Row]]]:
        for cell, text in self._connection.execute("SELECT cell, rows FROM cells ORDER BY cell"):
            yield cell, [Row(*each) for each in json.loads(text)]


@contextmanager
def open_store(path: Path | None) -> Iterator[Store]:
    """The store at `path`, locked against any other run; or one in memory."""
    try:
        with closing(sqlite3.connect(path or ":memory:", isolation_level=None, timeout=1)) as connection:
            for setting in ("locking_mode = EXCLUSIVE", "journal_mode = WAL", "synchronous = NORMAL"):
                connection.execute(f"PRAGMA {setting}")
            _check_format(connection, path)
            connection.execute("CREATE TABLE IF NOT EXISTS cells (cell INTEGER PRIMARY KEY, rows TEXT NOT NULL)")
            _raise_format(connection, 1)
            yield Store(connection)
    except sqlite3.Error as error:
        hint = "Another run is using that folder." if "locked" in str(error) else "Choose another `out`."
        raise InputError(f"{path}: {error}. {hint}") from error


@contextmanager
def read_store(path: Path) -> Iterator[Store]:
    """The store at `path`, to read. Nothing in its folder is written, so that folder may be read-only."""
    log = path.with_name(f"{path.name}-wal")
    try:
        with ExitStack() as stack:
            address = f"{path.resolve().as_uri()}?mode=ro&immutable=1"
            if log.exists():
                # A run that was killed left its last cells in the log, and SQLite reads a log only by writing.
                scratch = stack.enter_context(tempfile.TemporaryDirectory())
                shutil.copyfile(log, Path(scratch, log.name))
                address = shutil.copyfile(path, Path(scratch, path.name)).as_uri()
            connection = stack.enter_context(closing(sqlite3.connect(address, uri=True)))
            _check_format(connection, path)
            yield Store(connection)
    except (sqlite3.Error, OSError) as error:
        raise InputError(f"{path} cannot be read: {error}.") from error


def _format(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def _raise_format(connection: sqlite3.Connection, least: int) -> None:
    if _format(connection) < least:
        connection.execute(f"PRAGMA user_version = {least}")


def _check_format(connection: sqlite3.Connection, path: Path | None) -> None:
    if _format(connection) > CELLS_FORMAT:
        raise InputError(f"{path} was written by a later release. Upgrade causal-harm.")
