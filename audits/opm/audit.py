"""Audit a score-based treatment policy on a trial or on records of care, before it is deployed."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from numbers import Real

import numpy as np
import pandas as pd

from audits.opm.analysis import PolicyQuestion, analyse
from audits.opm.estimation.nuisance import Models
from audits.opm.estimation.repeats import MAX_REPEATS
from audits.opm.learning.learners import Model
from audits.opm.outcome import check_horizon, read_outcome
from audits.opm.parts import ColumnRoles
from audits.opm.people import one_row_each
from audits.opm.result import OPMAudit
from audits.opm.study import TreatmentStudy, is_as_given, read_arms, read_chance, read_usual
from audits.outcomes.columns import (
    check_no_copy,
    check_no_id,
    check_outcome,
    check_roles,
    read_baseline,
    read_clusters,
    read_subgroups,
    wanted_direction,
)
from audits.tables import Table, TableLike, as_table
from scm.errors import InputError, check_choice, check_count, check_share
from scm.policy import check_treatment_rule

MAX_SWEEP = 1_000


def audit_opm(
    table: TableLike,
    *,
    treatment: str,
    outcome: str,
    good_outcome: int | None = None,
    historic: str,
    treat: str,
    score: str | None = None,
    features: Sequence[str] | None = None,
    threshold: float | None = None,
    share: float | None = None,
    treated: object = None,
    control: object = None,
    higher_is: str | None = None,
    time: str | None = None,
    horizon: float | None = None,
    event: object = None,
    competing: Sequence[object] | None = None,
    competing_is: str = "bad",
    covariates: Sequence[str] | None = None,
    confounders: Sequence[str] | None = None,
    cluster: str | None = None,
    margin: float | None = None,
    versus: str | None = None,
    by: str | None = None,
    propensity: str | None = None,
    categorical: Sequence[str] = (),
    sweep: int = 21,
    repeats: int | None = None,
    outcome_model: Model | None = None,
    propensity_model: Model | None = None,
    dropout_model: Model | None = None,
    censoring_model: Model | None = None,
    level: float = 0.95,
    seed: int = 0,
) -> OPMAudit:
    """What would happen if a threshold on a score replaced the historic policy, from a table with one row per person.

    Args:
        treatment: The column of the treatment given: 0/1, yes/no, true/false, or the labels `treated` and `control`.
        outcome: The outcome's column. Rows without one are counted and reported.
        good_outcome: The value of a binary outcome that people want, 1 or 0. With `time`, 0 says that the event is bad.
        historic: "all" if everyone used to be treated, "none" if nobody was, "given" for the care that the records
            show, or a binary column that holds what the historic policy would have given each person.
        treat: "above" treats score > threshold, "below" treats score <= threshold.
        score: The column of a model's scores. The model must not have been fitted on these outcomes.
        features: Instead of `score`, the columns from which a regression of the outcome is cross-fitted on those who
            got the historic care.
        threshold: The score at which the policy switches.
        share: Instead of `threshold`, the share of people whom the new policy treats, as nearly as ties allow.
        treated: The label of the treated arm. Rows of any arm but this and `control` are left out.
        control: The label of the untreated arm.
        higher_is: "better" or "worse", for an outcome that is a number, in place of `good_outcome`.
        time: The column of follow-up times. `outcome` then marks an event at that time, and otherwise censoring.
        horizon: With `time`, the outcome is the event by this time. If `time` holds time differences, it counts days.
        event: The label of the event in `outcome`, where it is not 1.
        competing: The labels in `outcome` of events that rule this one out, or binary columns that mark them.
        competing_is: How those count in the verdict: "bad", like a death from another cause, or "good", like discharge.
        covariates: A trial's baseline columns. They narrow the intervals, and dropout and censoring may depend on them.
        confounders: Treatment was not randomised, and is taken to be so among people alike in these columns. They
            may be numbers, labels, dates or durations, but not ids.
        cluster: The column of clusters, such as hospitals. Rows that share one are not independent. A person whose
            rows repeat one outcome counts once.
        margin: Certify the thresholds at which the mean outcome is at most this much worse: 0.02 is two points.
        versus: The column of a second score. Its policy has the same threshold if both scores are probabilities and
            `threshold` is given, and otherwise treats the same share.
        by: A column of subgroups.
        propensity: The column of each person's known chance of treatment, where it differs between people.
        categorical: The features, covariates and confounders whose numbers are only codes.
        sweep: How many other thresholds to describe, at most.
        repeats: How often to repeat the cross-fitting. By default 5 times, or 10 with `features`, and up to 100 times
            while the seed could still decide the verdict.
        outcome_model: A scikit-learn model of the outcome, in place of the one chosen by held-out fit. It is fitted
            in each arm, on a data frame with missing numbers filled in. It gets text as text if it takes that.
        propensity_model: A classifier of who was treated, with `confounders`.
        dropout_model: A classifier of who has an outcome.
        censoring_model: A regressor of the relative rate of censoring, whose `fit` takes `sample_weight`.
        level: The level of the intervals, and so of the verdict and the certificate.
        seed: Fixes the folds of the cross-fitting.
    """
    table = as_table(table)
    direction = wanted_direction(good_outcome, higher_is)
    if margin is not None and threshold is None and share is None:
        raise InputError("`margin` certifies all thresholds, but name one to describe, with `threshold` or `share`.")
    check_treatment_rule(treat, threshold, share)
    check_share("level", level, "()")
    check_count("sweep", sweep, low=0, high=MAX_SWEEP)
    check_count("seed", seed, low=0)
    if repeats is not None:
        check_count("repeats", repeats, high=MAX_REPEATS)
    _check_margin(margin, numeric=higher_is is not None)
    check_choice("competing_is", competing_is, ("bad", "good"))
    if competing_is != "bad" and not _names(competing):
        raise InputError("`competing_is` says how competing events count, so name those with `competing`.")
    features = _names(features)
    covariates = _names(covariates)
    confounders = _names(confounders)
    if (score is None) != bool(features):
        raise InputError("Give exactly one of a ready score, with `score`, and `features` to fit one on.")
    if confounders and propensity is not None:
        raise InputError(
            "Give `propensity` for known chances of treatment or `confounders` to estimate them, not both."
        )
    models = Models(outcome_model, propensity_model, dropout_model, censoring_model)
    _check_models(models, adjusted=bool(covariates or confounders), observational=bool(confounders))
    single = {"score": score, "versus": versus, "by": by, "propensity": propensity, "cluster": cluster}
    roles = {role: _names(name) for role, name in single.items()}
    roles |= {"features": features, "covariates": covariates, "confounders": confounders}
    for role, names in roles.items():
        for name in names:
            check_roles(table, [("treatment", treatment), ("outcome", outcome), ("time", time), (role, name)])

    table, is_treated = read_arms(table, treatment, treated, control)
    used = [name for name in (treatment, time, historic, *_names(competing)) if name and table.has(name)]
    used += [name for names in roles.values() for name in names]
    merged = one_row_each(table, cluster, outcome, used)
    if len(merged) < len(table):
        table, is_treated = read_arms(merged, treatment, treated, control)
    usual = read_usual(table, historic, is_treated)
    arms = {"treated": is_treated, "untreated": ~is_treated}
    results = read_outcome(
        table, outcome, numeric=bool(higher_is), time=time, horizon=horizon, event=event, competing=_names(competing)
    ).plainest()
    if time is not None:
        check_horizon(table, time, results, arms)
    check_outcome(table, outcome, results.values, arms)
    if results.missing[is_treated == usual].all():
        raise InputError(f"{table.source}: nobody who got the `historic` care, {historic!r}, has an outcome.")
    study = TreatmentStudy(
        is_treated,
        usual,
        results,
        as_given=is_as_given(table, historic),
        observational=bool(confounders),
        chance=read_chance(table, propensity),
        clusters=read_clusters(table, cluster, {who: rows & ~results.missing for who, rows in arms.items()}),
        score=None if score is None else table.numbers(score),
        versus=None if versus is None else table.numbers(versus),
        features=read_baseline(table, features, _names(categorical), cycles=False),
        subgroups=read_subgroups(table, by),
    )
    if covariates or confounders:
        labels = [*_names(categorical), *_names(cluster)]
        baseline = read_baseline(table, [*confounders, *covariates, *features], labels, cycles=True)
        check_no_id(table, baseline, confounders)
        check_no_copy(table, baseline, [*confounders, *covariates], is_treated)
        study = replace(study, baseline=_with_policy_inputs(baseline, study, table, score, versus, historic))
    columns = ColumnRoles(
        historic=historic,
        outcome=table.column(outcome),
        good_outcome=direction,
        score=None if score is None else table.column(score),
        features=tuple(map(table.column, features)),
        by=by,
        propensity=propensity,
        covariates=tuple(map(table.column, covariates)),
        confounders=tuple(map(table.column, confounders)),
        cluster=cluster,
        higher_is=higher_is,
        horizon=None if results.follow_up is None else results.follow_up.horizon,
        competing_is=competing_is if results.has_competing else None,
        as_given=study.as_given,
    )
    question = PolicyQuestion(
        treat=treat,
        threshold=None if threshold is None else float(threshold),
        share=share,
        versus=None if versus is None else table.column(versus),
        margin=None if margin is None else float(margin),
        sweep=sweep,
        repeats=repeats,
        level=level,
        seed=seed,
    )
    return analyse(table, study, columns, question, models)


def _names(given: Sequence[object] | None) -> list[str]:
    """One name or several as a list, without repeats."""
    if given is None:
        return []
    if isinstance(given, str | Real):
        return [str(given)]
    return list(dict.fromkeys(map(str, given)))


def _check_margin(margin: object, *, numeric: bool) -> None:
    if margin is None:
        return
    if not isinstance(margin, Real) or not 0 <= float(margin) < math.inf:
        raise InputError(f"`margin` is how much worse the mean outcome may be, so it is 0 or more, not {margin!r}.")
    if not numeric and float(margin) >= 1:
        raise InputError(f"`margin` is a share of people, so it is below 1, not {margin!r}. Two points are 0.02.")


def _check_models(models: Models, *, adjusted: bool, observational: bool) -> None:
    if models.propensity is not None and not observational:
        raise InputError("`propensity_model` is fitted on `confounders`, so name those too.")
    for role, model in vars(models).items():
        if model is not None and not adjusted:
            raise InputError(f"`{role}_model` is fitted on `covariates` or `confounders`, so name those too.")


def _with_policy_inputs(
    baseline: pd.DataFrame, study: TreatmentStudy, table: Table, score: str | None, versus: str | None, historic: str
) -> pd.DataFrame:
    """What decides who changes is adjusted for too, so that the arms are alike within that group."""
    inputs = {}
    for name, scores in ((score, study.score), (versus, study.versus)):
        if name is not None and scores is not None:
            inputs[table.column(name)] = scores.astype(float)
    if not study.as_given and np.ptp(study.usual.astype(int)):
        inputs[table.column(historic)] = study.usual.astype(float)
    for name, values in inputs.items():
        if name not in baseline:
            baseline[name] = values
    return baseline
