"""Audit a score-based treatment policy on a randomised trial, before it is deployed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from audits.inference.bands import shared_level
from audits.opm import bounds
from audits.opm.accuracy import Scores
from audits.opm.columns import check_roles, read_outcome, read_subgroups
from audits.opm.crossfit import cross_fit
from audits.opm.result import OPMAudit, verdict_of
from audits.opm.trial import Trial
from audits.tables import Table, as_table
from scm.errors import InputError, check_count, check_share
from scm.estimate import Estimate
from scm.opm.exact.rational import outcome_value
from scm.opm.policy import check_policy, threshold_for_share, treats

MAX_SWEEP = 1_000


def audit_opm(
    table: Table | pd.DataFrame,
    *,
    treatment: str,
    outcome: str,
    good_outcome: int,
    historic: str,
    treat: str,
    score: str | None = None,
    features: Sequence[str] | None = None,
    threshold: float | None = None,
    share: float | None = None,
    by: str | None = None,
    propensity: str | None = None,
    categorical: Sequence[str] = (),
    sweep: int = 21,
    level: float = 0.95,
    seed: int = 0,
) -> OPMAudit:
    """What would happen if a threshold on a score replaced the historic policy, from a trial with a row a person.

    Args:
        treatment: The column of randomised treatment: 0/1, yes/no or true/false.
        outcome: The binary outcome's column. Rows without one are counted and reported.
        good_outcome: The value of the outcome that people want, 1 or 0.
        historic: "all" if everyone used to be treated, "none" if nobody was, or a binary column that holds what the
            historic policy would have given each person.
        treat: "above" treats score > threshold, "below" treats score <= threshold.
        score: The column of a model's scores. The model must not have been fitted on this trial's outcomes.
        features: Instead of `score`, the columns from which a logistic model of P(outcome = 1) is cross-fitted on
            the historic arm. Name those whose numbers are only codes in `categorical` too.
        threshold: The score at which the policy switches.
        share: Instead of `threshold`, the share of people whom the new policy treats, as nearly as ties allow.
        by: A column of subgroups.
        propensity: The column of each person's known chance of treatment, where it differs between people.
        sweep: How many other thresholds to describe, at most.
        level: The level of the intervals, and so of the verdict.
        seed: Fixes the folds of the cross-fitting.
    """
    table, good_outcome = as_table(table), outcome_value(good_outcome)
    check_policy(treat, threshold, share)
    check_share("The level of the intervals (--level)", level, "()")
    check_count("--sweep", sweep, low=0, high=MAX_SWEEP)
    check_count("The seed", seed, low=0)
    features = [features] if isinstance(features, str) else [] if features is None else list(features)
    if (score is None) != bool(features):
        raise InputError("Give exactly one of a ready score (--score) and features to fit one on (--features).")
    for role, name in [("--score", score), ("--by", by), ("--propensity", propensity)] + [
        ("a feature", each) for each in features
    ]:
        check_roles(table, [("--treatment", treatment), ("--outcome", outcome), (role, name)])
    treated, usual = table.binary(treatment) == 1, _usual(table, historic)
    _check_arms(table, treatment, treated, usual)
    results = read_outcome(table, outcome, {"treated": treated, "untreated": ~treated})
    if np.isnan(results[treated == usual]).all():
        raise InputError(f"{table.source}: nobody who got what --historic {historic!r} gives has an outcome.")
    subgroups, chance = read_subgroups(table, by), _propensity(table, propensity, treated)
    if score is None:
        values = cross_fit(table.features(features, categorical=categorical), results, treated == usual, seed)
    else:
        values = table.numbers(score)
    trial = Trial(treated, usual, results, chance, Scores(values), level)
    threshold = float(threshold) if threshold is not None else threshold_for_share(values, share or 0, treat)
    recommended = treats(values, threshold, treat)
    changed = recommended != usual
    before, after = trial.historic_arm, trial.world(changed, deployed=True)
    group_before, group_after = trial.arms(changed) if changed.any() else (None, None)
    return OPMAudit(
        outcome_change=trial.change(changed),
        outcome_before=(trial.world(changed, deployed=False) or before).rate,
        outcome_after=after.rate if after else None,
        changed_group_before=group_before,
        changed_group_after=group_after,
        auc_before=before.auc,
        auc_after=after.auc if after else None,
        auc_change=after.auc_change(before) if after else None,
        calibration_before=before.calibration(),
        calibration_after=after.calibration() if after else None,
        individuals_harmed=bounds.individuals_harmed(trial, changed, good_outcome),
        missing=bounds.missing_outcomes(trial, changed),
        subgroups=_subgroups(trial, changed, subgroups, good_outcome) if by else None,
        sweep=_sweep(trial, treat, threshold, sweep, good_outcome),
        threshold=threshold,
        treat=treat,
        share_asked=share,
        share_treated=float(recommended.mean()),
        n=len(table),
        n_treated=int(treated.sum()),
        n_changed=int(changed.sum()),
        historic=historic,
        outcome=table.column(outcome),
        good_outcome=good_outcome,
        score=None if score is None else table.column(score),
        features=tuple(map(table.column, features)),
        by=by,
        propensity=propensity,
        imbalance=trial.imbalance(),
        level=level,
        notes=tuple(table.notes),
    )


def _usual(table: Table, historic: str) -> np.ndarray:
    if historic in ("all", "none"):
        return np.full(len(table), historic == "all")
    if not table.has(historic):
        raise InputError(f"--historic is all, none, or a column of what each person would have got, not {historic!r}.")
    return table.binary(historic) == 1


def _check_arms(table: Table, name: str, treated: np.ndarray, usual: np.ndarray) -> None:
    if treated.all() or not treated.any():
        raise InputError(
            f"{table.source}, column {name!r}: the {'untreated' if treated.any() else 'treated'} arm is empty. "
            "The audit needs a trial with both arms; check the column and any --where."
        )
    if len(np.unique(treated == usual)) == 1:
        raise InputError(f"{table.source}: --historic decides {name!r} in every row, so treatment was not randomised.")


def _propensity(table: Table, name: str | None, treated: np.ndarray) -> np.ndarray:
    if name is None:
        return np.full(len(table), treated.mean())
    chance = table.numbers(name).astype(float)
    problem = "is not a chance of treatment strictly between 0 and 1. Everyone must have been able to get either arm."
    table.refuse(name, (chance < 1e-12) | (chance >= 1), problem)
    return chance


def _interval(name: str, estimate: Estimate | None, prefix: str) -> dict[str, float]:
    values = (np.nan,) * 3 if estimate is None else (estimate.value, estimate.low, estimate.high)
    return dict(zip((name, f"{prefix}low", f"{prefix}high"), values, strict=True))


def _subgroups(trial: Trial, changed: np.ndarray, members: dict[str, np.ndarray], good_outcome: int) -> pd.DataFrame:
    """Intervals hold one at a time. Verdicts allow for the number of subgroups in which treatment changes."""
    together = shared_level(trial.level, sum(bool(changed[rows].any()) for rows in members.values()))
    records = []
    for name, rows in members.items():
        part, moved = trial.rows(rows), changed[rows]
        counts = {"n": len(rows), "n_changed": int(moved.sum()), "n_missing": int(part.missing.sum())}
        verdict = verdict_of(replace(part, level=together).change(moved), bool(moved.any()), good_outcome)
        records.append(
            {"subgroup": name, **counts, **_interval("outcome_change", part.change(moved), ""), "verdict": verdict}
        )
    return pd.DataFrame(records)


def _sweep(trial: Trial, treat: str, chosen: float, size: int, good_outcome: int) -> pd.DataFrame:
    score, records = trial.scores.values, []
    levels = np.unique(score)
    if len(levels) >= size:
        levels = np.quantile(score, np.linspace(0, 1, size)[1:], method="inverted_cdf")
    lowest = [threshold_for_share(score, 0, "below")] if size else []
    for threshold in sorted({chosen, *lowest, *levels.tolist()}):
        recommended = treats(score, threshold, treat)
        changed = recommended != trial.usual
        change, after = trial.change(changed), trial.world(changed, deployed=True)
        records.append(
            {"threshold": threshold, "share_treated": recommended.mean(), **_interval("outcome_change", change, "")}
            | _interval("auc_after", after.auc if after else None, "auc_")
            | {"verdict": verdict_of(change, bool(changed.any()), good_outcome)}
        )
    return pd.DataFrame(records)
