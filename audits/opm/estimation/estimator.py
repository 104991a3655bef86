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
    """Some people under one treatment each, and the `weights` of the rows that stand for them.

    `target` marks these people, and `members` says how much each row counts among them. The two differ only where
    usual care is predicted. No record shows that treatment for people like the `unsupported` ones.
    """

    estimator: Estimator
    target: np.ndarray
    arm: np.ndarray
    weights: np.ndarray
    unsupported: np.ndarray
    members: np.ndarray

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
            shown = self.members * ~self.unsupported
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
        estimate = mean_of(self.total, self.members, self.study.design, level)
        if self.is_thin():
            estimate = at_least_as_wide(estimate, self.counted(level))
        return within_span(estimate, self.study.outcome)

    def spread(self, estimate: Estimate, among: np.ndarray) -> Estimate:
        """What holds for these people, as a mean `among` some that include them."""
        study = self.study
        if study.weights is None and not study.predicts_care:
            return weighted.times_share(estimate, int(np.count_nonzero(self.target)), int(np.count_nonzero(among)))
        weights = study.design.weighed(np.maximum(among, 0) * study.people)
        share = study.design.weighed(self.members * study.people).sum() / weights.sum()
        worth = max(round(weighted.rows_worth(weights)), 1)
        return weighted.times_share(estimate, min(share, 1) * worth, worth)

    @cached_property
    def _rate(self) -> Estimate:
        return self.counted(0.95)

    @cached_property
    def _counted_rows(self) -> tuple[np.ndarray, np.ndarray]:
        rows = np.flatnonzero(self.weights > 0)
        weights = self.study.design.weighed(self.weights)[rows] * self.fit.for_censored[rows]
        return self.study.outcome.recorded[rows], weights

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
        weights = self.study.design.weighed(self.weights)
        curve = KaplanMeier.fit(follow_up.steps, follow_up.censored, outcome.recorded, weights)
        return curve.values(follow_up.steps, follow_up.censored, outcome.recorded)


