"""What a policy does to the whole population of a simulated world."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from study_generator.outcomes import Further, Law
from study_generator.people import People


@dataclass(frozen=True)
class Truth:
    """Means over a large draw of `people`, of their expected outcomes, so that no outcome's noise enters.

    `mass` is each person's share of the population. A change is in the named outcome. A worsening is the change in what
    the verdict is about, with higher being worse.
    """

    people: People
    mass: np.ndarray
    law: Law
    also: dict[str, Further]
    threshold: float
    treat: str
    no_score: str

    @cached_property
    def given(self):
        """Each person's chance of treatment under the policy."""
        people = self.people
        by_score = (people.score > self.threshold) == (self.treat == "above")
        return np.where(people.blank, people.treated_if_blank(self.no_score), by_score)

    @cached_property
    def effect(self):
        return self.law.mean(self.people, 1) - self.law.mean(self.people, 0)

    @cached_property
    def loss(self):
        return self.law.loss(self.people, 1) - self.law.loss(self.people, 0)

    @property
    def moved(self):
        return self.given - self.people.usual

    @property
    def change(self):
        return self.change_among(True)

    @property
    def error(self):
        """The standard error of `change`."""
        return self._error(self.moved * self.effect)

    @property
    def before(self):
        return self.mass @ (self.law.mean(self.people, 0) + self.people.usual * self.effect)

    @property
    def risk_ratio(self):
        return 1 + self.change / self.before

    @property
    def worsening(self):
        return self.mass @ (self.moved * self.loss)

    @property
    def groups(self):
        """The change among those who `gained` treatment and those who `lost` it, where there are any."""
        members = {"gained": self.mass * self.moved.clip(min=0), "lost": self.mass * self.moved.clip(max=0)}
        return {name: each @ self.effect / abs(each.sum()) for name, each in members.items() if each.any()}

    @property
    def other_outcomes(self):
        return {name: self.mass @ (self.moved * each.effect(self.people)) for name, each in self.also.items()}

    @property
    def against(self):
        """The mean outcome under the policy, less that under each alternative."""
        chances = {"lottery": self.mass @ self.given, "everyone": 1, "nobody": 0}
        return {name: self.mass @ ((self.given - each) * self.effect) for name, each in chances.items()}

    @property
    def beats_lottery(self):
        """By more than the error of this draw, since the gain of a useless score is 0 only in the limit."""
        worsening = (self.given - self.mass @ self.given) * (self.loss - self.mass @ self.loss)
        return self.mass @ worsening < -4 * self._error(worsening)

    def change_among(self, members):
        mass = self.mass * members
        return mass @ (self.moved * self.effect) / mass.sum()

    def lottery_curve(self, thresholds):
        """The gain over the lottery at each threshold. Bad competing events count in it."""
        effect = self.loss if self.law.kind == "competing" else self.effect
        return self._among_treated(effect - self.mass @ effect, thresholds)

    def worst_between(self, low, high):
        """The most that any threshold from `low` to `high` worsens the outcome. Tied scores are never split."""
        scores = self.people.score
        thresholds = np.append(np.sort(scores[(scores > low) & (scores <= high)]), low)
        return self._among_treated(self.loss, thresholds).max() - self.mass @ (self.people.usual * self.loss)

    @cached_property
    def _scored_in_order(self):
        return np.argsort(self.people.score)[: np.count_nonzero(~self.people.blank)]

    def _among_treated(self, amounts, thresholds):
        """The mean over everyone of `amounts`, counting only those who are treated, at each threshold."""
        order = self._scored_in_order
        below = np.concatenate([[0], np.cumsum((self.mass * amounts)[order])])
        cuts = np.searchsorted(self.people.score[order], thresholds, side="right")
        scored = below[cuts] if self.treat == "below" else below[-1] - below[cuts]
        return scored + self.mass @ (self.people.blank * self.given * amounts)

    def _error(self, amounts):
        return np.linalg.norm(self.mass * (amounts - self.mass @ amounts))
