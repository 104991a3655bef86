"""Harm, benefit and accuracy of deferring every case whose confidence is below a threshold."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from audits.inference.certificates import Steps
from audits.inference.shares import share_interval
from scm.errors import InputError


@dataclass(frozen=True, eq=False)
class DeferralCurves:
    """For each instance: the classifier's `confidence`, whether it is right, and the share of people who are."""

    confidence: np.ndarray
    classifier_right: np.ndarray
    success: np.ndarray

    @cached_property
    def deferred_from(self) -> np.ndarray:
        """The lowest threshold that defers each instance. An infinite threshold defers every one."""
        with np.errstate(over="ignore"):
            return np.nextafter(self.confidence, self.confidence.dtype.type(np.inf))

    @cached_property
    def harm(self) -> Steps:
        """The classifier answers, wrongly, a case that the person would have got right."""
        return Steps(self.deferred_from, self.success * ~self.classifier_right)

    @cached_property
    def _benefit(self) -> Steps:
        return Steps(self.deferred_from, (1 - self.success) * self.classifier_right)

    @cached_property
    def _deferred(self) -> Steps:
        return Steps(self.deferred_from, np.ones(len(self.success)))

    def breakpoints(self) -> np.ndarray:
        """One threshold for each distinct policy, from never deferring to always."""
        return np.unique(np.append(self.deferred_from, self.confidence.min())).astype(float)

    def at(self, thresholds: ArrayLike) -> pd.DataFrame:
        """A row a threshold, with a 95% band on harm."""
        values, n = np.ravel(thresholds).astype(float), len(self.success)
        if np.isnan(values).any():
            raise InputError("A threshold is NaN.")
        harm, benefit = self.harm.pending(values) / n, self._benefit.pending(values) / n
        low, high = share_interval(harm, n)
        columns = {"threshold": values, "rejection_rate": self._deferred.reached(values) / n}
        columns |= {"accuracy": self.success.mean() - harm + benefit, "harm": harm, "harm_low": low, "harm_high": high}
        return pd.DataFrame(columns | {"benefit": benefit})
