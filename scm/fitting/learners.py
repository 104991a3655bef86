"""Nodes that scikit-learn fits: those that are continuous, or have a continuous parent."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression

from scm.errors import InputError, ModelError
from scm.fitting.choice import AsNumbers, Estimator, held_out, pipelines, simplest_adequate, weighing
from scm.fitting.columns import MAX_STATES, Column
from scm.fitting.own_models import OwnModel, is_classifier
from scm.fitting.residuals import noise_like
from scm.fitting.spread import fit_spread
from scm.mechanisms.additive import Linear
from scm.mechanisms.categorical import Categorical
from scm.mechanisms.fitted import from_sklearn
from scm.mechanisms.varying import Varying
from scm.node import Node
from scm.states import State

LEAST_ROWS = 10

_FOLDS = 5
_ROUNDING = 1e-9
_MOST_WEIGHT = 100
_FALSE_ALARM = 0.001
_NEGLIGIBLE = 0.05
_OF_LABELS = " that takes numbered categories as labels"

_AsNumbers = AsNumbers
"""The name under which stored models hold it."""


@dataclass(frozen=True, eq=False)
class Learner:
    """One node's rows, in an order that depends only on their values."""

    target: Column
    parents: list[Column]
    rows: np.ndarray
    folds: np.ndarray
    seed: int
    notes: list[str] = field(default_factory=list)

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

    def node(self, estimator: Estimator | None, coupling: str | float) -> tuple[Node, str]:
        """The node, and its kind of model in words."""
        features = pd.DataFrame({each.name: each.values(self.rows) for each in self.parents})
        truth = self.target.numbers[self.rows]
        if estimator is None:
            candidates = self._candidates(features)
        elif is_classifier(estimator) == (self.target.states is not None):
            own = OwnModel(estimator, self.seed, most_labels=MAX_STATES)
            candidates = {f"the given {type(estimator).__name__}": own}
        elif self.target.states is None:
            raise InputError(f"Node {self.target.name!r} is continuous: give it a regressor, or list its `states`.")
        else:
            raise InputError(
                f"Node {self.target.name!r} is discrete: give it a classifier, or list it in `continuous`."
            )
        if self.target.states is None:
            node, kind = self._additive(candidates, features, truth)
        else:
            node, kind = self._finite(candidates, features, truth.astype(np.intp), self.target.states, coupling)
        if estimator is None and _OF_LABELS not in kind:
            self.notes.extend(
                f"The model of {self.target.name!r} takes the categories of {name!r} as amounts, since labels do not "
                "fit clearly better. If they are only names, make them text. If they are amounts, give them an order."
                for name in self._numbered(features)
            )
        return node, kind

    def _numbered(self, features: pd.DataFrame) -> list[str]:
        """The parents whose labels are numbers."""
        return [name for name in self._numbers.labelled if features[name].dtype.kind in "iuf"]

    def _note_lost_labels(self, model: Estimator, features: pd.DataFrame, truth: np.ndarray) -> None:
        """A user's pipeline may drop a parent's labels, or pool them. `truth` has the shape of the model's answers."""
        if not isinstance(model, OwnModel):
            return
        answer = model.predict if self.target.states is None else model.predict_proba
        answers = np.reshape(answer(features), truth.shape)
        order = np.random.default_rng(self.seed).permutation(len(features))
        for name in self._numbers.labelled:
            shuffled = features.copy()
            shuffled[name] = features[name].to_numpy()[order]
            if not shuffled.equals(features) and np.array_equal(np.reshape(answer(shuffled), truth.shape), answers):
                self.notes.append(
                    f"The given model of {self.target.name!r} makes no use of its parent {name!r}, so the effect of "
                    "that arrow cannot be trusted. If the model selects its columns, add an encoder for this one."
                )
            elif truth.std() and _gathers(truth, answers, features[name].to_numpy()):
                self.notes.append(
                    f"The given model of {self.target.name!r} misses differences between the labels of {name!r}, so "
                    "their effects will be wrong. It may pool or shrink them, or take them as amounts."
                )

    @property
    def _numbers(self) -> AsNumbers:
        labelled = tuple(each.name for each in self.parents if each.are_labels)
        return AsNumbers({each.name: each.states for each in self.parents}, labelled)

    def _candidates(self, features: pd.DataFrame) -> dict[str, Estimator]:
        line = LogisticRegression(C=100, max_iter=1000)
        boosting = HistGradientBoostingClassifier
        if self.target.states is None:
            line = LinearRegression()
            boosting = HistGradientBoostingRegressor
        trees = boosting(max_depth=3, early_stopping=False, random_state=self.seed)
        candidates = pipelines(features, AsNumbers(self._numbers.states), line, trees)
        # Numbered categories may be doses or sites. They are amounts unless held-out rows show that they are not.
        if self._numbered(features):
            of_labels = pipelines(features, self._numbers, clone(line), clone(trees))
            candidates |= {kind + _OF_LABELS: each for kind, each in of_labels.items()}
        return candidates

    def _regression(
        self, candidates: dict[str, Estimator], features: pd.DataFrame, truth: np.ndarray, weights: np.ndarray | None
    ) -> tuple[str, Estimator, np.ndarray]:
        """The chosen kind, its fit, and its errors on held-out rows: a flexible model's own errors are too small."""
        errors = {}
        losses = {}
        for kind, each in candidates.items():
            errors[kind] = truth - held_out(each, features, truth, self.folds, "predict", weights)
            squares = np.maximum(np.abs(errors[kind]), _ROUNDING * truth.std()) ** 2
            losses[kind] = squares if weights is None else squares * weights
        kind = simplest_adequate(losses)
        model = clone(candidates[kind])
        return kind, model.fit(features, truth, **weighing(model, weights)), errors[kind]

    def _additive(
        self, candidates: dict[str, Estimator], features: pd.DataFrame, truth: np.ndarray
    ) -> tuple[Node, str]:
        kind, model, errors = self._regression(candidates, features, truth, None)
        self._note_lost_labels(model, features, truth)
        if errors.std() <= _ROUNDING * truth.std():
            return from_sklearn(model), kind
        spread = fit_spread(features, self._numbers, errors, self.folds, self.seed)
        if spread is not None and len(candidates) > 1:
            # Rows of a wide spread drown those of a narrow one, unless each is weighed by its precision.
            precisions = spread.scales(features) ** -2.0
            weights = np.minimum(precisions / precisions.min(), _MOST_WEIGHT)
            kind, model, errors = self._regression(candidates, features, truth, weights / weights.mean())
            spread = fit_spread(features, self._numbers, errors, self.folds, self.seed)
        if spread is not None:
            centre = from_sklearn(model)
            assert centre.mechanism is not None
            return Varying(centre.mechanism, spread, parents=centre.parents), f"{kind}, with a spread that varies,"
        noise = noise_like(errors - errors.mean())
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
        coupling: str | float,
    ) -> tuple[Node, str]:
        seen, classes = np.unique(codes, return_inverse=True)
        if len(seen) == 1:
            raise InputError(f"Node {self.target.name!r} is {states[seen[0]]!r} in every row that has its parents.")
        kind = next((name for name in candidates if name.endswith(_OF_LABELS)), next(iter(candidates)))
        in_two_folds = all(len(set(self.folds[codes == code])) > 1 for code in seen)
        if len(candidates) > 1 and in_two_folds:
            losses = {}
            for name, each in candidates.items():
                chances = held_out(each, features, classes, self.folds, "predict_proba")
                losses[name] = -np.log(np.maximum(chances[np.arange(len(classes)), classes], 1e-12))
            kind = simplest_adequate(losses)
        model = candidates[kind].fit(features, classes)
        if not hasattr(model, "predict_proba"):
            raise ModelError(f"Node {self.target.name!r} needs chances, and {kind} has no `predict_proba`.")
        fitted = from_sklearn(model, parents=list(features.columns))
        self._note_lost_labels(model, features, np.eye(len(seen))[classes])
        assert fitted.mechanism is not None
        node = Categorical(fitted.mechanism, [states[code] for code in seen], parents=fitted.parents, coupling=coupling)
        return node._over(self.target.name, states), kind


def _gathers(truth: np.ndarray, answers: np.ndarray, labels: np.ndarray) -> bool:
    """Whether the errors of some labels lean to one side, by more than chance and than a small part of the spread.

    Errors understate their own spread in a label with no events, so the chances' variances count if they are larger.
    """
    errors = truth - answers
    variances = answers * (1 - answers) if answers.ndim > 1 else np.zeros(len(answers))
    parts = (errors, errors**2, variances, np.ones(len(errors)))
    sums, squares, expected, sizes = (pd.DataFrame(each).groupby(labels).sum().to_numpy() for each in parts)
    scale = truth.std(axis=0)
    evidence = (sums**2 / (np.maximum(squares, expected) + _ROUNDING * scale**2)).sum(axis=0)
    is_clear = stats.chi2.sf(evidence, len(sums)) < _FALSE_ALARM / sums.shape[1]
    is_large = np.abs(sums / sizes).max(axis=0) > _NEGLIGIBLE * scale
    return bool((is_clear & is_large).any())
