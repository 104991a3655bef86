"""A fitted scikit-learn model as a node."""

from __future__ import annotations

import copy
import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from scm.errors import ModelError, did_you_mean
from scm.mechanisms.additive import Additive
from scm.mechanisms.categorical import Categorical
from scm.mechanisms.features import feature_names, spelling, with_categories
from scm.node import FITTED, Node, listed_names
from scm.noise import as_noise
from scm.states import as_states, encode, in_order_given

if TYPE_CHECKING:
    import pandas as pd


def from_sklearn(
    estimator: Any,
    *,
    parents: Sequence[str] | Mapping[str, str] | None = None,
    noise: object = None,
    coupling: str | float | None = "inverse_cdf",
    latent: bool = False,
    states: Iterable[object] | None = None,
) -> Node:
    """A copy of a fitted model or pipeline as a node.

    Args:
        estimator: A fitted regressor or classifier with scikit-learn's methods.
        parents: The nodes that are its features, matched by name. None means the names that it was fitted on. Where the
            names differ, give a dict from each feature to its node. If it was fitted without names, list the nodes in
            the order of its columns.
        noise: What is added to a regressor's prediction. None adds nothing, and a classifier takes none.
        coupling: The coupling under which a classifier draws a class from `predict_proba`. With None it gives its
            predicted class, as a deployed model would.
        latent: Whether nobody could record the node. `World.observed()` then leaves it out.
        states: A classifier's classes in order. None keeps the classifier's own order.

    Returns:
        A `Categorical` for a classifier that draws, an `Additive` for a regressor with noise, and else a `Node` without
        noise.

    Example:
        >>> from sklearn.linear_model import LinearRegression
        >>> from scm import SCM, Normal, from_sklearn
        >>> line = LinearRegression().fit([[0], [1], [2]], [1, 3, 5])
        >>> model = SCM(dose=Normal(), level=from_sklearn(line, parents=["dose"], noise=Normal()))
        >>> round(model.counterfactual("level", {"dose": 2}, given={"dose": 0, "level": 1.5}).mean(), 2)
        5.5
    """
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    from scm.fitting.own_models import OwnModel, is_classifier

    try:
        check_is_fitted(estimator)
    except (NotFittedError, TypeError, AttributeError) as error:
        raise ModelError(f"from_sklearn needs a fitted scikit-learn model: {error}") from error
    features = feature_names(estimator) or []
    names = _parents(features, parents)
    # An `OwnModel` is a copy already, and LightGBM cannot copy a model whose categories were given by name.
    model = estimator if isinstance(estimator, OwnModel) else copy.deepcopy(estimator)
    predict = _Method(model, "predict", features)
    if not is_classifier(model):
        if states is not None:
            raise ModelError("A regressor has no classes to put in order: leave out `states`.")
        if noise is None:
            return Node(predict, parents=names, latent=latent)._with_trial("short")
        keeps_column = as_noise(noise).shape == (1,)
        additive = Additive(replace(predict, flat=not keeps_column), noise, parents=names, latent=latent)
        return additive._with_trial("short")._assuming(FITTED)
    if noise is not None:
        raise ModelError("A classifier takes a `coupling`, not `noise`.")
    classes = as_states(model.classes_)
    ordered = classes if states is None else in_order_given("the classifier", classes, states)
    if coupling is None:
        return Node(predict, parents=names, latent=latent, states=ordered)._with_trial("short")
    if not hasattr(model, "predict_proba"):
        raise ModelError(
            f"{type(model).__name__} gives no probabilities: pass `coupling=None` for its predicted class."
        )
    columns = encode("the classifier", np.array(ordered), classes)
    chances = _Method(model, "predict_proba", features, flat=False, columns=columns)
    drawn = Categorical(chances, ordered, parents=names, coupling=coupling, latent=latent)
    return drawn._with_trial("short")._assuming(FITTED)


def _parents(features: list[str], parents: Sequence[str] | Mapping[str, str] | None) -> list[str]:
    """The nodes that feed the model, in the order of its columns."""
    if not features:
        if not parents or isinstance(parents, Mapping):
            raise ModelError("The model was fitted without column names: list `parents` in the order of its columns.")
        return listed_names(parents)
    if parents is None:
        return features
    if not isinstance(parents, Mapping):
        return _matched(features, listed_names(parents))
    nodes = {spelling(feature): node for feature, node in parents.items()}
    known = [spelling(feature) for feature in features]
    for feature in nodes:
        if feature not in known:
            raise ModelError(f"The model has no feature {feature!r}. {did_you_mean(feature, features)}")
    return [nodes.get(spelling(feature), feature) for feature in features]


def _matched(features: list[str], names: list[str]) -> list[str]:
    if sorted(names) == sorted(features):
        return features
    wanted = list(dict.fromkeys(_loosely(feature) for feature in features))
    given = {_loosely(name): name for name in names}
    if len(given) == len(names) and given.keys() == set(wanted):
        return [given[feature] for feature in wanted]
    advice = f"Say which node feeds which feature, as in `parents={{{features[0]!r}: {names[0]!r}}}`."
    for place, name in enumerate(map(_loosely, names)):
        if name in wanted and wanted.index(name) != place:
            raise ModelError(f"The model was fitted on {features}, which the parents {names} match in part. {advice}")
    if len(given.keys() - set(wanted)) > 1:
        message = f"The model was fitted on {features}, so the parents {names} are taken in that order. {advice}"
        warnings.warn(message, stacklevel=4)
    return names


def _loosely(name: str) -> str:
    """Without case, spaces, or the index that marks a column of a vector-valued node."""
    return re.sub(r"\[[\d, ]+\]$", "", name).casefold().replace(" ", "_")


@dataclass(frozen=True, eq=False)
class _Method:
    model: Any
    method: str
    features: list[str]
    flat: bool = True
    """Whether one column of predictions stands for one number per unit."""
    columns: np.ndarray | None = None

    def __call__(self, *values: np.ndarray) -> np.ndarray:
        table = self._frame(values) if self.features else _array(values)
        answer = np.asarray(getattr(self.model, self.method)(table))
        if self.columns is not None:
            return answer[:, self.columns]
        if self.flat and answer.shape[1:] == (1,):
            return answer[:, 0]
        return answer

    def _frame(self, values: Sequence[np.ndarray]) -> pd.DataFrame:
        import pandas as pd

        columns = [column for each in values for column in each.reshape(len(each), -1).T]
        if len(columns) != len(self.features):
            raise ModelError(f"the model takes the {len(self.features)} features {self.features}, not {len(columns)}")
        frame = pd.DataFrame(dict(zip(self.features, columns, strict=True)))
        return with_categories(self.model, frame)


def _array(values: Sequence[np.ndarray]) -> np.ndarray:
    if len({column.dtype.kind in "biuf" for column in values}) > 1:
        values = [column.astype(object) for column in values]
    return np.column_stack(values)
