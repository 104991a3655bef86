"""The thresholds at which the mean outcome is at most a margin worse, certified all at once."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from audits.inference.accuracy import Scores
from audits.inference.contrasts import Total
from audits.inference.running_bound import upper_limits
from audits.opm.estimator import Estimator
from scm.opm.metrics import CALIBRATION_BANDS, score_bands
from scm.policy import TreatmentPolicy

ROWS_PER_BAND = 100


@dataclass(frozen=True, eq=False)
class MarginCertificate:
    """With probability `level`, no threshold within `ranges` makes the mean outcome more than `margin` worse.

    `low` and `high` end the range that holds the audited threshold, or else the range that spans the most people.
    `worsening` is the limit on how much worse the outcome is at each of `thresholds`, which treat `shares` of people.
    """

    margin: float
    level: float
    low: float | None
    high: float | None
    ranges: tuple[tuple[float, float], ...]
    thresholds: np.ndarray
    shares: np.ndarray
    worsening: np.ndarray

    def __bool__(self) -> bool:
        return bool(self.ranges)

    def __contains__(self, threshold: float) -> bool:
        return any(low <= threshold <= high for low, high in self.ranges)

    def __repr__(self) -> str:
        return f"MarginCertificate(margin={self.margin:g}, level={self.level:g}, ranges={self.ranges})"


def certify_margin(
    fits: Sequence[tuple[Estimator, Scores]], policy: TreatmentPolicy, margin: float, good_outcome: int, level: float
) -> MarginCertificate:
    """Try every distinct score of the first fit. With several cross-fitted scores, a threshold must pass in each."""
    score = np.sort(fits[0][1].values)
    lowest = TreatmentPolicy.for_share(score, 0, "below").threshold
    thresholds = np.unique(np.concatenate([score.astype(float), [lowest, policy.threshold]]))
    limits = [_worsening(*fit, thresholds, policy.treat, good_outcome, level) for fit in fits]
    worsening = np.max(limits, axis=0)
    below = _cuts(score, thresholds) / len(score)
    edges = np.flatnonzero(np.diff(worsening <= margin, prepend=False, append=False))
    runs = [(start, stop - 1) for start, stop in edges.reshape(-1, 2)]
    ranges = tuple((float(thresholds[start]), float(thresholds[end])) for start, end in runs)
    low = high = None
    if runs:
        holds_policy = [first <= policy.threshold <= last for first, last in ranges]
        widths = [below[end] - below[start] for start, end in runs]
        low, high = ranges[np.lexsort((widths, holds_policy))[-1]]
    shares = below if policy.treat == "below" else 1 - below
    return MarginCertificate(margin, level, low, high, ranges, thresholds, shares, worsening)


def _cuts(ordered: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """How many of the sorted scores do not exceed each threshold, which is taken in the scores' own precision."""
    return np.searchsorted(ordered, thresholds.astype(ordered.dtype), side="right")


def _worsening(
    estimator: Estimator, scores: Scores, thresholds: np.ndarray, treat: str, good_outcome: int, level: float
) -> np.ndarray:
    study = estimator.study
    order = np.argsort(scores.values, kind="stable")
    cuts = _cuts(scores.values[order], thresholds)
    smaller_arm = int(min(study.treatment.sum(), (~study.treatment).sum()))
    bands = score_bands(scores.values, min(max(smaller_arm // ROWS_PER_BAND, 1), CALIBRATION_BANDS))
    if study.clusters is not None:
        bands = np.zeros(len(study), int)
    low_arm = np.full(len(study), treat == "below")
    totals = []
    for arm in (low_arm, ~low_arm):
        total = Total(np.zeros(len(study)))
        for band in range(bands.max() + 1):
            total += estimator.compare(arm, bands == band).total
        totals.append(-total if good_outcome else total)
    limits = upper_limits(totals[0], totals[1], order, cuts, study.design, level, _jump(estimator))
    changes_below = np.concatenate([[0], np.cumsum((low_arm != study.usual)[order])])
    changes_above = np.concatenate([[0], np.cumsum((low_arm == study.usual)[order])])
    anyone_changes = changes_below[cuts] + changes_above[-1] - changes_above[cuts] > 0
    return np.where(anyone_changes, limits, 0.0)


def _jump(estimator: Estimator) -> float:
    """What one more event would add to the total, in the arm whose rows stand for the most people."""
    study = estimator.study
    size = 2 * float(np.nanstd(study.outcome.values)) if study.outcome.numeric else 1.0
    typical = []
    for arm in (study.everyone, ~study.everyone):
        weights = estimator.standing_for(arm) * estimator.fit.for_censored
        typical.append(float(weights @ weights / weights.sum()) if weights.any() else 1.0)
    return size * max(typical)
