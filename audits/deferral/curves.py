"""Harm, benefit and accuracy of deferring every case whose confidence is below a threshold."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from audits.answers.unaided import UnaidedData
from audits.inference.steps import Loss, Steps
from scm.policy import threshold_values

BAND_LEVEL = 0.95


@dataclass(frozen=True, eq=False)
class DeferralCurves:
    """The curves of one data set. Each case counts once, however many answers it has."""

    data: UnaidedData

    @cached_property
    def confidence(self) -> np.ndarray:
        """The given confidence, or else the score of the class that the classifier answers."""
        data = self.data
        if data.classifier_confidence is not None:
            return data.classifier_confidence
        own = data.scores[np.arange(len(data)), data.classifier_choice]
        return np.asarray(-own if data.scores_are == "nonconformity" else own)

    @cached_property
    def deferred_from(self) -> np.ndarray:
        """The lowest threshold that defers each case. An infinite threshold defers every one."""
        with np.errstate(over="ignore"):
            return np.asarray(np.nextafter(self.confidence, self.confidence.dtype.type(np.inf)))

    @cached_property
    def harm(self) -> Steps:
        """The classifier answers, wrongly, a case that the person would have got right."""
        return Steps(self.deferred_from, self.data.success * ~self.data.classifier_right)

    @cached_property
    def harm_of_answers(self) -> Steps:
        """The same for each answer. Nobody is harmed more than a person who is always right."""
        cases = self.data.instances
        exposed = ~self.data.classifier_right[cases]
        harmed = self.data.correct & exposed
        return Steps(self.deferred_from[cases], harmed.astype(float), exposed.astype(float))

    def breakpoints(self) -> np.ndarray:
        """One threshold for each distinct policy, from never deferring to always."""
        return np.unique(np.append(self.deferred_from, self.confidence.min())).astype(float)

    def accuracy(self, thresholds: ArrayLike) -> np.ndarray:
        """The accuracy of the classifier and the person together."""
        gain = self._benefit.pending(thresholds) - self.harm.pending(thresholds)
        return np.asarray(self.data.success.mean() + gain / len(self.data))

    def at(self, thresholds: ArrayLike) -> pd.DataFrame:
        """One row per threshold, with a 95% band on harm."""
        values = threshold_values(thresholds)
        n = len(self.data)
        harm = self.harm.pending(values) / n
        low, high = self.data.panel.band(Loss(self.harm_of_answers), values, BAND_LEVEL)
        columns = {
            "threshold": values,
            "rejection_rate": self._deferred.reached(values) / n,
            "accuracy": self.accuracy(values),
            "harm": harm,
            "harm_low": low,
            "harm_high": high,
            "benefit": self._benefit.pending(values) / n,
        }
        return pd.DataFrame(columns)

    @cached_property
    def _benefit(self) -> Steps:
        return Steps(self.deferred_from, (1 - self.data.success) * self.data.classifier_right)

    @cached_property
    def _deferred(self) -> Steps:
        return Steps(self.deferred_from, np.ones(len(self.data)))
