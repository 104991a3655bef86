"""A threshold at which a score already decided treatment. The audit of a cut-off can judge such records."""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass
from itertools import pairwise

import numpy as np

from audits.opm.study import TreatmentStudy

FEWEST = 20
BAND = 0.05
"""The share treated is taken in two bands on each side, of this share of everyone or at least `FEWEST` people."""
LEAST_JUMP = 0.2
CLEAR = 5.0
"""A jump must be so many standard errors, since its place is chosen to make it large."""
FEWEST_SCORES = 3


@dataclass(frozen=True)
class RuleInUse:
    """Near `threshold` on the column `score`, the share treated jumps from `treated_below` to `treated_above`."""

    score: str
    threshold: float
    treat: str
    treated_below: float
    treated_above: float

    def to_dict(self) -> dict[str, object]:
        return asdict(self)


def find_rule(study: TreatmentStudy, score: str | None, versus: str | None) -> RuleInUse | None:
    """Look in the scores, or in the features of one that is still to be fitted. Known chances mean a lottery."""
    if study.chance is not None:
        return None
    columns = {name: each for name, each in ((score, study.score), (versus, study.versus)) if name and each is not None}
    columns |= {str(name): each.to_numpy() for name, each in study.features.items() if each.dtype.kind == "f"}
    for name, values in columns.items():
        known = ~np.isnan(values)
        if rule := _rule_on(name, values[known].astype(float), study.treatment[known]):
            return rule
    return None


def _rule_on(name: str, scores: np.ndarray, treatment: np.ndarray) -> RuleInUse | None:
    """The best place for a step in the share treated, if the step there far exceeds the slope on either side."""
    if treatment.all() or not treatment.any():
        return None
    ordered, treated = np.sort(scores), np.sort(scores[treatment])
    n = len(ordered)
    splits = np.flatnonzero(np.diff(ordered)) + 1
    if len(splits) < 2 * FEWEST_SCORES - 1:
        return None
    counts = np.searchsorted(treated, ordered[splits])
    best = int(np.argmax((counts - splits * treatment.mean()) ** 2 / splits / (n - splits)))
    if min(best + 1, len(splits) - best) < FEWEST_SCORES:
        return None

    split = int(splits[best])
    size = max(FEWEST, min(int(BAND * n), split // 3, (n - split) // 3))
    edges = [split]
    for _ in range(2):
        edges.insert(0, int(np.searchsorted(ordered, ordered[max(edges[0] - size, 0)])))
        edges.append(int(np.searchsorted(ordered, ordered[min(edges[-1] + size, n) - 1], "right")))
    people = np.array([stop - start for start, stop in pairwise(edges)])
    if not people.all():
        return None
    shares = np.diff(np.searchsorted(treated, np.append(ordered, np.inf)[edges])) / people
    step = shares[2] - shares[1]
    beyond_slope = np.array([0.5, -1.5, 1.5, -0.5])
    smoothed = (shares * people + 0.5) / (people + 1)
    error = math.sqrt(beyond_slope**2 @ (smoothed * (1 - smoothed) / people))
    if np.sign(step) * (beyond_slope @ shares) < max(LEAST_JUMP, CLEAR * error, abs(step) / 2):
        return None
    threshold = _roundest(float(ordered[split - 1]), float(ordered[split]))
    return RuleInUse(name, threshold, "above" if step > 0 else "below", float(shares[1]), float(shares[2]))


def _roundest(low: float, high: float) -> float:
    """A number of few digits from `low` up to, but not including, `high`."""
    shorter = (float(f"{(low + high) / 2:.{digits}g}") for digits in range(1, 16))
    return low if low.is_integer() else next((each for each in shorter if low <= each < high), low)
