"""How far a study's data can be trusted to answer: overlap, balance, dropout and hidden confounding."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from audits.inference import rates
from audits.inference.design import Design
from audits.opm.checks import sensitivity
from audits.opm.checks.balance import IMBALANCE, Balance, unevenness
from audits.opm.checks.cluster_signs import size_chance, within_chance
from audits.opm.estimation.accuracy import Scores
from audits.opm.estimation.estimator import BeforeAndAfter, Estimator
from audits.opm.estimation.fit import Fit
from audits.opm.estimation.nuisance import CrossFitter
from audits.opm.learning.encoding import Encoded
from audits.opm.outcome import FollowUp, Outcome
from audits.opm.study import TreatmentStudy
from scm.estimate import Estimate, normal_quantile

CHANCE_BANDS = 20
OUTLIER_ROWS = 100
OUTLIER_SHARE = 0.3
OUTLIER_GAP = 3
"""An outlier also lies this many times as far from the median as the next furthest value."""
FORETOLD = 0.05
"""Predictions that leave less than this share of a binary outcome's variance suggest a column from after treatment."""
SELDOM_SEEN = 0.05
CLEARLY = 3


@dataclass(frozen=True)
class Unsupported:
    """Of the `n` people `where` a condition holds, `n_had` were `treated` as `n_affected` of them would have to be."""

    where: str
    treated: bool
    n: int
    n_had: int
    n_affected: int

    def to_dict(self) -> dict[str, object]:
        arm = "treated" if self.treated else "untreated"
        return {"where": self.where, "never": arm, "n": self.n, "n_had": self.n_had, "n_affected": self.n_affected}


@dataclass(frozen=True, repr=False, eq=False)
class Overlap:
    """`chances` counts each arm's rows by their chance of treatment. Each arm's weighted rows are worth `effective`.

    `balance` has the arms' difference in each column, in standard deviations, before and after weighting.
    `second_order` has the same for squares and products, and `uneven` names the groupings in which the arms differ.
    `weak_share` is the share of those who change for whom one of the two treatments is rare.
    """

    chances: pd.DataFrame
    balance: pd.DataFrame
    effective_treated: float
    effective_untreated: float
    weak_share: float
    second_order: pd.DataFrame | None = None
    uneven: tuple[str, ...] = ()

    @property
    def unbalanced(self) -> list[str]:
        """What the weighted arms differ in: columns first, then squares and products, then groupings."""
        # The tables that release 2 stored have no column for chance.
        noise = 3 * math.sqrt(1 / max(self.effective_treated, 1) + 1 / max(self.effective_untreated, 1))
        found = []
        for table in (self.balance, self.second_order):
            if table is not None:
                gaps = table["weighted"].abs()
                gaps = gaps[gaps > np.maximum(table.get("by_chance", noise), IMBALANCE)]
                found += list(table["column"][gaps.sort_values(ascending=False).index])
        return [*found, *self.uneven]

    def to_dict(self) -> dict[str, object]:
        effective = {"treated": self.effective_treated, "untreated": self.effective_untreated}
        record = {"chances": self.chances, "effective_n": effective, "weak_share": self.weak_share}
        return record | {"second_order": self.second_order, "unbalanced": self.unbalanced}


@dataclass(frozen=True)
class Dropout:
    """The share of each arm that has no outcome or is censored before the horizon, and treated minus untreated."""

    treated: float
    untreated: float
    difference: Estimate

    @property
    def differs(self) -> bool:
        return not math.isnan(self.difference.value) and rates.direction(self.difference, 1) != 0

    @property
    def clearly_differs(self) -> bool:
        """Whether the difference is `CLEARLY` many standard errors."""
        gap = self.difference
        return abs(gap.value) * normal_quantile(gap.level) > CLEARLY * max(gap.high - gap.value, gap.value - gap.low)

    def to_dict(self) -> dict[str, object]:
        shares = {"treated": self.treated, "untreated": self.untreated}
        return {**shares, "difference": self.difference, "differs": self.differs}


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
    like are hardly ever followed to the horizon. `size_chance` and `within_chance` are those of `cluster_signs`.
    `dropout_doubt` is how far one arm's unexplained extra dropouts could move a change in the outcome.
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


def unsupported_kinds(estimator: Estimator, change: BeforeAndAfter) -> tuple[Unsupported, ...]:
    """The kinds of person for whom this change needs a treatment that they never had."""
    found = []
    for kind in estimator.kinds:
        affected = sum(
            int(np.count_nonzero(side.unsupported & kind.rows & (side.arm == kind.arm)))
            for side in (change.before, change.after)
        )
        if affected:
            had = int(np.count_nonzero(kind.rows & (estimator.study.treatment == kind.arm)))
            found.append(Unsupported(kind.condition, kind.arm, int(kind.rows.sum()), had, affected))
    return tuple(found)


