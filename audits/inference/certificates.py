"""The one risk-control routine: which thresholds keep a loss under alpha, found exactly by sorting."""

from __future__ import annotations

import math
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from audits.inference.risk_bounds import RiskBound
from scm.errors import check_share


@dataclass(frozen=True, eq=False)
class Steps:
    """Amounts `sizes`, each of which switches on or off when the threshold reaches its place in `at`."""

    at: np.ndarray
    sizes: np.ndarray

    @cached_property
    def _sorted(self) -> tuple[np.ndarray, np.ndarray]:
        keep = np.flatnonzero(self.sizes)
        order = keep[np.argsort(self.at[keep])]
        return self.at[order].astype(float), self.sizes[order].astype(float)

    @cached_property
    def _reached(self) -> np.ndarray:
        return np.concatenate([[0], self._sorted[1].cumsum()])

    @cached_property
    def _pending(self) -> np.ndarray:
        return np.concatenate([self._sorted[1][::-1].cumsum()[::-1], [0]])

    def reached(self, thresholds: ArrayLike) -> np.ndarray:
        """The total of the sizes with `at <= threshold`."""
        return self._reached[np.searchsorted(self._sorted[0], thresholds, side="right")]

    def pending(self, thresholds: ArrayLike) -> np.ndarray:
        """The total of the sizes with `at > threshold`."""
        return self._pending[np.searchsorted(self._sorted[0], thresholds, side="right")]

    def lowest_within(self, budget: float) -> float:
        """The lowest threshold at which `pending` is within the budget (Theorem 1)."""
        passed = np.count_nonzero(self._pending > budget)
        return float(self._sorted[0][passed - 1]) if passed else -math.inf

    def highest_within(self, budget: float) -> float:
        """The highest threshold at which `reached` is within the budget.

        Theorem 2's supremum is the step that breaks the budget, so this is the last number below that step.
        """
        allowed = np.count_nonzero(self._reached <= budget) - 1
        if allowed == len(self._sorted[0]):
            return math.inf
        return float(np.nextafter(self.at.dtype.type(self._sorted[0][allowed]), self.at.dtype.type(-np.inf)))


@dataclass(frozen=True, repr=False)
class Certificate:
    """Every threshold from `low` to `high` keeps harm at most `alpha`; or both are None, and `reason` says why."""

    low: float | None
    high: float | None
    alpha: float
    confidence: float | None
    n: int
    reason: str | None = None
    instances_needed: int | None = None

    def __bool__(self) -> bool:
        return self.low is not None

    def __contains__(self, threshold: float) -> bool:
        return self.low is not None and self.high is not None and self.low <= float(threshold) <= self.high

    @property
    def guarantee(self) -> str:
        """What the certificate promises, in plain words."""
        if self.confidence is None:
            return (
                f"Harm is at most {self.alpha:g} on average over calibration sets (one that certifies nothing harms "
                "nobody). For this one it may be higher, and often is; set a confidence for a promise about this one."
            )
        return f"With probability {self.confidence:g}, no certified threshold has harm above {self.alpha:g}."

    def range_text(self) -> str:
        """The ends rounded inwards, so that either, typed back in, is certified."""
        if self.low is None or self.high is None:
            return "none"
        for digits in range(6, 13):
            low, high = _rounded(self.low, digits, ROUND_CEILING), _rounded(self.high, digits, ROUND_FLOOR)
            if low <= high:
                return f"{low:.15g} to {high:.15g}"
        return f"{self.low!r} to {self.high!r}"

    def to_dict(self) -> dict[str, Any]:
        """The JSON keys `thresholds`, `reason` and `instances_needed`."""
        ends = {"low": self.low, "high": self.high} if self else None
        return {"thresholds": ends, "reason": self.reason, "instances_needed": self.instances_needed}

    def __repr__(self) -> str:
        if not self:
            return f"No threshold is certified at alpha {self.alpha:g}. {self.reason}"
        return f"Certified thresholds: {self.range_text()}. {self.guarantee}"


def term_bound(confidence: float | None, worst: float, terms: int) -> RiskBound:
    """The bound for each of `terms` losses that must all hold, which share the chance of failing."""
    return RiskBound(None if confidence is None else 1 - (1 - confidence) / terms, worst)


def control_risk(
    falling: Steps,
    rising: Steps | None = None,
    *,
    alpha: float,
    span: tuple[float, float],
    confidence: float | None = None,
    split: float = 0.5,
    worst: float = 1.0,
) -> Certificate:
    """Certify the thresholds in `span` for a loss of one step an instance, of size at most `worst`.

    An instance suffers `falling` below its step, and `rising` from its step on. With both, `falling` gets the share
    `split` of alpha (Corollary 2), which must not have been chosen on these instances.
    """
    check_share("alpha", alpha, "(]")
    check_share("split", split, "()")
    if confidence is not None:
        check_share("confidence", confidence, "()")
    n = len(falling.at)
    levels = [alpha] if rising is None else [alpha * split, alpha * (1 - split)]
    bound = term_bound(confidence, worst, len(levels))
    budgets = [bound.budget(n, level) for level in levels]
    if min(budgets) < 0:
        needed = bound.instances_needed(min(levels))
        reason = f"There are too few instances: {n:,}, where at least {needed:,} are needed."
        return Certificate(None, None, alpha, confidence, n, reason, needed)
    low = max(falling.lowest_within(budgets[0]), span[0])
    high = span[1] if rising is None else min(rising.highest_within(budgets[1]), span[1])
    if low <= high:
        return Certificate(low, high, alpha, confidence, n)
    reason = f"Harm falls within {levels[0]:g} only from the threshold {low:.6g} on."
    if rising is not None:
        where = f"from {high:.6g} on" if high >= span[0] else "at every threshold"
        reason = (
            f"Harm from leaving the label out is within its {levels[0]:g} only from the threshold {low:.6g} on, and "
            f"possible harm inside the set exceeds its {levels[1]:g} {where}. A larger alpha or another split may do."
        )
    return Certificate(None, None, alpha, confidence, n, reason)


def rounded_up(threshold: float, below: float) -> str:
    """A threshold in six decimals, or as many more as keep it `below` the next one at which anything changes."""
    shorter = (_rounded(threshold, digits, ROUND_CEILING) for digits in range(6, 13))
    return next((f"{each:.15g}" for each in shorter if each < below), repr(threshold))


def _rounded(value: float, digits: int, direction: str) -> float:
    if not math.isfinite(value) or abs(value) > 1e9:
        return value
    return float(Decimal(repr(value)).quantize(Decimal(1).scaleb(-digits), direction))
