"""Nodes that take one of a few states, with given probabilities."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from scm.coupling_names import NAMED, canonical, correlation_of
from scm.errors import ModelError, check_choice
from scm.mechanisms.couplings import COUPLINGS, rule_of
from scm.mechanisms.hashing import as_positions
from scm.node import Mechanism, Node, Values
from scm.noise import Noise
from scm.states import State, as_states, by_label, encode, is_text
from scm.units import BLOCK

_CELLS_AT_ONCE = 16 * BLOCK
_CELLS_UNTRIED = 128 * BLOCK
_BITS_OF_ONE = np.float64(1).view(np.uint64)


class Categorical(Node):
    """A node that takes one of a few states, with given probabilities.

    Args:
        probabilities: A dict by state, a list in the order of `states`, or a function of parents that returns such a
            row for each unit. Each row sums to 1.
        states: The values that it can take. Their order matters under every coupling but "gumbel_max" and "fresh". None
            means the keys of a dict, or the positions of a list. A function needs them.
        parents: The nodes that the function gets, by position. None means that its arguments name them.
        coupling: How a unit's noise carries over between worlds: "inverse_cdf" (also called "monotone"), "gumbel_max",
            "fresh" (also called "independent"), "opposed", or a correlation from -1 to 1. No experiment can tell these
            apart, and counterfactuals depend on which it is. See `SCM.with_coupling`.
        latent: Whether nobody could record the node. `World.observed()` then leaves it out.

    Example:
        >>> from scm import SCM, Categorical
        >>> model = SCM(stage=Categorical({"mild": 0.7, "moderate": 0.2, "severe": 0.1}))
        >>> round(model.counterfactual("stage").probability({"moderate", "severe"}), 2)
        0.3
    """

    states: tuple[State, ...]
    noise: Noise
    coupling: str | float
    _parent_states: Mapping[str, tuple[State, ...]] | None = None
    _generation: int = 0
    """How many mechanisms the node had before this one."""

    couplings: tuple[str, ...] = NAMED
    _hands_noise_on = False

    def __init__(
        self,
        probabilities: Mapping[State, float] | ArrayLike | Mechanism,
        states: Iterable[object] | None = None,
        *,
        parents: Sequence[str] | None = None,
        coupling: str | float = "inverse_cdf",
        latent: bool = False,
    ) -> None:
        coupling = canonical(coupling)
        if callable(probabilities):
            if states is None:
                raise ModelError("A function of parents does not say what its columns stand for: pass `states`.")
            listed = as_states(states)
            mechanism = probabilities
        elif parents:
            raise ModelError("Fixed probabilities take no parents: pass a function of them, or use Table.")
        else:
            listed = as_states(states_of(probabilities) if states is None else states)
            mechanism = by_state(probabilities, listed).view
            parents = ()
        noise = rule_of(coupling).noise(len(listed))
        super().__init__(mechanism, noise, parents=parents, latent=latent, states=listed)
        self._couple(coupling)
        if not callable(probabilities):
            self._rows(f"This {type(self).__name__}", np.asarray(mechanism()), None)

    def __repr__(self) -> str:
        about = f"parents={list(self.parents)}, states={list(self.states)}, coupling={self.coupling!r}"
        return f"{type(self).__name__}({about})"

    def check(self, name: str) -> None:
        if self._takes_noise():
            raise ModelError(f"Node {name!r} draws its own noise: its probabilities cannot take `u`.")

    def with_coupling(self, coupling: str | float) -> Self:
        """The same probabilities under another coupling."""
        coupling = canonical(coupling)
        changed = self._copy_without("coupling", "correlation", "noise", "_anchor")
        changed._couple(coupling)
        changed.noise = rule_of(coupling).noise(len(self.states))
        return changed

    def _couple(self, coupling: str | float) -> None:
        self.coupling = coupling
        if coupling not in COUPLINGS:
            self.correlation = correlation_of(coupling)

    def chances(self, name: str, inputs: Values, n: int) -> np.ndarray:
        """The probabilities of `n` units with these parents: one row per unit and one column per state."""
        rows = self._rows(f"Node {name!r}", self._apply(name, inputs), n)
        return np.broadcast_to(rows, (n, len(self.states)))

    def _among(self, name: str, nodes: Mapping[str, Node]) -> Self:
        """The fresh coupling learns its parents' states, so that what they are called changes no draw."""
        if self.coupling != "fresh" or self._parent_states is not None:
            return self
        declared = {parent: nodes[parent].states or () for parent in self.parents}
        named = {parent: states for parent, states in declared.items() if is_text(np.array(states))}
        if not named:
            return self
        placed = self._copy_without("_parent_states")
        placed._parent_states = named
        return placed

    def _replacing(self, old: Node) -> Self:
        """The node as the successor of `old`, whose draws it does not share under the fresh coupling."""
        changed = self._copy_without("_generation")
        changed._generation = 1 + (old._generation if isinstance(old, Categorical) else 0)
        return changed

    def _keys(self, parents: Values, chances: np.ndarray) -> Values:
        """What the fresh coupling draws anew for: the parents' values, and the mechanism if it replaced another.

        Two replacements of one node are told apart by their probabilities, without the digits that rounding moves.
        """
        named = self._parent_states or {}
        keys = {**parents, **{parent: as_positions(parents[parent], states) for parent, states in named.items()}}
        if self._generation and (self.coupling == "fresh" or self.correlation is not None):
            keys["\0mechanism"] = chances.round(9) + 2 * self._generation
        return keys

    @cached_property
    def _mark(self) -> str:
        """All finite nodes have one, since `_setting` tells them apart by their probabilities."""
        return ""

    def _setting(self, name: str, parents: Values, n: int) -> Values:
        return self._keys(parents, self.chances(name, parents, n)) if self._generation else parents

    def _block_size(self, name: str, inputs: Values, usual: int) -> int:
        """How many units the mechanism gets at once: all of them if it may read the others."""
        n = len(inputs[self.noise_key])
        if n <= usual or self.is_unitwise():
            return usual
        if n * len(self.states) <= _CELLS_UNTRIED:
            return n
        first = {key: values[:usual] for key, values in inputs.items()}
        return n if self.reads_others(name, first, n) else usual

    def _over(self, name: str, states: Sequence[State]) -> Categorical:
        """The same distribution over `states`, which hold its own in any order."""
        moved = _Moved(name, self, encode(name, np.array(self.states), states), len(states))
        node = Categorical(moved, states, parents=self.parents, coupling=self.coupling, latent=self.latent)
        node._trial = self._trial
        node.assumes = self.assumes
        return node

    def _as_array(self, returned: object) -> np.ndarray:
        """Probabilities in a data frame whose columns are the states are matched by name."""
        if hasattr(returned, "columns"):
            import narwhals as nw

            frame = nw.from_native(returned, eager_only=True)  # type: ignore[call-overload]
            columns = {str(column): place for place, column in enumerate(frame.columns)}
            if columns.keys() == set(map(str, self.states)):
                return np.asarray(frame.to_numpy()[:, [columns[str(state)] for state in self.states]])
            if columns.keys() & {state for state in self.states if isinstance(state, str)}:
                raise ModelError(f"its columns {list(columns)} are not the states {list(self.states)}")
        return np.asarray(returned)

    def _rows(self, what: str, given: np.ndarray, n: int | None) -> np.ndarray:
        count = len(self.states)
        if given.shape not in ((count,), (n, count)):
            raise ModelError(
                f"{what} has {count} states but probabilities of shape {given.shape}. It needs one per state; from a "
                "function, one row per unit, as np.column_stack gives."
            )
        return normalised(what, given)

    def _call(self, name: str, inputs: Values) -> np.ndarray:
        u = inputs[self.noise_key]
        states = np.array(self.states)
        if not self.parents and self.coupling == "inverse_cdf":
            edges = self.chances(name, {}, 1)[0].cumsum()
            inside = np.minimum(u, np.nextafter(edges[-1], 0))
            return np.asarray(states.take(np.searchsorted(edges, inside, "right")))
        values = np.empty(len(u), states.dtype)
        size = self._block_size(name, inputs, max(_CELLS_AT_ONCE // len(states), 1))
        for start in range(0, len(u), size):
            block = slice(start, start + size)
            parents = {parent: inputs[parent][block] for parent in self.parents}
            chances = self.chances(name, parents, len(u[block]))
            values[block] = states[rule_of(self.coupling).choose(chances, u[block], self._keys(parents, chances))]
        return values


class Bernoulli(Categorical):
    """A node that is True or False. Under the default coupling it is `u < probability`, for a uniform `u`.

    Args:
        probability: The chance of True: a number, or a function of parents that returns one for each unit.
        parents: The nodes that the function gets, by position. None means that its arguments name them.
        coupling: How a unit's noise carries over between worlds: "inverse_cdf" (also called "monotone"), "gumbel_max",
            "fresh" (also called "independent"), "opposed", or a correlation from -1 to 1. No experiment can tell these
            apart, and counterfactuals depend on which it is. See `SCM.with_coupling`.
        latent: Whether nobody could record the node. `World.observed()` then leaves it out.

    Example:
        >>> from scm import SCM, Bernoulli
        >>> model = SCM(treated=Bernoulli(0.5), alive=Bernoulli(lambda treated: 0.5 + 0.2 * treated))
        >>> round(model.counterfactual("alive", {"treated": True}).probability(True), 2)
        0.7
    """

    def __init__(
        self,
        probability: float | Mechanism,
        *,
        parents: Sequence[str] | None = None,
        coupling: str | float = "inverse_cdf",
        latent: bool = False,
    ) -> None:
        super().__init__(probability, (True, False), parents=parents, coupling=coupling, latent=latent)

    def _rows(self, what: str, given: np.ndarray, n: int | None) -> np.ndarray:
        true = _probability(what, given, n)
        return np.stack([true, 1 - true], axis=-1)

    def _call(self, name: str, inputs: Values) -> np.ndarray:
        if self.coupling in ("gumbel_max", "fresh"):
            return super()._call(name, inputs)
        values = np.empty(len(inputs[self.noise_key]), bool)
        size = self._block_size(name, inputs, BLOCK)
        for start in range(0, len(values), size):  # A block's probabilities stay in the cache while they are checked.
            part = {key: array[start : start + size] for key, array in inputs.items()}
            u = part[self.noise_key]
            chance = _probability(f"Node {name!r}", self._apply(name, part), len(u))
            np.less(u, chance, out=values[start : start + size])
        return values


@dataclass(frozen=True)
class _Moved:
    """A node's probabilities, each moved to the column that `places` gives."""

    name: str
    node: Categorical
    places: np.ndarray
    width: int

    def __call__(self, *values: np.ndarray) -> np.ndarray:
        n = len(values[0]) if values else 1
        moved = np.zeros((n, self.width))
        moved[:, self.places] = self.node.chances(self.name, dict(zip(self.node.parents, values, strict=True)), n)
        return moved if values else moved[0]


def states_of(probabilities: object) -> list[State]:
    """The labels of a dict or a Series, and else the positions."""
    labelled = by_label("A row of probabilities", probabilities)
    if labelled is None:
        return list(range(np.asarray(probabilities).size))
    return list(labelled)


def by_state(probabilities: object, states: Sequence[State]) -> np.ndarray:
    """Probabilities in the order of `states`. A dict or a Series is matched by name, and a state left out has 0."""
    labelled = by_label("A row of probabilities", probabilities)
    if labelled is None:
        return np.array(probabilities)
    only_numbered = not isinstance(probabilities, Mapping) and list(labelled) == list(range(len(states)))
    if only_numbered and not labelled.keys() & set(states):
        return np.array(probabilities)
    for state in labelled:
        check_choice("state", state, states)
    return np.array([labelled.get(state, 0.0) for state in states])


def normalised(what: str, given: np.ndarray) -> np.ndarray:
    """Rows of probabilities that sum to 1 but for rounding, made to sum to 1."""
    rows = _shares(what, given)
    totals = np.asarray(rows @ np.ones(rows.shape[-1]))
    wrong = np.abs(totals - 1) > 1e-5
    if wrong.any():
        raise ModelError(f"{what} has probabilities that sum to {totals[wrong].ravel()[0]:.6g}. They must sum to 1.")
    return np.asarray(rows / totals[..., None])


def _probability(what: str, given: np.ndarray, n: int | None) -> np.ndarray:
    if given.shape not in ((), (n,)):
        raise ModelError(f"{what} needs one probability per unit, not shape {given.shape}. For more, use Categorical.")
    return _shares(what, given)


def _shares(what: str, given: np.ndarray) -> np.ndarray:
    if given.dtype.kind not in "biuf":
        raise ModelError(f"{what} has probabilities that are not numbers: {given.ravel()[:4].tolist()}.")
    shares = given.astype(float, copy=False)
    if shares.view(np.uint64).max() <= _BITS_OF_ONE:  # One pass, since negative numbers and NaN have larger bits.
        return shares
    low = shares.min()
    high = shares.max()
    if not -1e-12 <= low <= high <= 1 + 1e-12:
        wrong = high if low >= 0 else low
        raise ModelError(f"{what} has the probability {wrong:.6g}. It must be from 0 to 1.")
    return np.asarray(np.clip(shares, 0, 1))
