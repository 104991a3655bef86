"""Some people under one treatment, and the same people before and after, with the intervals of both."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from audits.inference import rates
from audits.inference.rates import at_least_as_wide, clipped
from audits.opm.estimation import weighted
from audits.opm.estimation.contrasts import Total, mean_of, weighted_total, widened
from audits.opm.estimation.fit import Fit, FittedStudy
from audits.opm.estimation.rare_arm import RareArm
from audits.opm.estimation.survival import KaplanMeier
from audits.opm.outcome import Outcome
from audits.opm.study import TreatmentStudy
from scm.estimate import Estimate


@dataclass(frozen=True, eq=False)
class Side:
    """Some people under one treatment each, and the `weights` of the rows that stand for them.

    `target` marks these people, and `members` says how much each row counts among them. The two differ only where
    usual care is predicted. No record shows that treatment for people like the `unsupported` ones. `rare` has
    their chances of it, where these can differ.
    """

    estimator: FittedStudy
    target: np.ndarray
    arm: np.ndarray
    weights: np.ndarray
    unsupported: np.ndarray
    members: np.ndarray
    rare: RareArm | None = None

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
            # A Kaplan-Meier curve gives values to its own arm alone.
            rare = self.rare if outcome.follow_up is None or self.fit.completed is not None else None
            design = self.study.design
            total = weighted_total(shown, self.weights, values, design, predictions, self.estimator.skew, rare)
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
        rate = weighted.rate(*self._counted_rows, level)
        if self.rare is None or not self.total.unseen_error:
            return rate
        return clipped(widened(rate, self.total.unseen_error / self.study.design.weighed(self.members).sum()), 0, 1)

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
        return weighted.rate(*self._counted_rows, 0.95)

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
    def hardly_seen(self) -> float:
        """The share of these people whose chance of one treatment is so low that hardly any row shows them with it."""
        return min(sum(side.rare.hardly_seen for side in (self.before, self.after) if side.rare is not None), 1.0)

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


def good_before_or_bad_after(before: Side, after: Side, level: float) -> float:
    """The upper limit of the share of everyone with the outcome 1 `before`, plus the share with 0 `after`."""
    study = before.study
    good_before = before.spread(before.counted(level), study.people)
    bad_after = after.spread(rates.negated(after.counted(level), 1), study.people)
    counted = rates.total(good_before, bad_after)
    if before.is_counted and after.is_counted:
        return counted.high
    estimate = mean_of(before.total + Total(after.members * 1.0) - after.total, study.people, study.design, level)
    if any(side.target.any() and side.is_thin() for side in (before, after)):
        estimate = at_least_as_wide(estimate, counted)
    return estimate.high


def within_span(estimate: Estimate, outcome: Outcome) -> Estimate:
    """A mean outcome, kept between 0 and 1 unless the outcome is a number."""
    return estimate if outcome.numeric else clipped(estimate, 0, 1)
