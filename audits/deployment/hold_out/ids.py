"""One spelling for each person's id, whichever program wrote the file. An id that may have changed is refused."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable
from decimal import Decimal
from numbers import Real

import numpy as np
import pandas as pd

from audits.tables.table import Table
from scm.columns.cells import NO_LABEL, TEXT, WRITTEN_MARKS, as_text, mask
from scm.errors import InputError

_NO_ID = (*NO_LABEL, *WRITTEN_MARKS, "None")
_MOST_DIGITS = 15
"""A spreadsheet keeps this many digits of a number, and a float hardly more."""
_ROUNDED = "is an id that may have lost its last digits. Write the ids in full, from a source that stores them as text."
_NOT_WHOLE = (
    "may be a fraction or have a thousands separator, and programs write those in different ways. Write the ids as "
    "plain digits, or start each with a letter."
)
_GUARDED = r"^=\"(.*)\"$|^'(\d+)$"
_UUID = r"[0-9A-Fa-f]{8}(?:-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}"
_GROUPED = (
    r"[+-]?[1-9]\d{0,2}(?:(?:[ '’]\d{3})+(?:[.,]0+)?|(?:,\d{2,3})+,\d{3}(?:\.0+)?|,\d{3}\.0+"  # noqa: RUF001
    r"|(?:\.\d{3}){2,}(?:,0+)?|\.\d{3},0+)"
)
_EXPONENT = r"[+-]?\d+(?:[.,]\d+[eE][+-]?|[eE]\+)\d{1,3}"
_AS_R_WRITES = r"-?\d(?:\.\d*[1-9])?e\+\d\d"
_FRACTION = r"[+-]?(?:\d*[.,]\d*[1-9]\d*|[1-9]\d{0,2}[.,]000)"
_PADDED = r"^(?:\+|(-))?0*(\d+)(?:[.,]0*)?$"


def person_ids(table: Table, name: str) -> pd.Series[str]:
    """Each id in one spelling, which no other row can change: 17, "017" and 17.0 are all "17".

    Letter case counts, except in a UUID, which databases write in either.
    """
    text = _as_written(table, name)
    if mask(text.str.contains(r"^[^1-9]|\D") | (text == "")).any():
        text = _respelt(text, mask(text.str.contains("[^ -~]|  ")), _tidy)
        text = _replaced(text, "^[=']", _GUARDED, r"\1\2")
        table.refuse(name, mask(text.isin(_NO_ID)), "is no id. The id decides who is held out, so every row needs one.")
        text = text.mask(mask(text.str.fullmatch(_UUID)), text.str.lower())
        text = _as_digits(table, name, text)
    long = text[mask(text.str.len() > _MOST_DIGITS)]
    long = long[mask(long.str.fullmatch(r"\d+"))]
    if long.nunique() > 5 and mask(long.str.fullmatch(rf"\d{{{_MOST_DIGITS}}}0+")).all():
        table.refuse(name, mask(text.isin(long)), _ROUNDED)
    return text


def _as_written(table: Table, name: str) -> pd.Series[str]:
    cells = table.cells(name)
    if cells.dtype.kind == "f":
        values = table.quantities(name).values
        rounded = np.abs(values) >= 2 / np.finfo(values.dtype).eps
        table.refuse(name, rounded, "is too long for a float, which has rounded it. Store the ids as text.")
        cells = pd.Series(values.astype(float))
    if table.from_workbook:
        long = [isinstance(cell, Real) and abs(float(cell)) >= 10**_MOST_DIGITS for cell in cells]
        table.refuse(name, np.array(long), "is too long for a number in a spreadsheet. Store the ids as text.")
    try:
        return as_text(cells)
    except UnicodeError as error:
        raise InputError(
            f"{table.source}, column {name!r} holds bytes that are not UTF-8. Store ids as text."
        ) from error


def _as_digits(table: Table, name: str, text: pd.Series[str]) -> pd.Series[str]:
    """Ids that are numbers, without their separators, exponents and padding."""
    text = _respelt(text, mask(text.str.fullmatch(_GROUPED)), _ungrouped)
    powers = mask(text.str.fullmatch(_EXPONENT))
    if powers.any():
        longest = max(text[mask(text.str.fullmatch(r"[1-9]\d*"))].str.len(), default=0)
        rounded = powers.copy()
        rounded[powers] = [_may_be_rounded(cell, longest) for cell in text[powers]]
        table.refuse(name, rounded, _ROUNDED)
        text = _respelt(text, powers, lambda cell: f"{_number(cell).normalize():f}")
    table.refuse(name, mask(text.str.fullmatch(_FRACTION)), _NOT_WHOLE)
    was_float = mask(text.str.fullmatch(rf"[+-]?[1-9]\d{{{_MOST_DIGITS},}}[.,]0+")).copy()
    was_float[was_float] = [abs(_number(cell)) >= 2**53 for cell in text[was_float]]
    table.refuse(name, was_float, _ROUNDED)
    return _replaced(text, r"^[+0]|^-0|[.,]0*$", _PADDED, r"\1\2")


def _may_be_rounded(cell: str, longest: int) -> bool:
    """Whether an id with an exponent leaves digits out. `longest` counts the digits of the longest id without one.

    R writes 100000 as 1e+05 only because that is shorter. A program that rounds would write its neighbours so too.
    """
    number = _number(cell)
    digits = number.adjusted() + 1
    if digits > _MOST_DIGITS:
        return True
    if len(number.as_tuple().digits) >= digits:
        return False
    by_r = re.fullmatch(_AS_R_WRITES, cell) and len(cell.lstrip("-")) < digits
    return not (by_r and digits <= max(longest, 6))


def _number(cell: str) -> Decimal:
    return Decimal(cell.replace(",", "."))


def _ungrouped(cell: str) -> str:
    separator = re.findall(r"\d(\D)", cell)[0]
    digits = cell.replace(separator, "")
    return re.sub("[.,]0+$", "", digits)


def _tidy(cell: str) -> str:
    return " ".join(unicodedata.normalize("NFC", cell).split())


def _replaced(text: pd.Series[str], sign: str, pattern: str, by: str) -> pd.Series[str]:
    """Looking for a `sign` that it is needed takes far less time than replacing."""
    return text.str.replace(pattern, by, regex=True) if mask(text.str.contains(sign)).any() else text


def _respelt(text: pd.Series[str], chosen: np.ndarray, spelling: Callable[[str], str]) -> pd.Series[str]:
    if not chosen.any():
        return text
    cells = text.to_numpy(object)
    cells[chosen] = [spelling(cell) for cell in cells[chosen]]
    return pd.Series(cells, dtype=TEXT)
