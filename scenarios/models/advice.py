"""A person who is shown a model's suggestion, and the built-in methods for studies of that."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Annotated, ClassVar, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from audits.advice import AdviceAudit, audit_advice
from audits.inference.certificates import Certificate
from scenarios.checked import Share
from scenarios.models.base import BuiltinMethod, BuiltinModel
from scenarios.models.true_harm import HarmCurve
from scenarios.simulation import Simulation
from scm.advice import ALWAYS, advice_model, simulate_study
from scm.advice.model import MAX_ROWS
from scm.errors import InputError
from scm.estimate import Estimate

Spread = Annotated[float, Field(ge=0, le=5)]
_STUDY_FIELDS = {"people", "items", "paired", "same_items", "alpha", "confidence", "truth_units"}


def _audit(
    rows: pd.DataFrame, *, clustered: bool = True, alpha: float | None = None, confidence: float | None = None
) -> AdviceAudit:
    paired = "before" in rows
    return audit_advice(
        rows if clustered else rows.drop(columns="person", errors="ignore"),
        label="label",
        before="before" if paired else None,
        after="after" if paired else None,
        answer=None if paired else "answer",
        aided=None if paired else "aided",
        advice="advice",
        person="person" if clustered else None,
        id="item" if clustered else None,
        confidence_column=None if alpha is None else "confidence",
        alpha=alpha,
        confidence=confidence,
        unknown_answers="wrong",
    )


def _paired(*, clustered: bool) -> Callable[[pd.DataFrame], Estimate]:
    def paired(rows: pd.DataFrame) -> Estimate:
        harm = _audit(rows, clustered=clustered).harm
        if harm is None:
            raise InputError("This method needs a paired study. Set `paired` to true, or use the bounds.")
        return harm

    return paired


def _bounds(assumption: str) -> Callable[[pd.DataFrame], tuple[float, float]]:
    def bounds(rows: pd.DataFrame) -> tuple[float, float]:
        audit = _audit(rows)
        return audit.bounds.get(assumption, audit.harm_bounds).interval

    return bounds


def _certify(*, confident: bool, clustered: bool = True) -> Callable[..., Certificate | None]:
    def certify(rows: pd.DataFrame, alpha: float, confidence: float) -> Certificate | None:
        return _audit(rows, clustered=clustered, alpha=alpha, confidence=confidence if confident else None).certificate

    return certify


class Advice(BuiltinModel):
    """The first parameters are those of `simulate_study`, and most others those of `advice_model`.

    The truth is that of showing advice on every case, to new people on new items.
    """

    targets: ClassVar = ("harm", "benefit", "accuracy")
    methods: ClassVar = {
        "paired": BuiltinMethod(_paired(clustered=True), "estimate", "harm"),
        "paired-rows": BuiltinMethod(_paired(clustered=False), "estimate", "harm"),
        "bounds": BuiltinMethod(_bounds("none_by_advice"), "bound", "harm"),
        "bounds-monotone": BuiltinMethod(_bounds("right_advice_never_harms"), "bound", "harm"),
        "certify": BuiltinMethod(_certify(confident=False), "threshold", "harm"),
        "certify-confident": BuiltinMethod(_certify(confident=True), "threshold", "harm"),
        "certify-rows": BuiltinMethod(_certify(confident=True, clustered=False), "threshold", "harm"),
    }

    people: Annotated[int, Field(ge=1)] = 60
    items: Annotated[int, Field(ge=1)] = 20
    paired: bool = True
    same_items: bool = False
    classes: Annotated[int, Field(ge=2, le=1000)] = 2
    human_accuracy: Share = 0.7
    advice_accuracy: Share = 0.8
    reliance: Share = 0.5
    anchoring: Share = 0.0
    second_thoughts: Share = 0.0
    coasting: Share = 0.0
    defiance: Share = 0.0
    difficulty_spread: Spread = 0.5
    skill_spread: Spread = 0.0
    trust_spread: Spread = 0.0
    asks_first: bool = False
    alpha: Annotated[float, Field(gt=0, le=1)] = 0.04
    confidence: Annotated[float, Field(gt=0, lt=1)] = 0.9
    truth_units: Annotated[int, Field(ge=1000, le=MAX_ROWS)] = 200_000

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if not 4 <= self.people * self.items <= MAX_ROWS:
            raise InputError(f"people times items must be from 4 to {MAX_ROWS:,}, not {self.people * self.items:,}.")
        return self

    def simulation(self, seed: int) -> Simulation:
        model = advice_model(**self.model_dump(exclude=_STUDY_FIELDS))
        alone = model.run(model.draw(self.truth_units, seed))
        right_alone = alone["correct"]
        right_aided = alone.do(threshold=ALWAYS)["correct"]
        truth = {"harm": right_alone & ~right_aided, "benefit": ~right_alone & right_aided, "accuracy": right_aided}

        @cache
        def curve() -> HarmCurve:
            return HarmCurve(alone, [np.full(self.truth_units, -np.inf), np.nextafter(alone["confidence"], np.inf)])

        def observe(seed: int) -> pd.DataFrame:
            return simulate_study(
                model, self.people, self.items, paired=self.paired, same_items=self.same_items, seed=seed
            )

        return Simulation(
            observe=observe,
            truth={name: Estimate.of_mean(values) for name, values in truth.items()},
            worst_harm={"harm": lambda low, high: curve()(low, high)},
            settings={"alpha": self.alpha, "confidence": self.confidence},
        )
