"""A policy's main figures under one set of fitted models."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from audits.inference.means import shared_level
from audits.opm.estimation.accuracy import Population, Scores
from audits.opm.estimation.contrasts import mean_of
from audits.opm.estimation.estimator import Estimator
from audits.opm.estimation.lottery import Lottery
from audits.opm.estimation.sides import BeforeAndAfter, within_span
from audits.opm.outcome import Aim
from scm.estimate import Estimate
from scm.policy import TreatmentPolicy

TESTS_OF_HARM = 3
"""Harm is looked for over everyone, in those who gain treatment, and in those who lose it."""
SECOND = "second_"
REST = "rest_"
ANY_AIM = Aim(1)
TREAT_EVERYONE = TreatmentPolicy(-math.inf)
"""The policy of a plain trial, in which everyone has the same filler for a score."""
Figures = dict[str, Estimate]


@dataclass(frozen=True, eq=False)
class Draw:
    """One repeat: its fitted models, its scores, and the policy on those scores.

    The changes in outcome share the error rate among the audit's `n_outcomes`.
    """

    estimator: Estimator
    scores: Scores
    policy: TreatmentPolicy
    level: float
    aim: Aim = ANY_AIM
    n_outcomes: int = 1

    @property
    def change_level(self) -> float:
        return self.level if self.n_outcomes == 1 else shared_level(self.level, self.n_outcomes)

    @cached_property
    def second(self) -> Draw | None:
        """The same for the second outcome that competing events bring."""
        if self.aim.competing_is is None:
            return None
        estimator = self.estimator.of_competing(with_event=self.aim.add_up)
        return replace(self, estimator=estimator, aim=Aim(self.aim.good_second, None, self.aim.doubt))

    @property
    def followed(self) -> Draw:
        """The draw of the outcome that the verdict follows: that of either event, where events add up."""
        return self.second if self.second is not None and self.aim.add_up else self

    @property
    def outcomes(self) -> dict[str, Draw]:
        """This draw and that of its second outcome, by what the names of their figures start with."""
        return {"": self} if self.second is None else {"": self, SECOND: self.second}

    @cached_property
    def new(self) -> np.ndarray:
        return self.estimator.study.decide(self.policy, self.scores.values)

    @property
    def lottery(self) -> Lottery:
        """It is not kept, since its many arrays would stay in memory through the whole audit."""
        return Lottery(self.estimator, self.new)

    @cached_property
    def change(self) -> BeforeAndAfter:
        return self.estimator.compare(self.new)

    @cached_property
    def before(self) -> Population | None:
        """Those who have a score, without the policy. None where the score's accuracy has no meaning."""
        if self._has_no_accuracy:
            return None
        return self.estimator.population(self.scores, self.level)

    @cached_property
    def after(self) -> Population | None:
        if self._has_no_accuracy or not self.change.size:
            return self.before
        return self.estimator.world(self.scores, self.change, self.level, deployed=True)

    @property
    def _has_no_accuracy(self) -> bool:
        return self.estimator.study.outcome.numeric or self.policy == TREAT_EVERYONE

    def verdict_figures(self) -> Figures:
        """The outcome change over everyone and in each group. A `_strict` one allows for the other tests of harm."""
        found: Figures = {}
        for prefix, draw in self.outcomes.items():
            found |= {prefix + name: figure for name, figure in draw._own_figures().items()}
        return found

    @cached_property
    def can_be_judged(self) -> np.ndarray:
        """The rows whose kind has had each treatment that the comparison needs for them."""
        lacking = self.estimator.lacking(self.new)
        if not self.estimator.study.as_given:
            lacking |= self.estimator.lacking(~self.new)
        return ~lacking

    @cached_property
    def rest(self) -> BeforeAndAfter:
        """Those whose treatment changes, and who can be judged."""
        return self.estimator.compare(self.new, self.can_be_judged)

    def groups(self) -> dict[str, BeforeAndAfter]:
        """Those who gain treatment and those who lose it, as far as there are any."""
        return self._groups_of(self.change, self.estimator.study.everyone)

    def rest_groups(self) -> dict[str, BeforeAndAfter]:
        """The same among those who can be judged."""
        return self._groups_of(self.rest, self.can_be_judged)

    def _groups_of(self, change: BeforeAndAfter, within: np.ndarray) -> dict[str, BeforeAndAfter]:
        moved = change.before.target
        sides = {name: rows for name, rows in (("gained", self.new), ("lost", ~self.new)) if (moved & rows).any()}
        if len(sides) == 1:
            return dict.fromkeys(sides, change)
        return {name: self.estimator.compare(self.new, rows & within) for name, rows in sides.items()}

    def _rest_figures(self, level: float) -> Figures:
        """There are none unless some of those who change can be judged and some cannot."""
        if self.change.is_identified or not self.rest.size:
            return {}
        found = {"change": self.rest.change(level), "changed_group": self.rest.own_change(level)}
        for name, group in self.rest_groups().items():
            found[name] = group.own_change(level)
            found[f"{name}_strict"] = group.own_change(shared_level(level, TESTS_OF_HARM))
        return {REST + name: figure for name, figure in known(found).items()}

    def _own_figures(self) -> Figures:
        level = self.change_level
        found: dict[str, Estimate | None] = {"change": self.change.change(level)}
        found["changed_group"] = self.change.own_change(level)
        groups = self.groups()
        for name, group in groups.items():
            if len(groups) == 1:
                found[name] = found["changed_group"]
            else:
                found[name] = group.own_change(level)
                found[f"{name}_before"] = group.before.mean(level)
                found[f"{name}_after"] = group.after.mean(level)
                found[f"{name}_strict"] = group.own_change(shared_level(level, TESTS_OF_HARM))
        if self.change.size:
            found["changed_before"] = self.change.before.mean(level)
            found["changed_after"] = self.change.after.mean(level)
        return known(found | self._mean_outcomes(level)) | self.lottery.figures(level) | self._rest_figures(level)

    def accuracy_figures(self) -> Figures:
        found = {}
        if self.before is not None:
            found["auc_before"] = self.before.auc
        if self.after is not None:
            found["auc_after"] = self.after.auc
        if self.before is not None and self.after is not None:
            found["auc_change"] = self.after.auc_change(self.before)
        return known(found)

    def _mean_outcomes(self, level: float) -> dict[str, Estimate | None]:
        """Before and after, with those who change at their share of the study, so that they differ by the change."""
        estimator = self.estimator
        study = estimator.study
        if study.is_counted and self.change.is_identified and (counted := self._counted_outcomes(level)):
            return counted
        if not self.change.size:
            same = estimator.usual_mean(study.everyone, level)
            return {"before": same, "after": same}
        if study.predicts_care:
            others = estimator.usual_total(study.everyone) - self.change.before.total
        else:
            others = estimator.usual_total(~estimator.moved(self.new))
        found: dict[str, Estimate | None] = {}
        for name, side in (("before", self.change.before), ("after", self.change.after)):
            estimate = mean_of(others + side.total, study.people, study.design, level)
            if math.isnan(estimate.value) and name == "before":
                estimate = estimator.usual_mean(study.everyone, level)
            found[name] = within_span(estimate, study.outcome)
        return found

    def _counted_outcomes(self, level: float) -> dict[str, Estimate | None]:
        """The rates over everyone, with a score or not. It is empty if no row shows the first."""
        scores = Scores(self.scores.values)
        pooled_before = self.estimator.population(scores, level)
        if pooled_before is None:
            return {}
        before = self.estimator.world(scores, self.change, level, deployed=False) or pooled_before
        after = self.estimator.world(scores, self.change, level, deployed=True)
        return {"before": before.rate, "after": None if after is None else after.rate}


def known(figures: dict[str, Estimate | None]) -> Figures:
    return {name: estimate for name, estimate in figures.items() if estimate is not None}
