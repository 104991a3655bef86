"""What a study says about replacing the usual treatment of some of its people, as a value for each row.

A group's mean outcome under a treatment is its mean prediction, corrected by the weighted residuals of the rows that
had that treatment. With no predictions this is a weighted mean, and under censoring the Kaplan-Meier risk.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from audits.inference import rates
from audits.inference.rates import at_least_as_wide, clipped
from audits.opm.estimation import weighted
from audits.opm.estimation.accuracy import Population, Scores
from audits.opm.estimation.contrasts import Total, mean_of, weighted_total
from audits.opm.estimation.fit import Fit, FittedStudy
from audits.opm.estimation.support import Kind
from audits.opm.estimation.survival import KaplanMeier
from audits.opm.outcome import Outcome
from audits.opm.study import TreatmentStudy
from scm.estimate import Estimate

WEAK_OVERLAP = 0.05
"""Nothing is called beneficial or certified where overlap is weak for more than this share of those who change."""


@dataclass(frozen=True, eq=False)
class Side:
    """The `target` rows under one treatment each, and the `weights` of the rows that stand for them.

    No record shows that treatment for people like the `unsupported` ones.
    """

    estimator: Estimator
    target: np.ndarray
    arm: np.ndarray
    weights: np.ndarray
    unsupported: np.ndarray

    @property
    def study(self) -> TreatmentStudy:
        return self.estimator.study

    @property
    def fit(self) -> Fit:
        return self.estimator.fit

    @cached_property
    def total(self) -> Total:
        """The sum of the target's outcomes."""
        outcome = self.study.outcome
        values = self._values()
        predictions: np.ndarray | float = 0.0
        if self.fit.predictions is not None:
            predictions = np.where(self.arm, self.fit.predictions[1], self.fit.predictions[0])
        total = None
        if values is not None:
            shown = self.target & ~self.unsupported
            total = weighted_total(shown, self.weights, values, self.study.design, predictions, self.estimator.skew)
        if total is None:
            return Total.unknown(self.target, outcome.span)
        if self.unsupported.any():
            return total + Total.unknown(self.unsupported, outcome.span)
        return total

    @cached_property
    def is_counted(self) -> bool:
        return self.study.is_counted and not self.unsupported.any()

    def counted(self, level: float) -> Estimate:
        """The weighted rate of a binary outcome, as if each row were a person drawn on their own."""
        return weighted.rate(*self._counted_rows, level)

    def is_thin(self, fewest: int = rates.FEW_EVENTS) -> bool:
        """Whether there are too few events, or too few people without one, to trust their own variance."""
        return not self.study.outcome.numeric and rates.is_thin(self._rate, fewest)

    def mean(self, level: float) -> Estimate:
        if self.is_counted:
            return self.counted(level)
        estimate = mean_of(self.total, self.target, self.study.design, level)
        if self.is_thin():
            estimate = at_least_as_wide(estimate, self.counted(level))
        return within_span(estimate, self.study.outcome)

    @cached_property
    def _rate(self) -> Estimate:
        return self.counted(0.95)

    @cached_property
    def _counted_rows(self) -> tuple[np.ndarray, np.ndarray]:
        rows = np.flatnonzero(self.weights > 0)
        return self.study.outcome.recorded[rows], self.weights[rows] * self.fit.for_censored[rows]

    def _values(self) -> np.ndarray | None:
        """Each row's outcome, or what stands in for it under censoring. None if nobody is followed for long enough."""
        outcome = self.study.outcome
        follow_up = outcome.follow_up
        if follow_up is None:
            return outcome.recorded
        if not follow_up.shows_horizon(self.weights > 0):
            return None
        if self.fit.completed is not None:
            return self.fit.completed
        curve = KaplanMeier.fit(follow_up.steps, follow_up.censored, outcome.recorded, self.weights)
        return curve.values(follow_up.steps, follow_up.censored, outcome.recorded)


@dataclass(frozen=True, eq=False)
class BeforeAndAfter:
    """The people whose treatment changes, before and after."""

    before: Side
    after: Side

    @cached_property
    def size(self) -> int:
        return int(np.count_nonzero(self.before.target))

    @cached_property
    def total(self) -> Total:
        """The sum of their changes in outcome."""
        if not self.size:
            return Total(np.zeros(len(self.before.target)))
        return self.after.total - self.before.total

    @property
    def is_identified(self) -> bool:
        return not (self.before.unsupported.any() or self.after.unsupported.any())

    @property
    def is_counted(self) -> bool:
        return self.before.is_counted and self.after.is_counted

    def change(self, level: float, among: np.ndarray | None = None) -> Estimate:
        """The mean change over everyone, or `among` some rows that include these. The others add exactly 0."""
        if among is None:
            among = self.before.study.everyone
        n = int(np.count_nonzero(among))
        if not self.size:
            return Estimate(0.0, 0.0, 0.0, 0.0, n, level)
        if self.is_counted:
            return weighted.times_share(self._counted(level), self.size, n)
        estimate = mean_of(self.total, among, self.before.study.design, level)
        if self.before.is_thin() or self.after.is_thin():
            estimate = at_least_as_wide(estimate, weighted.times_share(self._counted(level), self.size, n))
        return estimate if self.before.study.outcome.numeric else clipped(estimate, -1, 1)

    def own_change(self, level: float) -> Estimate | None:
        """The mean change among these people alone. None if there are none."""
        if not self.size:
            return None
        if self.is_counted:
            return self._counted(level)
        return self.change(level, self.before.target)

    def _counted(self, level: float) -> Estimate:
        return rates.difference(self.after.counted(level), self.before.counted(level))


