"""Bounds on the mean of independent values from 0 to 1, by betting against it (Waudby-Smith and Ramdas).

A fair bet's wealth ever reaches 1 / p with a chance of at most p. Wealth is spread over fixed stakes, so the bounds
hold at any sample size, gain from a small variance, and do not depend on the order of the rows.
"""

import numpy as np
from scipy import special

STAKES = 0.95 * 0.5 ** np.arange(0, 8)
"""The shares of its wealth that each bettor risks on one value."""


def p_value_below(values: np.ndarray, limit: float) -> float:
    """A p-value against a mean of `limit` or more. A small one shows that the mean is below `limit`."""
    levels, counts = np.unique(values, return_counts=True)
    return float(np.exp(-max(_log_wealth_below(levels, counts, limit), 0)))


def upper_bound(values: np.ndarray, confidence: float) -> float:
    """A limit that the mean is below, with this probability."""
    levels, counts = np.unique(values, return_counts=True)
    needed = -np.log1p(-confidence)
    low = 0.0
    high = 1.0
    for _ in range(40):
        middle = (low + high) / 2
        if _log_wealth_below(levels, counts, middle) >= needed:
            high = middle
        else:
            low = middle
    return high


def running_evidence_above(values: np.ndarray, limit: float) -> np.ndarray:
    """After each value, the log of the wealth won against a mean of at most `limit`, which is between 0 and 1.

    While the mean is at most `limit`, the chance that this ever reaches -log(p) is at most p. Part of the wealth is
    held back to start betting at each later row, so a long quiet stretch hardly delays noticing a rise.
    """
    rows = np.arange(len(values) + 1)
    held_back = 1 / np.log(np.e + rows / 50)
    log_entering = np.log(-np.diff(held_back))
    wealth = np.full(len(values), -np.inf)
    for stake in STAKES:
        growth = np.concatenate([[0], np.log1p(stake * (values - limit) / limit).cumsum()])
        entered = np.logaddexp.accumulate(log_entering - growth[:-1])
        wealth = np.logaddexp(wealth, growth[1:] + entered - np.log(len(STAKES)))
    return np.asarray(np.logaddexp(wealth, np.log(held_back[1:])))


def _log_wealth_below(levels: np.ndarray, counts: np.ndarray, limit: float) -> float:
    if limit >= 1:
        return np.inf
    gains = np.log1p(STAKES[:, None] * (limit - levels) / (1 - limit))
    return float(special.logsumexp(gains @ counts) - np.log(len(STAKES)))
