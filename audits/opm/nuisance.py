"""What the estimator needs beside the data: chances of treatment, of dropout and of censoring, and predictions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from audits.inference.survival import KaplanMeier
from audits.opm.censoring import Censoring
from audits.opm.encoding import Encoded
from audits.opm.learners import Learner, Model, repeated
from audits.opm.study import Study
from audits.opm.support import Kind
from scm.errors import InputError

LEAST_CHANCE = 0.01
"""A fitted chance is kept above this, or above a tenth of the share over everyone if that is less."""
FEWEST_TO_FIT = 5


@dataclass(frozen=True, eq=False)
class Fit:
    """For each row, the chance of treatment, and how many people it stands for given dropout and given censoring.

    `predictions` has the expected outcome untreated, then treated. `completed` stands in for a censored outcome.
    """

    propensity: np.ndarray
    for_dropouts: np.ndarray
    for_censored: np.ndarray
    predictions: np.ndarray | None = None
    completed: np.ndarray | None = None

    @classmethod
    def of_trial(cls, study: Study) -> Fit:
        """With nothing fitted: dropout and censoring are taken to be at random within each arm."""
        propensity = study.chance
        if propensity is None:
            propensity = np.full(len(study), study.treatment.mean())
        for_censored = np.ones(len(study))
        follow_up = study.outcome.follow_up
        if follow_up is not None:
            for arm, chances in ((study.treatment, propensity), (~study.treatment, 1 - propensity)):
                weights = (arm & ~study.outcome.missing) / chances
                curve = KaplanMeier.fit(follow_up.steps, follow_up.censored, study.outcome.recorded, weights)
                for_censored[arm] = curve.inverse_chances(follow_up.steps, follow_up.censored)[arm]
        return cls(propensity, np.ones(len(study)), for_censored)

    @classmethod
    def mean_of(cls, fits: Sequence[Fit]) -> Fit:
        """The average over repeats. No row's values come from a model that saw it, so this is cross-fitted too."""

        def mean(arrays: Sequence[np.ndarray | None]) -> np.ndarray:
            return np.asarray(np.mean([each for each in arrays if each is not None], axis=0))

        return cls(
            mean([fit.propensity for fit in fits]),
            mean([fit.for_dropouts for fit in fits]),
            mean([fit.for_censored for fit in fits]),
            None if fits[0].predictions is None else mean([fit.predictions for fit in fits]),
            None if fits[0].completed is None else mean([fit.completed for fit in fits]),
        )


@dataclass(frozen=True)
class Models:
    """A user's own models. Each that is None is a regression."""

    outcome: Model | None = None
    propensity: Model | None = None
    dropout: Model | None = None
    censoring: Model | None = None


