"""Who had the model, where and when: a table's rows in the grid of their design."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from audits.rollout.imputation import Cells
from audits.rollout.periods import Periods
from scm.errors import InputError, quoted

MOST_CELLS = 30_000_000
"""Clusters times periods, times one more than the number of terms that are adjusted for."""
LONGEST_SHORT_SIDE = 2_000
STRATA = "(strata)"
"""The source of the terms that mark strata."""
NEVER = np.iinfo(np.int32).max


@dataclass(frozen=True, eq=False)
class RolloutStudy:
    """The rows of a rollout. `clusters` holds codes from 0, and `names` the label of each.

    `terms` are the covariates as standardised numbers, each from the column in `sources`. `starts` is the step in which
    each cluster, or the one series, first had the model. If rows are `counts`, each stands for so many alike people.
    Parallel arms are compared within their `strata`, and within clusters if the study `is_within` them. Where
    `strata_are_units`, they have become the clusters.
    """

    deployed: np.ndarray
    weights: np.ndarray
    terms: np.ndarray
    sources: tuple[str, ...] = ()
    clusters: np.ndarray | None = None
    names: np.ndarray | None = None
    periods: Periods | None = None
    starts: np.ndarray | None = None
    season: int | None = None
    strata: np.ndarray | None = None
    counts: bool = False
    is_within: bool = False
    strata_are_units: bool = False
    is_flexible: bool = False

    @property
    def design(self) -> str:
        """Parallel, staggered or series."""
        if self.periods is None:
            return "parallel"
        return "series" if self.clusters is None else "staggered"

    def rows(self, keep: np.ndarray) -> RolloutStudy:
        """These rows alone, as a mask or as row numbers. Clusters and periods keep their places and starts."""
        if keep.dtype == bool and keep.all():
            return self
        return replace(
            self,
            deployed=self.deployed[keep],
            weights=self.weights[keep],
            terms=self.terms[keep],
            clusters=None if self.clusters is None else self.clusters[keep],
            strata=None if self.strata is None else self.strata[keep],
            periods=None if self.periods is None else replace(self.periods, codes=self.periods.codes[keep]),
        )

    def in_both_arms(self, rows: np.ndarray) -> np.ndarray:
        """For each row, whether its stratum has some of these rows with the model, and some without."""
        if self.strata is None:
            return np.ones(len(rows), bool)
        with_model, without = (np.bincount(self.strata, rows & arm) > 0 for arm in (self.deployed, ~self.deployed))
        return np.asarray((with_model & without)[self.strata])

    def unadjusted(self) -> RolloutStudy:
        """Without its covariates. The strata stay, since they are part of the design."""
        kept = [source == STRATA for source in self.sources]
        return replace(self, terms=self.terms[:, kept], sources=(STRATA,) * sum(kept))

    @cached_property
    def since(self) -> np.ndarray | None:
        """For each cell, the steps since its cluster got the model: 0 in the first period, and negative before."""
        if self.periods is None or self.starts is None:
            return None
        return np.asarray(self.periods.steps - self.starts[:, None])

    @cached_property
    def cells(self) -> Cells:
        """The rows pooled by independent unit, and by period or arm."""
        if self.periods is not None and self.since is not None:
            places = self._lines * len(self.periods.steps) + self.periods.codes
            deployed = self.since >= 0
        elif self.clusters is not None and self.names is not None:
            places = 2 * self.clusters + self.deployed
            deployed = np.tile([False, True], (len(self.names), 1))
        else:
            places = np.arange(len(self.deployed))
            deployed = self.deployed[:, None]
        by_period = self.design == "staggered"
        return Cells(places, self.weights, deployed, self.terms, by_period or self.is_within, by_period)

    def dated(self) -> tuple[RolloutStudy, np.ndarray]:
        """The study with its `starts`, and the rows of each first period in which only some had the model."""
        assert self.periods is not None
        shape = (1 if self.names is None else len(self.names), len(self.periods.steps))
        self.check_size()
        places = self._lines * shape[1] + self.periods.codes
        has = np.zeros((2, *shape), bool)
        has.reshape(2, -1)[self.deployed.astype(np.intp), places] = True
        without, with_model = has
        starts = np.where(with_model.any(axis=1), self.periods.steps[with_model.argmax(axis=1)], NEVER)
        self._refuse_switching_off(without & (self.periods.steps > starts[:, None]), starts)
        return replace(self, starts=starts), (without & with_model).ravel()[places]

    def label_of(self, step: int) -> str:
        """The label of the period at this step."""
        assert self.periods is not None
        return str(self.periods.labels[np.searchsorted(self.periods.steps, step)])

    @property
    def _lines(self) -> np.ndarray:
        return np.zeros(len(self.deployed), np.intp) if self.clusters is None else self.clusters

    def check_size(self) -> None:
        """Refuse a grid of clusters and periods that would not fit in memory."""
        if self.periods is None:
            return
        clusters = 1 if self.names is None else len(self.names)
        periods = len(self.periods.steps)
        if clusters * periods * (1 + len(self.sources)) > MOST_CELLS or min(clusters, periods) > LONGEST_SHORT_SIDE:
            raise InputError(
                f"{clusters:,} clusters in {periods:,} periods, with {len(self.sources)} terms to adjust for, are too "
                "many to compare. Group the periods into weeks or months."
            )

    def _refuse_switching_off(self, is_off: np.ndarray, starts: np.ndarray) -> None:
        assert self.periods is not None
        lines = np.flatnonzero(is_off.any(axis=1))
        if not len(lines):
            return
        first = lines[0]
        when = (
            f"has the model in {self.label_of(starts[first])!r}, but has rows without it in "
            f"{self.periods.labels[is_off[first].argmax()]!r}"
        )
        advice = (
            "The model must stay on once it is on, since its effect may linger. Leave out the later rows, or, if the "
            "model was given person by person, pass the periods as `strata` in place of `period`."
        )
        if self.names is None:
            raise InputError(
                f"The series switches back off: it {when}. {advice} If the rows come from several sites, name them "
                "with `cluster`."
            )
        others = f" So do {quoted(self.names[lines[1:]], 5)}." if len(lines) > 1 else ""
        raise InputError(f"Cluster {self.names[first]!r} switches back off: it {when}.{others} {advice}")
