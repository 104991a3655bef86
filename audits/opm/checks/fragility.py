"""Signs that an interval means less than it seems to, in the outcomes, the dropout, the labels and the clusters."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from audits.inference.design import Design
from audits.opm.checks.diagnostics import CLEARLY, Dropout
from audits.opm.estimation.estimator import Estimator
from audits.opm.estimation.nuisance import CrossFitter
from audits.opm.learning.groupings import unevenness
from scm.estimate import effective_size

OUTLIER_ROWS = 100
OUTLIER_SHARE = 0.3
OUTLIER_GAP = 3
"""An outlier also lies this many times as far from the median as the next furthest value."""
FORETOLD = 0.05
"""Predictions that leave less than this share of a binary outcome's variance suggest a column from after treatment."""
SELDOM_SEEN = 0.05
FEWEST_CLUSTERS = 4
UNEVEN = 0.01


@dataclass(frozen=True)
class LabelSizes:
    """The shares of people who are `alone` in their label of a `column`, and whose label is all `in_one_arm`.

    The labels `sway` treatment if their shares treated differ beyond chance.
    """

    column: str
    alone: float
    in_one_arm: float
    sway: bool


@dataclass(frozen=True)
class Fragility:
    """Signs that an interval means less than it seems to.

    One `outlier` makes up much of a number's variance. An outcome `is_foretold` almost exactly by the columns adjusted
    for. `seldom_seen` is the share of people whose like hardly ever have an outcome, and `unfollowed` of those whose
    like are hardly ever followed to the horizon. `size_chance` and `within_chance` are the chances of so clear a
    pattern among clusters, if these did no more than widen an interval.
    `dropout_doubt` is how far one arm's unexplained extra dropouts could move a change in the outcome. `heaviest`
    is the most of an arm's sampling weight that one row has beyond an equal share, and `weights_worth` is Kish's size.
    `hardly_seen` is the share of those who change whose chance of one treatment is too low for rows to show them.
    """

    outlier: float | None = None
    is_foretold: bool = False
    seldom_seen: float = 0.0
    unfollowed: float = 0.0
    dropout_is_explained: bool = False
    dropout_doubt: float = 0.0
    is_unfinished: bool = False
    size_chance: float = 1.0
    within_chance: float | None = None
    labels: tuple[LabelSizes, ...] = ()
    heaviest: float = 0.0
    weights_worth: float = 0.0
    hardly_seen: float = 0.0


def fragility_of(estimator: Estimator, fitter: CrossFitter, dropout: Dropout | None) -> Fragility:
    study = estimator.study
    fit = estimator.fit
    outcome = study.outcome
    known = ~outcome.missing
    values = outcome.values[known]
    is_explained = dropout is not None and _explains_dropout(estimator, fitter, dropout.treated > dropout.untreated)
    doubt = 0.0
    if dropout is not None and dropout.clearly_differs and not is_explained:
        doubt = abs(dropout.difference.value) * (outcome.span[1] - outcome.span[0])
    return Fragility(
        outlier=_outlier(values) if outcome.numeric else None,
        is_foretold=_is_foretold(estimator),
        seldom_seen=float(np.mean(fit.for_dropouts > 1 / SELDOM_SEEN)),
        unfollowed=0.0 if fit.followed is None else float(np.mean(fit.followed < SELDOM_SEEN)),
        dropout_is_explained=is_explained,
        dropout_doubt=doubt,
        is_unfinished=fitter.is_unfinished(),
        size_chance=1.0 if study.clusters is None else size_chance(values, study.design.rows(known)),
        within_chance=None if study.clusters is None else _within_chance_of(estimator),
        labels=_label_sizes(estimator) if study.observational else (),
        heaviest=max(_heaviest(study.design.rows(arm)) for arm in (study.treatment, ~study.treatment)),
        weights_worth=effective_size(study.design.shares),
    )


def _heaviest(design: Design) -> float:
    return float(design.shares.max()) - 1 / design.n


def _is_foretold(estimator: Estimator) -> bool:
    outcome = estimator.study.outcome
    if estimator.fit.predictions is None or outcome.numeric:
        return False
    known = ~outcome.missing
    errors = (outcome.values - estimator.own_predictions)[known]
    return bool(errors @ errors < FORETOLD * len(errors) * outcome.values[known].var())


