"""Columns of numbers and categories as the matrices that models are fitted on."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

MAX_CATEGORIES = 100
"""A text column keeps this many of its commonest labels. The others share no column of their own."""

ROWS_PER_TERM = 15
MOST_TERMS = 60
FARTHEST = 4.0
"""Squares and products count a value as at most this many standard deviations from the mean."""


@dataclass(frozen=True)
class Term:
    """A column of the matrix: the numbers of `column`, or whether it has this `label`."""

    column: str
    label: str | None = None

    def __str__(self) -> str:
        return self.column if self.label is None else f"{self.column} is {self.label}"


@dataclass(frozen=True, eq=False)
class Encoded:
    """A missing number has become the mean and an indicator, and each label of a category an indicator."""

    values: np.ndarray
    terms: tuple[Term, ...]

    @classmethod
    def of(cls, frame: pd.DataFrame) -> Encoded:
        """From columns of floats, and categorical columns whose commonest labels come first."""
        columns: dict[Term, np.ndarray] = {}
        for key, column in frame.items():
            name = str(key)
            missing = column.isna().to_numpy()
            if column.dtype.kind == "f":
                columns[Term(name)] = column.fillna(column.mean()).to_numpy()
            else:
                codes = column.cat.codes.to_numpy()
                for code, label in enumerate(column.cat.categories[:MAX_CATEGORIES]):
                    columns[Term(name, repr(label))] = codes == code
            if missing.any():
                columns[Term(name, "missing")] = missing
        return cls(np.array(list(columns.values()), dtype=float).T, tuple(columns))

    @cached_property
    def named(self) -> pd.DataFrame:
        """For a user's own model. Indicators are numbered, since some libraries refuse punctuation in a name."""
        names = []
        for place, term in enumerate(self.terms):
            names.append(term.column if term.label is None else f"{term.column}__{place}")
        return pd.DataFrame(self.values, columns=names)

    @cached_property
    def standard(self) -> np.ndarray:
        """Centred, with the numbers in standard deviations."""
        is_number = np.array([term.label is None for term in self.terms])
        deviations = self.values.std(axis=0)
        scales = np.where(is_number & (deviations > 0), deviations, 1.0)
        return np.ascontiguousarray((self.values - self.values.mean(axis=0)) / scales)

    def flexible(self, rows: int) -> np.ndarray:
        """With squares, then products of pairs, then bends at the quartiles, as far as this many rows can bear."""
        room = min(rows // ROWS_PER_TERM, MOST_TERMS) - len(self.terms)
        bounded = np.clip(self.standard, -FARTHEST, FARTHEST).T
        graded = [column for column in bounded if ((column > column.min()) & (column < column.max())).any()]
        added = []
        if len(graded) <= room:
            added += [column**2 for column in graded]
            pairs = [pair for pair in combinations(range(len(bounded)), 2) if self._can_interact(*pair)]
            if len(added) + len(pairs) <= room:
                added += [bounded[first] * bounded[second] for first, second in pairs]
            if len(added) + 3 * len(graded) <= room:
                for column in graded:
                    added += [np.maximum(column - knot, 0) for knot in np.quantile(column, [0.25, 0.5, 0.75])]
        return np.column_stack([self.standard, *added])

    def _can_interact(self, first: int, second: int) -> bool:
        return self.terms[first].column != self.terms[second].column
