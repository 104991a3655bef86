"""What the estimator needs beside the data: chances of treatment, of dropout and of censoring, and predictions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from audits.opm.estimation.survival import KaplanMeier
from audits.opm.study import TreatmentStudy


@dataclass(frozen=True, eq=False)
class Fit:
    """For each row, the chance of treatment, and how many people it stands for given dropout and given censoring.

    `predictions` has the expected outcome untreated, then treated. `completed` stands in for a censored outcome. The
    `competing_` arrays are the same for competing events. `followed` is the chance of being followed to the horizon.
    """

    propensity: np.ndarray
    for_dropouts: np.ndarray
    for_censored: np.ndarray
    predictions: np.ndarray | None = None
    completed: np.ndarray | None = None
    competing_predictions: np.ndarray | None = None
    competing_completed: np.ndarray | None = None
    followed: np.ndarray | None = None

    @classmethod
    def of_trial(cls, study: TreatmentStudy) -> Fit:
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
        present = [each.name for each in fields(cls) if getattr(fits[0], each.name) is not None]
        return cls(**{name: np.mean([getattr(fit, name) for fit in fits], axis=0) for name in present})
