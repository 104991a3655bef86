"""The kinds of person in a target population of whom a study can say nothing."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from audits.opm.estimation.support import SURPRISE, Kind, find_kinds
from audits.opm.learning.encoding import Encoded
from audits.opm.study import TreatmentStudy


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
    own_kinds = find_kinds(Encoded.of(own.baseline), own)
    kinds += [replace(kind, rows=_placed(kind.rows, study.studied)) for kind in own_kinds]
    for arm in dict.fromkeys(kind.arm for kind in own_kinds) if remaining.any() else ():
        had = study.studied & (study.treatment == arm)
        among = had | remaining
        found = _apart(Encoded.of(study.rows(among).baseline), study, among, had)
        kinds += [replace(kind, arm=arm, rows=kind.rows & study.people) for kind in found if kind.arm]
    return Reach(kinds, unwanted)


def _apart(columns: Encoded, study: TreatmentStudy, among: np.ndarray, shown: np.ndarray) -> list[Kind]:
    """Of the rows `among`, kinds that none of the `shown` belongs to, with the arm True, and kinds of those alone.

    In a small target a few people can be a kind, if it is unlikely that they would all lie beyond the study by chance.
    """
    is_shown = shown[among]
    records = TreatmentStudy(is_shown, is_shown, study.outcome.rows(among), observational=True)
    fewest = max(math.ceil(SURPRISE / -math.log1p(-is_shown.mean())), 2)
    return [replace(kind, rows=_placed(kind.rows, among)) for kind in find_kinds(columns, records, fewest)]


def _placed(rows: np.ndarray, among: np.ndarray) -> np.ndarray:
    """A mask over the rows `among` as one over all."""
    placed = np.zeros(len(among), bool)
    placed[among] = rows
    return placed


def _marked(kinds: list[Kind], study: TreatmentStudy) -> np.ndarray:
    return np.asarray(np.any([~study.everyone, *(kind.rows for kind in kinds)], axis=0))
