"""Certificates for a loss that both falls and rises along the threshold.

Three tests share the chance of failing. One walks up from the lowest threshold and one walks down from the highest,
each until it first fails, so neither pays for the number of thresholds. The third is valid for all thresholds at once,
and finds safe ones between unsafe ones.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import special

from audits.inference.certificates import Certificate, Range, passing_runs
from audits.inference.panel import Panel
from audits.inference.risk_bounds import ROUNDING, RiskBound
from audits.inference.risk_control import changing_places, padded_total, too_few_cases
from audits.inference.steps import Loss
from scm.errors import check_share
from scm.report.numbers import share_text

_TESTS = 3
_VARIATION = 3
"""A unit's loss falls once, rises once and ends once, each time by at most the worst loss."""
_CHANCE_ON_AVERAGE = 0.9
"""Any value keeps the promise on average, since the level is then lowered until it does."""


@dataclass(frozen=True)
class Budgets:
    """The total loss from 0 to 1 that each `walk` allows, and the one allowed `anywhere`, for a mean of `level`."""

    walk: float
    anywhere: float
    level: float
    chance: float


def control_summed_risk(
    loss: Loss,
    *,
    alpha: float,
    span: Range,
    confidence: float | None = None,
    worst: float = 1.0,
    panel: Panel | None = None,
) -> Certificate:
    """Certify every threshold in `span` that it can, for a loss from 0 to `worst` of each case or panel's answer."""
    check_share("alpha", alpha, "(]")
    if confidence is not None:
        check_share("confidence", confidence, "()")
    n = len(loss.terms[0].at) if panel is None else panel.n
    if _budgets(n, alpha / worst, confidence).walk < 0:
        return too_few_cases(alpha, confidence, n, _cases_needed(n, alpha / worst, confidence))
    places, slack = summed_slack(loss, alpha=alpha, span=span, confidence=confidence, worst=worst, panel=panel)
    ranges = []
    for first, last in passing_runs(slack >= 0):
        high = span[1] if last + 1 == len(places) else loss.terms[0].just_below(places[last + 1])
        ranges.append((float(places[first]), high))
    reason = f"At every threshold, the data leave room for harm above {share_text(alpha)}. A larger `alpha` may do."
    nothing = Certificate(None, None, alpha, confidence, n, reason)
    return nothing.with_ranges(ranges) if ranges else nothing


def summed_slack(
    loss: Loss, *, alpha: float, span: Range, confidence: float | None, worst: float, panel: Panel | None
) -> tuple[np.ndarray, np.ndarray]:
    """The places where the loss changes, and how far its mean lies under what is allowed from each of them on."""
    n = len(loss.terms[0].at) if panel is None else panel.n
    budgets = _budgets(n, alpha / worst, confidence)
    places = changing_places(loss, span, panel)
    # On average too, each test may err towards a lucky panel, so each needs a margin.
    sureness = 1 - min(budgets.chance, 0.5) / _TESTS
    cushions = worst * (n * budgets.level - np.array([[budgets.walk], [budgets.anywhere]]))
    totals = padded_total(loss, places, panel, cushions, sureness) / worst
    walk, anywhere = np.broadcast_to(totals, (2, len(places)))
    passes = walk <= budgets.walk
    from_below = np.logical_and.accumulate(passes)
    from_above = np.logical_and.accumulate(passes[::-1])[::-1]
    slack = np.where(from_below | from_above, budgets.walk - walk, budgets.anywhere - anywhere)
    return places, slack * worst / n


@lru_cache(maxsize=256)
def _budgets(n: int, alpha: float, confidence: float | None) -> Budgets:
    if confidence is not None:
        return _budgets_at(n, alpha, 1 - confidence)
    best = Budgets(-1.0, -1.0, alpha, _CHANCE_ON_AVERAGE)
    if alpha >= 1:
        return Budgets(math.inf, math.inf, alpha, _CHANCE_ON_AVERAGE)
    low = 0.0
    high = alpha
    for _ in range(16):
        budgets = _budgets_at(n, (low + high) / 2, _CHANCE_ON_AVERAGE)
        if _mean_worst_risk(n, budgets) <= alpha:
            best = budgets
            low = budgets.level
        else:
            high = budgets.level
    return best


def _budgets_at(n: int, level: float, chance: float) -> Budgets:
    if level >= 1:
        return Budgets(math.inf, math.inf, level, chance)
    width, brackets = _brackets(n, level)
    walk = RiskBound(1 - chance / _TESTS).budget(n, level)
    anywhere = RiskBound(1 - chance / _TESTS / brackets).budget(n, level - width)
    return Budgets(walk, anywhere, level, chance)


def _brackets(n: int, level: float) -> tuple[float, int]:
    """Cut the thresholds into brackets, in each of which the true mean loss moves by at most a width.

    Where the cuts lie depends on the population and need not be known. Only the width and their number enter the test.
    """
    width = min(math.sqrt(level * (1 - level) / n) / 4, level / 4)
    return width, math.floor(_VARIATION / width) + 1


def _mean_worst_risk(n: int, budgets: Budgets) -> float:
    """A bound on the mean, over samples, of the highest true loss that is certified: the integral of its tail."""
    width, brackets = _brackets(n, budgets.level)
    risks = budgets.level + (1 - budgets.level) * np.linspace(0, 1, 400) ** 3
    tails = 2 * tail_chance(budgets.walk, n, risks) + brackets * tail_chance(budgets.anywhere, n, risks - width)
    return budgets.level + float(np.minimum(tails[:-1], 1) @ np.diff(risks))


def _cases_needed(n: int, alpha: float, confidence: float | None) -> int:
    too_few = n
    enough = 2 * n
    while _budgets(enough, alpha, confidence).walk < 0:
        too_few = enough
        enough *= 2
    while enough - too_few > 1:
        middle = (too_few + enough) // 2
        if _budgets(middle, alpha, confidence).walk < 0:
            too_few = middle
        else:
            enough = middle
    return enough


def tail_chance(total: float, n: int, means: np.ndarray) -> np.ndarray:
    """At most how likely `n` losses from 0 to 1 are to sum to `total` or less, for each of their true `means`."""
    if total < 0:
        return np.zeros(len(means))
    share = min(total / n, 1)
    means = np.clip(means, share, 1)
    hoeffding = np.exp(-n * (special.rel_entr(share, means) + special.rel_entr(1 - share, 1 - means)))
    bentkus = math.e * special.bdtr(min(math.ceil(total - 2 * ROUNDING), n), n, means)
    return np.asarray(np.minimum(hoeffding, bentkus))
