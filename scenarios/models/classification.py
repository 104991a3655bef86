"""The two deployments of a classifier beside a person."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields, replace
from functools import cache, partial
from typing import Annotated, Any, ClassVar, Literal, Protocol, Self, cast, runtime_checkable

import numpy as np
from pydantic import Field, model_validator

from audits.answers.unaided import UnaidedData
from scenarios.checked import Share
from scenarios.models.base import BuiltinModel
from scenarios.models.rivals import DEFERRAL_METHODS, SET_METHODS
from scenarios.models.true_harm import HarmCurve, deploy_sets
from scenarios.simulation import Deployed, SetRule, Simulation
from scm import SCM, Estimate, InputError, Node, World
from scm.deferral import deferral_model
from scm.prediction_sets import (
    APS,
    Expert,
    Nonconformity,
    Population,
    ScoreThreshold,
    SetPredictor,
    SimulatedTask,
    TopK,
    prediction_set_model,
    true_harm,
)
from scm.prediction_sets.experts import EXPERTS
from scm.prediction_sets.model import answers_of, panel, same_readers

MAX_CELLS = 50_000_000
"""The most cases times classes in one simulated world."""
_TASK_FIELDS = [each.name for each in fields(SimulatedTask)]
_PREDICTORS: dict[str, SetPredictor] = {"threshold": ScoreThreshold(), "aps": APS(), "top-k": TopK()}


@runtime_checkable
class Task(Protocol):
    """Where cases come from: a `SimulatedTask`, a `Population`, or your own with these two members."""

    @property
    def classes(self) -> int:
        """The number of classes."""

    def nodes(self) -> dict[str, Node]:
        """The nodes `label`, `scores` and `appeal`, and any that they need."""


class _Classification(BuiltinModel):
    """`deployed_accuracy` is the classifier's accuracy where it is used, if that differs from the study's.

    With `readers`, the same `people` answer every case of a study. The truth is always about new people.
    """

    targets: ClassVar = ("harm", "minority_harm", "benefit", "accuracy")

    task: Task | None = None
    n: Annotated[int, Field(ge=2)] = 500
    people: Annotated[int, Field(ge=1, le=100)] = 1
    readers: bool = False
    competence_spread: Annotated[float, Field(ge=0)] = 0.0
    classes: Annotated[int, Field(ge=2, le=100)] = 10
    accuracy: Share = 0.85
    human_accuracy: Share = 0.75
    difficulty: Annotated[float, Field(ge=0, le=2)] = 0.4
    overlap: Share = 0.3
    minority_share: Share = 0.0
    minority_accuracy: Share | None = None
    deployed_accuracy: Share | None = None
    label_noise: Share = 0.0
    noisy_labels: Literal["random", "classifier"] = "random"
    threshold: float = 0.9
    alpha: Annotated[float, Field(gt=0, le=1)] = 0.05
    confidence: Annotated[float, Field(gt=0, lt=1)] = 0.9
    truth_units: Annotated[int, Field(ge=1000)] = 100_000

    @abstractmethod
    def _model(self, task: Task) -> SCM:
        """The world in which nothing is deployed."""

    @abstractmethod
    def _switches(self, alone: World) -> Iterable[np.ndarray]:
        """The thresholds at which each unit's fate may change, as `HarmCurve` takes them."""

    @abstractmethod
    def _span(self) -> tuple[float, float]:
        """The thresholds that make sense."""

    def _scores_are(self) -> str:
        return "probabilities"

    @model_validator(mode="after")
    def _possible(self) -> Self:
        cells = max(self.n, self.truth_units) * self._tasks()[0].classes
        if cells > MAX_CELLS:
            raise InputError(f"n or truth_units, times classes, is {cells:,}, beyond the limit of {MAX_CELLS:,}.")
        low, high = self._span()
        if "threshold" in self.model_fields_set and not low <= self.threshold <= high:
            raise InputError(f"threshold is {self.threshold!r}, but should be from {low:g} to {high:g}.")
        return self

    def _given(self, names: Iterable[str]) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names if name in self.model_fields_set}

    def _answer(self, expert: Expert | Node, classes: int) -> Node:
        """The node of an expert, with those of its traits that the parameters set."""
        if isinstance(expert, Node):
            return expert
        traits = {each.name for each in fields(expert)} & {"competence_spread", "strength", "trust"}
        if changes := self._given(traits):
            expert = replace(expert, **changes)
        return expert.node(classes)

    def _tasks(self) -> tuple[Task, Task]:
        """The task that is studied, and the one in which the classifier is deployed."""
        task = SimulatedTask() if self.task is None else self.task
        if not isinstance(task, SimulatedTask):
            for name in self._given([*_TASK_FIELDS, "deployed_accuracy"]):
                raise InputError(f"{name} describes the built-in task, and has no effect on your own. Leave it out.")
            return task, task
        task = replace(task, **self._given(_TASK_FIELDS))
        if self.deployed_accuracy is None:
            return task, task
        return task, replace(task, accuracy=self.deployed_accuracy)

    def simulation(self, seed: int) -> Simulation:
        studied, deployed = map(self._model, self._tasks())
        has_minority = self._has_minority(deployed)
        _check_people(deployed)
        models = {"harm": deployed}
        overall = true_harm(deployed, self.threshold, n=self.truth_units, seed=seed)
        truth = {"harm": overall.harm[0], "benefit": overall.benefit[0], "accuracy": overall.accuracy[0]}
        if has_minority:
            models["minority_harm"] = deployed.do(minority=True)
            minority = true_harm(models["minority_harm"], self.threshold, n=self.truth_units, seed=seed)
            truth["minority_harm"] = minority.harm[0]

        def alone(target: str) -> World:
            return models[target].run(deployed.draw(self.truth_units, seed))

        @cache
        def curve(target: str) -> HarmCurve:
            world = alone(target)
            return HarmCurve(world, self._switches(world))

        def worst_harm(target: str, low: float, high: float) -> Estimate:
            return curve(target)(low, high)

        return Simulation(
            observe=partial(self._observe, studied, has_minority),
            truth=truth,
            worst_harm={target: partial(worst_harm, target) for target in models},
            settings=self._settings(),
            deploy=self._deployments(cache(alone), models),
        )

    def _settings(self) -> dict[str, object]:
        return {"threshold": self.threshold, "alpha": self.alpha, "confidence": self.confidence}

    def _deployments(
        self, alone: Callable[[str], World], targets: Iterable[str]
    ) -> Mapping[str, Callable[[SetRule], Deployed]]:
        return {}

    def _has_minority(self, model: SCM) -> bool:
        task = self._tasks()[0]
        if isinstance(task, SimulatedTask):
            return task.minority_share > 0
        return "minority" in model.nodes

    def _observe(self, model: SCM, has_minority: bool, seed: int) -> UnaidedData:
        world = model.run(model.draw(self.n, seed))
        seen = same_readers if self.readers else panel
        answers = np.column_stack([answers_of(each) for each in seen(world, self.people)])
        people = np.tile(np.arange(self.people), (self.n, 1)) if self.readers else None
        groups = np.where(world["minority"], "minority", "majority") if has_minority else None
        labels = self._recorded_labels(world, np.random.default_rng(seed))
        return UnaidedData(
            world["scores"], labels, answers, groups=groups, people=people, scores_are=self._scores_are()
        )

    def _recorded_labels(self, world: World, rng: np.random.Generator) -> np.ndarray:
        labels = world["label"]
        if not self.label_noise:
            return labels
        classes = world["scores"].shape[1]
        noisy = (labels + rng.integers(1, classes, self.n)) % classes
        if self.noisy_labels == "classifier":
            sign = -1 if self._scores_are() == "nonconformity" else 1
            noisy = (sign * world["scores"]).argmax(axis=1)
        return np.where(rng.random(self.n) < self.label_noise, noisy, labels)


