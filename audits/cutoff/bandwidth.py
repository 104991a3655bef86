"""How far from the threshold to look. Both rules weigh the bias of a straight line against the noise of few rows."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from audits.cutoff.sample import Polynomial, Sample

MANY_SCORES = 10
"""First fits, and the bend of coarse scores, use at least so many different scores on each side if it has them."""
FEW_SCORES = 4
"""Scores are coarse if the best bandwidth would hold fewer different ones on a side, since it cannot shrink further."""
SCORES_FOR_PLUG_IN = 7
"""They are also coarse if a side has fewer in all, since the search for that bandwidth fits a quartic."""
REPEATS = 0.2
"""Scores are taken to be points if this share of a side's rows repeat another's score."""
TRIANGLE_RULE = 2.576
"""The constant of the rule of thumb for a triangular kernel."""
NORMAL_QUARTILES = 1.349
CLEAR = 2.0
"""A cubic term counts if it is so many standard errors from 0."""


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
        least = min(sample.reach(2) if self.coarse else _narrowest(sample), self.bandwidth)
        bandwidth = max(factor * self.bandwidth, least)
        return replace(self, bandwidth=bandwidth, pilot=self.pilot if self.coarse else max(factor * self.pilot, least))


def choose_window(sample: Sample, bandwidth: float | None = None) -> Window:
    """The window with the least mean squared error for the sample's first column, or that of a given `bandwidth`."""
    sample = sample.columns(slice(1))
    many = sample.reach(MANY_SCORES)
    if min(map(len, sample.distances)) >= SCORES_FOR_PLUG_IN:
        main, pilot = _plug_in(sample) if bandwidth is None else (bandwidth, bandwidth)
        least = _narrowest(sample)
        if main >= least or (bandwidth is None and not _has_repeats(sample.within(many))):
            return Window(max(main, least), max(pilot, least), coarse=False)
    return Window(bandwidth or _least_worst_error(sample, many), many, coarse=True)


def _has_repeats(sample: Sample) -> bool:
    """Whether many rows share their score with another."""
    pairs = zip(sample.distances, sample.sides, strict=True)
    return any(len(scores) <= (1 - REPEATS) * (side.stop - side.start) for scores, side in pairs)


def rule_of_thumb(sample: Sample) -> float:
    """A first bandwidth, from the spread of the scores alone."""
    low, high = np.quantile(sample.position, [0.25, 0.75], method="averaged_inverted_cdf")
    spread = min(float(sample.position.std(ddof=1)), (high - low) / NORMAL_QUARTILES)
    return _kept_in_range(TRIANGLE_RULE * spread * sum(map(len, sample.distances)) ** -0.2, sample)


def greatest_bends(sample: Sample, pilot: float) -> np.ndarray:
    """For each side and column, the largest second derivative of a curve that is fitted within `pilot`.

    The curve is a parabola, or a cubic where the data clearly show that the bend changes. Few scores can hide a
    bend, so no side is given less than the mean of both.
    """
    near = sample.within(pilot)
    greatest = []
    for side, scores in zip(near.sides, near.distances, strict=True):
        place, values = near.position[side] / pilot, near.values[side] - near.values[0]
        bends = [2 * Polynomial(place, 2).weights[:, 2] @ values]
        if len(scores) > 3:
            weights = Polynomial(place, 3).weights
            square, cube = weights[:, 2:].T @ values
            is_clear = cube**2 > CLEAR**2 * (weights[:, 3] ** 2 @ near.noise[side] ** 2)
            bends += [is_clear * (2 * square + 6 * cube * end) for end in place[[0, -1]]]
        greatest.append(np.abs(bends).max(axis=0))
    return np.asarray(np.maximum(greatest, np.mean(greatest, axis=0)) / pilot**2)


def greatest_bias(near: Sample, weights: np.ndarray, bends: np.ndarray) -> np.ndarray:
    """For each column, the most bias of local lines with these weights under these bends (Armstrong and Kolesar)."""
    per_bend = np.abs([weights[side] @ near.position[side] ** 2 / 2 for side in near.sides])
    return np.asarray(per_bend @ bends)


def step_weights(fits: list[Polynomial], power: int = 0) -> np.ndarray:
    """Each row's weight in the treated side's coefficient less the other side's."""
    return np.concatenate([-fits[0].weights[:, power], fits[1].weights[:, power]])


def _least_worst_error(sample: Sample, pilot: float) -> float:
    """Of the bandwidths that end at a score, that whose mean squared error is least under the greatest bend."""
    bends = greatest_bends(sample, pilot)
    wide = sample.within(pilot)
    variance = float(np.mean(wide.noise**2))
    shared = max(wide.design.covariance_within(_residuals(wide, wide.fits(pilot, 2))), 0.0)

    def worst_error(bandwidth: float) -> float:
        near = sample.within(bandwidth)
        weights = step_weights(near.fits(bandwidth, 1))
        noise = variance * float(weights @ weights) + shared * near.design.squared_sums(weights)
        return float(greatest_bias(near, weights, bends)[0]) ** 2 + noise

    return min(sorted({sample.reach(scores) for scores in range(2, MANY_SCORES + 1)}), key=worst_error)


def _plug_in(sample: Sample) -> tuple[float, float]:
    """Calonico, Cattaneo and Titiunik's three steps. Each finds the bandwidth for a derivative that the next uses."""
    start = rule_of_thumb(sample)
    near = sample.within(start)
    ranges = [scores[-1] * (1 + 1e-8) for scores in sample.distances]
    third = _kept_in_range(_best_bandwidth(near, start, 3, 3, sample, ranges, regularised=False), sample)
    pilot = min(_best_bandwidth(near, start, 2, 2, sample.within(third), [third, third]), max(ranges))
    usable = max(pilot, sample.reach(FEW_SCORES))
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
    higher = [
        Polynomial(wide.position[side] / width, order + 1) for side, width in zip(wide.sides, widths, strict=True)
    ]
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
    return max(sample.design.squared_sums(weights * _residuals(sample, fits)), of_rows)


def _residuals(sample: Sample, fits: list[Polynomial]) -> np.ndarray:
    return np.concatenate([fit.residuals(sample.values[side, 0]) for fit, side in zip(fits, sample.sides, strict=True)])


def _kept_in_range(bandwidth: float, sample: Sample) -> float:
    farthest = max(float(scores[-1]) for scores in sample.distances)
    return max(min(bandwidth, farthest), sample.reach(MANY_SCORES - 1) * (1 + 1e-8))


def _narrowest(sample: Sample) -> float:
    """The least bandwidth at which a bias can be estimated: that of ten scores, or of four that many people share."""
    many = sample.reach(MANY_SCORES)
    return sample.reach(FEW_SCORES) if _has_repeats(sample.within(many)) else many
