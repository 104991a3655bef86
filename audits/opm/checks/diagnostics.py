"""How far a study's data can be trusted to answer: support, overlap, balance and dropout."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from audits.inference import rates
from audits.opm.checks.balance import IMBALANCE, Balance
from audits.opm.estimation import weighted
from audits.opm.estimation.accuracy import Scores
from audits.opm.estimation.draw import Draw
from audits.opm.estimation.estimator import Estimator
from audits.opm.estimation.fit import Fit
from audits.opm.learning.encoding import Encoded
from audits.opm.outcome import FollowUp, Outcome
from audits.opm.study import TreatmentStudy
from scm.estimate import Estimate, normal_quantile

CHANCE_BANDS = 20
CLEARLY = 3
MOST_NAMED = 5


@dataclass(frozen=True)
class Unsupported:
    """Of the `n` people `where` a condition holds, `n_had` were `treated` as `n_affected` of them would have to be.

    People of a target are `in_target`. For them `treated` is None if the study lacks their like in both arms.
    `group` is "gained" if the policy treats all of the affected, "lost" if it treats none, and otherwise None.
    """

    where: str
    treated: bool | None
    n: int
    n_had: int
    n_affected: int
    in_target: bool = False
    group: str | None = None

    def to_dict(self) -> dict[str, object]:
        arm = {True: "treated", False: "untreated", None: "studied"}[self.treated]
        counts = {"n": self.n, "n_had": self.n_had, "n_affected": self.n_affected}
        return {"where": self.where, "never": arm, **counts, "group": self.group}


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
        tables = [table for table in (self.balance, self.second_order) if table is not None]
        return [*(name for table in tables for name in unbalanced_in(table, noise)), *self.uneven]

    def to_dict(self) -> dict[str, object]:
        effective = {"treated": self.effective_treated, "untreated": self.effective_untreated}
        record = {"chances": self.chances, "effective_n": effective, "weak_share": self.weak_share}
        return record | {"second_order": self.second_order, "unbalanced": self.unbalanced}


@dataclass(frozen=True)
class Dropout:
    """The share of each arm that has no outcome, and treated minus untreated.

    With follow-up times each is a Kaplan-Meier chance of being lost by the horizon, had no event come first. That is
    more than the share of people who were lost, since events take others out of follow-up earlier.
    """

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


def unsupported_kinds(draw: Draw) -> tuple[Unsupported, ...]:
    """The kinds of person for whom the policy's change needs a treatment that they never had."""
    estimator = draw.estimator
    change = draw.change
    study = estimator.study
    found = []
    for kind in estimator.kinds:
        affected = np.any([side.unsupported & kind.lacks(side.arm) for side in (change.before, change.after)], axis=0)
        if affected.any():
            had = np.count_nonzero(kind.rows & study.studied & (study.treatment == kind.arm))
            counts = (int(kind.rows.sum()), int(had), int(affected.sum()))
            is_treated = draw.new[affected]
            group = "gained" if is_treated.all() else None if is_treated.any() else "lost"
            found.append(Unsupported(kind.condition, kind.arm, *counts, study.in_target is not None, group))
    return tuple(found)


def unbalanced_in(table: pd.DataFrame, noise: float = 0.0) -> list[str]:
    """The terms of a table of balance in which weighting leaves a difference, the largest first."""
    gaps = table["weighted"].abs()
    gaps = gaps[gaps > np.maximum(table.get("by_chance", noise), IMBALANCE)]
    return list(table["column"][gaps.sort_values(ascending=False).index])


def overlap_of(estimator: Estimator, columns: Encoded, weak_share: float) -> Overlap:
    """Balance is among those who could have had either treatment."""
    study = estimator.study
    treated = study.treatment
    chance = estimator.fit.propensity
    edges = np.linspace(0, 1, CHANCE_BANDS + 1)
    counts = {"treated": np.histogram(chance[treated], edges)[0], "untreated": np.histogram(chance[~treated], edges)[0]}
    chances = pd.DataFrame({"low": edges[:-1], "high": edges[1:], **counts})
    either = (chance > 0) & (chance < 1)
    weights = [study.design.weighed(either * estimator.standing_for(arm)) for arm in (study.everyone, ~study.everyone)]
    contrast = weights[0] / max(weights[0].sum(), 1e-300) - weights[1] / max(weights[1].sum(), 1e-300)
    balance = Balance(columns, treated, contrast * all(each.any() for each in weights), study.design)
    table = balance.table()
    uneven = tuple(balance.uneven_groups(with_labels=not study.observational))
    sizes = [weighted.rows_worth(each) for each in weights]
    count = len(columns.terms)
    second_order = table[count:].reset_index(drop=True)
    return Overlap(chances, table[:count], sizes[0], sizes[1], weak_share, second_order, uneven)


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
    plain = replace(plain, weights=study.weights)
    arms = Estimator(plain, Fit.of_trial(plain)).compare(study.everyone)
    return Dropout(arms.after.mean(level).value, arms.before.mean(level).value, arms.change(level))


def imbalance_of(study: TreatmentStudy, propensity: np.ndarray, scores: Scores) -> tuple[float, float]:
    """By how many standard errors treatment departs from its chance: overall, and along the scores.

    The first also looks along known chances. The second looks at each score's ranks, their squares and the subgroups.
    """
    surprise = study.treatment - propensity

    def departure(direction: np.ndarray) -> float:
        direction = study.design.weighed(direction)
        variance = float((propensity * (1 - propensity)) @ direction**2)
        if study.clusters is not None or study.weights is not None:
            variance = max(variance, study.design.variance(surprise * direction))
        return abs(float(surprise @ direction)) / max(math.sqrt(variance), 1e-300)

    overall = [departure(np.ones(len(study)))]
    if study.chance is not None and np.ptp(study.chance):
        overall.append(departure(study.chance - study.share(study.chance)))
    along = []
    for each in [scores] if study.versus is None else [scores, Scores.of(study.versus)]:
        ranks = each.ranks - study.share(each.ranks)
        along += [departure(ranks), departure(ranks**2 - study.share(ranks**2))]
    for rows in [*study.subgroups.values(), study.unscored]:
        if min(propensity @ rows, (1 - propensity) @ rows) >= rates.FEW_EVENTS and not rows.all():
            along.append(departure(rows - study.share(rows)))
    return max(overall), max(along)
