"""What the estimator needs beside the data: chances of treatment, of dropout and of censoring, and predictions."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from audits.inference.design import Design
from audits.inference.survival import KaplanMeier
from audits.opm.censoring import Completed, Ending, Hazard, complete, relative_hazards
from audits.opm.curves import Curves
from audits.opm.encoding import Encoded
from audits.opm.groupings import Groupings
from audits.opm.learners import Inputs, Learner, Model, whole_numbers
from audits.opm.regression import LINEAR, LOGISTIC, POISSON, Columns, Labels, linear_predictions, logistic_predictions
from audits.opm.study import Study
from audits.opm.support import Kind
from audits.opm.tasks import Task
from scm.errors import InputError

LEAST_CHANCE = 0.01
"""A fitted chance is kept above this, or above a tenth of the share over everyone if that is less.

The checks of overlap and of dropout fail well before it binds for many.
"""
FEWEST_TO_FIT = 5
HAZARD_FITS = 5
_ARMS = {False: "untreated", True: "treated"}


@dataclass(frozen=True, eq=False)
class Fit:
    """For each row, the chance of treatment, and how many people it stands for given dropout and given censoring.

    `predictions` has the expected outcome untreated, then treated. `completed` stands in for a censored outcome. The
    `competing_` arrays are the same for competing events. `followed` is the chance of being followed to the horizon.
    """

    propensity: np.ndarray
    for_dropouts: np.ndarray
    for_censored: np.ndarray
    predictions: np.ndarray | None = None
    completed: np.ndarray | None = None
    competing_predictions: np.ndarray | None = None
    competing_completed: np.ndarray | None = None
    followed: np.ndarray | None = None

    @classmethod
    def of_trial(cls, study: Study) -> Fit:
        """With nothing fitted: dropout and censoring are taken to be at random within each arm."""
        propensity = study.chance
        if propensity is None:
            propensity = np.full(len(study), study.treatment.mean())
        for_censored = np.ones(len(study))
        follow_up = study.outcome.follow_up
        if follow_up is not None:
            for arm, chances in ((study.treatment, propensity), (~study.treatment, 1 - propensity)):
                weights = (arm & ~study.outcome.missing) / chances
                curve = KaplanMeier.fit(follow_up.steps, follow_up.censored, study.outcome.recorded, weights)
                for_censored[arm] = curve.inverse_chances(follow_up.steps, follow_up.censored)[arm]
        return cls(propensity, np.ones(len(study)), for_censored)

    @classmethod
    def mean_of(cls, fits: Sequence[Fit]) -> Fit:
        """The average over repeats. No row's values come from a model that saw it, so this is cross-fitted too."""
        present = [each.name for each in fields(cls) if getattr(fits[0], each.name) is not None]
        return cls(**{name: np.mean([getattr(fit, name) for fit in fits], axis=0) for name in present})


@dataclass(frozen=True)
class Models:
    """A user's own models. Each that is None is chosen by held-out fit."""

    outcome: Model | None = None
    propensity: Model | None = None
    dropout: Model | None = None
    censoring: Model | None = None


