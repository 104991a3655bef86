"""Evidence against the mean of independent values from 0 to 1, by betting against it (Waudby-Smith and Ramdas).

A fair bet's wealth ever reaches 1 / p with a chance of at most p, however often one looks.
"""

import numpy as np

STAKES = 0.95 * 0.5 ** np.arange(0, 8)
"""The shares of its wealth that each bettor risks on one value."""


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
