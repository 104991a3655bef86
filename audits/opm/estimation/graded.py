"""Confidence bounds on the share harmed and on the mean loss, for an outcome that is a number.

`cuts` gives the inequalities. Choosing their cuts on the rows that then measure them would find harm in noise. So with
nothing adjusted for, all cuts that could have been chosen share the error rate. Otherwise each half of the study
chooses the cuts of the other.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from audits.inference.means import share, shared_level, squared_margin
from audits.opm.estimation.contrasts import mean_of, unit_errors
from audits.opm.estimation.cuts import Cuts, Grid, Terms, best_stretches
from audits.opm.estimation.estimator import Estimator
from audits.opm.estimation.fit import FittedStudy
from audits.opm.estimation.own_cuts import CutLearner, halves_of
from audits.opm.estimation.sides import BeforeAndAfter, Side, good_before_or_bad_after
from audits.opm.learning.encoding import Encoded
from audits.opm.outcome import Outcome
from audits.opm.study import TreatmentStudy
from scm.estimate import effective_size, normal_quantile

MOST_CHOICES = 10**12
"""With more, the share of the error rate that each gets would be lost in rounding."""
DOUBTS = ("small", "skewed", "heavily weighted")
FEW_ROWS = 150
"""An arm that is worth fewer lacks a loss that 2% of people have in about 5% of studies or more."""
SKEWED = 0.25
"""The skewness of an estimate from which it rests on a few large values."""


@dataclass(frozen=True, eq=False)
class GradedHarm:
    """The harm of treating the rows `new`, where a higher outcome is better. Each limit holds at `level`.

    `columns` are those that were adjusted for, and `seed` decides the halves.
    """

    estimator: Estimator
    new: np.ndarray
    level: float
    columns: Encoded | None = None
    seed: int = 0

    def share_harmed(self) -> tuple[float, float]:
        """The limits on the share of all people whose outcome falls."""
        study = self._study
        low = high = 0.0
        if self._judged is not None:
            change, cuts = self._least
            low = -_with(change, cuts.fewest_harmed()).change(self._level(self._choices(cuts))).high
            change, cuts = self._most
            change = _with(change, cuts.most_harmed())
            level = self._level(self._choices(cuts), parts=1 if self._unjudged is None else 2)
            high = good_before_or_bad_after(change.before, change.after, level)
        if self._unjudged is not None:
            high += share(self._unjudged.before.members[study.people], study.people_design, self.level).high
        return low, high

    def mean_loss(self) -> tuple[float, float]:
        """The limits on the mean over all people of how far their outcome falls, in which a rise counts as 0."""
        low = high = 0.0
        if self._judged is not None:
            low, high = self._least_loss(), self._most_loss()
        if self._unjudged is not None:
            high -= min(self._unjudged.change(self.level).low, 0)
        return low, high

    @property
    def assumes_range(self) -> bool:
        """Whether the limits on the mean loss take unseen outcomes to lie between the extremes in the data."""
        return self._is_filled or self._unjudged is not None

    @property
    def doubts(self) -> tuple[str, ...]:
        """Which of `DOUBTS` the sample is, each of which can make the upper limit of the loss fail too often."""
        if self._judged is None:
            return ()
        sizes = [(np.count_nonzero(side.weights), _worth(side)) for side in (self._judged.before, self._judged.after)]
        found = (
            any(rows < FEW_ROWS or rows / 2 <= worth < FEW_ROWS for rows, worth in sizes),
            self._skewness > SKEWED,
            any(worth < min(rows / 2, 10 * FEW_ROWS) for rows, worth in sizes),
        )
        return tuple(name for name, is_so in zip(DOUBTS, found, strict=True) if is_so)

    def _least_loss(self) -> float:
        """Half of the error rate goes to the fall in the mean, and half to the stretches of outcomes that fall."""
        change, cuts = self._least
        stretches, choices = (cuts.falls > 0, 1) if cuts.learnt else _few_stretches(cuts)
        low = -change.change(self._level(1, parts=2)).high
        if stretches.any():
            within = _with(change, cuts.least_loss(stretches), numeric=True)
            low = max(low, -within.change(self._level(choices, parts=2)).high)
        return low

    def _most_loss(self) -> float:
        """The best cut is a median, whose error hardly moves the bound, so its choice needs no allowance."""
        study = self._study
        change, cuts = self._most
        beyond = self._beyond
        level = shared_level(self.level, 2)
        estimate = mean_of(beyond.before.total + beyond.after.total, study.people, study.design, level)
        # Weights that grow with the loss skew the estimate too. They multiply it, so its variance grows twice as fast.
        quantile = normal_quantile(level)
        error = estimate.standard_error
        leaning = math.sqrt(squared_margin(error**2, 2 * self._skewness * error, quantile, quantile))
        return max(estimate.high, estimate.value + max(leaning, change.share * self._unseen_loss(change, cuts)))

    def _unseen_loss(self, change: BeforeAndAfter, cuts: Cuts) -> float:
        """What people too few for any row to show could add, from the top of the span before or at its bottom after."""
        study = change.before.study
        least, most = study.outcome.span
        own_cuts = study.outcome.recorded - cuts.excess
        losses = []
        for side, reaches in ((change.before, most - own_cuts), (change.after, own_cuts - least)):
            reach = np.average(np.maximum(reaches, 0), weights=study.design.weighed(side.weights))
            losses.append(float(reach * (1 - (1 - self.level) ** (1 / _worth(side)))))
        return max(losses)

    def _level(self, choices: int, parts: int = 1) -> float:
        """The level of a two-sided interval, one limit of which spends one of so many `parts` of the error rate.

        Two halves that chose each other's cuts can err together, which at most doubles the variance.
        """
        error = min((1 - self.level) / (choices * parts), 0.25)
        if self._study.adjusted:
            error = float(special.ndtr(math.sqrt(2) * special.ndtri(error)))
        return 1 - 2 * error

    @staticmethod
    def _choices(cuts: Cuts) -> int:
        """In how many ways the rows that measure the cuts could have chosen one for each cell."""
        return 1 if cuts.learnt else int((len(cuts.grid.cuts) + 1) ** len(cuts.falls))

    @property
    def _study(self) -> TreatmentStudy:
        return self.estimator.study

    @property
    def _is_filled(self) -> bool:
        """With no model of dropout, missing outcomes count against each bound."""
        return not self._study.adjusted and bool(self._study.lost.any())

    @cached_property
    def _lacking(self) -> np.ndarray:
        """The rows whose like the study does not show in both worlds."""
        lacking = self.estimator.lacking(self.new) | self.estimator.absent
        return np.asarray(lacking if self._study.as_given else lacking | self.estimator.lacking(self._study.usual))

    @cached_property
    def _judged(self) -> BeforeAndAfter | None:
        """Those who change and whose like it does show. None unless two independent units show each world."""
        change = self.estimator.compare(self.new, ~self._lacking)
        return change if change.size and change.before.total.residuals and change.after.total.residuals else None

    @cached_property
    def _unjudged(self) -> BeforeAndAfter | None:
        """The others who change, if there are any. All of them may be harmed, by as much as the range allows."""
        if self._judged is not None and not self._lacking.any():
            return None
        change = self._filled(harmful=True).compare(self.new, None if self._judged is None else self._lacking)
        return change if change.size else None

    @cached_property
    def _least(self) -> tuple[BeforeAndAfter, Cuts]:
        return self._with_cuts(harmful=False)

    @cached_property
    def _most(self) -> tuple[BeforeAndAfter, Cuts]:
        return self._with_cuts(harmful=True) if self._is_filled else self._least

    @cached_property
    def _beyond(self) -> BeforeAndAfter:
        change, cuts = self._most
        return _with(change, cuts.most_loss(), numeric=True)

    @cached_property
    def _skewness(self) -> float:
        """That of the estimate of the most loss."""
        study = self._study
        errors = unit_errors(self._beyond.before.total + self._beyond.after.total, study.people, study.design)
        return float(errors**2 @ errors)

    def _filled(self, *, harmful: bool) -> Estimator:
        """Missing outcomes lie just beyond the extremes, so that they are on the far side of every cut."""
        if not self._is_filled:
            return self.estimator
        least, most = self._study.outcome.span
        beyond = 1e-15 * max(abs(least), abs(most))
        least, most = least - beyond, most + beyond
        return self.estimator.filled(self.new, *((most, least) if harmful else (least, most)))

    def _with_cuts(self, *, harmful: bool) -> tuple[BeforeAndAfter, Cuts]:
        """Those who gain treatment and those who lose it get cuts of their own."""
        study = self._study
        change = self._filled(harmful=harmful).compare(self.new, ~self._lacking) if self._is_filled else self._judged
        assert change is not None
        values = change.before.study.outcome.recorded
        is_after = study.treatment == self.new
        weights = study.design.weighed(change.before.weights + change.after.weights)
        shown = (weights > 0) & ~study.outcome.missing
        predictions = self.estimator.fit.predictions
        if self.columns is not None and predictions is not None:
            rng = np.random.default_rng(self.seed)
            halves = halves_of(study.design, study.treatment, rng)
            in_order = np.where(self.new, predictions, predictions[::-1])
            return change, CutLearner(values, in_order, is_after, weights, self.new, halves, self.columns, rng).cuts()
        count = len(np.unique(self.new[weights > 0]))
        cells = self.new * (count - 1)
        units = np.count_nonzero(study.design.sums(shown * 1.0))
        grid = Grid.of(values, shown, math.isqrt(units) // 2 + 4)
        return change, Cuts(grid, grid.distributions(cells, count, is_after, weights), cells, is_after)


def _with(change: BeforeAndAfter, terms: Terms, *, numeric: bool = False) -> BeforeAndAfter:
    """The same people and weights, with the `terms` for their outcome."""
    before, after = change.before, change.after
    predictions = None if terms.expected is None else np.where(after.arm, terms.expected, terms.expected[::-1])
    is_shown = (before.weights > 0) | (after.weights > 0)
    study = replace(before.study, outcome=Outcome(np.where(is_shown, terms.values, np.nan), numeric))
    fitted = FittedStudy(study, replace(before.fit, predictions=predictions))
    return BeforeAndAfter(replace(before, estimator=fitted), replace(after, estimator=fitted))


def _few_stretches(cuts: Cuts) -> tuple[np.ndarray, int]:
    """The stretches in which outcomes clearly fall, and among how many choices the error rate is shared for them.

    Choices with no end between two cuts share half of it, those with one end a quarter, and so on.
    """
    prices = 0.3 * cuts.distributions.errors[:, 1:] @ np.diff(cuts.grid.cuts)
    while True:
        stretches = np.array([best_stretches(*each) for each in zip(cuts.falls, prices, strict=True)], bool)
        is_end = stretches[:, 1:] != stretches[:, :-1]
        ends = int(is_end.sum())
        choices = 2 ** (len(stretches) + ends + 1) * math.comb(is_end.size, ends)
        if choices <= MOST_CHOICES:
            return stretches, choices
        prices *= 2


def _worth(side: Side) -> float:
    """How many equal rows stand for a side. Heavy rows that happen to be absent count too."""
    worth = effective_size(side.study.design.weighed(side.weights))
    return worth if side.rare is None else min(worth, side.rare.worth)