@dataclass(frozen=True, eq=False)
class Estimator(FittedStudy):
    """Compares treatments in a fitted study. Throughout, `new` marks the rows that the new policy treats."""

    kinds: Sequence[Kind] = ()

    def compare(self, new: np.ndarray, within: np.ndarray | None = None) -> BeforeAndAfter:
        """Those whose treatment changes, among all rows or `within` some that baseline columns mark out."""
        study = self.study
        if within is None:
            within = study.everyone
        moved = within & (new != study.usual)
        if not study.as_given:
            return BeforeAndAfter(self.as_usual(moved), self._under(new, moved))
        # Those who had the new treatment stand for those like them who did not, by the odds of not having had it.
        lacking = self.lacking(new)
        weights = (within & ~moved & ~lacking) * (self.weights - self.own_weights)
        return BeforeAndAfter(self.as_usual(moved), Side(self, moved, new, weights, moved & lacking))

    def as_usual(self, target: np.ndarray) -> Side:
        """These rows without the policy."""
        study = self.study
        if study.as_given:
            return Side(self, target, study.usual, target * self.own_weights, ~study.everyone)
        return self._under(study.usual, target)

    def standing_for(self, arm: np.ndarray) -> np.ndarray:
        """The weights by which the rows that had these treatments stand for everyone under them."""
        return self._under(arm, self.study.everyone).weights

    def filled(self, new: np.ndarray, before: float, after: float) -> Estimator:
        """With the missing outcomes set to `before` in rows that show the old treatment, and to `after` elsewhere."""
        outcome = self.study.outcome
        if not outcome.missing.any():
            return self
        filling = np.where(self.study.treatment == new, after, before)
        fit = replace(self.fit, for_dropouts=np.ones(len(new)))
        if fit.completed is not None:
            fit = replace(fit, completed=np.where(outcome.missing, filling, fit.completed))
        outcome = replace(outcome, values=np.where(outcome.missing, filling, outcome.values))
        return Estimator(replace(self.study, outcome=outcome), fit, self.kinds)

    def reversed(self) -> Estimator:
        """With 1 minus the outcome in place of the outcome."""
        outcome = replace(self.study.outcome, values=1 - self.study.outcome.values)
        fit = self.fit
        if fit.predictions is not None:
            fit = replace(fit, predictions=1 - fit.predictions)
        if fit.completed is not None:
            fit = replace(fit, completed=1 - fit.completed)
        return Estimator(replace(self.study, outcome=outcome), fit, self.kinds)

    def of_competing(self, *, with_event: bool) -> Estimator:
        """With competing events in place of the event, or together with it."""
        outcome = self.study.outcome
        assert outcome.follow_up is not None
        outcome = replace(outcome, values=with_event * outcome.values + outcome.follow_up.competing)
        fit = self.fit
        if fit.predictions is not None and fit.competing_predictions is not None:
            fit = replace(fit, predictions=with_event * fit.predictions + fit.competing_predictions)
        if fit.completed is not None and fit.competing_completed is not None:
            fit = replace(fit, completed=with_event * fit.completed + fit.competing_completed)
        return Estimator(replace(self.study, outcome=outcome), fit, self.kinds)

    def population(self, scores: Scores, level: float) -> Population | None:
        """Everyone without the policy, whatever it is. None if no row shows some of them."""
        side = self.as_usual(self.study.everyone)
        return self._population(scores, side.weights, side.unsupported, level)

    def world(self, scores: Scores, change: BeforeAndAfter, level: float, *, deployed: bool) -> Population | None:
        """Everyone before or after, with those who change at their share of the study. None if no row shows some."""
        study = self.study
        if not change.size or (study.as_given and not deployed):
            return self.population(scores, level)
        arm = change.after.arm if deployed else study.usual
        side = self._under(arm, study.everyone)
        thin = change.before.is_thin(rates.EXACT_BELOW) or change.after.is_thin(rates.EXACT_BELOW)
        strata = None if study.as_given else change.before.target.astype(np.intp)
        return self._population(scores, side.weights, side.unsupported, level, strata, thin=thin)

    def _population(
        self,
        scores: Scores,
        weights: np.ndarray,
        unsupported: np.ndarray,
        level: float,
        strata: np.ndarray | None = None,
        *,
        thin: bool = False,
    ) -> Population | None:
        weights = weights * self.fit.for_censored
        if unsupported.any() or not weights.any():
            return None
        if strata is None:
            weights /= weights.sum()
        else:
            mass = np.bincount(strata, weights)
            shares = np.bincount(strata) / len(strata)
            if ((mass == 0) & (shares > 0)).any():
                return None
            weights *= (shares / np.where(mass > 0, mass, 1))[strata]
        return Population(scores, self.study.outcome.recorded, weights, level, strata, thin, self.study.design)

    def _under(self, arm: np.ndarray, target: np.ndarray) -> Side:
        lacking = self.lacking(arm)
        weights = (target & (self.study.treatment == arm) & ~lacking) * self.weights
        return Side(self, target, arm, weights, target & lacking)

    def lacking(self, arm: np.ndarray) -> np.ndarray:
        """The rows whose kind never had the treatment that `arm` gives them."""
        lacking = np.zeros(len(arm), bool)
        for kind in self.kinds:
            lacking |= kind.rows & (arm == kind.arm)
        return lacking


def within_span(estimate: Estimate, outcome: Outcome) -> Estimate:
    """A mean outcome, kept between 0 and 1 unless the outcome is a number."""
    return estimate if outcome.numeric else clipped(estimate, 0, 1)
