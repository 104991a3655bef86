"""When each label enters each set. The matrix of these thresholds is as large as the scores, so it is not kept."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from audits.answers.unaided import UnaidedData
from scm.errors import InputError
from scm.prediction_sets.predictors import SetPredictor

_CELLS_AT_ONCE = 2**17
_COUNTED_ONE_BY_ONE = 8
_ROWS_TRIED = 64


@dataclass(frozen=True, eq=False)
class Entries:
    """The thresholds at which `predictor` lets labels into the sets of `data`, worked out a few rows at a time."""

    data: UnaidedData
    predictor: SetPredictor
    seed: int

    def chunks(self, rows: np.ndarray | None = None) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Row numbers with their part of the matrix, for these rows or for all."""
        scores = self.data.scores
        step = max(_CELLS_AT_ONCE // scores.shape[1], 1)
        for start in range(0, len(scores) if rows is None else len(rows), step):
            if rows is None:
                part = scores[start : start + step]
                numbers = np.arange(start, start + len(part))
            else:
                numbers = rows[start : start + step]
                part = scores[numbers]
            yield numbers, self.predictor.entry_at_seed(part, self.seed)

    @cached_property
    def label(self) -> np.ndarray:
        """When each case's true label enters."""
        labels = self.data.labels
        return np.concatenate([entry[np.arange(len(rows)), labels[rows]] for rows, entry in self.chunks()])

    @property
    def choice(self) -> np.ndarray:
        """When each set first holds the true label and another."""
        return self._ends[0]

    @property
    def last(self) -> np.ndarray:
        """When each set becomes full."""
        return self._ends[1]

    def answers(self) -> np.ndarray:
        """When each answer enters the set of its case."""
        data = self.data
        entered = self.label[data.instances]
        wrong = np.flatnonzero(~data.correct)
        wrong = wrong[np.argsort(data.instances[wrong], kind="stable")]
        cases = data.instances[wrong]
        for rows, entry in self.chunks(np.flatnonzero(data.right < data.counts)):
            start, stop = np.searchsorted(cases, [rows[0], rows[-1] + 1])
            here = wrong[start:stop]
            entered[here] = entry[np.searchsorted(rows, cases[start:stop]), data.answers[here]]
        return np.asarray(entered)

    def matrix(self) -> np.ndarray:
        """All of them."""
        return np.concatenate([entry for _, entry in self.chunks()])

    def entered(self, thresholds: np.ndarray) -> np.ndarray:
        """How many labels all sets together hold at each threshold."""
        counts = np.zeros(len(thresholds), np.int64)
        for _, entry in self.chunks() if len(thresholds) else ():
            if len(thresholds) <= _COUNTED_ONE_BY_ONE:
                counts += [np.count_nonzero(entry <= each) for each in thresholds]
            else:
                counts += np.searchsorted(np.sort(entry, axis=None), thresholds, side="right")
        return counts

    def next_after(self, threshold: float) -> float:
        """The lowest threshold above this one at which some set changes."""
        return min(float(np.where(entry > threshold, entry, np.inf).min()) for _, entry in self.chunks())

    def check_row_by_row(self) -> None:
        """Refuse a predictor that would give a case another set in another batch, or no set at all."""
        scores = self.data.scores[:_ROWS_TRIED]
        name = type(self.predictor).__name__
        together = self.predictor.entry_at_seed(scores.copy(), self.seed)
        if together.shape != scores.shape or np.isnan(together).any():
            raise InputError(f"The nonconformity of {name} must be a matrix like the scores, with no NaN.")
        half = len(scores) // 2
        apart = self.predictor.entry_at_seed(scores[half:].copy(), self.seed)
        if not np.allclose(apart, together[half:], rtol=1e-5, atol=1e-7):
            raise InputError(
                f"{name} gives a case another set when other cases are left out, so no threshold can be certified. "
                "Its nonconformity must depend only on each row's own scores and `u`."
            )

    @cached_property
    def _ends(self) -> tuple[np.ndarray, np.ndarray]:
        choice = np.empty(len(self.data))
        last = np.empty(len(self.data))
        for rows, entry in self.chunks():
            entry.sort(axis=1)
            choice[rows] = np.maximum(entry[:, 1], self.label[rows])
            last[rows] = entry[:, -1]
        return choice, last
