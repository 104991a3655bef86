"""The rate among weighted rows, and a change in some people spread over all. Both keep their width with few events."""

import math
from dataclasses import replace

import numpy as np

from audits.inference.rates import FEW_EVENTS, rate_among
from scm.estimate import Estimate, effective_size, normal_quantile


def rows_worth(weights: np.ndarray) -> float:
    """The effective size, rounded so that equal weights give their number when it is compared with a count."""
    return round(effective_size(weights), 6)


def rate(values: np.ndarray, weights: np.ndarray, level: float, variance: float | None = None) -> Estimate:
    """The weighted share of ones. With no rows its value is NaN and its interval is all of [0, 1]."""
    if not weights.any():
        return Estimate(math.nan, math.inf, 0.0, 1.0, 0, level)
    ones = float(weights @ values)
    zeros = float(weights @ (1 - values))
    share = ones / (ones + zeros)
    size = rows_worth(weights)
    if variance is None:
        variance = float(np.sum((weights * (values - share)) ** 2)) / (ones + zeros) ** 2
    if variance > 0 and 0 < share < 1:
        measured = share * (1 - share) / variance
        if size * min(share, 1 - share) < FEW_EVENTS:
            measured = min(size, measured)
        size = max(1.0, measured)
    return replace(rate_among(share, size, level), n=int(np.count_nonzero(weights)))


def times_share(estimate: Estimate, count: float, n: int) -> Estimate:
    """What holds among `count` of `n` people, spread over all. It excludes 0 exactly when the estimate does."""
    if not count:
        return Estimate(0.0, 0.0, 0.0, 0.0, n, estimate.level)
    share = count / n
    if math.isnan(estimate.value):
        most = Estimate.of_share(count, n, estimate.level).high
        return Estimate(math.nan, math.inf, most * estimate.low, most * estimate.high, n, estimate.level)
    share_error = math.sqrt(share * (1 - share) / n)
    reach = min(share, normal_quantile(estimate.level) * share_error)
    scale = math.sqrt(share**2 - reach**2)
    value = share * estimate.value
    error = math.hypot(share * estimate.standard_error, estimate.value * share_error)
    low = value - math.hypot(scale * (estimate.value - estimate.low), estimate.value * reach)
    high = value + math.hypot(scale * (estimate.high - estimate.value), estimate.value * reach)
    # With a handful of people the product's limit can land on 0, where rounding would decide its sign.
    if estimate.low <= 0:
        low = min(low, share * estimate.low)
    if estimate.high >= 0:
        high = max(high, share * estimate.high)
    return Estimate(value, error, low, high, n, estimate.level)
