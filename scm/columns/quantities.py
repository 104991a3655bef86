"""Which number a cell's text is, with its decimal mark, its thousands separators and its unit."""

from __future__ import annotations

import contextlib
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from scm.columns.cells import TEXT, mask

EITHER_MARK = r"[+\-−]?[1-9]\d{0,2}[.,]\d{3}"  # noqa: RUF001
"""A number whose one mark could be a decimal mark or a thousands separator."""

_MINUS = "\u2212"
_SPACES = " \u00a0\u202f"
_APOSTROPHES = "'\u2019"
_CURRENCY_CODES = ("USD", "EUR", "GBP", "CHF", "JPY", "CNY", "INR", "CAD", "AUD", "SEK", "NOK", "DKK", "PLN")
_WITH_UNIT = (
    rf"^(?P<sign>[+{_MINUS}-]?)(?P<before>(?:[A-Z]{{0,2}}\p{{Sc}}|{'|'.join(_CURRENCY_CODES)})?)[{_SPACES}]*"
    rf"(?P<number>[+{_MINUS}-]?[\d.,{_SPACES}{_APOSTROPHES}]*\d(?:[eE][+-]?\d+)?)"
    rf"(?P<after>(?:[{_SPACES}]*[\pL\p{{Sc}}\p{{So}}%‰/(].*|[{_SPACES}]+10\^.*)?)$"
)


@dataclass(frozen=True)
class Quantities:
    """A column's `values`, NaN where a cell is missing or `unreadable`, and the `unit` that its cells share."""

    values: np.ndarray
    unreadable: np.ndarray
    unit: str = ""


def parse_numbers(text: pd.Series[str], decimal: str) -> np.ndarray:
    """The numbers that `text` spells with this decimal mark, and NaN for every other cell."""
    if decimal == ".":
        with contextlib.suppress(pa.ArrowInvalid):
            return _floats(text)
    thousands = "," if decimal == "." else "."
    grouped = rf"[+-]?[1-9]\d{{0,2}}([{thousands}{_SPACES}{_APOSTROPHES}]\d{{3}})+([{decimal}]\d*)?"
    number = rf"([+-]?([0-9]+[{decimal}]?[0-9]*|[{decimal}][0-9]+)([eE][+-]?[0-9]+)?|(?i:[+-]?inf(inity)?))"
    text = text.str.replace(_MINUS, "-")
    is_grouped = text.str.fullmatch(grouped)
    if is_grouped.any():
        text = text.mask(is_grouped, text.str.replace(f"[^0-9+{decimal}-]", "", regex=True))
    text = text.where(text.str.fullmatch(number), "nan")
    return _floats(text.str.replace(",", "."))


def _floats(text: pd.Series[str]) -> np.ndarray:
    """Arrow rounds each number correctly, so a threshold typed from the file equals the cell it came from."""
    return np.asarray(pc.cast(pa.array(text), pa.float64())).copy()


def marks_shown(columns: Iterable[pd.Series[str]]) -> set[str]:
    """The decimal marks without which some cell would be no number."""
    shown = set()
    for text in columns:
        with_point = ~np.isnan(parse_numbers(text, "."))
        with_comma = ~np.isnan(parse_numbers(text, ","))
        if (with_point & ~with_comma).any():
            shown.add(".")
        if (with_comma & ~with_point).any():
            shown.add(",")
    return shown


def split_units(text: pd.Series[str]) -> tuple[pd.Series[str], pd.Series[str]]:
    """Each cell without its unit, and that unit. A cell that is no number with a unit stays whole, and has ""."""
    parts = pc.extract_regex(pa.array(text), _WITH_UNIT)

    def part(name: str) -> pd.Series[str]:
        return pd.Series(pc.struct_field(parts, name), index=text.index, dtype=TEXT)

    units = (part("before") + part("after")).fillna("").str.strip()
    # Digits in a unit are powers or divisors. Any others make the cell a date or a code, such as 2020Q1.
    # Without the outer group, pandas 2 anchors only the first and the last alternative.
    units = units.where(units.str.fullmatch(r"(\D*(m[23])?|\D+/.*|.*\^.*)"), "")
    return text.where(units == "", part("sign") + part("number")), units


def in_one_unit(values: np.ndarray, units: pd.Series[str]) -> tuple[np.ndarray, str]:
    """The commonest unit, and the values with NaN for those in another. Zero and money may leave their unit out."""
    kinds = units.str.lower().str.replace(r"([a-z]{2})s$", r"\1", regex=True)
    telling = ~np.isnan(values) & ((values != 0) | mask(units != ""))
    if not telling.any():
        return values, ""
    kind = kinds[telling].mode().iloc[0]
    with_unit = kinds[telling & mask(units != "")]
    if kind == "" and len(with_unit) and _is_money(with_unit.mode().iloc[0]):
        kind = with_unit.mode().iloc[0]
    same = mask(kinds == kind)
    may_be_bare = (values == 0) | _is_money(kind)
    fits = same | (mask(units == "") & may_be_bare)
    return np.where(fits, values, np.nan), str(units[same].iloc[0])


def as_shares(percentages: np.ndarray) -> np.ndarray:
    """The floats that the shares would be if typed out: 7% is exactly 0.07, which 7 / 100 need not be."""
    text = pd.Series(pc.cast(pa.array(percentages), pa.string()), dtype=TEXT)
    shifted = parse_numbers(text + "e-2", ".")
    return np.where(np.isnan(shifted), percentages / 100, shifted)


def _is_money(unit: str) -> bool:
    return unit.upper() in _CURRENCY_CODES or any(unicodedata.category(letter) == "Sc" for letter in unit)
