"""The design of a study of a treatment: its arms, what would be given without the policy, and its clusters."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from audits.inference.content_order import content_order, rank_categories
from audits.inference.design import Design
from audits.opm.columns import read_binary
from audits.opm.outcome import Outcome
from audits.tables import Table
from scm.errors import InputError


@dataclass(frozen=True, eq=False)
class Study:
    """One row per person. `usual` is the treatment without the policy, which is `treatment` itself `as_given`.

    `chance` is the known chance of treatment. `baseline` holds the columns that are adjusted for, if any, and
    `observational` says that treatment depends on them. `features` are those of a score that is still to be fitted.
    """

    treatment: np.ndarray
    usual: np.ndarray
    outcome: Outcome
    as_given: bool = False
    observational: bool = False
    chance: np.ndarray | None = None
    clusters: np.ndarray | None = None
    score: np.ndarray | None = None
    versus: np.ndarray | None = None
    baseline: pd.DataFrame = field(default_factory=pd.DataFrame)
    features: pd.DataFrame = field(default_factory=pd.DataFrame)
    subgroups: dict[str, np.ndarray] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.treatment)

    @cached_property
    def everyone(self) -> np.ndarray:
        return np.ones(len(self), bool)

    @cached_property
    def design(self) -> Design:
        if self.clusters is None:
            return Design(len(self))
        return Design(len(self), (self.clusters,))

    @property
    def adjusted(self) -> bool:
        return not self.baseline.empty

    @property
    def is_counted(self) -> bool:
        """Whether it is a plain trial with a binary outcome, for which counts of people give the intervals."""
        plain_outcome = not self.outcome.numeric and self.outcome.follow_up is None
        return plain_outcome and self.clusters is None and not (self.adjusted or self.as_given)

    def in_content_order(self) -> Study:
        """The same study with its rows, clusters and categories in an order that only their content decides."""
        numbers = [self.outcome.values, self.treatment, self.usual, self.chance, self.score]
        if self.outcome.follow_up is not None:
            numbers += [self.outcome.follow_up.time, self.outcome.follow_up.competing]
        columns = dict(self.features.items()) | dict(self.baseline.items())
        numbers += [column.to_numpy() for column in columns.values() if column.dtype.kind == "f"]
        points = np.column_stack([each for each in numbers if each is not None]).astype(float)
        texts = {name: pd.factorize(column) for name, column in columns.items() if column.dtype.kind != "f"}
        codes = [each for each, _ in texts.values()]
        if self.clusters is not None:
            codes.append(self.clusters)
        ranks = rank_categories(points, codes) if codes else []
        recoded = [np.append(rank, -1)[old] for rank, old in zip(ranks, codes, strict=True)]
        for (name, (_, labels)), rank, new in zip(texts.items(), ranks, recoded, strict=False):
            columns[name] = pd.Series(pd.Categorical.from_codes(new, pd.Index(labels[np.argsort(rank)])))
        # What is only reported on settles ties, so that asking for it moves no other figure.
        extras = sorted(self.subgroups.values(), key=lambda rows: (rows.sum(), np.nansum(points[rows])))
        if self.versus is not None:
            extras.append(self.versus)
        order = content_order(np.column_stack([points, *recoded, *extras]))
        return replace(
            self,
            treatment=self.treatment[order],
            usual=self.usual[order],
            outcome=self.outcome.rows(order),
            chance=None if self.chance is None else self.chance[order],
            clusters=None if self.clusters is None else recoded[-1][order],
            score=None if self.score is None else self.score[order],
            versus=None if self.versus is None else self.versus[order],
            baseline=pd.DataFrame({name: columns[name].array[order] for name in self.baseline}),
            features=pd.DataFrame({name: columns[name].array[order] for name in self.features}),
            subgroups={name: rows[order] for name, rows in self.subgroups.items()},
        )


def read_arms(table: Table, name: str, treated: object, control: object) -> tuple[Table, np.ndarray]:
    """The rows of the two arms, and which of those were treated."""
    if treated is None and control is None:
        is_treated = read_binary(table, name, "Or name the two arms with `treated` and `control`.") == 1
    else:
        table, is_treated = _named_arms(table, name, treated, control)
    if is_treated.all() or not is_treated.any():
        empty = "untreated" if is_treated.any() else "treated"
        raise InputError(
            f"{table.source}, column {name!r}: the {empty} arm is empty. The audit needs both arms, so check the "
            "column and any filter on the rows."
        )
    return table, is_treated


def _named_arms(table: Table, name: str, treated: object, control: object) -> tuple[Table, np.ndarray]:
    codes, labels = table.codes(name)
    if treated is None or control is None:
        named = table.matches(name, control if treated is None else treated)
        if len(labels) > 2:
            raise InputError(
                f"{table.source}, column {name!r} has {len(labels):,} arms. Name both `treated` and `control`."
            )
        return table, ~named if treated is None else named
    is_treated = table.matches(name, treated)
    is_control = table.matches(name, control)
    if (is_treated & is_control).any():
        raise InputError(f"`treated` and `control` both name the arm {treated!r}. Choose two different arms.")
    kept = is_treated | is_control
    if kept.all():
        return table, is_treated
    others = ", ".join(repr(labels[code]) for code in np.unique(codes[~kept])[:5])
    table.note(f"column {name!r}: left out {np.count_nonzero(~kept):,} rows of other arms ({others}).")
    return table.rows(kept), is_treated[kept]


def is_as_given(table: Table, historic: str) -> bool:
    return historic == "given" and not table.has(historic)


def read_usual(table: Table, historic: str, treatment: np.ndarray) -> np.ndarray:
    """The treatment that each person gets without the policy."""
    if historic in ("all", "none"):
        return np.full(len(table), historic == "all")
    if is_as_given(table, historic):
        return treatment
    if not table.has(historic):
        raise InputError(
            f"`historic` is given, all, none, or a column of what each person would have got, not {historic!r}."
        )
    usual: np.ndarray = table.binary(historic) == 1
    if np.ptp((treatment == usual).astype(int)) == 0:
        raise InputError(
            f"{table.source}: column {historic!r} decides the treatment in every row, so treatment was not randomised. "
            'For records of care, pass `historic="given"` and `confounders`.'
        )
    return usual


def read_chance(table: Table, name: str | None) -> np.ndarray | None:
    if name is None:
        return None
    chance = table.numbers(name).astype(float)
    problem = "is not a chance of treatment strictly between 0 and 1. Everyone must have been able to get either arm."
    table.refuse(name, (chance < 1e-12) | (chance >= 1), problem)
    return chance


def check_no_copy(table: Table, columns: pd.DataFrame, names: Sequence[str], treatment: np.ndarray) -> None:
    """Refuse a column that only spells the treatment another way, such as a dose or the name of the arm."""
    for name in map(table.column, names):
        codes, values = pd.factorize(columns[name], use_na_sentinel=False)
        in_treated = np.bincount(codes[treatment], minlength=len(values)) > 0
        in_untreated = np.bincount(codes[~treatment], minlength=len(values)) > 0
        if (in_treated & in_untreated).any():
            continue
        is_few_labels = columns[name].dtype.kind != "f" and len(values) <= len(codes) / 10
        if is_few_labels or min(in_treated.sum(), in_untreated.sum()) == 1:
            raise InputError(
                f"{table.source}, column {name!r} copies the treatment: its value alone tells who was treated, so no "
                "treated person can be compared with an untreated one. Adjust only for what was known beforehand."
            )
