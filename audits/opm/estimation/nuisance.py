"""Cross-fitting: which models a study needs, and their predictions for the rows that they did not see."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from audits.inference.design import Design
from audits.opm.estimation.censoring import Ending
from audits.opm.estimation.fit import Fit
from audits.opm.estimation.hazards import Hazards, endings_of
from audits.opm.estimation.support import Kind
from audits.opm.learning.curves import Curves
from audits.opm.learning.encoding import Encoded
from audits.opm.learning.groupings import Groupings
from audits.opm.learning.learners import Inputs, Learner, Learners, Model, whole_numbers
from audits.opm.learning.regression import LINEAR, LOGISTIC, Columns, Labels, linear_predictions, logistic_predictions
from audits.opm.learning.tasks import Task
from audits.opm.study import ARMS, TreatmentStudy
from scm.errors import InputError

LEAST_CHANCE = 0.01
"""A fitted chance is kept above this, or above a tenth of the share over everyone if that is less.

The checks of overlap and of dropout fail well before it binds for many.
"""
FEWEST_TO_FIT = 5
MOST_CARRIED = 50.0
"""No kind of person is taken to be more than this many times as common in a target as in the study."""
TAKING_PART = "being in the study"


@dataclass(frozen=True)
class Models:
    """A user's own models. Each that is None is chosen by held-out fit."""

    outcome: Model | None = None
    propensity: Model | None = None
    dropout: Model | None = None
    censoring: Model | None = None


