"""An outcome prediction model that decides who is treated, and its built-in methods."""

from __future__ import annotations

from typing import Annotated, Any, ClassVar, Literal, Self

import pandas as pd
from pydantic import Field, model_validator

from audits.opm import LogsAudit, OPMAudit, audit_logs, audit_opm
from scenarios.checked import Share
from scenarios.models.base import BuiltinMethod, BuiltinModel
from scenarios.simulation import Simulation
from scm.errors import InputError
from scm.estimate import Estimate
from scm.opm import OPMModel, simulate_logs, simulate_trial, true_effects
from scm.opm.model import MAX_PATIENTS


def _audit(table: pd.DataFrame, threshold: float, treat: str, good_outcome: int) -> OPMAudit | LogsAudit:
    shared: dict[str, Any] = {"treatment": "treatment", "outcome": "outcome", "score": "score"}
    shared |= {"threshold": threshold, "treat": treat, "good_outcome": good_outcome}
    if "period" in table:
        return audit_logs(table, period="period", **shared)
    return audit_opm(table, historic="usual", sweep=0, **shared)


def _outcome_change(table: pd.DataFrame, threshold: float, treat: str, good_outcome: int) -> Estimate:
    return _audit(table, threshold, treat, good_outcome).outcome_change


def _auc_change(table: pd.DataFrame, threshold: float, treat: str, good_outcome: int) -> Estimate | None:
    return _audit(table, threshold, treat, good_outcome).auc_change


def _harmed(table: pd.DataFrame, threshold: float, treat: str, good_outcome: int) -> tuple[float, float]:
    audit = _audit(table, threshold, treat, good_outcome)
    if isinstance(audit, LogsAudit):
        raise InputError('Bounds on the share of individuals harmed need study = "trial".')
    return audit.individuals_harmed.low, audit.individuals_harmed.high


class OutcomePrediction(BuiltinModel):
    """The fields of `OPMModel` for groups, and the `study`: a trial of `n` people, or logs of `n` in each period."""

    targets: ClassVar = ("outcome_change", "auc_change", "individuals_harmed")
    methods: ClassVar = {
        "outcome-change": BuiltinMethod(_outcome_change, "estimate", "outcome_change"),
        "auc-change": BuiltinMethod(_auc_change, "estimate", "auc_change"),
        "individuals-harmed": BuiltinMethod(_harmed, "bound", "individuals_harmed"),
    }

    p_x: list[Share] = Field(default=[0.5, 0.5])
    untreated: list[Share] = Field(default=[0.8, 0.2])
    treated: list[Share] = Field(default=[0.8, 0.5])
    historic: list[Share] | Share = 1.0
    score: list[float] | None = None
    threshold: float = 0.6
    treat: Literal["above", "below"] = "above"
    good_outcome: Literal[0, 1] = 1
    coupling: Literal["monotone", "independent", "opposed"] = "monotone"
    adherence: Share = 1.0
    shifted_p_x: list[Share] | None = None
    study: Literal["trial", "logs"] = "trial"
    n: Annotated[int, Field(ge=10, le=MAX_PATIENTS)] = 1000
    propensity: Annotated[float, Field(gt=0, lt=1)] = 0.5

    @model_validator(mode="after")
    def _possible(self) -> Self:
        self._model()
        return self

    def _model(self) -> OPMModel:
        return OPMModel(**self.model_dump(exclude={"study", "n", "propensity"}))

    def simulation(self, seed: int) -> Simulation:
        model = self._model()
        effects = true_effects(model)
        truth = {"outcome_change": effects.outcome_change, "individuals_harmed": effects.individuals_harmed}
        if effects.auc_before is not None and effects.auc_after is not None:
            truth["auc_change"] = effects.auc_after - effects.auc_before

        def observe(seed: int) -> pd.DataFrame:
            if self.study == "logs":
                return simulate_logs(model, self.n, seed=seed)
            return simulate_trial(model, self.n, propensity=self.propensity, seed=seed)

        settings = {"threshold": self.threshold, "treat": self.treat, "good_outcome": self.good_outcome}
        return Simulation(observe=observe, truth=truth, settings=settings)
