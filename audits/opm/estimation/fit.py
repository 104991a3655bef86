"""What the estimator needs beside the data: chances of treatment, of dropout and of censoring, and predictions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from audits.opm.estimation.skew import Skew
from audits.opm.estimation.survival import KaplanMeier
from audits.opm.study import TreatmentStudy

RARE = 0.025
"""Overlap is weak where the chance of a treatment is below this, and below a fifth of its share over everyone."""
SELDOM_STUDIED = 20
"""Overlap with a target is weak where a kind of person is this many times as common there as in the study."""


@dataclass(frozen=True, eq=False)
class Fit:
    """For each row, the chance of treatment, and how many people it stands for given dropout and given censoring.

    `predictions` has the expected outcome untreated, then treated. `completed` stands in for a censored outcome. The
    `competing_` arrays are the same for competing events. `followed` is the chance of being followed to the horizon.
    `for_target` is how much more common people like each row are in the target than in the study.
    """

    propensity: np.ndarray
    for_dropouts: np.ndarray
    for_censored: np.ndarray
    predictions: np.ndarray | None = None
    completed: np.ndarray | None = None
    competing_predictions: np.ndarray | None = None
    competing_completed: np.ndarray | None = None
    followed: np.ndarray | None = None
    for_target: np.ndarray | None = None

    @classmethod
    def of_trial(cls, study: TreatmentStudy) -> Fit:
        """With nothing fitted: dropout and censoring are taken to be at random within each arm."""
        propensity = study.chance
        if propensity is None:
            propensity = np.full(len(study), study.share(study.treatment, study.studied))
        for_censored = np.ones(len(study))
        follow_up = study.outcome.follow_up
        if follow_up is not None:
            for arm, chances in ((study.treatment, propensity), (~study.treatment, 1 - propensity)):
                weights = study.design.weighed((arm & ~study.outcome.missing) / chances)
                curve = KaplanMeier.fit(follow_up.steps, follow_up.censored, study.outcome.recorded, weights)
                for_censored[arm] = curve.inverse_chances(follow_up.steps, follow_up.censored)[arm]
        return cls(propensity, np.ones(len(study)), for_censored)

    @classmethod
    def mean_of(cls, fits: Sequence[Fit]) -> Fit:
        """The average over repeats. No row's values come from a model that saw it, so this is cross-fitted too."""
        present = [each.name for each in fields(cls) if getattr(fits[0], each.name) is not None]
        return cls(**{name: np.mean([getattr(fit, name) for fit in fits], axis=0) for name in present})

    def without_target(self, studied: np.ndarray) -> Fit:
        """For the `studied` rows alone, standing for the people whom they were drawn from."""
        own = {name: None if each is None else each[..., studied] for name, each in vars(self).items()}
        return Fit(**own | {"for_target": None})  # type: ignore[arg-type]


