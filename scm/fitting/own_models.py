"""A user's own model, wherever one is fitted: a seeded copy, fed its columns in a form that it takes."""

from __future__ import annotations

import copy
import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, NoReturn, Self, TypeVar

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.compose import make_column_selector
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import KFold
from sklearn.preprocessing import TargetEncoder
from sklearn.utils import get_tags

from scm.fitting.feeds import LABELS_SHOWN, Feed, as_pandas, distinct_names, fed, levels_of
from scm.mechanisms.features import first_inside, native_categories

_SEEDS = ("random_state", "random_seed", "seed")
_ANSWERS = ("predict", "predict_proba", "decision_function")
_TRIAL_ROWS = 20
T = TypeVar("T")


def is_classifier(model: Any) -> bool:
    """scikit-learn's own test misses a class whose mixin stands last, and fails on a model from elsewhere."""
    if isinstance(model, OwnModel):
        return is_classifier(model.model)
    if isinstance(model, ClassifierMixin):
        return True
    if steps := getattr(model, "steps", None):
        return is_classifier(steps[-1][1])
    kind = get_tags(model).estimator_type if hasattr(model, "__sklearn_tags__") else None
    kind = kind or getattr(model, "_estimator_type", None)
    return hasattr(model, "predict_proba") if kind is None else bool(kind == "classifier")


def unfitted_copy(model: T, seed: int | None = None) -> T:
    """A copy to fit, in which each part that has no seed of its own gets `seed`."""
    try:
        copied: T = clone(model, safe=False)
    except RuntimeError:  # CatBoost copies its own arguments, for which `clone` refuses it.
        copied = copy.deepcopy(model)
    if seed is not None:
        for part in _parts(copied):
            _seed(part, seed)
    return copied


def _parts(value: Any) -> Iterator[Any]:
    """A model and all that it holds: steps, candidates of a search, splitters. A frozen one is shared, not copied."""
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        for each in value:
            yield from _parts(each)
    elif not isinstance(value, type | FrozenEstimator):
        yield value
        if hasattr(value, "get_params"):
            yield from _parts(value.get_params(deep=False))


def _seed(part: Any, seed: int) -> None:
    if not hasattr(part, "get_params"):
        is_copied = hasattr(part, "fit") or hasattr(part, "split")
        if is_copied and getattr(part, "random_state", 0) is None:
            part.random_state = seed % 2**32
        return
    options = part.get_params(deep=False)
    if isinstance(part, TargetEncoder) and options.get("random_state", "deprecated") == "deprecated":
        # From scikit-learn 1.9 it takes a seed only through its splitter.
        if isinstance(part.cv, Integral) and options.get("shuffle", True):
            part.set_params(cv=KFold(part.cv, shuffle=True, random_state=seed % 2**32))
        return
    names = [name for name in _SEEDS if name in options]
    if _is_from(part, "catboost"):  # It lists only the options that were set, and takes none once it is fitted.
        names = [] if part.is_fitted() else names or ["random_seed"]
    if names and all(options.get(name) is None for name in names):
        part.set_params(**{names[0]: seed % (2**31 if _is_from(part, "lightgbm") else 2**32)})


def _is_from(model: object, library: str) -> bool:
    return any(kind.__module__.partition(".")[0] == library for kind in type(model).__mro__)


