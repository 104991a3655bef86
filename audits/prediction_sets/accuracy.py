"""Accuracy with sets, from each case's own answers: the share of those inside the set that are right.

If people choose among a set's labels in the proportions in which they choose them unaided, that share is unbiased
whenever some answer lies in the set. The other cases borrow from similar ones, which is a guess: `accuracy_bounds` says
how far off it can be.

The other estimator is the paper's, a mixture of multinomial logits (Appendix C).
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from audits.answers.unaided import UnaidedData
from audits.inference.steps import Steps
from audits.prediction_sets.entries import Entries
from audits.prediction_sets.similar import SimilarCases

ESTIMATORS = ("cases", "mnl")
_CELLS_AT_ONCE = 2**16


@dataclass(frozen=True, eq=False)
class Chances:
    """Each case's chance of a right answer with its set. `borrowed` is the share of cases that borrow."""

    of_cases: np.ndarray
    borrowed: float = 0.0


def chances(similar: SimilarCases, sets: np.ndarray, estimator: str) -> Chances:
    """With any boolean masks."""
    data = similar.data
    if estimator == "mnl":
        return Chances(mnl_chances(data, sets))
    chance, offered = own_chances(data, sets)
    borrowing = np.flatnonzero(sets[np.arange(len(data)), data.labels] & (offered == 0))
    step = max(_CELLS_AT_ONCE // sets.shape[1], 1)
    for start in range(0, len(borrowing), step):
        rows = borrowing[start : start + step]
        chance[rows] = 1 / (1 + (similar.odds_against(rows) * sets[rows]).sum(axis=1))
    return Chances(chance, np.count_nonzero(chance[borrowing] < 1) / len(data))


def own_chances(data: UnaidedData, sets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The share of each case's answers inside its set that are right, and how many lie inside."""
    inside = sets[data.instances, data.answers]
    offered = np.bincount(data.instances[inside], minlength=len(data))
    chance = np.bincount(data.instances[inside & data.correct], minlength=len(data)).astype(float)
    return np.divide(chance, offered, out=chance, where=offered > 0), offered


def accuracy_steps(similar: SimilarCases, entries: Entries) -> Steps:
    """Every change of a case's chance along the threshold. There are far fewer than one per label."""
    answers_enter = entries.answers()
    parts = [own_steps(entries, answers_enter), *_borrowed_steps(similar, entries, answers_enter)]
    at = np.concatenate([each.at for each in parts])
    sizes = np.concatenate([each.sizes for each in parts])
    del parts, answers_enter  # Memory peaks here, so each array goes as soon as its successor is made.
    order = np.argsort(at)
    at = at[order]
    sizes = sizes[order]
    return Steps(at, sizes).in_order()


def own_steps(entries: Entries, answers_enter: np.ndarray) -> Steps:
    """A case that someone got right is sure when its label enters, and less so as each wrong answer follows."""
    data = entries.data
    solved = data.right > 0
    rivals = np.flatnonzero(~data.correct & solved[data.instances])
    cases = data.instances[rivals]
    places = np.maximum(answers_enter[rivals], entries.label[cases])
    order = np.lexsort((places, cases))
    cases = cases[order]
    earlier = np.arange(len(cases)) - np.searchsorted(cases, cases)
    right = data.right[cases]
    falls = right / (right + earlier + 1) - right / (right + earlier)
    at = np.append(entries.label[solved], places[order])
    return Steps(at, np.append(np.ones(np.count_nonzero(solved)), falls)).with_one_start()


def first_answers(data: UnaidedData, answers_enter: np.ndarray) -> np.ndarray:
    """When each case's set first holds one of its answers."""
    first = np.full(len(data), np.inf)
    np.minimum.at(first, data.instances, answers_enter)
    return first


def _borrowed_steps(similar: SimilarCases, entries: Entries, answers_enter: np.ndarray) -> list[Steps]:
    """A case that all got wrong borrows from when its label enters until one of its answers does."""
    data = entries.data
    first_answer = first_answers(data, answers_enter)
    steps = []
    for rows, entry in entries.chunks(np.flatnonzero(first_answer > entries.label)):
        order = np.argsort(entry, axis=1)
        places = np.take_along_axis(entry, order, axis=1)
        odds = np.take_along_axis(similar.odds_against(rows), order, axis=1).cumsum(axis=1)
        borrows = (places >= entries.label[rows, None]) & (places < first_answer[rows, None])
        changes = np.diff(borrows / (1 + odds), axis=1, prepend=0)
        moved = changes != 0
        steps.append(Steps(places[moved], changes[moved]).with_one_start())
    return steps


def choice_weights(data: UnaidedData) -> np.ndarray:
    """How often people give each answer to cases like each of these, for `scm.prediction_sets.Population`.

    Cases are alike if they have the same true label, and are both hard or both easy. A case is hard when its unaided
    accuracy is strictly below the median.

    Args:
        data: Scores, true labels and unaided answers.

    Returns:
        Counts of answers, with one row per case and one column per class.

    Example:
        >>> from audits import UnaidedData
        >>> from audits.prediction_sets import choice_weights
        >>> data = UnaidedData([[0.9, 0.1], [0.8, 0.2], [0.3, 0.7]], labels=[0, 0, 1], answers=[0, 0, 0])
        >>> choice_weights(data).tolist()
        [[2.0, 0.0], [2.0, 0.0], [1.0, 0.0]]
    """
    hard = data.success < np.median(data.success)
    kinds, kind = np.unique(2 * data.labels + hard, return_inverse=True)
    classes = len(data.classes)
    confusion = np.bincount(kind[data.instances] * classes + data.answers, minlength=len(kinds) * classes)
    return np.asarray(confusion.reshape(len(kinds), classes)[kind], float)


def chance_by_size(order: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each case's chance of a right answer as labels enter its set in this `order`: one column per set size.

    That chance is the true label's weight over the set's; in a set without any weight, people choose evenly.
    """
    offered = np.take_along_axis(weights, order, axis=1).cumsum(axis=1)
    own = weights[np.arange(len(labels)), labels][:, None]
    chance = np.broadcast_to(1 / np.arange(1, order.shape[1] + 1), order.shape).copy()
    np.divide(own, offered, out=chance, where=offered > 0)
    chance *= np.logical_or.accumulate(order == labels[:, None], axis=1)
    return chance


def mnl_steps(entries: Entries) -> Steps:
    """The change in each case's chance of a right answer as each label enters its set."""
    entry = entries.matrix()
    order = np.argsort(entry, axis=1)
    chance = chance_by_size(order, entries.data.labels, choice_weights(entries.data))
    return Steps(np.take_along_axis(entry, order, axis=1).ravel(), np.diff(chance, axis=1, prepend=0).ravel())


def mnl_chances(data: UnaidedData, sets: np.ndarray) -> np.ndarray:
    """Each case's chance of a right answer with these masks."""
    weights = choice_weights(data) * sets
    offered = weights.sum(axis=1, keepdims=True)
    weights = np.where(offered > 0, weights, sets)
    return np.asarray(weights[np.arange(len(data)), data.labels] / np.maximum(weights.sum(axis=1), 1))
