"""Linear, logistic and Poisson regression with a ridge penalty, which may have an effect for each of many labels.

An audit fits hundreds of them to few rows, where scikit-learn spends ten times as long on checks as on the fit.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import expit, logit

MOST_STEPS = 100
TOLERANCE = 1e-4
"""Newton's method stops after a step that gains less than about this much log-likelihood."""
WARM_TOLERANCE = 0.1
"""From the coefficients of a like fit, each step leaves about the square of the error before it, so this is enough."""
LARGEST_INDEX = 30.0
UNSHRUNK = 0.01
"""A penalty that leaves a label's effect as its rows show it, and gives a label with no rows the average."""
DENSE_LABELS = 500
"""Up to this many labels, a full matrix is solved sooner than a sparse one."""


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
class Labels:
    """A sparse matrix over `count` labels. In each column of `codes` a row has a label, whose entry is in `values`."""

    codes: np.ndarray
    values: np.ndarray
    count: int

    @classmethod
    def of(cls, columns: Sequence[np.ndarray], slopes: Sequence[np.ndarray | None] = ()) -> Labels | None:
        """From each column's own codes, and its `slopes` if it has others than 1. None if there are no columns."""
        if not columns:
            return None
        starts = np.cumsum([0, *(codes.max() + 1 for codes in columns)])
        values = np.ones((len(columns[0]), len(columns)))
        for place, slope in enumerate(slopes):
            if slope is not None:
                values[:, place] = slope
        return cls(np.column_stack(columns) + starts[:-1], values, int(starts[-1]))

    def __getitem__(self, rows: np.ndarray) -> Labels:
        return Labels(self.codes.take(rows, axis=0), self.values.take(rows, axis=0), self.count)

    @cached_property
    def sums(self) -> sparse.csc_array:
        """The matrix that sums rows by label."""
        rows, width = self.codes.shape
        entries = (self.values.ravel(), self.codes.ravel(), np.arange(rows + 1) * width)
        return sparse.csc_array(entries, shape=(self.count, rows))

    def solve(self, variances: np.ndarray, penalty: float, sides: np.ndarray) -> np.ndarray:
        """With the matrix of the `variances` that each two labels share. That of one column's labels is diagonal."""
        if self.codes.shape[1] == 1:
            return np.asarray(sides / (self.sums @ (variances * self.values[:, 0]) + penalty)[:, None])
        if self.count <= DENSE_LABELS:
            pairs = self.count * self.codes[:, :, None] + self.codes[:, None, :]
            parts = variances[:, None, None] * self.values[:, :, None] * self.values[:, None, :]
            shared = np.bincount(pairs.ravel(), parts.ravel(), self.count**2)
            return np.linalg.solve(shared.reshape(self.count, -1) + penalty * np.eye(self.count), sides)
        from scipy.sparse.linalg import splu

        matrix = (self.sums * variances) @ self.sums.T + penalty * sparse.eye_array(self.count)
        return splu(sparse.csc_array(matrix), permc_spec="MMD_AT_PLUS_A").solve(sides)


