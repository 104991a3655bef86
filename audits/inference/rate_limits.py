"""An upper limit on a rate that was counted at a threshold which the same sample chose."""

import numpy as np

_STAKES = np.array([0.6, 0.25, 0.1, 0.04])


def limit_at_any_threshold(count: int, n: int, confidence: float) -> float:
    """A limit on the chance of an event seen `count` times in `n`. It holds at once for all of a nested family.

    An event seen k times has a chance below the (k + 1)-th smallest of n uniform numbers, U. By Rényi's
    representation, S = -log(1 - U) is a sum of independent exponentials with the rates n, n - 1, ..., n - k. So
    exp(b S) times the product of (1 - b / rate) is a fair bet as k grows, for any b. The limit is where an even mix
    of a few such bets reaches 1 / (1 - confidence), which by Ville's inequality is that rare at any k.
    """
    from scipy import optimize, special

    rates = np.arange(n - count, n + 1)
    bets = n * _STAKES
    bets = bets[bets < rates[0]]
    if not len(bets):
        return 1.0
    log_start = np.log1p(-bets[:, None] / rates).sum(axis=1) - np.log(len(_STAKES))
    needed = -np.log1p(-confidence)

    def surplus(total: float) -> float:
        return float(special.logsumexp(bets * total + log_start) - needed)

    enough = float(np.min((needed + 1 - log_start) / bets))
    return float(-np.expm1(-optimize.brentq(surplus, 0, enough)))
