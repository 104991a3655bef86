"""A randomised trial, and what it says about replacing the historic treatment of some of its rows."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from audits.inference import rates
from audits.opm.accuracy import Population, Scores
from scm.estimate import Estimate


@dataclass(frozen=True, eq=False)
class Trial:
    """`historic` marks the rows that were randomised to what the historic policy gives them, which is `usual`.

    `propensity` is each row's chance of treatment, and `outcome` is NaN where missing. Throughout, `changed` marks
    the rows whose treatment the new policy changes: the historic arm shows them before, and the other arm after.
    """

    treatment: np.ndarray
    usual: np.ndarray
    outcome: np.ndarray
    propensity: np.ndarray
    scores: Scores
    level: float

    @cached_property
    def historic(self) -> np.ndarray:
        return self.treatment == self.usual

    @cached_property
    def missing(self) -> np.ndarray:
        return np.isnan(self.outcome)

    @cached_property
    def _ones(self) -> np.ndarray:
        return np.nan_to_num(self.outcome)

    @cached_property
    def _weights(self) -> np.ndarray:
        return ~self.missing / np.where(self.treatment, self.propensity, 1 - self.propensity)

    def rows(self, keep: np.ndarray) -> Trial:
        columns: dict[str, Any] = {
            name: getattr(self, name)[keep] for name in ("treatment", "usual", "outcome", "propensity")
        }
        return replace(self, scores=Scores(self.scores.values[keep]), **columns)

    def filled(self, historic: int, other: int) -> Trial:
        """With each arm's missing outcomes set to that value."""
        return replace(self, outcome=np.where(self.missing, np.where(self.historic, historic, other), self.outcome))

    def arms(self, changed: np.ndarray) -> tuple[Estimate, Estimate]:
        """P(Y = 1) among the changed, before and after."""
        before, after = (
            rates.rate(self._ones[rows], self._weights[rows], self.level)
            for rows in (np.flatnonzero(changed & self.historic), np.flatnonzero(changed & ~self.historic))
        )
        return before, after

    def change(self, changed: np.ndarray) -> Estimate:
        """The change in P(Y = 1) over everyone. Nothing changes for the other rows, so they add no noise."""
        before, after = self.arms(changed)
        return rates.times_share(rates.difference(after, before), int(changed.sum()), len(changed))

    @cached_property
    def historic_arm(self) -> Population:
        """The world before deployment, whatever the new policy."""
        weights = self._weights * self.historic
        return Population(self.scores, self._ones, weights / weights.sum(), self.level)

    def world(self, changed: np.ndarray, *, deployed: bool) -> Population | None:
        """Everyone before or after, with the changed at their share of the whole trial. None if no row shows some."""
        if not changed.any():
            return self.historic_arm
        weights, strata = self._weights * (self.historic ^ (changed & deployed)), changed.astype(np.intp)
        mass, shares = np.bincount(strata, weights), np.bincount(strata) / len(strata)
        if ((mass == 0) & (shares > 0)).any():
            return None
        weights *= (shares / np.where(mass > 0, mass, 1))[strata]
        thin = any(rates.is_thin(arm, rates.EXACT_BELOW) for arm in self.arms(changed))
        return Population(self.scores, self._ones, weights, self.level, strata, thin)

    def imbalance(self) -> tuple[float, float]:
        """By how many standard errors treatment departs from its propensity: overall, and along the score."""
        surprise, variance = self.treatment - self.propensity, self.propensity * (1 - self.propensity)
        overall, along = (
            abs(float(surprise @ each)) / max(float(np.sqrt(variance @ each**2)), 1e-300)
            for each in (np.ones(len(surprise)), self.scores.ranks - self.scores.ranks.mean())
        )
        return overall, along
