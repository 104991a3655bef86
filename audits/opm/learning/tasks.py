"""What a model has to learn, and the folds that keep the rows it learns from apart from those it predicts."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from audits.opm.learning.regression import Columns, Family, counts_for, fit_weights, weighed
from audits.opm.study import TreatmentStudy

FOLDS = 5
SEARCH_ROWS = 50_000
"""A model's terms and its kind are chosen on this many rows at most. It is then fitted on all."""

Fitted: TypeAlias = Callable[[np.ndarray], np.ndarray]
"""A fitted model, which gives its index for some row numbers."""
Method: TypeAlias = Callable[[np.ndarray], Fitted]
"""A way to fit a model, on some row numbers."""


@dataclass(frozen=True, eq=False)
class Task:
    """Learn the mean of `target` from the row numbers `rows`. The `offset` is a known part of each row's index.

    With sampling `weights`, one for each row of the study, it is the mean in the population that the rows stand for.
    """

    family: Family
    target: np.ndarray
    rows: np.ndarray
    offset: np.ndarray
    weights: np.ndarray | None = None

    @classmethod
    def of(cls, family: Family, target: np.ndarray, rows: np.ndarray, weights: np.ndarray | None = None) -> Task:
        """With no offset, from a mask of the rows."""
        return cls(family, target.astype(float), np.flatnonzero(rows), np.zeros(len(target)), weights)

    @cached_property
    def sample(self) -> Task:
        """The same, with evenly spaced rows if there are more than `SEARCH_ROWS`."""
        if len(self.rows) <= SEARCH_ROWS:
            return self
        return replace(self, rows=self.rows[np.linspace(0, len(self.rows) - 1, SEARCH_ROWS).astype(int)])

    def varies(self, rows: np.ndarray) -> bool:
        """Whether these rows have anything to teach."""
        return bool(len(rows) and np.ptp(self.target[rows]) > 0)

    def weights_of(self, rows: np.ndarray) -> np.ndarray | None:
        """The sampling weights of these row numbers, or None if all are equal."""
        return None if self.weights is None else self.weights[rows]

    def counts(self, rows: np.ndarray) -> np.ndarray | None:
        """The same, on the scale at which a model that is fitted on these rows may take them for counts."""
        if self.weights is None:
            return None
        return counts_for(self.family, self.target[rows], self.offset[rows], self.weights[rows])

    def coefficients(self, columns: Columns, rows: np.ndarray, start: np.ndarray | None = None) -> np.ndarray:
        """Of a regression on these row numbers, whose `columns` have those rows alone."""
        return fit_weights(self.family, columns, self.target[rows], self.offset[rows], start, self.weights_of(rows))

    def fit(self, method: Method, train: np.ndarray) -> Fitted:
        """The method's model, or a constant where the rows `train` all agree."""
        if self.varies(train):
            return method(train)
        index = self.family.link(self.target[train[0]] if len(train) else np.zeros(()))
        return lambda rows: np.full(len(rows), index)

    def cross_fit(self, method: Method, folds: np.ndarray, needed: np.ndarray, *, level: bool = False) -> np.ndarray:
        """For the row numbers `needed`, the index from a model fitted on the other folds. It is 0 elsewhere.

        Leaving a cluster out moves a model's level away from that cluster, which would count its luck twice. With
        `level`, every fold's model is therefore shifted to the same mean index over the needed rows.
        """
        index = np.zeros(len(folds))
        levels = np.full(FOLDS, np.nan)
        for fold in range(FOLDS):
            is_held = folds[needed] == fold
            if not is_held.any():
                continue
            model = self.fit(method, self.rows[folds[self.rows] != fold])
            if level:
                for_all = model(needed)
                index[needed[is_held]] = for_all[is_held]
                levels[fold] = np.average(for_all, weights=self.weights_of(needed))
            else:
                index[needed[is_held]] = model(needed[is_held])
        if level:
            index[needed] -= (levels - np.nanmean(levels))[folds[needed]]
        return index

    def losses(self, index: np.ndarray) -> np.ndarray:
        """How badly this index, given for every row of the study, fits each of the task's rows, times its weight."""
        losses = self.family.loss(self.target[self.rows], (self.offset + index)[self.rows])
        return weighed(losses, self.weights_of(self.rows))


def assign_folds(study: TreatmentStudy, rng: np.random.Generator) -> np.ndarray:
    """A fold for every row, dealt evenly within each arm and binary outcome.

    A cluster stays in one fold, unless a column that is adjusted for marks it out. The rows of a label are spread
    over the folds where labels are many, since each label's effect is learnt from its own rows.
    """
    if study.holds_clusters_out:
        assert study.clusters is not None
        kinds = np.round(2 * study.shares_treated)
        if study.finest_labels is not None:
            kinds[study.clusters] = study.finest_labels
        return np.asarray(_deal(kinds, rng)[study.clusters])
    if study.finest_labels is not None:
        return _deal(study.finest_labels, rng)
    kinds = 4 * study.treatment + 2 * study.outcome.missing
    if not study.outcome.numeric:
        kinds += study.outcome.values == 1
    return _deal(kinds.astype(np.int8), rng)


def _deal(kinds: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    shuffled = rng.permutation(len(kinds))
    order = shuffled[np.argsort(kinds[shuffled], kind="stable")]
    folds = np.empty(len(kinds), np.int8)
    folds[order] = np.arange(len(kinds)) % FOLDS
    return folds
