"""Corollaries 1 and 2, the choices that must be made before them, and what would overturn them."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from audits.inference.certificates import Certificate, control_risk, term_bound
from audits.prediction_sets.curves import BOUNDS, SetCurves
from audits.unaided import UnaidedData
from scm.errors import check_choice, check_share
from scm.prediction_sets.predictors import SAPS

ASSUMPTIONS = {
    "counterfactual": (
        "counterfactual monotonicity: someone who is right alone stays right with any set that holds the true label. "
        "No data can confirm this"
    ),
    "interventional": (
        "interventional monotonicity: on each instance, a smaller set that holds the true label never lowers the "
        "chance of a right answer. An experiment can test this"
    ),
}

SAPS_WEIGHTS = (0.02, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35)


@dataclass(frozen=True, kw_only=True)
class HarmTarget:
    """Harm of at most `alpha`: on average over calibration sets, or with probability `confidence` for this one.

    Under `assume="interventional"`, `bound` is "tight", "paper" or "leave-one-out", and `split` is the share of
    alpha for harm from leaving the label out. The rest is for possible harm inside the set.
    """

    alpha: float
    assume: str = "counterfactual"
    confidence: float | None = None
    bound: str = "tight"
    split: float = 0.5

    def __post_init__(self) -> None:
        check_share("alpha", self.alpha, "(]")
        check_choice("assumption", self.assume, ASSUMPTIONS)
        check_choice("bound", self.bound, BOUNDS)

    @property
    def column(self) -> str:
        """The curve that is kept under alpha."""
        return "harm_lower" if self.assume == "counterfactual" else BOUNDS[self.bound]

    def certify(self, curves: SetCurves) -> Certificate:
        """The thresholds that meet the target, with all of the curves' instances calibrating."""
        return control_risk(
            curves.left_out,
            curves.inside(self.bound) if self.assume == "interventional" else None,
            alpha=self.alpha,
            span=curves.span,
            confidence=self.confidence,
            split=self.split,
            worst=curves.worst,
        )

    def tolerated_violation(self, curves: SetCurves, thresholds: ArrayLike) -> np.ndarray:
        """The largest violation of the assumption that would leave the bound on harm within alpha, at most 1.

        Counterfactual: the share of people, right alone and shown a narrowed set with the label, who then go wrong.
        Interventional: the fall in the chance of a right answer with such a set.
        """
        values, n = np.ravel(thresholds), len(curves.data)
        totals, exposed = [curves.left_out.pending(values)], curves.left_out.sizes
        if self.assume == "interventional":
            totals, exposed = [*totals, curves.inside(self.bound).reached(values)], curves.weights
        bound = term_bound(self.confidence, curves.worst, len(totals))
        slack = np.maximum(self.alpha - np.sum([[bound.upper(each, n) for each in term] for term in totals], axis=0), 0)
        exposure = curves.narrowed(exposed, values)
        return np.divide(slack, exposure, out=np.ones(len(values)), where=exposure > slack)


def tune_saps(data: UnaidedData, alpha: float, *, seed: int = 0) -> SAPS:
    """The weight whose sets are smallest where harm first falls to alpha. Tune on instances that will not calibrate."""

    def set_size(predictor: SAPS) -> float:
        curves = SetCurves(data, predictor, seed=seed)
        threshold = max(curves.left_out.lowest_within(alpha * len(data)), 0)
        return float(predictor.sets(data.scores, threshold, seed=seed).sum())

    return min(map(SAPS, SAPS_WEIGHTS), key=set_size)


def tune_split(curves: SetCurves, target: HarmTarget, n: int) -> HarmTarget:
    """The split of alpha that these instances expect to certify the widest range with `n` others, or to miss least."""
    bound, scale = term_bound(target.confidence, curves.worst, 2), len(curves.data) / n
    inside, (start, end) = curves.inside(target.bound), curves.span

    def width(split: float) -> float:
        first, second = (bound.budget(n, target.alpha * share) * scale for share in (split, 1 - split))
        if min(first, second) < 0:
            return -np.inf
        return min(inside.highest_within(second), end) - max(curves.left_out.lowest_within(first), start)

    return replace(
        target, split=max((step / 100 for step in sorted(range(1, 100), key=lambda s: abs(s - 50))), key=width)
    )
