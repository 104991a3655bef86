"""A table as the study of a rollout and its outcomes, with a note on each kind of row that is left out."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from audits.inference.design import paired
from audits.rollout.comparison import Comparison
from audits.rollout.covariates import MOST_TERMS, with_terms
from audits.rollout.outcomes import STRAYS, Outcomes, are_binary, read_outcomes
from audits.rollout.periods import Periods, read_periods
from audits.rollout.setting import Setting
from audits.rollout.study import RolloutStudy
from audits.tables import Table
from scm.errors import InputError, quoted
from scm.estimate import effective_size
from scm.report.numbers import counted, percent

MOSTLY = 0.95
"""Parallel arms are compared within clusters if this share of those with the model have others without it in theirs."""
FEW_RATES = 4
"""Fewer rates than this in each arm cannot show chance by how they differ."""
MANY_STRATA = 20


def read_rollout(table: Table, setting: Setting) -> tuple[Table, Outcomes]:
    """The rows that can be used, and their outcomes, which hold their study."""
    study = _read_design(table, setting)
    table, study = _leave_out(table, study, study.weights == 0, "with nobody in them")
    if study.periods is not None:
        study, mixed = study.dated()
        table, study = _leave_out(table, study, mixed, "from first periods in which only some had the model")
        _check_spacing(table, study, setting)
    one_armed = ~study.in_both_arms(np.ones(len(table), bool))
    table, study = _leave_out(table, study, one_armed, "from strata with only one arm")
    outcomes = read_outcomes(table, study, setting)
    if setting.weight is not None and study.design == "parallel" and study.clusters is None:
        table, outcomes = _as_counts(table, outcomes, setting.weight)
    study = _within_clusters(_strata_as_units(table, outcomes.study, setting))
    outcomes = replace(outcomes, study=with_terms(study, table, setting))
    if count := int(np.count_nonzero(~outcomes.kept & ~outcomes.missing)):
        table.note(f"left out {counted(count, 'more row')} from times or places in which an arm has no outcomes.")
    if outcomes.stray_share > STRAYS:
        table.note(
            f"{percent(outcomes.stray_share)} of the missing outcomes have no known one in a row like theirs. "
            "Larger groups stand in, which can shrink an effect or bias it."
        )
    return table, outcomes


def _read_design(table: Table, setting: Setting) -> RolloutStudy:
    weights = np.ones(len(table))
    if setting.weight is not None:
        weights = table.numbers(setting.weight).astype(float)
        table.refuse(setting.weight, weights < 0, "is negative, but must count the people in its row.")
    clusters, names = (None, None) if setting.cluster is None else table.codes(setting.cluster)
    strata = None
    for name in setting.strata:
        codes = table.codes(name)[0]
        strata = codes if strata is None else paired(strata, codes)
    if setting.season is not None and setting.design == "staggered":
        table.note("`season` is not needed, since each period of a staggered rollout has a level of its own.")
    return RolloutStudy(
        deployed=table.binary(setting.deployed, arms=True) == 1,
        weights=weights,
        terms=np.zeros((len(table), 0)),
        clusters=clusters,
        names=names,
        periods=None if setting.period is None else _read_shared_periods(table, setting.period, clusters),
        season=setting.season if setting.design == "series" else None,
        strata=strata,
    )


def _read_shared_periods(table: Table, name: str, clusters: np.ndarray | None) -> Periods:
    periods = read_periods(table, name)
    if clusters is not None and clusters.max() and 2 * len(periods.labels) > len(table):
        raise InputError(
            f"{table.source}, column {name!r}: it has {len(periods.labels):,} different times in {len(table):,} rows, "
            "so few rows share a period. Group the times into days, weeks or months."
        )
    return periods


def _leave_out(table: Table, study: RolloutStudy, rows: np.ndarray, why: str) -> tuple[Table, RolloutStudy]:
    if not rows.any():
        return table, study
    if rows.all():
        raise InputError(f"{table.source} has only rows {why}, so nothing can be compared.")
    table.note(f"left out {counted(int(rows.sum()), 'row')} {why}.")
    return table.rows(~rows), study.rows(~rows)


def _check_spacing(table: Table, study: RolloutStudy, setting: Setting) -> None:
    assert study.periods is not None
    uneven = study.periods.uneven
    if uneven is not None and study.design == "series":
        raise InputError(
            f"{table.source}, column {setting.period!r}: the periods of a series must be evenly spaced, but {uneven}. "
            "Add a row with an empty outcome for each missing period, or group the rows into weeks or months. If none "
            "is missing, write the periods as dates, or number them."
        )
    if uneven is not None:
        table.note(f"column {setting.period!r}: {uneven}, so the periods are uneven. Time is counted in periods.")


def _as_counts(table: Table, outcomes: Outcomes, weight: str) -> tuple[Table, Outcomes]:
    """Rows of one binary outcome show each of their people, and a few rates are split into such rows."""
    study = outcomes.study
    values = outcomes.values
    are_few = max(study.deployed.sum(), (~study.deployed).sum()) < FEW_RATES
    if (study.weights % 1).any() or not (are_binary(values) or (outcomes.is_rate and are_few)):
        table.note(f"column {weight!r}: chance is measured by how the rows' means differ, as if each were a cluster.")
        return table, outcomes
    table.note(f"column {weight!r}: each row's people are taken as independent, since no `cluster` is named.")
    ones = np.nan_to_num(values)
    people = np.concatenate([study.weights * ones, study.weights * (1 - ones)])
    parts = np.flatnonzero(people)
    rows = parts % len(values)
    split = outcomes.rows(rows)
    study = replace(split.study, weights=people[parts], counts=True)
    values = np.where(np.isnan(split.values), np.nan, parts < len(values))
    return replace(table, frame=table.frame.iloc[rows]), replace(split, study=study, values=values)


def _strata_as_units(table: Table, study: RolloutStudy, setting: Setting) -> RolloutStudy:
    """Many strata, or matched pairs, show chance best by how their own comparisons differ."""
    if study.strata is None or study.counts:
        return study
    units = np.arange(len(table)) if study.clusters is None else study.clusters
    if paired(units, study.strata).max() >= len(np.unique(units)):
        return study
    firsts, strata = np.unique(study.strata, return_index=True, return_inverse=True)[1:]
    one_each = np.unique(paired(units, study.deployed * 1), return_index=True)[1]
    sizes = np.bincount(2 * strata[one_each] + study.deployed[one_each])
    sizes = sizes.reshape(-1, 2)
    are_pairs = len(firsts) > 1 and np.average(sizes.min(axis=1) == 1, weights=sizes.sum(axis=1)) >= 0.5
    are_many = round(effective_size(sizes.sum(axis=1))) >= MANY_STRATA or len(firsts) > MOST_TERMS
    if not (are_pairs or are_many):
        return study
    labels = [table.labels(name)[firsts] for name in setting.strata]
    names = np.array([" and ".join(each) for each in zip(*labels, strict=True)], object)
    return replace(study, clusters=strata, names=names, strata=None, strata_are_units=True)


def _within_clusters(study: RolloutStudy) -> RolloutStudy:
    """Sites that hold both arms may have given the model to different shares, so each gets a level of its own."""
    if study.design != "parallel" or study.clusters is None or not study.deployed.any():
        return study
    has_others = (np.bincount(study.clusters, ~study.deployed) > 0)[study.clusters]
    share = np.average(has_others[study.deployed], weights=study.weights[study.deployed])
    return replace(study, is_within=bool(share >= MOSTLY))


def note_unjudged(table: Table, comparison: Comparison) -> None:
    """Say which rows with the model have no comparison."""
    study = comparison.study
    left_out = (comparison.cells.weights > 0) & comparison.cells.deployed & ~comparison.fit.judged
    if study.names is None or not left_out.any():
        return
    has_comparison = comparison.fit.weights > 0
    clusters = left_out.any(axis=1) & ~has_comparison.any(axis=1)
    periods = left_out.any(axis=0) & ~has_comparison.any(axis=0)
    if study.periods is not None and periods.any():
        labels = quoted(study.periods.labels[periods], 4)
        table.note(f"left out {counted(int(periods.sum()), 'period')} in which everyone has the model: {labels}.")
    if clusters.any():
        lacking = "without the model" if study.periods is None else "before the start"
        names = quoted(study.names[clusters], 4)
        table.note(f"left out {counted(int(clusters.sum()), 'cluster')} with no outcome {lacking}: {names}.")
    if study.periods is not None and (left_out & ~periods & ~clusters[:, None]).any():
        table.note("left out rows with the model whose cluster and period no rows without it link.")
