"""How far from the threshold to look. Both rules weigh the bias of a straight line against the noise of few rows."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from audits.cutoff.sample import Polynomial, Sample

MANY_SCORES = 10
"""With fewer different scores than this on a side of the window, a bandwidth cannot shrink as the theory asks."""
REPEATS = 0.2
"""Scores are taken to be points if this share of a side's rows repeat another's score."""
TRIANGLE_RULE = 2.576
"""The constant of the rule of thumb for a triangular kernel."""
NORMAL_QUARTILES = 1.349
SCORES_FOR_CUBIC = 6


@dataclass(frozen=True)
class Window:
    """Lines are fitted within `bandwidth`, and their bend is judged within `pilot`.

    Where scores are `coarse` the bend's bias is bounded, and otherwise it is estimated and taken off.
    """

    bandwidth: float
    pilot: float
    coarse: bool

    @property
    def widest(self) -> float:
        return max(self.bandwidth, self.pilot)

    def scaled(self, factor: float, sample: Sample) -> Window:
        """A wider or narrower one, which still holds enough scores for a fit."""
        least = min(sample.reach(2 if self.coarse else MANY_SCORES), self.bandwidth)
        bandwidth = max(factor * self.bandwidth, least)
        return replace(self, bandwidth=bandwidth, pilot=self.pilot if self.coarse else max(factor * self.pilot, least))


def choose_window(sample: Sample, bandwidth: float | None = None) -> Window:
    """The window with the least mean squared error for the sample's first column, or that of a given `bandwidth`."""
    sample = sample.columns(slice(1))
    enough = sample.reach(MANY_SCORES)
    if min(map(len, sample.distances)) >= MANY_SCORES:
        main, pilot = _plug_in(sample) if bandwidth is None else (bandwidth, bandwidth)
        if main >= enough or not has_repeats(sample.within(enough)):
            least = enough if bandwidth is None else 0.0
            return Window(max(main, least), max(pilot, least), coarse=False)
    return Window(bandwidth or _least_worst_error(sample, enough), enough, coarse=True)


def has_repeats(sample: Sample) -> bool:
    """Whether many rows share their score with another."""
    pairs = zip(sample.distances, sample.sides, strict=True)
    return any(len(scores) <= (1 - REPEATS) * (side.stop - side.start) for scores, side in pairs)


def rule_of_thumb(sample: Sample) -> float:
    """A first bandwidth, from the spread of the scores alone."""
    low, high = np.quantile(sample.position, [0.25, 0.75], method="averaged_inverted_cdf")
    spread = min(float(sample.position.std(ddof=1)), (high - low) / NORMAL_QUARTILES)
    return _kept_in_range(TRIANGLE_RULE * spread * sum(map(len, sample.distances)) ** -0.2, sample)


def greatest_bend(sample: Sample, pilot: float) -> np.ndarray:
    """For each column, the largest second derivative of a curve fitted to either side within `pilot`."""
    near = sample.within(pilot)
    bends = []
    for side, scores in zip(near.sides, near.distances, strict=True):
        fit = Polynomial(near.position[side] / pilot, 3 if len(scores) >= SCORES_FOR_CUBIC else 2)
        curves = fit.weights.T @ near.values[side]
        second = np.polynomial.polynomial.polyder(curves, 2)
        bends.append(np.abs(np.polynomial.polynomial.polyval(fit.place[[0, -1]], second)).max(axis=1))
    return np.asarray(np.max(bends, axis=0) / pilot**2)


def bias_per_bend(near: Sample, weights: np.ndarray) -> float:
    """The most bias of local lines with these weights, if no second derivative exceeds 1 (Armstrong and Kolesar)."""
    return sum(abs(float(weights[side] @ near.position[side] ** 2)) for side in near.sides) / 2


def step_weights(fits: list[Polynomial], power: int = 0) -> np.ndarray:
    """Each row's weight in the treated side's coefficient less the other side's."""
    return np.concatenate([-fits[0].weights[:, power], fits[1].weights[:, power]])


def _least_worst_error(sample: Sample, pilot: float) -> float:
    """Of the bandwidths that end at a score, that whose mean squared error is least under the greatest bend."""
    bend = float(greatest_bend(sample, pilot)[0])
    variance = float(np.mean(sample.within(pilot).noise ** 2))

    def worst_error(bandwidth: float) -> float:
        near = sample.within(bandwidth)
        weights = step_weights(near.fits(bandwidth, 1))
        return (bend * bias_per_bend(near, weights)) ** 2 + variance * float(weights @ weights)

    return min(sorted({sample.reach(scores) for scores in range(2, MANY_SCORES + 1)}), key=worst_error)


def _plug_in(sample: Sample) -> tuple[float, float]:
    """Calonico, Cattaneo and Titiunik's three steps. Each finds the bandwidth for the derivative that the next needs."""
    start = rule_of_thumb(sample)
    near = sample.within(start)
    ranges = [scores[-1] * (1 + 1e-8) for scores in sample.distances]
    third = _kept_in_range(_best_bandwidth(near, start, 3, 3, sample, ranges, regularised=False), sample)
    pilot = min(_best_bandwidth(near, start, 2, 2, sample.within(third), [third, third]), max(ranges))
    usable = max(pilot, sample.reach(4))
    main = min(_best_bandwidth(near, start, 1, 0, sample.within(usable), [usable, usable]), max(ranges))
    return main, pilot


def _best_bandwidth(
    near: Sample, start: float, order: int, power: int, wide: Sample, widths: list[float], *, regularised: bool = True
) -> float:
    """The best bandwidth for the jump in one `power` of a polynomial of this `order`.

    Its variance is measured on the rows `near`, within `start`. Its bias follows from the next power, which is fitted
    to the rows `wide`, within `widths`. That power's own variance keeps a chance zero from giving an endless bandwidth.
    """
    fits = near.fits(start, order)
    variance = start * _variance(near, fits, step_weights(fits, power))
    higher = [Polynomial(wide.position[side] / width, order + 1) for side, width in zip(wide.sides, widths, strict=True)]
    leaks = [fit.weights[:, power] @ fit.place ** (order + 1) for fit in fits]
    weights = step_weights(higher, order + 1)
    for side, leak, width in zip(wide.sides, leaks, widths, strict=True):
        weights[side] *= leak / width ** (order + 1)
    squared_bias = float(weights @ wide.values[:, 0]) ** 2
    if regularised:
        squared_bias += 3 * _variance(wide, higher, weights)
    if not (variance > 0 and squared_bias > 0):
        return start
    ratio = (2 * power + 1) * variance / (2 * (order + 1 - power) * squared_bias)
    return float(ratio ** (1 / (2 * order + 3)))


def _variance(sample: Sample, fits: list[Polynomial], weights: np.ndarray) -> float:
    """That of a weighted sum of the first column. Few clusters can show too little, so it is at least that of rows."""
    of_rows = float(np.sum((weights * sample.noise[:, 0]) ** 2))
    if not sample.design.clusters:
        return of_rows
    residuals = [fit.residuals(sample.values[side, 0]) for fit, side in zip(fits, sample.sides, strict=True)]
    return max(sample.design.squared_sums(weights * np.concatenate(residuals)), of_rows)


def _kept_in_range(bandwidth: float, sample: Sample) -> float:
    farthest = max(float(scores[-1]) for scores in sample.distances)
    return max(min(bandwidth, farthest), sample.reach(MANY_SCORES - 1) * (1 + 1e-8))
