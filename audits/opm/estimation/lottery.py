"""A policy against a lottery that treats the same share, and against treating everyone and nobody.

With q the share treated, the policy's outcome less the lottery's is q (1 - q) times the difference between the effects
of treatment in those whom it treats and in the rest (Imai and Li's population average prescriptive effect).
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from audits.inference import rates
from audits.opm.estimation.accuracy import Scores
from audits.opm.estimation.contrasts import Total, mean_of
from audits.opm.estimation.estimator import WEAK_OVERLAP, Estimator
from audits.opm.estimation.ratios import scaled
from audits.opm.estimation.running_bound import band_margins, jump_of
from audits.opm.estimation.sides import BeforeAndAfter
from scm.estimate import Estimate
from scm.policy import TreatmentPolicy

CAPACITIES = 100
"""The curve has a threshold for each of this many equal shares of the people who have a score."""
_COLUMNS = pd.Index(["threshold", "share_treated", "against_lottery", "low", "high"])


@dataclass(frozen=True, eq=False)
class Effects:
    """The `total` effect of treatment on some people, from the `plain` comparison of both arms.

    Those who keep their given care have a comparison of their own, in which that care is `switched`.
    """

    total: Total
    plain: BeforeAndAfter
    switched: BeforeAndAfter | None = None

    @cached_property
    def members(self) -> np.ndarray:
        own = 1.0 * self.plain.before.members
        return np.asarray(own if self.switched is None else own + self.switched.before.members)

    def over_everyone(self, level: float) -> Estimate:
        study = self.plain.before.study
        if self.switched is None:
            return self.plain.change(level)
        return mean_of(self.total, study.people, study.design, level)

    def scalings(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each mean, its residuals, and each unit's part in the error of the factor that scales its weights.

        That factor makes an arm's weights add up to the people. It cancels in the whole, but not in a part of it.
        """
        design = self.plain.before.study.design
        compared = [each for each in (self.plain, self.switched) if each is not None for _ in each.total.residuals]
        for residuals, each in zip(self.total.residuals, compared, strict=True):
            people = design.sums(design.weighed(1.0 * each.before.members))
            yield residuals.values, people / people.sum() - residuals.pulls


