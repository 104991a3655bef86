"""A deployed treatment policy whose outcomes are looked at after every row, with a share of people held out."""

from __future__ import annotations

from dataclasses import fields
from typing import Annotated, ClassVar, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from audits.deployment import OutcomeMonitoring, SavedPolicy, monitor
from audits.deployment.rules import Audited, TreatmentRule
from audits.deployment.saved import Calibration, Guarantee
from scenarios.checked import Share
from scenarios.models.base import BuiltinMethod, TreatedModel
from scenarios.simulation import Simulation
from scenarios.treatments.better import Better
from scenarios.treatments.treatment import AGAINST_USUAL, Treatment
from scm.estimate import Estimate, normal_quantile
from scm.opm import HoldOutModel
from scm.opm.world.model import MAX_PATIENTS
from scm.policy import TreatmentPolicy

FIRST_LOOK = 20
"""The ordinary test waits until each group has this many people, as a careful analyst would."""


def simulated_policy(policy: TreatmentPolicy, audited: Audited, margin: float = 0.0) -> SavedPolicy:
    """A policy on the column `score` for `monitor` to watch in a simulated world, where no audit came before it."""
    threshold = policy.threshold
    rule = {"threshold": threshold, "precision": "float64", "score": "score", "treat": policy.treat}
    return SavedPolicy(
        policy="treatment",
        rule=TreatmentRule.model_validate(rule | {"score_range": (0, 1), "audited": audited}),
        guarantee=Guarantee(statement="Nothing was certified.", margin=margin, ranges=((threshold, threshold),)),
        assumptions=(),
        warnings=(),
        calibration=Calibration(n=1, sha256="0" * 64),
    )


def _watched(table: pd.DataFrame, policy: SavedPolicy) -> OutcomeMonitoring:
    return monitor(policy, table[table["when"] >= 0], outcome="outcome", held_out="held_out")


def _alarm(table: pd.DataFrame, policy: SavedPolicy) -> float:
    return float(_watched(table, policy).alarm)


def _outcome_change(table: pd.DataFrame, policy: SavedPolicy) -> Estimate | None:
    return _watched(table, policy).outcome_change


def _repeated_test(table: pd.DataFrame) -> float:
    """An ordinary one-sided test of two rates at 5%, made again after every row."""
    rows = table[table["when"] >= 0]
    groups = np.array([rows["held_out"] == 0, rows["held_out"] == 1])
    sizes = groups.cumsum(axis=1)
    looks = sizes.min(axis=0) >= FIRST_LOOK
    events = (groups * rows["outcome"].to_numpy()).cumsum(axis=1)[:, looks]
    sizes = sizes[:, looks]
    pooled = events.sum(axis=0) / sizes.sum(axis=0)
    error = np.sqrt(pooled * (1 - pooled) * (1 / sizes).sum(axis=0))
    rates = events / sizes
    return float(np.any(rates[0] - rates[1] > normal_quantile(0.9) * error))


def _before_after(table: pd.DataFrame) -> Estimate:
    """Those under the policy against everyone before deployment."""
    before = Estimate.of_mean(table["outcome"][table["when"] < 0])
    after = Estimate.of_mean(table["outcome"][(table["when"] >= 0) & (table["held_out"] == 0)])
    error = float(np.hypot(before.standard_error, after.standard_error))
    return Estimate.normal(after.value - before.value, error, before.n + after.n)


class HoldOut(TreatedModel):
    """The fields of `HoldOutModel`, and the `n` people who are seen since deployment, after as many before it.

    The truth `harmful` is 1 if the policy raises the rate of the bad outcome. The methods that aim at it answer 1 for
    an alarm, so their `mean` is the chance of one.
    """

    targets: ClassVar = ("outcome_change", "harmful")
    policy_target: ClassVar = AGAINST_USUAL
    methods: ClassVar = {
        "alarm": BuiltinMethod(_alarm, "estimate", "harmful"),
        "repeated-test": BuiltinMethod(_repeated_test, "estimate", "harmful"),
        "outcome-change": BuiltinMethod(_outcome_change, "estimate", "outcome_change"),
        "before-after": BuiltinMethod(_before_after, "estimate", "outcome_change"),
    }

    risk: Share = 0.3
    harm: float = 0.0
    threshold: Share = 0.5
    drift: float = 0.0
    spread: Share = 0.2
    share: Share = 0.1
    last_share: Share | None = None
    favour_frail: Share = 0.0
    n: Annotated[int, Field(ge=100, le=MAX_PATIENTS)] = 5000

    @model_validator(mode="after")
    def _possible(self) -> Self:
        self._model()
        return self

    def _model(self) -> HoldOutModel:
        return HoldOutModel(**{each.name: getattr(self, each.name) for each in fields(HoldOutModel)})

    def choice(self, seed: int) -> Treatment:
        better = Better("outcome", good=0)
        return Treatment(
            model=self._model().without, name="treatment", better=better, known=("when", "score"), seed=seed
        )

    def simulation(self, seed: int) -> Simulation:
        model = self._model()
        audited = Audited(usual_care="all", outcome="outcome", good_outcome=0)
        return Simulation(
            observe=lambda seed: model.simulate(self.n, n_before=self.n, seed=seed),
            truth={"outcome_change": model.outcome_change, "harmful": float(model.outcome_change > 0)},
            settings={"policy": simulated_policy(model.policy, audited)},
        )
