"""A classifier's scores, checked: are they the probabilities that they are said to be?"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from scm.errors import InputError, check_choice
from scm.precision import restored
from scm.prediction_sets.predictors import score_matrix

SCORE_KINDS = ("probabilities", "percentages", "logits", "log-probabilities", "nonconformity")
MISSING_LABELS = (
    "Fill it in. Remove such rows only if chance alone decided which cases got a label. If labels were looked up after "
    "one kind of answer or score, the remaining cases can hide harm: get the labels of a random sample of all cases."
)

_RULED_OUT = {"logits": -np.inf, "log-probabilities": -np.inf, "nonconformity": np.inf}
"""The score of a label that has no chance at all."""
_TOLERANCE = 2e-3


def off_total(scores: np.ndarray, total: float = 1.0) -> np.ndarray:
    """Which rows miss `total` by more than the rounding of their cells explains."""
    classes = scores.shape[1]
    miss = np.abs(scores @ np.ones(classes, scores.dtype) / total - 1)
    tolerance = _TOLERANCE
    if (miss > tolerance).any():
        for decimals in (4, 3, 2):
            scaled = scores[miss > _TOLERANCE] * (10.0**decimals / total)
            if np.abs(scaled - scaled.round()).max() < 1e-3:
                rounding = classes * 0.5 * 10.0**-decimals
                tolerance = min(max(_TOLERANCE, rounding), 0.25) + 1e-6
    return np.asarray(miss > tolerance)


def conversion_hint(scores: np.ndarray) -> str:
    """What to pass for scores that are not probabilities."""
    if scores.min() >= 0 and not off_total(scores, 100).any():
        return 'These look like percentages: pass `scores_are="percentages"`.'
    return 'For logits pass `scores_are="logits"`; for nonconformity scores, `scores_are="nonconformity"`.'


def checked_scores(scores: ArrayLike, kind: str = "probabilities") -> np.ndarray:
    """Probabilities, from any `kind` of scores but nonconformity, which stays as it is."""
    check_choice("scores_are", kind, SCORE_KINDS)
    try:
        matrix = score_matrix(scores, allowed=_RULED_OUT.get(kind))
    except InputError as error:
        if kind not in _RULED_OUT and "is -inf" in str(error):
            raise InputError(f'{error} For logarithms, pass `scores_are="log-probabilities"`.') from None
        raise
    if kind == "nonconformity":
        return matrix
    if kind in _RULED_OUT:
        return _softmax(matrix)
    shares = _from_percentages(matrix) if kind == "percentages" else matrix
    bad = off_total(shares) if shares.min() >= 0 else (shares < 0).any(axis=1)
    if bad.any():
        row = int(bad.argmax())
        raise InputError(
            f"Row {row} of the scores is not {kind}: as shares, its cells sum to {shares[row].sum():.6g} and the "
            f"lowest is {shares[row].min():.6g}. {conversion_hint(shares)}"
        )
    return shares


def _from_percentages(percentages: np.ndarray) -> np.ndarray:
    if percentages.dtype == np.float32:
        percentages, _ = restored(percentages)
    return np.asarray(percentages / 100)


def _softmax(logits: np.ndarray) -> np.ndarray:
    weights: np.ndarray = logits - logits.max(axis=1, keepdims=True)
    np.exp(weights, out=weights)
    weights /= weights.sum(axis=1, keepdims=True)
    return weights
