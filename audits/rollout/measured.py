"""An estimate before a level is chosen, and what the estimators of all designs offer."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from audits.inference.design import student_quantile
from audits.rollout.imputation import Fit, Weights
from scm.estimate import Estimate

Question = Callable[[Fit], Weights | None]
"""What to estimate, as a function of a fit. It gives None where that fit cannot tell."""


@dataclass(frozen=True, eq=False)
class Measured:
    """A value from `n` independent units, and its standard error, which has so many degrees of freedom."""

    value: float
    error: float
    freedom: float
    n: int

    def at(self, level: float) -> Estimate:
        """With Student's interval."""
        margin = student_quantile(self.freedom, level) * self.error
        return Estimate(self.value, self.error, self.value - margin, self.value + margin, self.n, level)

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
