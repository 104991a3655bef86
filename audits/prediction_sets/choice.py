"""Accuracy with a set, predicted from unaided answers by a mixture of multinomial logits (Appendix C)."""

from __future__ import annotations

import numpy as np

from audits.answers.unaided import UnaidedData
from audits.inference.steps import Steps
from audits.prediction_sets.entries import Entries


def choice_weights(data: UnaidedData) -> np.ndarray:
    """How often people give each answer to cases like each of these: a row of its stratum's confusion matrix.

    A case is hard when its unaided accuracy is strictly below the median, and easy otherwise.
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
