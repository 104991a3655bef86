"""Two periods of records, and what differs between them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from audits.inference import rates
from audits.inference.bands import shared_level
from audits.inference.contrasts import Total, at_least_as_wide, clipped, mean_of, weighted_total
from audits.inference.design import Design
from scm.estimate import Estimate

BEYOND = 0.02
"""Periods are not compared at an equal mix if more than this share of later scores is outside the earlier range."""


@dataclass(frozen=True, eq=False)
class Periods:
    """`later` marks the rows from after deployment. The methods take binary values, with NaN for rows to leave out."""

    later: np.ndarray
    design: Design

    def rate(self, values: np.ndarray, level: float, *, after: bool) -> Estimate:
        rows = (self.later == after) & ~np.isnan(values)
        counted = rates.rate(values[rows], np.ones(np.count_nonzero(rows)), level)
        if not self.design.clusters:
            return counted
        estimate = self._mean(self._total(values, rows), level)
        if rates.is_thin(counted):
            estimate = at_least_as_wide(estimate, counted)
        return clipped(estimate, 0, 1)

    def change(self, values: np.ndarray, level: float) -> Estimate:
        """After minus before. A cluster may have rows in both periods."""
        known = ~np.isnan(values)
        if not self.design.clusters:
            return rates.difference(self.rate(values, level, after=True), self.rate(values, level, after=False))
        total = self._total(values, known & self.later) - self._total(values, known & ~self.later)
        return self._guarded(self._mean(total, level), values)

    def adjusted_change(self, values: np.ndarray, bands: np.ndarray, level: float) -> Estimate | None:
        """The change with the earlier rows weighted to the later mix of scores. None if a later band is new."""
        known = ~np.isnan(values)
        old = np.bincount(bands, known & ~self.later)
        new = np.bincount(bands, known & self.later)
        if ((new > 0) & (old == 0)).any():
            return None
        weights = known * np.where(self.later, 1, (new / np.maximum(old, 1))[bands])
        before = rates.rate(np.nan_to_num(values), weights * ~self.later, level)
        after = rates.rate(np.nan_to_num(values), weights * self.later, level)
        return rates.difference(after, before)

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
        total = weighted_total(everyone, rows * 1.0, np.nan_to_num(values), self.design)
        return Total.unknown(everyone, (0, 1)) if total is None else total

    def _mean(self, total: Total, level: float) -> Estimate:
        return mean_of(total, np.ones(len(self.later), bool), self.design, level)

    def _guarded(self, change: Estimate, values: np.ndarray) -> Estimate:
        """With few events, no narrower than the interval for independent rows."""
        independent = Periods(self.later, Design(len(values)))
        before = independent.rate(values, change.level, after=False)
        after = independent.rate(values, change.level, after=True)
        if rates.is_thin(before) or rates.is_thin(after):
            change = at_least_as_wide(change, rates.difference(after, before))
        return clipped(change, -1, 1)
