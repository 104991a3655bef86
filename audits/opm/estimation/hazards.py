"""The cross-fitted hazards of censoring and of each kind of event, and the outcomes that they complete."""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from audits.opm.estimation.censoring import Completed, Ending, Hazard, complete, relative_hazards
from audits.opm.learning.learners import Learner, Learners, Model
from audits.opm.learning.regression import POISSON
from audits.opm.learning.tasks import Task
from audits.opm.study import ARMS, TreatmentStudy

HAZARD_FITS = 5


def endings_of(study: TreatmentStudy, outcomes: Mapping[str, np.ndarray]) -> dict[bool, dict[str, Ending]]:
    """In each arm, censoring and then each kind of event. At a tie, events come before censoring.

    The times of a target's rows are fillers, and so make no steps.
    """
    follow_up = study.outcome.follow_up
    if follow_up is None or not follow_up.censored[study.studied].any():
        return {}
    is_step = np.bincount(follow_up.steps, study.studied) > 0
    ranks = np.cumsum(is_step) - 1
    length = int(is_step.sum())
    endings = {}
    for arm in ARMS:
        rows = np.flatnonzero((study.treatment == arm) & ~study.outcome.missing)
        steps = ranks[follow_up.steps[rows]]
        censored = follow_up.censored[rows]
        weights = None if study.weights is None else study.weights[rows]
        endings[arm] = {"censoring": Ending(rows, steps + censored, censored, length, weights)}
        for name, values in outcomes.items():
            endings[arm][name] = Ending(rows, steps + 1, values[rows] == 1, length, weights)
    return endings


@dataclass(frozen=True, eq=False)
class Hazards:
    """Of the `endings` in each arm. `censoring_model` is the user's own, if any."""

    endings: Mapping[bool, Mapping[str, Ending]]
    treatment: np.ndarray
    learners: Learners
    censoring_model: Model | None

    @property
    def _events(self) -> list[str]:
        return list(self.endings[True])[1:]

    @cached_property
    def _tasks(self) -> dict[tuple[bool, str], Task]:
        basis = self.learners.inputs.basis
        return {(arm, name): each.task(basis) for arm, own in self.endings.items() for name, each in own.items()}

    @cached_property
    def _completions(self) -> deque[Completed]:
        return deque()

    def next_completed(self, folds: np.ndarray) -> Completed:
        """The hazards take the longest to fit and matter least to the seed, so later repeats reuse them in turn."""
        found = self._completions
        found.append(self._completed(folds) if len(found) < HAZARD_FITS else found.popleft())
        return found[-1]

    def _completed(self, folds: np.ndarray) -> Completed:
        """Both arms' outcomes despite censoring. Rows with no outcome keep zeros."""
        indices = {"censoring": np.zeros(len(folds))}
        learners = []
        for arm, who in ARMS.items():
            task = self._tasks[arm, "censoring"]
            if task.varies(task.rows):
                learners.append(self.learners.get(f"censoring of the {who}", self.censoring_model, "censoring_model"))
                rows = self.endings[arm]["censoring"].rows
                indices["censoring"] += learners[-1].predict_with_labels(task, folds, rows)
        indices |= {name: self._event_index(name, folds, learners) for name in self._events}
        shape = (len(self._events), len(folds))
        whole = Completed(np.zeros(shape), np.zeros(shape), np.ones(shape[1]), np.ones(shape[1]))
        for endings in self.endings.values():
            hazards = [Hazard(each, relative_hazards(indices[name][each.rows])) for name, each in endings.items()]
            for name, values in vars(complete(hazards[0], hazards[1:])).items():
                getattr(whole, name)[..., hazards[0].ending.rows] = values
        return whole

    def _event_index(self, name: str, folds: np.ndarray, censoring: Sequence[Learner]) -> np.ndarray:
        """The log of each row's relative hazard. What the models of `censoring` depend on is not shrunk in it.

        The arms share the effects of labels, since a label that one arm soon loses shows its hazard in the other.
        """
        may_shrink = not any(each.is_informative for each in censoring)
        tasks = [self._tasks[arm, name] for arm in ARMS]
        index = np.zeros(len(folds))
        for (arm, who), task in zip(ARMS.items(), tasks, strict=True):
            if task.varies(task.rows):
                learner = self.learners.get(f"hazard of the {name} in the {who}", may_shrink=may_shrink)
                index += learner.predict(task, folds, self.endings[arm][name].rows)
        first, second = tasks
        rows = np.union1d(first.rows, second.rows)
        weights = None if first.weights is None or second.weights is None else first.weights + second.weights
        rest = Task(POISSON, first.target + second.target, rows, first.offset + second.offset + index, weights)
        columns = self.learners.inputs.with_labels
        if columns.labels is None or not rest.varies(rows):
            return index
        columns = replace(columns, dense=np.column_stack([columns.dense, self.treatment]))
        whole = any(each.choices.get("labels") for each in censoring)
        shared = self.learners.get(f"hazard of the {name} in both arms")
        index += shared.label_effects(rest, columns, folds, np.arange(len(folds)), whole=whole)
        return index
