"""How the errors of a regression depend on the parents: first their size, and then what is left of their shape."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.base import clone
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import PoissonRegressor
from sklearn.tree import DecisionTreeClassifier

from scm.fitting.choice import AsNumbers, Estimator, held_out, pipelines, simplest_adequate
from scm.fitting.residuals import shape_like
from scm.mechanisms.varying import Shape, Stretch

LEAST_FOR_SHAPE = 50
"""The fewest rows that get a shape of their own."""

_LEAST_FOR_SIZE = 20
_CONSTANT = "one size"
_BANDS = (0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98)
_FALSE_SPLIT = 0.001
_MOST_CELLS = 200
_SMALLEST = 1e-3


@dataclass(frozen=True, eq=False)
class _Groups:
    """The parents as numbers, and a mark for each common combination of the discrete ones."""

    numbers: AsNumbers
    cells: pd.MultiIndex | None

    @classmethod
    def of(cls, features: pd.DataFrame, numbers: AsNumbers) -> _Groups:
        discrete = [name for name, states in numbers.states.items() if states is not None]
        if not discrete:
            return cls(numbers, None)
        counts = features[discrete].value_counts()
        common = counts[counts >= LEAST_FOR_SHAPE][:_MOST_CELLS].index.to_frame()
        return cls(numbers, pd.MultiIndex.from_frame(common) if len(common) else None)

    def __call__(self, features: pd.DataFrame) -> np.ndarray:
        numbers = self.numbers(features)
        if self.cells is None:
            return numbers
        names = [str(name) for name in self.cells.names]
        own = features[names].astype({name: float for name in names if features[name].dtype.kind in "biuf"})
        cells = self.cells.to_frame(index=False).astype(dict(own.dtypes))
        places = pd.MultiIndex.from_frame(cells).get_indexer(pd.MultiIndex.from_frame(own))
        return np.column_stack([numbers, places[:, None] == np.arange(len(cells))]).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Spread:
    """From parents to a `Stretch`. `size` gives the scale, within `limits`, and each leaf of the `tree` has a shape."""

    size: Estimator
    limits: tuple[float, float]
    groups: _Groups
    tree: Estimator
    leaves: np.ndarray
    shapes: list[Shape]
    narrowest: float

    def __call__(self, *values: np.ndarray) -> Stretch:
        features = pd.DataFrame(dict(zip(self.groups.numbers.states, values, strict=True)))
        kinds = np.searchsorted(self.leaves, self.tree.apply(self.groups(features)))
        return Stretch(self.shapes, kinds, self.scales(features), self.narrowest)

    def scales(self, features: pd.DataFrame) -> np.ndarray:
        with np.errstate(over="ignore"):
            return np.asarray(np.clip(self.size.predict(features), *self.limits))


def fit_spread(
    features: pd.DataFrame, numbers: AsNumbers, errors: np.ndarray, folds: np.ndarray, seed: int
) -> Spread | None:
    """None if one distribution of the `errors` will do for all parents."""
    sizes = np.abs(errors) / np.abs(errors).mean()
    kind, size = _size_model(features, numbers, np.maximum(sizes, _SMALLEST), folds, seed)
    predicted = np.maximum(size.predict(features), _SMALLEST)
    standard = errors / predicted
    groups = _Groups.of(features, numbers)
    marks = groups(features)
    tree = _shape_tree(marks, standard, seed)
    leaves, kinds = np.unique(tree.apply(marks), return_inverse=True)
    if kind == _CONSTANT and len(leaves) == 1:
        return None
    least = 1e-6 * float(errors.std())
    parts = [standard[kinds == each] for each in range(len(leaves))]
    deviations = np.array([max(part.std(), least) for part in parts])
    shapes = [shape_like(part, deviation) for part, deviation in zip(parts, deviations, strict=True)]
    limits = (float(predicted.min()), float(predicted.max()))
    return Spread(size, limits, groups, tree, leaves, shapes, float((predicted * deviations[kinds]).min()))


def _size_model(
    features: pd.DataFrame, numbers: AsNumbers, sizes: np.ndarray, folds: np.ndarray, seed: int
) -> tuple[str, Estimator]:
    """The simplest adequate model of the errors' mean size, by Laplace's likelihood on held-out rows."""
    candidates = {_CONSTANT: DummyRegressor()}
    if len(sizes) >= _LEAST_FOR_SIZE:
        line = PoissonRegressor(alpha=1e-4, solver="newton-cholesky")
        boosting = HistGradientBoostingRegressor(
            loss="gamma", max_iter=50, max_depth=3, min_samples_leaf=40, early_stopping=False, random_state=seed
        )
        candidates |= pipelines(features, numbers, line, boosting)
    losses = {}
    for kind, each in candidates.items():
        with np.errstate(over="ignore"):
            predicted = np.clip(held_out(each, features, sizes, folds, "predict"), _SMALLEST, sizes.max())
        losses[kind] = np.log(predicted) + sizes / predicted
    kind = simplest_adequate(losses)
    return kind, clone(candidates[kind]).fit(features, sizes)


def _shape_tree(marks: np.ndarray, standard: np.ndarray, seed: int) -> Estimator:
    """Splits the rows wherever a G-test finds that the errors fall into other bands on the two sides."""
    bands = np.searchsorted(np.quantile(standard, _BANDS), standard)
    splits = sum(min(len(np.unique(column)) - 1, 50) for column in marks.T)
    needed = stats.chi2.isf(_FALSE_SPLIT / max(splits, 1), len(_BANDS))
    tree = DecisionTreeClassifier(
        criterion="entropy",
        min_samples_leaf=LEAST_FOR_SHAPE,
        min_impurity_decrease=needed / (2 * len(bands) * np.log(2)),
        random_state=seed,
    )
    return tree.fit(marks, bands)
