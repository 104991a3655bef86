"""The choice among a line, a quadratic and boosting, by their fit to held-out rows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, PolynomialFeatures, StandardScaler

from scm.fitting.feeds import with_known_labels
from scm.fitting.own_models import OwnModel
from scm.states import State, encode, is_text

Estimator: TypeAlias = Any
"""scikit-learn has no types."""

_MOST_TO_SQUARE = 20


@dataclass(frozen=True, eq=False)
class AsNumbers:
    """Numbers as they are. Text and the other `labelled` columns get one column for each state but the first."""

    states: dict[str, tuple[State, ...] | None]
    labelled: tuple[str, ...] = ()

    def __call__(self, frame: pd.DataFrame) -> np.ndarray:
        columns = []
        for name, states in self.states.items():
            values = frame[name].to_numpy()
            if states is not None and (name in self.labelled or is_text(np.array(states))):
                codes, levels = pd.factorize(values)
                values = encode(name, np.asarray(levels), states)[codes, None] == np.arange(1, max(len(states), 2))
            columns.append(values.astype(float))
        return np.column_stack(columns)


def pipelines(features: pd.DataFrame, numbers: AsNumbers, line: Estimator, boosting: Estimator) -> dict[str, Estimator]:
    """The candidates, by their kind in words, from the simplest."""
    steps = {"a linear model": [StandardScaler(), line]}
    if numbers(features[:1]).shape[1] <= _MOST_TO_SQUARE:
        steps["a quadratic model"] = [StandardScaler(), PolynomialFeatures(include_bias=False), clone(line)]
    steps["gradient boosting"] = [boosting]
    return {kind: make_pipeline(FunctionTransformer(numbers), *each) for kind, each in steps.items()}


def held_out(
    model: Estimator,
    features: pd.DataFrame,
    truth: np.ndarray,
    folds: np.ndarray,
    method: str,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    """Each row's prediction by the model as fitted to the other folds."""
    if isinstance(model, OwnModel):
        return _held_out_of_own(model, features, truth, folds, method)
    split = PredefinedSplit(folds)
    return np.asarray(
        cross_val_predict(model, features, truth, cv=split, method=method, params=weighing(model, weights))
    )


def _held_out_of_own(
    model: OwnModel, features: pd.DataFrame, truth: np.ndarray, folds: np.ndarray, method: str
) -> np.ndarray:
    """These rows only measure the noise. The model that is kept is fitted to all of them, and so knows every label."""
    parts = []
    for fold in np.unique(folds):
        is_held = folds == fold
        answer = getattr(clone(model).fit(features[~is_held], truth[~is_held]), method)
        try:
            parts.append(answer(features[is_held]))
        except ValueError:
            parts.append(answer(with_known_labels(features[is_held], features[~is_held])))
    return np.concatenate(parts)[np.argsort(np.argsort(folds, kind="stable"))]


def weighing(model: Estimator, weights: np.ndarray | None) -> dict[str, np.ndarray]:
    """The arguments of `fit` that give one of the `pipelines` these weights, if there are any."""
    return {} if weights is None else {f"{model.steps[-1][0]}__sample_weight": weights}


def simplest_adequate(losses: dict[str, np.ndarray]) -> str:
    """The first model that the best does not beat by more than one standard error."""
    best = min(losses.values(), key=np.mean)
    excesses = {kind: each - best for kind, each in losses.items()}
    return next(kind for kind, each in excesses.items() if each.mean() <= each.std() / np.sqrt(len(each)))