@dataclass(frozen=True, eq=False)
class BeforeAndAfter:
    """The people whose treatment changes, before and after."""

    before: Side
    after: Side

    @cached_property
    def size(self) -> int:
        """How many they are. Where usual care is predicted, it is the number to expect."""
        side = self.before
        if side.study.predicts_care and side.target.any():
            return max(round(float(side.members @ side.target)), 1)
        return int(np.count_nonzero(side.target))

    @property
    def share(self) -> float:
        """Their share of the people."""
        return self.before.study.share(self.before.members)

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
        people = self.before.study.people
        return self._change(level, people if among is None else among & people)

    @property
    def weak_share(self) -> float:
        """The share of these people whose like hardly ever had a treatment that has to be estimated."""
        side = self.after
        if not self.size:
            return 0.0
        return side.study.share(side.estimator.weakly_supported(side.arm), side.members * side.target)

    @property
    def is_thin(self) -> bool:
        return bool(self.size) and (self.before.is_thin() or self.after.is_thin())

    def _change(self, level: float, among: np.ndarray) -> Estimate:
        if not self.size:
            return Estimate(0.0, 0.0, 0.0, 0.0, int(np.count_nonzero(among)), level)
        if self.is_counted:
            return self.before.spread(self.counted(level), among)
        estimate = mean_of(self.total, among, self.before.study.design, level)
        if self.is_thin:
            estimate = at_least_as_wide(estimate, self.before.spread(self.counted(level), among))
        return estimate if self.before.study.outcome.numeric else clipped(estimate, -1, 1)

    def own_change(self, level: float) -> Estimate | None:
        """The mean change among these people alone. None if there are none."""
        if not self.size:
            return None
        if self.is_counted:
            return self.counted(level)
        return self._change(level, self.before.members)

    def counted(self, level: float) -> Estimate:
        """The difference between the weighted rates, as if each row were a person drawn on their own."""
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
        if study.as_given:
            return self.from_given_care(new, within & ~study.keeps_given_care)
        moved = within & (new != study.usual)
        return BeforeAndAfter(self._under(study.usual, moved), self._under(new, moved))

    def from_given_care(self, new: np.ndarray, within: np.ndarray) -> BeforeAndAfter:
        """The change from the care that the records show.

        Those who had the new treatment stand for those like them who did not, by the odds of not having had it.
        """
        before = self._as_given(~new, within)
        lacking = self.lacking(new)
        weights = (within & (new == self.study.usual) & ~lacking) * (self.weights - self.own_weights)
        return BeforeAndAfter(before, replace(before, arm=new, weights=weights, unsupported=before.target & lacking))

    def effect(self, rows: np.ndarray) -> BeforeAndAfter:
        """These rows untreated and then treated, whatever their usual care."""
        everyone = self.study.everyone
        return BeforeAndAfter(self._under(~everyone, rows), self._under(everyone, rows))

    def as_usual(self, rows: np.ndarray) -> Side:
        """These rows without the policy. Where usual care is predicted, `usual_total` has their sum."""
        study = self.study
        if not study.as_given:
            return self._under(study.usual, rows)
        target = rows & study.people
        return Side(self, target, study.usual, rows * self.own_weights, target & self.absent, target)

    def usual_total(self, rows: np.ndarray) -> Total:
        """The sum of these rows' outcomes without the policy."""
        if not self.study.predicts_care:
            return self.as_usual(rows).total
        everyone = self.study.everyone
        return self._as_given(everyone, rows).total + self._as_given(~everyone, rows).total

    def usual_mean(self, rows: np.ndarray, level: float) -> Estimate:
        """Their mean outcome without the policy."""
        study = self.study
        if not study.predicts_care:
            return self.as_usual(rows).mean(level)
        return within_span(mean_of(self.usual_total(rows), rows & study.people, study.design, level), study.outcome)

    def _as_given(self, arm: np.ndarray, within: np.ndarray) -> Side:
        """Those of `within` whom the records show, or would show, with the treatment `arm`."""
        study = self.study
        members = self.usually_given(arm, within)
        if self.absent.any():
            # Nothing shows their usual care, so the bounds allow for either.
            members = np.where(self.absent, within, members)
        target = study.people & (members > 0)
        weights = (within & (study.usual == arm)) * self.own_weights
        return Side(self, target, arm, weights, target & self.absent, members)

    def standing_for(self, arm: np.ndarray) -> np.ndarray:
        """The weights by which the rows that had these treatments stand for everyone under them."""
        return self._under(arm, self.study.everyone).weights

    def filled(self, new: np.ndarray, before: float, after: float) -> Estimator:
        """With the missing outcomes set to `before` in rows that show the old treatment, and to `after` elsewhere."""
        outcome = self.study.outcome
        lost = self.study.lost
        if not lost.any():
            return self
        filling = np.where(self.study.treatment == new, after, before)
        fit = replace(self.fit, for_dropouts=np.ones(len(new)))
        if fit.completed is not None:
            fit = replace(fit, completed=np.where(lost, filling, fit.completed))
        outcome = replace(outcome, values=np.where(lost, filling, outcome.values))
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
        strata = None if study.as_given else self.moved(change.after.arm).astype(np.intp)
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
        """Only those who have a score count."""
        study = self.study
        scored = study.everyone if scores.known is None else scores.known
        weights = study.design.weighed(weights * self.fit.for_censored * scored)
        if (unsupported & scored).any() or not weights.any():
            return None
        people = study.design.weighed(study.people & scored)
        count = people.sum()
        if strata is None:
            weights /= weights.sum()
        else:
            mass = np.bincount(strata, weights)
            shares = np.bincount(strata, people) / count
            if ((mass == 0) & (shares > 0)).any():
                return None
            weights *= (shares / np.where(mass > 0, mass, 1))[strata]
        return Population(scores, study.outcome.recorded, weights, level, strata, thin, study.design, people / count)

    def _under(self, arm: np.ndarray, rows: np.ndarray) -> Side:
        lacking = self.lacking(arm)
        weights = (rows & (self.study.treatment == arm) & ~lacking) * self.weights
        target = rows & self.study.people
        return Side(self, target, arm, weights, target & lacking, target)

    @cached_property
    def absent(self) -> np.ndarray:
        """The target's people whose kind the study lacks."""
        absent = ~self.study.everyone
        for kind in self.kinds:
            if kind.arm is None:
                absent = absent | kind.rows
        return absent

    @cached_property
    def without_target(self) -> Estimator:
        """For the people of the study itself."""
        studied = self.study.studied
        if self.study.in_target is None:
            return self
        kinds = [replace(kind, rows=kind.rows[studied]) for kind in self.kinds if kind.rows[studied].any()]
        return Estimator(self.study.without_target, self.fit.without_target(studied), kinds)

    def lacking(self, arm: np.ndarray) -> np.ndarray:
        """The rows whose kind never had the treatment that `arm` gives them."""
        lacking = np.zeros(len(arm), bool)
        for kind in self.kinds:
            lacking |= kind.lacks(arm)
        return lacking


def within_span(estimate: Estimate, outcome: Outcome) -> Estimate:
    """A mean outcome, kept between 0 and 1 unless the outcome is a number."""
    return estimate if outcome.numeric else clipped(estimate, 0, 1)
