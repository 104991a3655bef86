"""The columns that a model was fitted on, and which of them are categories, whichever library fitted it."""

from __future__ import annotations

import re
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from scm.errors import InputError, did_you_mean

if TYPE_CHECKING:
    import pandas as pd

Name = TypeVar("Name", bound=Hashable)

_NAMES = ("feature_names_in_", "feature_name_", "feature_names_", "feature_names", "feature_name")
"""Where scikit-learn, LightGBM, CatBoost, and the boosters of XGBoost and LightGBM keep them."""

_CATEGORY_OPTIONS = ("cat_features", "categorical_feature", "categorical_features", "categorical_column")
_WRAPPED = ("best_estimator_", "estimator_", "regressor_", "estimator")


def feature_names(model: object) -> list[str] | None:
    """In the model's order and spelling. None if it was fitted without names."""
    for attribute in _NAMES:
        found = getattr(model, attribute, None)
        if callable(found):
            found = found()
        if found is not None:
            is_booster = any(hasattr(model, each) for each in _NAMES[1:])
            return _unless_numbered([str(name) for name in found], is_booster)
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


def with_categories(model: object, frame: pd.DataFrame) -> pd.DataFrame:
    """LightGBM wants the columns that were pandas categories to be so again, and then matches them by value."""
    places = _category_columns(model)
    return frame.astype({frame.columns[place]: "category" for place in places}) if places else frame


def _category_columns(model: object) -> list[int]:
    booster = getattr(model, "booster_", None)
    if booster is not None and booster.pandas_categorical:
        settings = booster.params  # A copy of a booster keeps the list under another name.
        return list(settings.get("categorical_column") or settings.get("categorical_feature", ()))
    inner = first_inside(model)
    return [] if inner is None else _category_columns(inner)


def native_categories(model: Any, names: Sequence[Hashable]) -> list[Hashable]:
    """The columns that a booster was told to read as categories, even if they hold numbers."""
    from sklearn.frozen import FrozenEstimator

    if isinstance(model, FrozenEstimator):
        model = model.estimator
    options: dict[str, object] = {}
    for holder in (model, getattr(model, "booster_", None)):
        if isinstance(stored := getattr(holder, "params", None), dict):
            options |= stored
    if hasattr(model, "get_params"):
        options |= model.get_params()
    if hasattr(model, "get_cat_feature_indices") and model.is_fitted():
        options["cat_features"] = model.get_cat_feature_indices()
    declared: list[Hashable] = []
    for option, value in options.items():
        if option.removeprefix("estimator__") in _CATEGORY_OPTIONS and isinstance(value, list | tuple | np.ndarray):
            declared += _columns_meant(list(value), names)
    return declared


def _columns_meant(entries: list[Hashable], names: Sequence[Hashable]) -> list[Hashable]:
    """Boosters take names, positions or a mask."""
    if len(entries) == len(names) and all(isinstance(entry, bool | np.bool_) for entry in entries):
        return [name for name, is_meant in zip(names, entries, strict=True) if is_meant]
    places = {int(entry) for entry in entries if isinstance(entry, int | np.integer)}
    return [name for place, name in enumerate(names) if place in places or (isinstance(name, str) and name in entries)]


def _unless_numbered(names: list[str], is_booster: bool) -> list[str] | None:
    """Boosters that are fitted on an array make names up."""
    for prefix in ("", "Column_") if is_booster else ("Column_",):
        if names == [f"{prefix}{place}" for place in range(len(names))]:
            return None
    return names
