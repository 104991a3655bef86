"""Finished cells, in SQLite: each is written whole or not at all, and only once."""

from __future__ import annotations

import json
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import numpy as np

from scenarios.measures import Row
from scm.errors import InputError

FORMAT = 1


class Store:
    """The cells of one run."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def add(self, cell: int, rows: list[Row]) -> None:
        lists = [row.stored() for row in rows]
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
            connection.execute(f"PRAGMA user_version = {FORMAT}")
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


def _check_format(connection: sqlite3.Connection, path: Path | None) -> None:
    if connection.execute("PRAGMA user_version").fetchone()[0] > FORMAT:
        raise InputError(f"{path} was written by a later release. Upgrade causal-harm.")
