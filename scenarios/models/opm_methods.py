"""The built-in methods of the OPM model: audits that respect how the data arose, and one that does not."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from audits.opm import LogsAudit, OPMAudit, audit_logs, audit_opm
from scenarios.models.base import BuiltinMethod
from scm.errors import InputError
from scm.estimate import Estimate
from scm.opm.world.follow_up import CENSORED, COMPETING, EVENT


@dataclass(frozen=True, kw_only=True)
class Analysis:
    """What an analyst knows of a study beside its table. A method receives it as the setting `analysis`."""

    study: str
    threshold: float
    treat: str
    good_outcome: int | None
    higher_is: str | None
    horizon: float | None
    adjust_for: tuple[str, ...]
    categorical: tuple[str, ...]
    propensity_varies: bool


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
    historic = "usual" if analysis.study == "trial" else "given"
    return audit_opm(table, historic=historic, sweep=0, seed=seed, **arguments)


def _audit_before_deployment(table: pd.DataFrame, analysis: Analysis, seed: int) -> OPMAudit:
    audit = _audit(table, analysis, seed)
    if isinstance(audit, LogsAudit):
        raise InputError('Logs do not show who gains, loses or is harmed. Use study = "trial" or "records".')
    return audit


def _outcome_change(table: pd.DataFrame, analysis: Analysis, seed: int) -> Estimate:
    return _audit(table, analysis, seed).outcome_change


def _naive_outcome_change(table: pd.DataFrame, analysis: Analysis, seed: int) -> Estimate:
    """As if people were independent and randomised, and those without a known outcome were like the rest."""
    table = table.drop(columns="cluster", errors="ignore")
    if analysis.horizon is not None:
        early = table["time"] <= analysis.horizon
        had_event = (early & (table["outcome"] == EVENT)).astype(float)
        table = table.assign(outcome=had_event.mask(early & (table["outcome"] == CENSORED)))
    return _outcome_change(table, replace(analysis, horizon=None, adjust_for=()), seed)


def _auc_change(table: pd.DataFrame, analysis: Analysis, seed: int) -> Estimate | None:
    return _audit(table, analysis, seed).auc_change


def _gained(table: pd.DataFrame, analysis: Analysis, seed: int) -> Estimate | None:
    return _audit_before_deployment(table, analysis, seed).gained


def _lost(table: pd.DataFrame, analysis: Analysis, seed: int) -> Estimate | None:
    return _audit_before_deployment(table, analysis, seed).lost


def _harmed(table: pd.DataFrame, analysis: Analysis, seed: int) -> tuple[float, float]:
    bounds = _audit_before_deployment(table, analysis, seed).individuals_harmed
    return bounds.low, bounds.high_elsewhere


METHODS = {
    "outcome-change": BuiltinMethod(_outcome_change, "estimate", "outcome_change"),
    "naive-outcome-change": BuiltinMethod(_naive_outcome_change, "estimate", "outcome_change"),
    "auc-change": BuiltinMethod(_auc_change, "estimate", "auc_change"),
    "gained": BuiltinMethod(_gained, "estimate", "gained"),
    "lost": BuiltinMethod(_lost, "estimate", "lost"),
    "individuals-harmed": BuiltinMethod(_harmed, "bound", "individuals_harmed"),
}
