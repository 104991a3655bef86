"""From a table and the names of its columns to a study of a treatment."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from audits.opm.arms import is_as_given, read_arms, read_chance, read_usual
from audits.opm.labels import StudyLabels, labels_in, left_out_of
from audits.opm.outcome import Outcome, check_horizon, read_outcome
from audits.opm.people import one_row_each
from audits.opm.study import TreatmentStudy
from audits.outcomes.columns import (
    check_no_copy,
    check_no_id,
    check_outcome,
    check_roles,
    read_baseline,
    read_clusters,
    read_dated_baseline,
    read_subgroups,
)
from audits.tables import Table
from scm.errors import InputError
from scm.report.numbers import counted


@dataclass(frozen=True)
class FurtherOutcome:
    """An outcome beside the main one. `good_outcome` is 1 if more of it is wanted, and `time` names its follow-up."""

    column: str
    good_outcome: int
    numeric: bool = False
    time: str | None = None


@dataclass(frozen=True, kw_only=True)
class Named:
    """The arguments of `audit_opm` that say what the table's columns hold. `has_target` calls for a baseline."""

    treatment: str
    treated: object
    control: object
    outcome: str
    numeric: bool
    time: str | None
    horizon: float | None
    event: object
    competing: list[str]
    also: tuple[FurtherOutcome, ...]
    historic: str
    score: str | None
    no_score: str | None
    features: list[str]
    versus: str | None
    by: str | None
    propensity: str | None
    cluster: str | None
    weight: str | None
    covariates: list[str]
    confounders: list[str]
    categorical: list[str]
    has_target: bool

    @property
    def inputs(self) -> list[tuple[str, str]]:
        """The columns from before treatment, each with the argument that names it."""
        single = {role: getattr(self, role) for role in ("score", "versus", "by", "propensity", "cluster", "weight")}
        named = [(role, name) for role, name in single.items() if name is not None]
        return named + [(role, name) for role in ("features", "covariates", "confounders") for name in vars(self)[role]]

    @property
    def is_adjusted(self) -> bool:
        return bool(self.covariates or self.confounders or self.has_target)

    @property
    def adjusted_for(self) -> list[str]:
        """A target's subgroups can be told apart only if the study is weighted by them too."""
        by = [self.by] if self.has_target and self.by is not None else []
        return [*self.confounders, *self.covariates, *self.features, *by]


def read_study(table: Table, named: Named) -> tuple[Table, TreatmentStudy]:
    """The rows that are audited, and the study that they hold."""
    _check_distinct(table, named)
    table, is_treated = _one_row_each(table, named)
    usual = read_usual(table, named.historic, is_treated)
    arms = {"treated": is_treated, "untreated": ~is_treated}
    outcome = _read_main_outcome(table, named, arms)
    if outcome.missing[is_treated == usual].all():
        raise InputError(f"{table.source}: nobody who got the `historic` care, {named.historic!r}, has an outcome.")
    study = TreatmentStudy(
        is_treated,
        usual,
        outcome,
        as_given=is_as_given(table, named.historic),
        observational=bool(named.confounders),
        chance=read_chance(table, named.propensity),
        clusters=read_clusters(table, named.cluster, {who: rows & ~outcome.missing for who, rows in arms.items()}),
        score=None if named.features else read_score(table, named.score, named.no_score),
        versus=None if named.versus is None else read_score(table, named.versus, named.no_score),
        features=read_baseline(table, named.features, named.categorical, cycles=False),
        subgroups=read_subgroups(table, named.by),
        weights=None if named.weight is None else read_weights(table, named.weight),
        no_score=named.no_score,
        also={each.column: _read_further_outcome(table, each, named.horizon, arms) for each in named.also},
    )
    if not named.is_adjusted:
        return table, study
    labels = [*named.categorical, *filter(None, [named.cluster])]
    baseline, dates = read_dated_baseline(table, named.adjusted_for, labels, cycles=True)
    check_no_id(table, baseline, named.confounders)
    check_no_copy(table, baseline, [*named.confounders, *named.covariates], is_treated)
    return table, replace(study, baseline=baseline, dates=dates)


def read_labels(whole: Table, table: Table, study: TreatmentStudy, named: Named) -> StudyLabels:
    """What the `table` of the `study` calls things, and which rows of the `whole` one it lacks."""
    labels = labels_in(
        table,
        study.treatment,
        treatment=named.treatment,
        outcome=named.outcome,
        by=named.by,
        numeric=named.numeric,
        event=named.event,
        competing=named.competing,
        time=named.time,
    )
    if named.time is None:
        labels = replace(labels, time=next((table.column(each.time) for each in named.also if each.time), None))
    others, n_others, n_no_arm, n_uncounted = left_out_of(
        whole, len(table), named.treatment, named.treated, named.control
    )
    return replace(
        labels, dates=study.dates, other_arms=others, n_other_arms=n_others, n_no_arm=n_no_arm, n_uncounted=n_uncounted
    )


