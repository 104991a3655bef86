"""How far a study's data can be trusted to answer: overlap, balance, dropout and hidden confounding."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from audits.inference import rates, sensitivity
from audits.inference.accuracy import Scores
from audits.opm.encoding import Encoded
from audits.opm.estimator import Comparison, Estimator
from audits.opm.nuisance import Fit
from audits.opm.outcome import FollowUp, Outcome
from audits.opm.study import Study
from scm.estimate import Estimate

CHANCE_BANDS = 20
RARE = 0.025
"""Overlap is weak where the chance of a treatment is below this, and below a fifth of its share over everyone."""
IMBALANCE = 0.1
"""A column is unbalanced when the arms differ by this many standard deviations, and by three standard errors."""
OUTLIER_ROWS = 100
OUTLIER_SHARE = 0.3
FORETOLD = 0.05
"""Predictions that leave less than this share of a binary outcome's variance suggest a column from after treatment."""
SELDOM_SEEN = 0.05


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
    `weak_share` is the share of those who change for whom one of the two treatments is rare.
    """

    chances: pd.DataFrame
    balance: pd.DataFrame
    effective_treated: float
    effective_untreated: float
    weak_share: float

    @property
    def unbalanced(self) -> list[str]:
        noise = math.sqrt(1 / max(self.effective_treated, 1) + 1 / max(self.effective_untreated, 1))
        return list(self.balance["column"][self.balance["weighted"].abs() > max(IMBALANCE, 3 * noise)])

    def to_dict(self) -> dict[str, object]:
        effective = {"treated": self.effective_treated, "untreated": self.effective_untreated}
        return {"chances": self.chances, "effective_n": effective, "weak_share": self.weak_share}


@dataclass(frozen=True)
class Dropout:
    """The share of each arm that has no outcome or is censored before the horizon, and treated minus untreated."""

    treated: float
    untreated: float
    difference: Estimate

    @property
    def differs(self) -> bool:
        return not math.isnan(self.difference.value) and rates.direction(self.difference, 1) != 0

    def to_dict(self) -> dict[str, object]:
        shares = {"treated": self.treated, "untreated": self.untreated}
        return {**shares, "difference": self.difference, "differs": self.differs}


@dataclass(frozen=True)
class Fragility:
    """Signs that an interval means less than it seems to.

    One `outlier` makes up much of a number's variance. An outcome `is_foretold` almost exactly by the columns adjusted
    for. `seldom_seen` is the share of people whose like hardly ever have an outcome.
    """

    outlier: float | None = None
    is_foretold: bool = False
    seldom_seen: float = 0.0


def unsupported_kinds(estimator: Estimator, change: Comparison) -> tuple[Unsupported, ...]:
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


def overlap_of(estimator: Estimator, columns: Encoded, change: Comparison) -> Overlap:
    """Balance is among those who could have had either treatment."""
    study = estimator.study
    treated = study.treatment
    chance = estimator.fit.propensity
    edges = np.linspace(0, 1, CHANCE_BANDS + 1)
    counts = {"treated": np.histogram(chance[treated], edges)[0], "untreated": np.histogram(chance[~treated], edges)[0]}
    chances = pd.DataFrame({"low": edges[:-1], "high": edges[1:], **counts})
    either = (chance > 0) & (chance < 1)
    weights = [either * estimator.standing_for(arm) for arm in (study.everyone, ~study.everyone)]
    deviations = np.sqrt((columns.values[treated].var(axis=0) + columns.values[~treated].var(axis=0)) / 2)
    deviations[deviations == 0] = np.inf
    balance = {
        "column": [str(term) for term in columns.terms],
        "unweighted": (_means(columns, treated * 1.0) - _means(columns, ~treated * 1.0)) / deviations,
        "weighted": (_means(columns, weights[0]) - _means(columns, weights[1])) / deviations,
    }
    seldom_treated = chance < min(RARE, treated.mean() / 5)
    seldom_untreated = 1 - chance < min(RARE, (~treated).mean() / 5)
    weak = seldom_treated | seldom_untreated
    if study.as_given:
        weak = np.where(change.after.arm, seldom_treated, seldom_untreated)
    weak_share = float(np.count_nonzero(weak & either & change.before.target) / max(change.size, 1))
    sizes = [rates.effective_size(each) for each in weights]
    return Overlap(chances, pd.DataFrame(balance), sizes[0], sizes[1], weak_share)


def _means(columns: Encoded, weights: np.ndarray) -> np.ndarray:
    if not weights.any():
        return np.full(len(columns.terms), np.nan)
    return np.asarray(weights @ columns.values / weights.sum())


def dropout_of(study: Study, level: float) -> Dropout | None:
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
    plain = Study(study.treatment, ~study.everyone, lost, chance=study.chance, clusters=study.clusters)
    arms = Estimator(plain, Fit.of_trial(plain)).compare(study.everyone)
    return Dropout(arms.after.mean(level).value, arms.before.mean(level).value, arms.change(level))


def imbalance_of(study: Study, propensity: np.ndarray, scores: Scores) -> tuple[float, float]:
    """By how many standard errors treatment departs from its chance: overall, and along the score."""
    surprise = study.treatment - propensity
    found = []
    for direction in (np.ones(len(study)), scores.ranks - scores.ranks.mean()):
        variance = float((propensity * (1 - propensity)) @ direction**2)
        if study.clusters is not None:
            variance = max(variance, float(study.design.variance(surprise * direction)))
        found.append(abs(float(surprise @ direction)) / max(math.sqrt(variance), 1e-300))
    return found[0], found[1]


def fragility_of(estimator: Estimator) -> Fragility:
    study = estimator.study
    outcome = study.outcome
    known = ~outcome.missing
    values = outcome.values[known]
    squares = (values - values.mean()) ** 2
    outlier = None
    if outcome.numeric and len(values) >= OUTLIER_ROWS and squares.max() > OUTLIER_SHARE * squares.sum():
        outlier = float(values[squares.argmax()])
    is_foretold = False
    if estimator.fit.predictions is not None and not outcome.numeric:
        own = np.where(study.treatment, estimator.fit.predictions[1], estimator.fit.predictions[0])[known]
        is_foretold = bool(np.sum((values - own) ** 2) < FORETOLD * squares.sum())
    unseen = estimator.fit.for_dropouts > 1 / SELDOM_SEEN
    return Fragility(outlier, is_foretold, float(unseen.mean()))


def e_values(outcome: Outcome, before: Estimate, change: Estimate) -> tuple[float, float] | None:
    """For the change among those who change, whose mean was `before`, and for its interval's limit nearer to 0."""
    if math.isnan(change.value):
        return None
    nearest = min(max(change.low, 0.0), change.high)
    found = []
    for size in (change.value, nearest):
        if outcome.numeric:
            ratio = sensitivity.ratio_of_difference(size / float(np.nanstd(outcome.values)))
        elif before.value > 0:
            ratio = 1 + size / before.value
        else:
            ratio = math.inf if size else 1.0
        found.append(sensitivity.e_value(ratio))
    return found[0], found[1]
