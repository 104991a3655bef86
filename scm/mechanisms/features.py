"""The names of the columns that a model was fitted on, whichever library fitted it."""

from __future__ import annotations

import re
from collections.abc import Hashable, Sequence
from typing import TypeVar

from scm.errors import InputError, did_you_mean

Name = TypeVar("Name", bound=Hashable)

_NAMES = ("feature_names_in_", "feature_name_", "feature_names_", "feature_names", "feature_name")
"""Where scikit-learn, LightGBM, CatBoost, and the boosters of XGBoost and LightGBM keep them."""

_WRAPPED = ("best_estimator_", "estimator_", "regressor_", "estimator")


def feature_names(model: object) -> list[str] | None:
    """In the model's order and spelling. None if it was fitted without names."""
    for attribute in _NAMES:
        found = getattr(model, attribute, None)
        if callable(found):
            found = found()
        if found is not None:
            return _unless_numbered([str(name) for name in found])
    inner = first_inside(model)
    return None if inner is None else feature_names(inner)


def first_inside(model: object) -> object | None:
    """The model that a pipeline or a wrapper hands its columns to."""
    steps = [step for _, step in getattr(model, "steps", ())]
    wrapped = [getattr(model, attribute, None) for attribute in _WRAPPED]
    return next((each for each in (*steps, *wrapped) if each is not None and not isinstance(each, str)), None)


def spelling(name: object) -> str:
    """A name as LightGBM keeps it, with underscores for spaces."""
    return re.sub(r"\s", "_", str(name))


def fitted_columns(model: object, given: Sequence[Name]) -> list[Name] | None:
    """The names among `given` that the model was fitted on, in the model's order. None if it has no names."""
    features = feature_names(model)
    if features is None:
        return None
    known = {spelling(name): name for name in given} | {str(name): name for name in given}
    for feature in features:
        if feature not in known:
            raise InputError(f"The model was fitted on {feature!r}, which is absent. {did_you_mean(feature, given)}")
    return [known[feature] for feature in features]


def _unless_numbered(names: list[str]) -> list[str] | None:
    """Boosters that are fitted on an array make names up."""
    for prefix in ("", "Column_"):
        if names == [f"{prefix}{place}" for place in range(len(names))]:
            return None
    return names
