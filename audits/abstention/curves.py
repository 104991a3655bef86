"""Accuracy against rejection rate, for any confidence. Ties are broken at random, on average, never by the label."""

from __future__ import annotations

import numpy as np
from scipy import special


def accuracy_curve(confidence: np.ndarray, correct: np.ndarray) -> np.ndarray:
    """The accuracy of the accepted rows when the 0, 1, ..., n - 1 least confident are rejected.

    >>> accuracy_curve(np.array([1, 2, 2, 3]), np.array([False, False, True, True])).round(3).tolist()
    [0.5, 0.667, 0.75, 1.0]
    """
    _, level, sizes = np.unique(confidence, return_inverse=True, return_counts=True)
    expected = np.repeat(np.bincount(level, correct) / sizes, sizes)
    accuracy: np.ndarray = np.cumsum(expected[::-1]) / np.arange(1, expected.size + 1)
    return accuracy[::-1]


def risk_coverage_area(confidence: np.ndarray, correct: np.ndarray) -> float:
    """The error rate of the accepted rows, averaged over every number of them. Lower is better."""
    return float(1 - accuracy_curve(confidence, correct).mean())


def area_range(fewest: float, most: float) -> tuple[float, float]:
    """The least and the greatest area, if the share of wrong answers is from `fewest` to `most`.

    It is least when the wrong answers are rejected first, and greatest when they are rejected last.
    """
    return float(fewest + special.xlogy(1 - fewest, 1 - fewest)), float(most - special.xlogy(most, most))
