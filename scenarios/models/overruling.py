"""A person who may overrule a model, and the built-in methods for trials of showing its advice."""

from __future__ import annotations

from collections.abc import Callable
from typing import Annotated, ClassVar, Self

import pandas as pd
from pydantic import Field, model_validator

from audits.rollout import RolloutAudit, audit_rollout
from scenarios.checked import Share
from scenarios.models.base import BuiltinMethod, BuiltinModel
from scenarios.models.rollout import difference_of_means
from scenarios.simulation import Simulation
from scm.estimate import Estimate
from scm.model import SCM
from scm.rollout import overruling_model, overruling_truth, simulate_decisions
from scm.rollout.schedule import MAX_ROWS


def _audit(rows: pd.DataFrame) -> RolloutAudit:
    return audit_rollout(
        rows, deployed="shown", outcome="outcome", good_outcome=0, randomised=True, decision="decision", advice="advice"
    )


def _change(error: str) -> Callable[[pd.DataFrame], Estimate]:
    def change(rows: pd.DataFrame) -> Estimate:
        estimate: Estimate = getattr(_audit(rows), error)
        return estimate

    return change


def _alone(error: str) -> Callable[[pd.DataFrame], tuple[float, float]]:
    def alone(rows: pd.DataFrame) -> tuple[float, float]:
        low, high = getattr(_audit(rows).advice_alone, error).interval
        return low, high

    return alone


def _among_left_alone(rows: pd.DataFrame) -> Estimate:
    """The change in the share of wrong decisions, among the cases whose outcome can be seen."""
    seen = rows[rows["decision"] == 0]
    return difference_of_means(seen["outcome"], seen["shown"])


class Overruling(BuiltinModel):
    """A trial of `n` cases, in a `share` of which the advice is shown. Other parameters are `overruling_model`'s."""

    targets: ClassVar = ("errors", "missed", "needless", "individuals_harmed", "alone_missed", "alone_needless")
    methods: ClassVar = {
        "missed": BuiltinMethod(_change("missed"), "estimate", "missed"),
        "needless": BuiltinMethod(_change("needless"), "estimate", "needless"),
        "alone-missed": BuiltinMethod(_alone("missed"), "bound", "alone_missed"),
        "alone-needless": BuiltinMethod(_alone("needless"), "bound", "alone_needless"),
        "among-left-alone": BuiltinMethod(_among_left_alone, "estimate", "errors"),
    }

    n: Annotated[int, Field(ge=4, le=MAX_ROWS)] = 2000
    share: Annotated[float, Field(gt=0, lt=1)] = 0.5
    risk: Share = 0.3
    recorded: Share = 0.5
    private: Share = 0.4
    skill: float = 0.7
    steps_in: Share = 0.25
    advises: Share = 0.35
    reliance: Share = 0.5
    reassurance: Share = 0.5
    truth_units: Annotated[int, Field(ge=1000, le=MAX_ROWS)] = 400_000

    @model_validator(mode="after")
    def _possible(self) -> Self:
        self._model()
        return self

    def _model(self) -> SCM:
        return overruling_model(**self.model_dump(exclude={"n", "share", "truth_units"}))

    def simulation(self, seed: int) -> Simulation:
        model = self._model()
        return Simulation(
            observe=lambda seed: simulate_decisions(model, self.n, share=self.share, seed=seed),
            truth=vars(overruling_truth(model, n=self.truth_units, seed=seed)),
        )