def _check_people(model: SCM) -> None:
    """A user's expert who draws chances of its own would be harmed by nothing but that."""
    units = model.draw(500, 0)
    if not np.array_equal(answers_of(model.run(units)), model.run(units)["answer"]):
        raise InputError(
            "One person gave two answers to one case. Take all chance in an expert or a task from its argument `u`, "
            "never from a random generator, or no two worlds hold the same person."
        )


class PredictionSets(_Classification):
    """`strength` is for the misled expert, and `trust` for the free one. Set here, they change your own expert too."""

    methods: ClassVar = SET_METHODS
    parts: ClassVar = {"task": (Task,), "expert": (Expert, Node), "predictor": (SetPredictor,)}

    expert: Literal["shared", "fresh", "misled", "free"] | Expert | Node = "shared"
    predictor: Literal["threshold", "aps", "top-k"] | SetPredictor = "threshold"
    strength: Annotated[float, Field(ge=0)] = 6.0
    trust: Annotated[float, Field(ge=0)] = 2.0

    def _predictor(self) -> SetPredictor:
        return _PREDICTORS[self.predictor] if isinstance(self.predictor, str) else self.predictor

    def _model(self, task: Task) -> SCM:
        expert = EXPERTS[self.expert]() if isinstance(self.expert, str) else self.expert
        return prediction_set_model(cast(Population, task), self._answer(expert, task.classes), self._predictor())

    def _switches(self, alone: World) -> Iterable[np.ndarray]:
        return np.sort(alone["entry"], axis=1).T

    def _span(self) -> tuple[float, float]:
        return self._predictor().span(self._tasks()[0].classes)

    def _scores_are(self) -> str:
        return "nonconformity" if isinstance(self.predictor, Nonconformity) else "probabilities"

    def _settings(self) -> dict[str, object]:
        return super()._settings() | {"predictor": self._predictor()}

    def _deployments(
        self, alone: Callable[[str], World], targets: Iterable[str]
    ) -> Mapping[str, Callable[[SetRule], Deployed]]:
        def deploy(target: str, rule: SetRule) -> Deployed:
            return deploy_sets(alone(target), rule)

        return {target: partial(deploy, target) for target in targets}


class Deferral(_Classification):
    """`handover_effect` and `rethink` are those of `deferral_model`. Your own `expert` chooses among all classes."""

    methods: ClassVar = DEFERRAL_METHODS
    parts: ClassVar = {"task": (Task,), "expert": (Expert, Node)}

    expert: Expert | Node | None = None
    handover_effect: float = 0.0
    rethink: Share = 0.0

    @model_validator(mode="after")
    def _one_person(self) -> Self:
        if self.expert is not None and (self.handover_effect or self.rethink):
            raise InputError("handover_effect and rethink describe the built-in person, not your own expert.")
        return self

    def _model(self, task: Task) -> SCM:
        model = deferral_model(
            cast(Population, task),
            handover_effect=self.handover_effect,
            rethink=self.rethink,
            competence_spread=self.competence_spread,
        )
        if self.expert is None:
            return model
        return SCM(
            model.nodes,
            prediction_set=Node(lambda scores: np.ones(scores.shape, bool), latent=True),
            person_answer=self._answer(self.expert, task.classes),
        )

    def _switches(self, alone: World) -> Iterable[np.ndarray]:
        return [np.full(alone.units.n, -np.inf), np.nextafter(alone["confidence"], np.inf)]

    def _span(self) -> tuple[float, float]:
        return 0.0, 1.0