def _explains_dropout(estimator: Estimator, fitter: CrossFitter, arm: bool) -> bool:
    """Whether the baseline columns predict who was lost in this arm, and those whom they mark fare differently."""
    if not fitter.predicts_dropout(arm):
        return False
    fit = estimator.fit
    outcome = estimator.study.outcome
    rows = (estimator.study.treatment == arm) & ~outcome.missing
    chances = ((1.0 if fit.followed is None else fit.followed) / fit.for_dropouts)[rows]
    values = (outcome.values if fit.completed is None else fit.completed)[rows]
    parts = (chances - chances.mean()) * (values - values.mean())
    return bool(abs(parts.sum()) > CLEARLY * np.linalg.norm(parts))


def _outlier(values: np.ndarray) -> float | None:
    """A value that makes up much of the variance, and is far beyond any other that differs from the median."""
    squares = (values - values.mean()) ** 2
    if len(values) < OUTLIER_ROWS or squares.max() <= OUTLIER_SHARE * squares.sum():
        return None
    runner_up, furthest = np.sort(np.abs(values - np.median(values)))[-2:]
    return float(values[squares.argmax()]) if 0 < OUTLIER_GAP * runner_up < furthest else None


def _label_sizes(estimator: Estimator) -> tuple[LabelSizes, ...]:
    """Those who belong to a kind that is only bounded do not count."""
    study = estimator.study
    either = (estimator.fit.propensity > 0) & (estimator.fit.propensity < 1)
    found = []
    for name, codes in study.label_codes.items():
        sizes = np.bincount(codes)
        alone = (sizes == 1)[codes]
        in_one_arm = (np.bincount(codes, study.treatment) % sizes == 0)[codes]
        sway = unevenness(study.treatment - study.treatment.mean(), codes, Design(len(codes)))[1] < 0.01
        found.append(LabelSizes(name, float(np.mean(alone & either)), float(np.mean(in_one_arm & either)), sway))
    return tuple(found)


def _within_chance_of(estimator: Estimator) -> float | None:
    study = estimator.study
    fit = estimator.fit
    residuals = (study.outcome.values if fit.completed is None else fit.completed) - estimator.own_predictions
    surprises = study.treatment - fit.propensity
    rows = ~study.outcome.missing & (surprises != 0)
    has_one_chance = study.chance is None and not study.observational
    return within_chance(surprises[rows], residuals[rows], study.design.rows(rows), has_one_chance=has_one_chance)


def size_chance(residuals: np.ndarray, design: Design) -> float:
    """The chance of so clear a link between a cluster's size and its outcomes, if there is none.

    Such a link makes a mean over rows unlike one over clusters.
    """
    sizes = design.sizes
    means = design.means(residuals)
    if len(sizes) < FEWEST_CLUSTERS or not np.ptp(sizes):
        return 1.0
    logs = np.log(sizes) - np.log(sizes).mean()
    slope, variance = _slope(logs, means - means.mean(), Design(len(sizes)))
    return _chance(slope, variance, len(sizes) - 2)


def within_chance(
    surprises: np.ndarray, residuals: np.ndarray, design: Design, *, has_one_chance: bool
) -> float | None:
    """The chance of so clear a gap between the effects within and across clusters, whose shares treated differ.

    `surprises` is treatment less its chance. It is None if too few clusters have both arms. In a trial that
    `has_one_chance` for everyone, shares that differ are the sign by themselves.
    """
    mixed = int(np.count_nonzero(design.sums(surprises > 0) % design.sizes))
    if mixed < FEWEST_CLUSTERS:
        return None
    surprises = surprises - surprises.mean()
    uneven = unevenness(surprises, design.codes, Design(design.n))[1]
    if has_one_chance or uneven > UNEVEN:
        return uneven
    shares = design.by_row(design.means(surprises))
    means = design.by_row(design.means(residuals))
    across = _slope(shares, means - means.mean(), design)
    within = _slope(surprises - shares, residuals - means, design)
    return _chance(across[0] - within[0], across[1] + within[1], mixed - 2)


def _slope(inputs: np.ndarray, outputs: np.ndarray, design: Design) -> tuple[float, float]:
    """The slope between centred values, and its variance from leaving out one cluster at a time."""
    squares = design.sums(inputs**2)
    slope = float(inputs @ outputs / squares.sum())
    moves = design.sums(inputs * (outputs - slope * inputs)) / np.maximum(squares.sum() - squares, 1e-12)
    return slope, float(moves @ moves)


def _chance(gap: float, variance: float, freedom: int) -> float:
    if abs(gap) < 1e-12:
        return 1.0
    return float(2 * special.stdtr(freedom, -abs(gap) / math.sqrt(max(variance, 1e-300))))
