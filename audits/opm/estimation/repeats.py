"""A policy's main figures, from as many repeats of the cross-fitting as it takes for the seed not to matter."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from audits.inference.means import shared_level
from audits.inference.rates import clipped
from audits.opm.estimation.accuracy import Population, Scores
from audits.opm.estimation.contrasts import mean_of
from audits.opm.estimation.estimator import BeforeAndAfter, Estimator, within_span
from audits.opm.estimation.fit import Fit
from audits.opm.estimation.lottery import Lottery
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
DECIDING = ("change", "gained_strict", "lost_strict")
SECOND = "second_"
ANY_AIM = Aim(1)
TREAT_EVERYONE = TreatmentPolicy(-math.inf)
"""The policy of a plain trial, in which everyone has the same filler for a score."""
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

    @cached_property
    def lottery(self) -> Lottery:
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

    def groups(self) -> dict[str, BeforeAndAfter]:
        """Those who gain treatment and those who lose it, as far as there are any."""
        moved = self.change.before.target
        sides = {name: rows for name, rows in (("gained", self.new), ("lost", ~self.new)) if (moved & rows).any()}
        if len(sides) == 1:
            return dict.fromkeys(sides, self.change)
        return {name: self.estimator.compare(self.new, rows) for name, rows in sides.items()}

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
        return known(found | self._mean_outcomes(level)) | self.lottery.figures(level)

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


@dataclass(frozen=True, eq=False)
class Repeats:
    """The pooled `figures` of `count` repeats, and the `draws` from which all else is computed, the most typical first.

    With a ready score there is one such draw, whose models are the average of the first few repeats'. `others` are the
    same for each further outcome, on the same folds and scores.
    """

    figures: Figures
    count: int
    draws: list[Draw]
    others: tuple[Repeats, ...] = ()

    @property
    def typical(self) -> Draw:
        return self.draws[0]

    def doubting(self, doubt: float) -> Repeats:
        """The same repeats, in which a benefit must be clear by more than `doubt`."""
        if not doubt:
            return self
        return replace(self, draws=[replace(draw, aim=replace(draw.aim, doubt=doubt)) for draw in self.draws])


@dataclass(frozen=True, eq=False)
class _Track:
    """One outcome's figures in every repeat so far, and the draws of the first few."""

    fitter: CrossFitter
    aim: Aim
    found: list[Figures] = field(default_factory=list)
    kept: list[Draw] = field(default_factory=list)

    def add(self, fit: Fit, scores: Scores, policy: TreatmentPolicy, level: float, n_outcomes: int) -> None:
        draw = Draw(Estimator(self.fitter.study, fit, self.fitter.kinds), scores, policy, level, self.aim, n_outcomes)
        self.found.append(draw.verdict_figures())
        if len(self.kept) < KEPT:
            # Among several, a fresh copy lets go of the arrays that the figures were computed from.
            study = self.fitter.study
            self.kept.append(replace(draw) if study.adjusted or study.score is None else draw)

    def is_settled(self) -> bool:
        deciding = [_repeats_of(prefix + name, self.found) for prefix in ("", SECOND) for name in DECIDING]
        return all(is_settled(each) for each in deciding if each)

    def averaged(self) -> list[Draw]:
        first = self.kept[0]
        if len(self.kept) == 1:
            return [first]
        fit = Fit.mean_of([draw.estimator.fit for draw in self.kept])
        return [replace(first, estimator=replace(first.estimator, fit=fit))]


def repeat(
    fitter: CrossFitter,
    policy_for: Callable[[np.ndarray], TreatmentPolicy],
    repeats: int | None,
    level: float,
    aim: Aim,
    others: Sequence[tuple[CrossFitter, Aim]] = (),
) -> Repeats:
    """The repeats of the main outcome, whose `fitter` also gives the folds and any scores, and of the `others`."""
    study = fitter.study
    tracks = [_Track(fitter, aim), *(_Track(*each) for each in others)]
    ready = None if study.score is None else Scores.of(study.score)
    policy = None if ready is None else policy_for(ready.values)
    stages: Iterable[int] = STAGES_WITH_FEATURES if ready is None else STAGES
    if repeats is not None:
        stages = [repeats]
    if ready is not None and policy is not None and not study.adjusted:
        stages = []
        for track in tracks:
            track.add(Fit.of_trial(track.fitter.study), ready, policy, level, len(tracks))
    rng = np.random.default_rng(fitter.seed)
    for count in stages:
        while len(tracks[0].found) < count:
            folds = assign_folds(study, rng)
            scores = ready or Scores(fitter.scores(folds))
            for track in tracks:
                track.add(track.fitter.fit(folds), scores, policy or policy_for(scores.values), level, len(tracks))
        if all(track.is_settled() for track in tracks):
            break
    figures = [pool(track.found, track.fitter.study) for track in tracks]
    if ready is None:
        distances = [abs(each["change"].value - figures[0]["change"].value) for each in tracks[0].found[:KEPT]]
        draws = [[track.kept[place] for place in np.argsort(distances, kind="stable")] for track in tracks]
    else:
        draws = [track.averaged() for track in tracks]
    main, *rest = (Repeats(own, len(tracks[0].found), kept) for own, kept in zip(figures, draws, strict=True))
    return replace(main, others=tuple(rest))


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
