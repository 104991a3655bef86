"""What every method returns: for each observation, possible outcomes with their weights."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from scm.estimate import Estimate
from scm.units import BLOCK

FEW_UNITS = 100
"""An effective sample size below this is refused, or draws a warning if `n` itself was small."""


@dataclass(frozen=True, eq=False)
class Outcomes:
    """`weights` is (observations, outcomes), and each row sums to 1. `values` has such an array for each target.

    An array of `values` has a single row where all observations share it. `squares` holds the summed squared weights
    of the draws behind each outcome, which standard errors need. It is None where nothing was drawn. Where `spread` is
    positive, the only outcome is the mean of a normal distribution with that standard deviation. If there are
    several targets, each one's row of `factors` gives it from independent standard scores. `readers` says what reads
    other units, if anything does.
    """

    method: str
    values: list[np.ndarray]
    weights: np.ndarray
    squares: np.ndarray | None = None
    n: int = 0
    spread: float = 0.0
    closed_form: bool = False
    steered: bool = False
    readers: tuple[str, ...] = ()
    factors: np.ndarray | None = None
    is_folded: bool = False
    """Whether the only `values` are those of the one function of the targets that was asked for."""

    @property
    def is_listed(self) -> bool:
        """Whether these are all the outcomes that are possible."""
        return self.squares is None and not self.spread

    @property
    def is_plain_sample(self) -> bool:
        """Whether these are draws of equal weight for one observation."""
        return self.squares is not None and len(self.weights) == 1 and (self.is_even or not np.ptp(self.weights))

    @property
    def is_even(self) -> bool:
        """Whether one observation's draws were stored as having one weight, which spares every pass over them."""
        stored_once = self.squares is not None and self.weights.strides[1] == self.squares.strides[1] == 0
        return stored_once and len(self.weights) == 1

    def effective_sizes(self) -> np.ndarray:
        """Kish's effective sample size of each observation; infinite for an exact answer."""
        if self.squares is None:
            return np.full(len(self.weights), math.inf)
        if self.is_even:
            return np.asarray(1 / (self.squares[:, 0] * self.squares.shape[1]))
        return np.asarray(1 / self.squares.sum(axis=1))

    def apply(self, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """A function of units' values, on the first target."""
        values = self.values[0]
        return function(values.reshape(-1, *values.shape[2:])).reshape(values.shape[:2])

    def means(self, values: np.ndarray) -> np.ndarray:
        if self.weights.shape[1] == 1:
            return np.broadcast_to(values[:, 0].astype(float, copy=False), (len(self.weights), *values.shape[2:]))
        each = np.broadcast_to(values, (*self.weights.shape, *values.shape[2:]))
        means: np.ndarray = np.einsum("rm,rm...->r...", self.weights, each)
        return np.minimum(means, 1) if values.dtype == bool else means

    def standard_errors(self, values: np.ndarray) -> np.ndarray:
        """Of the means, by the delta method for a ratio."""
        if self.squares is None:
            return np.zeros((len(self.weights), *values.shape[2:]))
        deviations = values - self.means(values)[:, None]
        return np.asarray(np.sqrt(np.einsum("rm,rm...->r...", self.squares, np.square(deviations))))

    def estimate(self, values: np.ndarray) -> Estimate:
        """The mean of one number per outcome, for the one observation."""
        values = values.reshape(1, -1)
        mean, error = self._mean_and_error(values)
        if values.dtype == bool and values.all():
            mean = 1.0
            error = 0.0
        if self.squares is None:
            return Estimate.exact(mean)
        size = float(self.effective_sizes()[0])
        if values.dtype != bool:
            return Estimate.normal(mean, error if size >= 2 else math.inf, round(size))
        # Wilson's interval, from the number of plain draws that would be as precise, but never more than Kish's.
        like = size
        if error**2 > 0 and 0 < mean < 1:
            like = min(mean * (1 - mean) / error**2, size)
        like = max(like, 1)
        return replace(Estimate.of_share(mean * like, like), standard_error=error, n=round(size))

    def _mean_and_error(self, values: np.ndarray) -> tuple[float, float]:
        if not self.is_even:
            return float(self.means(values)[0]), float(self.standard_errors(values)[0])
        if values.dtype == bool:
            mean = int(np.count_nonzero(values)) / values.size
            variance = mean * (1 - mean)
        else:
            mean = float(values.mean(dtype=float))
            blocks = (np.subtract(values[0, at : at + BLOCK], mean, dtype=float) for at in range(0, values.size, BLOCK))
            variance = sum(float(np.einsum("m,m->", each, each)) for each in blocks) / values.size
        return mean, math.sqrt(variance / self.effective_sizes()[0])

    def where(self, kept: np.ndarray) -> Outcomes:
        """The one observation, given also that its outcome is among those `kept`."""
        total = self.weights[:, kept].sum()
        squares = None if self.squares is None else self.squares[:, kept] / total / total
        values = [each[:, kept] for each in self.values]
        return replace(self, values=values, weights=self.weights[:, kept] / total, squares=squares)

    def merged(self) -> Outcomes:
        """Equal values of the only target as one outcome, which changes no mean and no standard error."""
        values = self.values[0]
        if values.dtype == bool:
            states = np.array([False, True])
            codes = values
        else:
            states, codes = np.unique(values, return_inverse=True)
        rows = len(self.weights)
        if len(states) > self.weights.shape[1] and rows > 1:
            return self
        cells = (codes.reshape(values.shape) + len(states) * np.arange(rows)[:, None]).ravel()

        def summed(each: np.ndarray) -> np.ndarray:
            return np.bincount(cells, each.ravel(), rows * len(states)).reshape(rows, -1)

        squares = None if self.squares is None else summed(self.squares)
        return replace(self, values=[states[None]], weights=summed(self.weights), squares=squares)
