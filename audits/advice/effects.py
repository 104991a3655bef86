"""What advice did in some rows."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from audits.advice.study import FEWEST_IN_ARM, Outcomes, Split
from audits.inference.design import Design
from audits.inference.means import mean, share, share_interval
from audits.inference.panel import Panel, with_unseen
from scm.estimate import Estimate


@dataclass(frozen=True, eq=False)
class Arms:
    """Means that compare two arms, whose error is no better known than the thinner arm shows it.

    Of the rows of the `design`, those in `first` form one arm. With None, every row is in both.
    """

    design: Design
    first: np.ndarray | None = None

    def mean(self, values: np.ndarray, level: float = 0.95) -> Estimate:
        """The mean of values whose expectation is from -1 to 1.

        The margin has the degrees of freedom of the arm with fewest clusters, so an arm of one cluster gives no limits.
        It also reaches as far as events too rare to have been seen in the smaller arm could move the mean.
        Rows that all agree say nothing of how alike a cluster's rows are, so then each cluster counts once.
        """
        plain = mean(values, self.design, level)
        if self.has_lone_cluster:
            return replace(plain, standard_error=math.inf, low=-1.0, high=1.0)
        thinnest = min(self._arms, key=lambda arm: arm.worth)
        # Residuals about an arm's own mean are too small, by more than the whole design allows for.
        enlargement = math.sqrt((1 - 1 / self.design.worth) / (1 - 1 / thinnest.worth))
        error = plain.standard_error * enlargement
        size = min(arm.n if error > 1e-12 else arm.units for arm in self._arms)
        _, unseen = share_interval(0.0, size, level)
        margin = max(thinnest.quantile(level) * error, float(unseen))
        low = max(plain.value - margin, -1.0)
        high = min(plain.value + margin, 1.0)
        return replace(plain, standard_error=error, low=low, high=high)

    @property
    def has_lone_cluster(self) -> bool:
        return any(arm.units < 2 for arm in self._arms)

    @cached_property
    def _arms(self) -> list[Design]:
        if self.first is None:
            return [self.design]
        return [self.design.rows(self.first), self.design.rows(~self.first)]


@dataclass(frozen=True)
class Effects:
    """What advice did in some rows of a study. Each estimate is a share from 0 to 1, with a 95% interval.

    Attributes:
        n: How many rows there are.
        accuracy_before: The share of right answers without advice.
        accuracy_after: The share with it. Both are NaN if unpaired rows have fewer than two in an arm.
        accuracy_change: The second less the first.
        harm: The share of rows that went from right to wrong. None in an unpaired study.
        benefit: The share that went from wrong to right. None in an unpaired study.

    Example:
        >>> from audits.advice import audit_advice
        >>> rows = {"truth": list("aabb"), "first": list("aaab"), "final": list("abbb")}
        >>> audit = audit_advice(rows, label="truth", before="first", after="final")
        >>> effects = audit.overall
        >>> effects.harm.value, effects.benefit.value, effects.accuracy_change.value
        (0.25, 0.25, 0.0)
    """

    n: int
    accuracy_before: float
    accuracy_after: float
    accuracy_change: Estimate
    harm: Estimate | None
    benefit: Estimate | None

    @classmethod
    def of(cls, outcomes: Outcomes, design: Design) -> Effects:
        """Estimate the effects, as `audit_advice` does for each part of a study.

        Args:
            outcomes: Whether each row's answer was right, with its first answer or its arm.
            design: Which of these rows share a person or an item.

        Returns:
            The effects in these rows, with intervals that allow for the design.
        """
        if outcomes.right_before is None and outcomes.smaller_arm < FEWEST_IN_ARM:
            unknown = Estimate(math.nan, math.inf, -1.0, 1.0, 0)
            return cls(design.n, math.nan, math.nan, unknown, None, None)
        alone, aided = outcomes.worlds()
        change = Arms(design, outcomes.aided).mean(aided - alone)
        harm = None
        benefit = None
        if outcomes.right_before is not None:
            harm = share(outcomes.right_before & ~outcomes.right, design)
            benefit = share(~outcomes.right_before & outcomes.right, design)
        people = 1.0 if outcomes.people is None else Panel(None, outcomes.people, "answers").people_worth
        if harm is not None and benefit is not None and people > 1 + 1e-9:
            most = float(outcomes.most_loss().mean())
            mendable = alone == 0 if outcomes.advice_right is None else (alone == 0) & outcomes.advice_right
            harm = _with_follower(harm, most, people)
            benefit = _with_follower(benefit, float(np.mean(mendable)), people)
            change = _with_follower(change, 1 - most - float(alone.mean()), people)
        return cls(design.n, float(alone.mean()), float(aided.mean()), change, harm, benefit)

    def to_dict(self) -> dict[str, object]:
        return dict(vars(self))


def _with_follower(estimate: Estimate, follower: float, people: float) -> Estimate:
    """The interval, widened towards the value of a person who always follows, whom these few `people` may lack."""
    value = estimate.value
    tail = (1 - estimate.level) / 2
    if follower > value:
        above = float(with_unseen(estimate.high - value, follower - value, people, tail))
        return replace(estimate, high=max(min(value + above, follower), estimate.high))
    below = float(with_unseen(value - estimate.low, value - follower, people, tail))
    return replace(estimate, low=min(max(value - below, follower), estimate.low))


def effects_by(split: Split | None, outcomes: Outcomes, design: Design) -> dict[str, Effects]:
    """The effects within each part."""
    if split is None:
        return {}
    return {name: Effects.of(outcomes.rows(rows), design.rows(rows)) for name, rows in split.parts().items()}
