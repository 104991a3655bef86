"""The default models, each with a ridge penalty of 1 on its slopes.

An audit fits hundreds of them to few rows, where scikit-learn spends ten times as long on checks as on the fit.
"""

import numpy as np
from scipy.special import expit

MOST_STEPS = 100
TOLERANCE = 1e-4
"""Newton's method stops after a step that gains less than about this much log-likelihood."""


def linear_predictions(columns: np.ndarray, target: np.ndarray, new: np.ndarray) -> np.ndarray:
    """What a ridge regression of `target` on `columns` predicts for the rows `new`."""
    centre = columns.mean(axis=0)
    centred = columns - centre
    slopes = np.linalg.solve(centred.T @ centred + np.eye(len(centre)), target @ centred)
    return np.asarray(target.mean() + (new - centre) @ slopes)


def logistic_predictions(columns: np.ndarray, target: np.ndarray, new: np.ndarray) -> np.ndarray:
    """The same for a logistic regression. `target` holds both 0 and 1."""
    weights = logistic_weights(columns, target)
    return np.asarray(expit(weights[0] + new @ weights[1:]))


def logistic_weights(columns: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The intercept, then the slopes, by Newton's method."""
    design = np.column_stack([np.ones(len(columns)), columns])
    penalty = np.append(0.0, np.ones(columns.shape[1]))
    weights = np.zeros(len(penalty))
    weights[0] = np.log(target.mean() / (1 - target.mean()))
    chances = np.full(len(target), target.mean())
    gradient = (target - chances) @ design
    for _ in range(MOST_STEPS):
        curvature = (design.T * (chances * (1 - chances))) @ design + np.diag(penalty + 1e-9)
        step = np.linalg.solve(curvature, gradient)
        gain = gradient @ step
        # A step that ends far down the other side of the maximum is halved.
        while True:
            chances = expit(design @ (weights + step))
            gradient = (target - chances) @ design - penalty * (weights + step)
            if gradient @ step >= -gain / 2 or gain < TOLERANCE:
                break
            step /= 2
            gain /= 2
        weights += step
        if gain < TOLERANCE:
            break
    return weights
