"""The rate of an outcome, AUC and calibration in one population, from weighted rows."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from audits.inference import rates
from audits.inference.design import Design
from audits.inference.means import shared_level
from audits.opm.estimation import weighted
from scm.estimate import Estimate, normal_quantile
from scm.opm.metrics import placements, score_bands


@dataclass(frozen=True, eq=False)
class Scores:
    """A model's scores, sorted once for every AUC. Rows that are not `known` have the lowest score as a filler."""

    values: np.ndarray
    known: np.ndarray | None = None

    @classmethod
    def of(cls, values: np.ndarray) -> Scores:
        """From scores that are NaN where there is none."""
        known = ~np.isnan(values)
        return cls(values) if known.all() else cls(np.where(known, values, values[known].min()), known)

    @cached_property
    def ranks(self) -> np.ndarray:
        return np.unique(self.values, return_inverse=True)[1]

    @cached_property
    def bands(self) -> np.ndarray:
        if self.known is None:
            return score_bands(self.values)
        bands = np.zeros(len(self.values), np.intp)
        bands[self.known] = score_bands(self.values[self.known])
        return bands

    @cached_property
    def are_from_0_to_1(self) -> bool:
        return bool(self.values.min() >= 0 and self.values.max() <= 1)

    @cached_property
    def are_probabilities(self) -> bool:
        """Scores that are all 0 or 1 flag people, and predict no chance."""
        return self.are_from_0_to_1 and bool(((self.values > 0) & (self.values < 1)).any())


