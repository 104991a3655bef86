"""Models that are fitted on some rows and predict for others, and the folds that keep those apart."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from audits.opm.encoding import Encoded
from audits.opm.regression import linear_predictions, logistic_predictions
from audits.opm.study import Study
from scm.errors import InputError

FOLDS = 5


class Model(Protocol):
    """A scikit-learn estimator. It is copied before each fit."""

    def fit(self, *args: Any, **kwargs: Any) -> Any: ...


def assign_folds(study: Study, rng: np.random.Generator) -> np.ndarray:
    """A fold for every row, dealt evenly within each arm and binary outcome. A cluster stays in one fold."""
    if study.clusters is not None:
        kinds = np.round(2 * np.bincount(study.clusters, study.treatment) / np.bincount(study.clusters))
        return np.asarray(_deal(kinds, rng)[study.clusters])
    kinds = 4 * study.treatment + 2 * study.outcome.missing
    if not study.outcome.numeric:
        kinds += study.outcome.values == 1
    return _deal(kinds, rng)


def _deal(kinds: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    shuffled = rng.permutation(len(kinds))
    order = shuffled[np.argsort(kinds.astype(np.int8)[shuffled], kind="stable")]
    folds = np.empty(len(kinds), np.int8)
    folds[order] = np.arange(len(kinds)) % FOLDS
    return folds


def repeated(rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The row numbers, each about as many times as its weight, so that any model can be fitted with weights."""
    counts = np.diff(np.floor(np.cumsum(weights[rows]) + 0.5), prepend=0)
    return np.repeat(rows, counts.astype(int))


@dataclass(frozen=True, eq=False)
class Learner:
    """The `model` that a user passed as `argument`, or else a ridge or logistic regression.

    The regression gets as many squares, products and bends as `informative` rows can bear.
    """

    columns: Encoded
    informative: int = 0
    model: Model | None = None
    argument: str = ""
    seed: int = 0

    @cached_property
    def basis(self) -> np.ndarray:
        return self.columns.flexible(self.informative)

    def predict(self, target: np.ndarray, train: np.ndarray, held: np.ndarray, *, numeric: bool = False) -> np.ndarray:
        """The expected `target` of the rows `held`, learnt from the rows `train`. Both are row numbers."""
        known = target[train]
        if not len(known):
            return np.zeros(len(held))
        if known.min() == known.max():
            return np.full(len(held), float(known[0]))
        if self.model is None:
            regression = linear_predictions if numeric else logistic_predictions
            return regression(self.basis[train], known.astype(float), self.basis[held])
        if numeric:
            return self.own_predictions(known, train, held, numeric=True)
        chances = self.own_predictions(known.astype(int), train, held, numeric=False)
        return np.asarray(np.clip(chances, 0, 1))

    def own_predictions(
        self, known: np.ndarray, train: np.ndarray, held: np.ndarray, *, numeric: bool, **options: np.ndarray
    ) -> np.ndarray:
        """From a copy of the user's model, whose own chance the seed fixes."""
        from sklearn.base import clone, is_classifier

        try:
            model = clone(self.model)
            parameters = model.get_params()
            unseeded = [name for name in parameters if name.endswith("random_state") and parameters[name] is None]
            model.set_params(**dict.fromkeys(unseeded, self.seed % 2**31))
            if numeric and is_classifier(model):
                raise TypeError("it is a classifier, and a regressor is needed")
            model.fit(self.columns.named.take(train), known, **options)
            rows = self.columns.named.take(held)
            predictions = model.predict_proba(rows)[:, 1] if is_classifier(model) else model.predict(rows)
        except (TypeError, ValueError, AttributeError) as error:
            raise InputError(f"`{self.argument}` could not be used as a scikit-learn model: {error}") from error
        if not np.isfinite(predictions).all():
            raise InputError(f"`{self.argument}` predicted a value that is missing or infinite.")
        return np.asarray(predictions, float)
