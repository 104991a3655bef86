"""Kinds of person who never had one of the treatments, so that no record shows what it would do to them."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import special

from audits.opm.learning.encoding import Encoded, Labelled, Term
from audits.opm.learning.regression import LOGISTIC, Columns, fit_weights
from audits.opm.study import TreatmentStudy

FEWEST = 20
FEWEST_IN_TRIAL = 50
FEWEST_OF_A_LABEL = 10
SURPRISE = 12.0
"""Smaller kinds must be this unlikely, as minus the log of a chance, at the rate of the people next to them."""
MANY = 150
LARGE_SHARE = 0.02
"""A kind with `MANY` people and this share of everyone needs no sharp edge."""
RARELY = 0.005
"""A large kind may hold this share of exceptions, or a twentieth of the share over everyone if that is less."""
FEW_VALUES = 20
SEARCH_ROWS = 10_000


@dataclass(frozen=True, eq=False)
class Kind:
    """The `rows` that meet a condition, of which none or next to none had the treatment `arm`.

    The `arm` is None for people of a target whose like the study lacks altogether.
    """

    arm: bool | None
    rows: np.ndarray
    condition: str

    def lacks(self, arm: np.ndarray) -> np.ndarray:
        """Those of its rows to whom `arm` gives a treatment that no record shows for them."""
        return self.rows if self.arm is None else np.asarray(self.rows & (arm == self.arm))


def find_kinds(columns: Encoded, study: TreatmentStudy, fewest_treated: int = FEWEST_IN_TRIAL) -> list[Kind]:
    """Look at each column alone and, in observational records, at their combinations. No row is in two of an arm.

    `fewest_treated` can lower the size from which a kind that was never treated counts. A combination of columns
    needs twice as many, since there are so many to try.
    """
    treatment = study.treatment
    observational = study.observational
    by_cluster = study.clusters is not None and np.mean(study.has_one_arm[study.clusters]) > 0.5
    combined = []
    if observational and len(columns.terms) > 1:
        combined = [*tree_leaves(columns, treatment), *_far_ends(columns, treatment)]
    kinds = []
    for arm in (True, False):
        fewest = min(FEWEST if observational else FEWEST_IN_TRIAL, fewest_treated if arm else FEWEST_IN_TRIAL)
        had = treatment == arm
        alone: list[tuple[np.ndarray, str]] = []
        for term, values in zip(columns.terms, columns.values.T, strict=True):
            alone += gaps_in(term, values, had, fewest)
        for each in columns.labelled:
            alone += _labels_without(each, had)
        if not observational or by_cluster:
            alone = [found for found in alone if _surprise(found[0], study, arm) >= SURPRISE]
        alone.sort(key=lambda found: -np.count_nonzero(found[0]))
        taken = np.zeros(len(had), bool)
        for rows, condition in alone:
            if np.count_nonzero(rows & ~taken) >= fewest:
                kinds.append(Kind(arm, rows & ~taken, condition))
                taken |= rows
        for rows, condition in combined:
            if arm and np.count_nonzero(rows & ~taken) < 2 * fewest_treated:
                continue
            if _is_large_gap(rows & ~taken, had) and not (by_cluster and _surprise(rows, study, arm) < 2 * SURPRISE):
                kinds.append(Kind(arm, rows & ~taken, condition))
                taken |= rows
    return kinds


def gaps_in(term: Term, values: np.ndarray, had: np.ndarray, fewest: int) -> Iterator[tuple[np.ndarray, str]]:
    """The values of one column beyond those of all who had the treatment, or between them if values are few."""
    seen = values[had]
    for sign, edge in ((-1, seen.min()), (1, seen.max())):
        rows = sign * values > sign * edge
        count = int(np.count_nonzero(rows))
        if count < fewest:
            continue
        distances = np.abs(values[~rows] - edge)
        nearest = min(count, len(distances)) - 1
        is_near = distances <= np.partition(distances, nearest)[nearest]
        if _is_surprising(count, float(had[~rows][is_near].mean())) or _is_large_gap(rows, had):
            yield rows, _range_text(term, values[rows], above=sign > 0)
    if len(np.unique(values[:SEARCH_ROWS:10])) > FEW_VALUES:
        return
    levels = np.unique(values)
    if len(levels) > FEW_VALUES:
        return
    for level in np.setdiff1d(levels, seen):
        rows = values == level
        count = int(np.count_nonzero(rows))
        if seen.min() < level < seen.max() and count >= fewest and _is_surprising(count, float(had[~rows].mean())):
            yield rows, f"{term} is {term.text(level)}"


def _labels_without(column: Labelled, had: np.ndarray) -> Iterator[tuple[np.ndarray, str]]:
    """The labels that never had the treatment, if they are far more than the spread among the other labels explains.

    The others' shares are taken to follow a beta distribution, since among hundreds some are empty by chance.
    """
    sizes = np.bincount(column.codes).astype(float)
    counts = np.bincount(column.codes, had)
    is_large = sizes >= FEWEST_OF_A_LABEL
    is_empty = is_large & (counts == 0)
    others = (counts > 0) & (sizes > 1)
    if not (is_empty.any() and others.any()):
        return
    rate = min(counts[others].sum() / sizes[others].sum(), 1 - 1e-9)
    pairs = sizes[others] * (sizes[others] - 1)
    both = counts[others] @ (counts[others] - 1) / pairs.sum()
    alike = np.clip((both - rate**2) / (rate * (1 - rate)), 1e-4, 0.99)
    ones, zeros = np.array([rate, 1 - rate]) * (1 / alike - 1)
    chances = np.exp(special.betaln(ones, zeros + sizes) - special.betaln(ones, zeros))
    expected = chances[is_large].sum()
    if is_empty.sum() < 5 * expected or special.pdtrc(is_empty.sum() - 1, expected) > math.exp(-SURPRISE):
        is_empty &= chances * len(sizes) < math.exp(-SURPRISE)
    names = [name for name, lacks in zip(column.names, is_empty, strict=True) if lacks]
    if names:
        more = f" or one of {len(names) - 3:,} more" if len(names) > 3 else ""
        yield is_empty[column.codes], f"{column.column} is {' or '.join(names[:3])}{more}"


def _surprise(rows: np.ndarray, study: TreatmentStudy, arm: bool) -> float:
    """Minus the log of the chance that a lottery gave none of these rows the arm.

    A cluster with just one arm may have been assigned as a whole, so it counts once.
    """
    chance = np.full(len(study), study.treatment.mean()) if study.chance is None else study.chance
    surprises = -np.log1p(-(chance if arm else 1 - chance))[rows]
    if study.clusters is None:
        return float(surprises.sum())
    clusters = study.clusters[rows]
    return float(surprises @ np.where(study.has_one_arm[clusters], 1 / np.bincount(clusters)[clusters], 1))


def _is_surprising(count: int, rate: float) -> bool:
    return rate == 1 or -count * math.log1p(-rate) >= SURPRISE


def _is_large_gap(rows: np.ndarray, had: np.ndarray) -> bool:
    count = int(np.count_nonzero(rows))
    if count < max(MANY, LARGE_SHARE * len(rows)):
        return False
    rate = float(had.mean())
    return bool(had[rows].mean() <= min(RARELY, rate / 20)) and _is_surprising(count, rate)


def _range_text(term: Term, values: np.ndarray, *, above: bool) -> str:
    """The condition that these values, which are a column's highest or lowest, meet."""
    if term.label is not None:
        return str(term) if above else f"{term.column} is not {term.label}"
    if np.ptp(values) == 0:
        return f"{term} is {term.text(values[0])}"
    if above:
        return f"{term} is {'on or after' if term.is_date else 'at least'} {term.text(values.min())}"
    return f"{term} is {'on or before' if term.is_date else 'at most'} {term.text(values.max())}"


