"""Who is held out: a lot that each person's id and the saved policy fix, on any machine and in any file."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterator
from decimal import Decimal

import numpy as np
import pandas as pd

from audits.deployment.saved import SavedPolicy
from audits.tables.table import Table
from scm.columns.cells import NO_LABEL, TEXT, WRITTEN_MARKS, as_text, label_text, mask
from scm.errors import InputError

_AT_ONCE = 50_000
_NO_ID = (*NO_LABEL, *WRITTEN_MARKS, "None")
_PADDED = r"^\+?0*(\d+)(?:\.0*|,00?)?$"
_EXPONENT = r"\d(?:\.\d+)?[eE]\+\d\d"
_MOST_DIGITS = 15


def person_ids(table: Table, name: str) -> pd.Series[str]:
    """Each id in one spelling, which no other row can change: 17, "017" and 17.0 are all "17". Letter case counts."""
    cells = table.cells(name)
    if cells.dtype.kind == "f":
        values = table.quantities(name).values
        rounded = np.abs(values) >= 2 / np.finfo(values.dtype).eps
        table.refuse(name, rounded, "is too long for a float, which has rounded it. Store the ids as text.")
        cells = pd.Series(values.astype(float))
    try:
        text = as_text(cells)
    except UnicodeError as error:
        raise InputError(
            f"{table.source}, column {name!r} holds bytes that are not UTF-8. Store ids as text."
        ) from error
    table.refuse(name, mask(text.isin(_NO_ID)), "is no id. The id decides who is held out, so every row needs one.")
    text = _respelt(text, mask(text.str.contains("[^ -~]|  ")), label_text)
    text = _respelt(text, mask(text.str.fullmatch(_EXPONENT)), lambda cell: _in_full(table, name, cell))
    padded = mask(text.str.contains(r"^[+0]|[.,]0*$"))
    return text.str.replace(_PADDED, r"\1", regex=True) if padded.any() else text


def _respelt(text: pd.Series[str], chosen: np.ndarray, spelling: Callable[[str], str]) -> pd.Series[str]:
    if not chosen.any():
        return text
    cells = text.to_numpy(object)
    cells[chosen] = [spelling(cell) for cell in cells[chosen]]
    return pd.Series(cells, dtype=TEXT)


def _in_full(table: Table, name: str, cell: str) -> str:
    """R writes the id 100000 as 1e+05. A spreadsheet writes a long id so too, but drops its last digits."""
    number = Decimal(cell)
    if number.adjusted() >= _MOST_DIGITS or (number.adjusted() > 10 and "E" in cell):
        raise InputError(
            f"{table.source}, column {name!r}: {cell!r} is an id that has lost its last digits. Store the ids as text."
        )
    return f"{number:f}"


def draw_lots(policy: SavedPolicy, ids: pd.Series[str]) -> np.ndarray:
    """A number from 0 to 1 for each id. Those below a share are held out, so a larger share keeps them all.

    It is the first 53 bits of the SHA-256 of the audited data's checksum, the threshold and the id, joined by colons.
    Stored policies rely on this, so it must never change.
    """
    start = f"{policy.calibration.sha256}:{policy.threshold!r}:"

    def batches() -> Iterator[np.ndarray]:
        for first in range(0, len(ids), _AT_ONCE):
            people = ids.iloc[first : first + _AT_ONCE].tolist()
            digests = b"".join([hashlib.sha256((start + person).encode()).digest() for person in people])
            yield np.frombuffer(digests, ">u8")[::4] >> 11

    return np.asarray(np.concatenate(list(batches())) / 2**53)
