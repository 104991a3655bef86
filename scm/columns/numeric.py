"""A table's columns as numbers."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

import numpy as np
import pandas as pd

from scm.columns.cells import EXACT_WHOLES, FEW_VALUES, MISSING, as_text, label_text, label_texts, mask, may_be_text
from scm.columns.grid import Grid
from scm.columns.quantities import (
    EITHER_MARK,
    Quantities,
    as_shares,
    in_one_unit,
    marks_shown,
    parse_numbers,
    split_units,
)

FEW_UNITS = 3
"""With more different endings than this, as in "12 Main St", cells are not quantities in a mix of units."""

FEW_CODES = 30
"""Among no more different cells than this, two spellings of one number, as 1.1 and 1.10, are two codes."""

_GLANCE = 20
_SPELLING = re.compile(r"-?\d+(\.\d+|,\d\d?)?([eE]\d+)?")
_QUALIFIED = r"[<>≤≥~(=]+ ?[$€£]?-?[\d.,]+%?\)?"


@dataclass(frozen=True, eq=False, repr=False)
class NumericColumns(Grid):
    """Text is parsed once, when it is first asked for. A cell that already is a number is never parsed."""

    def is_numeric(self, name: str) -> bool:
        """Whether the column has numbers, and nothing else but missing values."""
        if self._starts_with_words(name):
            return False
        found = self.quantities(name)
        return not found.unreadable.any() and not np.isnan(found.values).all()

    def numbers(self, name: str, *, allow_missing: bool = False, allow_infinite: bool = False) -> np.ndarray:
        """A column as finite floats; NaN where missing. A float32 column stays float32, and 85% is 0.85."""
        found = self.quantities(name)
        if found.unreadable.any():
            self._refuse_unreadable(name, found, "If the decimal mark is the cause, see `decimal`.")
        unknown = self.unknown_codes(name, allowed=allow_missing)
        if not allow_infinite:
            self.refuse(name, np.isinf(found.values), "is infinite.")
        self.check_missing(name, np.isnan(found.values), allowed=allow_missing)
        if found.unit == "%":
            self.note("percentages: each is read as a share, so 85% is 0.85.")
        elif found.unit:
            self.note(f"column {self.column(name)!r}: read as numbers in {found.unit}.")
        return np.where(unknown, np.nan, found.values) if unknown.any() else found.values

    def matrix(self, names: Sequence[str], *, allow_infinite: bool = False) -> np.ndarray:
        """These columns of numbers side by side."""
        return np.column_stack([self.numbers(name, allow_infinite=allow_infinite) for name in names])

    def holds_quantities(self, name: str) -> bool:
        """Whether a feature is a quantity and not a category. A few odd cells among many numbers are refused."""
        cells = self.cells(name)
        if isinstance(cells.dtype, pd.CategoricalDtype):
            return False
        found = self.quantities(name)
        if not found.unreadable.any():
            return not np.isnan(found.values).all() and not self._looks_coded(name) and not self._are_long_ids(name)
        text = as_text(cells)
        units = split_units(text)[1]
        common_units = units[mask(units != "")].value_counts().index[:FEW_UNITS]
        with_number = ~np.isnan(found.values) | mask(units.isin(common_units) | text.str.fullmatch(_QUALIFIED))
        words = text[found.unreadable & ~with_number]
        if text[with_number].nunique() > max(FEW_VALUES, words.nunique()):
            self._refuse_unreadable(
                name, found, "The column looks like numbers. Mend such cells, or see `categorical`."
            )
        return False

    def quantities(self, name: str) -> Quantities:
        """What the column's cells are as numbers, with no check of what is unreadable or missing."""
        name = self.column(name)
        if name not in self._parsed:
            self._parsed[name] = self._quantities(name)
        return self._parsed[name]

    def unknown_codes(self, name: str, *, allowed: bool) -> np.ndarray:
        """The rows whose value label says that nothing is known. They are missing, and refused unless `allowed`."""
        labels = self.labels_of(name)
        unknown = self._no_row
        for code in labels.unknown:
            rows = mask(label_texts(as_text(self.cells(name))) == (labels.defined[code] if labels.shown else code))
            meaning = f"is the code {code} for {labels.defined[code]!r}"
            if not allowed:
                self.refuse(name, rows, f"{meaning}. Fill it in, or leave such rows out.")
            elif rows.any():
                self.note(f"{self.point_at(name, rows)} {meaning}, so it is read as missing.")
            unknown = unknown | rows
        return unknown

    def _are_long_ids(self, name: str) -> bool:
        """Whether whole numbers recur as ids do, and are too long for floats to keep them apart."""
        values = self.quantities(name).values
        if self.cells(name).dtype.kind == "f" or not (np.abs(values) >= EXACT_WHOLES).any():
            return False
        known = ~np.isnan(values)
        labels = label_texts(as_text(self.cells(name)[known])).nunique()
        are_ids = len(np.unique(values[known])) < labels <= known.sum() / 2
        if are_ids:
            self.note(f"column {name!r}: its numbers are too long to keep apart, so they are read as labels.")
        return bool(are_ids)

    def _looks_coded(self, name: str) -> bool:
        """Whether numbers would lose what the text tells apart, as with 007, or with 1.1 beside 1.10."""
        cells = self.cells(name)
        if cells.dtype.kind in "fiub":
            return False
        text = as_text(cells)
        if text.str.fullmatch(r"0\d+").any():
            return True
        firsts = mask(~text.duplicated())
        if firsts.sum() > FEW_CODES:
            return False
        spellings: dict[float, str] = {}
        for cell, value in zip(text[firsts], self.quantities(name).values[firsts], strict=True):
            label = label_text(cell)
            if _SPELLING.fullmatch(label) and spellings.setdefault(value, label) != label:
                self.note(
                    f"column {name!r}: {spellings[value]!r} and {label!r} are read as different labels. If they are "
                    "one number, write it one way."
                )
                return True
        return False

    def _quantities(self, name: str) -> Quantities:
        cells = self.frame[name]
        labels = self.labels_of(name)
        if labels.shown and not labels.are_other_numbers:
            codes, distinct = pd.factorize(cells)
            values = np.append(labels.numbers(list(distinct)), np.nan)[codes]
            return Quantities(values, np.isnan(values) & (codes >= 0))
        if cells.dtype.kind in "fiub":
            is_single = getattr(cells.dtype, "numpy_dtype", cells.dtype) == np.float32
            values = cells.to_numpy(np.float32 if is_single else np.float64, na_value=np.nan)
            return Quantities(values, self._no_row)
        return self._parse(name)

    @cached_property
    def _no_row(self) -> np.ndarray:
        rows = np.zeros(len(self), bool)
        rows.flags.writeable = False
        return rows

    @cached_property
    def _parsed(self) -> dict[str, Quantities]:
        return {}

    def _parse(self, name: str) -> Quantities:
        cells = self.frame[name]
        stored = _stored_numbers(cells)
        text = _typed_text(cells)

        def parse(text: pd.Series[str]) -> np.ndarray:
            values = parse_numbers(text, self._decimal(name, text))
            values[stored] = cells[stored].to_numpy(float)
            return values

        values = parse(text)
        missing = np.isnan(values)
        missing[missing] = mask(text[missing].str.lower().isin(MISSING))
        unit = ""
        if (np.isnan(values) & ~missing).any():
            bare, units = split_units(text)
            # A few values such as 1B, 2B and 3B are codes, and not quantities.
            are_codes = text.str.fullmatch(r"\d*[A-Z]?").all() and text.nunique() <= FEW_VALUES
            if (units != "").any() and not are_codes:
                values, unit = in_one_unit(parse(bare), units)
        if unit == "%":
            values = as_shares(values)
        return Quantities(values, np.isnan(values) & ~missing, unit)

    def _refuse_unreadable(self, name: str, found: Quantities, advice: str) -> None:
        in_unit = f" in {found.unit}" if found.unit else ""
        self.refuse(name, found.unreadable, f"is not a number{in_unit}. {advice}")

    def _starts_with_words(self, name: str) -> bool:
        """A glance that spares parsing a long column of ids or labels."""
        cells = self.cells(name)
        if cells.dtype.kind in "fiub" or self.labels_of(name).shown:
            return False
        text = split_units(_typed_text(cells.head(_GLANCE)))[0]
        no_number = np.isnan(parse_numbers(text, ".")) & np.isnan(parse_numbers(text, ","))
        return bool((no_number & ~mask(text.str.lower().isin(MISSING))).any())

    def _decimal(self, name: str, text: pd.Series[str]) -> str:
        """The decimal mark that this column shows, or else the one that the other columns show."""
        if self.reading.decimal is not None:
            return self.reading.decimal
        in_doubt = self.delimiter == ";" or text.str.contains(",", regex=False).any()
        if not in_doubt and (
            _shows_point(text) or not text.str.contains(".", regex=False).any() or not self._has_commas
        ):
            return "."
        shown = marks_shown([text])
        either = mask(text.str.fullmatch(EITHER_MARK))
        if not shown and either.any():
            shown = self._marks_shown
            # With no comma in sight, one other column such as "1,2" is too little to turn 1.250 into 1250.
            is_open = len(shown) != 1 if in_doubt else shown == {","}
            if is_open:
                self.refuse(name, either, "could be a decimal or thousands. Say which with `decimal`.")
        return "," if shown == {","} else "."

    @cached_property
    def _has_commas(self) -> bool:
        """Whether any cell may be a number with a decimal comma."""
        texts = (_typed_text(cells) for _, cells in self.frame.items() if may_be_text(cells))
        return self.decimal == "," or any(text.str.contains(r"\d,\d").any() for text in texts)

    @cached_property
    def _marks_shown(self) -> set[str]:
        columns = [self.frame[name] for name in self.columns]
        texts = (_typed_text(cells) for cells in columns if may_be_text(cells))
        shown = marks_shown(split_units(text)[0] for text in texts)
        if any(cells.dtype.kind == "f" for cells in columns):
            shown.add(self.decimal)
        return shown


def _shows_point(text: pd.Series[str]) -> bool:
    """A glance that spares looking at the other columns: whether an early cell has a point that must be decimal."""
    return any(re.fullmatch(r"-?\d*\.\d+", cell) and not re.fullmatch(EITHER_MARK, cell) for cell in text.head(_GLANCE))


def _stored_numbers(cells: pd.Series) -> np.ndarray:
    """The cells of a mixed column, such as a workbook's, that are numbers and not text."""
    if cells.dtype != object:
        return np.zeros(len(cells), bool)
    return np.array([isinstance(cell, int | float | Decimal | np.number) for cell in cells], dtype=bool)


def _typed_text(cells: pd.Series) -> pd.Series[str]:
    """The cells that are text, and "" for the others."""
    if cells.dtype == object:
        cells = cells.mask(_stored_numbers(cells), "")
    return as_text(cells)
