"""A classifier's scores, checked: are they the probabilities that they are said to be?"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from scm.errors import InputError, check_choice
from scm.prediction_sets.predictors import score_matrix

SCORE_KINDS = ("probabilities", "percentages", "logits", "nonconformity")


def off_total(scores: np.ndarray, total: float = 1.0) -> np.ndarray:
    """Which rows miss `total` by more than the rounding of their cells explains."""
    miss = np.abs(scores @ np.ones(scores.shape[1], scores.dtype) / total - 1)
    tolerance = 2e-3
    if (miss > tolerance).any():
        for decimals in (4, 3, 2):
            scaled = scores[miss > 2e-3] * (10.0**decimals / total)
            if np.abs(scaled - scaled.round()).max() < 1e-3:
                tolerance = min(max(2e-3, scores.shape[1] * 0.5 * 10.0**-decimals), 0.25) + 1e-6
    return miss > tolerance


def conversion_hint(scores: np.ndarray) -> str:
    """The flag for scores that are not probabilities."""
    if scores.min() >= 0 and not off_total(scores, 100).any():
        return "These look like percentages: pass --scores-are percentages."
    return "For logits pass --scores-are logits; for nonconformity scores, --scores-are nonconformity."


def checked_scores(scores: ArrayLike, kind: str = "probabilities") -> np.ndarray:
    """Probabilities, from any `kind` of scores but nonconformity, which stays as it is."""
    check_choice("kind of scores", kind, SCORE_KINDS)
    matrix = score_matrix(scores)
    if kind == "nonconformity":
        return matrix
    if kind == "logits":
        from scipy.special import softmax

        return softmax(matrix, axis=1)
    matrix = matrix / 100 if kind == "percentages" else matrix
    bad = off_total(matrix) if matrix.min() >= 0 else (matrix < 0).any(axis=1)
    if bad.any():
        row = int(bad.argmax())
        raise InputError(
            f"Row {row} of the scores is not {kind}: as shares, its cells sum to {matrix[row].sum():.6g} and the "
            f"lowest is {matrix[row].min():.6g}. {conversion_hint(matrix)}"
        )
    return matrix
