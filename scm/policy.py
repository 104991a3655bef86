"""Scores into decisions. What an SCM simulates, an audit certifies and `apply` deploys is one of these policies."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from numbers import Real
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from scm.errors import InputError, check_choice, check_share


def exceeds(values: ArrayLike, threshold: float | np.ndarray) -> np.ndarray:
    """Which values are above the threshold. Every policy decides by this one comparison.

    The threshold is taken in the values' own precision, so that a float32 0.1 is not above 0.1.
    """
    array = np.asarray(values)
    precision = np.float32 if array.dtype == np.float32 else np.float64
    with np.errstate(over="ignore"):
        return array > np.asarray(threshold, precision)


class Policy(ABC):
    """A frozen rule with a `threshold`."""

    threshold: float

    @abstractmethod
    def decide(self, scores: ArrayLike) -> np.ndarray:
        """The decisions for these scores, as booleans with one row per case."""


@dataclass(frozen=True)
class TreatmentPolicy(Policy):
    """`treat="above"` treats those with score > threshold, and "below" those with score <= threshold."""

    threshold: float
    treat: str = "above"

    def __post_init__(self) -> None:
        check_choice("treat", self.treat, ("above", "below"))

    def decide(self, scores: ArrayLike) -> np.ndarray:
        """Who is treated."""
        above = exceeds(scores, self.threshold)
        return above if self.treat == "above" else ~above

    @classmethod
    def for_share(
        cls, scores: np.ndarray, share: float, treat: str, weights: np.ndarray | None = None
    ) -> TreatmentPolicy:
        """The policy that treats the share nearest to `share`, the smaller of two equally near. Ties are never split.

        >>> TreatmentPolicy.for_share(np.array([1.0, 2.0, 3.0, 4.0]), 0.75, "below")
        TreatmentPolicy(threshold=3.0, treat='below')
        """
        levels, codes = np.unique(scores, return_inverse=True)
        at_or_below = np.concatenate([[0], np.cumsum(np.bincount(codes, weights))])
        treated = at_or_below / at_or_below[-1]
        if treat == "above":
            treated = 1 - treated
        miss = np.abs(treated - share)
        is_nearest = miss <= miss.min() + 1e-12
        best = int(np.argmin(np.where(is_nearest, treated, np.inf)))
        if best:
            return cls(float(levels[best - 1]), treat)
        lowest = float(levels[0])
        return cls(lowest - max(abs(lowest), 1.0) * 1e-6, treat)


def check_treatment_rule(treat: str, threshold: object, share: object) -> None:
    """Refuse anything but a side and exactly one of a threshold and a share."""
    check_choice("treat", treat, ("above", "below"))
    if (threshold is None) == (share is None):
        raise InputError("Give exactly one of `threshold` and `share`, the share of people to treat.")
    if share is not None:
        check_share("share", share)
    elif not isinstance(threshold, Real) or not math.isfinite(threshold):
        raise InputError(f"`threshold` must be a finite number, not {threshold!r}.")


@dataclass(frozen=True)
class DeferralPolicy(Policy):
    """The classifier answers when its confidence is at least the threshold. An infinite threshold defers every case."""

    threshold: float

    def decide(self, scores: ArrayLike) -> np.ndarray:
        """Which cases go to the person, from the classifier's confidence. A case without one is deferred."""
        confidence = np.asarray(scores)
        if confidence.dtype.kind != "f":
            confidence = confidence.astype(float)
        unsure = exceeds(-confidence, -self.threshold)
        return np.asarray(unsure | np.isnan(confidence) | (self.threshold == math.inf))


class MakesSets(Protocol):
    """What a `SetPolicy` needs of its predictor."""

    def sets(self, scores: ArrayLike, threshold: float, *, seed: int = 0) -> np.ndarray: ...


@dataclass(frozen=True)
class SetPolicy(Policy):
    """A set predictor at one threshold. `seed` matters only to a randomised predictor."""

    predictor: MakesSets
    threshold: float
    seed: int = 0

    def decide(self, scores: ArrayLike) -> np.ndarray:
        """Boolean (n, classes) masks of the labels in each set."""
        return self.predictor.sets(scores, self.threshold, seed=self.seed)
