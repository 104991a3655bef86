"""The two deployments of a classifier beside a person, and their built-in methods."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from audits.deferral import audit_deferral
from audits.inference.certificates import Certificate
from audits.prediction_sets import HarmTarget, SetCurves, audit_sets
from audits.unaided import UnaidedData
from scenarios.checked import Share
from scenarios.models.base import BuiltinMethod, BuiltinModel
from scenarios.models.harm_curve import HarmCurve
from scenarios.simulation import Simulation
from scm import SCM, Estimate, InputError, World
from scm.deferral import deferral_model
from scm.prediction_sets import SimulatedTask, prediction_set_model, true_harm
from scm.prediction_sets.experts import EXPERTS
from scm.prediction_sets.model import panel

MAX_CELLS = 50_000_000
"""The most instances times classes in one simulated world."""


class _Classification(BuiltinModel):
    """`deployed_accuracy` is the classifier's accuracy where it is used, if that differs from the study's."""

    targets: ClassVar = ("harm", "minority_harm", "benefit", "accuracy")

    n: Annotated[int, Field(ge=2)] = 500
    people: Annotated[int, Field(ge=1, le=100)] = 1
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
    threshold: Share = 0.9
    alpha: Annotated[float, Field(gt=0, le=1)] = 0.05
    confidence: Annotated[float, Field(gt=0, lt=1)] = 0.9
    truth_units: Annotated[int, Field(ge=1000)] = 100_000

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if (cells := max(self.n, self.truth_units) * self.classes) > MAX_CELLS:
            raise InputError(f"n or truth_units, times classes, is {cells:,}, beyond the limit of {MAX_CELLS:,}.")
        self._tasks()
        return self

    def _tasks(self) -> tuple[SimulatedTask, SimulatedTask]:
        task = SimulatedTask(**{name: getattr(self, name) for name in SimulatedTask.__dataclass_fields__})
        return task, task if self.deployed_accuracy is None else replace(task, accuracy=self.deployed_accuracy)

    def _simulation(
        self, build: Callable[[SimulatedTask], SCM], switches: Callable[[World], Iterable[np.ndarray]], seed: int
    ) -> Simulation:
        studied, deployed = map(build, self._tasks())
        models = {"harm": deployed, "minority_harm": deployed.do(minority=True)}
        overall = true_harm(deployed, self.threshold, n=self.truth_units, seed=seed)
        truth = {"harm": overall.harm[0], "benefit": overall.benefit[0], "accuracy": overall.accuracy[0]}
        if self.minority_share:
            truth["minority_harm"] = true_harm(
                models["minority_harm"], self.threshold, n=self.truth_units, seed=seed
            ).harm[0]

        @cache
        def curve(name: str) -> HarmCurve:
            alone = models[name].run(deployed.draw(self.truth_units, seed))
            return HarmCurve(alone, switches(alone))

        return Simulation(
            observe=lambda seed: self._observe(studied, seed),
            truth=truth,
            worst_harm={name: _when_needed(curve, name) for name in models if name in truth},
            settings={"threshold": self.threshold, "alpha": self.alpha, "confidence": self.confidence},
        )

    def _observe(self, model: SCM, seed: int) -> UnaidedData:
        world = model.run(model.draw(self.n, seed))
        labels, rng = world["label"], np.random.default_rng(seed)
        if self.label_noise:
            wrong = (labels + rng.integers(1, self.classes, self.n)) % self.classes
            noisy = wrong if self.noisy_labels == "random" else world["scores"].argmax(axis=1)
            labels = np.where(rng.random(self.n) < self.label_noise, noisy, labels)
        answers = np.column_stack([each["answer"] for each in panel(world, self.people)])
        groups = np.where(world["minority"], "minority", "majority") if self.minority_share else None
        return UnaidedData(world["scores"], labels, answers, groups=groups)


def _when_needed(curve: Callable[[str], HarmCurve], name: str) -> Callable[[float, float], Estimate]:
    return lambda low, high: curve(name)(low, high)


def _identified(data: UnaidedData, threshold: float) -> Estimate:
    return Estimate.of_share(float(SetCurves(data).left_out.pending(threshold)), len(data))


def _bounds(column: str) -> Callable[[UnaidedData, float], Any]:
    def bounds(data: UnaidedData, threshold: float) -> tuple[float, float]:
        row = SetCurves(data).at(threshold, level=0.95).iloc[0]
        return row["harm_lower_low"], row[f"{column}_high"]

    return bounds


def _certify(assume: str, *, confident: bool) -> Callable[..., Certificate]:
    def certify(data: UnaidedData, alpha: float, confidence: float) -> Certificate:
        return HarmTarget(alpha=alpha, assume=assume, confidence=confidence if confident else None).certify(
            SetCurves(data)
        )

    return certify


def _certify_groups(data: UnaidedData, alpha: float) -> Certificate:
    audit = audit_sets(data, alpha=alpha)
    return audit.certificate if audit.all_groups is None else audit.all_groups


class PredictionSets(_Classification):
    """`strength` is for the misled expert, and `trust` for the free one."""

    methods: ClassVar = {
        "identified": BuiltinMethod(_identified, "estimate", "harm"),
        "mnl-accuracy": BuiltinMethod(
            lambda data, threshold: SetCurves(data).accuracy(threshold), "estimate", "accuracy"
        ),
        "bounds": BuiltinMethod(_bounds("harm_upper"), "bound", "harm"),
        "bounds-paper": BuiltinMethod(_bounds("harm_upper_paper"), "bound", "harm"),
        "bounds-leave-one-out": BuiltinMethod(_bounds("harm_upper_leave_one_out"), "bound", "harm"),
        "certify": BuiltinMethod(_certify("counterfactual", confident=False), "threshold", "harm"),
        "certify-confident": BuiltinMethod(_certify("counterfactual", confident=True), "threshold", "harm"),
        "certify-interventional": BuiltinMethod(_certify("interventional", confident=False), "threshold", "harm"),
        "certify-groups": BuiltinMethod(_certify_groups, "threshold", "minority_harm"),
    }

    expert: Literal["shared", "fresh", "misled", "free"] = "shared"
    competence_spread: Annotated[float, Field(ge=0)] = 0.0
    strength: Annotated[float, Field(ge=0)] = 6.0
    trust: Annotated[float, Field(ge=0)] = 2.0

    def simulation(self, seed: int) -> Simulation:
        kind = EXPERTS[self.expert]
        expert = kind(**{name: getattr(self, name) for name in kind.__dataclass_fields__})
        return self._simulation(
            lambda task: prediction_set_model(task, expert), lambda alone: np.sort(alone["entry"], axis=1).T, seed
        )


def _deferral_harm(data: UnaidedData, threshold: float) -> tuple[float, float, float]:
    row = audit_deferral(data).at(threshold).iloc[0]
    return row["harm"], row["harm_low"], row["harm_high"]


def _certify_deferral(*, confident: bool) -> Callable[..., Certificate]:
    def certify(data: UnaidedData, alpha: float, confidence: float) -> Certificate:
        return audit_deferral(data, alpha=alpha, confidence=confidence if confident else None).certificate

    return certify


class Deferral(_Classification):
    """`handover_effect` and `rethink` are those of `deferral_model`."""

    methods: ClassVar = {
        "identified": BuiltinMethod(_deferral_harm, "estimate", "harm"),
        "certify": BuiltinMethod(_certify_deferral(confident=False), "threshold", "harm"),
        "certify-confident": BuiltinMethod(_certify_deferral(confident=True), "threshold", "harm"),
    }

    handover_effect: float = 0.0
    rethink: Share = 0.0

    def simulation(self, seed: int) -> Simulation:
        return self._simulation(
            lambda task: deferral_model(task, handover_effect=self.handover_effect, rethink=self.rethink),
            lambda alone: [np.full(alone.units.n, -np.inf), np.nextafter(alone["confidence"], np.inf)],
            seed,
        )
