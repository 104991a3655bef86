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
from audits.opm.estimation.accuracy import Population, Scores
from audits.opm.estimation.contrasts import Total, mean_of
from audits.opm.estimation.fit import FittedStudy
from audits.opm.estimation.rare_arm import RareArm
from audits.opm.estimation.sides import BeforeAndAfter, Side, within_span
from audits.opm.estimation.support import Kind
from scm.estimate import Estimate

WEAK_OVERLAP = 0.05
"""Nothing is called beneficial or certified where overlap is weak for more than this share of those who change."""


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
        after = replace(before, arm=new, weights=weights, unsupported=before.target & lacking)
        return BeforeAndAfter(before, replace(after, rare=self._rare(new, within & ~lacking, by_odds=True)))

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
        """With 1 minus a binary outcome in its place, and with a number negated."""
        top = 0 if self.study.outcome.numeric else 1
        outcome = replace(self.study.outcome, values=top - self.study.outcome.values)
        fit = self.fit
        if fit.predictions is not None:
            fit = replace(fit, predictions=top - fit.predictions)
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
        return Side(self, target, arm, weights, target & lacking, target, self._rare(arm, rows & ~lacking))

    def _rare(self, arm: np.ndarray, rows: np.ndarray, *, by_odds: bool = False) -> RareArm | None:
        """None where everyone has the same chance. `by_odds`, rows stand only for those who did not have the arm."""
        study = self.study
        if study.chance is None and not study.observational:
            return None
        chances = np.where(arm, self.steady_chances[1], self.steady_chances[0])
        weights = rows * self.own_weights * (chances > 0) * (1 / np.maximum(chances, 1e-100) - by_odds)
        if not weights.any():
            return None
        return RareArm(chances, study.treatment == arm, study.design.weighed(weights), study.design)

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
