"""A risk score whose threshold decides who is treated, and the built-in methods for its records."""

from __future__ import annotations

from typing import Annotated, ClassVar

import pandas as pd
from pydantic import Field

from audits.cutoff import CutoffAudit, audit_cutoff
from audits.inference.rates import difference
from scenarios.checked import Share
from scenarios.models.base import BuiltinMethod, TreatedModel
from scenarios.simulation import Simulation
from scenarios.treatments.better import Better
from scenarios.treatments.treatment import Treatment
from scm.cutoff import cutoff_model, effects_at_threshold, simulate_records
from scm.errors import InputError
from scm.estimate import Estimate
from scm.model import SCM

MAX_ROWS = 10_000_000


def _audit(rows: pd.DataFrame, threshold: float, treatment: str | None = None) -> CutoffAudit:
    return audit_cutoff(
        rows, score="score", threshold=threshold, treat="above", outcome="died", good_outcome=0, treatment=treatment
    )


def _outcome_change(rows: pd.DataFrame, threshold: float) -> Estimate:
    return _audit(rows, threshold).outcome_change


def _checked(rows: pd.DataFrame, threshold: float) -> tuple[float, float]:
    """The interval, or every change that a rate can make if a check withholds the answer."""
    audit = _audit(rows, threshold)
    return (-1.0, 1.0) if audit.withheld_by else (audit.outcome_change.low, audit.outcome_change.high)


def _among_compliers(rows: pd.DataFrame, threshold: float) -> Estimate:
    effect = _audit(rows, threshold, "treated").among_compliers
    if effect is None:
        raise InputError("Treatment does not clearly jump at the threshold, so its effect cannot be told.")
    return effect


def _treated_less_untreated(rows: pd.DataFrame) -> Estimate:
    died, treated = rows["died"].to_numpy() == 1, rows["treated"].to_numpy() == 1
    return difference(Estimate.of_mean(died[treated]), Estimate.of_mean(died[~treated]))


class Cutoff(TreatedModel):
    """Records of `n` patients. The other parameters are those of `cutoff_model`.

    The truth is that of patients whose risk is the threshold itself.
    """

    targets: ClassVar = ("outcome_change", "among_compliers")
    methods: ClassVar = {
        "outcome-change": BuiltinMethod(_outcome_change, "estimate", "outcome_change"),
        "checked-interval": BuiltinMethod(_checked, "bound", "outcome_change"),
        "among-compliers": BuiltinMethod(_among_compliers, "estimate", "among_compliers"),
        "treated-less-untreated": BuiltinMethod(_treated_less_untreated, "estimate", "among_compliers"),
    }

    n: Annotated[int, Field(ge=100, le=MAX_ROWS)] = 5000
    threshold: float = 60.0
    effect: float = -0.8
    effect_slope: float = 0.0
    risk_slope: float = 1.0
    always_treated: Share = 0.0
    never_treated: Share = 0.0
    point: Annotated[float, Field(ge=0)] = 0.0
    sorting: Share = 0.0
    truth_units: Annotated[int, Field(ge=1000, le=MAX_ROWS)] = 200_000

    def _model(self) -> SCM:
        return cutoff_model(**self.model_dump(exclude={"n", "truth_units", "alpha"}))

    def choice(self, seed: int) -> Treatment:
        return Treatment(
            model=self._model().do(deployed=True),
            name="treated",
            better=Better("died", good=False),
            known=("score", "age"),
            seed=seed,
            recorded=lambda world: world.to_frame(["score", "age"]).astype({"age": int}),
            notes=(
                "The new units have every score, not only those near the threshold. Usual care is the rule in force.",
            ),
        )

    def simulation(self, seed: int) -> Simulation:
        model = self._model()
        return Simulation(
            observe=lambda seed: simulate_records(model, self.n, seed=seed),
            truth=effects_at_threshold(model, self.threshold, n=self.truth_units, seed=seed),
            settings={"threshold": self.threshold},
        )
