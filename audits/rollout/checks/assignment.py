"""Signs in the columns that were not named that parallel arms were not assigned as the flags say."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from audits.checks import Check
from audits.inference.design import paired
from audits.repeated import check_one_row_each, read_ids
from audits.rollout.checks import FALSE_ALARMS
from audits.rollout.comparison import Comparison
from audits.rollout.imputation import reciprocal
from audits.rollout.periods import read_periods
from audits.rollout.study import RolloutStudy
from audits.tables import Table
from scm.errors import InputError, quoted
from scm.report.numbers import counted

SURPRISE = 12.0
"""A column bears on who has the model if chance would make it seem so about once in e to this power times."""
FILLED = 0.8
"""A column with less than this share of its cells filled in is not taken to describe the design."""
_TIMES = re.compile("t|time|timestamp|datetime|date|day|week|month|quarter|year|period|wave|phase|step")
_PLACES = re.compile("site|centre|center|hospital|ward|unit|clinic|practice|court|judge|school|region|county|stratum")
_AFTERWARDS = re.compile("discharge|discharged|death|died|wait|waiting|stay|survival|event|outcome|end|to")
"""With one of these words in its name, a time or a place is one that the model can affect."""
_OR_IGNORE = "If the model can affect that column, name it with `ignore`."


@dataclass(frozen=True, eq=False)
class OtherColumn:
    """The `table` and the `study` of the rows in which a column is filled in, and its `codes` in those rows."""

    name: str
    table: Table
    study: RolloutStudy
    codes: np.ndarray
    is_time: bool
    is_place: bool


def other_columns(table: Table, used: Collection[str], study: RolloutStudy) -> Iterator[OtherColumn]:
    """Those that have no role, and are mostly filled in."""
    for name in table.columns:
        with suppress(InputError):
            if name in used:
                continue
            codes, labels = table.as_written(name)
            filled = codes >= 0
            if filled.mean() < FILLED or len(np.unique(study.deployed[filled])) < 2:
                continue
            words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
            is_date = re.match(r"\d{4}-\d\d-\d\d", labels.iloc[0]) is not None
            is_early = not any(map(_AFTERWARDS.fullmatch, words))
            is_time = is_early and (is_date or any(map(_TIMES.fullmatch, words)))
            is_place = is_early and any(map(_PLACES.fullmatch, words))
            own = table if filled.all() else table.rows(filled)
            yield OtherColumn(name, own, study.rows(filled), codes[filled], is_time, is_place)


def check_people(table: Table, used: Collection[str], study: RolloutStudy) -> Check:
    """Whether an id repeats in rows that are counted as independent."""
    advice = "They are counted as different people, so the interval is too narrow. Pass that column as `cluster`."
    return check_one_row_each(read_ids(table, used), advice, study.clusters)


def check_unit(others: Sequence[OtherColumn]) -> Check:
    """Whether a column shows that the model went to larger groups of rows than are counted as independent."""
    name = "unit of deployment"
    if not others:
        return Check(name, "not run", "The table has no other column that is mostly filled in.")
    for column in filter(_decides, others):
        detail = (
            f"Within each of the {counted(len(np.unique(column.codes)), 'value')} of {column.name!r}, everyone had the "
            "model or nobody did, so there is less evidence than it seems. Pass that column as `cluster`, or as "
            f"`period` if it is the time. {_OR_IGNORE}"
        )
        return Check(name, "failed", detail)
    return Check(name, "passed", "No other column divides the rows into groups that got the model together.")


def check_chance(others: Sequence[OtherColumn], study: RolloutStudy, *, randomised: bool) -> Check:
    """Whether the share with the model differs by a time or a place, which would be mistaken for its effect."""
    name = "same chance throughout"
    if not randomised:
        return Check(name, "not run", "The arms were not randomised.")
    for column in filter(_is_schedule, others):
        detail = (
            f"The cluster and {column.name!r} together decide who had the model, so a trend may be mistaken for an "
            f"effect. If that column is the time, pass it as `period`. {_OR_IGNORE}"
        )
        return Check(name, "failed", detail)
    if study.clusters is not None and not study.is_within and _varies_between_clusters(study):
        detail = (
            "Some clusters hold one arm, and the others hold both in very different shares, so a difference between "
            "clusters is mistaken for an effect. Audit the two kinds apart."
        )
        return Check(name, "failed", detail)
    named = [column for column in others if (column.is_time or column.is_place) and not _decides(column)]
    if not named:
        return Check(name, "not run", "No other column that is mostly filled in looks like a time or a place.")
    for column in named:
        if _varies(column) or (column.is_time and _grows(column)):
            detail = (
                f"The share with the model differs by {column.name!r}, so a difference between its values may be "
                "mistaken for an effect. Pass that column as `strata`, grouped into months if it is a date. "
                f"{_OR_IGNORE}"
            )
            return Check(name, "failed", detail)
    return Check(name, "passed", f"The share with the model does not differ by {quoted(each.name for each in named)}.")


def _decides(column: OtherColumn) -> bool:
    """Whether each label holds one arm, and several of the independent units."""
    codes, study = column.codes, column.study
    with_model, without = (np.bincount(codes, rows) > 0 for rows in (study.deployed, ~study.deployed))
    # One label for everyone without the model is how a column records the model's version, or what it showed.
    least = 2 if with_model.sum() > 1 else 3
    if (with_model & without).any() or (without.sum() < least and not column.is_place):
        return False
    if study.clusters is None:
        sizes = np.bincount(codes, study.weights if study.counts else None) * 1.0
    else:
        firsts = np.unique(paired(codes, study.clusters), return_index=True)[1]
        if len(firsts) > len(np.unique(study.clusters)):
            return False
        sizes = np.bincount(codes[firsts]) * 1.0
    return _is_beyond_chance(sizes, sizes[with_model].sum() / sizes.sum())


def _is_schedule(column: OtherColumn) -> bool:
    """Whether the arm is fixed within each cluster and label, though clusters and labels each hold both."""
    study = column.study
    if study.clusters is None or column.is_place:
        return False
    if not (_has_both(column.codes, study).any() and _has_both(study.clusters, study).any()):
        return False
    cells = paired(study.clusters, column.codes)
    return not _has_both(cells, study).any() and _is_beyond_chance(np.bincount(cells), study.deployed.mean())


def _has_both(codes: np.ndarray, study: RolloutStudy) -> np.ndarray:
    return np.asarray((np.bincount(codes, study.deployed) > 0) & (np.bincount(codes, ~study.deployed) > 0))


def _is_beyond_chance(sizes: np.ndarray, share: float) -> bool:
    """Whether chance would hardly ever put each group of these sizes in one arm."""
    sizes = sizes[sizes > 0]
    return bool(np.logaddexp(sizes * np.log(share), sizes * np.log1p(-share)).sum() < -SURPRISE)


def _varies_between_clusters(study: RolloutStudy) -> bool:
    assert study.clusters is not None
    rows = _has_both(study.clusters, study)[study.clusters]
    return bool(rows.any()) and _differ(study.clusters[rows], study.deployed[rows], 0 * study.clusters[rows], 1.0)


def _varies(column: OtherColumn) -> bool:
    """Whether the share differs by label, among those who are compared. Rows that were assigned together count once."""
    study = column.study
    parts = np.zeros(len(column.codes), np.intp) if study.strata is None else study.strata
    rows = np.arange(len(parts))
    if study.clusters is not None:
        if column.is_time and not study.is_within:
            return False  # A cluster's times go together, which only `_grows` allows for.
        cells = paired(study.clusters, column.codes)
        if study.is_within:
            parts = paired(parts, study.clusters)
        if not _has_both(cells, study).any():
            rows = np.unique(cells, return_index=True)[1]
        elif not study.is_within:
            rows = np.unique(paired(cells, study.deployed * 1), return_index=True)[1]
    return _differ(column.codes[rows], study.deployed[rows], parts[rows], study.weights if study.counts else 1.0)


def _differ(labels: np.ndarray, deployed: np.ndarray, parts: np.ndarray, people: np.ndarray | float) -> bool:
    """By a chi-squared test against each part's own share, whose degrees of freedom allow for rare labels."""
    counts = np.broadcast_to(people, labels.shape)
    shares = (np.bincount(parts, counts * deployed) * reciprocal(np.bincount(parts, counts)))[parts]
    spread = shares * (1 - shares)
    per_variance = reciprocal(np.bincount(labels, counts * spread))
    statistic = np.bincount(labels, counts * (deployed - shares)) ** 2 @ per_variance
    count = int(np.count_nonzero(per_variance))
    tails = np.bincount(labels, counts * spread * (1 - 6 * spread)) @ per_variance**2
    scale = 1 + max(float(tails), 0) / (2 * max(count, 1))
    return bool(count > 1 and special.chdtrc(count / scale, statistic / scale) < math.exp(-SURPRISE))


def _grows(column: OtherColumn) -> bool:
    """Whether the rows with the model are earlier or later than the others."""
    try:
        times = read_periods(replace(column.table, notes=[]), column.name).codes
        return Comparison(column.study.unadjusted()).measure(times * 1.0).differs(FALSE_ALARMS / 10)
    except InputError:
        return False
