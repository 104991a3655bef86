"""The answer to a counterfactual question about one observation."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from scm.errors import InputError
from scm.estimate import Estimate
from scm.node import Node
from scm.queries.conditions import Between, Domain, Predicate
from scm.queries.outcomes import Outcomes
from scm.queries.phrases import Asked
from scm.result import Result, record_of
from scm.states import State, is_text

if TYPE_CHECKING:
    import pandas as pd


_REACH = 12.0
_CELLS = 2**22
_HALVINGS = 45
MAX_LISTED = 30
"""A numeric node with more values than this, and no declared states, is summed up by its mean."""


def chance(means: np.ndarray, spread: float, condition: object, predicate: Predicate) -> np.ndarray:
    """For each of `means`, the probability of a condition under a normal distribution. `predicate` tests it."""
    from scipy.special import ndtr

    if isinstance(condition, Between):
        low = (condition.low - means) / spread
        high = (condition.high - means) / spread
        return np.asarray(np.where(low > 0, ndtr(-low) - ndtr(-high), ndtr(high) - ndtr(low)))
    points = 2**18 if len(means) == 1 else 2**12
    parts = np.array_split(means, len(means) * points // _CELLS + 1)
    return np.concatenate([_integrate(part, spread, predicate, points) for part in parts])


def slices(mean: float, spread: float, count: int = 20_000) -> np.ndarray:
    """The middles of `count` equally likely slices of a normal distribution."""
    from scipy.special import ndtri

    return np.asarray(mean + spread * ndtri((np.arange(count) + 0.5) / count))


def _integrate(means: np.ndarray, spread: float, predicate: Predicate, points: int) -> np.ndarray:
    """Find on a grid where the predicate changes, close in on each such place, and add up the tails beyond them."""
    from scipy.special import ndtr

    grid = np.linspace(-_REACH, _REACH, points)
    holds = predicate((means[:, None] + spread * grid).ravel()).reshape(len(means), points)
    rows, cells = np.nonzero(holds[:, 1:] != holds[:, :-1])
    left = holds[rows, cells]
    low = grid[cells]
    high = grid[cells + 1]
    for _ in range(_HALVINGS if len(rows) else 0):
        middle = (low + high) / 2
        like_left = predicate(means[rows] + spread * middle) == left
        low = np.where(like_left, middle, low)
        high = np.where(like_left, high, middle)
    changes = np.where(left, -1, 1) * ndtr(-high)
    return np.asarray(np.clip(holds[:, 0] + np.bincount(rows, changes, len(means)), 0, 1))


@dataclass(frozen=True, repr=False, eq=False)
class Counterfactual(Result):
    """The distribution of a node in the other world, over the units that fit the evidence.

    `SCM.counterfactual` returns it for one observation.

    Attributes:
        question: The node, the intervention and the evidence, in words.
        assumptions: What the answer takes on trust, one clause each. They name the coupling of each node that matters.

    Example:
        >>> from scm import SCM, Bernoulli
        >>> model = SCM(treated=Bernoulli(0.5), alive=Bernoulli(lambda treated: 0.5 + 0.2 * treated))
        >>> answer = model.counterfactual("alive", {"treated": True}, given={"treated": False, "alive": False})
        >>> round(answer.probability(True), 2), answer.method
        (0.4, 'exact')
    """

    question: str
    assumptions: tuple[str, ...]
    _domain: Domain
    _outcomes: Outcomes
    _seed: int | None = None
    _asked: Asked | None = None

    @property
    def method(self) -> str:
        """How the answer was reached: "exact", "inversion" or "sampling"."""
        return self._outcomes.method

    @property
    def exact(self) -> bool:
        """Whether the answer has no error of sampling."""
        return self._outcomes.squares is None

    @property
    def effective_sample_size(self) -> float:
        """How many plain draws the weighted ones are worth; infinite for an exact answer."""
        return float(self._outcomes.effective_sizes()[0])

    def probability(self, state: object) -> float:
        """How likely the node is to meet a condition in the other world.

        Args:
            state: A state, a set of states, a `Between` or a predicate. A continuous node needs one of the last two.

        Returns:
            The probability, from 0 to 1.
        """
        return self.estimate(state).value

    def mean(self) -> Any:
        """A float, or an array for a vector-valued node."""
        mean = self._outcomes.means(numeric(self._domain, self._outcomes))[0]
        return mean if mean.ndim else float(mean)

    def standard_deviation(self) -> float:
        """How much the node varies among the units that fit the evidence. This is not the error of the mean."""
        return float(deviations(self._domain, self._outcomes)[0])

    def estimate(self, state: object = None) -> Estimate:
        """A probability or the mean, with its error of sampling.

        Args:
            state: A condition, as in `probability`. None asks for the mean.

        Returns:
            The value with its standard error and 95% interval. An exact answer has no error.
        """
        if state is not None:
            predicate = asked(self._domain, state, [self._outcomes])
            if self._outcomes.spread:
                return Estimate.exact(probabilities(self._outcomes, state, predicate)[0])
            return self._outcomes.estimate(self._outcomes.apply(predicate))
        if self._domain.shape:
            raise InputError(f"Node {self._domain.name!r} is a vector: use mean(), to_frame() or a predicate.")
        return self._outcomes.estimate(numeric(self._domain, self._outcomes))

    def distribution(self) -> dict[State, float]:
        """The probability of each state. A declared state is listed however rare it is.

        A normal distribution is given as the middles of many equally likely slices.
        """
        if self._domain.shape:
            raise InputError(f"Node {self._domain.name!r} is a vector: use mean(), to_frame() or a predicate.")
        if self._domain.states is not None:
            return {state: self.probability(state) for state in self._domain.states.tolist()}
        merged = self._listed_outcomes().merged()
        pairs = zip(merged.values[0][0].tolist(), merged.weights[0].tolist(), strict=True)
        return {value: weight for value, weight in pairs if weight > 0}

    def _listed_outcomes(self) -> Outcomes:
        outcomes = self._outcomes
        if not outcomes.spread:
            return outcomes
        values = slices(self.mean(), outcomes.spread)[None]
        return replace(outcomes, values=[values], weights=np.full(values.shape, 1 / values.size), spread=0.0)

    def _listed(self) -> bool:
        """Whether the answer is a probability for each state, rather than a mean."""
        values = self._outcomes.values[0]
        if self._domain.shape or self._outcomes.spread:
            return False
        if self._domain.states is not None or is_text(values):
            return True
        return len(np.unique(values)) <= MAX_LISTED

    def _rows(self) -> dict[State, Estimate]:
        outcomes = self._outcomes
        values = outcomes.values[0]
        if self._listed():
            if self._domain.states is not None:
                return {state: self.estimate(state) for state in self._domain.states.tolist()}
            return {state: outcomes.estimate(values == state) for state in self.distribution()}
        numeric(self._domain, outcomes)
        places = np.ndindex(self._domain.shape)
        return {f"mean{list(at) if at else ''}": outcomes.estimate(values[(..., *at)]) for at in places}

    def to_frame(self) -> pd.DataFrame:
        """A row for each state, or for the mean of a continuous node."""
        import pandas as pd

        key = "state" if self._listed() else "statistic"
        return pd.DataFrame([{key: name, **each.to_dict()} for name, each in self._rows().items()])

    def to_dict(self) -> dict[str, Any]:
        """The `rows` of `to_frame()`, with the question, the method and the assumptions."""
        return record_of(self, "method", "effective_sample_size") | super().to_dict()


def asked(domain: Domain, state: object, batches: list[Outcomes]) -> Predicate:
    """The predicate behind `probability(state)`, for these outcomes."""
    predicate = domain.predicate(state)
    is_listed = all(batch.is_listed for batch in batches)
    if callable(state) and not (len(batches) == 1 and batches[0].is_plain_sample):
        _refuse_reading(domain, state, predicate)
    is_one_value = not (callable(state) or isinstance(state, set | frozenset))
    if is_one_value and not is_listed and domain.is_continuous_at(np.array([state])):
        raise InputError(f"Node {domain.name!r} is continuous: ask for Between(low, high), a predicate, or the mean.")
    return predicate


def _refuse_reading(domain: Domain, condition: Callable[..., object], predicate: Predicate) -> None:
    if Node(condition, parents=[domain.name]).is_unitwise():
        return
    if Node(predicate, parents=[domain.name]).reads_others(domain.name, {domain.name: domain.seen}):
        raise InputError(
            f"The condition on {domain.name!r} reads other units, but these outcomes have weights, which it cannot "
            "see. Work out the figure that it takes from them, such as mean(), and write that number in its place."
        )


def probabilities(outcomes: Outcomes, state: object, predicate: Predicate) -> np.ndarray:
    """For each observation."""
    if outcomes.spread:
        return chance(outcomes.values[0][:, 0], outcomes.spread, state, predicate)
    return outcomes.means(outcomes.apply(predicate))


def deviations(domain: Domain, outcomes: Outcomes) -> np.ndarray:
    """The standard deviation for each observation."""
    if domain.shape:
        raise InputError(f"Node {domain.name!r} is a vector: use mean(), to_frame() or a predicate.")
    values = numeric(domain, outcomes)
    variances = outcomes.means(np.square(values - outcomes.means(values)[:, None]))
    return np.asarray(np.sqrt(variances + outcomes.spread**2))


def numeric(domain: Domain, outcomes: Outcomes) -> np.ndarray:
    if is_text(outcomes.values[0]):
        raise InputError(f"The values of {domain.name!r} are text and have no mean: ask for probability(state).")
    return outcomes.values[0]
