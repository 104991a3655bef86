"""Boosted trees, grown in rounds for as long as they help on held-out rows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import Any

import numpy as np

from audits.opm.learning.regression import LINEAR, weighed
from audits.opm.learning.tasks import FOLDS, SEARCH_ROWS, Fitted, Method, Task

MOST_ROUNDS = 20
ROWS_PER_LEAF = 400
"""A tree gets a leaf for this many rows, but from 8 to 48 leaves."""
LARGEST_STEP = 2.0
"""In one round, no row's log-odds or log-rate moves by more than this."""
CLEARLY = 1.5
"""Trees are slow to fit, so they replace a regression only if they beat it by this many standard errors."""
_TREES = {"max_iter": 12, "learning_rate": 0.2, "min_samples_leaf": 20, "early_stopping": False}


@dataclass(frozen=True, eq=False)
class Booster:
    """Trees on the columns `bins`, which correct the regression `start`.

    scikit-learn's boosting takes no offset and no fraction of an event. Each round therefore fits it to the working
    residuals of the model so far, which is a damped step of Newton's method.
    """

    task: Task
    bins: np.ndarray
    start: Method

    def method(self, rounds: int) -> Method:
        """The regression with this many rounds of trees."""
        return lambda train: next(islice(self._stages(train), rounds - 1, None))

    def useful_rounds(self, folds: np.ndarray, rival_losses: np.ndarray) -> int:
        """How many rounds fit held-out rows best, or 0 unless they clearly beat a model with the `rival_losses`."""
        own_folds = folds[self.task.rows]
        if not all(self.task.varies(self.task.rows[own_folds != fold]) for fold in range(FOLDS)):
            return 0
        # Trees that do worse in the first fold are not tried in the others.
        for tried, needed in ((own_folds == own_folds.min(), -0.5), (own_folds >= 0, CLEARLY)):
            rounds, losses = self._grow(own_folds, tried)
            gains = rival_losses[tried] - losses
            if gains.sum() <= needed * np.linalg.norm(gains):
                return 0
        return rounds

    def _grow(self, own_folds: np.ndarray, tried: np.ndarray) -> tuple[int, np.ndarray]:
        """The number of rounds after which the task's rows `tried` fit no better, and their losses then."""
        rows = self.task.rows
        stages = {fold: self._stages(rows[own_folds != fold]) for fold in np.unique(own_folds[tried])}
        index = np.zeros(len(self.bins))
        best = np.full(np.count_nonzero(tried), np.inf)
        for rounds in range(MOST_ROUNDS):
            for fold, models in stages.items():
                index[rows[own_folds == fold]] = next(models)(rows[own_folds == fold])
            losses = self.task.losses(index)[tried]
            if rounds and (best - losses).sum() <= np.linalg.norm(best - losses) / 2:
                return rounds, best
            best = losses
        return MOST_ROUNDS, best

    def _stages(self, train: np.ndarray) -> Iterator[Fitted]:
        """The model after each round."""
        from sklearn.ensemble import HistGradientBoostingRegressor

        task = self.task
        regression = self.start(train)
        largest = np.inf if task.family is LINEAR else LARGEST_STEP
        trees: list[Any] = []

        def correction(models: list[Any], rows: np.ndarray) -> np.ndarray:
            with _threads(len(train)):
                return np.asarray(sum(np.clip(each.predict(self.bins[rows]), -largest, largest) for each in models))

        leaves = min(max(len(train) // ROWS_PER_LEAF, 8), 48)
        counts = task.counts(train)
        index = regression(train)
        while True:
            means = task.family.mean(task.offset[train] + index)
            variances = np.maximum(task.family.variance(means), 1e-3)
            residuals = (task.target[train] - means) / variances
            model = HistGradientBoostingRegressor(
                **_TREES, max_leaf_nodes=leaves, l2_regularization=1.0, random_state=0
            )
            with _threads(len(train)):
                trees.append(model.fit(self.bins[train], residuals, sample_weight=weighed(variances, counts)))
            yield lambda rows: regression(rows) + correction(trees, rows)
            index = index + correction(trees[-1:], train)


def _threads(rows: int) -> Any:
    """On few rows, threads spend longer waiting for one another than working."""
    return _thread_pools().limit(limits=1 if rows <= SEARCH_ROWS else None, user_api="openmp")


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
