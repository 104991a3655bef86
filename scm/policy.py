"""Scores into decisions. What an SCM simulates, an audit certifies and `apply` deploys is one of these policies."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from numbers import Real
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from scm.errors import InputError, check_choice, check_share, did_you_mean
from scm.precision import as_floats, possible_doubles

__all__ = ["DeferralPolicy", "Policy", "SetPolicy", "TreatmentPolicy"]

PRECISIONS = ("float64", "float32")
NO_SCORE_RULES = ("usual", "treated", "untreated")
_EVERYONE = ("everyone", "everybody", "all")
_NOBODY = ("nobody", "no one", "no-one", "noone", "none")


def treats_everyone(word: object) -> bool | None:
    """True for any spelling of "everyone", False for any of "nobody", and None for anything else.

    >>> treats_everyone("All"), treats_everyone("no one"), treats_everyone("given")
    (True, False, None)
    """
    spelling = " ".join(word.casefold().split()) if isinstance(word, str) else None
    return spelling in _EVERYONE if spelling in (*_EVERYONE, *_NOBODY) else None


def exceeds(values: ArrayLike, threshold: float | np.ndarray) -> np.ndarray:
    """Which values are above the threshold. Every policy decides by this one comparison.

    The threshold is taken in the values' own precision, so that a float32 0.1 is not above 0.1.
    """
    array = np.asarray(values)
    precision = np.float32 if array.dtype == np.float32 else np.float64
    with np.errstate(over="ignore"):
        return array > np.asarray(threshold, precision)


def threshold_values(thresholds: ArrayLike) -> np.ndarray:
    """One threshold or many, as a flat array."""
    values = np.ravel(thresholds).astype(float)
    if np.isnan(values).any():
        raise InputError("A threshold is NaN.")
    return values


class Policy(ABC):
    """A frozen rule that turns scores into decisions. The same object is simulated, certified and deployed.

    Attributes:
        threshold: The value at which the decision changes. Each subclass says what it is compared with.

    Example:
        >>> from scm.policy import DeferralPolicy, TreatmentPolicy
        >>> for policy in (TreatmentPolicy(0.5), DeferralPolicy(0.5)):
        ...     print(policy.decide([0.2, 0.9]).tolist())
        [False, True]
        [True, False]
    """

    threshold: float

    @abstractmethod
    def decide(self, scores: ArrayLike) -> np.ndarray:
        """Apply the rule to some cases.

        Args:
            scores: A score for each case, or for a `SetPolicy` a row of class scores.

        Returns:
            Booleans with one row for each case: who is treated, which cases go to the person, or which labels are in
            each set.
        """


@dataclass(frozen=True)
class TreatmentPolicy(Policy):
    """Treats the people on one side of a threshold.

    Attributes:
        threshold: The cut-off, in the score's own units.
        treat: "above" treats those with score > threshold, and "below" those with score <= threshold.

    Example:
        >>> from scm.policy import TreatmentPolicy
        >>> TreatmentPolicy(60, treat="above").decide([55, 60, 72]).tolist()
        [False, False, True]
    """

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
        """The policy that treats about a given share of people. People with equal scores are never split.

        Args:
            scores: Each person's score.
            share: The share to treat, from 0 to 1.
            treat: The side that is treated, "above" or "below".
            weights: How much each person counts. None means equally.

        Returns:
            The policy whose share is nearest to `share`, and the smaller of two that are equally near.

        Example:
            >>> import numpy as np
            >>> from scm.policy import TreatmentPolicy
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


def defers(confidence: np.ndarray, threshold: float | np.ndarray) -> np.ndarray:
    """Which cases go to the person: those below the threshold, those with no confidence, and all at infinity."""
    unsure = exceeds(-confidence, -threshold)
    return np.asarray(unsure | np.isnan(confidence) | np.isposinf(threshold))


@dataclass(frozen=True)
class DeferralPolicy(Policy):
    """Lets a classifier answer where it is confident, and hands the other cases to a person.

    Attributes:
        threshold: The least confidence at which the classifier answers. An infinite one defers every case.
        precision: "float64" or "float32": that of the confidences on which the threshold was found. Ties fall as they
            did there.

    Example:
        >>> from scm.policy import DeferralPolicy
        >>> DeferralPolicy(0.8).decide([0.95, 0.8, 0.6, float("nan")]).tolist()
        [False, False, True, True]
    """

    threshold: float
    precision: str = "float64"

    def __post_init__(self) -> None:
        check_choice("precision", self.precision, PRECISIONS)

    def decide(self, scores: ArrayLike) -> np.ndarray:
        """Which cases go to the person, from the classifier's confidence. A case without one is deferred."""
        confidence = np.atleast_1d(as_floats(scores))
        if self.precision == "float32":
            confidence = confidence.astype(np.float32)
        elif confidence.dtype == np.float32:
            confidence, _ = possible_doubles(confidence)
        return defers(confidence, self.threshold).reshape(np.shape(scores))


class MakesSets(Protocol):
    """What a `SetPolicy` needs of its predictor."""

    def sets(self, scores: ArrayLike, threshold: float, *, seed: int = 0) -> np.ndarray: ...


@dataclass(frozen=True)
class SetPolicy(Policy):
    """Offers a person a set of labels for each case, from a set predictor at one threshold.

    Attributes:
        predictor: What makes the sets, such as a `scm.prediction_sets.SetPredictor`.
        threshold: The predictor's threshold, on the scale of its `sets` method.
        seed: Fixes the draws of a randomised predictor, and changes nothing for another.
        precision: "float64" or "float32": that of the scores on which the threshold was found. Ties fall as they did
            there.
        classes: The names of the classes, by which the columns of a data frame are matched. With None, columns go by
            position.

    Example:
        >>> from scm.policy import SetPolicy
        >>> from scm.prediction_sets import ScoreThreshold
        >>> SetPolicy(ScoreThreshold(), 0.8).decide([[0.6, 0.3, 0.1], [0.05, 0.9, 0.05]]).tolist()
        [[True, True, False], [False, True, False]]
    """

    predictor: MakesSets
    threshold: float
    seed: int = 0
    precision: str = "float64"
    classes: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        check_choice("precision", self.precision, PRECISIONS)

    def decide(self, scores: ArrayLike) -> np.ndarray:
        """Boolean (n, classes) masks of the labels in each set."""
        matrix = self._in_class_order(scores)
        if self.precision == "float32":
            return self._sets(matrix.astype(np.float32, copy=False))
        if matrix.dtype != np.float32:
            return self._sets(matrix)
        # Where single precision hides which side of the threshold a label was on, the label stays in the set.
        lowest, highest = possible_doubles(matrix)
        return np.asarray(self._sets(lowest) | self._sets(highest))

    def _sets(self, matrix: np.ndarray) -> np.ndarray:
        return self.predictor.sets(matrix, self.threshold, seed=self.seed)

    def _in_class_order(self, scores: ArrayLike) -> np.ndarray:
        matrix = as_floats(scores)
        if self.classes is None or matrix.ndim != 2:
            return matrix
        if matrix.shape[1] != len(self.classes):
            raise InputError(f"The scores have {matrix.shape[1]} columns; the policy has {len(self.classes)} classes.")
        columns = getattr(scores, "column_names", getattr(scores, "columns", None))
        if columns is None:
            return matrix
        places = {str(name): place for place, name in enumerate(columns)}
        for name in self.classes:
            if name not in places:
                raise InputError(f"The scores have no column for the class {name!r}. {did_you_mean(name, places)}")
        return matrix[:, [places[name] for name in self.classes]]
