"""Strata and covariates as the standardised numbers that a fit adjusts for."""

from __future__ import annotations

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from audits.outcomes.columns import check_no_copy, read_baseline
from audits.rollout.setting import Setting
from audits.rollout.study import STRATA, RolloutStudy
from audits.tables import Table
from scm.errors import InputError

MOST_TERMS = 200
UNITS_PER_TERM = 10
"""Bends and products are adjusted for only if there are this many units without the model for each term."""
GRADED = 5

Terms = list[tuple[str, np.ndarray]]


def with_terms(study: RolloutStudy, table: Table, setting: Setting) -> RolloutStudy:
    """The study with its terms. Parallel arms that were not randomised get bends and products, if there is room."""
    terms = _covariate_terms(study, table, setting) if setting.covariates else []
    is_flexible = False
    if terms and study.design == "parallel" and not setting.randomised:
        units = (~study.deployed).sum() if study.clusters is None else len(np.unique(study.clusters[~study.deployed]))
        is_flexible = bool(len(terms) * (len(terms) + 7) / 2 <= min(MOST_TERMS, units / UNITS_PER_TERM))
    if is_flexible:
        terms += _bends_and_products(terms)
    if study.strata is not None:
        strata = np.unique(study.strata)
        if len(strata) > MOST_TERMS:
            raise InputError(
                f"There are {len(strata):,} `strata`, beyond the limit of {MOST_TERMS}. Group dates into weeks or "
                "months, and pass sites as `cluster`."
            )
        terms += [(STRATA, (study.strata == code) * 1.0) for code in strata[1:]]
    if not terms:
        return study
    standard = np.array([(term - term.mean()) / term.std() for _, term in terms]).T
    return replace(study, terms=standard, sources=tuple(name for name, _ in terms), is_flexible=is_flexible)


def _covariate_terms(study: RolloutStudy, table: Table, setting: Setting) -> Terms:
    columns = read_baseline(table, setting.covariates, setting.categorical, cycles=False)
    if study.design == "parallel":
        check_no_copy(table, columns, setting.covariates, study.deployed)
    counts = {name: 1 if column.dtype.kind == "f" else column.nunique() for name, column in columns.items()}
    if sum(counts.values()) > MOST_TERMS:
        largest = max(counts, key=lambda name: counts[name])
        raise InputError(
            f"The `covariates` have more than {MOST_TERMS} terms to adjust for, of which column {largest!r} has "
            f"{counts[largest]:,}. Name fewer, or group their labels."
        )
    return [(str(name), term) for name, column in columns.items() for term in _terms_of(column) if np.ptp(term)]


def _terms_of(column: pd.Series) -> list[np.ndarray]:
    """A number, and a mark where it is missing; or a mark for each label."""
    if column.dtype.kind == "f":
        return [column.fillna(column.mean()).fillna(0).to_numpy(float), column.isna().to_numpy(float)]
    codes, labels = pd.factorize(column, use_na_sentinel=False)
    return [(codes == code) * 1.0 for code in range(len(labels))]


def _bends_and_products(terms: Terms) -> Terms:
    added = []
    for name, term in terms:
        distinct = np.unique(term)
        knots = distinct[1:-1] if len(distinct) <= GRADED else np.quantile(term, [0.25, 0.5, 0.75])
        added += [(name, np.abs(term - knot)) for knot in knots]
    for (first, one), (second, other) in combinations(terms, 2):
        if first != second:
            added.append((f"{first} times {second}", (one - one.mean()) * (other - other.mean())))
    return [(name, term) for name, term in added if np.ptp(term)]
