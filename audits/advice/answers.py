"""Columns of answers, read against the labels."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from audits.checks import Check
from audits.tables import Table
from scm.columns.cells import is_missing, meant_positions, positions
from scm.errors import InputError, check_choice, quoted
from scm.report.numbers import counted

UNKNOWN_ANSWERS = ("refuse", "wrong", "skip")


class Answers:
    """Reads columns as places among the `labels`, with -1 where there is no answer. `truth` is the label's column."""

    def __init__(self, table: Table, label: str, answers: Sequence[str], unknown: str) -> None:
        check_choice("unknown_answers", unknown, UNKNOWN_ANSWERS)
        self.table = table
        self.label = label
        self.warnings: list[str] = []
        self._unknowns: list[str] = []
        codes, texts = table.codes(label, allow_missing=True)
        is_label = ~_is_blank(texts)
        for place in np.flatnonzero(~is_label):
            is_label[place] = self._is_real_label(texts[place], codes == place, answers)
        places = np.where(is_label, is_label.cumsum() - 1, -1)
        self.truth: np.ndarray = np.append(places, -1)[codes]
        self.labels: list[str] = texts[is_label].tolist()
        self._others: list[str] = []
        self._unknown = unknown
        # A table with one true label cannot show which other answers were on offer.
        if len(self.labels) == 1 and unknown == "refuse":
            self._unknown = "wrong"

    def read(self, name: str) -> np.ndarray:
        """An unknown answer that counts as wrong gets a place after the labels."""
        codes, texts = self.table.codes(name, allow_missing=True)
        places = self._places(name, texts)
        is_unknown = (places < 0) & ~_is_blank(texts)
        if is_unknown.any():
            self._report(name, np.append(is_unknown, False)[codes], texts[is_unknown][0])
        if self._unknown == "wrong":
            self._others = list(dict.fromkeys([*self._others, *texts[is_unknown]]))
            places[is_unknown] = len(self.labels) + positions(texts[is_unknown], self._others, keep_case=True)
        return np.asarray(np.append(places, -1)[codes])

    @property
    def names(self) -> list[str]:
        """What each place stands for."""
        return [*self.labels, *self._others]

    def check(self) -> Check:
        """Whether all the answers that were read are labels."""
        if not self._unknowns:
            return Check("known answers", "passed", "Every answer is one of the labels.", decisive=False)
        detail = " ".join([*self._unknowns, "If they are misspelt labels, mend the table."])
        return Check("known answers", "failed", detail, decisive=False)

    def _places(self, name: str, texts: np.ndarray) -> np.ndarray:
        """Where only the labels or only the answers show value labels, the other column may hold their codes."""
        places = meant_positions(texts, self.labels, keep_case=self.table.reading.keep_case)
        own, true = self.table.labels_of(name), self.table.labels_of(self.label)
        if own.shown == true.shown or own.are_other_numbers or true.are_other_numbers:
            return places
        by_code = positions(map(own.code_of, texts), map(true.code_of, self.labels))
        if ((places >= 0) & (by_code >= 0) & (places != by_code)).any():
            raise InputError(
                f"{self.table.source}: only one of the columns {self.label!r} and {name!r} has value labels, so 0 and "
                "1 in the other could be its codes, or no and yes. Give both the same labels."
            )
        return np.where(places >= 0, places, by_code)

    def _is_real_label(self, text: str, rows: np.ndarray, answers: Sequence[str]) -> bool:
        """A word such as NA stands for a missing label unless people give it as an answer."""
        is_answered = any(text in self.table.codes(name, allow_missing=True)[1] for name in answers)
        if is_answered:
            self.warnings.append(
                f"{text!r} is the label of {counted(int(rows.sum()), 'row')} and also an answer, so it is read as a "
                "label like any other. If it means a missing value, leave those cells empty."
            )
        return is_answered

    def _report(self, name: str, rows: np.ndarray, example: str) -> None:
        count = counted(int(rows.sum()), "answer")
        if self._unknown == "refuse":
            labels = quoted(self.labels)
            self.table.refuse(
                name,
                rows,
                f"is not among the labels in {self.label!r} ({labels}). That makes {count}. Mend the table, or pass "
                '`unknown_answers="wrong"` to count such answers as wrong, or `unknown_answers="skip"` to leave '
                "them out.",
            )
        fate = "counted as wrong" if self._unknown == "wrong" else "treated as missing"
        self._unknowns.append(f"Column {name!r}: {count} with no known label, such as {example!r}, {fate}.")


def _is_blank(texts: np.ndarray) -> np.ndarray:
    return np.array([is_missing(text) for text in texts], dtype=bool)