@dataclass(frozen=True, eq=False)
class FittedStudy:
    """A study with its fitted models: what they predict of each row, and how many people it stands for."""

    study: TreatmentStudy
    fit: Fit

    @cached_property
    def own_predictions(self) -> np.ndarray | float:
        """Each row's predicted outcome under the treatment that it had."""
        if self.fit.predictions is None:
            return 0.0
        return np.asarray(np.where(self.study.treatment, self.fit.predictions[1], self.fit.predictions[0]))

    @cached_property
    def skew(self) -> Skew:
        """A number's shape is that of its residuals. A binary outcome's follows from how rare it is."""
        study = self.study
        predictions = self.own_predictions if study.outcome.numeric else 0.0
        return Skew.of(study.outcome.values, predictions, study.treatment, study.design)

    def seldom_had(self, arm: np.ndarray) -> np.ndarray:
        """The rows whose like hardly ever had the treatment that `arm` gives them, though they could have."""
        chance = self.fit.propensity
        share = self.study.share(self.study.treatment, self.study.studied)
        seldom = np.where(arm, chance < min(RARE, share / 5), 1 - chance < min(RARE, (1 - share) / 5))
        return np.asarray(seldom & (chance > 0) & (chance < 1) & self.study.observational)

    def weakly_supported(self, new: np.ndarray) -> np.ndarray:
        """The people who change, and whose like hardly ever had one of the treatments that have to be estimated."""
        seldom = self.seldom_had(new)
        if not self.study.as_given:
            seldom |= self.seldom_had(~new)
        return np.asarray((seldom | self.seldom_studied) & self.moved(new) & self.study.people)

    @cached_property
    def seldom_studied(self) -> np.ndarray:
        """The target's people whose like are far rarer in the study."""
        if self.fit.for_target is None:
            return ~self.study.everyone
        return np.asarray(self.study.people & (self.fit.for_target > SELDOM_STUDIED))

    def moved(self, new: np.ndarray) -> np.ndarray:
        """The rows whose treatment changes. Where their usual care is only predicted, those whose treatment may."""
        study = self.study
        moved = new != study.usual
        if study.predicts_care:
            moved = np.where(study.people, (self._chance_of(~new) > 0) & ~study.keeps_given_care, moved)
        return np.asarray(moved)

    def usually_given(self, arm: np.ndarray, within: np.ndarray) -> np.ndarray:
        """How much each row counts among the people `within` whose usual care is `arm`.

        A target's people get care as their like did in the study. The study's rows correct that prediction by its
        weighted errors, which keeps the estimate doubly robust.
        """
        study = self.study
        had = study.usual == arm
        if not study.predicts_care:
            return np.asarray(within & had & study.people)
        chance = self._chance_of(arm)
        return np.asarray(within * (study.people * chance + self.carried * (had - chance)))

    def treated_share(self, new: np.ndarray, among: np.ndarray | None = None) -> float:
        """The share of the people, or of those `among` some rows, whom the policy treats."""
        study = self.study
        treated = new
        if study.predicts_care:
            treated = np.where(study.keeps_given_care, self.fit.propensity, new)
        return study.share(treated, None if among is None else among & study.people)

    def _chance_of(self, arm: np.ndarray) -> np.ndarray:
        return np.where(arm, self.fit.propensity, 1 - self.fit.propensity)

    @cached_property
    def carried(self) -> np.ndarray | float:
        """How many of the target's people each of the study's rows stands for, beside its sampling weight."""
        study = self.study
        if self.fit.for_target is None:
            return 1.0
        sizes = [study.design.weighed(rows).sum() for rows in (study.people, study.studied)]
        chances = _steadied(1 / (1 + self.fit.for_target * sizes[0] / sizes[1]))
        odds = study.studied * (1 / chances - 1)
        return np.asarray(odds * sizes[0] / max(study.design.weighed(odds).sum(), 1e-300))

    @cached_property
    def own_weights(self) -> np.ndarray:
        """How many people of its own arm each row stands for, given dropout, and beside its sampling weight."""
        weights = self.fit.for_dropouts.copy()
        for arm in (self.study.studied & self.study.treatment, self.study.studied & ~self.study.treatment):
            if np.ptp(weights[arm]):
                weights[arm] = 1 / _steadied(1 / weights[arm])
        return np.asarray(~self.study.outcome.missing * weights * self.carried)

    @cached_property
    def steady_chances(self) -> np.ndarray:
        """Each row's chance of no treatment and then of treatment. None is too low for the study to show."""
        return np.array([_steadied(1 - self.fit.propensity), _steadied(self.fit.propensity)])

    @cached_property
    def weights(self) -> np.ndarray:
        """How many people, of either arm, each row stands for."""
        treated = self.fit.propensity
        untreated, treated = self.steady_chances if self.study.observational else (1 - treated, treated)
        chances = np.where(self.study.treatment, treated, untreated)
        return np.asarray(self.own_weights / np.where(self.study.studied, chances, 1))


def _steadied(chances: np.ndarray) -> np.ndarray:
    """Fitted chances, of which the lowest few are raised so that no row stands for more people than are like it.

    A model can give an unusual person a far lower chance than the data can show. The k lowest are therefore raised to
    the first chance that is at least 1 / k.
    """
    low = np.sort(chances[(chances > 0) & (chances < np.median(chances))])
    floors = np.maximum(low, 1 / np.arange(1, len(low) + 1))
    floor = min(floors.min(), np.median(chances)) if len(low) else 0.0
    return np.where(chances > 0, np.maximum(chances, floor), 0.0)
