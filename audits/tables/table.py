"""A user's table, whose columns become labels, numbers or features only when asked for, and checked."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from scm.columns.cells import (
    MISSING,
    SPREADSHEET_ERRORS,
    TEXT,
    YES_NO,
    as_text,
    folded,
    folded_texts,
    label_text,
    label_texts,
    mask,
    positions,
)
from scm.columns.numeric import NumericColumns
from scm.columns.quantities import parse_numbers
from scm.errors import InputError, did_you_mean

_CONTROL_ARMS = ("control", "placebo", "sham", "untreated", "not treated", "no treatment", "usual care")
_NO_LABEL = ("", *SPREADSHEET_ERRORS)


@dataclass(frozen=True, eq=False, repr=False)
class Table(NumericColumns):
    """Cells as they were saved. Every error names the `source`, the column, a value and its row.

    `notes` gathers what a user should be told about how the cells were read.
    """

    def rows(self, keep: np.ndarray) -> Self:
        """Only the rows of this boolean mask."""
        return replace(self, frame=self.frame[keep])

    def where(self, name: str, value: object) -> Self:
        """Only the rows whose label in column `name` is `value`."""
        return self.rows(self.matches(name, value))

    def matches(self, name: str, value: object) -> np.ndarray:
        """Which rows have `value` in column `name`, as a label or else as a number. Some row must."""
        codes, labels = self.codes(name, allow_missing=True)
        if label_text(value) == "" and (codes < 0).any():
            return codes < 0
        place = positions([value], labels, keep_case=self.reading.keep_case)[0]
        if place >= 0:
            return np.asarray(codes == place)
        number = parse_numbers(as_text(pd.Series([value])), ".")[0]
        if not np.isnan(number):
            values = self.quantities(name).values
            same = np.asarray(values == values.dtype.type(number))
            if len(np.unique(codes[same])) == 1:
                return same
        raise InputError(f"{self.source}, column {name!r}: no row has {value!r}. {did_you_mean(value, labels)}")

    def labels(self, name: str, *, allow_missing: bool = False, keep_case: bool = False) -> np.ndarray:
        """A column as text; "" where missing. Labels that differ only in case take the commonest spelling."""
        codes, labels = self._coded(name, allow_missing=allow_missing, keep_case=keep_case)
        return np.append(labels.to_numpy(object), "").take(codes)

    def codes(
        self, name: str, *, allow_missing: bool = False, keep_case: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each row's place among the column's sorted labels, -1 where missing, and those labels."""
        codes, labels = self._coded(name, allow_missing=allow_missing, keep_case=keep_case)
        places, ordered = pd.factorize(labels, sort=True)
        return np.append(places, -1)[codes], ordered.to_numpy(object)

    def ids(self, name: str) -> pd.Series[str]:
        """A column of labels that mostly differ, with their case kept and none missing."""
        text = as_text(self.cells(name))
        self.check_missing(name, mask(text.isin(_NO_LABEL)), allowed=False)
        return label_texts(text)

    def find(self, name: str, known: Sequence[str] | np.ndarray | pd.Series[str]) -> np.ndarray:
        """Each row's place among the `known` labels, the first if there are two, or -1."""
        cells = self.cells(name)
        if cells.dtype == TEXT:
            places = _exact_places(cells, known)
            if (places >= 0).all():
                return places
        codes, labels = self._coded(name, allow_missing=True, keep_case=True)
        places = _exact_places(labels, known)
        unmatched = places < 0
        if unmatched.any():
            places[unmatched] = positions(labels[unmatched], known, keep_case=self.reading.keep_case)
        return np.append(places, -1).take(codes)

    def binary(self, name: str, *, allow_missing: bool = False) -> np.ndarray:
        """A column of 0/1, yes/no or true/false as 0.0 and 1.0; NaN where missing."""
        codes, distinct = self._distinct(name)
        stored = self.value_codes.get(self.column(name), {})
        texts = [folded(label_text(stored.get(each, each))) for each in distinct]
        texts = [text.removesuffix(".000").removesuffix(",000") for text in texts]
        values = np.array([YES_NO.get(text, np.nan) for text in texts])[codes]
        missing = np.isin(texts, MISSING)[codes]
        self.refuse(name, np.isnan(values) & ~missing, "is not binary. Use 0/1, yes/no or true/false.")
        self.check_missing(name, missing, allowed=allow_missing)
        for label, code in stored.items():
            if code == 1 and folded(label) in _CONTROL_ARMS:
                raise InputError(
                    f"{self.source}, column {name!r}: {label!r} is stored as 1, which would be read as yes. Name the "
                    "arms with `treated` and `control`, or recode the column."
                )
            if code == 1:
                self.note(f"column {name!r}: {label!r} is stored as 1, so it is read as yes.")
        return np.asarray(values)

    def features(self, names: Sequence[str], *, categorical: Iterable[str] = ()) -> pd.DataFrame:
        """Columns of numbers as floats, and the rest as text; NaN where missing. Codes such as 007 are text."""
        declared = {self.column(name) for name in categorical}
        columns: dict[str, pd.Series] = {}
        for name in map(self.column, names):
            if name not in declared and self.holds_quantities(name):
                columns[name] = pd.Series(self.numbers(name, allow_missing=True), dtype=float)
            else:
                labels = pd.Series(self.labels(name, allow_missing=True), dtype=object)
                columns[name] = labels.mask(labels == "")
        return pd.DataFrame(columns)

    def _distinct(self, name: str) -> tuple[np.ndarray, pd.Series[str]]:
        """The text of each different cell, and each row's place among them."""
        cells = self.cells(name)
        if cells.dtype == object:
            cells = as_text(cells)
        codes, distinct = pd.factorize(cells, use_na_sentinel=False)
        return codes, as_text(pd.Series(distinct))

    def _coded(self, name: str, *, allow_missing: bool, keep_case: bool) -> tuple[np.ndarray, pd.Series[str]]:
        """Labels, of which some may be the same, and each row's place among them or -1."""
        codes, text = self._distinct(name)
        absent = mask(text.isin(_NO_LABEL))
        if absent.any():
            self.check_missing(name, absent[codes], allowed=allow_missing)
            places = np.where(absent, -1, np.cumsum(~absent) - 1)
            codes = places[codes]
            text = text[~absent].reset_index(drop=True)
        labels = label_texts(text)
        if keep_case or self.reading.keep_case:
            return codes, labels
        return codes, self._respelt(name, labels, np.bincount(codes + 1)[1:])

    def _respelt(self, name: str, labels: pd.Series[str], counts: np.ndarray) -> pd.Series[str]:
        keys = folded_texts(labels)
        stops = keys[mask(keys.str.contains(".[.,;:]$"))]
        for key in stops[stops.str.slice(stop=-1).isin(keys.unique())].head(1) if len(stops) else ():
            with_stop = labels[keys == key].iloc[0]
            without = labels[keys == key[:-1]].iloc[0]
            self.note(f"column {name!r}: {with_stop!r} and {without!r} are read as different labels.")
        if keys.equals(labels) or keys.nunique() == labels.nunique():
            return labels
        spellings = pd.DataFrame({"key": keys, "label": labels, "count": counts})
        totals = spellings.groupby(["key", "label"], as_index=False).sum()
        commonest = totals.sort_values("count", ascending=False, kind="stable").drop_duplicates("key")
        merged = keys.map(commonest.set_index("key")["label"]).astype(TEXT)
        first = int(mask(merged != labels).argmax())
        change = f"read {labels.iloc[first]!r} as {merged.iloc[first]!r}"
        self.note(f"column {name!r}: {change}. If letter case matters, pass `keep_case`.")
        return merged


def free_memory() -> None:
    """Hand back the memory that Arrow keeps for reuse, which NumPy cannot reach."""
    pa.default_memory_pool().release_unused()


def _exact_places(text: pd.Series[str], known: Sequence[str] | np.ndarray | pd.Series[str]) -> np.ndarray:
    places = pc.index_in(pa.array(text), value_set=pa.array(known, pa.large_string()))
    return np.asarray(places.fill_null(-1)).astype(np.intp)
