"""Where cases come from. A task gives the nodes `label`, `scores` and `appeal`.

`appeal` is the log-weight that people give each label of a case: unaided, they choose in proportion
to its exponential.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from scm.errors import InputError, check_count, check_share
from scm.node import Node
from scm.noise import Integers, Normal, Uniform
from scm.prediction_sets.predictors import score_matrix

MAX_CLASSES = 10_000

_SHARED_IMPRESSION = 1.5
"""How far a case sways everyone's view of a label, beside each person's own Gumbel noise."""


@dataclass(frozen=True, kw_only=True)
class SimulatedTask:
    """Equally common classes, a calibrated classifier, and people who find the same cases hard.

    Attributes:
        classes: How many labels there are, from 2 to 10,000.
        accuracy: How often the classifier's first choice is right, outside the minority.
        human_accuracy: How often people are right unaided.
        difficulty: How much cases differ, from 0 to 2. It is the standard deviation of the log of their signal.
        overlap: The correlation between what misleads the classifier and what misleads people.
        minority_share: The share of cases that the node `minority` marks.
        minority_accuracy: The classifier's accuracy on those cases. None means the same as on the others.

    Example:
        >>> from scm.prediction_sets import SimulatedTask, observe, prediction_set_model
        >>> study = observe(prediction_set_model(SimulatedTask(accuracy=0.9)), 2000)
        >>> print(round((study["scores"].argmax(axis=1) == study["labels"]).mean(), 1))
        0.9
    """

    classes: int = 10
    accuracy: float = 0.85
    human_accuracy: float = 0.75
    difficulty: float = 0.4
    overlap: float = 0.3
    minority_share: float = 0.0
    minority_accuracy: float | None = None

    def __post_init__(self) -> None:
        check_count("classes", self.classes, 2, MAX_CLASSES)
        check_share("overlap", self.overlap)
        check_share("minority_share", self.minority_share)
        if not 0 <= self.difficulty <= 2:
            raise InputError(f"`difficulty` must be from 0 to 2, not {self.difficulty!r}.")
        for name in ("accuracy", "human_accuracy", "minority_accuracy"):
            value = getattr(self, name)
            if value is not None and not 1 / self.classes + 1e-3 <= value <= 0.9999:
                raise InputError(
                    f"`{name}` must be above chance ({1 / self.classes:.3g}) and at most 0.9999, not {value!r}."
                )

    def nodes(self) -> dict[str, Node]:
        """The nodes `label`, `minority` and `scores`, and the latent `quirks` and `appeal`."""
        classes = self.classes
        spread = self.difficulty
        overlap = self.overlap
        usual = _signal(self.accuracy, classes, spread, human=False)
        rare = _signal(self.minority_accuracy or self.accuracy, classes, spread, human=False)
        human = _signal(self.human_accuracy, classes, spread, human=True)

        # Column 0 of `quirks` is how clear the case is; the others are false evidence for each label.
        def scores(label: np.ndarray, minority: np.ndarray, quirks: np.ndarray) -> np.ndarray:
            signal = np.where(minority, rare, usual) * np.exp(spread * quirks[:, 0])
            logits = signal[:, None] * raised(quirks[:, 1:], label, signal)
            weights = np.exp(logits - logits.max(axis=1, keepdims=True))
            return np.asarray(weights / weights.sum(axis=1, keepdims=True))

        def appeal(label: np.ndarray, quirks: np.ndarray, u: np.ndarray) -> np.ndarray:
            seen = overlap * quirks + np.sqrt(1 - overlap**2) * u
            return raised(_SHARED_IMPRESSION * seen[:, 1:], label, human * np.exp(spread * seen[:, 0]))

        return {
            "label": Node(noise=Integers(0, classes)),
            "minority": Node(lambda u: u < self.minority_share, Uniform()),
            "quirks": Node(noise=Normal(shape=(classes + 1,)), latent=True),
            "scores": Node(scores),
            "appeal": Node(appeal, Normal(shape=(classes + 1,)), latent=True),
        }


class Population:
    """Your own score matrix as the population: each unit is one of its rows, at random.

    Args:
        scores: One row per case and one column per class.
        labels: The true label of each row, as a column number.
        weights: How often people give each answer to each row, in the shape of `scores`.
            `audits.prediction_sets.choice_weights` estimates it from unaided answers.
        human_accuracy: Without `weights`, people are right with this probability on every row, and spread their errors
            evenly.

    Example:
        >>> from scm.prediction_sets import Population, prediction_set_model, true_harm
        >>> task = Population([[0.9, 0.1], [0.6, 0.4]], labels=[0, 1], human_accuracy=0.8)
        >>> round(true_harm(prediction_set_model(task), 0.5, n=5000).harm[0].value, 1)  # Half the sets lack the label.
        0.4
    """

    def __init__(
        self, scores: ArrayLike, labels: ArrayLike, *, weights: ArrayLike | None = None, human_accuracy: float = 0.75
    ) -> None:
        self._scores = score_matrix(scores).copy()
        self._labels = np.array(labels)
        rows, self.classes = self._scores.shape
        valid = self._labels.dtype.kind in "iu" and np.isin(self._labels, range(self.classes)).all()
        if self._labels.shape != (rows,) or not valid:
            raise InputError(f"`labels` must be {rows} column numbers of the scores, from 0 to {self.classes - 1}.")
        check_share("human_accuracy", human_accuracy)
        if weights is None:
            right = np.arange(self.classes) == self._labels[:, None]
            weights = np.where(right, human_accuracy, (1 - human_accuracy) / (self.classes - 1))
        given = np.asarray(weights, float)
        if given.shape != self._scores.shape or not (np.isfinite(given) & (given >= 0)).all():
            raise InputError(f"`weights` must be finite, not negative, and of the scores' shape {self._scores.shape}.")
        # The floor makes people choose evenly in a set that holds no label of any weight.
        self._appeal = np.log(np.maximum(given, 1e-300))

    def nodes(self) -> dict[str, Node]:
        """The nodes `row`, `label` and `scores`, and the latent `appeal`."""
        return {
            "row": Node(noise=Integers(0, len(self._labels))),
            "label": Node(lambda row: self._labels[row]),
            "scores": Node(lambda row: self._scores[row]),
            "appeal": Node(lambda row: self._appeal[row], latent=True),
        }


def raised(values: np.ndarray, columns: np.ndarray, by: np.ndarray | float) -> np.ndarray:
    """A copy of `values` with one column of each row raised."""
    result = np.array(values, float)
    result[np.arange(len(result)), columns] += by
    return result


@lru_cache(maxsize=256)
def _signal(accuracy: float, classes: int, spread: float, *, human: bool) -> float:
    """The median lead of the true label with which it beats all others this often, by quadrature."""
    from scipy import optimize, stats

    grid = np.linspace(-12, 28, 4001)
    nodes, weights = np.polynomial.hermite_e.hermegauss(61)
    weights = weights / weights.sum()
    cdf = stats.norm.cdf(grid)
    if human:
        cdf = stats.gumbel_r.cdf(grid[:, None] - _SHARED_IMPRESSION * nodes) @ weights
    middles = (grid[1:] + grid[:-1]) / 2
    mass = np.diff(cdf)

    def excess(log_signal: float) -> float:
        leads = np.exp(log_signal + spread * nodes)
        beats_all = np.interp(middles + leads[:, None], grid, cdf) ** (classes - 1)
        return float(weights @ beats_all @ mass - accuracy)

    return float(np.exp(optimize.brentq(excess, -20, 20, xtol=1e-7)))
