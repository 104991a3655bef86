"""The default classifier."""

from __future__ import annotations

from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import HistGradientBoostingClassifier

from audits.abstention.features.columns import MISSING, NumericColumn
from audits.abstention.features.rows import Layout
from audits.abstention.features.space import FeatureSpace

MAX_CATEGORIES = 250  # gradient boosting takes no more; rarer ones count as missing


class DefaultClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]  # scikit-learn has no types
    """Gradient boosting with small trees. It does not stop early, because that needs two rows of every class.

    It learns from the codes of `space`, and from each class's place in `order`, so that names change nothing.
    """

    def __init__(self, space: FeatureSpace, layout: Layout, order: np.ndarray, least_leaf: int, seed: int) -> None:
        self.space = space
        self.layout = layout
        self.order = order
        self.least_leaf = least_leaf
        self.seed = seed

    def fit(self, X: object, y: ArrayLike) -> Self:
        points = self._with_gaps(self._encode(X))
        self.varies_ = pd.DataFrame(points).nunique().to_numpy() > 1
        places = pd.Index(self.order).get_indexer(pd.Index(np.asarray(y)))
        self.boosting_ = HistGradientBoostingClassifier(
            max_depth=3,
            min_samples_leaf=self.least_leaf,
            l2_regularization=1.0,
            early_stopping=False,
            categorical_features=~self.space.numeric,
            random_state=self.seed,
        )
        self.boosting_.fit(self._inputs(points), places)
        self.classes_ = np.sort(self.order[self.boosting_.classes_])
        return self

    def predict(self, X: object) -> np.ndarray:
        return self._answers(self._encode(X))

    def predict_points(self, points: np.ndarray) -> np.ndarray:
        """The answers for rows that are coded already, which spares the search a round trip through a frame."""
        is_single = [isinstance(each, NumericColumn) and each.dtype == np.float32 for each in self.space.columns]
        if any(is_single):
            points = points.copy()
            points[:, is_single] = points[:, is_single].astype(np.float32)
        return self._answers(points)

    def predict_proba(self, X: object) -> np.ndarray:
        chances = self.boosting_.predict_proba(self._inputs(self._encode(X)))
        return np.asarray(chances[:, np.argsort(self.order[self.boosting_.classes_])])

    def _answers(self, points: np.ndarray) -> np.ndarray:
        return np.asarray(self.order[self.boosting_.predict(self._inputs(points))])

    def _encode(self, rows: object) -> np.ndarray:
        return self.space.encode(self.layout.select(rows))

    def _inputs(self, points: np.ndarray) -> np.ndarray:
        """A feature that was constant or empty at fitting is always 0."""
        return np.where(self.varies_, self._with_gaps(points), 0)

    def _with_gaps(self, points: np.ndarray) -> np.ndarray:
        """Missing, unseen and the rarest categories become NaN."""
        last_code = np.minimum(self.space.high, MAX_CATEGORIES - 1)
        is_gap = ~self.space.numeric & ((points == MISSING) | (points > last_code))
        return np.where(is_gap, np.nan, points)
