"""Nodes that scikit-learn fits: those that are continuous, or have a continuous parent."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, PolynomialFeatures, StandardScaler

from scm.errors import InputError
from scm.fitting.columns import Column
from scm.fitting.residuals import noise_like
from scm.mechanisms.additive import Linear
from scm.mechanisms.categorical import Categorical
from scm.mechanisms.fitted import from_sklearn
from scm.node import Node
from scm.states import State, encode, is_text

Estimator: TypeAlias = Any
"""scikit-learn has no types."""

LEAST_ROWS = 10

_FOLDS = 5
_MOST_TO_SQUARE = 20


@dataclass(frozen=True, eq=False)
class Learner:
    """One node's rows, in an order that depends only on their values."""

    target: Column
    parents: list[Column]
    rows: np.ndarray
    folds: np.ndarray
    seed: int

    @classmethod
    def of(cls, target: Column, parents: list[Column], rows: np.ndarray, seed: int) -> Learner:
        numbers = np.column_stack([each.numbers[rows] for each in (*parents, target)])
        _, kinds = np.unique(numbers, axis=0, return_inverse=True)
        if len(rows) < LEAST_ROWS:
            raise InputError(
                f"Only {len(rows)} rows have {target.name!r} and all its parents, which is too few to fit a model: it "
                f"needs {LEAST_ROWS}. If the columns are discrete, list their `states`."
            )
        order = np.argsort(kinds.ravel(), kind="stable")
        folds = np.random.default_rng(seed).permutation(len(rows)) % _FOLDS
        return cls(target, parents, rows[order], folds, seed)

    def node(self, estimator: Estimator | None, coupling: str) -> tuple[Node, str]:
        """The node, and its kind of model in words."""
        features = pd.DataFrame({each.name: each.values(self.rows) for each in self.parents})
        truth = self.target.numbers[self.rows]
        if estimator is None:
            candidates = self._candidates(features)
        elif is_classifier(estimator) == (self.target.states is not None):
            candidates = {f"the given {type(estimator).__name__}": clone(estimator)}
        elif self.target.states is None:
            raise InputError(f"Node {self.target.name!r} is continuous: give it a regressor, or list its `states`.")
        else:
            raise InputError(
                f"Node {self.target.name!r} is discrete: give it a classifier, or list it in `continuous`."
            )
        if self.target.states is None:
            return self._additive(candidates, features, truth)
        return self._finite(candidates, features, truth.astype(np.intp), self.target.states, coupling)

    def _candidates(self, features: pd.DataFrame) -> dict[str, Estimator]:
        """From the simplest."""
        numbers = _AsNumbers({each.name: each.states for each in self.parents})
        line = LogisticRegression(C=100, max_iter=1000)
        boosting = HistGradientBoostingClassifier
        if self.target.states is None:
            line = LinearRegression()
            boosting = HistGradientBoostingRegressor
        steps = {"a linear model": [StandardScaler(), line]}
        if numbers(features[:1]).shape[1] <= _MOST_TO_SQUARE:
            steps["a quadratic model"] = [StandardScaler(), PolynomialFeatures(include_bias=False), clone(line)]
        steps["gradient boosting"] = [boosting(max_depth=3, early_stopping=False, random_state=self.seed)]
        return {kind: make_pipeline(FunctionTransformer(numbers), *each) for kind, each in steps.items()}

    def _held_out(self, model: Estimator, features: pd.DataFrame, truth: np.ndarray, method: str) -> np.ndarray:
        return np.asarray(cross_val_predict(model, features, truth, cv=PredefinedSplit(self.folds), method=method))

    def _additive(
        self, candidates: dict[str, Estimator], features: pd.DataFrame, truth: np.ndarray
    ) -> tuple[Node, str]:
        errors = {kind: truth - self._held_out(each, features, truth, "predict") for kind, each in candidates.items()}
        rounding = 1e-9 * truth.std()
        kind = _simplest_adequate({kind: np.maximum(np.abs(each), rounding) ** 2 for kind, each in errors.items()})
        model = candidates[kind].fit(features, truth)
        if errors[kind].std() <= rounding:
            return from_sklearn(model), kind
        # Errors on held-out rows, because a flexible model's own errors are too small.
        noise = noise_like(errors[kind] - errors[kind].mean())
        if kind == "a linear model" and all(dtype.kind in "biuf" for dtype in features.dtypes):
            line = LinearRegression().fit(features.astype(float), truth)
            coefficients = dict(zip(features.columns, line.coef_.tolist(), strict=True))
            return Linear(coefficients, noise, intercept=float(line.intercept_)), kind
        return from_sklearn(model, noise=noise), kind

    def _finite(
        self,
        candidates: dict[str, Estimator],
        features: pd.DataFrame,
        codes: np.ndarray,
        states: tuple[State, ...],
        coupling: str,
    ) -> tuple[Node, str]:
        seen, classes = np.unique(codes, return_inverse=True)
        if len(seen) == 1:
            raise InputError(f"Node {self.target.name!r} is {states[seen[0]]!r} in every row that has its parents.")
        kind = next(iter(candidates))
        in_two_folds = all(len(set(self.folds[codes == code])) > 1 for code in seen)
        if len(candidates) > 1 and in_two_folds:
            losses = {}
            for name, each in candidates.items():
                chances = self._held_out(each, features, classes, "predict_proba")
                losses[name] = -np.log(np.maximum(chances[np.arange(len(classes)), classes], 1e-12))
            kind = _simplest_adequate(losses)
        fitted = from_sklearn(candidates[kind].fit(features, classes), parents=list(features.columns))
        assert fitted.mechanism is not None
        node = Categorical(fitted.mechanism, [states[code] for code in seen], parents=fitted.parents, coupling=coupling)
        return node._over(self.target.name, states), kind


def _simplest_adequate(losses: dict[str, np.ndarray]) -> str:
    """The first model that the best does not beat by more than one standard error."""
    best = min(losses.values(), key=np.mean)
    excesses = {kind: each - best for kind, each in losses.items()}
    return next(kind for kind, each in excesses.items() if each.mean() <= each.std() / np.sqrt(len(each)))


@dataclass(frozen=True, eq=False)
class _AsNumbers:
    """Numbers as they are, and text as one column for each state but the first."""

    states: dict[str, tuple[State, ...] | None]

    def __call__(self, frame: pd.DataFrame) -> np.ndarray:
        columns = []
        for name, states in self.states.items():
            values = frame[name].to_numpy()
            if states is not None and is_text(np.array(states)):
                codes, levels = pd.factorize(values)
                values = encode(name, np.asarray(levels), states)[codes, None] == np.arange(1, max(len(states), 2))
            columns.append(values.astype(float))
        return np.column_stack(columns)
