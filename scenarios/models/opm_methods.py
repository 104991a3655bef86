"""The built-in methods of the OPM model: audits that respect how the data arose, and one that does not."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import pandas as pd

from audits.opm import LogsAudit, OPMAudit, audit_logs, audit_opm
from scenarios.models.base import BuiltinMethod
from scm.errors import InputError
from scm.estimate import Estimate
from scm.opm.world.follow_up import CENSORED, COMPETING, EVENT

FIGURES = ("gained", "lost", "against_lottery", "against_everyone", "against_nobody", "risk_ratio")
"""Estimates that an audit and the truth call by the same name. Each is a method."""


@dataclass(frozen=True, kw_only=True)
class Analysis:
    """What an analyst knows of a study beside its table. A method receives it as the setting `analysis`.

    `target(seed=...)` draws the table of those who will meet the policy, if the analyst has one.
    """

    study: str
    threshold: float
    treat: str
    good_outcome: int | None
    higher_is: str | None
    horizon: float | None
    adjust_for: tuple[str, ...]
    categorical: tuple[str, ...]
    propensity_varies: bool
    also: Mapping[str, int | str] = field(default_factory=dict)
    no_score: str | None = None
    target: Callable[..., pd.DataFrame] | None = None


def _audit(table: pd.DataFrame, analysis: Analysis, seed: int) -> OPMAudit | LogsAudit:
    arguments: dict[str, Any] = {"treatment": "treatment", "outcome": "outcome", "score": "score"}
    arguments |= {"threshold": analysis.threshold, "treat": analysis.treat, "good_outcome": analysis.good_outcome}
    if "cluster" in table:
        arguments["cluster"] = "cluster"
    if analysis.study == "logs":
        if analysis.horizon is not None or analysis.higher_is is not None:
            raise InputError('Logs are audited on an outcome that is 0 or 1. Use study = "trial" or "records".')
        return audit_logs(table, period="period", **arguments)
    if analysis.higher_is is not None:
        arguments["higher_is"] = analysis.higher_is
    if analysis.horizon is not None:
        arguments |= {"time": "time", "horizon": analysis.horizon}
        if (table["outcome"] == COMPETING).any():
            arguments["competing"] = [str(COMPETING)]
    if analysis.propensity_varies:
        arguments["propensity"] = "propensity"
    if analysis.adjust_for:
        role = "confounders" if analysis.study == "records" else "covariates"
        arguments |= {role: analysis.adjust_for, "categorical": analysis.categorical, "repeats": 1}
    if analysis.also:
        times = {name: f"{name}_time" for name in analysis.also if f"{name}_time" in table}
        arguments |= {"also": analysis.also, "also_time": times}
    if "weight" in table:
        arguments["weight"] = "weight"
    if analysis.target is not None:
        arguments["target"] = analysis.target(seed=seed)
    historic = "usual" if analysis.study == "trial" else "given"
    return audit_opm(table, historic=historic, no_score=analysis.no_score, sweep=0, seed=seed, **arguments)


def _audit_before_deployment(table: pd.DataFrame, analysis: Analysis, seed: int) -> OPMAudit:
    audit = _audit(table, analysis, seed)
    if isinstance(audit, LogsAudit):
        raise InputError('Logs show only the change in the outcome and in AUC. Use study = "trial" or "records".')
    return audit


def _outcome_change(table: pd.DataFrame, analysis: Analysis, seed: int) -> Estimate:
    return _audit(table, analysis, seed).outcome_change


def _naive_outcome_change(table: pd.DataFrame, analysis: Analysis, seed: int) -> Estimate:
    """As if people were independent, randomised and typical, and those without a known outcome were like the rest."""
    table = table.drop(columns=["cluster", "weight"], errors="ignore")
    if analysis.horizon is not None:
        early = table["time"] <= analysis.horizon
        had_event = (early & (table["outcome"] == EVENT)).astype(float)
        table = table.assign(outcome=had_event.mask(early & (table["outcome"] == CENSORED)))
    return _outcome_change(table, replace(analysis, horizon=None, adjust_for=(), also={}, target=None), seed)


def _auc_change(table: pd.DataFrame, analysis: Analysis, seed: int) -> Estimate | None:
    return _audit(table, analysis, seed).auc_change


def _figure(table: pd.DataFrame, analysis: Analysis, seed: int, *, name: str) -> object:
    return getattr(_audit_before_deployment(table, analysis, seed), name)


def _beats_lottery(table: pd.DataFrame, analysis: Analysis, seed: int) -> float:
    return float(_audit_before_deployment(table, analysis, seed).lottery_verdict == "beneficial")


def _other_change(table: pd.DataFrame, analysis: Analysis, seed: int) -> Estimate:
    first = next(iter(analysis.also))
    return _audit_before_deployment(table, analysis, seed).other_outcomes[first]


def _unscored_change(table: pd.DataFrame, analysis: Analysis, seed: int) -> Estimate | None:
    unscored = _audit_before_deployment(table, analysis, seed).unscored
    return None if unscored is None else unscored.outcome_change


def _harmed(table: pd.DataFrame, analysis: Analysis, seed: int) -> tuple[float, float]:
    bounds = _audit_before_deployment(table, analysis, seed).individuals_harmed
    return bounds.low, bounds.high_elsewhere


METHODS = {
    "outcome-change": BuiltinMethod(_outcome_change, "estimate", "outcome_change"),
    "naive-outcome-change": BuiltinMethod(_naive_outcome_change, "estimate", "outcome_change"),
    "auc-change": BuiltinMethod(_auc_change, "estimate", "auc_change"),
    "individuals-harmed": BuiltinMethod(_harmed, "bound", "individuals_harmed"),
    **{name.replace("_", "-"): BuiltinMethod(partial(_figure, name=name), "estimate", name) for name in FIGURES},
    "beats-lottery": BuiltinMethod(_beats_lottery, "estimate", "beats_lottery"),
    "other-change": BuiltinMethod(_other_change, "estimate", "other_change"),
    "unscored-change": BuiltinMethod(_unscored_change, "estimate", "unscored_change"),
}
