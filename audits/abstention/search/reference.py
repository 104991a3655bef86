"""What is remembered of the data: values to propose, rows of each class to move towards, and what an outlier is."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from audits.abstention.features.space import FeatureSpace

REFERENCE_ROWS = 1_000
POOL_SIZE = 512
CALIBRATION_ROWS = 200
OUTLIER_NEIGHBOUR = 5
OUTLIER_QUANTILE = 0.99


class Reference:
    """A sample of the distinct rows that fitting saw, with the classifier's answers, and a pool of observed values."""

    def __init__(
        self, space: FeatureSpace, points: np.ndarray, classify: Callable[[np.ndarray], np.ndarray], seed: int
    ) -> None:
        self.space = space
        distinct, _ = distinct_rows(points)
        sample = np.random.default_rng(seed).permutation(len(distinct))[:REFERENCE_ROWS]
        self.rows = points[distinct[sample]]
        self.labels = classify(self.rows)
        present = space.observed(points)
        self.pool = np.column_stack([_pool(values[known]) for values, known in zip(points.T, present.T, strict=True)])
        isolation = [self._isolation(row, skip=1) for row in self.rows[:CALIBRATION_ROWS]]
        self.usual_isolation = float(np.quantile(isolation, OUTLIER_QUANTILE))

    def values(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """`count` points, each feature drawn by itself from its observed values."""
        width = self.pool.shape[1]
        drawn = rng.integers(POOL_SIZE, size=(count, width))
        return np.take_along_axis(self.pool, drawn, axis=0)

    def is_outlier(self, row: np.ndarray) -> bool:
        """Whether `row` is further from its fifth neighbour than 99% of the remembered rows are from theirs."""
        return self._isolation(row) > self.usual_isolation

    def _isolation(self, row: np.ndarray, skip: int = 0) -> float:
        distances = np.sort(self.space.distance(self.rows, row))
        return float(distances[: OUTLIER_NEIGHBOUR + skip][-1])


def row_keys(points: np.ndarray) -> np.ndarray:
    """Each row as bytes, which are equal when the rows are, missing values and signed zeros included."""
    filled = np.ascontiguousarray(np.where(np.isnan(points), np.inf, points + 0.0), dtype="<f8")
    return filled.view(np.dtype((np.void, filled.itemsize * filled.shape[1]))).ravel()


def distinct_rows(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The position of one row of each kind, and each row's kind. Kinds are numbered by value, not by position."""
    _, first, kinds = np.unique(row_keys(points), return_index=True, return_inverse=True)
    return first, kinds


def _pool(values: np.ndarray) -> np.ndarray:
    """Half as frequent as in the data, half even over the distinct values, so that rare ones are tried too."""
    if values.size == 0:
        return np.full(POOL_SIZE, np.nan)
    places = (np.arange(POOL_SIZE // 2) + 0.5) / (POOL_SIZE // 2)
    return np.concatenate([each[(places * each.size).astype(int)] for each in (np.sort(values), np.unique(values))])
