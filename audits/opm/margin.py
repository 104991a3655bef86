"""The thresholds at which the mean outcome is at most a margin worse, certified all at once."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from audits.inference.certificates import CertifiedThresholds, passing_runs
from audits.opm.estimation.draw import TREAT_EVERYONE, Draw
from audits.opm.estimation.harm_search import Run, blocks_of, shows_harm, without_harm
from audits.opm.estimation.repeats import Repeats
from audits.opm.estimation.worsening import cuts_of, worsening_at
from audits.opm.learning.encoding import number_text
from scm.policy import TreatmentPolicy
from scm.report.numbers import share_text

SLIVER = 0.01
"""A run of thresholds that spans less than this share of people is of no use as a range."""


@dataclass(frozen=True, eq=False, repr=False)
class MarginCertificate(CertifiedThresholds):
    """With probability `level`, no threshold within `ranges` makes the mean outcome more than `margin` worse.

    One range is offered, in which no threshold's audit would find harm. It is the one that holds the audited threshold,
    or else the one that spans the most people. `threshold in certificate` says whether a threshold is certified.

    Attributes:
        margin: How much worse the mean outcome may be. For a rate, 0.02 is two points.
        level: The probability with which the limit holds at all thresholds at once.
        low: The lowest threshold of the range that is offered. None if there is no range.
        high: The highest threshold of that range. None if there is no range.
        ranges: The ends of each certified range. An audited threshold in a sliver stands alone, beside the wide one.
        thresholds: Every threshold that was tried, in rising order. The first is below all scores.
        shares: The share of people whom each of `thresholds` treats.
        worsening: The limit on how much worse the mean outcome is at each of `thresholds`.
        reason: Why there is no range, or that harm ruled out thresholds which keep the margin. Otherwise None.
        subject: What the guarantee calls the mean outcome.

    Example:
        In this simulated trial, treating everyone keeps a margin of five points, and the audited threshold does not.

        >>> from audits.opm import audit_opm
        >>> from scm.opm import OPMModel, simulate_trial
        >>> risks = {"p_x": [0.5, 0.5], "untreated": [0.8, 0.2], "treated": [0.8, 0.5]}
        >>> trial = simulate_trial(OPMModel(**risks, historic=1, threshold=0.6, good_outcome=1), 2_000)
        >>> columns = {"treatment": "treatment", "outcome": "outcome", "good_outcome": 1, "score": "score"}
        >>> policy = {"historic": "all", "treat": "above", "threshold": 0.6}
        >>> certificate = audit_opm(trial, **columns, **policy, margin=0.05).certificate
        >>> certificate.low in certificate, 0.6 in certificate
        (True, False)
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
        """What a verdict that rules out any worsening certifies.

        Args:
            threshold: The one threshold that the verdict is about.
            share: The share of people whom it treats.
            level: The level of the verdict's interval.

        Returns:
            A certificate with a margin of 0 that holds only this threshold.
        """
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
        worse = f"at most {number_text(self.margin)} worse" if self.margin else "no worse"
        where = ", at this one threshold" if len(self.thresholds) == 1 and not self._is_plain else ""
        sure = f"With probability {share_text(self.level)}"
        return f"{sure}, {self.subject} is {worse} than under the historic policy{where}."

    @property
    def _aim(self) -> str:
        return f"the outcome within {number_text(self.margin)}"

    @property
    def _is_plain(self) -> bool:
        return bool(self.thresholds[0] == TREAT_EVERYONE.threshold)

    def is_kept_at(self, threshold: float) -> bool:
        """Whether the margin is kept at a threshold, even if it is harmful and so not offered.

        Args:
            threshold: One of `thresholds`.

        Returns:
            True if the limit there is within the margin. It is False for a threshold that was not tried.
        """
        return bool((self.worsening[self.thresholds == threshold] <= self.margin).any())

    def refusal(self, threshold: float | None = None) -> str:
        """Why a threshold that is not certified may not be deployed, or why none may.

        Args:
            threshold: The one that was asked for. It is not needed if nothing is certified.

        Returns:
            The reason in plain words, with the range that is certified if there is one.
        """
        if self._is_plain:
            return f"Treating everyone is not certified to keep {self._aim}. {self.reason or ''}".rstrip()
        refusal = super().refusal(threshold)
        return f"{refusal} {self.reason}" if self and self.reason else refusal

    def to_dict(self) -> dict[str, object]:
        """The JSON keys `thresholds`, `ranges` and `reason`. Treating everyone has no thresholds to list."""
        return super().to_dict() | ({"thresholds": None, "ranges": []} if self._is_plain else {})

    def __repr__(self) -> str:
        return f"Treating everyone is certified. {self.guarantee}" if self and self._is_plain else super().__repr__()

    def withheld(self, reason: str) -> Self:
        """Withdraw every threshold, as when a check fails.

        Args:
            reason: Why, in a sentence or more.

        Returns:
            The certificate of the same margin with no threshold in it.
        """
        return replace(self, low=None, high=None, ranges=(), reason=reason)