def with_policy_inputs(study: TreatmentStudy, table: Table, named: Named) -> TreatmentStudy:
    """What decides who changes is adjusted for too, so that the arms are alike within that group."""
    is_left_to_carers = study.as_given and study.no_score == "usual"
    if is_left_to_carers and study.versus is not None and (study.unscored != np.isnan(study.versus)).any():
        raise InputError(
            'With `historic="given"` and `no_score="usual"`, `score` and `versus` must be blank in the same rows. '
            "Blank both where either is, or audit each score on its own."
        )
    if not named.is_adjusted:
        return study
    inputs = {}
    for name, scores in ((named.score, study.score), (named.versus, study.versus)):
        if name is not None and scores is not None:
            inputs[table.column(name)] = scores.astype(float)
    if not study.as_given and np.ptp(study.usual.astype(int)):
        inputs[table.column(named.historic)] = study.usual.astype(float)
    if study.predicts_care and study.chance is not None and named.propensity is not None:
        inputs[table.column(named.propensity)] = study.chance
    added = {name: values for name, values in inputs.items() if name not in study.baseline}
    return replace(study, baseline=pd.DataFrame(dict(study.baseline.items()) | added))


def read_score(table: Table, name: str | None, no_score: str | None) -> np.ndarray:
    """NaN where there is none. In a plain trial, which names no score, everyone has the same."""
    if name is None:
        return np.zeros(len(table))
    scores = table.numbers(name, allow_missing=True)
    blank = np.isnan(scores)
    if blank.all():
        raise InputError(f"{table.source}, column {name!r}: nobody has a score. Check the column and any filter.")
    if no_score is None:
        problem = (
            "is missing. Such people are often the sickest, so do not drop them: say what the policy does with them, "
            "by setting `no_score` to usual, treated or untreated."
        )
        table.refuse(name, blank, problem)
    return scores


def with_weight(table: Table, name: str) -> Table:
    """The rows that stand for somebody."""
    weights = table.numbers(name)
    table.refuse(name, weights < 0, "is a negative weight. A weight says how many people a row stands for.")
    if not weights.any():
        raise InputError(f"{table.source}, column {name!r}: every weight is 0, so the rows stand for nobody.")
    if weights.all():
        return table
    table.note(f"column {name!r}: left out {counted(int(np.count_nonzero(weights == 0)), 'row')} with a weight of 0.")
    return table.rows(weights > 0)


def read_weights(table: Table, name: str) -> np.ndarray | None:
    """With a mean of 1, so that their unit changes nothing. None if they are all the same."""
    weights = table.numbers(name).astype(float)
    weights = weights / weights.max()
    return np.asarray(weights / weights.mean()) if np.ptp(weights) else None


def _check_distinct(table: Table, named: Named) -> None:
    outcomes = [table.column(name) for name in (named.outcome, *(each.column for each in named.also))]
    for name in outcomes:
        if outcomes.count(name) > 1:
            raise InputError(f"The outcome {name!r} is named twice. Give each once, in `outcome` or in `also`.")
    later = [("treatment", named.treatment), ("outcome", named.outcome), ("time", named.time)]
    later += [("also", each.column) for each in named.also]
    check_roles(table, later)
    for each in named.inputs:
        check_roles(table, [*later, each])
    for further in named.also:
        check_roles(table, [*(each for each in later if each[0] != "time"), ("also_time", further.time)])


def _one_row_each(table: Table, named: Named) -> tuple[Table, np.ndarray]:
    """The rows of both arms that have weight, merged where they repeat a person, and which were treated."""

    def in_arms(rows: Table) -> tuple[Table, np.ndarray]:
        return read_arms(rows, named.treatment, named.treated, named.control)

    table, is_treated = in_arms(table)
    kept = table if named.weight is None else with_weight(table, named.weight)
    if len(kept) < len(table) and named.weight is not None:
        for who, rows in {"treated": is_treated, "untreated": ~is_treated}.items():
            if not table.numbers(named.weight)[rows].any():
                raise InputError(f"{table.source}, column {named.weight!r}: all of the {who} have a weight of 0.")
    others = [name for each in named.also for name in (each.column, each.time)]
    used = [named.treatment, named.time, named.historic, *named.competing, *others, *(name for _, name in named.inputs)]
    kept = one_row_each(kept, named.cluster, named.outcome, [name for name in used if name and table.has(name)])
    return in_arms(kept) if len(kept) < len(table) else (table, is_treated)


def _read_main_outcome(table: Table, named: Named, arms: dict[str, np.ndarray]) -> Outcome:
    is_for_others = named.time is None and any(each.time for each in named.also)
    outcome = read_outcome(
        table,
        named.outcome,
        numeric=named.numeric,
        time=named.time,
        horizon=None if is_for_others else named.horizon,
        event=named.event,
        competing=named.competing,
    )
    return _checked(table, named.outcome, named.time, outcome, arms)


def _read_further_outcome(
    table: Table, further: FurtherOutcome, horizon: float | None, arms: dict[str, np.ndarray]
) -> Outcome:
    name = further.column
    if further.time is None and not further.numeric:
        advice = "For a number, say in `also` whether higher or lower is good."
        outcome = Outcome(table.binary(name, allow_missing=True, advice=advice))
    else:
        horizon = None if further.time is None else horizon
        outcome = read_outcome(
            table, name, numeric=further.numeric, time=further.time, horizon=horizon, event=None, competing=()
        )
    # A side effect that nobody had is an ordinary finding, and a rate of 0 still has an interval.
    return _checked(table, name, further.time, outcome, arms, may_be_constant=not further.numeric)


def _checked(
    table: Table,
    name: str,
    time: str | None,
    outcome: Outcome,
    arms: dict[str, np.ndarray],
    *,
    may_be_constant: bool = False,
) -> Outcome:
    outcome = outcome.plainest()
    if time is not None:
        check_horizon(table, time, outcome, arms)
    check_outcome(table, name, outcome.values, arms, may_be_constant=may_be_constant)
    return outcome
