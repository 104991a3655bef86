"""Nodes that take one of a few states, with given probabilities."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from scm.errors import ModelError, check_choice
from scm.mechanisms.couplings import COUPLINGS
from scm.node import NOISE_ARGUMENT, Node
from scm.units import BLOCK


class Categorical(Node):
    """One of `states`. `probabilities` is a dict by state, a list, or a function of parents that gives a row a unit.

    The `coupling` is "inverse_cdf", "gumbel_max" or "fresh". No experiment can tell them apart, and counterfactuals
    depend on which it is.

    >>> Categorical({"mild": 0.7, "severe": 0.3}, coupling="gumbel_max")
    Categorical(parents=[], states=['mild', 'severe'], coupling='gumbel_max')
    """

    states: tuple[Any, ...]
    coupling: str

    def __init__(
        self,
        probabilities: Mapping[Any, float] | ArrayLike | Callable[..., Any],
        states: Iterable[object] | None = None,
        *,
        parents: Sequence[str] | None = None,
        coupling: str = "inverse_cdf",
        latent: bool = False,
    ) -> None:
        check_choice("coupling", coupling, COUPLINGS)
        given: Any = probabilities
        if isinstance(given, Mapping):
            states = list(given if states is None else states)
            given = by_state(given, states)
        if states is None:
            if callable(given):
                raise ModelError("A function of parents does not say what its columns stand for: pass states=[...].")
            states = range(np.size(given))
        if callable(given):
            super().__init__(given, parents=parents, latent=latent, states=states)
        elif parents:
            raise ModelError("Fixed probabilities take no parents: pass a function of them, or use Table.")
        else:
            super().__init__(np.array(given).view, parents=(), latent=latent, states=states)
            self._rows(f"This {type(self).__name__}", np.array(given), None)
        vars(self).update(coupling=coupling, noise=COUPLINGS[coupling].noise(len(self.states)))

    def __repr__(self) -> str:
        about = f"parents={list(self.parents)}, states={list(self.states)}, coupling={self.coupling!r}"
        return f"{type(self).__name__}({about})"

    def check(self, name: str) -> None:
        if NOISE_ARGUMENT in self._by_position + self._by_keyword:
            raise ModelError(f"Node {name!r} draws its own noise: its probabilities cannot take `u`.")

    def with_coupling(self, coupling: str) -> Self:
        """The same probabilities under another coupling."""
        check_choice("coupling", coupling, COUPLINGS)
        return self._changed(coupling=coupling, noise=COUPLINGS[coupling].noise(len(self.states)))

    def chances(self, name: str, inputs: dict[str, np.ndarray], n: int) -> np.ndarray:
        """The probabilities of `n` units with these parents: a row a unit, a column a state."""
        return np.broadcast_to(self._rows(f"Node {name!r}", self._apply(name, inputs), n), (n, len(self.states)))

    def _rows(self, what: str, given: np.ndarray, n: int | None) -> np.ndarray:
        count = len(self.states)
        if given.shape not in ((count,), (n, count)):
            raise ModelError(
                f"{what} has {count} states but probabilities of shape {given.shape}. It needs one a state; from a "
                "function, a row a unit, as np.column_stack gives."
            )
        return normalised(what, given)

    def _call(self, name: str, inputs: dict[str, np.ndarray]) -> np.ndarray:
        u, parents = inputs[NOISE_ARGUMENT], {parent: inputs[parent] for parent in self.parents}
        return np.array(self.states)[COUPLINGS[self.coupling].choose(self.chances(name, parents, len(u)), u, parents)]


class Bernoulli(Categorical):
    """True with `probability`, a number or a function of parents. Under "inverse_cdf" it is `u < probability`."""

    def __init__(
        self,
        probability: float | Callable[..., Any],
        *,
        parents: Sequence[str] | None = None,
        coupling: str = "inverse_cdf",
        latent: bool = False,
    ) -> None:
        super().__init__(probability, (True, False), parents=parents, coupling=coupling, latent=latent)

    def _rows(self, what: str, given: np.ndarray, n: int | None) -> np.ndarray:
        true = _probability(what, given, n)
        return np.stack([true, 1 - true], axis=-1)

    def _call(self, name: str, inputs: dict[str, np.ndarray]) -> np.ndarray:
        if self.coupling != "inverse_cdf":
            return super()._call(name, inputs)
        values = np.empty(len(inputs[NOISE_ARGUMENT]), bool)
        for start in range(0, len(values), BLOCK):  # A block's probabilities stay in the cache while they are checked.
            part = {key: array[start : start + BLOCK] for key, array in inputs.items()}
            u = part[NOISE_ARGUMENT]
            chance = _probability(f"Node {name!r}", self._apply(name, part), len(u))
            np.less(u, chance, out=values[start : start + BLOCK])
        return values


def by_state(probabilities: Mapping[Any, float], states: list[Any]) -> list[float]:
    """Probabilities in the order of `states`; one that is left out is 0."""
    for state in probabilities:
        check_choice("state", state, states)
    return [probabilities.get(state, 0.0) for state in states]


def normalised(what: str, given: np.ndarray) -> np.ndarray:
    """Rows of probabilities that sum to 1 but for rounding, made to sum to 1."""
    rows = _shares(what, given)
    totals = np.asarray(rows @ np.ones(rows.shape[-1]))
    wrong = np.abs(totals - 1) > 1e-5
    if wrong.any():
        raise ModelError(f"{what} has probabilities that sum to {totals[wrong].ravel()[0]:.6g}. They must sum to 1.")
    return rows / totals[..., None]


def _probability(what: str, given: np.ndarray, n: int | None) -> np.ndarray:
    if given.shape not in ((), (n,)):
        raise ModelError(f"{what} needs one probability a unit, not shape {given.shape}. For more, use Categorical.")
    return _shares(what, given)


def _shares(what: str, given: np.ndarray) -> np.ndarray:
    if given.dtype.kind not in "biuf":
        raise ModelError(f"{what} has probabilities that are not numbers: {given.ravel()[:4].tolist()}.")
    shares = given.astype(float, copy=False)
    low, high = shares.min(), shares.max()
    if not -1e-12 <= low <= high <= 1 + 1e-12:
        raise ModelError(f"{what} has the probability {high if low >= 0 else low:.6g}. It must be from 0 to 1.")
    return shares if low >= 0 and high <= 1 else np.clip(shares, 0, 1)
