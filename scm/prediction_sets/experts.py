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
    """A kind of person who answers from a set. One of your own overrides `choose`, and may override `noise`.

    Attributes:
        competence_spread: The standard deviation between people of their log-odds for the true label.

    Example:
        >>> import numpy as np
        >>> from scm.prediction_sets import Expert, prediction_set_model, true_harm
        >>> class Steady(Expert):
        ...     def choose(self, appeal, prediction_set, label, u):
        ...         return np.where(prediction_set, appeal, -np.inf).argmax(axis=1)
        >>> true_harm(prediction_set_model(expert=Steady()), 1, n=200).harm[0].value  # Full sets harm nobody.
        0.0
    """

    competence_spread: float = 0.0

    def __post_init__(self) -> None:
        for each in fields(Expert) + fields(self):
            value = getattr(self, each.name)
            if isinstance(value, int | float) and not 0 <= value < math.inf:
                raise InputError(f"`{each.name}` must be a finite number of at least 0, not {value!r}.")

    def noise(self, classes: int) -> Noise:
        """The noise that `choose` gets as `u`.

        Args:
            classes: How many labels there are.

        Returns:
            Its distribution, which by default is one Gumbel draw for each label.
        """
        return Gumbel(shape=(classes,))

    @abstractmethod
    def choose(self, appeal: np.ndarray, prediction_set: np.ndarray, label: np.ndarray, u: np.ndarray) -> np.ndarray:
        """Each unit's answer. All chance must come from `u`, so that both worlds hold the same person.

        Args:
            appeal: The log-weight that the person gives each label, with one row per unit.
            prediction_set: Boolean masks of the labels on offer.
            label: The true label of each unit, as a column number.
            u: Each unit's draw from `noise`.

        Returns:
            A column number for each unit.
        """

    def node(self, classes: int) -> Node:
        """This expert as the node `answer` of a model.

        Args:
            classes: How many labels there are.

        Returns:
            A node whose parents are `appeal`, `competence`, `label` and `prediction_set`.
        """

        def answer(
            appeal: np.ndarray, competence: np.ndarray, label: np.ndarray, prediction_set: np.ndarray, u: np.ndarray
        ) -> np.ndarray:
            if self.competence_spread:
                appeal = raised(appeal, label, self.competence_spread * competence)
            return self.choose(appeal, prediction_set, label, u)

        return Node(answer, self.noise(classes))


@dataclass(frozen=True, kw_only=True)
class SharedNoiseExpert(Expert):
    """Ranks the labels once, by Gumbel noise, and takes the best on offer. Both kinds of monotonicity hold.

    Example:
        >>> from scm.prediction_sets import SharedNoiseExpert, check_assumptions, prediction_set_model
        >>> model = prediction_set_model(expert=SharedNoiseExpert(competence_spread=1))
        >>> check_assumptions(model, n=30, people=4).counterfactual.verdict
        'no violation found'
    """

    def choose(self, appeal: np.ndarray, prediction_set: np.ndarray, label: np.ndarray, u: np.ndarray) -> np.ndarray:
        labels, offered = _on_offer(prediction_set)
        return _pick(labels, _best(_of(appeal, labels) + _of(u, labels), offered))


@dataclass(frozen=True, kw_only=True)
class FreshNoiseExpert(Expert):
    """Thinks afresh for each distinct set, with the chances of `SharedNoiseExpert`.

    Interventional monotonicity holds, and counterfactual monotonicity fails.

    Example:
        >>> from scm.prediction_sets import FreshNoiseExpert, check_assumptions, prediction_set_model
        >>> check = check_assumptions(prediction_set_model(expert=FreshNoiseExpert()), n=30, people=4)
        >>> check.counterfactual.verdict, check.interventional.verdict
        ('violated', 'no violation found')
    """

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
    """Reads a narrowed set as a hint towards its most appealing wrong label. Neither kind of monotonicity holds.

    Attributes:
        strength: The log-odds that this wrong label gains.

    Example:
        >>> from scm.prediction_sets import MisledExpert, prediction_set_model, true_harm
        >>> truth = true_harm(prediction_set_model(expert=MisledExpert(strength=8)), 0.999, n=1000)
        >>> truth.accuracy[0].value < truth.unaided_accuracy.value
        True
    """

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
    """Favours the set's labels, but may answer outside it. An audit then overstates their harm.

    Attributes:
        trust: The log-odds that the set's labels gain.

    Example:
        >>> from scm.prediction_sets import FreeExpert, prediction_set_model, true_harm
        >>> ignores_the_set = prediction_set_model(expert=FreeExpert(trust=0))
        >>> true_harm(ignores_the_set, 0.5, n=500).harm[0].value
        0.0
    """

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
