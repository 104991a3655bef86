"""How much loss a calibration set may show, for the risk on new cases to be at most alpha."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

from scipy import special

from scm.moved import keep_former_names

ROUNDING = 1e-9
"""Slack for sums of fractions such as 1/6, so that a total exactly on the budget is within it."""


@dataclass(frozen=True)
class RiskBound:
    """For independent losses from 0 to `worst`.

    With no `confidence` it is conformal risk control, which holds on average over calibration sets. With one it is
    the Hoeffding-Bentkus bound, which holds with that probability for the calibration set at hand.
    """

    confidence: float | None = None
    worst: float = 1.0

    def budget(self, n: int, alpha: float) -> float:
        """The largest total loss of `n` cases that certifies `alpha`; negative when even none would not."""
        level = alpha / self.worst
        if level >= 1:
            return math.inf
        if self.confidence is None:
            return (level * (n + 1) - 1 + ROUNDING) * self.worst
        evidence = -math.log1p(-self.confidence) / n
        if _divergence(0, level) < evidence:
            return -1.0
        hoeffding = n * _edge(lambda mean: _divergence(mean, level) >= evidence, 0, level)
        tail = (1 - self.confidence) / math.e
        bentkus = -1
        if special.bdtr(0, n, level) <= tail:
            bentkus = math.floor(special.bdtrik(tail, n, level))
        return (max(hoeffding, bentkus) + ROUNDING) * self.worst

    def upper(self, total: float, n: int) -> float:
        """The smallest alpha that this total loss certifies."""
        total = min(total / self.worst, n)
        if self.confidence is None:
            return (total + 1) / (n + 1) * self.worst
        evidence = -math.log1p(-self.confidence) / n
        top = 1 - 1e-15
        if total / n >= top or _divergence(total / n, top) <= evidence:
            return self.worst
        hoeffding = _edge(lambda level: _divergence(total / n, level) >= evidence, top, total / n)
        count = math.ceil(total - ROUNDING)
        bentkus = special.bdtri(count, n, (1 - self.confidence) / math.e) if count < n else 1.0
        return float(min(hoeffding, bentkus)) * self.worst

    def instances_needed(self, alpha: float) -> int:
        """The fewest cases that can certify `alpha`, if none of them shows any loss."""
        level = alpha / self.worst
        if level >= 1:
            return 1
        if self.confidence is None:
            return math.ceil((1 - ROUNDING) / level - 1)
        return math.ceil(math.log1p(-self.confidence) / math.log1p(-level))


def _edge(holds: Callable[[float], bool], inside: float, outside: float) -> float:
    """The last point at which `holds` is true, by bisection, since scipy.optimize is slow to import."""
    for _ in range(60):
        middle = (inside + outside) / 2
        if holds(middle):
            inside = middle
        else:
            outside = middle
    return inside


def _divergence(mean: float, level: float) -> float:
    return float(special.rel_entr(mean, level) + special.rel_entr(1 - mean, 1 - level))


keep_former_names(__name__)
