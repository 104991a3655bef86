"""When advice may be shown: harm and accuracy along a threshold on the model's confidence, and its certificate."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from audits.advice.study import AdviceStudy
from audits.inference.certificates import Certificate, most_accurate
from audits.inference.panel import Panel
from audits.inference.risk_control import control_risk
from audits.inference.steps import Steps
from scm.policy import threshold_values


@dataclass(frozen=True, eq=False)
class Showing:
    """Advice is shown where `confidence` is at least the threshold, and never where it is missing."""

    study: AdviceStudy
    confidence: np.ndarray

    @cached_property
    def levels(self) -> np.ndarray:
        """The thresholds at which anything changes."""
        return np.unique(self.confidence[~np.isnan(self.confidence)]).astype(float)

    def at(self, thresholds: ArrayLike) -> pd.DataFrame:
        """One row per threshold. In an unpaired study, `harm` is an upper bound."""
        values = threshold_values(thresholds)
        return pd.DataFrame(
            {
                "threshold": values,
                "shown": self._shown.pending(values) / self._loss.sizes.size,
                "accuracy": self._accuracy(values),
                "harm": self._loss.pending(values) / self._loss.sizes.size,
            }
        )

    def certify(self, alpha: float, confidence: float | None) -> Certificate:
        span = (min(self.levels[0], 0.0), float(self._withheld_from.max()))
        return control_risk(self._loss, alpha=alpha, confidence=confidence, span=span, panel=self.panel)

    def certified(self, certificate: Certificate) -> np.ndarray:
        """The certified levels, and then infinity."""
        return np.append(self.levels[certificate.covers(self.levels)], np.inf)

    def best(self, certificate: Certificate) -> float | None:
        """The most accurate certified threshold, and the highest among equals. Infinity never shows advice.

        Where accuracy is unknown, it is the lowest certified one.
        """
        if certificate.low is None:
            return None
        if not self.study.can_compare_by_confidence:
            return float(self.certified(certificate)[0])
        places = np.append(self.levels, np.inf)
        return most_accurate(certificate.upwards(), places, self._accuracy, then=lambda thresholds: thresholds)

    @property
    def panel(self) -> Panel:
        return self.study.panel

    @cached_property
    def _withheld_from(self) -> np.ndarray:
        """The lowest threshold that withholds each row's advice."""
        places = np.nextafter(self.confidence, self.confidence.dtype.type(np.inf))
        places[np.isnan(places)] = -np.inf
        return np.asarray(places)

    @cached_property
    def _loss(self) -> Steps:
        outcomes = self.study.outcomes
        aided = outcomes.arm
        most = None if self.study.people is None else outcomes.most_loss()[aided]
        return Steps(self._withheld_from[aided], outcomes.loss[aided].astype(float), most)

    @cached_property
    def _shown(self) -> Steps:
        return Steps(*np.unique(self._loss.at, return_counts=True))

    @cached_property
    def _gain(self) -> tuple[float, Steps]:
        """The accuracy without advice, and what showing each row's advice adds to it."""
        alone, aided = self.study.outcomes.worlds()
        return float(alone.mean()), Steps(self._withheld_from, aided - alone)

    def _accuracy(self, thresholds: np.ndarray) -> np.ndarray:
        if not self.study.can_compare_by_confidence:
            return np.full(thresholds.shape, np.nan)
        alone, gain = self._gain
        return np.asarray(np.clip(alone + gain.pending(thresholds) / len(self.study), 0, 1))
