"""The user's classifier: what it must offer, what it says about itself, and how it is asked."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.frozen import FrozenEstimator

from audits.abstention.features.rows import Layout
from scm.errors import InputError
from scm.mechanisms.features import with_categories
from scm.moved import keep_former_names


class Classifier(Protocol):
    """Anything that answers with one class per row. The rows are of the kind that the user gave.

    `fit`, `classes_`, and `predict_proba` or `decision_function` are used where they exist.

    Example:
        >>> import pandas as pd
        >>> from audits.abstention import L2LoRe
        >>> class LendFrom50:
        ...     def predict(self, rows):
        ...         return rows["income"] >= 50
        >>> loans = pd.DataFrame({"income": range(100)})  # simulated
        >>> model = L2LoRe(LendFrom50(), neighbours=100, max_tuning_rows=2).fit(loans, loans["income"] >= 50)
        >>> model.predict(pd.DataFrame({"income": [20, 80]})).tolist()
        [False, True]
    """

    def predict(self, rows: Any, /) -> ArrayLike:
        """Answer some rows.

        Args:
            rows: An array or a frame, of the kind that `L2LoRe.fit` got.

        Returns:
            One class for each row.
        """


@dataclass(frozen=True, eq=False)
class BlackBox:
    """A fitted classifier, which is only ever asked. Its scores have one column for each of `classes`."""

    model: Classifier
    layout: Layout
    classes: np.ndarray

    def answers(self, frame: pd.DataFrame) -> np.ndarray:
        return np.ravel(ask(self.model, "predict", self._native(frame)))

    def probabilities(self, frame: pd.DataFrame) -> np.ndarray:
        return ask(self.model, "predict_proba", self._native(frame))

    def top_scores(self, frame: pd.DataFrame) -> np.ndarray:
        """The probability of the class that the classifier answers, which need not be the likeliest.

        Without probabilities, it is that class's lead over the best other one in the decision function.
        """
        answered = pd.Index(self.classes).get_indexer(pd.Index(self.answers(frame)))
        has_probabilities = hasattr(self.model, "predict_proba")
        method = "predict_proba" if has_probabilities else "decision_function"
        scores = ask(self.model, method, self._native(frame)).astype(float).reshape(len(frame), -1)
        if scores.shape[1] == 1 and len(self.classes) == 2:
            first = 1 - scores if has_probabilities else np.zeros_like(scores)
            scores = np.column_stack([first, scores])
        if scores.shape[1] != len(self.classes) or (answered < 0).any():
            raise InputError(
                f"The classifier's {method} gives {scores.shape[1]} columns for the {len(self.classes)} classes "
                f"{self.classes.tolist()[:8]}. It must give one column for each class in its classes_."
            )
        is_answer = answered[:, None] == np.arange(len(self.classes))
        if has_probabilities:
            return np.asarray(scores[is_answer])
        return np.asarray(scores[is_answer] - np.where(is_answer, -np.inf, scores).max(axis=1))

    def _native(self, frame: pd.DataFrame) -> object:
        return self.layout.native(with_categories(self.model, frame))


@dataclass(frozen=True, eq=False)
class Likeliest:
    """A model whose `predict` gives probabilities, as a LightGBM Booster's does, as a classifier of 0, 1, 2..."""

    model: Classifier
    classes_: np.ndarray

    def predict_proba(self, rows: object) -> np.ndarray:
        chances = np.asarray(self.model.predict(rows), dtype=float)
        if chances.size == len(chances):
            return np.column_stack([1 - chances, chances])
        return chances

    def predict(self, rows: object) -> np.ndarray:
        return np.asarray(self.predict_proba(rows).argmax(axis=1))


def ask(model: object, method: str, *arguments: object) -> np.ndarray:
    """Call a method of the user's classifier for an array."""
    return np.asarray(call(model, method, *arguments))


def call(model: object, method: str, *arguments: object) -> object:
    """Call a method of the user's classifier, and say so if it is the classifier that refuses the rows."""
    try:
        return getattr(model, method)(*arguments)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # each booster has its own kind of error
        cause = (str(error) or type(error).__name__).splitlines()[0]
        raise InputError(
            f"The classifier refused the rows: {cause} "
            "Give it a pipeline that takes every value, such as an imputer and handle_unknown='ignore'."
        ) from error


def has_scores(model: object) -> bool:
    return hasattr(model, "predict_proba") or hasattr(model, "decision_function")


def stays_fitted(model: object, prefit: bool) -> bool:
    """Whether the model is to be used as it is."""
    cannot_fit = model is not None and not hasattr(model, "fit")
    return prefit or cannot_fit or isinstance(model, FrozenEstimator)


def own_classes(model: object) -> np.ndarray | None:
    """The classes of a fitted model that names them."""
    classes = getattr(model, "classes_", None)
    if classes is None or not len(classes):
        return None
    return np.asarray(classes)


def as_classifier(model: Classifier, rows: object) -> Classifier:
    """The model itself, unless it names no classes and answers these rows with probabilities."""
    if own_classes(model) is not None:
        return model
    answers = ask(model, "predict", rows)
    if answers.dtype.kind != "f" or (answers == np.rint(answers)).all() or not ((answers >= 0) & (answers <= 1)).all():
        return model
    return Likeliest(model, np.arange(max(answers.size // len(answers), 2)))


keep_former_names(__name__)
