"""A policy's advice against other advice: a lottery that picks as many people, treating everyone, and nobody.

All advice is followed in the same share of decisions, so a score that knows nothing gains nothing over its lottery.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from scm.opm.world.people import People
from scm.policy import threshold_values


def against(people: People, chance: float) -> float:
    """The mean outcome under the policy, less that under advice to treat each person with this `chance`."""
    return people.adherence * people.mean((people.advised - chance) * people.effect)


def lottery_error(people: People) -> float:
    """The standard error, from simulation, of the difference from the lottery."""
    picked = people.advised - people.mean(people.advised)
    effect = people.effect - people.mean(people.effect)
    return people.standard_error(people.adherence * picked * effect)


def lottery_curve(people: People, thresholds: ArrayLike) -> tuple[dict[str, float], ...]:
    """The share treated and the difference from the lottery, if the policy had each of these thresholds."""
    values = threshold_values(thresholds)
    if not len(values):
        return ()
    order = np.argsort(people.score)
    at_or_below = np.searchsorted(people.score[order], values.astype(people.score.dtype), side="right")

    def mean_if_advised(each: np.ndarray) -> np.ndarray:
        weighted = people.kinds.weights * each
        running = np.concatenate([[0], np.cumsum((weighted * people.scored)[order])])
        below = running[at_or_below]
        by_score = below if people.model.treat == "below" else running[-1] - below
        return np.asarray(by_score + weighted @ (people.unscored * people.fallback))

    usual = people.mean(people.usual)
    shares = usual + people.adherence * (mean_if_advised(np.ones(len(order))) - usual)
    gains = people.adherence * mean_if_advised(people.effect - people.mean(people.effect))
    rows = zip(values.tolist(), shares.tolist(), gains.tolist(), strict=True)
    return tuple({"threshold": at, "share_treated": share, "against_lottery": gain} for at, share, gain in rows)
