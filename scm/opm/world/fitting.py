"""An outcome prediction model learnt from simulated patients."""

from collections.abc import Callable
from typing import Any, Protocol, Self, TypeGuard

import numpy as np

from scm.errors import InputError

TRAINING_START = 2**48
"""Training patients start here in the population of a seed, far from any that a study draws with the same seed."""


class Estimator(Protocol):
    """A classifier or a regressor that follows scikit-learn's conventions."""

    def fit(self, features: Any, outcome: Any, /) -> Self: ...

    def predict(self, features: Any, /) -> Any: ...


def is_estimator(value: object) -> TypeGuard[Estimator]:
    return hasattr(value, "fit") and (hasattr(value, "predict_proba") or hasattr(value, "predict"))


def is_fitted(estimator: Estimator) -> bool:
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    try:
        check_is_fitted(estimator)
    except NotFittedError:
        return False
    return True


def fitted_copy(estimator: Estimator, x: np.ndarray, outcome: np.ndarray, groups: int | None, seed: int) -> Estimator:
    """A fitted copy, whose own chance `seed` fixes. Groups become one indicator column each."""
    from scm.fitting.own_models import unfitted_copy

    if outcome.min() == outcome.max():
        raise InputError(f"All {len(x):,} training patients have the same outcome, so no model can be fitted.")
    if outcome.dtype == bool:
        outcome = outcome.astype(int)
    elif hasattr(estimator, "predict_proba"):
        raise InputError("The outcome is a number, so `score` must be a regressor, not a classifier.")
    copy = unfitted_copy(estimator, seed)
    copy.fit(_design(x, groups), outcome)
    return copy


def predictor(estimator: Estimator, groups: int | None) -> Callable[[np.ndarray], np.ndarray]:
    """The fitted estimator's P(Y = 1), or its prediction of a number, as a function of features."""
    if not hasattr(estimator, "predict_proba"):
        return lambda x: np.asarray(estimator.predict(_inputs(estimator, x, groups)))
    classes = np.asarray(getattr(estimator, "classes_", (0, 1))).tolist()
    if set(classes) != {0, 1}:
        raise InputError(f"`score` was fitted on the classes {classes[:6]}. Fit it on outcomes coded 0 and 1.")
    column = classes.index(1)
    predict_proba = estimator.predict_proba
    return lambda x: np.asarray(predict_proba(_inputs(estimator, x, groups)))[:, column]


def _design(x: np.ndarray, groups: int | None) -> np.ndarray:
    if groups is None:
        return x.reshape(len(x), -1)
    return np.asarray(x[:, None] == np.arange(groups))


def _inputs(estimator: Estimator, x: np.ndarray, groups: int | None) -> object:
    """Features for a fitted estimator. One that was fitted on a simulated table gets that table's columns by name."""
    names = list(getattr(estimator, "feature_names_in_", ()))
    if not names:
        return _design(x, groups)
    import pandas as pd

    columns = {f"x{list(index)}" if index else "x": x[:, *index] for index in np.ndindex(x.shape[1:])}
    unknown = [name for name in names if name not in columns]
    if not unknown:
        return pd.DataFrame(columns)[names]
    design = _design(x, groups)
    if len(unknown) < len(names) or len(names) != design.shape[1]:
        raise InputError(f"`score` was fitted on {unknown[0]!r}, but the features here are {list(columns)[:12]}.")
    return pd.DataFrame(design, columns=names)
