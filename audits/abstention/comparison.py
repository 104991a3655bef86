"""The three confidences and random rejection on the same rows, with paired intervals for their differences."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from audits.abstention.curves import area_range, risk_coverage_area
from audits.abstention.explanation import CONFIDENCES
from audits.inference.design import Design
from audits.inference.grouped import RESAMPLES, bootstrap
from audits.inference.means import share
from scm.estimate import Estimate

RULES = CONFIDENCES | {"random": "random rejection"}
PAIRS = (("distance", "random"), ("distance", "top_score"), ("combined", "top_score"), ("combined", "distance"))
LEAST_EVIDENCE = 10  # groups with a wrong answer, and with a right one, below which a bootstrap cannot be trusted


@dataclass(frozen=True, eq=False)
class Comparison:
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
    ) -> Comparison:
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
