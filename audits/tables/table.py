"""A user's table, whose columns become labels, numbers or features only when asked for, and checked."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from audits.tables.cells import MISSING, YES_NO, folded, label_text, parse_numbers, positions
from audits.tables.reading import Reading
from scm.errors import InputError, did_you_mean

HEADER_SEARCH_ROWS = 10


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """Cells as they were saved. Every error names the `source`, the column, a value and its row.

    `notes` gathers what a user should be told about how the cells were read.
    """

    frame: pd.DataFrame
    source: str = "The table"
    reading: Reading = field(default_factory=Reading)
    delimiter: str | None = None
    headerless: bool = False
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        object.__setattr__(self, "frame", self.frame.set_axis([label_text(name) for name in self.frame], axis=1))
        repeated = [name for name, count in Counter(self.columns).items() if count > 1]
        if repeated:
            raise InputError(
                f"{self.source} has two columns named {repeated[0]!r}. Rename one; if these are not the names of "
                "columns, see --header-row."
            )
        if not len(self):
            raise InputError(f"{self.source} has no rows under its header.")

    def __len__(self) -> int:
        return len(self.frame)

    def __repr__(self) -> str:
        return f"Table({self.source}: {len(self):,} rows of {', '.join(self.columns)})"

    @property
    def columns(self) -> list[str]:
        return list(self.frame.columns)

    def has(self, name: str) -> bool:
        """Whether a column has this name, give or take spaces and letter case."""
        return bool(positions([name], self.columns)[0] >= 0)

    def column(self, name: str) -> str:
        """The header's own spelling of `name`."""
        if not self.has(name):
            raise InputError(f"{self.source} has no column {name!r}. {self._advice_on_absent(name)}")
        return self.columns[positions([name], self.columns)[0]]

    def refuse(self, name: str, bad: np.ndarray, problem: str) -> None:
        """Raise if any row is `bad`, showing the first."""
        if bad.any():
            cells, count = self.frame[self.column(name)], int(np.count_nonzero(bad))
            first = int(np.argmax(bad))
            value = "an empty cell" if self._text(name).iloc[first] == "" else repr(str(cells.iloc[first]))
            more = f" (and {count - 1:,} more)" if count > 1 else ""
            raise InputError(
                f"{self.source}, column {cells.name!r}: {value} in row {cells.index[first]}{more} {problem}"
            )

    def rows(self, keep: np.ndarray) -> Table:
        """Only the rows of this boolean mask."""
        return replace(self, frame=self.frame[keep])

    def where(self, name: str, value: object) -> Table:
        """Only the rows whose label in column `name` is `value`."""
        labels = self.labels(name, allow_missing=True)
        known = pd.unique(labels)
        place = positions([value], known, keep_case=self.reading.keep_case)[0]
        if place < 0:
            raise InputError(f"{self.source}, column {name!r}: no row has {value!r}. {did_you_mean(value, known)}")
        return self.rows(labels == known[place])

    def labels(self, name: str, *, allow_missing: bool = False, keep_case: bool = False) -> np.ndarray:
        """A column as text; "" where missing. Labels that differ only in case take the commonest spelling."""
        codes, distinct = pd.factorize(self._text(name))
        texts = [label_text(each) for each in distinct.to_numpy(object)]
        if not (keep_case or self.reading.keep_case):
            texts = self._respelt(name, texts, np.bincount(codes))
        labels = np.array(texts, dtype=object)[codes]
        if not allow_missing:
            self.refuse(name, labels == "", "is missing. Fill it in or remove the row.")
        return labels

    def is_numeric(self, name: str) -> bool:
        """Whether the column has numbers, and nothing else but missing values."""
        values, unreadable = self._numbers(name)
        return not unreadable.any() and not np.isnan(values).all()

    def numbers(self, name: str, *, allow_missing: bool = False, allow_infinite: bool = False) -> np.ndarray:
        """A column as finite floats; NaN where missing. A float32 column stays float32."""
        values, unreadable = self._numbers(name)
        self.refuse(name, unreadable, "is not a number. If the decimal mark is the cause, see --decimal.")
        self.refuse(name, np.isinf(values) & (not allow_infinite), "is infinite.")
        if not allow_missing:
            self.refuse(name, np.isnan(values), "is missing. Fill it in or remove the row.")
        return values

    def binary(self, name: str, *, allow_missing: bool = False) -> np.ndarray:
        """A column of 0/1, yes/no or true/false as 0.0 and 1.0; NaN where missing."""
        codes, distinct = pd.factorize(self._text(name))
        texts = [folded(label_text(each)) for each in distinct]
        values = np.array([YES_NO.get(text, np.nan) for text in texts])[codes]
        missing = np.isin(texts, MISSING)[codes]
        self.refuse(name, np.isnan(values) & ~missing, "is not binary. Use 0/1, yes/no or true/false.")
        if not allow_missing:
            self.refuse(name, missing, "is missing. Fill it in or remove the row.")
        return values

    def features(self, names: Sequence[str], *, categorical: Iterable[str] = ()) -> pd.DataFrame:
        """Columns of numbers as floats, and the rest as text; NaN where missing. Codes such as 007 are text."""
        declared = {self.column(name) for name in categorical}
        columns = {}
        for name in map(self.column, names):
            if name not in declared and self._holds_quantities(name):
                columns[name] = pd.Series(self.numbers(name, allow_missing=True), dtype=float)
            else:
                labels = pd.Series(self.labels(name, allow_missing=True), dtype=object)
                columns[name] = labels.mask(labels == "")
        return pd.DataFrame(columns)

    def note(self, text: str) -> None:
        """Record something about the reading that the user should hear."""
        if (line := f"{self.source}, {text}") not in self.notes:
            self.notes.append(line)

    def _advice_on_absent(self, name: str) -> str:
        advice = did_you_mean(name, self.columns)
        for row, *cells in self.frame.head(HEADER_SEARCH_ROWS).itertuples(name=None):
            if positions([name], cells)[0] >= 0:
                return f"{advice} Row {row} holds that name: if it is the header, pass --header-row {row}."
        return advice

    def _respelt(self, name: str, texts: list[str], counts: np.ndarray) -> list[str]:
        spelling: dict[str, str] = {}
        for place in np.argsort(-counts, kind="stable"):
            spelling.setdefault(folded(texts[place]), texts[place])
        merged = [spelling[folded(text)] for text in texts]
        for own, common in [pair for pair in zip(texts, merged, strict=True) if pair[0] != pair[1]][:1]:
            self.note(f"column {name!r}: read {own!r} as {common!r}. If letter case matters, pass --keep-case.")
        for key in [key for key in spelling if key[-1:] in ".,;:" and key[1:] and key[:-1] in spelling][:1]:
            self.note(f"column {name!r}: {spelling[key]!r} and {spelling[key[:-1]]!r} are read as different labels.")
        return merged

    def _holds_quantities(self, name: str) -> bool:
        if isinstance(self.frame[name].dtype, pd.CategoricalDtype):
            return False
        values, unreadable = self._numbers(name)
        if not unreadable.any():
            coded = self.frame[name].dtype.kind not in "fiub" and self._text(name).str.fullmatch(r"0\d+").any()
            return not coded and not np.isnan(values).all()
        if len(np.unique(values[~np.isnan(values)])) > max(10, self._text(name)[unreadable].nunique()):
            self.refuse(name, unreadable, "is not a number, unlike most of the column. Mend it, or see --categorical.")
        return False

    def _text(self, name: str) -> pd.Series:
        return self.frame[self.column(name)].astype("string[pyarrow]").fillna("").str.strip()

    def _numbers(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """The column's numbers, and which cells are neither a number nor missing."""
        name = self.column(name)
        cells = self.frame[name]
        if cells.dtype.kind in "fiub":
            values = cells.to_numpy(np.float32 if cells.dtype == np.float32 else float, na_value=np.nan)
            return values, np.zeros(len(self), bool)
        if name not in self._parsed:
            text = self._text(name)
            values = parse_numbers(text, self._decimal(name, text))
            unreadable = np.isnan(values)
            unreadable[unreadable] = ~text[unreadable].str.lower().isin(MISSING).to_numpy(bool)
            self._parsed[name] = values, unreadable
        return self._parsed[name]

    @cached_property
    def _parsed(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        return {}

    def _decimal(self, name: str, text: pd.Series) -> str:
        """The decimal mark that this column shows, or else the one that the other columns show."""
        if self.reading.decimal is not None:
            return self.reading.decimal
        if self.delimiter != ";" and not text.str.contains(",", regex=False).any():
            return "."
        shown = _marks_shown([text])
        either = text.str.fullmatch(r"[+-]?[1-9]\d{0,2}[.,]\d{3}").to_numpy(bool)
        if not shown and either.any():
            shown = _marks_shown(self._text(other) for other in self.columns)
            self.refuse(name, either & (len(shown) != 1), "could be a decimal or thousands. Say which with --decimal.")
        return "," if shown == {","} else "."


def _marks_shown(columns: Iterable[pd.Series]) -> set[str]:
    """The decimal marks without which some cell would be no number."""
    shown = set()
    for text in columns:
        point, comma = (~np.isnan(parse_numbers(text, mark)) for mark in ".,")
        shown |= {mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()}
    return shown


def as_table(data: Table | pd.DataFrame, source: str = "The table") -> Table:
    """A Table as it is, and a DataFrame as one, so that both meet the same checks. Its labels keep their case."""
    if not isinstance(data, Table | pd.DataFrame):
        raise InputError(f"{source} must be a DataFrame, or what read_table() returns, not a {type(data).__name__}.")
    return data if isinstance(data, Table) else Table(data, source, Reading(keep_case=True))
