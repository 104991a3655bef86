"""Means that compare two arms, whose error is no better known than the thinner arm shows it."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from audits.inference.design import Design
from audits.inference.means import mean
from audits.inference.shares import share_interval
from scm.estimate import Estimate


@dataclass(frozen=True, eq=False)
class Arms:
    """The rows of a `design`, of which those in `first` form one arm. With None, every row is in both."""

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
        thinnest = min(self._arms, key=lambda arm: arm.freedom)
        # Residuals about an arm's own mean are too small, by more than the whole design allows for.
        enlargement = math.sqrt((1 + 1 / thinnest.freedom) / (1 + 1 / self.design.freedom))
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
