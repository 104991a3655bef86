"""The limit on a rate that a monitor watches, and the evidence that the rate is above it.

The evidence is the wealth of a bet against the limit (Waudby-Smith and Ramdas). A fair bet's wealth ever reaches 1 / p
with a chance of at most p, however often one looks.
"""

import numpy as np

STAKES = 0.95 * 0.5 ** np.arange(0, 8)
"""The shares of its wealth that each bettor risks on one value."""
_BETS = np.array([0.6, 0.25, 0.1, 0.04])
"""The bets that a limit mixes, as shares of the number of cases."""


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


def limit_at_any_threshold(count: int, n: int, confidence: float) -> float:
    """A limit on the chance of an event seen `count` times in `n`. It holds at once for all of a nested family.

    An event seen k times has a chance below the (k + 1)-th smallest of n uniform numbers, U. By Rényi's
    representation, S = -log(1 - U) is a sum of independent exponentials with the rates n, n - 1, ..., n - k. So
    exp(b S) times the product of (1 - b / rate) is a fair bet as k grows, for any b. The limit is where an even mix
    of a few such bets reaches 1 / (1 - confidence), which by Ville's inequality is that rare at any k.
    """
    from scipy import optimize, special

    rates = np.arange(n - count, n + 1)
    bets = n * _BETS
    bets = bets[bets < rates[0]]
    if not len(bets):
        return 1.0
    log_start = np.log1p(-bets[:, None] / rates).sum(axis=1) - np.log(len(_BETS))
    needed = -np.log1p(-confidence)

    def surplus(total: float) -> float:
        return float(special.logsumexp(bets * total + log_start) - needed)

    enough = float(np.min((needed + 1 - log_start) / bets))
    return float(-np.expm1(-optimize.brentq(surplus, 0, enough)))
