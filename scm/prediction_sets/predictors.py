"""Set predictors. Each gives every label the threshold at which it enters the set, so all sets nest."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from scm.errors import InputError


class SetPredictor(ABC):
    """A label is in the set when it ranks first (ties: the first column) or its nonconformity is <= the threshold."""

    @abstractmethod
    def nonconformity(self, scores: np.ndarray, u: np.ndarray) -> np.ndarray:
        """A new (n, classes) array, in the precision of `scores`. `u` is one uniform number an instance."""

    def span(self, n_classes: int) -> tuple[float, float]:
        """The thresholds that give the narrowest sets, and the full ones."""
        return 0.0, 1.0

    def top_label(self, scores: np.ndarray) -> np.ndarray:
        """The label that ranks first."""
        return scores.argmax(axis=1)

    def entry(self, scores: np.ndarray, u: np.ndarray) -> np.ndarray:
        """The threshold at which each label enters each set; minus infinity for the label that ranks first."""
        entry = self.nonconformity(scores, u)
        entry[np.arange(len(scores)), self.top_label(scores)] = -np.inf
        return entry

    def sets(self, scores: ArrayLike, threshold: float, *, seed: int = 0) -> np.ndarray:
        """Boolean (n, classes) masks. `seed` matters only to randomised predictors.

        >>> ScoreThreshold().sets([[0.7, 0.25, 0.05]], 0.8).tolist()
        [[True, True, False]]
        """
        matrix = score_matrix(scores)
        return self.entry(matrix, tie_breakers(len(matrix), seed)) <= np.float64(threshold)


@dataclass(frozen=True)
class ScoreThreshold(SetPredictor):
    """Eq. 1 of Straitouri et al. (2024): every label with `1 - score <= threshold`."""

    def nonconformity(self, scores: np.ndarray, u: np.ndarray) -> np.ndarray:
        return 1 - scores


@dataclass(frozen=True)
class TopK(SetPredictor):
    """The `threshold` labels that rank highest."""

    def span(self, n_classes: int) -> tuple[float, float]:
        return 1.0, float(n_classes)

    def nonconformity(self, scores: np.ndarray, u: np.ndarray) -> np.ndarray:
        return _ranks(scores)


@dataclass(frozen=True)
class APS(SetPredictor):
    """Adaptive sets: the scores summed down to the label, less `u` times its own if `randomised`."""

    randomised: bool = False

    def nonconformity(self, scores: np.ndarray, u: np.ndarray) -> np.ndarray:
        order = np.argsort(-scores, axis=1, kind="stable")
        ranked = np.take_along_axis(scores, order, axis=1)
        mass = ranked.cumsum(axis=1) - (u[:, None] * ranked if self.randomised else 0)
        result = np.empty_like(scores)
        np.put_along_axis(result, order, np.minimum(mass, 1), axis=1)
        return result


@dataclass(frozen=True)
class SAPS(SetPredictor):
    """Sorted adaptive sets (Eq. 28): the top score plus `(rank - 2 + u) * weight`, with one `u` an instance."""

    weight: float

    def __post_init__(self) -> None:
        if not 0 < self.weight < math.inf:
            raise InputError(f"The weight of SAPS must be a positive number, not {self.weight!r}.")

    def span(self, n_classes: int) -> tuple[float, float]:
        return 0.0, 1 + (n_classes - 1) * self.weight

    def nonconformity(self, scores: np.ndarray, u: np.ndarray) -> np.ndarray:
        steps = (_ranks(scores) - 2 + u[:, None]) * self.weight
        return (scores.max(axis=1, keepdims=True) + steps).astype(scores.dtype)


@dataclass(frozen=True)
class Nonconformity(SetPredictor):
    """The scores are the user's own nonconformity scores: any real numbers, lowest for the likeliest label."""

    def span(self, n_classes: int) -> tuple[float, float]:
        return -math.inf, math.inf

    def top_label(self, scores: np.ndarray) -> np.ndarray:
        return scores.argmin(axis=1)

    def nonconformity(self, scores: np.ndarray, u: np.ndarray) -> np.ndarray:
        return scores.copy()


def score_matrix(scores: ArrayLike) -> np.ndarray:
    """Finite scores with a row an instance and a column a class. float32 stays float32."""
    try:
        matrix = np.asarray(scores)
        matrix = matrix if matrix.dtype == np.float32 else matrix.astype(float, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"Scores must be numbers: {error}") from error
    if matrix.ndim != 2 or matrix.shape[0] < 1 or matrix.shape[1] < 2:
        raise InputError(
            f"Scores need a row an instance and a column for each of 2 or more classes, not {matrix.shape}."
        )
    if not np.isfinite(matrix).all():
        row, column = np.argwhere(~np.isfinite(matrix))[0]
        raise InputError(f"The score in row {row}, column {column} is {matrix[row, column]}. Scores must be finite.")
    return matrix


def tie_breakers(n: int, seed: int) -> np.ndarray:
    """The `u` of `n` instances."""
    return np.random.default_rng(seed).random(n)


def _ranks(scores: np.ndarray) -> np.ndarray:
    ranks = np.empty_like(scores)
    np.put_along_axis(ranks, np.argsort(-scores, axis=1, kind="stable"), np.arange(1, scores.shape[1] + 1), axis=1)
    return ranks
