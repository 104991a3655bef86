"""Signs in the columns that were not named that parallel arms were not assigned as the flags say."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from audits.checks import Check
from audits.inference.design import paired
from audits.inference.tails import pearson_p_value
from audits.repeated import check_one_row_each, read_ids
from audits.rollout.checks import FALSE_ALARMS
from audits.rollout.comparison import Comparison
from audits.rollout.periods import read_periods
from audits.rollout.study import RolloutStudy
from audits.tables import Table
from scm.errors import InputError, quoted
from scm.report.numbers import counted

SURPRISE = 12.0
"""A column bears on who has the model if chance would make it seem so about once in e to this power times."""
MOST_COUNTED = 5_000_000
"""Counts of more people than this are scaled down to it for a test, which can only make it pass more easily."""
_TIME = re.compile(r"(.*[ _.])?(t|time|date|day|week|month|quarter|year|period|wave|phase|step)", re.IGNORECASE)
_PLACE = re.compile(
    r"(.*[ _.])?(site|cent(re|er)|hospital|ward|clinic|practice|court|judge|school|region|county|strat(um|a)|block)"
    r"([ _.]?(id|no|name|code))?",
    re.IGNORECASE,
)


def check_people(table: Table, used: Collection[str], study: RolloutStudy) -> Check:
    """For parallel arms: whether an id repeats in rows that are counted as independent."""
    advice = "They are counted as different people, so the interval is too narrow. Pass that column as `cluster`."
    return check_one_row_each(read_ids(table, used), advice, study.clusters)


def check_unit(table: Table, used: Collection[str], study: RolloutStudy) -> Check:
    """For parallel arms: whether a column that was not named shows that the model went to larger groups of rows."""
    name = "unit of deployment"
    others = list(_others(table, used))
    if not others:
        return Check(name, "not run", "The table has no other column that could show it.")
    for column, codes in others:
        if _decides(codes, study):
            detail = (
                f"Within each of the {counted(len(np.unique(codes)), 'value')} of {column!r}, everyone had the model "
                "or nobody did, so there is less evidence than it seems. Pass that column as `cluster`, or as `period` "
                "if it is the time. If it only records what the model did, remove it."
            )
            return Check(name, "failed", detail)
    return Check(name, "passed", "No other column divides the rows into groups that got the model together.")


def check_chance(table: Table, used: Collection[str], study: RolloutStudy, *, randomised: bool) -> Check:
    """Whether the share with the model differs by a time or a place, which would be mistaken for its effect."""
    name = "same chance throughout"
    if not randomised:
        return Check(name, "not run", "The arms were not randomised.")
    columns = list(_others(table, used))
    for column, codes in columns:
        if study.clusters is not None and _is_schedule(codes, study):
            detail = (
                f"The cluster and {column!r} together decide who had the model. If that column is the time, pass it as "
                "`period`, or else a trend is mistaken for an effect. If it only records what the model did, remove it."
            )
            return Check(name, "failed", detail)
    named = [(column, codes) for column, codes in columns if _TIME.fullmatch(column) or _PLACE.fullmatch(column)]
    if study.clusters is not None and not study.is_within and _varies_within_clusters(study):
        detail = (
            "Some clusters hold one arm, and the others hold both in very different shares, so a difference between "
            "clusters is mistaken for an effect. Audit the two kinds apart."
        )
        return Check(name, "failed", detail)
    if not named:
        return Check(name, "not run", "No other column is named like a time or a place.")
    plain = Comparison(study.unadjusted())
    for column, codes in named:
        if _decides(codes, study):
            continue  # The check of the unit of deployment reports it.
        if _varies(codes, study) or (_TIME.fullmatch(column) and _grows(table, column, plain)):
            detail = (
                f"The share with the model differs by {column!r}, so a difference between its values is mistaken for "
                "an effect. Pass it as `strata`, grouped into months if it is a date. If the model affects it, "
                "remove it."
            )
            return Check(name, "failed", detail)
    return Check(name, "passed", f"The share with the model does not differ by {quoted(dict(named))}.")


def _others(table: Table, used: Collection[str]) -> Iterator[tuple[str, np.ndarray]]:
    """The codes of each other column that has no gaps."""
    for column in table.columns:
        with suppress(InputError):
            if column not in used and (codes := table.as_written(column)[0]).min() >= 0:
                yield column, codes


def _is_schedule(codes: np.ndarray, study: RolloutStudy) -> bool:
    """Whether the arm is fixed within each cluster and label, though clusters and labels each hold both."""
    assert study.clusters is not None
    if not (_has_both(codes, study).any() and _has_both(study.clusters, study).any()):
        return False
    cells = paired(study.clusters, codes)
    return not _has_both(cells, study).any() and _is_beyond_chance(np.bincount(cells), study.deployed.mean())


def _has_both(codes: np.ndarray, study: RolloutStudy) -> np.ndarray:
    return np.asarray((np.bincount(codes, study.deployed) > 0) & (np.bincount(codes, ~study.deployed) > 0))


def _is_beyond_chance(sizes: np.ndarray, share: float) -> bool:
    """Whether chance would hardly ever put each group of these sizes in one arm."""
    sizes = sizes[sizes > 0]
    return bool(np.logaddexp(sizes * np.log(share), sizes * np.log1p(-share)).sum() < -SURPRISE)


def _varies_within_clusters(study: RolloutStudy) -> bool:
    assert study.clusters is not None
    rows = _has_both(study.clusters, study)[study.clusters]
    return bool(rows.any() and pearson_p_value(study.clusters[rows], study.deployed[rows] * 1) < math.exp(-SURPRISE))


def _varies(codes: np.ndarray, study: RolloutStudy) -> bool:
    """By Pearson's test within each stratum, in which the rows that share a cluster, a label and an arm count once."""
    rows = np.arange(len(codes))
    if study.clusters is not None:
        rows = np.unique(paired(paired(study.clusters, codes), study.deployed * 1), return_index=True)[1]
    elif study.counts:
        rows = rows.repeat(np.rint(study.weights * min(1, MOST_COUNTED / study.weights.sum())).astype(int))
    parts = [rows] if study.strata is None else [rows[study.strata[rows] == each] for each in np.unique(study.strata)]
    p_values = [pearson_p_value(codes[part], study.deployed[part] * 1) for part in parts if len(part)]
    return min(p_values) * len(parts) < math.exp(-SURPRISE)


def _grows(table: Table, column: str, plain: Comparison) -> bool:
    """Whether the rows with the model are earlier or later than the others."""
    try:
        times = read_periods(replace(table, notes=[]), column).codes
    except InputError:
        return False
    return plain.measure(times * 1.0).differs(FALSE_ALARMS / 10)


def _decides(codes: np.ndarray, study: RolloutStudy) -> bool:
    """Whether each label holds one arm, and several of the independent units."""
    with_model = np.bincount(codes, study.deployed) > 0
    if _has_both(codes, study).any() or min(with_model.sum(), len(np.unique(codes)) - with_model.sum()) < 2:
        return False
    if study.clusters is None:
        sizes = np.bincount(codes, study.weights if study.counts else None) * 1.0
    else:
        firsts = np.unique(paired(codes, study.clusters), return_index=True)[1]
        if len(firsts) > len(np.unique(study.clusters)):
            return False
        sizes = np.bincount(codes[firsts]) * 1.0
    return _is_beyond_chance(sizes, sizes[with_model].sum() / sizes.sum())
