"""Certificates: the thresholds for which a promise holds, and the choice of the best among them."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from scm.errors import Advised
from scm.moved import keep_former_names
from scm.report.numbers import share_text, threshold_range, typed

Range = tuple[float, float]
Merit = Callable[[np.ndarray], np.ndarray]
"""How good each of some candidates is. More is better."""

_TIE = 1e-12
"""Accuracies that differ by less are equal but for rounding."""
_PLACES_AT_ONCE = 2**17
_RANGES_LISTED = 4


class CertifiedThresholds(ABC):
    """The closed `ranges` of thresholds for which a promise holds. `low` and `high` end the main one.

    A subclass says what is limited: harm for `Certificate`, and a mean outcome for `MarginCertificate`.
    """

    if TYPE_CHECKING:
        # Each is a field in one subclass or in both, and a real property would stand in a field's way.
        @property
        def low(self) -> float | None: ...
        @property
        def high(self) -> float | None: ...
        @property
        def ranges(self) -> tuple[Range, ...]: ...
        @property
        def confidence(self) -> float | None: ...
        @property
        def reason(self) -> str | None: ...

    @property
    @abstractmethod
    def limit(self) -> dict[str, float]:
        """The limit under its own name, `alpha` or `margin`."""

    @property
    @abstractmethod
    def guarantee(self) -> str:
        """What the certificate promises, in plain words."""

    @property
    @abstractmethod
    def _aim(self) -> str:
        """The limit, to follow the words "certified to keep"."""

    @abstractmethod
    def withheld(self, reason: str) -> Self:
        """The same limit with no threshold certified, as when a check has failed.

        Args:
            reason: Why, in whole sentences.

        Returns:
            An empty certificate with that reason.
        """

    def __bool__(self) -> bool:
        return self.low is not None

    def __contains__(self, threshold: float) -> bool:
        return any(low <= float(threshold) <= high for low, high in self.ranges)

    def covers(self, thresholds: np.ndarray) -> np.ndarray:
        """Which of many thresholds are certified.

        Args:
            thresholds: A NumPy array of any shape.

        Returns:
            A boolean for each of them.
        """
        certified = np.zeros(np.shape(thresholds), bool)
        for low, high in self.ranges:
            certified |= (low <= thresholds) & (thresholds <= high)
        return certified

    def range_text(self, holding: float | str | None = None) -> str:
        """The certified ranges with their ends rounded inwards, so that either, typed back in, is certified.

        Args:
            holding: A certified threshold that no end is rounded past.

        Returns:
            Up to four ranges in words, or "none".
        """
        if not self:
            return "none"
        texts = []
        for low, high in self.ranges:
            ends = [float(each) for each in threshold_range(low, high).split(" to ")]
            if holding is not None and low <= float(holding) <= high:
                ends.append(float(holding))
            texts.append(" to ".join(dict.fromkeys([typed(min(ends)), typed(max(ends))])))
        if len(texts) > _RANGES_LISTED:
            texts = [*texts[:3], f"{len(texts) - 3} more ranges"]
        return " and ".join(texts)

    def refusal(self, threshold: float | None = None) -> str:
        """Why a threshold may not be deployed.

        Args:
            threshold: One that is not certified. It is not needed if none is.

        Returns:
            A message that gives the main certified range, or the reason why there is none.
        """
        if self.low is None or self.high is None:
            return f"No threshold is certified to keep {self._aim}. {self.reason or ''}".rstrip()
        asked = "This threshold" if threshold is None else f"The threshold {typed(threshold)}"
        return (
            f"{asked} is not certified to keep {self._aim}. Those from {typed(self.low)} to "
            f"{typed(self.high)} are: audit one of them with `threshold`."
        )

    def to_dict(self) -> dict[str, object]:
        """The JSON keys `thresholds`, `ranges` and `reason`."""
        return {
            "thresholds": {"low": self.low, "high": self.high} if self else None,
            "ranges": [{"low": low, "high": high} for low, high in self.ranges],
            "reason": self.reason,
        }

    def __repr__(self) -> str:
        if not self:
            return self.refusal()
        return f"Certified thresholds: {self.range_text()}. {self.guarantee}"


@dataclass(frozen=True, repr=False)
class Certificate(CertifiedThresholds):
    """The thresholds that an audit shows to keep harm within a limit. It is false if there are none.

    `threshold in certificate` says whether one is certified.

    Attributes:
        low: The lowest threshold of the main certified range. None if there is no such range.
        high: The highest threshold of that range. None if `low` is.
        alpha: The limit on harm, as a share of cases.
        confidence: The probability with which the limit holds for this sample. None means that it holds on average over
            samples.
        n: How many cases calibrated.
        reason: Why nothing is certified. None if something is.
        instances_needed: If there were too few cases to certify anything, the fewest that could do.
        others: Further certified ranges, where what is certified is not one interval. The threshold of full sets may
            stand here alone, since it needs no data.

    Example:
        >>> from audits import Certificate
        >>> certificate = Certificate(low=0.9, high=1.0, alpha=0.05, confidence=0.9, n=500)
        >>> 0.95 in certificate, certificate.range_text()
        (True, '0.9 to 1')
        >>> certificate.guarantee
        'With probability 90%, no certified threshold has harm above 5%.'
    """

    low: float | None
    high: float | None
    alpha: float
    confidence: float | None
    n: int
    reason: str | None = None
    instances_needed: int | None = None
    others: tuple[Range, ...] = ()

    @property
    def ranges(self) -> tuple[Range, ...]:
        """Every certified range, from the lowest to the highest."""
        if self.low is None or self.high is None:
            return self.others
        return tuple(sorted([(self.low, self.high), *self.others]))

    @property
    def limit(self) -> dict[str, float]:
        """The limit on harm, as `alpha`."""
        return {"alpha": self.alpha}

    @property
    def guarantee(self) -> str:
        """What the certificate promises, in plain words."""
        limit = share_text(self.alpha)
        if self.confidence is None:
            return Advised(
                f"Harm is at most {limit} on average over calibration sets, which are samples like this one. For "
                "this sample it may be higher, and often is.",
                "Set a `confidence` for a promise about this sample.",
            )
        return f"With probability {share_text(self.confidence)}, no certified threshold has harm above {limit}."

    @property
    def limit_text(self) -> str:
        """The limit on harm and how sure it is, to follow the word "harm" in a headline."""
        sureness = "on average over samples like this one"
        if self.confidence is not None:
            sureness = f"with {share_text(self.confidence)} confidence"
        return f"at most {share_text(self.alpha)} of cases, {sureness}"

    @property
    def _aim(self) -> str:
        return f"harm at most {share_text(self.alpha)}"

    def with_ranges(self, ranges: Sequence[Range], around: float | None = None) -> Certificate:
        """The same promise for other thresholds.

        Args:
            ranges: The low and high end of each certified range. There must be at least one.
            around: A threshold whose range becomes the main one. If it is None or in no range, the widest does.

        Returns:
            A certificate whose `low` and `high` end the main range, with the rest in `others`.
        """
        main = main_range(ranges, around, [high - low for low, high in ranges])
        others = tuple(each for each in ranges if each != main)
        return replace(self, low=main[0], high=main[1], others=others, reason=None, instances_needed=None)

    def upwards(self) -> Certificate:
        """With every threshold above `high` too, for a policy that from there on leaves every case to the person."""
        return replace(self, high=math.inf) if self else self

    def withheld(self, reason: str) -> Self:
        """The same limit with no threshold certified, as when a check has failed.

        Args:
            reason: Why, in whole sentences.

        Returns:
            An empty certificate with that reason.
        """
        return replace(self, low=None, high=None, others=(), reason=reason, instances_needed=None)

    def to_dict(self) -> dict[str, object]:
        """The JSON keys `thresholds`, `ranges`, `reason` and `instances_needed`."""
        return super().to_dict() | {"instances_needed": self.instances_needed}


def passing_runs(passes: np.ndarray) -> list[tuple[int, int]]:
    """The first and the last position of each unbroken run of true values."""
    edges = np.flatnonzero(np.diff(passes, prepend=False, append=False))
    return [(int(start), int(stop) - 1) for start, stop in edges.reshape(-1, 2)]


def main_range(ranges: Sequence[Range], around: float | None, widths: Sequence[float]) -> Range:
    """The range that holds `around`, or else the first of those with the largest of the `widths`."""
    holds = np.array([around is not None and low <= around <= high for low, high in ranges])
    return ranges[int(best_of(np.arange(len(ranges)), holds.take, np.array(widths).take)[0])]


def best_of(candidates: np.ndarray, *merits: Merit, tie: float = 0.0) -> np.ndarray:
    """The candidates with the most of the first merit, to within `tie`; of those, the best by the next; and so on."""
    for merit in merits:
        values = np.asarray(merit(candidates), float)
        candidates = candidates[values >= values.max(initial=-np.inf) - tie]
    return candidates


def most_accurate(certificate: CertifiedThresholds, places: np.ndarray, accuracy: Merit, then: Merit) -> float | None:
    """The certified threshold with the best `accuracy`, which changes only at `places`. None if none is certified.

    Among equals it is the best by `then`, and after that the lowest.
    """
    if not certificate:
        return None
    candidates = [np.array([low for low, _ in certificate.ranges])]
    for part in np.array_split(places, len(places) // _PLACES_AT_ONCE + 1):
        candidates.append(best_of(part[certificate.covers(part)], accuracy, tie=_TIE))
    equals = best_of(np.concatenate(candidates), accuracy, tie=_TIE)
    return float(best_of(equals, then).min())


keep_former_names(__name__)
