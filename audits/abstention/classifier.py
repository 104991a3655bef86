"""The default classifier, and the score that any classifier gives its own answer."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.pipeline import Pipeline, make_pipeline

from audits.abstention.columns import MISSING, CategoricalColumn
from audits.abstention.lore import ask
from audits.abstention.space import FeatureSpace, Names

MAX_CATEGORIES = 250  # gradient boosting takes no more; rarer ones count as missing


class CategoryCodes(TransformerMixin, BaseEstimator):
    """Numbers as they are and categories as codes, with missing, unseen and the rarest categories as NaN."""

    def __init__(self, categorical: Names = None) -> None:
        self.categorical = categorical

    def fit(self, X: Any, y: Any = None) -> CategoryCodes:
        self.space_ = FeatureSpace(X, categorical=self.categorical)
        frame = self.space_.select(X)
        for index, column in enumerate(self.space_.columns):
            if isinstance(column, CategoricalColumn) and len(column.categories) > MAX_CATEGORIES:
                counts = np.bincount(column.encode(frame[column.name]).astype(int) - MISSING)[1:]
                commonest = np.argsort(-counts, kind="stable")[:MAX_CATEGORIES]
                self.space_.columns[index] = replace(column, categories=tuple(map(column.value, commonest)))
        return self

    def transform(self, X: Any) -> np.ndarray:
        points = self.space_.encode(self.space_.select(X))
        points[~self.space_.observed(points)] = np.nan
        points[:, ~self.space_.movable] = 0  # constant or empty at fitting
        return points


def default_classifier(space: FeatureSpace, rows: int, seed: int) -> Pipeline:
    """Gradient boosting with small trees. It does not stop early, because that needs two rows of every class."""
    categorical = [name for name, numeric in zip(space.names, space.numeric, strict=True) if not numeric]
    boosting = HistGradientBoostingClassifier(
        max_depth=3,
        min_samples_leaf=int(np.clip(rows // 10, 1, 20)),
        l2_regularization=1.0,
        early_stopping=False,
        categorical_features=~space.numeric if categorical else None,
        random_state=seed,
    )
    return make_pipeline(CategoryCodes(categorical), boosting)


def has_scores(classifier: Any) -> bool:
    return hasattr(classifier, "predict_proba") or hasattr(classifier, "decision_function")


def top_score(classifier: Any, rows: Any) -> np.ndarray:
    """The largest probability; without probabilities, the lead of the decision function over the next class."""
    if hasattr(classifier, "predict_proba"):
        return np.asarray(ask(classifier.predict_proba, rows), dtype=float).max(axis=1)
    scores = np.asarray(ask(classifier.decision_function, rows), dtype=float)
    return np.abs(scores) if scores.ndim == 1 else np.diff(np.sort(scores, axis=1)[:, -2:], axis=1)[:, 0]
