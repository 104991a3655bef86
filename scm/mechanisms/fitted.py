"""A fitted scikit-learn model as a node."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np

from scm.errors import ModelError
from scm.mechanisms.additive import Additive
from scm.mechanisms.categorical import Categorical
from scm.node import Node


def from_sklearn(
    estimator: Any,
    *,
    parents: Sequence[str] | None = None,
    noise: Any = None,
    coupling: str | None = "inverse_cdf",
    latent: bool = False,
) -> Node:
    """A copy of a fitted model or pipeline as a node. `parents` are its features, by default those it was fitted on.

    A regressor gives its prediction plus `noise`, if any. A classifier draws a class from `predict_proba` under the
    `coupling`; with `coupling=None` it gives its predicted class, as a deployed model would.
    """
    from sklearn.base import is_classifier
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    try:
        check_is_fitted(estimator)
    except (NotFittedError, TypeError, AttributeError) as error:
        raise ModelError(f"from_sklearn needs a fitted scikit-learn model: {error}") from error
    features = list(getattr(estimator, "feature_names_in_", ()))
    names = features if parents is None else [parents] if isinstance(parents, str) else list(parents)
    if not names:
        raise ModelError("The model was fitted without column names: pass parents=[...] in the order of its columns.")
    if sorted(names) == sorted(features):
        names = features  # The same names in another order must not swap the columns.
    model = copy.deepcopy(estimator)
    if not is_classifier(model):
        predict = _Method(model, "predict", features)
        if noise is None:
            return Node(predict, parents=names, latent=latent)
        return Additive(predict, noise, parents=names, latent=latent)
    if noise is not None:
        raise ModelError("A classifier takes a coupling, not noise=.")
    if coupling is None:
        return Node(_Method(model, "predict", features), parents=names, latent=latent, states=model.classes_)
    if not hasattr(model, "predict_proba"):
        raise ModelError(f"{type(model).__name__} gives no probabilities: pass coupling=None for its predicted class.")
    chances = _Method(model, "predict_proba", features)
    return Categorical(chances, model.classes_, parents=names, coupling=coupling, latent=latent)


class _Method:
    def __init__(self, model: Any, method: str, features: list[str]) -> None:
        self.model, self.method, self.features = model, method, features

    def __call__(self, *values: np.ndarray) -> np.ndarray:
        if not self.features:
            mixed = len({column.dtype.kind in "biuf" for column in values}) > 1
            table = np.column_stack([column.astype(object) if mixed else column for column in values])
            return getattr(self.model, self.method)(table)
        import pandas as pd

        columns = [column for each in values for column in each.reshape(len(each), -1).T]
        if len(columns) != len(self.features):
            raise ModelError(f"the model takes the {len(self.features)} features {self.features}, not {len(columns)}")
        return getattr(self.model, self.method)(pd.DataFrame(dict(zip(self.features, columns, strict=True))))
