"""The outcomes that an audit of a rollout tracks: the recorded one, or the two errors where people step in."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from audits.inference.design import paired
from audits.outcomes.columns import read_quantity
from audits.rollout.comparison import Comparison
from audits.rollout.effects import Tracked, errors_of
from audits.rollout.overruling import Fates
from audits.rollout.setting import Setting
from audits.rollout.study import RolloutStudy
from audits.tables import Table
from scm.errors import InputError

UNFOLLOWED = 5
"""With this many outcomes missing and none known, a cell was not followed up, and other cells cannot stand for it."""
STRAYS = 0.01
"""Up to this share of the missing outcomes may lie in groups that have no known one."""
MORE_MISSING = 0.05
"""Stepping in is taken to leave no outcome if it leaves none in this much more of its cases than leaving alone does."""


@dataclass(frozen=True, eq=False)
class Outcomes:
    """`values` is the recorded outcome of each row of the `study`, NaN where there is none."""

    study: RolloutStudy
    name: str
    values: np.ndarray
    good: int
    is_rate: bool
    stepped_in: np.ndarray | None = None
    advice: np.ndarray | None = None
    cost: float | None = None

    @property
    def need_one(self) -> np.ndarray:
        """The rows that need an outcome. Where someone stepped in, none is needed."""
        return np.ones(len(self.values), bool) if self.stepped_in is None else ~self.stepped_in

    @cached_property
    def missing(self) -> np.ndarray:
        """The rows that lack an outcome which they need."""
        return np.asarray(np.isnan(self.values) & self.need_one)

    @cached_property
    def kept(self) -> np.ndarray:
        """The rows that are compared. The two errors are shares of everyone, so a missing outcome loses no row."""
        kept = ~(self.missing if self.stepped_in is None else self._unfollowed(self.stepped_in))
        return np.asarray(kept & self.study.in_both_arms(kept))

    def rows(self, keep: np.ndarray) -> Outcomes:
        """These rows alone, as a mask or as row numbers."""
        stepped_in, advice = (None if each is None else each[keep] for each in (self.stepped_in, self.advice))
        return replace(
            self, study=self.study.rows(keep), values=self.values[keep], stepped_in=stepped_in, advice=advice
        )

    def compare(self) -> Comparison:
        """The comparison of the kept rows."""
        return Comparison(self.study.rows(self.kept))

    @cached_property
    def fates(self) -> Fates | None:
        """What became of those who were left alone, in the kept rows."""
        if self.stepped_in is None:
            return None
        bad = 1 - self.values if self.good else self.values
        kept = self.kept
        groupings = (codes[kept] for codes in self._groupings())
        return Fates.of(bad[kept], self.stepped_in[kept], groupings, self.study.weights[kept])

    def _unfollowed(self, stepped_in: np.ndarray) -> np.ndarray:
        """The rows of each time, place or arm in which those left alone never have an outcome."""
        rows = np.zeros(len(self.values), bool)
        if not self.missing.any():
            return rows
        known = ~stepped_in & ~self.missing
        people = self.missing * self.study.weights
        cells, shared = self._alike
        for codes, least in ((cells, UNFOLLOWED), (shared, 1)):
            rows |= ((np.bincount(codes, known) == 0) & (np.bincount(codes, people) >= least))[codes]
        return rows

    @cached_property
    def shown(self) -> dict[str, Tracked]:
        """What is tracked in the kept rows, under its key in the JSON."""
        if self.fates is None:
            return {"outcome_change": Tracked(self.name, self.values[self.kept], self.good, self.is_rate)}
        return dict(zip(("missed", "needless", "loss"), errors_of(self.fates, self.cost), strict=False))

    @property
    def deciding(self) -> list[str]:
        """The keys of those on which the verdict rests."""
        return list(self.shown) if self.cost is None else ["loss"]

    @property
    def recorded(self) -> Outcomes | None:
        """The outcome as it was recorded whatever the decision, or None if stepping in leaves none."""
        assert self.stepped_in is not None
        lacking = np.isnan(self.values)
        if self.stepped_in.any() and lacking[self.stepped_in].mean() > lacking[~self.stepped_in].mean() + MORE_MISSING:
            return None
        return replace(self, stepped_in=None, advice=None, cost=None)

    def at_worst(self, raised: np.ndarray) -> dict[str, Tracked]:
        """What is tracked in all rows, with the missing outcomes of these as high as any, and the others as low."""
        low, high = (0.0, 1.0) if self.is_rate else (np.nanmin(self.values), np.nanmax(self.values))
        if self.stepped_in is not None and self.good:
            low, high = high, low
        return replace(self, values=np.where(self.missing, np.where(raised, high, low), self.values)).shown

    @property
    def stray_share(self) -> float:
        """Of the outcomes that are filled in, the share whose own time, place, arm and advice have no known one."""
        return 0.0 if self.stepped_in is None or not self.missing.any() else self._strays(self._finest)

    @cached_property
    def _finest(self) -> np.ndarray:
        cells = self._alike[0]
        return cells if self.advice is None else paired(cells, self.advice.astype(np.intp))

    @cached_property
    def _alike(self) -> tuple[np.ndarray, np.ndarray]:
        """Codes for the rows that share an arm, a cluster and a period or stratum, and for those less the cluster."""
        study = self.study
        arms = study.deployed.astype(np.intp)
        times = study.strata if study.periods is None else study.periods.codes
        shared = arms if times is None else paired(arms, times)
        return (shared if study.clusters is None else paired(shared, study.clusters)), shared

    def _strays(self, codes: np.ndarray) -> float:
        people = self.study.weights * (self.missing & self.kept)
        is_unknown = np.bincount(codes, self.need_one & ~self.missing) == 0
        return float(people @ is_unknown[codes] / people.sum()) if people.any() else 0.0

    def _groupings(self) -> Iterator[np.ndarray]:
        """Ever larger groups of alike rows, from which to fill in missing outcomes.

        To fill in only the smallest groups from a whole arm would bring back what the design compares within. So
        within places they are filled from both arms, and otherwise a grouping with many such groups is passed over.
        """
        study = self.study
        cells, shared = self._alike
        if self.stray_share <= STRAYS:
            yield self._finest
        if study.is_within or study.strata is not None:
            places = [codes for codes in (study.clusters, study.strata) if codes is not None]
            yield from (cells, paired(places[0], places[-1]), places[-1], 0 * cells)
            return
        yield from (codes for codes in (cells, shared) if self._strays(codes) <= STRAYS)
        yield study.deployed.astype(np.intp)


def read_outcomes(table: Table, study: RolloutStudy, setting: Setting) -> Outcomes:
    """In rows that have a weight, a binary outcome may be a share."""
    name = table.column(setting.outcome)
    if setting.is_number:
        values = read_quantity(table, name)
        return Outcomes(study, name, values, setting.good_outcome, are_binary(values))
    values = _read_rates(table, name, are_means=setting.weight is not None)
    outcomes = Outcomes(study, name, values, setting.good_outcome, is_rate=True)
    if setting.decision is None:
        return outcomes
    stepped_in = table.binary(setting.decision) == 1
    if stepped_in.all():
        where = f"{table.source}, column {setting.decision!r}"
        raise InputError(f"{where}: someone stepped in every time, which hides all outcomes.")
    for has_model, who in ((True, "with"), (False, "without")):
        alone = ~stepped_in & (study.deployed == has_model)
        if alone.any() and np.isnan(values[alone]).all():
            raise InputError(
                f"{table.source}, column {name!r}: of those {who} the model, nobody who was left alone has an outcome. "
                f"Check that {setting.decision!r} is 1 where someone stepped in."
            )
    advice = None if setting.advice is None else table.binary(setting.advice, advice="It is needed in both arms.")
    return replace(outcomes, stepped_in=stepped_in, advice=advice, cost=setting.cost)


def _read_rates(table: Table, name: str, *, are_means: bool) -> np.ndarray:
    if not (are_means and table.is_numeric(name)) or table.labels_of(name).defined:
        advice = "For a number, give `higher_is` in place of `good_outcome`. For rates, give their people as `weight`."
        return table.binary(name, allow_missing=True, advice=advice)
    shares = table.numbers(name, allow_missing=True).astype(float)
    problem = "is not a share from 0 to 1. Divide a count by the row's `weight`; for other numbers, give `higher_is`."
    table.refuse(name, (shares < 0) | (shares > 1), problem)
    return shares


def are_binary(values: np.ndarray) -> bool:
    """Whether each is 0, 1 or missing."""
    return bool(((values == 0) | (values == 1) | np.isnan(values)).all())