@dataclass(frozen=True, repr=False, eq=False)
class Calibration:
    """Observed against predicted outcomes. `bands` has a row for each band of the score, with its interval.

    `gap` is observed minus predicted over everyone. `error` is the mean absolute gap over bands: chance inflates
    its value, and its interval, which is conservative, allows for that. Both are None unless scores are chances.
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

    With `strata`, each stratum's weights sum to its share of all rows, which count equally unless they have `shares`.
    `thin` says that one has few events.
    """

    scores: Scores
    outcome: np.ndarray
    weights: np.ndarray
    level: float
    strata: np.ndarray | None = None
    thin: bool = False
    design: Design | None = None
    shares: np.ndarray | None = None

    def influence(self, values: np.ndarray) -> np.ndarray:
        """Each row's part in the error of the weighted mean of `values`."""
        centred = values - self.weights @ values
        if self.strata is None:
            return np.asarray(self.weights * centred)
        mass = np.maximum(np.bincount(self.strata, self.weights), 1e-300)
        means = (np.bincount(self.strata, self.weights * centred) / mass)[self.strata]
        between = means / len(values) if self.shares is None else means * self.shares
        return np.asarray(self.weights * (centred - means) + between)

    @cached_property
    def rate(self) -> Estimate:
        """P(Y = 1)."""
        error = self._error(self.influence(self.outcome), self.weights)
        return weighted.rate(self.outcome, self.weights, self.level, error**2)

    @cached_property
    def auc(self) -> Estimate | None:
        """DeLong's interval on the log-odds scale, widened to Newcombe's where fragile. None for a constant outcome."""
        if self._auc is None:
            return None
        value, influence = self._auc
        error = self._error(influence, self.weights)
        z = normal_quantile(self.level)
        limits = [value]
        if 1e-9 < value < 1 - 1e-9:
            margin = z * error / (value * (1 - value))
            limits += [float(expit(logit(value) - margin)), float(expit(logit(value) + margin))]
        if self._fragile:
            ones, zeros = self._counts
            grid = np.linspace(0, 1, 2001)
            spread = 1 + ((ones + zeros) / 2 - 1) * ((1 - grid) / (2 - grid) + grid / (1 + grid))
            variances = grid * (1 - grid) * spread / (ones * zeros)
            limits += grid[(grid - value) ** 2 <= z**2 * variances].tolist()
            error = max(error, (max(limits) - min(limits)) / (2 * z))
        return Estimate(value, error, min(limits), max(limits), int(np.count_nonzero(self.weights)), self.level)

    def auc_change(self, before: Population) -> Estimate | None:
        """This AUC minus that of `before`, allowing for the rows and clusters that they share."""
        if self._auc is None or before._auc is None or self.auc is None or before.auc is None:
            return None
        if self is before:
            return Estimate.normal(0, 0, self.auc.n, self.level)
        if self._fragile or before._fragile:
            return rates.difference(self.auc, before.auc)
        weights = self.weights + before.weights
        error = self._error(self._auc[1] - before._auc[1], weights)
        return Estimate.normal(self.auc.value - before.auc.value, error, int(np.count_nonzero(weights)), self.level)

    def gap_among(self, rows: np.ndarray) -> Estimate | None:
        """Observed minus predicted in these rows. None if none of them shows it, or the scores are not chances."""
        weights = self.weights * rows
        if not (self.scores.are_probabilities and weights.any()):
            return None
        own = Population(self.scores, self.outcome, weights / weights.sum(), self.level, design=self.design)
        return own._gap(self.scores.values.astype(float))

    def calibration(self) -> Calibration:
        score = self.scores.values.astype(float)
        used = self.weights > 0
        members = [np.flatnonzero(used & (self.scores.bands == band)) for band in np.unique(self.scores.bands[used])]
        shares = np.array([self.weights[rows].sum() for rows in members])
        predicted = np.array([self.weights[rows] @ score[rows] for rows in members]) / shares
        observed, low, high = self._rates_in(members, self.level)
        counts = [len(rows) for rows in members]
        bands = {"score": predicted, "share": shares, "n": counts, "observed": observed, "low": low, "high": high}
        if not self.scores.are_probabilities:
            return Calibration(None, None, pd.DataFrame(bands))
        gaps, low, high = self._rates_in(members, shared_level(self.level, len(members))) - predicted
        least = float(shares @ np.maximum(0, np.maximum(low, -high)))
        most = float(shares @ np.maximum(-low, high))
        error = Estimate(float(shares @ np.abs(gaps)), math.nan, least, most, self.rate.n, self.level)
        return Calibration(self._gap(score), error, pd.DataFrame(bands))

    def _gap(self, score: np.ndarray) -> Estimate:
        mean = float(self.weights @ score)
        if rates.is_thin(self.rate):
            error = self._error(self.influence(score), self.weights)
            return rates.difference(self.rate, Estimate.normal(mean, error, 0, self.level))
        error = self._error(self.influence(self.outcome - score), self.weights)
        return Estimate.normal(self.rate.value - mean, error, self.rate.n, self.level)

    def _rates_in(self, members: list[np.ndarray], level: float) -> np.ndarray:
        """Three rows: the rate in each group of rows, its lower limit and its upper limit."""
        found = []
        for rows in members:
            variance = None
            if self.design is not None and self.design.clusters:
                shares = np.zeros(len(self.weights))
                shares[rows] = self.weights[rows] / self.weights[rows].sum()
                variance = self._error(shares * (self.outcome - shares @ self.outcome), shares) ** 2
            rate = weighted.rate(self.outcome[rows], self.weights[rows], level, variance)
            found.append((rate.value, rate.low, rate.high))
        return np.array(found).T

    def _error(self, influence: np.ndarray, weights: np.ndarray) -> float:
        """The standard error. With clusters it is enlarged, so that a normal interval is as wide as Student's."""
        if self.design is None or not self.design.clusters:
            return float(np.linalg.norm(influence))
        design = Design(self.design.n, self.design.clusters, weights)
        if design.units < 2:
            return 1.0
        widening = design.quantile(self.level) / normal_quantile(self.level)
        return math.sqrt(design.variance(influence)) * widening

    @cached_property
    def _auc(self) -> tuple[float, np.ndarray] | None:
        """AUC, and each row's part in its error."""
        ones = self.weights * self.outcome
        zeros = self.weights - ones
        if not (ones.any() and zeros.any()):
            return None
        ranks = self.scores.ranks
        value, beats, beaten = placements(ranks, ones, zeros)
        parts = np.where(self.outcome, ((beats - value) / ones.sum())[ranks], ((beaten - value) / zeros.sum())[ranks])
        return value, self.influence(parts)

    @cached_property
    def _counts(self) -> tuple[float, float]:
        ones = self.weights * self.outcome
        return weighted.rows_worth(ones), weighted.rows_worth(self.weights - ones)

    @cached_property
    def _fragile(self) -> bool:
        """Whether the AUC's own variance cannot be trusted: events are few, or hardly any pair is out of order."""
        assert self._auc is not None
        value, influence = self._auc
        fewest = min(self._counts)
        return self.thin or fewest < rates.FEW_EVENTS or fewest * min(value, 1 - value) < 1 or not influence.any()
