"""A user's table, whose columns become labels, numbers or features only when asked for, and checked."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from scm.columns.cells import NO_LABEL, TEXT, as_text, label_text, label_texts, mask, meant_positions, positions
from scm.columns.naming import Kept
from scm.columns.roles import Columns


@dataclass(frozen=True, eq=False, repr=False)
class Table(Columns):
    """Cells as they were saved. Every error names the `source`, the column, a value and its row.

    `notes` gathers what a user should be told about how the cells were read, and `kept` the filters so far.
    """

    kept: tuple[Kept, ...] = ()

    def rows(self, keep: np.ndarray) -> Self:
        """Only the rows of this boolean mask."""
        return replace(self, frame=self.frame[keep])

    def where(self, name: str, value: object) -> Self:
        """Only the rows whose label in column `name` is `value`. Among three or more value labels, 1 is a code."""
        labels = self.labels_of(name)
        if len(labels.defined) > 2 and (rival := labels.rival(value)):
            label = labels.defined[label_text(value)]
            self.note(f"column {name!r}: {value} is the code of {label!r}, so it keeps those rows and not {rival!r}.")
            value = label
        matching = self.matches(name, value)
        shown = labels.defined.get(label_text(value), label_text(value))
        if labels.shown and matching.any():
            shown = label_text(self.cells(name)[matching].iloc[0])
        step = Kept(self.source, self.column(name), shown, len(self), int(matching.sum()))
        return replace(self.rows(matching), kept=(*self.kept, step))

    def ids(self, name: str) -> pd.Series[str]:
        """A column of labels that mostly differ, with their case kept and none missing."""
        text = as_text(self.cells(name))
        self.check_missing(name, mask(text.isin(NO_LABEL)), allowed=False)
        return label_texts(text)

    def find(self, name: str, known: Sequence[str] | np.ndarray | pd.Series[str]) -> np.ndarray:
        """Each row's place among the `known` labels, the first if there are two, or -1."""
        cells = self.cells(name)
        if cells.dtype == TEXT:
            places = _exact_places(cells, known)
            if (places >= 0).all():
                return places
        codes, labels = self.as_written(name)
        places = _exact_places(labels, known)
        unmatched = places < 0
        if unmatched.any():
            places[unmatched] = positions(labels[unmatched], known, keep_case=self.reading.keep_case)
            # A digit may count the known labels from 0 or from 1, so only words are found by what they say.
            words = (places < 0) & ~mask(labels.str.isdigit())
            if not (self.labels_of(name).contradict_digits and any(str(each).isdigit() for each in known)):
                places[words] = meant_positions(labels[words].tolist(), list(known), keep_case=self.reading.keep_case)
        return np.append(places, -1).take(codes)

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


def free_memory() -> None:
    """Hand back the memory that Arrow keeps for reuse, which NumPy cannot reach."""
    pa.default_memory_pool().release_unused()


def _exact_places(text: pd.Series[str], known: Sequence[str] | np.ndarray | pd.Series[str]) -> np.ndarray:
    places = pc.index_in(pa.array(text), value_set=pa.array(known, pa.large_string()))
    return np.asarray(places.fill_null(-1)).astype(np.intp)
