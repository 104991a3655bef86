"""One confidence from two: the chance of being right, given the top score and the counterfactual distance."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

SHRINKAGE = 1.645  # standard errors taken off the distance's weight, which leaves its lower 95% bound
RIDGE = 0.1
LEAST_SCORE_WEIGHT = 1e-3  # above 0, so that without the distance the order of rows is the top score's


@dataclass(frozen=True, eq=False)
class CombinedConfidence:
    """A logistic regression of being right on the logit of the top score and the logarithm of the distance.

    Neither weight is negative, and the distance's is shrunk towards 0: where the tuning rows do not show that
    the distance adds something, the rows are ranked as the top score ranks them.
    """

    probabilities: bool
    distance_range: tuple[float, float]
    centre: np.ndarray
    spread: np.ndarray
    weights: np.ndarray  # of the intercept, the top score and the distance, per standard deviation

    @classmethod
    def fit(
        cls, distance: np.ndarray, score: np.ndarray, correct: np.ndarray, groups: np.ndarray, probabilities: bool
    ) -> CombinedConfidence:
        """The rows of one group share one row's weight, since copies are no further evidence."""
        found = distance[(distance > 0) & np.isfinite(distance)]
        distance_range = (1.0, 1.0)
        if found.size:
            distance_range = (float(found.min()), float(found.max()))
        inputs = _inputs(distance, score, distance_range, probabilities)
        centre = inputs.mean(axis=0)
        spread = np.maximum(inputs.std(axis=0), 1e-6)
        design = np.column_stack([np.ones(len(inputs)), (inputs - centre) / spread])
        _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        shares = 1 / sizes[group]

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            margin = design @ weights
            value = shares @ (np.logaddexp(0, margin) - correct * margin) + RIDGE * weights @ weights / 2
            gradient = design.T @ (shares * (expit(margin) - correct)) + RIDGE * weights
            return value, gradient

        def best(low: float, high: float) -> np.ndarray:
            bounds = [(-np.inf, np.inf), (LEAST_SCORE_WEIGHT, np.inf), (low, high)]
            return minimize(loss, np.array([0, 1, low]), jac=True, method="L-BFGS-B", bounds=bounds).x

        free = best(0.0, np.inf)
        fitted = expit(design @ free)
        information = (design.T * (shares * fitted * (1 - fitted))) @ design + RIDGE * np.eye(3)
        error = np.sqrt(np.linalg.inv(information)[2, 2])
        shrunk = max(0.0, free[2] - SHRINKAGE * error)
        return cls(probabilities, distance_range, centre, spread, best(shrunk, shrunk))

    @property
    def uses_distance(self) -> bool:
        return bool(self.weights[2] > 0)

    def __call__(self, distance: np.ndarray, score: np.ndarray) -> np.ndarray:
        inputs = (_inputs(distance, score, self.distance_range, self.probabilities) - self.centre) / self.spread
        return np.asarray(expit(self.weights[0] + self.weights[1] * inputs[:, 0] + self.weights[2] * inputs[:, 1]))


def _inputs(distance: np.ndarray, score: np.ndarray, limits: tuple[float, float], probabilities: bool) -> np.ndarray:
    if probabilities:
        score = logit(np.clip(score, 1e-9, 1 - 1e-9))
    return np.column_stack([score, np.log(np.clip(distance, *limits))])