@dataclass(frozen=True, eq=False)
class CrossFitter:
    """Fits a study's models on all folds but one, and predicts for that one."""

    study: Study
    baseline: Encoded | None
    kinds: Sequence[Kind]
    models: Models
    seed: int

    def fit(self, folds: np.ndarray) -> Fit:
        study = self.study
        if not study.adjusted:
            return self._unfitted
        propensity = self._unfitted.propensity
        if study.observational:
            propensity = self._propensity(folds)
        fit = Fit(propensity, self._for_dropouts(folds), np.ones(len(study)), np.zeros((2, len(study))))
        if study.outcome.follow_up is not None:
            fit = replace(fit, completed=np.zeros(len(study)))
        for arm in (False, True):
            self._fill_arm(fit, arm, folds)
        return fit

    def scores(self, folds: np.ndarray) -> np.ndarray:
        """Each row's expected outcome without the policy, from a model fitted on the other folds' historic rows.

        Rows of the other arm are scored in just the same way, so that a score does not betray its row's arm.
        """
        study = self.study
        outcome = study.outcome
        weights = self._unfitted.for_censored
        usable = (study.treatment == study.usual) & ~outcome.missing & (weights > 0)
        _check_enough(outcome.values[usable], numeric=outcome.numeric)
        score = np.empty(len(study))
        for fold in np.unique(folds):
            held = np.flatnonzero(folds == fold)
            train = repeated(np.flatnonzero(usable & (folds != fold)), weights)
            score[held] = self._scorer.predict(outcome.recorded, train, held, numeric=outcome.numeric)
        return score

    @cached_property
    def _unfitted(self) -> Fit:
        return Fit.of_trial(self.study)

    @cached_property
    def _scorer(self) -> Learner:
        return Learner(Encoded.of(self.study.features))

    @cached_property
    def _learners(self) -> dict[str, Learner]:
        assert self.baseline is not None
        study = self.study
        outcome = study.outcome
        arms = (study.treatment & ~outcome.missing, ~study.treatment & ~outcome.missing)
        counts = [np.count_nonzero(arm) for arm in arms]
        if not outcome.numeric:
            counts = [np.count_nonzero(arm & (outcome.values == value)) for arm in arms for value in (0, 1)]
        censored = 0 if outcome.follow_up is None else np.count_nonzero(outcome.follow_up.censored)
        roles = {
            "outcome": (self.models.outcome, min(counts)),
            "propensity": (self.models.propensity, min(study.treatment.sum(), (~study.treatment).sum())),
            "dropout": (self.models.dropout, outcome.missing.sum() // 2),
            "censoring": (self.models.censoring, censored // 2),
        }
        learners = {}
        for role, (model, informative) in roles.items():
            learners[role] = Learner(self.baseline, int(informative), model, f"{role}_model", self.seed)
        return learners

    def _chances(self, role: str, happened: np.ndarray, rows: np.ndarray, folds: np.ndarray) -> np.ndarray:
        """For the `rows`, the chance of `happened`, kept away from 0 and 1. The other rows get their own value."""
        chances = happened.astype(float)
        if not rows.any():
            return chances
        for fold in range(folds.max() + 1):
            held = np.flatnonzero(rows & (folds == fold))
            if len(held):
                train = np.flatnonzero(rows & (folds != fold))
                chances[held] = self._learners[role].predict(happened, train, held)
        share = float(happened[rows].mean())
        least = min(LEAST_CHANCE, share / 10)
        most = 1 - min(LEAST_CHANCE, (1 - share) / 10)
        chances[rows] = np.clip(chances[rows], least, most)
        return chances

    def _propensity(self, folds: np.ndarray) -> np.ndarray:
        could_have_either = self.study.everyone.copy()
        for kind in self.kinds:
            could_have_either &= ~kind.rows
        return self._chances("propensity", self.study.treatment, could_have_either, folds)

    def _for_dropouts(self, folds: np.ndarray) -> np.ndarray:
        known = ~self.study.outcome.missing
        inverse = np.ones(len(known))
        for arm in (self.study.treatment, ~self.study.treatment):
            if not known[arm].all():
                inverse[arm] = 1 / self._chances("dropout", known, arm, folds)[arm]
        return inverse

    def _fill_arm(self, fit: Fit, arm: bool, folds: np.ndarray) -> None:
        """Write the arm's predictions for everyone into `fit`, and what its own rows need for censoring."""
        assert fit.predictions is not None
        study = self.study
        outcome = study.outcome
        learner = self._learners["outcome"]
        usable = (study.treatment == arm) & ~outcome.missing
        predictions = fit.predictions[int(arm)]
        levels = np.zeros(folds.max() + 1)
        for fold in range(len(levels)):
            is_held = folds == fold
            train = np.flatnonzero(usable & ~is_held)
            shown = train
            censoring = None
            if outcome.follow_up is not None:
                censoring = Censoring.fit(outcome.follow_up, self._learners["censoring"], train, np.flatnonzero(usable))
                weights = np.zeros(len(study))
                weights[train] = censoring.inverse_chances(train)
                shown = repeated(train, weights)
            if study.clusters is None:
                held = np.flatnonzero(is_held)
                predictions[held] = learner.predict(outcome.recorded, shown, held, numeric=outcome.numeric)
            else:
                for_all = learner.predict(outcome.recorded, shown, np.arange(len(study)), numeric=outcome.numeric)
                predictions[is_held] = for_all[is_held]
                levels[fold] = for_all.mean()
            if censoring is not None and fit.completed is not None:
                own = np.flatnonzero(usable & is_held)
                fit.for_censored[own] = censoring.inverse_chances(own)
                fit.completed[own] = censoring.values(own, outcome.recorded, predictions[own], train)
        # Leaving a cluster out moves the model's level away from it, which would count the cluster's luck twice.
        predictions -= (levels - levels.mean())[folds]


def _check_enough(values: np.ndarray, *, numeric: bool) -> None:
    if numeric:
        enough = len(values) >= 2 * FEWEST_TO_FIT
        has = f"{len(values):,} rows with an outcome, and a model needs at least {2 * FEWEST_TO_FIT}"
    else:
        ones = int(values.sum())
        zeros = len(values) - ones
        enough = min(ones, zeros) >= FEWEST_TO_FIT
        has = f"{ones:,} rows with outcome 1 and {zeros:,} with outcome 0, and a model needs {FEWEST_TO_FIT} of each"
    if not enough:
        raise InputError(f"The historic arm has {has}. Give a ready score with `score`.")
