"""People who answer from a prediction set. The same person, instance and set always give the same answer."""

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


@dataclass(frozen=True, kw_only=True)
class Expert(ABC):
    """A kind of person. Their log-odds for the true label vary between people by the deviation `competence_spread`."""

    competence_spread: float = 0.0

    def __post_init__(self) -> None:
        for each in fields(Expert) + fields(self):
            value = getattr(self, each.name)
            if isinstance(value, int | float) and not 0 <= value < math.inf:
                raise InputError(f"{each.name} must be a finite number of at least 0, not {value!r}.")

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
            own = raised(appeal, label, self.competence_spread * competence) if self.competence_spread else appeal
            return self.choose(own, prediction_set, label, u)

        return Node(answer, self.noise(classes))


@dataclass(frozen=True, kw_only=True)
class SharedNoiseExpert(Expert):
    """Ranks the labels once, by Gumbel noise, and takes the best on offer. Counterfactually monotone."""

    def choose(self, appeal: np.ndarray, prediction_set: np.ndarray, label: np.ndarray, u: np.ndarray) -> np.ndarray:
        return _best(appeal + u, prediction_set)


@dataclass(frozen=True, kw_only=True)
class FreshNoiseExpert(Expert):
    """Thinks afresh for each distinct set, with the chances of `SharedNoiseExpert`. Interventionally monotone only."""

    def noise(self, classes: int) -> Noise:
        return Integers(0, 2**53)

    def choose(self, appeal: np.ndarray, prediction_set: np.ndarray, label: np.ndarray, u: np.ndarray) -> np.ndarray:
        # There are too many sets to store a draw for each, so each draw is a hash of the unit's noise and the set.
        keys = scramble(np.arange(1, appeal.shape[1] + 1, dtype=np.uint64))
        set_key = (prediction_set * keys).sum(axis=1, dtype=np.uint64)
        uniform = (scramble(scramble(u.astype(np.uint64)) + set_key) >> np.uint64(11)) / 2**53
        offered = np.where(prediction_set, appeal, -np.inf)
        mass = np.exp(offered - offered.max(axis=1, keepdims=True)).cumsum(axis=1)
        return (mass > uniform[:, None] * mass[:, -1:]).argmax(axis=1)


@dataclass(frozen=True, kw_only=True)
class MisledExpert(Expert):
    """Reads a narrowed set as a hint: its most appealing wrong label gains `strength` in log-odds. Not monotone."""

    strength: float = 6.0

    def choose(self, appeal: np.ndarray, prediction_set: np.ndarray, label: np.ndarray, u: np.ndarray) -> np.ndarray:
        wrong = prediction_set & (np.arange(appeal.shape[1]) != label[:, None])
        hinted = wrong.any(axis=1) & ~prediction_set.all(axis=1)
        return _best(raised(appeal + u, _best(appeal, wrong), self.strength * hinted), prediction_set)


@dataclass(frozen=True, kw_only=True)
class FreeExpert(Expert):
    """May answer outside the set, whose labels only gain `trust` in log-odds. Identified harm overstates theirs."""

    trust: float = 2.0

    def choose(self, appeal: np.ndarray, prediction_set: np.ndarray, label: np.ndarray, u: np.ndarray) -> np.ndarray:
        return (appeal + u - self.trust * ~prediction_set).argmax(axis=1)


EXPERTS: dict[str, type[Expert]] = {
    "shared": SharedNoiseExpert,
    "fresh": FreshNoiseExpert,
    "misled": MisledExpert,
    "free": FreeExpert,
}


def _best(values: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    return np.where(allowed, values, -np.inf).argmax(axis=1)
