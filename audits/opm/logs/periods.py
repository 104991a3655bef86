"""Two periods of records, and what differs between them."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from audits.inference import rates
from audits.inference.design import Design
from audits.inference.means import shared_level
from audits.inference.rates import at_least_as_wide, clipped
from audits.opm.estimation import weighted
from audits.opm.estimation.contrasts import Total, mean_of, weighted_total
from audits.opm.estimation.skew import Skew
from scm.estimate import Estimate
from scm.opm.metrics import CALIBRATION_BANDS, score_bands

BEYOND = 0.02
"""Periods are not compared at an equal mix if more than this share of later scores is outside the earlier range."""


@dataclass(frozen=True, eq=False)
class Periods:
    """`later` marks the rows from after deployment. The methods take binary values, with NaN for rows to leave out."""

    later: np.ndarray
    design: Design

    def rate(self, values: np.ndarray, level: float, *, after: bool) -> Estimate:
        rows = (self.later == after) & ~np.isnan(values)
        counted = weighted.rate(values[rows], np.ones(np.count_nonzero(rows)), level)
        if not self.design.clusters:
            return counted
        estimate = self._mean(self._total(values, rows), level)
        if rates.is_thin(counted) or _shows_no_chance(estimate):
            estimate = at_least_as_wide(estimate, counted)
        return clipped(estimate, 0, 1)

    def change(self, values: np.ndarray, level: float) -> Estimate:
        """After minus before. A cluster may have rows in both periods."""
        known = ~np.isnan(values)
        if not self.design.clusters:
            return rates.difference(self.rate(values, level, after=True), self.rate(values, level, after=False))
        total = self._total(values, known & self.later) - self._total(values, known & ~self.later)
        return self._guarded(self._mean(total, level), values)

    def adjusted_change(self, values: np.ndarray, score: np.ndarray, level: float) -> Estimate | None:
        """The later rate, minus what a line within each narrow band of the earlier scores predicts for the later rows.

        The bands get narrower as rows get more, so that what they miss stays small beside the interval.
        """
        known = ~np.isnan(values)
        old = known & ~self.later
        new = known & self.later
        outcome = np.nan_to_num(values)
        bands = _bands(score, old, new)
        if bands is None:
            return None
        counts = np.bincount(bands, old)
        wanted = np.bincount(bands, new) / np.maximum(counts, 1)
        centred = score - (np.bincount(bands, old * score) / np.maximum(counts, 1))[bands]
        spread = np.bincount(bands, old * centred**2)
        # A band whose earlier scores hardly differ cannot show a slope that would reach its later ones.
        has_slope = spread > 0.01 * np.bincount(bands, new * centred**2) / np.maximum(wanted * counts, 1) * counts
        has_slope &= spread > 1e-20 * counts * np.abs(score).max() ** 2
        per_spread = np.divide(1, spread, out=np.zeros(len(spread)), where=has_slope)
        means = np.bincount(bands, old * outcome) / np.maximum(counts, 1)
        slopes = np.bincount(bands, old * centred * outcome) * per_spread
        predictions = means[bands] + slopes[bands] * centred
        weights = old * (wanted[bands] + (np.bincount(bands, new * centred) * per_spread)[bands] * centred)
        skew = self._skew(values, predictions)
        after = weighted_total(new, new * 1.0, outcome, self.design, predictions, skew)
        before = weighted_total(new, weights, outcome, self.design, predictions, skew)
        if after is None or before is None:
            return None
        return self._guarded(mean_of(after - before, new, self.design, level), values)

    def mix_shifted(self, bands: np.ndarray, level: float) -> bool:
        """Whether the periods differ in their scores, by a chi-squared test or, with clusters, band by band."""
        from scipy.stats import chi2_contingency

        count = int(bands.max()) + 1
        if count == 1:
            return False
        if self.design.clusters:
            changes = [self.change((bands == band) * 1.0, shared_level(level, count)) for band in range(count)]
            return any(rates.direction(change, 1) for change in changes)
        table = [np.bincount(bands[rows], minlength=count) for rows in (~self.later, self.later)]
        return bool(chi2_contingency(np.array(table), correction=False).pvalue < 1 - level)

    def _total(self, values: np.ndarray, rows: np.ndarray) -> Total:
        everyone = np.ones(len(rows), bool)
        total = weighted_total(everyone, rows * 1.0, np.nan_to_num(values), self.design, skew=self._skew(values))
        return Total.unknown(everyone, (0, 1)) if total is None else total

    def _skew(self, values: np.ndarray, predictions: np.ndarray | float = 0.0) -> Skew | None:
        """A few clusters can miss those in which a rare outcome gathers. Independent rows have Wilson's interval."""
        if not self.design.clusters or np.isnan(values).all():
            return None
        return Skew.of(values, predictions, self.later, self.design)

    def _mean(self, total: Total, level: float) -> Estimate:
        return mean_of(total, np.ones(len(self.later), bool), self.design, level)

    def _guarded(self, change: Estimate, values: np.ndarray) -> Estimate:
        """With few events, or with clusters or bands all alike, no narrower than for independent rows."""
        independent = Periods(self.later, Design(len(values)))
        before = independent.rate(values, change.level, after=False)
        after = independent.rate(values, change.level, after=True)
        if rates.is_thin(before) or rates.is_thin(after) or _shows_no_chance(change):
            change = at_least_as_wide(change, rates.difference(after, before))
        return clipped(change, -1, 1)


def _shows_no_chance(estimate: Estimate) -> bool:
    return estimate.standard_error < 1e-9


def _bands(score: np.ndarray, old: np.ndarray, new: np.ndarray) -> np.ndarray | None:
    """Bands that each hold earlier rows. None if the later rows have scores that the earlier ones do not reach."""
    if len(np.unique(score)) <= CALIBRATION_BANDS:
        bands = score_bands(score)
        return bands if np.isin(bands[new], bands[old]).all() else None
    earlier = np.sort(score[old])
    beyond = (score[new] < earlier[0]) | (score[new] > earlier[-1])
    if beyond.mean() > BEYOND + 10 / len(earlier):
        return None
    count = math.ceil(math.sqrt(len(earlier)) / 6)
    cuts = np.unique(np.quantile(earlier, np.arange(1, count) / count, method="lower"))
    return np.searchsorted(cuts[cuts < earlier[-1]], score)
