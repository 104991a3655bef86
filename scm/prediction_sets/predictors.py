"""Set predictors. Each gives every label the threshold at which it enters the set, so all sets nest."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from scm.errors import InputError
from scm.mechanisms.hashing import scramble
from scm.policy import exceeds
from scm.precision import as_floats, restored


class SetPredictor(ABC):
    """A rule that makes nested sets of labels from a classifier's scores.

    A label is in the set when it ranks first, or when its nonconformity is at most the threshold. Of labels that tie
    for first, the first column wins. A predictor of your own overrides `nonconformity`, and may override `span` and
    `top_label`.

    Example:
        >>> from scm.prediction_sets import SetPredictor
        >>> class NearTheTop(SetPredictor):
        ...     def nonconformity(self, scores, u):
        ...         return scores.max(axis=1, keepdims=True) - scores
        >>> NearTheTop().sets([[0.5, 0.4, 0.1]], 0.2).tolist()
        [[True, True, False]]
    """

    worst_score: ClassVar[float | None] = None
    """An infinite score that is allowed, and rules its label out."""

    @abstractmethod
    def nonconformity(self, scores: np.ndarray, u: np.ndarray) -> np.ndarray:
        """How badly each label fits its case. A row's values must not depend on other rows.

        Args:
            scores: One row per case and one column per class.
            u: One uniform number from 0 to 1 per case, for a randomised predictor.

        Returns:
            A new array of the shape and the precision of `scores`.
        """

    def span(self, n_classes: int) -> tuple[float, float]:
        """The range of thresholds that an audit searches.

        Args:
            n_classes: How many labels there are.

        Returns:
            The threshold that gives the narrowest sets, and the one that gives the full ones.
        """
        return 0.0, 1.0

    def top_label(self, scores: np.ndarray) -> np.ndarray:
        """The label that ranks first, which every set holds.

        Args:
            scores: One row per case and one column per class.

        Returns:
            A column number for each case.
        """
        return np.asarray(scores.argmax(axis=1))

    def entry(self, scores: np.ndarray, u: np.ndarray) -> np.ndarray:
        """The threshold at which each label enters each set.

        Args:
            scores: One row per case and one column per class.
            u: One uniform number from 0 to 1 per case.

        Returns:
            The nonconformity in double precision, with minus infinity for the label that ranks first.
        """
        entry = np.asarray(self.nonconformity(scores, u), float)
        if np.may_share_memory(entry, scores):
            entry = entry.copy()
        if scores.dtype == np.float32:
            doubles, known = restored(scores)
            if known.any():
                entry[known] = self.nonconformity(doubles[known], u[known])
        entry[np.arange(len(scores)), self.top_label(scores)] = -np.inf
        return entry

    def entry_at_seed(self, scores: np.ndarray, seed: int) -> np.ndarray:
        """`entry`, with each row's `u` drawn from the seed and that row's scores, so that no other row matters.

        Args:
            scores: One row per case and one column per class.
            seed: It matters only to a randomised predictor.

        Returns:
            The threshold at which each label enters each set.
        """
        if type(self) in (ScoreThreshold, TopK, Nonconformity) or self == APS():
            return self.entry(scores, np.zeros(len(scores)))
        return self.entry(scores, _draws(scores, seed))

    def sets(self, scores: ArrayLike, threshold: float, *, seed: int = 0) -> np.ndarray:
        """The sets at one threshold.

        Args:
            scores: One row per case and one column per class.
            threshold: The most nonconformity that a label in the set may have.
            seed: It matters only to a randomised predictor.

        Returns:
            Boolean masks of the shape of `scores`, true for the labels in each set.
        """
        if math.isnan(threshold):
            raise InputError("The threshold is NaN.")
        matrix = score_matrix(scores, allowed=self.worst_score)
        return sets_at(self.entry_at_seed(matrix, seed), threshold)


@dataclass(frozen=True)
class ScoreThreshold(SetPredictor):
    """Every label with `1 - score <= threshold`, as in Eq. 1 of Straitouri et al. (2024).

    Example:
        >>> from scm.prediction_sets import ScoreThreshold
        >>> ScoreThreshold().sets([[0.7, 0.25, 0.05]], 0.8).tolist()  # The cut-off on a score is 0.2.
        [[True, True, False]]
    """

    def nonconformity(self, scores: np.ndarray, u: np.ndarray) -> np.ndarray:
        return np.asarray(1 - scores)


@dataclass(frozen=True)
class TopK(SetPredictor):
    """The labels that rank highest, as many as the threshold says.

    Example:
        >>> from scm.prediction_sets import TopK
        >>> TopK().sets([[0.1, 0.6, 0.3]], 2).tolist()
        [[False, True, True]]
    """

    def span(self, n_classes: int) -> tuple[float, float]:
        return 1.0, float(n_classes)

    def nonconformity(self, scores: np.ndarray, u: np.ndarray) -> np.ndarray:
        return _ranks(scores)


@dataclass(frozen=True)
class APS(SetPredictor):
    """Adaptive sets: a label's nonconformity is the sum of the scores from the top down to its own.

    Attributes:
        randomised: Whether to count only a random part of the label's own score, by taking off `u` times that score.

    Example:
        >>> from scm.prediction_sets import APS
        >>> APS().sets([[0.5, 0.3, 0.2], [0.8, 0.15, 0.05]], 0.9).tolist()
        [[True, True, False], [True, False, False]]
    """

    randomised: bool = False

    def nonconformity(self, scores: np.ndarray, u: np.ndarray) -> np.ndarray:
        order = np.argsort(-scores, axis=1, kind="stable")
        ranked = np.take_along_axis(scores, order, axis=1)
        mass = ranked.cumsum(axis=1)
        if self.randomised:
            mass = mass - u[:, None] * ranked
        result = np.empty_like(scores)
        np.put_along_axis(result, order, np.minimum(mass, 1), axis=1)
        return result


@dataclass(frozen=True)
class SAPS(SetPredictor):
    """Sorted adaptive sets (Eq. 28): nonconformity is the top score plus `(rank - 2 + u) * weight`.

    `u` is one uniform number per case. `audits.prediction_sets.tune_saps` chooses a weight from data.

    Attributes:
        weight: What each step down the ranking adds. It is a positive number.

    Example:
        >>> from scm.prediction_sets import SAPS
        >>> SAPS(0.1).sets([[0.5, 0.3, 0.2], [0.9, 0.06, 0.04]], 0.8).tolist()
        [[True, True, True], [True, False, False]]
    """

    weight: float

    def __post_init__(self) -> None:
        if not 0 < self.weight < math.inf:
            raise InputError(f"The weight of SAPS must be a positive number, not {self.weight!r}.")

    def span(self, n_classes: int) -> tuple[float, float]:
        return 0.0, 1 + (n_classes - 1) * self.weight

    def nonconformity(self, scores: np.ndarray, u: np.ndarray) -> np.ndarray:
        steps = (_ranks(scores) - 2 + u[:, None]) * self.weight
        return np.asarray(scores.max(axis=1, keepdims=True) + steps, scores.dtype)


@dataclass(frozen=True)
class Nonconformity(SetPredictor):
    """The scores are the user's own nonconformity scores: any real numbers, lowest for the likeliest label.

    Example:
        >>> from scm.prediction_sets import Nonconformity
        >>> Nonconformity().sets([[2.3, 0.4, 1.2]], 1.5).tolist()
        [[False, True, True]]
    """

    worst_score: ClassVar[float | None] = math.inf

    def span(self, n_classes: int) -> tuple[float, float]:
        return -math.inf, math.inf

    def top_label(self, scores: np.ndarray) -> np.ndarray:
        return np.asarray(scores.argmin(axis=1))

    def nonconformity(self, scores: np.ndarray, u: np.ndarray) -> np.ndarray:
        return scores.copy()


def sets_at(entry: np.ndarray, threshold: float | np.ndarray) -> np.ndarray:
    """The labels that have entered their sets, at one threshold or at one for each case."""
    return ~exceeds(entry, np.reshape(threshold, (-1, 1)))


def check_predictor(predictor: object) -> None:
    """Refuse a predictor whose deployed sets need not be the ones that its nonconformity describes."""
    if not isinstance(predictor, SetPredictor):
        raise InputError(f"`predictor` must be a SetPredictor, such as APS(), not {predictor!r}.")
    if getattr(predictor.sets, "__func__", None) is not SetPredictor.sets:
        raise InputError(
            f"{type(predictor).__name__} overrides sets(), so the sets that it deploys are not those that would be "
            "simulated or certified. Override nonconformity() instead, or judge its sets with evaluate_sets()."
        )


def score_matrix(scores: ArrayLike, *, allowed: float | None = None) -> np.ndarray:
    """Scores with one row per case and one column per class, each finite or `allowed`. float32 stays float32."""
    matrix = as_floats(scores)
    if matrix.ndim != 2 or matrix.shape[0] < 1 or matrix.shape[1] < 2:
        raise InputError(
            f"Scores need one row per case and one column for each of 2 or more classes, not the shape {matrix.shape}."
        )
    finite = np.isfinite(matrix)
    if finite.all():
        return matrix
    bad = ~finite
    if allowed is not None:
        bad &= (matrix != allowed) | bad.all(axis=1, keepdims=True)
    if bad.any():
        row, column = np.argwhere(bad)[0]
        raise InputError(f"The score in row {row}, column {column} is {matrix[row, column]}. It must be finite.")
    return matrix


def score_keys(scores: np.ndarray) -> np.ndarray:
    """A hash of each score that is the same in single and in double precision."""
    with np.errstate(over="ignore"):
        singles = scores.astype(np.float32) + np.float32(0)  # Adding zero makes the two zeros one.
    return scramble(singles.view(np.uint32).astype(np.uint64))


def _draws(scores: np.ndarray, seed: int) -> np.ndarray:
    """One uniform number per row, whatever the order of rows and of columns."""
    salt = np.random.SeedSequence(seed).generate_state(1, np.uint64)
    keys = score_keys(scores).sum(axis=1, dtype=np.uint64)
    return np.asarray((scramble(scramble(keys) + salt) >> np.uint64(11)) / 2**53)


def _ranks(scores: np.ndarray) -> np.ndarray:
    order = np.argsort(-scores, axis=1, kind="stable")
    ranks = np.empty_like(scores)
    np.put_along_axis(ranks, order, np.arange(1, scores.shape[1] + 1), axis=1)
    return ranks
