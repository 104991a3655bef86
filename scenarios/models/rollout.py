"""A model that is switched on for some, and the built-in methods for studies of that."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from audits.rollout import audit_rollout
from scenarios.checked import Share
from scenarios.measures import TRUTH_ERRORS
from scenarios.models.base import BuiltinMethod, BuiltinModel
from scenarios.simulation import Simulation
from scm.errors import InputError
from scm.estimate import Estimate
from scm.model import SCM
from scm.opm.metrics import weighted_auc
from scm.rollout import Schedule, rollout_model, rollout_truth, simulate_rollout
from scm.rollout.schedule import MAX_ROWS

Count = Annotated[int, Field(ge=1)]
_STUDY_FIELDS = {"design", "clusters", "people", "share", "periods", "before", "never", "truth_units"}


def _outcome_change(rows: pd.DataFrame, analysis: Mapping[str, Any]) -> Estimate | None:
    return audit_rollout(rows, **analysis).outcome_change


def _called_harmful(rows: pd.DataFrame, analysis: Mapping[str, Any]) -> float:
    return float(audit_rollout(rows, **analysis).verdict == "harmful")


def difference_of_means(values: pd.Series[Any], deployed: pd.Series[Any]) -> Estimate:
    """The mean with the model less the mean without it, as if all rows were independent and randomised."""
    on, off = (Estimate.of_mean(values[deployed == arm].to_numpy(float)) for arm in (1, 0))
    return Estimate.normal(on.value - off.value, math.hypot(on.standard_error, off.standard_error), len(values))


def _deployed_against_not(rows: pd.DataFrame) -> Estimate:
    return difference_of_means(rows["outcome"], rows["deployed"])


def _two_way_fixed_effects(rows: pd.DataFrame) -> Estimate:
    """The regression on deployment, cluster and period, with errors by cluster. The panel is balanced."""
    cells = rows.groupby(["cluster", "period"])[["deployed", "outcome"]].mean()
    deployed, outcome = (_less_margins(cells[name].unstack().to_numpy()) for name in ("deployed", "outcome"))
    clusters, periods = deployed.shape
    if min(clusters, periods) < 2:
        raise InputError('This method needs several clusters and periods. Set `design` to "staggered".')
    variation = (deployed**2).sum()
    slope = (deployed * outcome).sum() / variation
    by_cluster = (deployed * (outcome - slope * deployed)).sum(axis=1) / variation
    return Estimate.normal(slope, math.sqrt(by_cluster @ by_cluster * clusters / (clusters - 1)), clusters)


def _less_margins(grid: np.ndarray) -> np.ndarray:
    return np.asarray(grid - grid.mean(axis=0) - grid.mean(axis=1, keepdims=True) + grid.mean())


def _auc_change(rows: pd.DataFrame) -> float:
    """The score's AUC where the model is in use, less its AUC elsewhere."""
    arms = (rows[rows["deployed"] == arm] for arm in (1, 0))
    on, off = (weighted_auc(arm["score"].to_numpy(), arm["outcome"].to_numpy(), np.ones(len(arm))) for arm in arms)
    if on is None or off is None:
        raise InputError("AUC needs both outcomes, with the model and without it.")
    return on - off


class Rollout(BuiltinModel):
    """The first parameters make the `Schedule`, and most others are those of `rollout_model`.

    A higher outcome is worse. The audit is told that the rollout was randomised unless there is `selection`, and is
    told of the `season` if that has a size.
    """

    targets: ClassVar = ("outcome_change", "individuals_harmed", "auc_change", "harmful")
    methods: ClassVar = {
        "outcome-change": BuiltinMethod(_outcome_change, "estimate", "outcome_change"),
        "called-harmful": BuiltinMethod(_called_harmful, "estimate", "harmful"),
        "deployed-against-not": BuiltinMethod(_deployed_against_not, "estimate", "outcome_change"),
        "two-way-fixed-effects": BuiltinMethod(_two_way_fixed_effects, "estimate", "outcome_change"),
        "auc-change": BuiltinMethod(_auc_change, "estimate", "auc_change"),
    }

    design: Literal["parallel", "staggered", "series"] = "staggered"
    clusters: Count = 20
    people: Count = 20
    share: Share = 0.5
    periods: Count = 12
    before: Count = 3
    never: int = 0
    mean: float = 0.3
    spread: float | None = None
    effect: float = 0.0
    growth: float = 0.0
    effect_spread: float = 0.0
    score_gap: float = 0.0
    flagged: float = 1.0
    cluster_spread: float = 0.0
    selection: float = 0.0
    drift: float = 0.0
    trend: float = 0.0
    period_spread: float = 0.0
    season: int = 12
    season_size: float = 0.0
    wobble: float = 0.0
    autocorrelation: float = 0.0
    shock: float = 0.0
    shock_at: int = 0
    truth_units: Annotated[int, Field(ge=1000, le=MAX_ROWS)] = 100_000

    @model_validator(mode="after")
    def _possible(self) -> Self:
        self._schedule()
        self._model()
        return self

    def _model(self) -> SCM:
        return rollout_model(**self.model_dump(exclude=_STUDY_FIELDS))

    def _schedule(self) -> Schedule:
        if self.design == "parallel":
            return Schedule.parallel(self.clusters, self.people, share=self.share)
        if self.before >= self.periods:
            raise InputError(f"before is {self.before:,}, but must be less than periods, which is {self.periods:,}.")
        if self.design == "series":
            return Schedule.series(self.before, self.periods - self.before, self.people)
        return Schedule.staggered(self.clusters, self.periods, self.people, before=self.before, never=self.never)

    def _analysis(self) -> dict[str, object]:
        """The arguments of `audit_rollout`."""
        arguments: dict[str, object] = {"deployed": "deployed", "outcome": "outcome"}
        arguments |= {"good_outcome": 0} if self.spread is None else {"higher_is": "worse"}
        if self.design == "series":
            return arguments | {"period": "period", "season": self.season if self.season_size else None}
        if self.design == "staggered":
            arguments["period"] = "period"
        if self.design == "staggered" or self.people > 1:
            arguments["cluster"] = "cluster"
        return arguments | {"randomised": self.selection == 0}

    def simulation(self, seed: int) -> Simulation:
        model = self._model()
        schedule = self._schedule()
        found = rollout_truth(model, schedule, n=self.truth_units, seed=seed)
        change = found.outcome_change
        truth: dict[str, float | Estimate] = {"outcome_change": change, "individuals_harmed": found.individuals_harmed}
        # A change that the simulation cannot tell from none does not count as harm.
        truth["harmful"] = float(change.value > TRUTH_ERRORS * change.standard_error)
        if found.auc_change is not None:
            truth["auc_change"] = found.auc_change
        return Simulation(
            observe=lambda seed: simulate_rollout(model, schedule, seed=seed),
            truth=truth,
            settings={"analysis": self._analysis()},
        )
