"""A policy's main figures, from as many repeats of the cross-fitting as it takes for the seed not to matter."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from audits.inference.means import shared_level
from audits.inference.rates import clipped
from audits.opm.estimation.accuracy import Population, Scores
from audits.opm.estimation.contrasts import mean_of
from audits.opm.estimation.estimator import BeforeAndAfter, Estimator, within_span
from audits.opm.estimation.fit import Fit
from audits.opm.estimation.nuisance import CrossFitter
from audits.opm.learning.tasks import assign_folds
from audits.opm.outcome import Aim
from audits.opm.study import TreatmentStudy
from scm.estimate import Estimate, normal_quantile
from scm.policy import TreatmentPolicy

SETTLED = 4
"""An interval's limit is clearly on its side of 0 when this many standard errors of the repeats lie between."""
KEPT = 5
"""Figures that decide no verdict use only the first few repeats."""
STAGES = (5, 15, 45, 100)
STAGES_WITH_FEATURES = (10, 30, 100)
MAX_REPEATS = 1_000
TESTS_OF_HARM = 3
"""Harm is looked for over everyone, in those who gain treatment, and in those who lose it."""
SECOND = "second_"
ANY_AIM = Aim(1)
Figures = dict[str, Estimate]


def pooled(repeats: Sequence[Estimate]) -> Estimate:
    """The mean of the repeats. Its variance is the mean of theirs, plus the variance between them."""
    first = repeats[0]
    if len(repeats) == 1:
        return first
    values, errors, lows, highs = np.array(
        [(each.value, each.standard_error, each.low, each.high) for each in repeats]
    ).T
    if np.isnan(values).any():
        return replace(first, value=math.nan, standard_error=math.inf, low=float(lows.min()), high=float(highs.max()))
    value = float(values.mean())
    between = float(values.var(ddof=1))
    extra = normal_quantile(first.level) ** 2 * between
    below = math.sqrt(np.mean((values - lows) ** 2) + extra)
    above = math.sqrt(np.mean((highs - values) ** 2) + extra)
    error = math.sqrt(np.mean(errors**2) + between)
    return Estimate(value, error, value - below, value + above, first.n, first.level)


def is_settled(repeats: Sequence[Estimate]) -> bool:
    """Whether more repeats could hardly change whether the pooled interval holds 0."""
    estimate = pooled(repeats)
    if math.isnan(estimate.value) or len(repeats) < 2:
        return True
    wobble = float(np.std([each.value for each in repeats], ddof=1)) / math.sqrt(len(repeats))
    return min(abs(estimate.low), abs(estimate.high)) >= SETTLED * wobble


@dataclass(frozen=True, eq=False)
class Draw:
    """One repeat: its fitted models, its scores, and the policy on those scores."""

    estimator: Estimator
    scores: Scores
    policy: TreatmentPolicy
    level: float
    aim: Aim = ANY_AIM

    @cached_property
    def second(self) -> Draw | None:
        """The same for the second outcome that competing events bring."""
        if self.aim.competing_is is None:
            return None
        estimator = self.estimator.of_competing(with_event=self.aim.add_up)
        return replace(self, estimator=estimator, aim=Aim(self.aim.good_second, None, self.aim.doubt))

    @property
    def outcomes(self) -> dict[str, Draw]:
        """This draw and that of its second outcome, by what the names of their figures start with."""
        return {"": self} if self.second is None else {"": self, SECOND: self.second}

    @cached_property
    def new(self) -> np.ndarray:
        return self.policy.decide(self.scores.values)

    @cached_property
    def change(self) -> BeforeAndAfter:
        return self.estimator.compare(self.new)

    @cached_property
    def before(self) -> Population | None:
        if self.estimator.study.outcome.numeric:
            return None
        return self.estimator.population(self.scores, self.level)

    @cached_property
    def after(self) -> Population | None:
        if self.estimator.study.outcome.numeric or not self.change.size:
            return self.before
        return self.estimator.world(self.scores, self.change, self.level, deployed=True)

    def verdict_figures(self) -> Figures:
        """The outcome change over everyone and in each group. A `_strict` one allows for the other tests of harm."""
        found: Figures = {}
        for prefix, draw in self.outcomes.items():
            found |= {prefix + name: figure for name, figure in draw._own_figures().items()}
        return found

    def _own_figures(self) -> Figures:
        found: dict[str, Estimate | None] = {"change": self.change.change(self.level)}
        found["changed_group"] = self.change.own_change(self.level)
        moved = self.change.before.target
        groups = {"gained": self.new, "lost": ~self.new}
        groups = {name: rows for name, rows in groups.items() if (moved & rows).any()}
        for name, rows in groups.items():
            if len(groups) == 1:
                found[name] = found["changed_group"]
            else:
                group = self.estimator.compare(self.new, rows)
                found[name] = group.own_change(self.level)
                found[f"{name}_before"] = group.before.mean(self.level)
                found[f"{name}_after"] = group.after.mean(self.level)
                found[f"{name}_strict"] = group.own_change(shared_level(self.level, TESTS_OF_HARM))
        if self.change.size:
            found["changed_before"] = self.change.before.mean(self.level)
            found["changed_after"] = self.change.after.mean(self.level)
        return known(found | self._mean_outcomes())

    def accuracy_figures(self) -> Figures:
        found = {}
        if self.before is not None:
            found["auc_before"] = self.before.auc
        if self.after is not None:
            found["auc_after"] = self.after.auc
        if self.before is not None and self.after is not None:
            found["auc_change"] = self.after.auc_change(self.before)
        return known(found)

    def _mean_outcomes(self) -> dict[str, Estimate | None]:
        """Before and after, with those who change at their share of the study, so that they differ by the change."""
        study = self.estimator.study
        if study.is_counted and self.change.is_identified and self.before is not None:
            before = self.estimator.world(self.scores, self.change, self.level, deployed=False) or self.before
            return {"before": before.rate, "after": None if self.after is None else self.after.rate}
        if not self.change.size:
            same = self.estimator.as_usual(study.everyone).mean(self.level)
            return {"before": same, "after": same}
        others = self.estimator.as_usual(~self.change.before.target).total
        found: dict[str, Estimate | None] = {}
        for name, side in (("before", self.change.before), ("after", self.change.after)):
            estimate = mean_of(others + side.total, study.everyone, study.design, self.level)
            if math.isnan(estimate.value) and name == "before":
                estimate = self.estimator.as_usual(study.everyone).mean(self.level)
            found[name] = within_span(estimate, study.outcome)
        return found


