"""What a cell's text means: which label it is, or which number."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import pandas as pd

MISSING = ("", "na", "n/a", "nan", "null", "none", "#n/a", "?", ".", "-")
"""Ways to write "no value" among numbers. Among labels only the empty cell is missing."""

YES_NO = {
    **dict.fromkeys(("1", "true", "t", "yes", "y"), 1.0),
    **dict.fromkeys(("0", "false", "f", "no", "n"), 0.0),
}

_WHOLE = re.compile(r"(-?(?:0|[1-9]\d*))[.,]0{1,2}")
_SPACES = " \u00a0\u202f'"
_GROUPED = {
    mark: rf"[+-]?[1-9]\d{{0,2}}(?:[{thousands}{_SPACES}]\d{{3}})+(?:[{mark}]\d*)?" for mark, thousands in (".,", ",.")
}


def label_text(value: object) -> str:
    """A label without stray spaces, and "1" for "1.0". "007" stays "007"."""
    text = " ".join(unicodedata.normalize("NFC", str(value)).split())
    whole = _WHOLE.fullmatch(text)
    return whole[1] if whole else text


def folded(text: str) -> str:
    """What is left of a label when letter case and letter width do not count."""
    return unicodedata.normalize("NFKC", text).casefold()


def positions(values: Iterable[object], known: Iterable[object], *, keep_case: bool = False) -> np.ndarray:
    """Where each value stands in `known`, or -1. Letter case counts only where it tells two known ones apart."""
    exact = {label_text(each): place for place, each in enumerate(known)}
    texts = [label_text(each) for each in values]
    found = np.array([exact.get(text, -1) for text in texts], dtype=np.intp)
    if not keep_case and (found < 0).any():
        loose: dict[str, int] = {}
        for text, place in exact.items():
            loose[folded(text)] = -1 if folded(text) in loose else place
        for index in np.flatnonzero(found < 0):
            found[index] = loose.get(folded(texts[index]), -1)
    return found


def parse_numbers(text: pd.Series, decimal: str) -> np.ndarray:
    """The numbers that `text` spells with this decimal mark, and NaN for every other cell."""
    text = text.astype("string[pyarrow]")
    number = rf"[+-]?([0-9]+[{decimal}]?[0-9]*|[{decimal}][0-9]+)([eE][+-]?[0-9]+)?|(?i:[+-]?inf)"
    spelt = text.str.fullmatch(f"(?:{number})")
    if not spelt.all():
        text = text.str.replace("\u2212", "-")
        text = text.mask(text.str.fullmatch(_GROUPED[decimal]), text.str.replace(f"[^0-9+{decimal}-]", "", regex=True))
        text = text.where(text.str.fullmatch(f"(?:{number})"), "nan")
    # Arrow rounds each number correctly, so a threshold typed from the file equals the cell it came from.
    return text.str.replace(",", ".").astype("float64[pyarrow]").to_numpy(float, na_value=np.nan)
