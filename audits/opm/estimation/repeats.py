"""A policy's main figures, from as many repeats of the cross-fitting as it takes for the seed not to matter."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from audits.inference.rates import clipped
from audits.opm.estimation.accuracy import Scores
from audits.opm.estimation.draw import SECOND, Draw, Figures
from audits.opm.estimation.estimator import Estimator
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
DECIDING = ("change", "gained_strict", "lost_strict")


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
