"""The thresholds at which the mean outcome is at most a margin worse, certified all at once."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from audits.inference.certificates import CertifiedThresholds, main_range, passing_runs
from audits.inference.means import shared_level
from audits.opm.estimation.contrasts import Total
from audits.opm.estimation.estimator import WEAK_OVERLAP
from audits.opm.estimation.repeats import Draw
from audits.opm.estimation.running_bound import jump_of, upper_limits
from scm.opm.metrics import CALIBRATION_BANDS, score_bands
from scm.policy import TreatmentPolicy
from scm.report.numbers import share_text

ROWS_PER_BAND = 100


@dataclass(frozen=True, eq=False, repr=False)
class MarginCertificate(CertifiedThresholds):
    """With probability `level`, no threshold within `ranges` makes the mean outcome more than `margin` worse.

    `low` and `high` end the range that holds the audited threshold, or else the range that spans the most people.
    With no range they are None, and `reason` says why. `worsening` is the limit on how much worse the outcome is at
    each of `thresholds`, which treat `shares` of people. `subject` is what the guarantee calls the mean outcome.
    """

    margin: float
    level: float
    low: float | None
    high: float | None
    ranges: tuple[tuple[float, float], ...]
    thresholds: np.ndarray
    shares: np.ndarray
    worsening: np.ndarray
    reason: str | None = None
    subject: str = "the mean outcome over everyone"

    @classmethod
    def of_verdict(cls, threshold: float, share: float, level: float) -> MarginCertificate:
        """What a verdict that rules out any worsening certifies: its one `threshold`, which treats this `share`."""
        ranges = ((threshold, threshold),)
        return cls(0.0, level, threshold, threshold, ranges, np.array([threshold]), np.array([share]), np.zeros(1))

    @property
    def confidence(self) -> float:
        """The `level`, under the name that every certificate has for it."""
        return self.level

    @property
    def limit(self) -> dict[str, float]:
        """The limit on how much worse the outcome is, as `margin`."""
        return {"margin": self.margin}

    @property
    def guarantee(self) -> str:
        """What the certificate promises, in plain words."""
        worse = f"at most {self.margin:g} worse" if self.margin else "no worse"
        where = ", at this one threshold" if len(self.thresholds) == 1 else ""
        sure = f"With probability {share_text(self.level)}"
        return f"{sure}, {self.subject} is {worse} than under the historic policy{where}."

    @property
    def _aim(self) -> str:
        return f"the outcome within {self.margin:g}"

    def withheld(self, reason: str) -> Self:
        """The certificate of the same margin with no threshold in it, for this `reason`."""
        return replace(self, low=None, high=None, ranges=(), reason=reason)


def certify_margin(draws: Sequence[Draw], margin: float) -> MarginCertificate:
    """Try every distinct score of the first draw. A threshold must pass in each draw, and for each outcome."""
    policy = draws[0].policy
    level = draws[0].level
    score = np.sort(draws[0].scores.values)
    lowest = TreatmentPolicy.for_share(score, 0, "below").threshold
    thresholds = np.unique(np.concatenate([score.astype(float), [lowest, policy.threshold]]))
    worsening = np.max([_of_every_outcome(draw, thresholds) for draw in draws], axis=0)
    below = _cuts(score, thresholds) / len(score)
    shares = below if policy.treat == "below" else 1 - below
    runs = passing_runs(worsening <= margin)
    if not runs:
        reason = "At every threshold, the data leave room for a worse outcome than that. A larger `margin` may do."
        return MarginCertificate(margin, level, None, None, (), thresholds, shares, worsening, reason)
    ranges = tuple((float(thresholds[start]), float(thresholds[end])) for start, end in runs)
    people = [below[end] - below[start] for start, end in runs]
    # Of ranges that span equally many people, the highest is the main one.
    low, high = main_range(ranges[::-1], policy.threshold, people[::-1])
    return MarginCertificate(margin, level, low, high, ranges, thresholds, shares, worsening)


def _cuts(ordered: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """How many of the sorted scores do not exceed each threshold, which is taken in the scores' own precision."""
    return np.searchsorted(ordered, thresholds.astype(ordered.dtype), side="right")


def _of_every_outcome(draw: Draw, thresholds: np.ndarray) -> np.ndarray:
    """Events that add up may not just trade places: unless their sum improves, competing ones keep the margin too."""
    if draw.second is None:
        return _worsening(draw, thresholds, draw.level)
    level = shared_level(draw.level, 2 + draw.aim.add_up)
    limits = [_worsening(each, thresholds, level) for each in (draw, draw.second)]
    if draw.aim.add_up:
        competing = replace(draw.second, estimator=draw.estimator.of_competing(with_event=False))
        limits.append(np.where(limits[1] < 0, -np.inf, _worsening(competing, thresholds, level)))
    return np.asarray(np.max(limits, axis=0))


def _worsening(draw: Draw, thresholds: np.ndarray, level: float) -> np.ndarray:
    """Where overlap is weak, the limit is the most that those who change could lose."""
    estimator = draw.estimator
    scores = draw.scores
    study = estimator.study
    order = np.argsort(scores.values, kind="stable")
    cuts = _cuts(scores.values[order], thresholds)
    smaller_arm = int(min(study.treatment.sum(), (~study.treatment).sum()))
    bands = score_bands(scores.values, min(max(smaller_arm // ROWS_PER_BAND, 1), CALIBRATION_BANDS))
    if study.clusters is not None:
        bands = np.zeros(len(study), int)
    low_arm = np.full(len(study), draw.policy.treat == "below")
    totals = []
    for arm in (low_arm, ~low_arm):
        total = Total(np.zeros(len(study)))
        for band in range(bands.max() + 1):
            total += estimator.compare(arm, bands == band).total
        totals.append(-total if draw.aim.good_outcome else total)
    limits = upper_limits(totals[0], totals[1], order, cuts, study.design, level, jump_of(estimator), study.people)

    def counts(below: np.ndarray, above: np.ndarray) -> np.ndarray:
        running = np.concatenate([[0], np.cumsum(below[order].astype(int) - above[order])])
        return np.asarray(np.count_nonzero(above) + running[cuts])

    changed = counts(low_arm != study.usual, low_arm == study.usual)
    weak = counts(estimator.weakly_supported(low_arm), estimator.weakly_supported(~low_arm))
    worst = changed / len(study) * (study.outcome.span[1] - study.outcome.span[0])
    return np.asarray(np.where((changed > 0) & (weak <= WEAK_OVERLAP * changed), limits + draw.aim.doubt, worst))