@dataclass(frozen=True, eq=False)
class CrossFitter:
    """Fits a study's models on all folds but one, and predicts for that one.

    `unwanted` marks the rows of the study whose like a target lacks.
    """

    study: TreatmentStudy
    baseline: Encoded | None
    kinds: Sequence[Kind]
    models: Models
    seed: int
    unwanted: np.ndarray | None = None

    def fit(self, folds: np.ndarray) -> Fit:
        study = self.study
        if not study.adjusted:
            return self._unfitted
        propensity = self._unfitted.propensity
        if study.observational:
            propensity = self._chances("treatment", self.models.propensity, "propensity_model", folds)
        fit = Fit(propensity, self._for_dropouts(folds), np.ones(len(study)), for_target=self._for_target(folds))
        imputed = values = np.array(list(self._outcomes.values()))
        if self._endings:
            found = self._hazards.next_completed(folds)
            imputed, values = found.imputed, found.values
            fit = replace(fit, for_censored=found.weights, followed=found.followed)
        predictions = [self._predictions(*each, folds) for each in zip(self._outcomes, imputed, values, strict=True)]
        fit = replace(fit, predictions=predictions[0], completed=None if study.outcome.follow_up is None else values[0])
        if study.outcome.has_competing:
            fit = replace(fit, competing_predictions=predictions[1], competing_completed=values[1])
        return fit

    def of_further(self, name: str) -> CrossFitter:
        """The same for a further outcome. A user's models of the main outcome and of its loss are not for that one."""
        study = replace(self.study, outcome=self.study.also[name])
        return replace(self, study=study, models=Models(propensity=self.models.propensity))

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
                sampling = None if study.weights is None else study.weights[train]
                score[held] = regression(self._features[train], known, self._features[held], weights=sampling)
            else:
                score[held] = known[0] if len(known) else 0.0
        return score

    def chosen(self) -> dict[str, str]:
        """What each model turned out to be."""
        return {name: str(learner) for name, learner in self._used.items() if str(learner)}

    def is_unfinished(self) -> bool:
        """Whether the model of treatment was still getting better when it reached its limit."""
        if "treatment" not in self._used:
            return False
        return self._used["treatment"].is_unfinished or self._chance_tasks["treatment"] in self._curves.unfinished

    def own_models_could_bias(self) -> bool:
        """Whether a user's model was fitted, in a study whose estimate rests on its models."""
        return any(each.model is not None for each in self._used.values()) and self._rests_on_models

    def small_labels(self) -> list[str]:
        """The columns, and the groups that were found, whose labels have few rows for their number."""
        return [each.column for each in self._inputs.for_own_models.effects if each.is_thin]

    def predicts_dropout(self, arm: bool) -> bool:
        """Whether the baseline columns predict who was lost or censored in this arm."""
        names = [f"{what} of the {ARMS[arm]}" for what in ("dropout", "censoring")]
        return any(self._used[name].is_informative for name in names if name in self._used)

    @property
    def _used(self) -> Mapping[str, Learner]:
        return self._learners.by_name if self.study.adjusted else {}

    @property
    def _rests_on_models(self) -> bool:
        """In a trial with every outcome, no model can bias the estimate."""
        return bool(self._chance_tasks or self._endings)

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
        """Who was treated, among those who could have had either arm, who has an outcome, and who is in the study."""
        study = self.study
        tasks = {}
        if study.observational:
            could_have_either = study.studied.copy()
            for kind in self.kinds:
                could_have_either &= ~kind.rows
            tasks["treatment"] = Task.of(LOGISTIC, study.treatment, could_have_either, study.weights)
        for arm, who in ARMS.items():
            rows = study.studied & (study.treatment == arm)
            if study.lost[rows].any():
                tasks[f"dropout of the {who}"] = Task.of(LOGISTIC, ~study.lost, rows, study.weights)
        if study.in_target is not None:
            could_be_in_either = study.everyone.copy() if self.unwanted is None else ~self.unwanted
            for kind in self.kinds:
                if kind.arm is None:
                    could_be_in_either &= ~kind.rows
            tasks[TAKING_PART] = Task.of(LOGISTIC, study.studied, could_be_in_either, study.weights)
        return tasks

    def _outcome_task(self, values: np.ndarray, among: np.ndarray) -> Task:
        outcome = self.study.outcome
        return Task.of(LINEAR if outcome.numeric else LOGISTIC, values, among & ~outcome.missing, self.study.weights)

    @cached_property
    def _curves(self) -> Curves:
        assert self.baseline is not None
        return Curves(self.baseline, self.study.clusters)

    @cached_property
    def _inputs(self) -> Inputs:
        """All models share the curves and groups that any needs, since a confounder may show clearly in only one."""
        assert self.baseline is not None
        study = self.study
        models = self.models
        own_models = {"treatment": models.propensity, TAKING_PART: None}
        tasks = [(task, own_models.get(name, models.dropout)) for name, task in self._chance_tasks.items()]
        if not self._endings:
            for values in self._outcomes.values():
                tasks += [(self._outcome_task(values, study.treatment == arm), models.outcome) for arm in ARMS]
        curves = self._curves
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
        for task, _ in tasks if self._rests_on_models else []:
            effects = groupings.extend(effects, basis, task)
        own = study.without_target
        cluster_rows = len(own) / own.design.units if study.holds_clusters_out else None
        return Inputs(self.baseline, basis, effects, cluster_rows, self.seed)

    @cached_property
    def _learners(self) -> Learners:
        return Learners(self._inputs)

    @cached_property
    def _endings(self) -> dict[bool, dict[str, Ending]]:
        return endings_of(self.study, self._outcomes)

    @cached_property
    def _hazards(self) -> Hazards:
        return Hazards(self._endings, self.study.treatment, self._learners, self.models.censoring)

    def _chances(self, name: str, model: Model | None, argument: str, folds: np.ndarray) -> np.ndarray:
        """For the rows of a task, its chance, kept away from 0 and 1. The other rows get their own value.

        A target's people get a chance of treatment too, unless their kind never had one of the arms.
        """
        study = self.study
        task = self._chance_tasks[name]
        chances = task.target.copy()
        needed = task.rows
        if name == "treatment" and study.in_target is not None:
            has_either = study.in_target.copy()
            for kind in self.kinds:
                if kind.arm is not None:
                    has_either &= ~kind.rows
                    chances[kind.rows & study.in_target] = not kind.arm
            needed = np.union1d(needed, np.flatnonzero(has_either))
        if not task.varies(task.rows):
            return chances
        index = self._learners.get(name, model, argument).predict_with_labels(task, folds, needed)
        weights = None if study.weights is None else study.weights[task.rows]
        share = float(np.average(task.target[task.rows], weights=weights))
        least = min(LEAST_CHANCE, share / 10)
        most = 1 - min(LEAST_CHANCE, (1 - share) / 10)
        chances[needed] = np.clip(LOGISTIC.mean(index[needed]), least, most)
        return chances

    def _for_dropouts(self, folds: np.ndarray) -> np.ndarray:
        inverse = np.ones(len(self.study))
        for name, task in self._chance_tasks.items():
            if name not in ("treatment", TAKING_PART):
                inverse[task.rows] = 1 / self._chances(name, self.models.dropout, "dropout_model", folds)[task.rows]
        return inverse

    def _for_target(self, folds: np.ndarray) -> np.ndarray | None:
        """How much more common each row's like are in the target than in the study, and 0 if either lacks them."""
        study = self.study
        if study.in_target is None:
            return None
        task = self._chance_tasks[TAKING_PART]
        ratios = np.zeros(len(study))
        if task.varies(task.rows):
            index = self._learners.get(TAKING_PART).predict_with_labels(task, folds, task.rows)
            in_study = study.share(study.studied, study.everyone)
            logs = LOGISTIC.link(np.array(in_study)) - index[task.rows]
            ratios[task.rows] = np.exp(np.minimum(logs, np.log(MOST_CARRIED)))
        return ratios

    def _predictions(self, name: str, imputed: np.ndarray, values: np.ndarray, folds: np.ndarray) -> np.ndarray:
        """Everyone's expected outcome untreated, then treated.

        Under censoring the models learn from `imputed` outcomes, which are chances. The correction learns from the
        doubly robust `values`, which are noisier but owe nothing to the hazards of the events.
        """
        study = self.study
        predictions = np.empty((2, len(study)))
        learners = [
            self._learners.get(f"{name} of the {who}", self.models.outcome, "outcome_model") for who in ARMS.values()
        ]
        tasks = [self._outcome_task(imputed, study.treatment == arm) for arm in ARMS]
        if self.models.outcome is not None and learners[0].left_out is None:
            _leave_out_pooled_labels(learners, tasks)
        for arm, learner, task in zip(ARMS, learners, tasks, strict=True):
            index = learner.predict(task, folds, np.arange(len(study)), level=study.holds_clusters_out)
            predictions[int(arm)] = task.family.mean(index)
        shared = self._learners.get(f"{name} in both arms", self.models.outcome)
        task = self._outcome_task(values, study.everyone)
        is_selected = study.observational or any(each.is_informative for each in self._used.values())
        assigned = None if study.in_target is None else study.studied
        return shared.correct(predictions, study.treatment, task, folds, shrink=not is_selected, assigned=assigned)


def _leave_out_pooled_labels(learners: Sequence[Learner], tasks: Sequence[Task]) -> None:
    """The arms share the later fit of labels, so what one arm's model pools is taken from both."""
    pooled = [each for learner, task in zip(learners, tasks, strict=True) for each in learner.pooled_labels(task)]
    for learner in learners:
        learner.left_out = list(dict.fromkeys(pooled))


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
