"""Boosted trees that correct a regression, in rounds, for as long as they help on held-out rows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import Any

import numpy as np

from audits.opm.regression import LINEAR
from audits.opm.tasks import FOLDS, SEARCH_ROWS, Fitted, Method, Task

MOST_ROUNDS = 20
LARGEST_STEP = 2.0
"""In one round, no row's log-odds or log-rate moves by more than this."""
_TREES = {"max_iter": 20, "learning_rate": 0.1, "max_leaf_nodes": 8, "min_samples_leaf": 20, "early_stopping": False}


@dataclass(frozen=True, eq=False)
class Booster:
    """Trees on the columns `bins` and on the index of the regression `start`, which they correct.

    scikit-learn's boosting cannot start from another model. Each round therefore fits it to the working residuals of
    the model so far, which is a damped step of Newton's method.
    """

    task: Task
    bins: np.ndarray
    start: Method

    def method(self, rounds: int) -> Method:
        """The regression with this many rounds of trees."""
        return lambda train: next(islice(self._stages(train), rounds - 1, None))

    def useful_rounds(self, folds: np.ndarray, start_losses: np.ndarray) -> int:
        """How many rounds fit held-out rows best, or 0 unless they beat the `start_losses` by a standard error."""
        rows = self.task.rows
        splits = [(rows[folds[rows] != fold], rows[folds[rows] == fold]) for fold in range(FOLDS)]
        splits = [(train, held) for train, held in splits if len(held)]
        if not all(self.task.varies(train) for train, _ in splits):
            return 0
        stages = [self._stages(train) for train, _ in splits]
        index = np.zeros(len(folds))
        best = start_losses
        rounds = 0
        while rounds < MOST_ROUNDS:
            gains = np.zeros(0)
            for (_, held), models in zip(splits, stages, strict=True):
                index[held] = next(models)(held)
                gains = np.append(gains, (best - self.task.losses(index))[np.searchsorted(rows, held)])
                # Trees that clearly do harm in the first folds are not tried in the others.
                if gains.sum() < -np.linalg.norm(gains) / 2:
                    break
            if gains.sum() <= np.linalg.norm(gains) / 2:
                break
            best = self.task.losses(index)
            rounds += 1
        gains = start_losses - best
        return rounds if gains.sum() > np.linalg.norm(gains) else 0

    def _stages(self, train: np.ndarray) -> Iterator[Fitted]:
        """The model after each round."""
        from sklearn.ensemble import HistGradientBoostingRegressor

        task = self.task
        regression = self.start(train)
        index = regression(train)
        edges = np.quantile(index, np.linspace(0, 1, 33)[1:-1])
        largest = np.inf if task.family is LINEAR else LARGEST_STEP
        trees: list[Any] = []

        def inputs(rows: np.ndarray, start: np.ndarray) -> np.ndarray:
            return np.column_stack([self.bins[rows], np.searchsorted(edges, start)]).astype(float)

        def correction(models: list[Any], columns: np.ndarray) -> np.ndarray:
            with _threads(len(train)):
                return np.asarray(sum(np.clip(each.predict(columns), -largest, largest) for each in models))

        def predict(rows: np.ndarray) -> np.ndarray:
            start = regression(rows)
            return np.asarray(start + correction(trees, inputs(rows, start)))

        columns = inputs(train, index)
        while True:
            means = task.family.mean(task.offset[train] + index)
            variances = np.maximum(task.family.variance(means), 1e-3)
            model = HistGradientBoostingRegressor(**_TREES, l2_regularization=1.0, random_state=0)
            with _threads(len(train)):
                trees.append(model.fit(columns, (task.target[train] - means) / variances, sample_weight=variances))
            yield predict
            index = index + correction(trees[-1:], columns)


def _threads(rows: int) -> Any:
    """On few rows, threads spend longer waiting for one another than working."""
    return _thread_pools().limit(limits=1 if rows <= SEARCH_ROWS else None, user_api="openmp")


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