class OwnModel(BaseEstimator):  # type: ignore[misc]
    """Fits a seeded copy of `model`, as `model_`, on the first form of the columns that it takes.

    A frame is offered as it is, then with its text as labels of another dtype, then with indicators in their place.
    Each form is also offered under plain names. `feed_` is the form that was taken, or None if the frame was taken as
    it is. Give that as `feed` to spare a later fit the search. `levels` replaces the labels found in the frame.
    With them, a model that would pass over text, as one that selects numbers does, gets indicators. `means` fill gaps.
    At most `most_labels` of a column's labels get an indicator, so a caller must heed `feed_.pooled`.
    """

    def __init__(
        self,
        model: Any,
        seed: int,
        levels: Mapping[Hashable, Sequence[Hashable]] | None = None,
        feed: Feed | None = None,
        means: Mapping[Hashable, float] | None = None,
        most_labels: int = LABELS_SHOWN,
    ) -> None:
        self.model = model
        self.seed = seed
        self.levels = levels
        self.feed = feed
        self.means = means
        self.most_labels = most_labels

    def __sklearn_clone__(self) -> OwnModel:
        return OwnModel(self.model, self.seed, self.levels, self.feed, self.means, self.most_labels)

    def fit(self, rows: Any, target: np.ndarray, **options: object) -> Self:
        """If no form is taken, the error is that of the first, which is the closest to what the user gave."""
        frame = as_pandas(rows)
        is_search = frame is not None and self.feed is None
        feeds = self._feeds(frame, target, options) if frame is not None and is_search else [self.feed]
        errors = []
        taken: tuple[Any, Feed | None] | None = None
        for feed in feeds:
            try:
                model = self._fitted(fed(feed, rows), target, options)
            except MemoryError:
                raise
            except Exception as error:  # Each library has its own kind of error.
                errors.append(error)
                continue
            if is_search and self.levels and feed is not None and _passes_over_text(model, feed, rows):
                taken = taken or (model, feed)
                continue
            taken = model, feed
            break
        if taken is None:
            raise errors[0]
        self.model_, self.feed_ = taken
        if frame is not None:
            self.feature_names_in_ = np.array(frame.columns, object)
        return self

    def __getattr__(self, name: str) -> Any:
        """It has the classes and the ways to answer that the user's model has, and no others."""
        if name not in (*_ANSWERS, "classes_"):
            raise AttributeError(name)
        found = getattr(vars(self).get("model_", self.model), name)
        if name == "classes_":
            return found

        def answer(rows: object) -> Any:
            return getattr(self.model_, name)(fed(self.feed_, rows))

        answer.__name__ = name
        return answer

    def _fitted(self, rows: object, target: np.ndarray, options: Mapping[str, object]) -> Any:
        model = unfitted_copy(self.model, self.seed)
        model.fit(rows, target, **options)
        return model

    def _feeds(self, frame: pd.DataFrame, target: np.ndarray, options: Mapping[str, object]) -> Iterator[Feed | None]:
        levels = levels_of(frame) if self.levels is None else self.levels
        texts = self._text_forms(frame, levels)
        if self._takes_labels_for_numbers(frame, levels, target, options):
            texts = ["indicators", *texts]
        names = [str(name) for name in frame]
        # LightGBM prints its refusal of a name, so it is not offered one that it would refuse.
        refuses_names = _starts_with_lightgbm(self.model) and any(re.search(r'[",:\[\]{}]', name) for name in names)
        are_plain = distinct_names(names, plain=True) == names
        for text in dict.fromkeys(texts):
            if text == "given":
                yield from [] if refuses_names else [None]
                continue
            feed = Feed(levels, text, means=self.means or {}, most_labels=self.most_labels)
            if not refuses_names:
                yield feed
            if not are_plain:
                yield replace(feed, plain_names=True)

    def _text_forms(self, frame: pd.DataFrame, levels: Mapping[Hashable, Sequence[Hashable]]) -> list[str]:
        """A pipeline that selects columns by their dtype would drop text of another without a word, so that leads."""
        given = ["given"] if self.levels is None else []
        if not levels:
            return [*given, "object"]
        parts = list(_parts(self.model))
        selectors = [part for part in parts if isinstance(part, make_column_selector)]
        text = frame[list(levels)].head(_TRIAL_ROWS)
        forms = {"given": text.rename(columns=str)} if given else {}
        forms |= {dtype: Feed(levels, dtype)(text) for dtype in ("object", "string", "category")}
        selected = [name for name, form in forms.items() if any(each(form) for each in selectors)]
        is_native = any(native_categories(part, list(frame.columns)) or _wants_categories(part) for part in parts)
        return [*selected, *given, "object", *(["category"] if is_native else []), "indicators", "category"]

    def _takes_labels_for_numbers(
        self,
        frame: pd.DataFrame,
        levels: Mapping[Hashable, Sequence[Hashable]],
        target: np.ndarray,
        options: Mapping[str, object],
    ) -> bool:
        """A regression reads the labels "1", "2" and "3" as amounts. It shows by refusing words in their place."""
        numbered = [name for name, labels in levels.items() if _are_numerals(labels)]
        if not numbered:
            return False
        worded = frame.copy()
        for name in numbered:
            words = ("label " + frame[name].astype(str)).astype(object)
            worded[name] = words.astype("category") if isinstance(frame[name].dtype, pd.CategoricalDtype) else words
        trial = OwnModel(self.model, self.seed, None if self.levels is None else levels_of(worded), means=self.means)
        try:
            feed = trial.fit(worded, target, **options).feed_
        except Exception:  # The fit on the real labels says what is wrong.
            return False
        return feed is not None and feed.text == "indicators"


class _Unreadable:
    """A cell that fails whatever a model does with it."""

    def _fail(self, *_: object) -> NoReturn:
        raise TypeError("This cell was read.")

    __hash__ = __eq__ = __ne__ = __str__ = _fail


def _passes_over_text(model: Any, feed: Feed, rows: pd.DataFrame) -> bool:
    """Whether the fitted model answers without a look at any text."""
    if not feed.keeps_text:
        return False
    trial = feed(rows.head(_TRIAL_ROWS))
    for place, name in enumerate(rows.columns):
        if name in feed.levels:
            trial.isetitem(place, np.full(len(trial), _Unreadable()))
    try:
        (getattr(model, "predict_proba", None) or model.predict)(trial)
    except Exception:  # Each library has its own kind of error.
        return False
    return True


def _starts_with_lightgbm(model: object) -> bool:
    """Whether LightGBM gets the columns as they come, alone or inside a search or a calibration."""
    return model is not None and (_is_from(model, "lightgbm") or _starts_with_lightgbm(first_inside(model)))


def _wants_categories(part: object) -> bool:
    return bool(getattr(part, "enable_categorical", False))


def _are_numerals(labels: Sequence[Hashable]) -> bool:
    texts = [label for label in labels if label is not None]
    are_text = bool(texts) and all(isinstance(label, str) for label in texts)
    return are_text and bool(pd.to_numeric(pd.Series(texts), errors="coerce").notna().all())
