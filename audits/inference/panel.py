"""Answers crossed by case and by person: what the luck of the panel adds to the error of a mean."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from audits.inference.design import Design, freedom_from
from audits.inference.means import share_interval
from audits.inference.steps import Loss, Steps
from scm.errors import Advised, InputError, check_choice
from scm.estimate import Estimate, effective_size
from scm.report.numbers import counted

FEWEST_PEOPLE = 6
"""With fewer, their differences say too little about how people differ."""


@dataclass(frozen=True, eq=False)
class Panel:
    """The case and the person of each answer, as codes from 0. None says that each answer has its own.

    `equal` says what weighs alike in a mean: "cases", however many answers each has, or "answers".
    """

    cases: np.ndarray | None
    people: np.ndarray | None
    equal: str = "cases"

    def __post_init__(self) -> None:
        check_choice("equal", self.equal, ("cases", "answers"))

    @cached_property
    def shares(self) -> np.ndarray:
        """Each answer's share of the weight."""
        codes = self.people if self.cases is None else self.cases
        if codes is None:
            raise InputError("A panel needs its cases or its people.")
        weights = np.ones(len(codes))
        if self.cases is not None and self.equal == "cases":
            weights /= np.bincount(self.cases)[self.cases]
        return np.asarray(weights / weights.sum())

    @cached_property
    def n(self) -> int:
        """How many cases of equal weight these are worth."""
        if self.cases is None:
            return len(self.shares)
        if self.equal == "cases":
            return int(np.count_nonzero(np.bincount(self.cases)))
        return int(effective_size(self._by_case.sums(self.shares)) * (1 + 1e-9))

    @cached_property
    def n_people(self) -> int | None:
        return None if self.people is None else int(np.count_nonzero(self._loads))

    @property
    def too_few(self) -> bool:
        """Whether the people are known, and too few for estimates that speak for others."""
        return self.people is not None and round(self.people_worth) < FEWEST_PEOPLE

    @property
    def for_new_people(self) -> bool:
        """Whether bands allow for how people differ. Certificates do whenever the people are known."""
        return self.people is not None and not self.too_few

    @property
    def promise(self) -> str:
        """For whom a certificate or a band holds."""
        if self.people is None:
            return Advised(
                "Each answer comes from a different person, drawn like those who will use the system. If the same few "
                "people gave many answers, the result is for these people only.",
                "say who gave each with `people`.",
            )
        if self.for_new_people:
            return (
                f"The {self.n_people:,} people were drawn like those who will use the system. The result allows for "
                "how they differ, so it holds for new people as well as new cases. Each counts as much as they "
                "answered."
            )
        given = f"The answers come from {counted(self.n_people or 0, 'person', 'people')}"
        if round(self.people_worth) < (self.n_people or 0):
            given += f", and in effect from {self.people_worth:.1f}, since some gave most of them"
        return (
            f"{given}. That is too few to show how people differ, so the estimates are for these people only. A "
            "certificate also holds for others, because it assumes the worst of them. To learn more, collect "
            f"answers from at least {FEWEST_PEOPLE} people."
        )

    def weighed(self, loss: Loss) -> Loss:
        """A loss of each answer, scaled so that its total is that of `n` cases."""
        terms = (loss.falling, loss.rising, loss.ending)
        scale = self.n * self.shares
        return Loss(*(None if each is None else Steps(each.at, each.sizes * scale) for each in terms))

    def variance(self, values: np.ndarray) -> float:
        """What differences between people add to the variance of the mean of these values, one for each answer.

        It is the part of Cameron, Gelbach and Miller's two-way variance that clustering by case leaves out.
        """
        if self.people is None:
            return 0.0
        influence = self.shares * (values - self.shares @ values)
        return float(self._excess(self._by_person.squared_sums(influence), influence @ influence))

    def variance_along(self, loss: Loss, thresholds: ArrayLike) -> np.ndarray:
        """`variance` of a loss of each answer, at any number of thresholds."""
        if self.people is None:
            return np.zeros(np.shape(thresholds))
        answers, changes = loss.changes()
        changes = Steps(changes.at, changes.sizes * self.shares[answers])
        by_person = _spread(changes, self.people[answers], self._loads, thresholds)
        by_answer = _spread(changes, answers, self.shares, thresholds)
        return self._excess(by_person, by_answer)

    def margin(self, variance: ArrayLike, tail: float) -> np.ndarray:
        """How far the people's luck moves a mean with the chance `tail`, by Student's t."""
        quantile = max(float(special.stdtrit(self._freedom, 1 - tail)), 0.0)
        return np.asarray(quantile * np.sqrt(variance))

    def interval(
        self,
        mean: ArrayLike,
        variance: ArrayLike,
        level: float,
        *,
        worst: float = 1.0,
        reach: tuple[ArrayLike, ArrayLike] | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The exact interval over cases of a mean of values from 0 to `worst`, widened for people if there are enough.

        The margins for cases and people are independent, so they add as their squares do. `reach` holds the lowest and
        the highest mean that any one person could have, which are 0 and `worst` unless given.
        """
        centre = np.asarray(mean, float)
        low, high = share_interval(centre / worst, self.n, level)
        if not self.for_new_people:
            return np.minimum(low * worst, centre), np.maximum(high * worst, centre)
        tail = (1 - level) / 2
        least, most = (0.0, worst) if reach is None else reach
        more = self.margin(variance, tail)
        below = with_unseen(np.hypot(centre - low * worst, more), np.subtract(centre, least), self.people_worth, tail)
        above = with_unseen(np.hypot(high * worst - centre, more), np.subtract(most, centre), self.people_worth, tail)
        return np.maximum(centre - below, 0), np.minimum(centre + above, worst)

    def estimate(
        self, values: np.ndarray, level: float, *, worst: float = 1.0, reach: tuple[float, float] | None = None
    ) -> Estimate:
        """The mean of one value for each answer, with its `interval`."""
        values = values.astype(float)
        mean = float(np.clip(self.shares @ values, 0, worst))
        influence = self.shares * (values - mean)
        people = self.variance(values) if self.for_new_people else 0.0
        error = math.sqrt(self._by_case.squared_sums(influence) * self.n / max(self.n - 1, 1) + people)
        low, high = self.interval(mean, people, level, worst=worst, reach=reach)
        return Estimate(mean, error, float(low), float(high), self.n, level)

    def mean_along(self, loss: Loss, thresholds: ArrayLike) -> np.ndarray:
        """The mean of a loss of each answer, at any number of thresholds."""
        return np.asarray(self.weighed(loss).total(thresholds) / self.n)

    def band(
        self, loss: Loss, thresholds: ArrayLike, level: float, worst: float = 1.0
    ) -> tuple[np.ndarray, np.ndarray]:
        """The `interval` of a loss of each answer, at any number of thresholds."""
        mean = self.mean_along(loss, thresholds)
        if not self.for_new_people:
            return self.interval(mean, 0.0, level, worst=worst)
        reach = (0.0, self.mean_along(loss.ceiling, thresholds))
        return self.interval(mean, self.variance_along(loss, thresholds), level, worst=worst, reach=reach)

    def _excess(self, by_person: ArrayLike, by_answer: ArrayLike) -> np.ndarray:
        freedom = self._freedom
        # Student's quantile must widen all that was estimated from the people, also the part that cases account for.
        accounted_for = np.multiply(by_answer, max(freedom - 2, 0) / freedom)
        excess = np.subtract(by_person, accounted_for) * (freedom + 1) / freedom
        return np.where(excess > 1e-16, excess, 0.0)

    @property
    def _by_case(self) -> Design:
        return Design(len(self.shares), () if self.cases is None else (self.cases,))

    @property
    def _by_person(self) -> Design:
        return Design(len(self.shares), () if self.people is None else (self.people,))

    @cached_property
    def _loads(self) -> np.ndarray:
        """Each person's share of the weight."""
        return self._by_person.sums(self.shares)

    @cached_property
    def people_worth(self) -> float:
        """How many people of equal workload these are worth."""
        return effective_size(self._loads)

    @property
    def _freedom(self) -> float:
        return freedom_from(self._loads)


def unseen_shift(room: ArrayLike, people: float) -> np.ndarray:
    """How far one more person moves the mean of these `people`, if that person's value lies `room` beyond it.

    If one person in ten always follows the advice, eight people include none of them 43% of the time, and their answers
    then show neither the harm nor any spread. So a limit counts one more person, who is as extreme as anyone could be.
    For a promise on average that is all it takes: it is conformal risk control with the person as the unit.
    """
    return np.asarray(np.maximum(room, 0) / (people + 1))


def with_unseen(margin: ArrayLike, room: ArrayLike, people: float, tail: float) -> np.ndarray:
    """A one-sided `margin` that fails with the chance `tail`, widened for people whose value lies `room` further out.

    If all who were seen agree, it is the exact limit: such people may be as common as is missed with that chance.
    Otherwise the doubt about how common they are and the margin add as their squares do.
    """
    shift = unseen_shift(room, people)
    alone = np.maximum(room, 0) * (1 - tail ** (1 / people))
    return np.asarray(shift + np.hypot(margin, np.maximum(alone - shift, 0)))


def _spread(changes: Steps, groups: np.ndarray, loads: np.ndarray, thresholds: ArrayLike) -> np.ndarray:
    """The sum over groups of (its total - its load times the grand total) squared. `changes` are in rising order."""
    after = pd.Series(changes.sizes).groupby(groups, sort=False).cumsum().to_numpy()
    squares = Steps(changes.at, changes.sizes * (2 * after - changes.sizes)).reached(thresholds)
    loaded = Steps(changes.at, changes.sizes * loads[groups]).reached(thresholds)
    mean = changes.reached(thresholds)
    return np.asarray(squares - 2 * mean * loaded + mean**2 * (loads @ loads))