@dataclass(frozen=True, eq=False)
class Columns:
    """What a regression is fitted on: `dense` columns, and indicators of `labels`, each with a ridge penalty.

    The coefficients of a fit are its intercept, then the slopes, then the effects of the labels.
    """

    dense: np.ndarray
    labels: Labels | None = None
    penalty: np.ndarray | float = 1.0
    label_penalty: float = 1.0

    def __getitem__(self, rows: np.ndarray) -> Columns:
        labels = None if self.labels is None else self.labels[rows]
        return Columns(self.dense.take(rows, axis=0), labels, self.penalty, self.label_penalty)

    def __matmul__(self, coefficients: np.ndarray) -> np.ndarray:
        width = 1 + self.dense.shape[1]
        index = coefficients[0] + self.dense @ coefficients[1:width]
        if self.labels is not None:
            for codes, values in zip(self.labels.codes.T, self.labels.values.T, strict=True):
                index += coefficients[width:][codes] * values
        return np.asarray(index)

    @cached_property
    def penalties(self) -> np.ndarray:
        """The penalty on each coefficient."""
        effects = np.full(0 if self.labels is None else self.labels.count, self.label_penalty)
        return np.concatenate([[0.0], np.full(self.dense.shape[1], self.penalty), effects])

    def totals(self, values: np.ndarray) -> np.ndarray:
        """For each coefficient, the sum over rows of its column times the `values`."""
        by_label = [] if self.labels is None else self.labels.sums @ values
        return np.concatenate([[values.sum()], values @ self.dense, by_label])

    def step(self, variances: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        """Newton's step. The labels are solved apart, since a matrix over thousands of them is nearly empty."""
        width = 1 + self.dense.shape[1]
        roots = np.sqrt(variances)[:, None]
        scaled = np.hstack([roots, self.dense * roots])
        curvature = scaled.T @ scaled + np.diag(self.penalties[:width] + 1e-9)
        if self.labels is None:
            return np.linalg.solve(curvature, gradient)
        crossed = self.labels.sums @ (scaled * roots)
        solved = self.labels.solve(variances, self.label_penalty, np.column_stack([crossed, gradient[width:]]))
        slopes = np.linalg.solve(curvature - crossed.T @ solved[:, :-1], gradient[:width] - crossed.T @ solved[:, -1])
        return np.concatenate([slopes, solved[:, -1] - solved[:, :-1] @ slopes])


def weighed(values: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Each row's value times its weight. None stands for equal weights."""
    return values if weights is None else np.asarray(values * weights)


def as_counts(weights: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """Sampling weights on the scale at which the sum of the `residuals` varies as if each weight counted rows.

    A penalty or a test then meets as much information as the rows hold. Weights that have nothing to do with the
    residuals add up to Kish's effective size, and the cases of a case-control study count about once each.

    >>> as_counts(np.array([5.0, 5.0]), np.array([-1.0, 1.0])).tolist()
    [1.0, 1.0]
    """
    weights = weights / weights.max()
    squares = weights * residuals**2
    spread = weights @ squares
    return np.asarray(weights * (squares.sum() / spread if spread > 0 else 1.0))


def counts_for(family: Family, target: np.ndarray, offset: np.ndarray | float, weights: np.ndarray) -> np.ndarray:
    """The `weights` as counts, for the residuals that a constant leaves."""
    index = np.asarray(offset + _constant(family, target, offset, weights))
    return as_counts(weights, target - family.mean(index))


def fit_weights(
    family: Family,
    columns: Columns,
    target: np.ndarray,
    offset: np.ndarray | float = 0.0,
    start: np.ndarray | None = None,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    """The coefficients of a regression whose index is `offset` plus `columns @` them, by Newton's method from `start`.

    `weights` are the rows' sampling weights, on any scale.
    """
    counts = None if weights is None else counts_for(family, target, offset, weights)
    penalties = columns.penalties
    tolerance = WARM_TOLERANCE
    if start is None:
        tolerance = TOLERANCE
        start = np.zeros(len(penalties))
        start[0] = _constant(family, target, offset, weights)
    found = start
    means = family.mean(offset + columns @ found)
    gradient = columns.totals(weighed(target - means, counts)) - penalties * found
    for _ in range(MOST_STEPS):
        step = columns.step(weighed(family.variance(means), counts), gradient)
        gain = gradient @ step
        if family is LINEAR:
            return np.asarray(found + step)
        # A step that ends far down the other side of the maximum is halved.
        while True:
            means = family.mean(offset + columns @ (found + step))
            gradient = columns.totals(weighed(target - means, counts)) - penalties * (found + step)
            if gradient @ step >= -gain / 2 or gain < tolerance:
                break
            step /= 2
            gain /= 2
        found = found + step
        if gain < tolerance:
            break
    return found


def linear_predictions(
    columns: np.ndarray | Columns, target: np.ndarray, new: np.ndarray | Columns, weights: np.ndarray | None = None
) -> np.ndarray:
    """What a ridge regression of `target` on `columns`, with these sampling `weights`, predicts for the rows `new`."""
    return _as_columns(new) @ fit_weights(LINEAR, _as_columns(columns), target, weights=weights)


def logistic_predictions(
    columns: np.ndarray | Columns, target: np.ndarray, new: np.ndarray | Columns, weights: np.ndarray | None = None
) -> np.ndarray:
    """The same for a logistic regression."""
    return np.asarray(expit(_as_columns(new) @ fit_weights(LOGISTIC, _as_columns(columns), target, weights=weights)))


def _constant(family: Family, target: np.ndarray, offset: np.ndarray | float, weights: np.ndarray | None) -> float:
    """About the intercept of a regression on no columns."""
    known = family.mean(np.asarray(offset))
    if weights is None:
        return float(family.link(target.mean()) - family.link(np.mean(known)))
    shares = weights / weights.sum()
    return float(family.link(shares @ target) - family.link(np.sum(shares * known)))


def _as_columns(columns: np.ndarray | Columns) -> Columns:
    return columns if isinstance(columns, Columns) else Columns(columns)