def _sample(n: int) -> np.ndarray:
    return np.linspace(0, n - 1, min(n, SEARCH_ROWS)).astype(int)


def tree_leaves(columns: Encoded, treatment: np.ndarray, fewest: int = FEWEST) -> Iterator[tuple[np.ndarray, str]]:
    """The nodes of a shallow tree that predicts treatment in which nearly all had the same, the largest first."""
    from sklearn.tree import DecisionTreeClassifier

    sample = _sample(len(treatment))
    model = DecisionTreeClassifier(criterion="entropy", max_depth=4, min_samples_leaf=fewest, random_state=0)
    tree = model.fit(columns.values[sample], treatment[sample]).tree_
    pending: list[tuple[int, np.ndarray, dict[tuple[Term, bool], str]]] = [(0, np.ones(len(treatment), bool), {})]
    while pending:
        node, rows, path = pending.pop(0)
        if path and tree.value[node].min() <= 2 * RARELY:
            yield rows, " and ".join(path.values())
        if tree.children_left[node] < 0:
            continue
        term = columns.terms[tree.feature[node]]
        values = columns.values[:, tree.feature[node]]
        above = values.astype(np.float32) > tree.threshold[node]
        for child, side in ((tree.children_left[node], False), (tree.children_right[node], True)):
            members = above == side
            pending.append(
                (child, rows & members, path | {(term, side): _range_text(term, values[members], above=side)})
            )


def _far_ends(columns: Encoded, treatment: np.ndarray) -> Iterator[tuple[np.ndarray, str]]:
    """The ends of a weighted sum of the columns at which only one treatment was given, as under a scoring rule."""
    sample = _sample(len(treatment))
    if min(treatment[sample].sum(), (~treatment[sample]).sum()) < 10 * len(columns.terms):
        return
    weights = fit_weights(LOGISTIC, Columns(columns.standard[sample]), treatment[sample] * 1.0)[1:]
    index = columns.standard @ weights
    leading = np.argsort(-np.abs(weights))[:2]
    for sign, rows in ((-1, index < index[treatment].min()), (1, index > index[~treatment].max())):
        parts = []
        for place in leading:
            term = columns.terms[place]
            is_high = sign * weights[place] > 0
            if term.is_date:
                parts.append(f"{term} is {'late' if is_high else 'early'}")
            elif term.label is None:
                parts.append(f"{term} is {'high' if is_high else 'low'}")
            else:
                parts.append(f"{term.column} {'tends' if is_high else 'tends not'} to be {term.label}")
        yield rows, f"{' and '.join(parts)}, taken together"