def certify_margin(
    fits: Sequence[Repeats], margin: float, *, is_harmful: bool, harmful: Iterable[float] = ()
) -> MarginCertificate:
    """Try every distinct score of the first draw. A threshold must pass in each draw of the `fits`.

    `is_harmful` is the verdict on the audited threshold, and `harmful` are others that were found to be.
    """
    draws = [draw for each in fits for draw in each.draws]
    first = draws[0]
    thresholds = _thresholds(first)
    worsening = np.max([worsening_at(draw, thresholds) for draw in draws], axis=0)
    below = _shares_below(first, thresholds)
    lowest = replace(first, policy=replace(first.policy, threshold=float(thresholds[0])))
    shares = first.estimator.treated_share(lowest.new) + (below if first.policy.treat == "below" else -below)

    cuts = cuts_of(np.sort(first.scores.values), thresholds)
    audited = int(np.searchsorted(thresholds, first.policy.threshold))
    further = [other for each in fits for other in each.others]
    known = list(harmful)
    if is_harmful or any(map(shows_harm, further)):
        known.append(first.policy.threshold)
    passes = worsening <= margin
    allowed = passes & ~np.isin(cuts, cuts[np.searchsorted(thresholds, known)])
    choose = partial(_offered, audited=audited, below=below)
    draws += [draw for each in further for draw in each.draws]
    allowed = without_harm(draws, thresholds, allowed, cuts == cuts[audited], choose)

    ranges = [(float(thresholds[start]), float(thresholds[end])) for start, end in choose(allowed)]
    low, high = ranges[0] if ranges else (None, None)
    reason = _reason(passes, allowed, audited, is_plain=first.policy == TREAT_EVERYONE)
    shares = np.clip(shares, 0, 1)
    return MarginCertificate(
        margin, first.level, low, high, tuple(sorted(ranges)), thresholds, shares, worsening, reason
    )


def _offered(allowed: np.ndarray, audited: int, below: np.ndarray) -> list[Run]:
    """The one run to offer, and after it the audited threshold alone, if that is allowed but lies in a sliver."""
    runs = passing_runs(allowed)
    if not runs:
        return []
    people = {(start, end): below[end] - below[start] for start, end in runs}
    # Of runs that span equally many people, the highest is the widest.
    widest = max(reversed(runs), key=lambda run: round(people[run], 12))
    if not allowed[audited]:
        return [widest]
    own = next(run for run in runs if run[0] <= audited <= run[1])
    return [widest, (audited, audited)] if people[own] < SLIVER <= people[widest] else [own]


def _reason(passes: np.ndarray, allowed: np.ndarray, audited: int, *, is_plain: bool) -> str | None:
    """Why nothing `passes` the margin, or why some of what does is not `allowed`."""
    if not passes.any():
        where = "The" if is_plain else "At every threshold, the"
        return f"{where} data leave room for a worse outcome than that. A larger `margin` may do."
    if np.array_equal(passes, allowed):
        return None
    if is_plain:
        return "The margin is kept, but the audit finds harm, which no margin excuses."
    if not allowed.any():
        return "Some thresholds keep the margin, but auditing any of them would find harm or come close to it."
    reason = "Some thresholds that keep the margin are left out, as auditing them would find harm or come close to it."
    return f"{reason} The audited one is among them." if passes[audited] and not allowed[audited] else reason


def _thresholds(draw: Draw) -> np.ndarray:
    if draw.policy == TREAT_EVERYONE:
        return np.array([draw.policy.threshold])
    score = draw.scores.values
    lowest = TreatmentPolicy.for_share(score.min(keepdims=True), 0, "below").threshold
    return np.unique(np.concatenate([score.astype(float), [lowest, draw.policy.threshold]]))


def _shares_below(draw: Draw, thresholds: np.ndarray) -> np.ndarray:
    """The share of the people whose score does not exceed each threshold."""
    study = draw.estimator.study
    people = study.design.weighed(study.people * 1.0)
    running = np.cumsum(np.bincount(blocks_of(draw, thresholds), people, len(thresholds) + 1))
    return np.asarray(running[:-1] / running[-1])
