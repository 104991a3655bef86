"""A user's own classes and functions, which the stored pickles name. So none of them may change."""

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin


def as_numbers(rows):
    """A number is itself, a word is its length, and a gap is 0."""
    cells = np.asarray(rows)
    if cells.dtype == object:
        cells = np.reshape([len(cell) if isinstance(cell, str) else cell for cell in cells.flat], cells.shape)
    return np.nan_to_num(cells.astype(float))


def remember_names(model, rows):
    if isinstance(rows, pd.DataFrame):
        model.feature_names_in_ = np.array(rows.columns.tolist(), dtype=object)


class Voter(ClassifierMixin, BaseEstimator):
    """The class whose mean is nearest. It gives no scores."""

    def fit(self, X, y):
        remember_names(self, X)
        points = as_numbers(X)
        self.classes_ = np.unique(y)
        self.spread_ = points.std(axis=0) + 0.1
        self.means_ = np.array([points[y == each].mean(axis=0) for each in self.classes_])
        return self

    def closeness(self, X):
        return -np.square((as_numbers(X)[:, None] - self.means_) / self.spread_).sum(axis=2) / 2

    def predict(self, X):
        return self.classes_[self.closeness(X).argmax(axis=1)]


class Nearest(Voter):
    def predict_proba(self, X):
        weights = np.exp(self.closeness(X))
        return weights / weights.sum(axis=1, keepdims=True)


class Wary(Nearest):
    """It leans to the first class, so its answer is not always the likeliest."""

    def predict(self, X):
        return self.classes_[np.where(self.predict_proba(X)[:, 0] > 0.25, 0, 1)]


class Margins(Voter):
    def decision_function(self, X):
        closeness = self.closeness(X)
        return closeness[:, 1] - closeness[:, 0] if len(self.classes_) == 2 else closeness


class Chances:
    """A model whose `predict` gives probabilities, as a booster's does."""

    def predict(self, X):
        return 1 / (1 + np.exp(-as_numbers(X)[:, 0]))


class Gate:
    """It answers 1 if the first two features are positive. Where the first is not, no other can change the answer."""

    def predict(self, X):
        return (np.asarray(X)[:, :2] > 0).all(axis=1).astype(int)


class Line(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        remember_names(self, X)
        self.coefficients_ = np.linalg.lstsq(self._design(X), np.asarray(y, dtype=float))[0]
        return self

    def predict(self, X):
        return self._design(X) @ self.coefficients_

    def _design(self, X):
        return np.column_stack([np.ones(len(X)), as_numbers(X)])


def chance_of_care(illness):
    return np.where(illness == "bad", 0.8, 0.3)


def doubled(x):
    return 2 * x


def above(x, u):
    return x + u > 0


def untreated(x):
    return 1 / (1 + np.exp(0.5 + 1.6 * x))


def treated(x):
    return 0.25 + 0.75 * untreated(x)


def distribution(name, *parameters):
    return getattr(stats, name)(*parameters)


def text_dtype():
    """The type that this version of pandas gives to a column of text."""
    return pd.Series(["text"]).dtype
