"""Two local lines and the gap between them. Every estimate is a weighted sum of rows, whose weights give its error."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.linalg import block_diag

from audits.cutoff.bandwidth import Window, greatest_bends, greatest_bias, step_weights
from audits.cutoff.jumps import Jumps
from audits.cutoff.sample import ROUNDING, Sample
from audits.cutoff.scatter import Scatter, by_score, find_scatter
from audits.inference.design import student_quantile
from audits.inference.rates import FEW_EVENTS
from scm.errors import InputError
from scm.estimate import effective_size, normal_quantile

MUCH_FREEDOM = 60
"""From so many degrees of freedom on, independent rows get the normal interval."""
NEIGHBOUR_EFFICIENCY = 0.75
"""Neighbours share their noise, so a variance from them has about this share of the usual degrees of freedom."""
NORMAL = 1e12


@dataclass(frozen=True, eq=False)
class Comparison:
    """The two sides of a `sample`, compared within a `window`."""

    sample: Sample
    window: Window

    @cached_property
    def near(self) -> Sample:
        """The rows that have weight."""
        return self.sample.within(self.window.widest)

    @cached_property
    def plain(self) -> np.ndarray:
        """Each row's weight in the gap between the two lines."""
        return step_weights(self.near.fits(self.window.bandwidth, 1))

    @cached_property
    def robust(self) -> np.ndarray:
        """The weights after the bias that local parabolas show is taken off (Calonico, Cattaneo and Titiunik)."""
        if self.window.coarse:
            return self.plain
        parts = []
        for side, fit in zip(self.near.sides, self.near.fits(self.window.pilot, 2), strict=True):
            parts.append(self.plain[side] - (self.plain[side] @ fit.place**2) * fit.weights[:, 2])
        return np.concatenate(parts)

    @cached_property
    def bias(self) -> np.ndarray:
        """For each column, the most bias that is allowed for."""
        if not self.window.coarse:
            return np.zeros(self.sample.values.shape[1])
        return greatest_bias(self.near, self.plain, greatest_bends(self.sample, self.window.pilot))

    @cached_property
    def scatter(self) -> Scatter:
        """How far the means of shared scores lie from a smooth curve."""
        return find_scatter(self.sample, self.window.widest)

    @cached_property
    def jumps(self) -> Jumps:
        """The jump in each column."""
        return self._jumps(self.plain, self.robust, self.bias)

    @property
    def worth(self) -> list[float]:
        """For each side, how many people right at the threshold would tell as much as its line does."""
        return [1 / float(self.plain[side] @ self.plain[side]) for side in self.near.sides]

    def less(self, narrower: Comparison) -> Jumps:
        """By how much these jumps exceed those in a narrower window of the same sample."""
        start = self.near.split - narrower.near.split
        padding = (start, len(self.plain) - len(narrower.plain) - start)
        plain = self.plain - np.pad(narrower.plain, padding)
        robust = self.robust - np.pad(narrower.robust, padding)
        return self._jumps(plain, robust, self.bias + narrower.bias)

    def _jumps(self, plain: np.ndarray, robust: np.ndarray, bias: np.ndarray) -> Jumps:
        near = self.near
        if near.design.clusters:
            parts, freedom = _cluster_parts(near, robust, self.window.widest)
        else:
            parts = robust[:, None] * near.noise
            freedom = NEIGHBOUR_EFFICIENCY * effective_size(robust**2)
            freedom = NORMAL if freedom >= MUCH_FREEDOM else max(freedom, 1.0)
        covariance = parts.T @ parts * near.overfit
        # The floor is no estimate from few units, so it needs none of Student's widening.
        floor = self._variance_of_few_events(robust) * (normal_quantile(0.95) / student_quantile(freedom, 0.95)) ** 2
        floor = np.maximum(floor, (ROUNDING * np.ptp(near.values, axis=0)) ** 2)
        np.fill_diagonal(
            covariance, np.maximum(covariance.diagonal(), floor) + self._variance_of_scatter(robust, freedom)
        )
        centred = near.values - near.values[0]
        return Jumps(plain @ centred, robust @ centred, covariance, bias, freedom, near.design.units)

    def _variance_of_scatter(self, weights: np.ndarray, freedom: float) -> np.ndarray:
        """What the scores' own deviations add. It is known from few scores, so it gets Student's widening for them."""
        variance = self.scatter.clear
        if not variance.any():
            return variance
        quantiles = np.array([student_quantile(min(each, freedom), 0.95) for each in self.scatter.freedom])
        widening = quantiles / student_quantile(freedom, 0.95)
        return np.asarray(variance * widening**2 * np.sum(by_score(self.near, weights) ** 2))

    def _variance_of_few_events(self, weights: np.ndarray) -> np.ndarray:
        """Few events can show no noise at all. Each side's rate then gets half an event and half a non-event more."""
        variance = np.zeros(len(self.near.is_rate))
        is_thin = np.zeros(len(variance), bool)
        if not self.near.is_rate.any():
            return variance
        for side in self.near.sides:
            squares = weights[side] ** 2
            worth = 1 / float(self.robust[side] @ self.robust[side])
            rate = np.clip(np.abs(self.plain[side]) @ self.near.raw[side] / np.abs(self.plain[side]).sum(), 0, 1)
            is_thin |= worth * np.minimum(rate, 1 - rate) < FEW_EVENTS
            rate = (worth * rate + 0.5) / (worth + 1)
            variance += rate * (1 - rate) * squares.sum()
        return np.where(self.near.is_rate & is_thin, variance, 0)


