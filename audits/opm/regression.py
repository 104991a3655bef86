"""Linear, logistic and Poisson regression with a ridge penalty, which may have an effect for each of many labels.

An audit fits hundreds of them to few rows, where scikit-learn spends ten times as long on checks as on the fit.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import expit, logit

MOST_STEPS = 100
TOLERANCE = 1e-4
"""Newton's method stops after a step that gains less than about this much log-likelihood."""
LARGEST_INDEX = 30.0


@dataclass(frozen=True)
class Family:
    """How a model's index becomes a `mean`, and back by the `link`. `loss` compares a target with an index."""

    mean: Callable[[np.ndarray], np.ndarray]
    link: Callable[[np.ndarray], np.ndarray]
    variance: Callable[[np.ndarray], np.ndarray]
    loss: Callable[[np.ndarray, np.ndarray], np.ndarray]


LINEAR = Family(np.asarray, np.asarray, np.ones_like, lambda target, index: (target - index) ** 2)
LOGISTIC = Family(
    expit,
    lambda mean: logit(np.clip(mean, 1e-6, 1 - 1e-6)),
    lambda mean: mean * (1 - mean),
    lambda target, index: np.logaddexp(0, index) - target * index,
)
POISSON = Family(
    lambda index: np.exp(np.minimum(index, LARGEST_INDEX)),
    lambda mean: np.log(np.maximum(mean, 1e-12)),
    np.asarray,
    lambda target, index: np.exp(np.minimum(index, LARGEST_INDEX)) - target * index,
)


@dataclass(frozen=True, eq=False)
class Columns:
    """What a regression is fitted on: `dense` columns, and indicators of `labels`, each with a ridge penalty.

    The weights of a fit are its intercept, then the slopes, then the effects of the labels.
    """

    dense: np.ndarray
    labels: sparse.csr_array | None = None
    penalty: np.ndarray | float = 1.0
    label_penalty: float = 1.0

    def __getitem__(self, rows: np.ndarray) -> Columns:
        labels = None if self.labels is None else self.labels[rows]
        return Columns(self.dense[rows], labels, self.penalty, self.label_penalty)

    def __matmul__(self, weights: np.ndarray) -> np.ndarray:
        width = 1 + self.dense.shape[1]
        index = weights[0] + self.dense @ weights[1:width]
        if self.labels is not None:
            index += self.labels @ weights[width:]
        return np.asarray(index)

    def penalties(self) -> np.ndarray:
        """The penalty on each weight."""
        slopes = np.broadcast_to(self.penalty, self.dense.shape[1])
        effects = np.full(0 if self.labels is None else self.labels.shape[1], self.label_penalty)
        return np.concatenate([[0.0], slopes, effects])

    def totals(self, values: np.ndarray) -> np.ndarray:
        """For each weight, the sum over rows of its column times the `values`."""
        by_label = [] if self.labels is None else self.labels.T @ values
        return np.concatenate([[values.sum()], values @ self.dense, by_label])

    def step(self, variances: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        """Newton's step. The labels are solved apart, since a matrix over thousands of them is nearly empty."""
        penalties = self.penalties() + 1e-9
        width = 1 + self.dense.shape[1]
        roots = np.sqrt(variances)[:, None]
        scaled = np.hstack([roots, self.dense * roots])
        curvature = scaled.T @ scaled + np.diag(penalties[:width])
        if self.labels is None:
            return np.linalg.solve(curvature, gradient)
        from scipy.sparse.linalg import splu

        labels = sparse.csr_array(self.labels.multiply(roots))
        crossed = labels.T @ scaled
        own = sparse.csc_array(labels.T @ labels + sparse.diags_array(penalties[width:]))
        solved = splu(own, permc_spec="MMD_AT_PLUS_A").solve(np.column_stack([crossed, gradient[width:]]))
        slopes = np.linalg.solve(curvature - crossed.T @ solved[:, :-1], gradient[:width] - crossed.T @ solved[:, -1])
        return np.concatenate([slopes, solved[:, -1] - solved[:, :-1] @ slopes])


def fit_weights(
    family: Family,
    columns: Columns,
    target: np.ndarray,
    offset: np.ndarray | float = 0.0,
    start: np.ndarray | None = None,
) -> np.ndarray:
    """The weights of a regression whose index is `offset` plus `columns @ weights`, by Newton's method from `start`."""
    penalties = columns.penalties()
    if start is None:
        start = np.zeros(len(penalties))
        start[0] = family.link(target.mean()) - family.link(np.mean(family.mean(np.asarray(offset))))
    weights = start
    means = family.mean(offset + columns @ weights)
    gradient = columns.totals(target - means) - penalties * weights
    for _ in range(MOST_STEPS):
        step = columns.step(family.variance(means), gradient)
        gain = gradient @ step
        if family is LINEAR:
            return np.asarray(weights + step)
        # A step that ends far down the other side of the maximum is halved.
        while True:
            means = family.mean(offset + columns @ (weights + step))
            gradient = columns.totals(target - means) - penalties * (weights + step)
            if gradient @ step >= -gain / 2 or gain < TOLERANCE:
                break
            step /= 2
            gain /= 2
        weights = weights + step
        if gain < TOLERANCE:
            break
    return weights


def linear_predictions(columns: np.ndarray | Columns, target: np.ndarray, new: np.ndarray | Columns) -> np.ndarray:
    """What a ridge regression of `target` on `columns` predicts for the rows `new`."""
    return _as_columns(new) @ fit_weights(LINEAR, _as_columns(columns), target)


def logistic_predictions(columns: np.ndarray | Columns, target: np.ndarray, new: np.ndarray | Columns) -> np.ndarray:
    """The same for a logistic regression."""
    return np.asarray(expit(_as_columns(new) @ fit_weights(LOGISTIC, _as_columns(columns), target)))


def _as_columns(columns: np.ndarray | Columns) -> Columns:
    return columns if isinstance(columns, Columns) else Columns(columns)
