"""The default classifier."""

from __future__ import annotations

from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import HistGradientBoostingClassifier

from audits.abstention.rows import Layout
from audits.abstention.space import FeatureSpace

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
        points = self._points(X)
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
        self.boosting_.fit(np.where(self.varies_, points, 0), places)
        self.classes_ = np.sort(self.order[self.boosting_.classes_])
        return self

    def predict(self, X: object) -> np.ndarray:
        places = self.boosting_.predict(np.where(self.varies_, self._points(X), 0))
        return np.asarray(self.order[places])

    def predict_proba(self, X: object) -> np.ndarray:
        chances = self.boosting_.predict_proba(np.where(self.varies_, self._points(X), 0))
        return np.asarray(chances[:, np.argsort(self.order[self.boosting_.classes_])])

    def _points(self, rows: object) -> np.ndarray:
        """Numbers as they are and categories as codes, with missing, unseen and the rarest categories as NaN."""
        points = self.space.encode(self.layout.select(rows))
        is_rare = ~self.space.numeric & (points >= MAX_CATEGORIES)
        points[is_rare | ~self.space.observed(points)] = np.nan
        return points
