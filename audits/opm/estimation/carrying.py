"""The kinds of person in a target population of whom a study can say nothing."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from audits.opm.estimation.support import FEWEST, LARGE_SHARE, SURPRISE, Kind, find_kinds, gaps_in, tree_leaves
from audits.opm.learning.encoding import Encoded, Term
from audits.opm.study import TreatmentStudy

HOLE_WIDTH = 0.2
HOLE_STEPS = 3
"""A hole in a column is `HOLE_WIDTH` standard deviations wide, and this many of the usual steps between its values."""


@dataclass(frozen=True, eq=False)
class Reach:
    """The `kinds` that lack a treatment or the whole study, and the study's rows that are `unwanted` in the target."""

    kinds: list[Kind]
    unwanted: np.ndarray


def reach_of(columns: Encoded, study: TreatmentStudy) -> Reach:
    """The search for kinds that lack a treatment, with being in the study in its place.

    Where the study has kinds of its own that never had an arm, the target is also compared with that arm alone.
    """
    apart = _apart(columns, study, study.everyone, study.studied)
    kinds = [replace(kind, arm=None, rows=kind.rows & study.people) for kind in apart if kind.arm]
    unwanted = _marked([kind for kind in apart if not kind.arm], study) & study.studied
    remaining = study.people & ~_marked(kinds, study)
    own = study.without_target
    own_kinds = find_kinds(Encoded.of(own.baseline, own.dates), own)
    kinds += [replace(kind, rows=_placed(kind.rows, study.studied)) for kind in own_kinds]
    for arm in dict.fromkeys(kind.arm for kind in own_kinds) if remaining.any() else ():
        had = study.studied & (study.treatment == arm)
        among = had | remaining
        found = _apart(Encoded.of(study.rows(among).baseline, study.dates), study, among, had)
        kinds += [replace(kind, arm=arm, rows=kind.rows & study.people) for kind in found if kind.arm]
    return Reach(kinds, unwanted)


def _apart(columns: Encoded, study: TreatmentStudy, among: np.ndarray, shown: np.ndarray) -> list[Kind]:
    """Of the rows `among`, kinds that none of the `shown` belongs to, with the arm True, and kinds of those alone.

    In a small target a few people can be a kind, if it is unlikely that they would all lie beyond the study by chance.
    """
    is_shown = shown[among]
    records = TreatmentStudy(is_shown, is_shown, study.outcome.rows(among), observational=True)
    fewest = max(math.ceil(SURPRISE / -math.log1p(-is_shown.mean())), 2)
    kinds = find_kinds(columns, records, fewest)
    taken = _marked([kind for kind in kinds if kind.arm], records)
    # A search through combinations has many chances to find a few people, so it needs twice as many.
    enough = max(2 * fewest, math.ceil(LARGE_SHARE * np.count_nonzero(~is_shown)))
    searches = [(_holes(columns, is_shown), fewest), (_combinations(columns, is_shown, enough), enough)]
    for candidates, least in searches:
        for rows, condition in candidates:
            if np.count_nonzero(rows & ~taken) >= least and not is_shown[rows].any():
                kinds.append(Kind(True, rows & ~taken, condition))
                taken = taken | rows
    return [replace(kind, rows=_placed(kind.rows, among)) for kind in kinds]


def _holes(columns: Encoded, is_shown: np.ndarray) -> Iterator[tuple[np.ndarray, str]]:
    """Stretches within a column's range that none of the shown rows is in, though many are just beside them."""
    for place in columns.graded:
        term = columns.terms[place]
        values = columns.values[:, place]
        shown = np.sort(values[is_shown])
        levels = np.unique(shown)
        widths = np.diff(levels)
        if len(widths) < 2:
            continue
        for start in np.flatnonzero(widths > max(HOLE_STEPS * np.median(widths), HOLE_WIDTH * shown.std())):
            low, high, width = levels[start], levels[start + 1], widths[start]
            beside = [np.count_nonzero((shown >= end) & (shown <= end + width)) for end in (low - width, high)]
            if min(beside) >= FEWEST:
                yield (values > low) & (values < high), f"{term} is between {term.text(low)} and {term.text(high)}"


def _combinations(columns: Encoded, is_shown: np.ndarray, fewest: int) -> Iterator[tuple[np.ndarray, str]]:
    """The values of one column beyond those of the shown rows that share a label, and the nodes of a tree."""
    if len(columns.terms) < 2:
        return
    for label in columns.few_levels:
        for code in np.unique(label.codes[~is_shown]):
            within = label.codes == code
            if np.count_nonzero(within & ~is_shown) < fewest or not is_shown[within].any():
                continue
            value = columns.frame[label.column].iloc[int(within.argmax())]
            own = next((term for term in columns.terms if term == Term(label.column)), Term(label.column))
            text = "missing" if pd.isna(value) else repr(value) if isinstance(value, str) else own.text(value)
            for term, values in zip(columns.terms, columns.values[within].T, strict=True):
                for rows, condition in gaps_in(term, values, is_shown[within], fewest):
                    yield _placed(rows, within), f"{label.column} is {text} and {condition}"
    yield from tree_leaves(columns, is_shown, fewest)


def _placed(rows: np.ndarray, among: np.ndarray) -> np.ndarray:
    """A mask over the rows `among` as one over all."""
    placed = np.zeros(len(among), bool)
    placed[among] = rows
    return placed


def _marked(kinds: list[Kind], study: TreatmentStudy) -> np.ndarray:
    return np.asarray(np.any([~study.everyone, *(kind.rows for kind in kinds)], axis=0))
