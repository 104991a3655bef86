"""People who answer from a prediction set. The same person, case and set always give the same answer."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, fields

import numpy as np

from scm.errors import InputError
from scm.mechanisms.hashing import scramble
from scm.node import Node
from scm.noise import Gumbel, Integers, Noise
from scm.prediction_sets.tasks import raised

_MANY_CLASSES = 50


@dataclass(frozen=True, kw_only=True)
class Expert(ABC):
    """A kind of person. Their log-odds for the true label vary between people by the deviation `competence_spread`."""

    competence_spread: float = 0.0

    def __post_init__(self) -> None:
        for each in fields(Expert) + fields(self):
            value = getattr(self, each.name)
            if isinstance(value, int | float) and not 0 <= value < math.inf:
                raise InputError(f"`{each.name}` must be a finite number of at least 0, not {value!r}.")

    def noise(self, classes: int) -> Noise:
        """The noise that `choose` gets as `u`."""
        return Gumbel(shape=(classes,))

    @abstractmethod
    def choose(self, appeal: np.ndarray, prediction_set: np.ndarray, label: np.ndarray, u: np.ndarray) -> np.ndarray:
        """Each unit's answer, as a column number."""

    def node(self, classes: int) -> Node:
        """The node `answer`."""

        def answer(
            appeal: np.ndarray, competence: np.ndarray, label: np.ndarray, prediction_set: np.ndarray, u: np.ndarray
        ) -> np.ndarray:
            if self.competence_spread:
                appeal = raised(appeal, label, self.competence_spread * competence)
            return self.choose(appeal, prediction_set, label, u)

        return Node(answer, self.noise(classes))


@dataclass(frozen=True, kw_only=True)
class SharedNoiseExpert(Expert):
    """Ranks the labels once, by Gumbel noise, and takes the best on offer. Counterfactually monotone."""

    def choose(self, appeal: np.ndarray, prediction_set: np.ndarray, label: np.ndarray, u: np.ndarray) -> np.ndarray:
        labels, offered = _on_offer(prediction_set)
        return _pick(labels, _best(_of(appeal, labels) + _of(u, labels), offered))


@dataclass(frozen=True, kw_only=True)
class FreshNoiseExpert(Expert):
    """Thinks afresh for each distinct set, with the chances of `SharedNoiseExpert`. Interventionally monotone only."""

    def noise(self, classes: int) -> Noise:
        return Integers(0, 2**53)

    def choose(self, appeal: np.ndarray, prediction_set: np.ndarray, label: np.ndarray, u: np.ndarray) -> np.ndarray:
        # There are too many sets to store a draw for each, so each draw is a hash of the unit's noise and the set.
        labels, offered = _on_offer(prediction_set)
        keys = scramble(np.arange(1, appeal.shape[1] + 1, dtype=np.uint64))[labels]
        set_key = np.einsum("...j,...j", offered, keys)
        uniform = (scramble(scramble(u.astype(np.uint64)) + set_key) >> np.uint64(11)) / 2**53
        mass = np.where(offered, _of(appeal, labels), -np.inf)
        mass -= mass.max(axis=1, keepdims=True)
        np.exp(mass, out=mass)
        np.cumsum(mass, axis=1, out=mass)
        return _pick(labels, np.argmax(mass > uniform[:, None] * mass[:, -1:], axis=1))


@dataclass(frozen=True, kw_only=True)
class MisledExpert(Expert):
    """Reads a narrowed set as a hint: its most appealing wrong label gains `strength` in log-odds. Not monotone."""

    strength: float = 6.0

    def choose(self, appeal: np.ndarray, prediction_set: np.ndarray, label: np.ndarray, u: np.ndarray) -> np.ndarray:
        labels, offered = _on_offer(prediction_set)
        appeal = _of(appeal, labels)
        wrong = offered & (labels != label[:, None])
        hinted = wrong.any(axis=1) & ~prediction_set.all(axis=1)
        values = raised(appeal + _of(u, labels), _best(appeal, wrong), self.strength * hinted)
        return _pick(labels, _best(values, offered))


@dataclass(frozen=True, kw_only=True)
class FreeExpert(Expert):
    """May answer outside the set, whose labels only gain `trust` in log-odds. Identified harm overstates theirs."""

    trust: float = 2.0

    def choose(self, appeal: np.ndarray, prediction_set: np.ndarray, label: np.ndarray, u: np.ndarray) -> np.ndarray:
        values = appeal + u
        np.subtract(values, self.trust, out=values, where=~prediction_set)
        return np.asarray(values.argmax(axis=1))


EXPERTS: dict[str, type[Expert]] = {
    "shared": SharedNoiseExpert,
    "fresh": FreshNoiseExpert,
    "misled": MisledExpert,
    "free": FreeExpert,
}


def _on_offer(prediction_set: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The labels to look at, and which of them each set holds. Small sets among many classes get a narrow table."""
    n, classes = prediction_set.shape
    if classes < _MANY_CLASSES or 4 * np.count_nonzero(prediction_set) > prediction_set.size:
        return np.arange(classes), prediction_set
    rows, columns = np.divmod(np.flatnonzero(prediction_set), classes)
    sizes = np.bincount(rows, minlength=n)
    offered = np.arange(max(sizes.max(), 1)) < sizes[:, None]
    labels = np.zeros(offered.shape, np.intp)
    labels[offered] = columns
    return labels, offered


def _of(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return values if labels.ndim == 1 else np.take_along_axis(values, labels, axis=1)


def _pick(labels: np.ndarray, places: np.ndarray) -> np.ndarray:
    return places if labels.ndim == 1 else np.asarray(labels[np.arange(len(labels)), places])


def _best(values: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    return np.asarray(np.where(allowed, values, -np.inf).argmax(axis=1))
