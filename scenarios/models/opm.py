"""An outcome prediction model that decides who is treated, and the study that is made of it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import fields, replace
from functools import partial
from typing import Annotated, Any, ClassVar, Literal, Self

import pandas as pd
from pydantic import Field, model_validator

from scenarios.checked import Share
from scenarios.models.base import TreatedModel
from scenarios.models.opm_methods import FIGURES, METHODS, Analysis
from scenarios.simulation import Simulation
from scenarios.treatments.better import Better
from scenarios.treatments.treatment import AGAINST_USUAL, Treatment, with_numbers
from scm.errors import InputError, did_you_mean
from scm.estimate import Estimate
from scm.opm import (
    DeploymentEffects,
    OPMModel,
    simulate_logs,
    simulate_records,
    simulate_target,
    simulate_trial,
    true_effects,
)
from scm.opm.world.model import MAX_PATIENTS
from scm.worlds import World

WORLD = tuple(each.name for each in fields(OPMModel) if each.init)
OBJECTS = (
    *("features", "shifted_features", "untreated", "treated", "historic", "score", "spread", "propensity"),
    *("competing", "competing_treated", "dropout", "dropout_treated", "also", "unscored", "sampling"),
)
RIVALS = (("features", "p_x"), ("share", "threshold"), ("higher_is", "good_outcome"))
"""Pairs of which a model takes one, so that giving either drops the other's default."""


class OutcomePrediction(TreatedModel):
    """The fields of `OPMModel`, which checks them, and those of the study.

    `treatment_model` is a whole `OPMModel` of your own; any of its fields that are also given here replace its own.
    The `study` is a trial of `n` people, their observational records, or logs of `n` people in each period. The
    built-in methods adjust for the columns `adjust_for`: by default all features, in records, where people drop out,
    or where they carry their answer to `n_target` people of the population after deployment.
    """

    targets: ClassVar = tuple(dict.fromkeys(method.target for method in METHODS.values()))
    methods: ClassVar = METHODS
    policy_target: ClassVar = AGAINST_USUAL
    parts: ClassVar = {"treatment_model": (OPMModel,)} | dict.fromkeys(OBJECTS, ())

    treatment_model: object = None
    p_x: list[Share] = Field(default=[0.5, 0.5])
    features: object = None
    p_subgroup: object = None
    untreated: object = Field(default=[0.8, 0.2])
    treated: object = Field(default=[0.8, 0.5])
    historic: object = 1.0
    score: object = None
    threshold: float = 0.6
    share: Share | None = None
    treat: Literal["above", "below"] = "above"
    good_outcome: Literal[0, 1] = 1
    coupling: str = "monotone"
    adherence: Share = 1.0
    shifted_p_x: list[Share] | None = None
    shifted_features: object = None
    training_size: int = 10_000
    training_seed: int = 0
    higher_is: Literal["better", "worse"] | None = None
    spread: object = None
    horizon: float | None = None
    hazard_shape: float | None = None
    follow_up: float | None = None
    competing: object = None
    competing_treated: object = None
    dropout: object = None
    dropout_treated: object = None
    icc: float = 0.0
    cluster_effect: Literal["shared", "by_arm"] = "shared"
    also: object = None
    unscored: object = None
    no_score: Literal["usual", "treated", "untreated"] | None = None

    study: Literal["trial", "records", "logs"] = "trial"
    n: Annotated[int, Field(ge=10, le=MAX_PATIENTS)] = 1000
    propensity: Any = 0.5
    clusters: int | list[float] | None = None
    randomise: Literal["people", "clusters"] = "people"
    same_clusters: bool = False
    adjust_for: list[str] | None = None
    sampling: Any = None
    n_target: Annotated[int, Field(ge=10, le=MAX_PATIENTS)] | None = None

    @model_validator(mode="after")
    def _possible(self) -> Self:
        for name, study in (("randomise", "trial"), ("same_clusters", "logs")):
            if getattr(self, name) != type(self).model_fields[name].default and self.study != study:
                raise InputError(f'{name} belongs to study = "{study}", not to "{self.study}".')
        for name in ("sampling", "n_target"):
            if getattr(self, name) is not None and self.study == "logs":
                raise InputError(f'{name} belongs to study = "trial" or "records", not to "logs".')
        model = self._model()
        self._analysis(model, self._observe(model, 10, seed=0))
        return self

    def _model(self) -> OPMModel:
        given = {name: getattr(self, name) for name in WORLD if name in self.model_fields_set}
        for first, second in RIVALS:
            if given.get(first) is not None:
                given.setdefault(second, None)
            elif second in given:
                given.setdefault(first, None)
        if self.treatment_model is None:
            return OPMModel(**{name: getattr(self, name) for name in WORLD} | given)
        if not isinstance(self.treatment_model, OPMModel):
            raise InputError(f'treatment_model must be an OPMModel or "file.py:name", not {self.treatment_model!r}.')
        return replace(self.treatment_model, **given) if given else self.treatment_model

    def _observe(self, model: OPMModel, n: int, seed: int) -> pd.DataFrame:
        if self.study == "logs":
            return simulate_logs(model, n, seed=seed, clusters=self.clusters, same_clusters=self.same_clusters)
        drawn: dict[str, Any] = {"seed": seed, "clusters": self.clusters, "sampling": self.sampling}
        if self.study == "records":
            return simulate_records(model, n, **drawn)
        trial = simulate_trial(model, n, propensity=self.propensity, randomise=self.randomise, **drawn)
        if not trial["propensity"].between(0, 1, inclusive="neither").all():
            raise InputError("propensity must be above 0 and below 1, so that everyone can be in either arm.")
        return trial

    def _analysis(self, model: OPMModel, example: pd.DataFrame) -> Analysis:
        features = [name for name in example.columns if name in ("x", "subgroup") or name.startswith("x[")]
        drops_out = model.dropout is not None or model.dropout_treated is not None
        adjust_for = self.adjust_for
        if adjust_for is None:
            adjust_for = features if self.study == "records" or drops_out or self.n_target else []
        for name in adjust_for:
            if name not in features:
                raise InputError(f"adjust_for names {name!r}, which is no feature. {did_you_mean(name, features)}")
        groupings = ("subgroup",) if model.groups is None else ("subgroup", "x")
        return Analysis(
            study=self.study,
            threshold=model.cutoff,
            treat=model.treat,
            good_outcome=model.good_outcome,
            higher_is=model.higher_is,
            horizon=model.horizon,
            adjust_for=tuple(adjust_for),
            categorical=tuple(name for name in adjust_for if name in groupings),
            propensity_varies=self.study == "trial" and not isinstance(self.propensity, float),
            also={name: _wanted(given) for name, given in (model.also or {}).items()},
            no_score=model.no_score,
            target=None if self.n_target is None else partial(simulate_target, model, self.n_target),
        )

    def simulation(self, seed: int) -> Simulation:
        model = self._model()
        analysis = self._analysis(model, self._observe(model, 10, seed))
        shared = ("threshold", "treat", "good_outcome", "higher_is", "horizon")
        return Simulation(
            observe=lambda seed: self._observe(model, self.n, seed),
            truth=_truth(true_effects(model, seed=seed), carried=self.n_target is not None),
            settings={name: getattr(analysis, name) for name in shared} | {"analysis": analysis},
        )

    def choice(self, seed: int) -> Treatment:
        model = self._model()
        shown = ["x", *(["subgroup"] if model.p_subgroup is not None else []), "score"]
        if self.study == "trial":
            shown.append("usual")
        notes = ["The new units are the people after deployment, and all of them get the level that they are given."]
        if model.horizon is not None:
            notes.append(f"Their outcome is whether the event happens by the horizon, {model.horizon:g}.")
        if self.clusters is not None:
            notes.append("Each comes from a new cluster, so new rows have no cluster.")
        return Treatment(
            model=model.without,
            name="treatment",
            better=Better("outcome", good=model.good_outcome, higher_is=model.higher_is),
            known=(*shown, *(["unscored"] if model.unscored is not None else [])),
            seed=seed,
            recorded=partial(_new_rows, shown),
            notes=tuple(notes),
        )


