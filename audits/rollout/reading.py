"""A table's columns as a study of a rollout."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from audits.outcomes.columns import check_no_copy, read_baseline
from audits.rollout.periods import read_periods
from audits.rollout.study import RolloutStudy
from audits.tables import Table
from scm.errors import InputError
from scm.report.numbers import counted

MOST_TERMS = 200
UNITS_PER_TERM = 10
"""Bends and products are adjusted for only if there are this many units without the model for each term."""
GRADED = 5


def read_study(
    table: Table, *, deployed: str, cluster: str | None, period: str | None, weight: str | None, season: int | None
) -> tuple[RolloutStudy, np.ndarray]:
    """The study of all rows, and the rows that can be used."""
    has_model = table.binary(deployed, arms=True) == 1
    weights = np.ones(len(table))
    if weight is not None:
        weights = table.numbers(weight).astype(float)
        table.refuse(weight, weights < 0, "is negative, but must count the people in its row.")
    usable = weights > 0
    if not usable.all():
        table.note(f"column {weight!r}: left out {counted(int((~usable).sum()), 'row')} with nobody in them.")
    clusters, names = (None, None) if cluster is None else table.codes(cluster)
    periods = None if period is None else read_periods(table, period)
    if season is not None and cluster is not None:
        table.note("`season` is not needed, since each period of a staggered rollout has a level of its own.")
        season = None
    study = RolloutStudy(has_model, weights, np.zeros((len(table), 0)), (), clusters, names, periods, season=season)
    if periods is None:
        return study, usable
    dated, mixed = study.rows(usable).dated()
    if mixed.any():
        table.note(
            f"column {deployed!r}: left out {counted(int(mixed.sum()), 'row')} from first periods in which only some "
            "had the model."
        )
    usable[usable] = ~mixed
    if periods.uneven is not None and cluster is None:
        raise InputError(
            f"{table.source}, column {period!r}: the periods of a series must be evenly spaced, but {periods.uneven}. "
            "Add a row with an empty outcome for each missing period, or group the rows into weeks or months."
        )
    if periods.uneven is not None:
        table.note(f"column {period!r}: {periods.uneven}, so the periods are uneven. Time is counted in periods.")
    return replace(study, starts=dated.starts), usable


def with_covariates(
    study: RolloutStudy, table: Table, names: Sequence[str], categorical: Sequence[str], *, flexible: bool
) -> tuple[RolloutStudy, bool]:
    """The study with these columns as its terms, and whether they have the bends and products of a `flexible` fit."""
    if not names:
        return study, False
    columns = read_baseline(table, names, categorical, cycles=False)
    if study.design == "parallel":
        check_no_copy(table, columns, names, study.deployed)
    counts = {name: 1 if column.dtype.kind == "f" else column.nunique() for name, column in columns.items()}
    if sum(counts.values()) > MOST_TERMS:
        largest = max(counts, key=lambda name: counts[name])
        raise InputError(
            f"The `covariates` have more than {MOST_TERMS} terms to adjust for, of which column {largest!r} has "
            f"{counts[largest]:,}. Name fewer, or group their labels."
        )
    terms = [(str(name), term) for name, column in columns.items() for term in _terms_of(column) if np.ptp(term)]
    is_flexible = False
    if flexible:
        units = (~study.deployed).sum() if study.clusters is None else len(np.unique(study.clusters[~study.deployed]))
        is_flexible = len(terms) * (len(terms) + 7) / 2 <= min(MOST_TERMS, units / UNITS_PER_TERM)
    if is_flexible:
        terms += _bends_and_products(terms)
    standard = np.array([(term - term.mean()) / term.std() for _, term in terms]).reshape(-1, len(table)).T
    return replace(study, terms=standard, sources=tuple(name for name, _ in terms)), is_flexible


def _terms_of(column: pd.Series) -> list[np.ndarray]:
    """A number, and a mark where it is missing; or a mark for each label."""
    if column.dtype.kind == "f":
        return [column.fillna(column.mean()).fillna(0).to_numpy(float), column.isna().to_numpy(float)]
    codes, labels = pd.factorize(column, use_na_sentinel=False)
    return [(codes == code) * 1.0 for code in range(len(labels))]


def _bends_and_products(terms: list[tuple[str, np.ndarray]]) -> list[tuple[str, np.ndarray]]:
    added = []
    for name, term in terms:
        distinct = np.unique(term)
        knots = distinct[1:-1] if len(distinct) <= GRADED else np.quantile(term, [0.25, 0.5, 0.75])
        added += [(name, np.abs(term - knot)) for knot in knots]
    for (first, one), (second, other) in combinations(terms, 2):
        if first != second:
            added.append((f"{first} times {second}", (one - one.mean()) * (other - other.mean())))
    return [(name, term) for name, term in added if np.ptp(term)]
