"""Sums and differences of weighted means, with intervals that stay right when there are few clusters.

Each mean's residuals are enlarged for the pull of their own cluster on it (Bell and McCaffrey's correction), and the
degrees of freedom are Welch and Satterthwaite's. Without clusters, every row is a cluster of its own. One mean
alone gets the interval of `means.mean`. The design may have sampling weights, and at most one kind of cluster.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from audits.inference.design import Design, enlargement, freedom_from, student_quantile
from audits.inference.means import squared_margin
from audits.opm.estimation.rare_arm import RareArm
from audits.opm.estimation.skew import Skew
from scm.estimate import Estimate, normal_quantile

_ALONE = 1 - 1e-9


@dataclass(frozen=True, eq=False)
class Residuals:
    """One mean's weighted residuals, which sum to 0. `pulls` is each independent unit's share of its weight.

    `leans` is how fast the variance of their total grows as the total falls, and as it rises. `unseen` is the
    variance that they lack, because rows with heavy weights happen to be absent.
    """

    values: np.ndarray
    enlarged: np.ndarray
    pulls: np.ndarray
    leans: tuple[float, float] = (0.0, 0.0)
    unseen: float = 0.0

    def __neg__(self) -> Residuals:
        return Residuals(-self.values, -self.enlarged, self.pulls, self.leans[::-1], self.unseen)

    def times(self, factor: float) -> Residuals:
        leans = (factor * self.leans[0], factor * self.leans[1])
        return Residuals(factor * self.values, factor * self.enlarged, self.pulls, leans, factor**2 * self.unseen)


@dataclass(frozen=True, eq=False)
class Total:
    """A sum over rows of `fitted`, whose error shows in its `residuals`.

    Rows of which the data say nothing add some amount from `least` to `most` instead.
    """

    fitted: np.ndarray
    residuals: tuple[Residuals, ...] = ()
    least: np.ndarray | float = 0.0
    most: np.ndarray | float = 0.0

    @classmethod
    def unknown(cls, rows: np.ndarray, span: tuple[float, float]) -> Total:
        """Of rows whose values could be anything in `span`."""
        return cls(np.zeros(len(rows)), (), span[0] * rows, span[1] * rows)

    def __add__(self, other: Total) -> Total:
        residuals = self.residuals + other.residuals
        return Total(self.fitted + other.fitted, residuals, self.least + other.least, self.most + other.most)

    def __neg__(self) -> Total:
        return Total(-self.fitted, tuple(-each for each in self.residuals), -self.most, -self.least)

    def __sub__(self, other: Total) -> Total:
        return self + -other

    def times(self, factor: float) -> Total:
        """The total multiplied by a factor of 0 or more."""
        residuals = tuple(each.times(factor) for each in self.residuals)
        return Total(factor * self.fitted, residuals, factor * self.least, factor * self.most)

    @property
    def is_known(self) -> bool:
        return not np.any(self.least != self.most)

    @property
    def unseen_error(self) -> float:
        """The standard error that the residuals lack."""
        return math.sqrt(sum(each.unseen for each in self.residuals))

    def by_row(self, design: Design) -> tuple[np.ndarray, np.ndarray]:
        """Each row's weighted part of the total at its most, and the same with enlarged residuals."""
        values = design.weighed(self.fitted + self.most).astype(float, copy=False)
        enlarged = values.copy()
        for each in self.residuals:
            values += each.values
            enlarged += each.enlarged
        return values, enlarged


def weighted_total(
    target: np.ndarray,
    weights: np.ndarray,
    values: np.ndarray,
    design: Design,
    predictions: np.ndarray | float = 0.0,
    skew: Skew | None = None,
    rare: RareArm | None = None,
) -> Total | None:
    """The `target` rows' total: their predictions, corrected by the mean residual of the rows that stand for them.

    It is None unless at least two independent units have weight, since one cannot show its own error. With the
    outcome's `skew`, intervals are widened on the side where a sample can have missed its rare values. With
    `rare`, they are widened where it can have missed people who seldom get the arm.
    """
    weights = design.weighed(weights)
    mass = float(weights.sum())
    if not mass:
        return None
    shares = weights / mass
    pulls = design.sums(shares)
    if pulls.max() >= _ALONE:
        return None
    residuals = values - predictions
    correction = float(shares @ residuals)
    count = _count(target, design)
    parts = (residuals - correction) * (shares * count)
    down, up = (0.0, 0.0) if skew is None else skew.leans(shares, pulls)
    enlarged = parts * design.by_row(enlargement(pulls))
    unseen = 0.0 if rare is None else rare.unseen_variance(residuals * (count / mass), design.squared_sums(enlarged))
    spread = Residuals(parts, enlarged, pulls, (count * down, count * up), unseen)
    return Total(target * (predictions + correction), (spread,))