@dataclass(frozen=True, eq=False)
class CrossFitter:
    """Fits a study's models on all folds but one, and predicts for that one."""

    study: Study
    baseline: Encoded | None
    kinds: Sequence[Kind]
    models: Models
    seed: int

    def fit(self, folds: np.ndarray) -> Fit:
        study = self.study
        if not study.adjusted:
            return self._unfitted
        propensity = self._unfitted.propensity
        if study.observational:
            propensity = self._chances("treatment", self.models.propensity, "propensity_model", folds)
        fit = Fit(propensity, self._for_dropouts(folds), np.ones(len(study)))
        imputed = values = np.array(list(self._outcomes.values()))
        if self._endings:
            found = self._next_completed(folds)
            imputed, values = found.imputed, found.values
            fit = replace(fit, for_censored=found.weights, followed=found.followed)
        predictions = [self._predictions(*each, folds) for each in zip(self._outcomes, imputed, values, strict=True)]
        fit = replace(fit, predictions=predictions[0], completed=None if study.outcome.follow_up is None else values[0])
        if study.outcome.has_competing:
            fit = replace(fit, competing_predictions=predictions[1], competing_completed=values[1])
        return fit

    def scores(self, folds: np.ndarray) -> np.ndarray:
        """Each row's expected outcome without the policy, from a model fitted on the other folds' historic rows.

        Rows of the other arm are scored in just the same way, so that a score does not betray its row's arm.
        """
        study = self.study
        outcome = study.outcome
        weights = self._unfitted.for_censored
        usable = (study.treatment == study.usual) & ~outcome.missing & (weights > 0)
        _check_enough(outcome.values[usable], numeric=outcome.numeric)
        regression = linear_predictions if outcome.numeric else logistic_predictions
        score = np.empty(len(study))
        for fold in np.unique(folds):
            held = np.flatnonzero(folds == fold)
            train = np.flatnonzero(usable & (folds != fold))
            train = np.repeat(train, whole_numbers(weights[train]))
            known = outcome.recorded[train]
            if len(known) and np.ptp(known):
                score[held] = regression(self._features[train], known, self._features[held])
            else:
                score[held] = known[0] if len(known) else 0.0
        return score

    def chosen(self) -> dict[str, str]:
        """What each model turned out to be."""
        return {name: str(learner) for name, learner in self._learners.items() if str(learner)}

    def is_unfinished(self) -> bool:
        """Whether the model of treatment was still getting better when it reached its limit."""
        return "treatment" in self._learners and self._learners["treatment"].is_unfinished

    def predicts_dropout(self, arm: bool) -> bool:
        """Whether the baseline columns predict who was lost or censored in this arm."""
        names = [f"{what} of the {_ARMS[arm]}" for what in ("dropout", "censoring")]
        return any(self._learners[name].is_informative for name in names if name in self._learners)

    @cached_property
    def _unfitted(self) -> Fit:
        return Fit.of_trial(self.study)

    @cached_property
    def _features(self) -> Columns:
        features = Encoded.of(self.study.features)
        return Columns(features.standard, Labels.of([each.codes for each in features.labelled]))

    @cached_property
    def _outcomes(self) -> dict[str, np.ndarray]:
        outcome = self.study.outcome
        found = {"outcome": outcome.recorded}
        if outcome.follow_up is not None and outcome.has_competing:
            found["competing event"] = outcome.follow_up.competing * 1.0
        return found

    @cached_property
    def _chance_tasks(self) -> dict[str, Task]:
        """Who was treated, among those who could have had either arm, and who has an outcome in each arm."""
        study = self.study
        tasks = {}
        if study.observational:
            could_have_either = study.everyone.copy()
            for kind in self.kinds:
                could_have_either &= ~kind.rows
            tasks["treatment"] = Task.of(LOGISTIC, study.treatment, could_have_either)
        for arm, who in _ARMS.items():
            if study.outcome.missing[study.treatment == arm].any():
                tasks[f"dropout of the {who}"] = Task.of(LOGISTIC, ~study.outcome.missing, study.treatment == arm)
        return tasks

    @cached_property
    def _endings(self) -> dict[bool, dict[str, Ending]]:
        """In each arm, censoring and then each kind of event. At a tie, events come before censoring."""
        follow_up = self.study.outcome.follow_up
        if follow_up is None or not follow_up.censored.any():
            return {}
        length = int(follow_up.steps.max()) + 1
        endings = {}
        for arm in _ARMS:
            rows = np.flatnonzero((self.study.treatment == arm) & ~self.study.outcome.missing)
            steps = follow_up.steps[rows]
            censored = follow_up.censored[rows]
            endings[arm] = {"censoring": Ending(rows, steps + censored, censored, length)}
            for name, values in self._outcomes.items():
                endings[arm][name] = Ending(rows, steps + 1, values[rows] == 1, length)
        return endings

    def _outcome_task(self, values: np.ndarray, among: np.ndarray) -> Task:
        outcome = self.study.outcome
        return Task.of(LINEAR if outcome.numeric else LOGISTIC, values, among & ~outcome.missing)

    @cached_property
    def _inputs(self) -> Inputs:
        """All models share the curves and groups that any needs, since a confounder may show clearly in only one."""
        assert self.baseline is not None
        study = self.study
        models = self.models
        tasks = [
            (task, models.propensity if name == "treatment" else models.dropout)
            for name, task in self._chance_tasks.items()
        ]
        if not self._endings:
            for values in self._outcomes.values():
                tasks += [(self._outcome_task(values, study.treatment == arm), models.outcome) for arm in _ARMS]
        curves = Curves(self.baseline, study.clusters)
        basis = self.baseline.standard
        for task, own_model in tasks:
            if own_model is None:
                basis = curves.extend(basis, task)
        for endings in self._endings.values():
            for ending in endings.values():
                tasks.append((ending.task(basis), None))
                basis = curves.extend(basis, tasks[-1][0])
        effects = list(self.baseline.labelled)
        groupings = Groupings(self.baseline, study.design if study.holds_clusters_out else Design(len(study)))
        for task, _ in [] if self._is_complete_trial else tasks:
            effects = groupings.extend(effects, basis, task)
        cluster_rows = len(study) / study.design.units if study.holds_clusters_out else None
        return Inputs(self.baseline, basis, effects, cluster_rows, self.seed)

    @property
    def _is_complete_trial(self) -> bool:
        """Then no model of the outcome can bias the estimate."""
        return not (self._chance_tasks or self._endings)

    @cached_property
    def _hazard_tasks(self) -> dict[tuple[bool, str], Task]:
        basis = self._inputs.basis
        return {(arm, name): each.task(basis) for arm, own in self._endings.items() for name, each in own.items()}

    @cached_property
    def _learners(self) -> dict[str, Learner]:
        return {}

    def _learner(
        self, name: str, model: Model | None = None, argument: str = "", *, may_shrink: bool = True
    ) -> Learner:
        return self._learners.setdefault(name, Learner(self._inputs, model, argument, may_shrink=may_shrink))

    def _chances(self, name: str, model: Model | None, argument: str, folds: np.ndarray) -> np.ndarray:
        """For the rows of a task, its chance, kept away from 0 and 1. The other rows get their own value."""
        task = self._chance_tasks[name]
        chances = task.target.copy()
        if not task.varies(task.rows):
            return chances
        index = self._learner(name, model, argument).predict_with_labels(task, folds, task.rows)
        share = float(task.target[task.rows].mean())
        least = min(LEAST_CHANCE, share / 10)
        most = 1 - min(LEAST_CHANCE, (1 - share) / 10)
        chances[task.rows] = np.clip(LOGISTIC.mean(index[task.rows]), least, most)
        return chances

    def _for_dropouts(self, folds: np.ndarray) -> np.ndarray:
        inverse = np.ones(len(self.study))
        for name, task in self._chance_tasks.items():
            if name != "treatment":
                inverse[task.rows] = 1 / self._chances(name, self.models.dropout, "dropout_model", folds)[task.rows]
        return inverse

    @cached_property
    def _completions(self) -> deque[Completed]:
        return deque()

    def _next_completed(self, folds: np.ndarray) -> Completed:
        """The hazards take the longest to fit and matter least to the seed, so later repeats reuse them in turn."""
        found = self._completions
        found.append(self._completed(folds) if len(found) < HAZARD_FITS else found.popleft())
        return found[-1]

    def _completed(self, folds: np.ndarray) -> Completed:
        """Both arms' outcomes despite censoring. Rows with no outcome keep zeros."""
        indices = {"censoring": np.zeros(len(folds))}
        learners = []
        for arm, who in _ARMS.items():
            task = self._hazard_tasks[arm, "censoring"]
            if task.varies(task.rows):
                learners.append(self._learner(f"censoring of the {who}", self.models.censoring, "censoring_model"))
                rows = self._endings[arm]["censoring"].rows
                indices["censoring"] += learners[-1].predict_with_labels(task, folds, rows)
        indices |= {name: self._event_index(name, folds, learners) for name in self._outcomes}
        shape = (len(self._outcomes), len(self.study))
        whole = Completed(np.zeros(shape), np.zeros(shape), np.ones(shape[1]), np.ones(shape[1]))
        for endings in self._endings.values():
            hazards = [Hazard(each, relative_hazards(indices[name][each.rows])) for name, each in endings.items()]
            for name, values in vars(complete(hazards[0], hazards[1:])).items():
                getattr(whole, name)[..., hazards[0].ending.rows] = values
        return whole

    def _event_index(self, name: str, folds: np.ndarray, censoring: Sequence[Learner]) -> np.ndarray:
        """The log of each row's relative hazard. What the models of `censoring` depend on is not shrunk in it.

        The arms share the effects of labels, since a label that one arm soon loses shows its hazard in the other.
        """
        may_shrink = not any(each.is_informative for each in censoring)
        tasks = [self._hazard_tasks[arm, name] for arm in _ARMS]
        index = np.zeros(len(folds))
        for (arm, who), task in zip(_ARMS.items(), tasks, strict=True):
            if task.varies(task.rows):
                learner = self._learner(f"hazard of the {name} in the {who}", may_shrink=may_shrink)
                index += learner.predict(task, folds, self._endings[arm][name].rows)
        rows = np.union1d(tasks[0].rows, tasks[1].rows)
        rest = Task(POISSON, tasks[0].target + tasks[1].target, rows, tasks[0].offset + tasks[1].offset + index)
        columns = self._inputs.with_labels
        if columns.labels is None or not rest.varies(rows):
            return index
        columns = replace(columns, dense=np.column_stack([columns.dense, self.study.treatment]))
        whole = any(each.choices.get("labels") for each in censoring)
        shared = self._learner(f"hazard of the {name} in both arms")
        return index + shared.label_effects(rest, columns, folds, np.arange(len(folds)), whole=whole)

    def _predictions(self, name: str, imputed: np.ndarray, values: np.ndarray, folds: np.ndarray) -> np.ndarray:
        """Everyone's expected outcome untreated, then treated.

        Under censoring the models learn from `imputed` outcomes, which are chances. The correction learns from the
        doubly robust `values`, which are noisier but owe nothing to the hazards of the events.
        """
        study = self.study
        predictions = np.empty((2, len(study)))
        for arm, who in _ARMS.items():
            task = self._outcome_task(imputed, study.treatment == arm)
            learner = self._learner(f"{name} of the {who}", self.models.outcome, "outcome_model")
            index = learner.predict(task, folds, np.arange(len(study)), level=study.holds_clusters_out)
            predictions[int(arm)] = task.family.mean(index)
        shared = self._learner(f"{name} in both arms", self.models.outcome)
        task = self._outcome_task(values, study.everyone)
        return shared.correct(predictions, study.treatment, task, folds, shrink=self._is_complete_trial)


def _check_enough(values: np.ndarray, *, numeric: bool) -> None:
    if numeric:
        enough = len(values) >= 2 * FEWEST_TO_FIT
        has = f"{len(values):,} rows with an outcome, and a model needs at least {2 * FEWEST_TO_FIT}"
    else:
        ones = int(values.sum())
        zeros = len(values) - ones
        enough = min(ones, zeros) >= FEWEST_TO_FIT
        has = f"{ones:,} rows with outcome 1 and {zeros:,} with outcome 0, and a model needs {FEWEST_TO_FIT} of each"
    if not enough:
        raise InputError(f"The historic arm has {has}. Give a ready score with `score`.")