@dataclass(frozen=True, eq=False)
class Repeats:
    """The pooled `figures` of `count` repeats, and the `draws` from which all else is computed, the most typical first.

    With a ready score there is one such draw, whose models are the average of the first few repeats'.
    """

    figures: Figures
    count: int
    draws: list[Draw]

    @property
    def typical(self) -> Draw:
        return self.draws[0]

    def doubting(self, doubt: float) -> Repeats:
        """The same repeats, in which a benefit must be clear by more than `doubt`."""
        if not doubt:
            return self
        return replace(self, draws=[replace(draw, aim=replace(draw.aim, doubt=doubt)) for draw in self.draws])


def repeat(
    fitter: CrossFitter,
    policy_for: Callable[[np.ndarray], TreatmentPolicy],
    repeats: int | None,
    level: float,
    aim: Aim,
) -> Repeats:
    study = fitter.study
    ready = None if study.score is None else Scores(study.score)
    if ready is not None and not study.adjusted:
        estimator = Estimator(study, Fit.of_trial(study), fitter.kinds)
        draw = Draw(estimator, ready, policy_for(ready.values), level, aim)
        return Repeats(draw.verdict_figures(), 1, [draw])
    stages: Iterable[int] = STAGES_WITH_FEATURES if ready is None else STAGES
    if repeats is not None:
        stages = [repeats]
    rng = np.random.default_rng(fitter.seed)
    policy = None if ready is None else policy_for(ready.values)
    kept: list[Draw] = []
    found: list[Figures] = []
    for count in stages:
        while len(found) < count:
            folds = assign_folds(study, rng)
            scores = ready or Scores(fitter.scores(folds))
            estimator = Estimator(study, fitter.fit(folds), fitter.kinds)
            draw = Draw(estimator, scores, policy or policy_for(scores.values), level, aim)
            found.append(draw.verdict_figures())
            if len(kept) < KEPT:
                # A fresh copy lets go of the arrays that the figures were computed from.
                kept.append(replace(draw))
        names = [prefix + name for prefix in ("", SECOND) for name in ("change", "gained_strict", "lost_strict")]
        deciding = [_repeats_of(name, found) for name in names]
        if all(is_settled(each) for each in deciding if each):
            break
    figures = pool(found, study)
    if ready is not None:
        averaged = Fit.mean_of([draw.estimator.fit for draw in kept])
        return Repeats(figures, len(found), [replace(kept[0], estimator=Estimator(study, averaged, fitter.kinds))])
    distances = [abs(each["change"].value - figures["change"].value) for each in found[: len(kept)]]
    return Repeats(figures, len(found), [kept[place] for place in np.argsort(distances, kind="stable")])


def pool(found: list[Figures], study: TreatmentStudy) -> Figures:
    """Each figure over the repeats that have it. The spread takes no rate, or change in a rate, beyond its range."""
    figures = {}
    for name in dict.fromkeys(name for each in found for name in each):
        figures[name] = pooled(_repeats_of(name, found))
        if len(found) > 1 and not study.outcome.numeric:
            is_rate = name.endswith(("before", "after", "auc"))
            figures[name] = clipped(figures[name], 0 if is_rate else -1, 1)
    return figures


def _repeats_of(name: str, found: list[Figures]) -> list[Estimate]:
    return [figures[name] for figures in found if name in figures]


def known(figures: dict[str, Estimate | None]) -> Figures:
    return {name: estimate for name, estimate in figures.items() if estimate is not None}