def _cluster_parts(near: Sample, weights: np.ndarray, bandwidth: float) -> tuple[np.ndarray, float]:
    """Each cluster's part in the error of each column, and the degrees of freedom of their squares' sum.

    A cluster pulls the fitted curves towards itself, so its residuals are too small. Each part is enlarged by what
    independent rows would lose that way, and the degrees of freedom are Satterthwaite's, as Bell and McCaffrey propose.
    """
    fits = near.fits(bandwidth, 2)
    codes, clusters = near.design.codes, len(near.design.sizes)
    parts = np.zeros((clusters, near.values.shape[1]))
    on_basis, on_solver = [], []
    for side, fit in zip(near.sides, fits, strict=True):
        sums = partial(_sums, codes[side], clusters, weights[side])
        centred = near.values[side] - near.values[0]
        on_basis.append(sums(fit.basis))
        on_solver.append(sums(fit.weights))
        parts += sums(centred) - on_basis[-1] @ (fit.weights.T @ centred)

    # For independent rows, the parts have the covariance diag(own) + pulls @ mixing @ pulls.T.
    own = near.design.sums(weights**2)
    pulls = np.hstack([*on_basis, *on_solver])
    of_curves = block_diag(*(fit.weights.T @ fit.weights for fit in fits))
    identity = np.eye(len(of_curves))
    mixing = np.block([[of_curves, -identity], [-identity, 0 * identity]])
    kept = own + np.sum(pulls @ mixing * pulls, axis=1)
    counts = own > 1e-12 * own.sum()
    if (kept[counts] < 1e-6 * own[counts]).any():
        raise InputError(
            "Near the threshold, a single cluster decides the curve on one side, so a difference between clusters "
            "cannot be told from an effect. More clusters are needed there."
        )
    growth = np.divide(own, kept, out=np.zeros(len(own)), where=counts)
    shared = mixing @ (pulls.T * growth) @ pulls
    squares = own @ own - np.sum((growth * (kept - own)) ** 2) + np.trace(shared @ shared)
    return parts * np.sqrt(growth)[:, None], max(float(own.sum() ** 2 / squares), 1.0)


def _sums(codes: np.ndarray, clusters: int, weights: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return np.column_stack([np.bincount(codes, weights * column, clusters) for column in columns.T])
