"""An estimate before a level is chosen, and what the estimators of all designs offer."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np

from audits.inference.design import student_quantile
from audits.inference.means import squared_margin
from audits.rollout.imputation import Fit, Weights
from scm.estimate import Estimate, normal_quantile

Question = Callable[[Fit], Weights | None]
"""What to estimate, as a function of a fit. It gives None where that fit cannot tell."""


@dataclass(frozen=True, eq=False)
class Measured:
    """A value from `n` independent units, and its standard error, which has so many degrees of freedom.

    `lean` is how fast its variance grows with the truth. `per_person` is its variance if people are independent and
    each one's is 1.
    """

    value: float
    error: float
    freedom: float
    n: int
    lean: float = field(default=0.0, kw_only=True)
    per_person: float = field(default=0.0, kw_only=True)

    def at(self, level: float) -> Estimate:
        """With Student's interval, widened on the side where a skewed outcome's rare values could have been missed."""
        quantile = student_quantile(self.freedom, level)
        normal = normal_quantile(level)
        # This much of Wilson's lean matches Hall's expansion of a studentised mean.
        lean = self.lean * (2 * normal**2 + 1) / (3 * normal**2)
        below, above = (squared_margin(self.error**2, max(each, 0), quantile, normal) ** 0.5 for each in (-lean, lean))
        return Estimate(self.value, self.error, self.value - below, self.value + above, self.n, level)

    def of_rate(self, rate: float) -> Measured:
        """With at least the error of independent people, which a few periods with hardly any events do not show."""
        return replace(self, error=max(self.error, math.sqrt(max(rate * (1 - rate), 0) * self.per_person)))

    def differs(self, chance: float) -> bool:
        """Whether it is further from 0 than all but this share of true zeros would be."""
        estimate = self.at(1 - chance)
        return not estimate.low <= 0 <= estimate.high


class Estimator(Protocol):
    """A fit, and a way to tell how far chance moves what it estimates."""

    fit: Fit

    def measure(self, values: np.ndarray, questions: Sequence[Question]) -> list[Measured | None]:
        """The answer to each question, for an outcome with these values in the rows."""


def least_error(means: np.ndarray) -> float:
    """What rounding leaves of an error, so that an outcome without any noise shows no false differences."""
    return 1e-10 * float(np.abs(means).max()) + 1e-150
