"""Outcomes, AUC and calibration of one population, from weighted rows."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from audits.inference import rates
from audits.inference.bands import shared_level
from scm.estimate import Estimate, normal_quantile
from scm.opm.metrics import placements, score_bands


@dataclass(frozen=True, eq=False)
class Scores:
    """A model's scores, sorted once for every AUC."""

    values: np.ndarray

    @cached_property
    def ranks(self) -> np.ndarray:
        return np.unique(self.values, return_inverse=True)[1]

    @cached_property
    def bands(self) -> np.ndarray:
        return score_bands(self.values)

    @cached_property
    def are_probabilities(self) -> bool:
        return bool(self.values.min() >= 0 and self.values.max() <= 1)


@dataclass(frozen=True, repr=False, eq=False)
class Calibration:
    """Observed against predicted outcomes. `bands` has a row for each band of the score, with its interval.

    `gap` is observed minus predicted over everyone. `error` is the mean absolute gap over bands: chance inflates
    its value, and its interval, which is conservative, allows for that. Both are None unless scores are in [0, 1].
    """

    gap: Estimate | None
    error: Estimate | None
    bands: pd.DataFrame

    def to_dict(self) -> dict[str, object]:
        return {"gap": self.gap, "error": self.error, "bands": self.bands}

    def __repr__(self) -> str:
        return f"Calibration(gap={self.gap}, error={self.error})"


@dataclass(frozen=True, eq=False)
class Population:
    """Rows that stand for everyone under one policy. `weights` sum to 1, and are 0 for rows that tell nothing of it.

    With `strata`, each stratum's weights sum to its share of all rows. `thin` says that one has few events.
    """

    scores: Scores
    outcome: np.ndarray
    weights: np.ndarray
    level: float
    strata: np.ndarray | None = None
    thin: bool = False

    def influence(self, values: np.ndarray) -> np.ndarray:
        """Each row's part in the error of the weighted mean of `values`. The squares sum to its variance."""
        centred = values - self.weights @ values
        if self.strata is None:
            return self.weights * centred
        mass = np.maximum(np.bincount(self.strata, self.weights), 1e-300)
        means = (np.bincount(self.strata, self.weights * centred) / mass)[self.strata]
        return self.weights * (centred - means) + means / len(values)

    @cached_property
    def rate(self) -> Estimate:
        """P(Y = 1)."""
        return rates.rate(self.outcome, self.weights, self.level, float(np.sum(self.influence(self.outcome) ** 2)))

    @cached_property
    def _auc(self) -> tuple[float, np.ndarray] | None:
        ones, zeros, ranks = self.weights * self.outcome, self.weights * (1 - self.outcome), self.scores.ranks
        if not (ones.any() and zeros.any()):
            return None
        value, beats, beaten = placements(ranks, ones, zeros)
        parts = np.where(self.outcome, (beats[ranks] - value) / ones.sum(), (beaten[ranks] - value) / zeros.sum())
        return value, self.influence(parts)

    @cached_property
    def _counts(self) -> tuple[float, float]:
        return rates.effective_size(self.weights * self.outcome), rates.effective_size(
            self.weights * (1 - self.outcome)
        )

    @cached_property
    def _fragile(self) -> bool:
        """Whether the AUC's own variance cannot be trusted: events are few, or hardly any pair is out of order."""
        assert self._auc is not None
        fewest, value = min(self._counts), self._auc[0]
        return self.thin or fewest < rates.FEW_EVENTS or fewest * min(value, 1 - value) < 1 or not self._auc[1].any()

    @cached_property
    def auc(self) -> Estimate | None:
        """DeLong's interval on the log-odds scale, widened to Newcombe's where fragile. None for a constant outcome."""
        if self._auc is None:
            return None
        value, error, z = self._auc[0], float(np.linalg.norm(self._auc[1])), normal_quantile(self.level)
        limits = [value]
        if 1e-9 < value < 1 - 1e-9:
            limits += [float(expit(logit(value) + side * z * error / (value * (1 - value)))) for side in (-1, 1)]
        if self._fragile:
            (ones, zeros), grid = self._counts, np.linspace(0, 1, 2001)
            spread = 1 + ((ones + zeros) / 2 - 1) * ((1 - grid) / (2 - grid) + grid / (1 + grid))
            limits += grid[(grid - value) ** 2 <= z**2 * grid * (1 - grid) * spread / (ones * zeros)].tolist()
            error = max(error, (max(limits) - min(limits)) / (2 * z))
        return Estimate(value, error, min(limits), max(limits), self.rate.n, self.level)

    def auc_change(self, before: Population) -> Estimate | None:
        """This AUC minus that of `before`, allowing for the rows that they share."""
        if self._auc is None or before._auc is None or self.auc is None or before.auc is None:
            return None
        if self is before:
            return Estimate.normal(0, 0, self.auc.n, self.level)
        if self._fragile or before._fragile:
            return rates.difference(self.auc, before.auc)
        error, n = float(np.linalg.norm(self._auc[1] - before._auc[1])), np.count_nonzero(self.weights + before.weights)
        return Estimate.normal(self.auc.value - before.auc.value, error, int(n), self.level)

    def calibration(self) -> Calibration:
        score, used = self.scores.values.astype(float), self.weights > 0
        members = [np.flatnonzero(used & (self.scores.bands == band)) for band in np.unique(self.scores.bands[used])]
        shares = np.array([self.weights[rows].sum() for rows in members])
        predicted = np.array([self.weights[rows] @ score[rows] for rows in members]) / shares

        def observed(level: float) -> np.ndarray:
            found = [rates.rate(self.outcome[rows], self.weights[rows], level) for rows in members]
            return np.array([(each.value, each.low, each.high) for each in found]).T

        columns = dict(zip(("observed", "low", "high"), observed(self.level), strict=True))
        bands = pd.DataFrame({"score": predicted, "share": shares, "n": list(map(len, members)), **columns})
        if not self.scores.are_probabilities:
            return Calibration(None, None, bands)
        value, low, high = observed(shared_level(self.level, len(members))) - predicted
        nearest, farthest = np.maximum(0, np.maximum(low, -high)), np.maximum(-low, high)
        size, least, most = (float(shares @ each) for each in (np.abs(value), nearest, farthest))
        error = Estimate(size, math.nan, least, most, self.rate.n, self.level)
        mean = float(self.weights @ score)
        gap_error, mean_error = (float(np.linalg.norm(self.influence(each))) for each in (self.outcome - score, score))
        if rates.is_thin(self.rate):
            gap = rates.difference(self.rate, Estimate.normal(mean, mean_error, 0, self.level))
        else:
            gap = Estimate.normal(self.rate.value - mean, gap_error, self.rate.n, self.level)
        return Calibration(gap, error, bands)
