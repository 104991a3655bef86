"""Noise with the distribution of some observed numbers."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special, stats

from scm.mechanisms.varying import Shape
from scm.noise import Distribution, Noise, Normal

_KNOTS = 41
_ROWS_A_KNOT = 15
_FAR = 40.0


def noise_like(values: np.ndarray) -> Noise:
    """Normal noise if the values could well be normal, and else noise with their own quantiles."""
    deviation = float(values.std())
    if _could_be_normal(values):
        return Normal(float(values.mean()), deviation)
    return Distribution(Observed(*_own_quantiles(values, deviation, _KNOTS)))


def shape_like(values: np.ndarray, deviation: float) -> Shape:
    """The same choice, as a shape. `deviation` is that of the values, or just above 0 if they are all equal."""
    if values.std() < deviation or _could_be_normal(values):
        scores = np.array([-1.0, 1.0])
        return Shape(scores, values.mean() + deviation * scores)
    return _own_quantiles(values, deviation, int(np.clip(len(values) // _ROWS_A_KNOT, _KNOTS // 2, 2 * _KNOTS)))


def _could_be_normal(values: np.ndarray) -> bool:
    return bool(len(values) < 20 or stats.normaltest(values - values.mean()).pvalue > 0.01)


def _own_quantiles(values: np.ndarray, deviation: float, knots: int) -> Shape:
    edge = special.ndtri(0.5 / len(values))
    scores = np.linspace(edge, -edge, knots)
    quantiles = np.quantile(values, special.ndtr(scores), method="hazen")
    step = max(1e-9 * deviation, 4 * float(np.spacing(np.abs(quantiles).max())))
    quantiles += step * np.arange(knots)  # Tied values must still rise.
    tail = (_FAR + edge) * deviation / 4
    return Shape(np.r_[-_FAR, scores, _FAR], np.r_[quantiles[0] - tail, quantiles, quantiles[-1] + tail])


@dataclass(frozen=True, eq=False, repr=False)
class Observed:
    """A distribution with scipy's methods, which joins the `values` at some normal `scores` by straight lines.

    It has thin tails beyond the observed range, so that a new observation there is unlikely but not impossible.
    """

    scores: np.ndarray
    values: np.ndarray

    def __repr__(self) -> str:
        return f"Observed({self.values[1]:.4g} to {self.values[-2]:.4g})"

    def cdf(self, values: ArrayLike) -> np.ndarray:
        return np.asarray(special.ndtr(self._score(values)))

    def sf(self, values: ArrayLike) -> np.ndarray:
        return np.asarray(special.ndtr(-self._score(values)))

    def ppf(self, below: ArrayLike) -> np.ndarray:
        return np.asarray(np.interp(special.ndtri(np.asarray(below, float)), self.scores, self.values))

    def isf(self, above: ArrayLike) -> np.ndarray:
        return np.asarray(np.interp(-special.ndtri(np.asarray(above, float)), self.scores, self.values))

    def logpdf(self, values: np.ndarray) -> np.ndarray:
        slopes = np.diff(self.scores) / np.diff(self.values)
        pieces = np.searchsorted(self.values[1:-1], values)
        return np.asarray(stats.norm.logpdf(self._score(values)) + np.log(slopes[pieces]))

    def _score(self, values: ArrayLike) -> np.ndarray:
        return np.asarray(np.interp(np.asarray(values, float), self.values, self.scores))