def mean_of(total: Total, among: np.ndarray, design: Design, level: float) -> Estimate:
    """The total as a mean over the rows `among`. If part of it is unknown, the value is NaN between bounds."""
    if total.is_known:
        return _mean(total.fitted, total, among, design, level)
    low = _mean(total.fitted + total.least, total, among, design, level)
    high = _mean(total.fitted + total.most, total, among, design, level)
    return Estimate(math.nan, math.inf, low.low, high.high, low.n, level)


def unit_errors(total: Total, among: np.ndarray, design: Design) -> np.ndarray:
    """Each independent unit's part in the error of the total's mean, scaled so that their squares add up to 1.

    The product of two such arrays is the correlation of the two estimates.
    """
    count = _count(among, design)
    values, enlarged = total.by_row(design)
    errors = design.sums(enlarged - design.weighed(among) * values.sum() / count)
    return np.asarray(errors / max(float(np.linalg.norm(errors)), 1e-300))


def freedom_of(total: Total, design: Design, remainder: np.ndarray | None = None) -> float:
    """The degrees of freedom of a total's variance, of which `remainder` is the part that no residual shows."""
    variances = [design.squared_sums(each.enlarged) for each in total.residuals]
    freedoms = [freedom_from(each.pulls) for each in total.residuals]
    if remainder is not None:
        variances.append(design.squared_sums(remainder))
        freedoms.append(design.freedom)
    whole = sum(variances)
    if not whole:
        return design.freedom
    welch = 1 / sum((variance / whole) ** 2 / freedom for variance, freedom in zip(variances, freedoms, strict=True))
    if not (design.clusters and total.residuals):
        return welch
    # Clusters that stand in several of the means count once.
    pulls = np.mean([each.pulls for each in total.residuals], axis=0)
    return min(welch, freedom_from(pulls))


def _count(rows: np.ndarray, design: Design) -> float:
    """How many people the marked rows stand for. A row may be marked in part."""
    if design.weights is None and rows.dtype == bool:
        return float(np.count_nonzero(rows))
    return float(design.weighed(rows).sum())


def _mean(fitted: np.ndarray, total: Total, among: np.ndarray, design: Design, level: float) -> Estimate:
    count = _count(among, design)
    value = float(design.weighed(fitted).sum() / count)
    pulls = design.sums(design.weighed(among) / count)
    remainder = design.weighed(fitted - value * among)
    if design.clusters and pulls.max() < _ALONE:
        remainder *= design.by_row(enlargement(pulls))
    influence = remainder + sum(each.enlarged for each in total.residuals)
    error = math.sqrt(design.squared_sums(influence)) / count
    quantile = student_quantile(freedom_of(total, design, remainder), level)
    below, above = (math.hypot(quantile * error, each / count) for each in _leaning(total, design, quantile, level))
    estimate = Estimate(value, float(error), value - below, value + above, int(np.count_nonzero(pulls)), level)
    return widened(estimate, total.unseen_error / count)


def widened(estimate: Estimate, error: float) -> Estimate:
    """The estimate with a further, independent standard `error`."""
    if not error:
        return estimate
    margin = normal_quantile(estimate.level) * error
    low = estimate.value - math.hypot(estimate.value - estimate.low, margin)
    high = estimate.value + math.hypot(estimate.high - estimate.value, margin)
    return replace(estimate, standard_error=math.hypot(estimate.standard_error, error), low=low, high=high)


def _leaning(total: Total, design: Design, quantile: float, level: float) -> list[float]:
    """What skew adds, in square, to the margin below a total and to that above. Each mean gives its own part."""
    added = np.zeros(2)
    for each in total.residuals:
        if any(each.leans):
            variance = design.squared_sums(each.enlarged)
            margins = [squared_margin(variance, lean, quantile, normal_quantile(level)) for lean in each.leans]
            added += np.array(margins) - quantile**2 * variance
    return [math.sqrt(max(each, 0)) for each in added]
