"""Which label a cell's text is."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

TEXT = pd.StringDtype("pyarrow")

SPREADSHEET_ERRORS = ("#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!", "#SPILL!", "#CALC!")

MISSING = ("", "na", "n/a", "nan", "null", "none", "?", ".", "-", *map(str.lower, SPREADSHEET_ERRORS))
"""Ways to write "no value" among numbers. Among labels only an empty cell or a spreadsheet's error is missing."""

YES_NO = {
    **dict.fromkeys(("1", "true", "t", "yes", "y"), 1.0),
    **dict.fromkeys(("0", "false", "f", "no", "n"), 0.0),
}

_WHOLE = re.compile(r"(-?(?:0|[1-9]\d*))[.,](?:0{1,2}|0{4,})")
_THREE_ZEROS = r"(-?(0|[1-9]\d*)[.,]000)?"
_NOT_ASCII = "[^ -~]"
_UNTIDY = rf"{_NOT_ASCII}|  |[.,]0+$"


def as_text(cells: pd.Series) -> pd.Series[str]:
    """Cells of any type as text without outer spaces, and "" where missing."""
    return cells.astype(TEXT).fillna("").str.strip()


def mask(found: pd.Series[bool]) -> np.ndarray:
    """The result of a test on text as a plain boolean array."""
    return found.to_numpy(bool)


def label_text(value: object) -> str:
    """A label without stray spaces, and "1" for "1.0". "007" stays "007"."""
    text = " ".join(unicodedata.normalize("NFC", str(value)).split())
    whole = _WHOLE.fullmatch(text)
    return whole[1] if whole else text


def label_texts(text: pd.Series[str]) -> pd.Series[str]:
    """`label_text` of each cell. "1.000" may be a thousand, so it is "1" only where every cell has those zeros."""
    untidy = mask(text.str.contains(_UNTIDY))
    if untidy.any() and mask(text.str.fullmatch(_THREE_ZEROS)).all():
        return text.str.slice(stop=-4)
    return _mapped(text, untidy, label_text)


def folded(text: str) -> str:
    """What is left of a label when letter case and letter width do not count."""
    return unicodedata.normalize("NFKC", text).casefold()


def folded_texts(text: pd.Series[str]) -> pd.Series[str]:
    """`folded` of each cell."""
    return _mapped(text.str.lower(), mask(text.str.contains(_NOT_ASCII)), folded)


def _mapped(text: pd.Series[str], chosen: np.ndarray, change: Callable[[str], str]) -> pd.Series[str]:
    """Python sees only the `chosen` cells, since a column may hold a million ids."""
    if not chosen.any():
        return text
    cells = text.to_numpy(object)
    cells[chosen] = [change(cell) for cell in cells[chosen]]
    return pd.Series(cells, index=text.index, dtype=TEXT)


class Lookup:
    """Finds labels among `known` ones. Letter case counts only where it tells two known ones apart."""

    def __init__(self, known: Iterable[object], *, keep_case: bool = False) -> None:
        self._exact = {label_text(each): place for place, each in enumerate(known)}
        self._loose: dict[str, int] = {}
        if not keep_case:
            for text, place in self._exact.items():
                key = folded(text)
                self._loose[key] = -1 if key in self._loose else place

    def __call__(self, value: object) -> int:
        """The place of `value`, or -1."""
        text = label_text(value)
        if text in self._exact:
            return self._exact[text]
        return self._loose.get(folded(text), -1)


def positions(values: Iterable[object], known: Iterable[object], *, keep_case: bool = False) -> np.ndarray:
    """Where each value stands in `known`, or -1."""
    place_of = Lookup(known, keep_case=keep_case)
    return np.array([place_of(each) for each in values], dtype=np.intp)
