"""The roles of a column that is not a quantity: labels, codes, yes and no, and the levels of a variable.

| role   | method                   | is `NA` missing?                     | are `Y` and `Yes` one?          |
|--------|--------------------------|--------------------------------------|---------------------------------|
| label  | `labels`, `codes`        | only beside numbers, or yes and no   | where the column holds answers  |
| code   | `codes(coded=True)`      | yes                                  | where the column holds answers  |
| binary | `binary`                 | yes                                  | yes, and any other is refused   |
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from decimal import Decimal
from numbers import Real

import numpy as np
import pandas as pd

from scm.columns.cells import (
    EXACT_WHOLES,
    MOST_ANSWERS,
    NO_LABEL,
    TEXT,
    WRITTEN_MARKS,
    answers,
    are_answers,
    as_text,
    folded,
    folded_texts,
    is_missing,
    label_text,
    label_texts,
    mask,
    missing_marks,
    positions,
    yes_no,
    zero_or_one,
)
from scm.columns.numeric import NumericColumns
from scm.columns.quantities import parse_numbers
from scm.errors import InputError, did_you_mean


@dataclass(frozen=True, eq=False, repr=False)
class Columns(NumericColumns):
    """Named columns, each read as its role asks. A column that fits its role in two ways is refused by name."""

    def labels(self, name: str, *, allow_missing: bool = False, keep_case: bool = False) -> np.ndarray:
        """A column as text; "" where missing. Labels that differ only in case take the commonest spelling."""
        codes, labels = self._coded(name, allow_missing=allow_missing, keep_case=keep_case)
        return np.append(labels.to_numpy(object), "").take(codes)

    def codes(
        self, name: str, *, allow_missing: bool = False, keep_case: bool = False, coded: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each row's place among the column's sorted labels, -1 where missing, and those labels.

        A `coded` column, such as one of arms or events, holds no names, so `NA` is missing even beside words.
        """
        codes, labels = self._coded(name, allow_missing=allow_missing, keep_case=keep_case, coded=coded)
        places, ordered = pd.factorize(labels, sort=True)
        return np.append(places, -1)[codes], ordered.to_numpy(object)

    def as_written(self, name: str) -> tuple[np.ndarray, pd.Series[str]]:
        """Labels, of which some may be the same, and each row's place among them. Only an empty cell has -1."""
        codes, text = self._distinct(name)
        codes, text = _without(codes, text, mask(text.isin(NO_LABEL)))
        return codes, label_texts(text)

    def binary(self, name: str, *, allow_missing: bool = False, advice: str = "", arms: bool = False) -> np.ndarray:
        """A column of 0/1, yes/no or true/false as 0.0 and 1.0; NaN where missing. A refusal ends with `advice`.

        A placebo that is stored as 1 is refused. In a column of `arms`, so is "No surgery" beside "Surgery".
        """
        codes, distinct = self._distinct(name)
        texts = distinct.tolist()
        meanings = self.meanings(name, texts)
        values = meanings[codes]
        missing = np.array([is_missing(text) for text in texts])[codes] & np.isnan(values)
        if allow_missing and {0, 1} <= set(meanings):  # Beside a yes alone, "unknown" may be the no.
            missing |= self.unknown_codes(name, allowed=True)
        problem = f"is not binary. Use 0/1, yes/no or true/false. {advice}".strip()
        self.refuse(name, np.isnan(values) & ~missing, problem)
        self.check_missing(name, missing, allowed=allow_missing)
        labels = self.labels_of(name)
        if labels.overrule:
            self.note(f"column {name!r}: yes and no are read from its value labels, whatever their codes.")
        if not labels.said and (label := labels.defined.get("1", "1")) != "1":
            if labels.control_is_one(arms=arms):
                problem = f"is stored as 1, which would be read as yes. Recode the column. {advice}".strip()
                raise InputError(f"{self.source}, column {name!r}: {label!r} {problem}")
            self.note(f"column {name!r}: {label!r} is stored as 1, so it is read as yes.")
        return np.asarray(values)

    def meanings(self, name: str, cells: Iterable[object]) -> np.ndarray:
        """What each of these cells of a column says if it is binary: 1.0 for yes, 0.0 for no, and NaN for neither."""
        return np.array([self.labels_of(name).meaning(cell) for cell in cells])

    def matches(self, name: str, value: object) -> np.ndarray:
        """Which rows have `value` in column `name`: as a label, as yes or no, as a code or as a number. Some must."""
        codes, labels = self.codes(name, allow_missing=True)
        if label_text(value) == "" and (codes < 0).any():
            return codes < 0
        place = positions([value], labels, keep_case=self.reading.keep_case)[0]
        if place >= 0:
            return np.asarray(codes == place)
        for find in (self._by_mark, self._by_value_label, self._by_answer, self._by_number):
            rows = find(name, value, codes, labels)
            if rows is not None and rows.any():
                return rows
        raise InputError(f"{self.source}, column {name!r}: no row has {value!r}. {did_you_mean(value, labels)}")

    def levels(
        self, name: str, *, allow_missing: bool = False, coded: bool = False, typed: bool = False
    ) -> tuple[np.ndarray, list[object]]:
        """Each row's place among the values of a variable, -1 where missing, and those values.

        Text becomes numbers where that loses nothing. If the table is `typed`, only missing marks explain why
        numbers should be text, so without them they stay text.
        """
        labels = self.labels_of(name)
        if allow_missing and labels.unknown and (coded or labels.said or not labels.shown):
            cells = self.cells(name).mask(self.unknown_codes(name, allowed=True))
            return replace(self, frame=cells.to_frame())._levels(name, allow_missing, coded, typed)
        return self._levels(name, allow_missing, coded, typed)

    def _levels(self, name: str, allow_missing: bool, coded: bool, typed: bool) -> tuple[np.ndarray, list[object]]:
        cells = self.cells(name)
        if cells.dtype.kind in "fiub":
            codes, distinct = pd.factorize(self.quantities(name).values if cells.dtype.kind == "f" else cells.array)
            self.check_missing(name, codes < 0, allowed=allow_missing)
            return codes, list(np.asarray(distinct))
        codes, labels = self.codes(name, allow_missing=allow_missing, coded=coded)
        if not len(labels):
            return codes, []
        firsts = np.unique(codes, return_index=True)[1][-len(labels) :]
        examples = cells.iloc[firsts].tolist()
        are_flags = all(isinstance(each, bool | np.bool_) for each in examples)
        if are_flags or not any(isinstance(each, str | bytes | Real | Decimal) for each in examples):
            return codes, examples
        are_text = all(isinstance(each, str) for each in examples)
        has_names = self.labels_of(name).shown and not self.labels_of(name).are_other_numbers
        has_marks = bool(((codes < 0) & mask(cells.notna())).any())
        if not has_names and not (typed and are_text and not has_marks):
            numbers = self._as_numbers(name, labels, firsts, are_text)
            if numbers is not None:
                places, distinct = pd.factorize(numbers)
                return np.append(places, -1)[codes], list(distinct)
        # A frame's own spelling is kept, as long as it is that of the label.
        kept = [typed and are_text and label_text(each) == label for each, label in zip(examples, labels, strict=True)]
        return codes, np.where(kept, np.array(examples, object), labels).tolist()

    def _as_numbers(self, name: str, labels: np.ndarray, firsts: np.ndarray, are_text: bool) -> np.ndarray | None:
        """The number of each label, given the first row of each, unless the labels are codes or words."""
        if all(re.fullmatch(r"-?(0|[1-9]\d{0,17})|-?[1-8]\d{18}", label) for label in labels):
            return labels.astype(np.int64)
        if not self.is_numeric(name) or (are_text and self._looks_coded(name)):
            return None
        values = self.numbers(name, allow_missing=True, allow_infinite=True)[firsts]
        return values if (np.abs(values) < EXACT_WHOLES).all() else None

    def _by_mark(self, name: str, value: object, codes: np.ndarray, labels: np.ndarray) -> np.ndarray | None:
        """The cells that are written as `value`, though they are missing or were given another spelling."""
        own, texts = self.as_written(name)
        places = np.flatnonzero(positions(texts, [value], keep_case=self.reading.keep_case) == 0)
        rows = np.isin(own, places)
        return rows | np.isin(codes, codes[rows & (codes >= 0)])

    def _by_value_label(self, name: str, value: object, codes: np.ndarray, labels: np.ndarray) -> np.ndarray | None:
        """The rows whose cells show the code of this label, or the label of this code."""
        defined = self.labels_of(name)
        if rival := defined.rival(value):
            raise InputError(
                f"{self.source}, column {name!r}: {value} is the code of {defined.defined[label_text(value)]!r}, but "
                f"could also stand for {rival!r}. Name the label."
            )
        places = positions(defined.cells_named(value), labels)
        return np.isin(codes, places[places >= 0])

    def _by_answer(self, name: str, value: object, codes: np.ndarray, labels: np.ndarray) -> np.ndarray | None:
        if np.isnan(yes_no(value)) or self.labels_of(name).control_is_one(arms=True):
            return None
        said = self.meanings(name, labels)
        if np.isnan(said).any():
            said[np.isnan(answers(labels)) | (not are_answers(labels, said))] = np.nan
        places = np.flatnonzero(said == yes_no(value))
        return codes == places[0] if len(places) == 1 else None

    def _by_number(self, name: str, value: object, codes: np.ndarray, labels: np.ndarray) -> np.ndarray | None:
        number = parse_numbers(as_text(pd.Series([value])), ".")[0]
        is_typed = self.cells(name).dtype.kind == "f"
        if self.labels_of(name).shown or np.isnan(number) or (abs(number) >= EXACT_WHOLES and not is_typed):
            return None
        values = self.quantities(name).values
        same = np.asarray(values == values.dtype.type(number))
        if len(np.unique(codes[same])) != 1:
            return None
        if not is_typed:
            self.note(
                f"column {name!r}: {value} is taken to name {labels[codes[same][0]]!r}, which is the same number."
            )
        return same

    def _distinct(self, name: str) -> tuple[np.ndarray, pd.Series[str]]:
        """The text of each different cell, and each row's place among them."""
        cells = self.cells(name)
        if cells.dtype == object:
            try:
                cells = as_text(cells)
            except UnicodeError as error:
                raise InputError(
                    f"{self.source}, column {name!r} holds bytes that are not UTF-8. See `encoding`."
                ) from error
        if cells.dtype.kind == "f":
            cells = pd.Series(self.quantities(name).values + 0)  # Arrow's NaN and its null become one, as -0 and 0 do.
        codes, distinct = pd.factorize(cells, use_na_sentinel=False)
        return codes, as_text(pd.Series(distinct))

    def _coded(
        self, name: str, *, allow_missing: bool, keep_case: bool, coded: bool = False
    ) -> tuple[np.ndarray, pd.Series[str]]:
        """The labels `as_written`, less those that are missing in this role, and with one spelling for each."""
        codes, labels = self.as_written(name)
        marks = missing_marks(labels, coded)
        written = codes
        codes, labels = _without(codes, labels, marks)
        self.check_missing(name, codes < 0, allowed=allow_missing)
        if marks.any():
            self.note(f"{self.point_at(name, np.append(marks, False)[written])} is read as missing.")
            labels = label_texts(labels)
        kept = mask(labels.isin(WRITTEN_MARKS))
        if kept.any() and not labels[~kept].str.fullmatch("[A-Z]{2}").any():
            place = self.point_at(name, np.append(kept, False)[codes])
            self.note(f"{place} is read as a label. If it means a missing value, leave such cells empty.")
        self._note_rounding(name)
        if keep_case:
            return codes, labels
        counts = np.bincount(codes + 1, minlength=1)[1:]
        if len(labels) <= MOST_ANSWERS:
            labels = self._with_one_answer(name, labels, counts, coded)
        return codes, labels if self.reading.keep_case else self._respelt(name, labels, counts)

    def _note_rounding(self, name: str) -> None:
        if self.cells(name).dtype.kind == "f":
            values = self.quantities(name).values
            rounded = np.isfinite(values) & (np.abs(values) > 2 / np.finfo(values.dtype).eps)
            if rounded.any():
                self.note(f"{self.point_at(name, rounded)} is too long for a float, so different ids may have merged.")

    def _with_one_answer(self, name: str, labels: pd.Series[str], counts: np.ndarray, coded: bool) -> pd.Series[str]:
        """In a column of answers, each spelling of yes becomes the commonest, and so does each of no."""
        texts = labels.to_numpy(object)
        said = np.array([zero_or_one(text) for text in texts])
        if not coded or np.isnan(said).any():
            said = answers(texts)
        said[np.isnan(self.meanings(name, texts))] = np.nan  # A bare code beside labels that overrule says nothing.
        if not are_answers(texts, said):
            return labels
        merged = texts.copy()
        for answer in (0, 1):
            totals = pd.Series(counts[said == answer]).groupby(texts[said == answer]).sum()
            if len({folded(str(text)) for text in totals.index}) > 1 or (self.reading.keep_case and len(totals) > 1):
                commonest = max(totals.index[totals == totals.max()], key=len)
                merged[said == answer] = commonest
                others = ", ".join(repr(text) for text in totals.index if text != commonest)
                self.note(f"column {name!r}: read {others} as {commonest!r}.")
        return pd.Series(merged, dtype=TEXT)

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


def _without(codes: np.ndarray, labels: pd.Series[str], absent: np.ndarray) -> tuple[np.ndarray, pd.Series[str]]:
    """The labels that are not `absent`, with -1 for the rows of the others."""
    if not absent.any():
        return codes, labels
    places = np.where(absent, -1, np.cumsum(~absent) - 1)
    return np.append(places, -1)[codes], labels[~absent].reset_index(drop=True)