def overlap_of(estimator: Estimator, columns: Encoded, new: np.ndarray) -> Overlap:
    """Balance is among those who could have had either treatment."""
    study = estimator.study
    treated = study.treatment
    chance = estimator.fit.propensity
    edges = np.linspace(0, 1, CHANCE_BANDS + 1)
    counts = {"treated": np.histogram(chance[treated], edges)[0], "untreated": np.histogram(chance[~treated], edges)[0]}
    chances = pd.DataFrame({"low": edges[:-1], "high": edges[1:], **counts})
    either = (chance > 0) & (chance < 1)
    weights = [either * estimator.standing_for(arm) for arm in (study.everyone, ~study.everyone)]
    contrast = weights[0] / max(weights[0].sum(), 1e-300) - weights[1] / max(weights[1].sum(), 1e-300)
    balance = Balance(columns, treated, contrast * all(each.any() for each in weights), study.design)
    table = balance.table()
    uneven = tuple(balance.uneven_groups(with_labels=not study.observational))
    weak_share = estimator.weakly_supported(new).sum() / max(int(np.sum(new != study.usual)), 1)
    sizes = [rates.rows_worth(each) for each in weights]
    count = len(columns.terms)
    second_order = table[count:].reset_index(drop=True)
    return Overlap(chances, table[:count], sizes[0], sizes[1], float(weak_share), second_order, uneven)


def dropout_of(study: TreatmentStudy, level: float) -> Dropout | None:
    """None if nobody was lost. Under censoring it is the Kaplan-Meier chance of being lost, had no event come first."""
    outcome = study.outcome
    lost = Outcome(outcome.missing * 1.0)
    if outcome.follow_up is not None:
        own = outcome.follow_up
        time = np.where(outcome.missing, 0, own.time)
        is_lost = outcome.missing | own.censored
        lost = Outcome(is_lost * 1.0, follow_up=FollowUp(time, ~is_lost & (time < own.horizon), is_lost, own.horizon))
    if not lost.values.any():
        return None
    plain = TreatmentStudy(study.treatment, ~study.everyone, lost, chance=study.chance, clusters=study.clusters)
    arms = Estimator(plain, Fit.of_trial(plain)).compare(study.everyone)
    return Dropout(arms.after.mean(level).value, arms.before.mean(level).value, arms.change(level))


def imbalance_of(study: TreatmentStudy, propensity: np.ndarray, scores: Scores) -> tuple[float, float]:
    """By how many standard errors treatment departs from its chance: overall, and along the scores.

    The first also looks along known chances. The second looks at each score's ranks, their squares and the subgroups.
    """
    surprise = study.treatment - propensity

    def departure(direction: np.ndarray) -> float:
        variance = float((propensity * (1 - propensity)) @ direction**2)
        if study.clusters is not None:
            variance = max(variance, study.design.variance(surprise * direction))
        return abs(float(surprise @ direction)) / max(math.sqrt(variance), 1e-300)

    overall = [departure(np.ones(len(study)))]
    if study.chance is not None and np.ptp(study.chance):
        overall.append(departure(study.chance - study.chance.mean()))
    along = []
    for each in [scores] if study.versus is None else [scores, Scores(study.versus)]:
        ranks = each.ranks - each.ranks.mean()
        along += [departure(ranks), departure(ranks**2 - np.mean(ranks**2))]
    for rows in study.subgroups.values():
        if min(propensity @ rows, (1 - propensity) @ rows) >= rates.FEW_EVENTS and not rows.all():
            along.append(departure(rows - rows.mean()))
    return max(overall), max(along)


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


def fragility_of(estimator: Estimator, fitter: CrossFitter, dropout: Dropout | None) -> Fragility:
    study = estimator.study
    fit = estimator.fit
    outcome = study.outcome
    known = ~outcome.missing
    values = outcome.values[known]
    is_foretold = False
    if fit.predictions is not None and not outcome.numeric:
        errors = (outcome.values - estimator.own_predictions)[known]
        is_foretold = bool(errors @ errors < FORETOLD * len(values) * values.var())
    is_explained = dropout is not None and _explains_dropout(estimator, fitter, dropout.treated > dropout.untreated)
    doubt = 0.0
    if dropout is not None and dropout.clearly_differs and not is_explained:
        doubt = abs(dropout.difference.value) * (outcome.span[1] - outcome.span[0])
    found = Fragility(
        outlier=_outlier(values) if outcome.numeric else None,
        is_foretold=is_foretold,
        seldom_seen=float(np.mean(fit.for_dropouts > 1 / SELDOM_SEEN)),
        unfollowed=0.0 if fit.followed is None else float(np.mean(fit.followed < SELDOM_SEEN)),
        dropout_is_explained=is_explained,
        dropout_doubt=doubt,
        is_unfinished=fitter.is_unfinished(),
        labels=_label_sizes(estimator) if study.observational else (),
    )
    if study.clusters is None:
        return found
    residuals = (outcome.values if fit.completed is None else fit.completed) - estimator.own_predictions
    surprises = study.treatment - fit.propensity
    rows = known & (surprises != 0)
    has_one_chance = study.chance is None and not study.observational
    within = within_chance(surprises[rows], residuals[rows], study.design.rows(rows), has_one_chance=has_one_chance)
    return replace(found, size_chance=size_chance(values, study.design.rows(known)), within_chance=within)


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


def e_values(outcome: Outcome, before: Estimate, after: Estimate, change: Estimate) -> tuple[float, float] | None:
    """For the change among those who change, from `before` to `after`, and for its limit nearer to no effect."""
    if math.isnan(change.value):
        return None
    nearest = min(max(change.low, 0.0), change.high)
    if outcome.numeric:
        spread = float(np.nanstd(outcome.values))
        ratio, limit = (sensitivity.ratio_of_difference(size / spread) for size in (change.value, nearest))
    else:
        lower, higher = sorted((before, after), key=lambda each: each.value)
        ratio, limit = sensitivity.risk_ratio(higher, lower, change.standard_error)
    return sensitivity.e_value(ratio), sensitivity.e_value(limit) if nearest else 1.0