@dataclass(frozen=True, eq=False)
class Lottery:
    """Of the policy that treats the rows `new`. It draws from everyone, or from those with a score if `of_scored`."""

    estimator: Estimator
    new: np.ndarray
    of_scored: bool = False

    @cached_property
    def _rows(self) -> np.ndarray:
        study = self.estimator.study
        return ~study.unscored if self.of_scored else study.everyone

    @cached_property
    def treated(self) -> Effects:
        return self._effects(treated=True)

    @cached_property
    def rest(self) -> Effects:
        return self._effects(treated=False)

    @property
    def is_choice(self) -> bool:
        """Whether the policy treats some and not others."""
        return 0 < self.estimator.treated_share(self.new, self._rows) < 1

    @property
    def is_weakly_supported(self) -> bool:
        """A lottery may give either arm to anyone, so it asks more of the records than the policy does."""
        estimator = self.estimator
        everyone = estimator.study.everyone
        seldom = estimator.seldom_had(everyone) | estimator.seldom_had(~everyone) | estimator.seldom_studied
        return estimator.study.share(seldom) > WEAK_OVERLAP

    def figures(self, level: float) -> dict[str, Estimate]:
        """The mean outcome under the policy less that under each of the other three.

        Where scores are blank, "scored" is the gain over a lottery among the others, which the score alone earns.
        """
        found = {"nobody": self.treated.over_everyone(level), "everyone": rates.negated(self.rest.over_everyone(level))}
        if self.is_choice:
            found["lottery"] = self._gain(level)
        study = self.estimator.study
        if study.unscored[study.people].any() and (own := replace(self, of_scored=True)).is_choice:
            found["scored"] = own._gain(level)
        return found

    def curve(self, scores: Scores, policy: TreatmentPolicy, level: float) -> pd.DataFrame | None:
        """The gain over the lottery at each capacity, with a band that holds at all. None if an effect is unknown."""
        study = self.estimator.study
        whole = self.treated.total + self.rest.total
        if not whole.is_known:
            # A policy that treats a handful has no effect of its own to show, though the study as a whole may.
            undivided = self.new | ~study.unscored
            if np.array_equal(undivided, self.new):
                return None
            return replace(self, new=undivided).curve(scores, policy, level)
        thresholds = _capacities(scores, policy, self.estimator)
        with np.errstate(over="ignore"):
            blocks = np.searchsorted(thresholds.astype(scores.values.dtype), scores.values)
        if policy.treat == "above":
            thresholds = thresholds[::-1]
            blocks = len(thresholds) - blocks
        # Row k of the curve treats the blocks up to k, and the last block holds those whom no threshold treats.
        blocks[study.unscored] = len(thresholds)

        def treated_at_each(amounts: np.ndarray, of_treated: np.ndarray) -> np.ndarray:
            running = np.cumsum(np.bincount(blocks, amounts, len(thresholds) + 1))[:-1]
            return np.asarray(running + of_treated[study.unscored].sum())

        people = study.design.weighed(study.people * 1.0)
        members = study.design.weighed(self.treated.members)
        values, spread = whole.by_row(study.design)
        own_values, own_spread = self.treated.total.by_row(study.design)
        count = people.sum()
        effect = values.sum() / count
        shares = np.clip(treated_at_each(people, members) / count, 0, 1)
        gains = treated_at_each(values, own_values) / count - shares * effect
        centred = spread - effect * people
        fixed = study.unscored * (own_spread - effect * members)
        by_row = [(fixed, np.ones(len(shares))), (centred, -shares), (people, -gains)]
        extras = [(study.design.sums(errors), factors) for errors, factors in by_row]
        for side, is_treated in ((self.treated, True), (self.rest, False)):
            extras += [(errors, treated_at_each(each, is_treated * each)) for each, errors in side.scalings()]
        is_choice = (shares > 1e-9) & (shares < 1 - 1e-9)
        jumps = jump_of(self.estimator, in_clusters=False) * np.maximum(shares, 1 - shares)
        margins = band_margins(centred, blocks, extras, whole, study.design, level, jumps) / count
        gains, margins = (np.where(is_choice, each, 0.0) for each in (gains, margins))
        rows = np.column_stack([thresholds, shares, gains, gains - margins, gains + margins])
        return pd.DataFrame(rows, columns=_COLUMNS.copy())

    def _effects(self, *, treated: bool) -> Effects:
        """Those who keep their given care are treated or not as the records show, so they are compared apart."""
        estimator = self.estimator
        study = estimator.study
        kept = study.keeps_given_care & self._rows
        plain = estimator.effect((self.new == treated) & ~kept & self._rows)
        if not kept.any():
            return Effects(plain.total, plain)
        switched = estimator.from_given_care(study.everyone != treated, kept)
        total = plain.total - switched.total if treated else plain.total + switched.total
        return Effects(total, plain, switched)

    def _gain(self, level: float) -> Estimate:
        study = self.estimator.study
        design = study.design
        people = study.people & self._rows
        share = self.estimator.treated_share(self.new, people)
        total = self.treated.total.times(1 - share) - self.rest.total.times(share)
        # The share is itself estimated. This term adds up to 0, and brings in its error.
        effect = design.weighed(self.treated.total.fitted + self.rest.total.fitted).sum()
        effect /= design.weighed(people).sum()
        total -= Total(effect * (self.treated.members - study.share(self.treated.members, people) * people))
        gain = mean_of(total, people, design, level)
        sides = (self.treated.plain, self.rest.plain)
        if not (any(each.is_thin for each in sides) and all(each.size for each in sides)):
            return gain
        gap = rates.difference(sides[0].counted(level), sides[1].counted(level))
        return rates.at_least_as_wide(gain, scaled(gap, share * (1 - share)))


def _capacities(scores: Scores, policy: TreatmentPolicy, estimator: Estimator) -> np.ndarray:
    """Thresholds from below every score to the highest, with the audited one among them."""
    study = estimator.study
    rows = study.people & ~study.unscored
    known = scores.values[rows]
    steps = np.arange(1, CAPACITIES) / CAPACITIES
    weights = None if study.weights is None else study.weights[rows]
    lowest = TreatmentPolicy.for_share(scores.values.min(keepdims=True), 0, "below").threshold
    return np.unique([lowest, policy.threshold, *quantiles(known, steps, weights), float(scores.values.max())])


def quantiles(values: np.ndarray, shares: np.ndarray, weights: np.ndarray | None) -> list[float]:
    """For each share, the lowest of the values that at least this share of the weight does not exceed."""
    if weights is None:
        places = np.ceil(shares * len(values) * (1 - 1e-12)).astype(int) - 1
        return list(np.sort(values)[places].tolist())
    order = np.argsort(values)
    running = np.cumsum(weights[order])
    return list(values[order][np.searchsorted(running[:-1], shares * running[-1] * (1 - 1e-12))].tolist())
