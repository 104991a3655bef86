"""Columns of numbers and categories as the matrices that models are fitted on."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

FEW_LABELS = 20
"""A column with more labels than this is kept as codes, and its labels get their effects in a fit of their own."""
THIN = 10
"""Labels are thin if their mean number of rows is below this many times the number of labels.

The bias that a model leaves by shrinking or pooling them, in standard errors, grows as labels / sqrt(rows).
"""
BINS = 128
FARTHEST = 4.0
"""Squares and products count a value as at most this many standard deviations from the mean."""


@dataclass(frozen=True)
class Term:
    """A column of the matrix: the numbers of `column`, or whether it has this `label`."""

    column: str
    label: str | None = None
    is_date: bool = field(default=False, compare=False)

    def __str__(self) -> str:
        return self.column if self.label is None else f"{self.column} is {self.label}"

    def text(self, value: float) -> str:
        """One of its values in a sentence."""
        return date_text(value) if self.is_date else number_text(value)


def number_text(value: float) -> str:
    """Six digits, or all those before the point, and no exponent unless the number is absurdly large or small."""
    if not 1e-12 < abs(value) < 1e15:
        return f"{value + 0.0:g}"
    if abs(value) >= 1e5:
        return f"{value:.0f}"
    return np.format_float_positional(value, precision=6, fractional=False, trim="-")


def date_text(days: float) -> str:
    """Days from the start of 1970 as a date, with the time of day unless that is midnight."""
    moment = np.datetime64(round(days * 86_400), "s")
    return str(moment).replace("T", " ").removesuffix(" 00:00:00").removesuffix(":00")


def with_columns_as(say: Callable[[str], str], text: str, columns: Iterable[str]) -> str:
    """A condition on terms, or a product of them, in which each of the `columns` is what `say` makes of it.

    >>> with_columns_as(str.upper, "ward is 'age' times age", ["age", "ward"])
    "WARD is 'age' times AGE"
    """
    names = "|".join(map(re.escape, sorted(columns, key=len, reverse=True)))
    if not names:
        return text
    before = r"(?:^|(?<= and )|(?<= times )|(?<=the bands of )|(?<=the labels of )|(?<= values of ))"
    after = r"(?=$| is | tends | squared| times | and | \()"
    return re.sub(
        rf"(?<= )'[^']*'|{before}({names}){after}", lambda found: say(found[1]) if found[1] else found[0], text
    )


@dataclass(frozen=True, eq=False)
class Labelled:
    """A `column` of many labels. Each row's code is its place among the `names`, of which the last may be missing.

    With a `slope`, each label's effect is multiplied by those values.
    """

    column: str
    codes: np.ndarray
    names: Sequence[str] = ()
    slope: np.ndarray | None = None

    @classmethod
    def of(cls, column: pd.Series) -> Labelled:
        """From a categorical column."""
        names = [*map(repr, column.cat.categories), "missing"]
        codes = column.cat.codes.to_numpy().astype(np.intp) % len(names)
        return cls(str(column.name), codes, names[: codes.max() + 1])

    @property
    def is_thin(self) -> bool:
        return len(self.codes) < THIN * (int(self.codes.max()) + 1) ** 2


@dataclass(frozen=True, eq=False)
class Encoded:
    """A missing number has become the mean and an indicator, and each of a few labels an indicator.

    Columns with many labels are not among the `values`, but are `labelled`. `frame` is what was encoded.
    """

    values: np.ndarray
    terms: tuple[Term, ...]
    labelled: tuple[Labelled, ...] = ()
    frame: pd.DataFrame = field(default_factory=pd.DataFrame)

    @classmethod
    def of(cls, frame: pd.DataFrame, dates: Collection[str] = ()) -> Encoded:
        """From floats, of which some are `dates`, and categorical columns whose commonest labels come first."""
        labelled = [Labelled.of(column) for _, column in frame.items() if _count_labels(column) > FEW_LABELS]
        columns = _indicators(frame.drop(columns=[each.column for each in labelled]), dates)
        values = np.array(list(columns.values()), dtype=float).reshape(len(columns), len(frame)).T
        return cls(values, tuple(columns), tuple(labelled), frame)

    @cached_property
    def means(self) -> dict[Hashable, float]:
        """The mean of each column of numbers that has gaps."""
        return {name: each.mean() for name, each in self.frame.items() if each.dtype.kind == "f" and each.hasnans}

    @cached_property
    def levels(self) -> dict[Hashable, Sequence[Hashable]]:
        """The labels of each column that has some, and then None if it has gaps."""
        labelled = [(name, column) for name, column in self.frame.items() if column.dtype.kind != "f"]
        return {name: [*column.cat.categories, *([None] if column.hasnans else [])] for name, column in labelled}

    @cached_property
    def standard(self) -> np.ndarray:
        """Centred, with the numbers in standard deviations."""
        is_number = np.array([term.label is None for term in self.terms], bool)
        deviations = self.values.std(axis=0)
        scales = np.where(is_number & (deviations > 0), deviations, 1.0)
        return np.ascontiguousarray((self.values - self.values.mean(axis=0)) / scales)

    @cached_property
    def bounded(self) -> np.ndarray:
        """The standard columns without their far tails, from which squares and products are made."""
        return np.asarray(np.clip(self.standard, -FARTHEST, FARTHEST))

    @cached_property
    def graded(self) -> list[int]:
        """The places of the columns that have more than two values, and so can have a curve."""
        inner = (self.values > self.values.min(axis=0)) & (self.values < self.values.max(axis=0))
        return [int(place) for place in np.flatnonzero(inner.any(axis=0))]

    @cached_property
    def repeated(self) -> list[Labelled]:
        """The numbers whose many values each recur, as months and codes do."""
        found = []
        for place in self.graded:
            values = self.values[:, place]
            glance = values[:: len(values) // 1000 + 1]
            if len(np.unique(glance)) < len(glance):
                codes, levels = pd.factorize(values)
                if FEW_LABELS < len(levels) <= len(values) / 3:
                    found.append(Labelled(f"the separate values of {self.terms[place]}", codes))
        return found

    @cached_property
    def few_levels(self) -> list[Labelled]:
        """The columns that have only a few labels, or a few numbers."""
        found = []
        for name, column in self.frame.items():
            if 1 < column.iloc[:: len(column) // 1000 + 1].nunique() <= FEW_LABELS:
                codes, levels = pd.factorize(column, use_na_sentinel=False)
                if len(levels) <= FEW_LABELS + 1 and all(each.column != name for each in self.labelled):
                    found.append(Labelled(str(name), codes))
        return found

    @cached_property
    def may_be_labels(self) -> list[Labelled]:
        """The columns of a few labels, and those of a few numbers that a line does not tell apart in full."""
        graded = {self.terms[place].column for place in self.graded}
        texts = [Labelled.of(column) for _, column in self.frame.items() if 0 < _count_labels(column) <= FEW_LABELS]
        return [*texts, *(each for each in self.few_levels if each.column in graded)]

    @cached_property
    def pairs(self) -> np.ndarray:
        """The places of both factors of each square and product that says more than its factors do."""
        first, second = np.triu_indices(len(self.terms))
        sources = np.array([term.column for term in self.terms], object)
        is_new = (sources[first] != sources[second]) | ((first == second) & np.isin(first, self.graded))
        return np.column_stack([first[is_new], second[is_new]])

    @cached_property
    def bins(self) -> np.ndarray:
        """Each value's place among `BINS` equally full bands of its column. Equal values share a band."""
        bins = np.empty(self.values.shape, np.uint8, order="F")
        for place, column in enumerate(self.values.T):
            _, levels, counts = np.unique(column, return_inverse=True, return_counts=True)
            middles = (np.cumsum(counts) - counts / 2) / len(column)
            bins[:, place] = (middles * BINS).astype(np.uint8)[levels]
        return bins


def _count_labels(column: pd.Series) -> int:
    return 0 if column.dtype.kind == "f" else len(column.cat.categories)


def _indicators(frame: pd.DataFrame, dates: Collection[str]) -> dict[Term, np.ndarray]:
    columns: dict[Term, np.ndarray] = {}
    for key, column in frame.items():
        name = str(key)
        missing = column.isna().to_numpy()
        if column.dtype.kind == "f":
            columns[Term(name, is_date=name in dates)] = column.fillna(column.mean()).to_numpy()
        else:
            codes = column.cat.codes.to_numpy()
            for code, label in enumerate(column.cat.categories):
                columns[Term(name, repr(label))] = codes == code
        if missing.any():
            columns[Term(name, "missing")] = missing
    return columns
