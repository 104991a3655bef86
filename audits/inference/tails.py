"""Upper tails of test statistics on counts, chiefly of a sum of hypergeometric counts, one from each 2 x 2 table."""

from __future__ import annotations

import numpy as np
from scipy.special import chdtrc, gammaln

from scm.moved import keep_former_names

PRECISION = 1e-12
"""Added to each exact tail, to cover the rounding of the Fourier transform and the mass beyond its window."""


def moments(total: np.ndarray, right: np.ndarray, drawn: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and variance of the right answers among `drawn` of `total` answers, of which `right` are right."""
    share = right / np.maximum(total, 1)
    mean = drawn * share
    return mean, mean * (1 - share) * (total - drawn) / np.maximum(total - 1, 1)


def tail_bound(excess: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Bernstein's bound, which holds because a hypergeometric count is a sum of independent Bernoulli variables."""
    excess = np.maximum(excess, 0)
    return np.asarray(np.exp(-(excess**2) / np.maximum(2 * variance + 2 * excess / 3, 1e-12)))


def exact_tail(total: np.ndarray, right: np.ndarray, drawn: np.ndarray, observed: int) -> float:
    """The chance that the counts sum to at least `observed`, by convolving their distributions."""
    mean, variance = moments(total, right, drawn)
    bound = float(tail_bound(observed - mean.sum(), variance.sum()))
    if bound < PRECISION:
        return bound
    reach = int(10 * np.sqrt(variance.sum())) + 35
    tables, repeats = np.unique(np.column_stack([total, right, drawn]), axis=0, return_counts=True)
    total, right, drawn = tables.T[:, :, None]
    first = np.maximum(np.maximum(drawn + right - total, 0), moments(total, right, drawn)[0].astype(int) - reach)
    last = np.minimum(right, drawn)
    values = first + np.arange(min((last - first).max(), 2 * reach) + 1)
    inside = np.minimum(values, last)
    logs = -sum(gammaln(each + 1) for each in (inside, right - inside, drawn - inside, total - right - drawn + inside))
    mass = np.exp(logs - np.max(logs, axis=1, keepdims=True)) * (values <= last)
    length = 1 << (2 * reach).bit_length()
    spectrum = np.fft.rfft(mass / mass.sum(axis=1, keepdims=True), length) ** repeats[:, None]
    circle = np.fft.irfft(spectrum.prod(axis=0), length)
    sums = np.arange(max(observed, int(mean.sum()) - reach), int(mean.sum()) + reach + 1)
    return min(bound, max(float(circle[(sums - first[:, 0] @ repeats) % length].sum()), 0) + PRECISION)


def pearson_p_value(rows: np.ndarray, columns: np.ndarray) -> float:
    """Pearson's test of two columns of codes. It visits only the cells that occur, where scipy needs them all."""
    width = int(columns.max()) + 1
    cells, seen = np.unique(rows * width + columns, return_counts=True)
    by_row = np.bincount(rows)
    by_column = np.bincount(columns)
    expected = by_row[cells // width] * by_column[cells % width] / len(rows)
    statistic = max((seen**2 / expected).sum() - len(rows), 0)
    freedom = (np.count_nonzero(by_row) - 1) * (np.count_nonzero(by_column) - 1)
    return float(chdtrc(freedom, statistic)) if freedom else 1.0


keep_former_names(__name__)
