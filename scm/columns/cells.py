"""What a cell's text says: which label it is, whether it is yes or no, and whether it is missing."""

from __future__ import annotations

import re
import string
import unicodedata
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

TEXT = pd.StringDtype("pyarrow")

SPREADSHEET_ERRORS = ("#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!", "#SPILL!", "#CALC!")

NO_LABEL = ("", *SPREADSHEET_ERRORS)
"""Missing in any role."""

_LETTERED = tuple(f".{letter}" for letter in string.ascii_lowercase)
MARKS = ("na", "n/a", "n.a.", "<na>", "nan", "nat", "null", "\\n", "?", ".", *_LETTERED)
"""How R, pandas, databases, SAS and Stata write "no value". Among names, such as those of countries, they are names."""

WRITTEN_MARKS = ("NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "\\N", ".")
"""The marks just as programs write them. "Na" and "Nan" are more often names."""

MISSING = (*map(str.lower, NO_LABEL), *MARKS, "none", "-")
"""Ways to write "no value" among numbers. The last two may be real codes beside words."""

MOST_ANSWERS = 40
"""A column with more labels than this holds something else than spellings of yes and no."""

FEW_VALUES = 10
"""A column with no more different numbers than this may be categories, some of which look like numbers."""

EXACT_WHOLES = 2**53
"""From here on, a float cannot tell a whole number from the next."""

YES_NO = {
    **dict.fromkeys(("1", "true", "t", "yes", "y"), 1.0),
    **dict.fromkeys(("0", "false", "f", "no", "n"), 0.0),
}

NUMBER = r"[+-]?[\d.,]*\d([eE][+-]?\d+)?"

PERSON_ID = re.compile(
    r"(id|pid|seqn|mrn|u?subj(ect)?id|(pat|pt|record|study|case|user|customer|respondent)[ _.]?id|"
    r"(patient|person|subject|participant)[ _.]?(id|no|nr|num|number|code)?|eid)",
    re.IGNORECASE,
)
"""The name of a column that says who each row is."""

_ZERO_OR_ONE = re.compile(r"(?:-(?=0))?([01])(?:[.,]0*(?:e[+-]?0+)?)?")
_COMPANY = {"y": {"yes", "n", "no"}, "n": {"no", "y", "yes"}, "t": {"true", "f", "false"}, "f": {"false", "t", "true"}}
_WHOLE = re.compile(r"(-?(?:0|[1-9]\d*))[.,](?:0{1,2}|0{4,})")
_THREE_ZEROS = r"(-?(0|[1-9]\d*)[.,]000)?"
_NOT_ASCII = "[^ -~]"
_UNTIDY = rf"{_NOT_ASCII}|  |[.,]0+$"


def as_text(cells: pd.Series) -> pd.Series[str]:
    """Cells of any type as text without outer spaces, and "" where missing."""
    if isinstance(cells.dtype, pd.CategoricalDtype):  # Beside a gap, pandas would turn whole numbers into floats.
        texts = pd.concat([as_text(pd.Series(cells.dtype.categories)), pd.Series([""], dtype=TEXT)])
        return texts.take(cells.cat.codes.to_numpy()).set_axis(cells.index)
    if cells.dtype.kind == "O" and cells.dtype != TEXT and pd.api.types.infer_dtype(cells) == "decimal":
        cells = cells.astype(object).map("{:f}".format, na_action="ignore")  # A decimal zero may print as 0E-10.
    if isinstance(cells.dtype, pd.ArrowDtype) and cells.dtype.kind == "M":  # Python's dates end with the year 9999.
        cells = pd.Series(pa.array(cells).cast(pa.large_string()), cells.index, TEXT)
    return cells.astype(TEXT).fillna("").str.strip()


def may_be_text(cells: pd.Series) -> bool:
    """Whether somebody could have typed these cells. Typed numbers, dates, bytes and lists were not."""
    if isinstance(cells.dtype, pd.CategoricalDtype):
        cells = cells.dtype.categories.to_series()
    if cells.dtype != object:
        return pd.api.types.is_string_dtype(cells.dtype)
    return any(isinstance(cell, str) for cell in cells)


def mask(found: pd.Series[bool]) -> np.ndarray:
    """The result of a test on text as a plain boolean array."""
    return found.to_numpy(bool)


def label_text(value: object) -> str:
    """A label without stray spaces, and "1" for "1.0". "007" stays "007"."""
    text = " ".join(unicodedata.normalize("NFC", str(value)).split())
    whole = _WHOLE.fullmatch(text)
    return whole[1] if whole else text


def label_texts(text: pd.Series[str]) -> pd.Series[str]:
    """`label_text` of each cell. "1.000" may be a thousand, so it is "1" only if all end so, or beside "0.000"."""
    untidy = mask(text.str.contains(_UNTIDY))
    if untidy.any() and mask(text.str.fullmatch(_THREE_ZEROS)).all():
        return text.str.slice(stop=-4)
    if untidy.any() and (text[untidy] == "0.000").any():
        text = text.str.replace(r"^(0|-?[1-9]\d*)\.000$", r"\1", regex=True)
    return _mapped(text, untidy, label_text)


def folded(text: str) -> str:
    """What is left of a label when letter case and letter width do not count."""
    return unicodedata.normalize("NFKC", text).casefold()


def folded_texts(text: pd.Series[str]) -> pd.Series[str]:
    """`folded` of each cell."""
    return _mapped(text.str.lower(), mask(text.str.contains(_NOT_ASCII)), folded)


def is_missing(label: object) -> bool:
    """Whether this is one of the ways to write "no value" among numbers."""
    return folded(label_text(label)) in MISSING


def yes_no(value: object) -> float:
    """1.0 for any spelling of yes, 0.0 for any of no, and NaN for anything else."""
    return YES_NO.get(folded(label_text(value)), np.nan)


def zero_or_one(cell: object) -> float:
    """`yes_no` in a column that must be binary, where 1.000 and 1.0e+00 are 1 too."""
    found = _ZERO_OR_ONE.fullmatch(str(cell).lower())
    return yes_no(found[1] if found else cell)


def answers(labels: Iterable[object]) -> np.ndarray:
    """`yes_no` of each label, where they need not be answers. A letter then needs its word or its opposite beside it.

    >>> answers(["Y", "no", "1"]).tolist(), answers(["M", "F"]).tolist()
    ([1.0, 0.0, 1.0], [nan, nan])
    """
    texts = [folded(label_text(label)) for label in labels]
    alone = {letter for letter, company in _COMPANY.items() if company.isdisjoint(texts)}
    return np.array([np.nan if text in alone else yes_no(text) for text in texts])


def missing_marks(labels: pd.Series[str], coded: bool) -> np.ndarray:
    """Which labels stand for a missing value. Beside a few numbers or beside words, "none" may be a level."""
    lower = labels.str.lower()
    possible = mask(lower.isin(MISSING))
    if not possible.any():
        return possible
    certain = mask(lower.isin(MARKS))
    others = labels[~possible]
    if 0 < len(others) <= MOST_ANSWERS:
        said = answers(others)
        if set(said) == {0, 1}:
            return possible
    if len(others) and others.str.fullmatch(NUMBER).all():
        return possible if coded or len(others) > FEW_VALUES else certain
    return np.asarray(certain & coded)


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
        text = value if isinstance(value, str) and value in self._exact else label_text(value)
        if text in self._exact:
            return self._exact[text]
        return self._loose.get(folded(text), -1)


def positions(values: Iterable[object], known: Iterable[object], *, keep_case: bool = False) -> np.ndarray:
    """Where each value stands in `known`, or -1."""
    place_of = Lookup(known, keep_case=keep_case)
    return np.array([place_of(each) for each in values], dtype=np.intp)


def meant_positions(
    values: Sequence[object] | np.ndarray, known: Sequence[object] | np.ndarray, *, keep_case: bool = False
) -> np.ndarray:
    """`positions`, in which any spelling of yes or no also finds the one `known` label that says the same."""
    places = positions(values, known, keep_case=keep_case)
    if (places >= 0).all() or len(known) > MOST_ANSWERS:
        return places
    said = answers(known)
    if not are_answers(known, said):
        return places
    for index in np.flatnonzero(places < 0).tolist():
        same = np.flatnonzero(said == yes_no(values[index]))
        if len(same) == 1:
            places[index] = same[0]
    return places


def are_answers(labels: Sequence[object] | np.ndarray, said: np.ndarray) -> bool:
    """Whether these labels, of which some have `said` yes or no, answer a question. A few, as "unsure", may not."""
    texts = [label_text(label) for label in labels]
    others = [text for text, each in zip(texts, said, strict=True) if np.isnan(each) and not is_missing(text)]
    if not others:
        return True
    has_word = any(len(text) > 1 for text, each in zip(texts, said, strict=True) if not np.isnan(each))
    return has_word and len(others) <= 3 and all(len(text) > 2 and not text.isdigit() for text in others)
