"""The three confidences and random rejection on the same rows, with paired intervals for their differences.

Each gives a curve of accuracy against rejection rate. Ties are broken at random, on average, and never by the label.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from audits.abstention.explanation import CONFIDENCES
from audits.inference.design import Design
from audits.inference.means import share
from scm.estimate import Estimate
from scm.moved import keep_former_names

RESAMPLES = 1000
RULES = CONFIDENCES | {"random": "random rejection"}
PAIRS = (("distance", "random"), ("distance", "top_score"), ("combined", "top_score"), ("combined", "distance"))
LEAST_EVIDENCE = 10  # groups with a wrong answer, and with a right one, below which a bootstrap cannot be trusted


def accuracy_curve(confidence: np.ndarray, correct: np.ndarray) -> np.ndarray:
    """The accuracy of the accepted rows when the 0, 1, ..., n - 1 least confident are rejected.

    >>> accuracy_curve(np.array([1, 2, 2, 3]), np.array([False, False, True, True])).round(3).tolist()
    [0.5, 0.667, 0.75, 1.0]
    """
    _, level, sizes = np.unique(confidence, return_inverse=True, return_counts=True)
    expected = np.repeat(np.bincount(level, correct) / sizes, sizes)
    accuracy: np.ndarray = np.cumsum(expected[::-1]) / np.arange(1, expected.size + 1)
    return accuracy[::-1]


def risk_coverage_area(confidence: np.ndarray, correct: np.ndarray) -> float:
    """The error rate of the accepted rows, averaged over every number of them. Lower is better."""
    return float(1 - accuracy_curve(confidence, correct).mean())


def area_range(fewest: float, most: float) -> tuple[float, float]:
    """The least and the greatest area, if the share of wrong answers is from `fewest` to `most`.

    It is least when the wrong answers are rejected first, and greatest when they are rejected last.
    """
    return float(fewest + special.xlogy(1 - fewest, 1 - fewest)), float(most - special.xlogy(most, most))


def ratio(top: Estimate, bottom: Estimate, value: float) -> Estimate:
    """`value`, a ratio of two independent shares, with an interval built from theirs on the logarithmic scale."""
    n = top.n + bottom.n
    if not (top.low > 0 and bottom.low > 0):
        high = top.high / bottom.low if bottom.low else math.inf
        return Estimate(value, math.nan, top.low / bottom.high, high, n)
    down = math.hypot(math.log(top.value / top.low), math.log(bottom.high / bottom.value))
    up = math.hypot(math.log(top.high / top.value), math.log(bottom.value / bottom.low))
    error = value * math.hypot(top.standard_error / top.value, bottom.standard_error / bottom.value)
    return Estimate(value, error, value * math.exp(-down), value * math.exp(up), n)


def bootstrap(
    statistics: Callable[[np.ndarray], dict[str, float]], groups: np.ndarray, seed: int, resamples: int = RESAMPLES
) -> dict[str, Estimate]:
    """Percentile intervals for the `statistics` of the rows at some positions. All share each resample of groups."""
    kinds, group = np.unique(groups, return_inverse=True)
    rng = np.random.default_rng(seed)
    rows = np.arange(groups.size)
    draws = []
    for _ in range(resamples):
        copies = np.bincount(rng.integers(kinds.size, size=kinds.size), minlength=kinds.size)
        draws.append(list(statistics(np.repeat(rows, copies[group])).values()))
    estimates = {}
    for (name, value), drawn in zip(statistics(rows).items(), np.transpose(draws), strict=True):
        low, high = np.quantile(drawn, [0.025, 0.975])
        estimates[name] = Estimate(value, float(drawn.std()), float(low), float(high), kinds.size)
    return estimates


@dataclass(frozen=True, eq=False)
class ConfidenceAreas:
    """Areas under the risk-coverage curve, where lower is better, and `differences` such as "combined - distance"."""

    areas: dict[str, Estimate]
    differences: dict[str, Estimate]
    enough_evidence: bool

    @classmethod
    def of(
        cls,
        confidences: Mapping[str, np.ndarray],
        correct: np.ndarray,
        groups: np.ndarray,
        seed: int,
        resamples: int = RESAMPLES,
    ) -> ConfidenceAreas:
        def statistics(rows: np.ndarray) -> dict[str, float]:
            areas = {name: risk_coverage_area(confidences[name][rows], correct[rows]) for name in CONFIDENCES}
            areas["random"] = float(1 - correct[rows].mean())
            return areas | {f"{first} - {second}": round(areas[first] - areas[second], 12) for first, second in PAIRS}

        estimates = bootstrap(statistics, groups, seed, resamples)
        areas = {name: estimates.pop(name) for name in RULES}
        evidence = min(np.unique(groups[correct]).size, np.unique(groups[~correct]).size)
        is_enough = evidence >= LEAST_EVIDENCE
        errors = share(~correct, Design.of(len(groups), groups))
        any_order = dict.fromkeys(CONFIDENCES, area_range(errors.low, errors.high))
        any_order["random"] = (errors.low, errors.high)
        for name, area in areas.items():
            if not is_enough or area.low == area.high:
                areas[name] = _spanning(area, *any_order[name])
        ranks = {name: np.unique(confidences[name], return_inverse=True)[1] for name in CONFIDENCES}
        ranks["random"] = np.zeros(len(groups), int)
        for first, second in PAIRS:
            name = f"{first} - {second}"
            # Two rules that put the rows in one order differ by exactly 0. Resamples cannot show that of any others.
            is_unseen = not is_enough or estimates[name].low == estimates[name].high
            if is_unseen and not np.array_equal(ranks[first], ranks[second]):
                low = areas[first].low - areas[second].high
                estimates[name] = _spanning(estimates[name], low, areas[first].high - areas[second].low)
        return cls(areas, estimates, is_enough)

    def verdict(self, first: str, second: str) -> str:
        """How `first` ranks the rows beside `second`: "better", "worse", "same" or "inconclusive"."""
        difference = self.differences[f"{first} - {second}"]
        if not self.enough_evidence:
            return "inconclusive"
        if difference.low == difference.high == 0:
            return "same"
        if difference.high < 0:
            return "better"
        if difference.low > 0:
            return "worse"
        return "inconclusive"

    @property
    def combined_beats_both(self) -> bool:
        """Both comparisons must succeed, so neither needs a correction for there being two."""
        return self.verdict("combined", "top_score") == self.verdict("combined", "distance") == "better"

    def to_dict(self) -> dict[str, object]:
        return {
            "risk_coverage_area": {name: area.to_dict() for name, area in self.areas.items()},
            "differences": [
                {"first": first, "second": second, "verdict": self.verdict(first, second)}
                | self.differences[f"{first} - {second}"].to_dict()
                for first, second in PAIRS
            ],
            "combined_beats_both": self.combined_beats_both,
        }


def _spanning(estimate: Estimate, low: float, high: float) -> Estimate:
    return replace(estimate, low=min(estimate.low, low), high=max(estimate.high, high))


keep_former_names(__name__)