def _new_rows(shown: list[str], world: World) -> pd.DataFrame:
    rows = with_numbers(world.to_frame(shown))
    if "unscored" in world:
        rows["score"] = rows["score"].mask(world["unscored"])
    return rows


def _wanted(outcome: Mapping[str, Any]) -> int | str:
    """What is good in a further outcome, as the audit takes it."""
    if outcome.get("higher_is") is None:
        return int(outcome["good_outcome"])
    return "higher" if outcome["higher_is"] == "better" else "lower"


def _truth(effects: DeploymentEffects, *, carried: bool) -> dict[str, float | Estimate]:
    known = {name: getattr(effects, name) for name in ("outcome_change", "individuals_harmed", *FIGURES)}
    known["beats_lottery"] = float(effects.lottery_verdict == "beneficial")
    known["other_change"] = next(iter((effects.other_outcomes or {}).values()), None)
    known["unscored_change"] = (effects.unscored or {}).get("outcome_change")
    if effects.n is not None:
        errors = {"outcome_change": effects.standard_error, "against_lottery": effects.lottery_standard_error}
        known |= {name: Estimate.normal(known[name], error, effects.n) for name, error in errors.items()}
    earlier = effects.auc_without if carried else effects.auc_before
    if earlier is not None and effects.auc_after is not None:
        known["auc_change"] = effects.auc_after - earlier
    return {name: value for name, value in known.items() if value is not None}
