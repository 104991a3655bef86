"""A node given by its conditional probability table."""

from __future__ import annotations

import graphlib
import itertools
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from scm.errors import ModelError
from scm.mechanisms.categorical import Categorical, by_state, normalised, states_of
from scm.node import Values, listed_names
from scm.states import State, as_states, by_label, encode


class Table(Categorical):
    """A node that is given by its conditional probability table.

    Args:
        rows: A row for each state of the parent, or for each tuple of states if there are several parents. A row is a
            dict by state, a list in the order of `states`, or one number, which is the probability of True.
        states: The values that the node can take, in order. None takes them from the rows.
        parents: The nodes whose states choose the row, in the order of the tuples.
        coupling: How a unit's noise carries over between worlds: "inverse_cdf" (also called "monotone"), "gumbel_max",
            "fresh" (also called "independent"), "opposed", or a correlation from -1 to 1. No experiment can tell these
            apart, and counterfactuals depend on which it is. See `SCM.with_coupling`.
        latent: Whether nobody could record the node. `World.observed()` then leaves it out.

    Example:
        >>> from scm import SCM, Table
        >>> model = SCM(arm="placebo", well=Table({"placebo": 0.3, "drug": 0.6}, parents=["arm"]))
        >>> round(model.counterfactual("well", {"arm": "drug"}).probability(True), 2)
        0.6
    """

    _lookup: _Lookup
    _trial = "none"

    def __init__(
        self,
        rows: Mapping[State, object],
        states: Iterable[object] | None = None,
        *,
        parents: Sequence[str],
        coupling: str | float = "inverse_cdf",
        latent: bool = False,
    ) -> None:
        names = listed_names(parents)
        given = by_label("The Table", rows)
        if not given or not names:
            raise ModelError("A Table needs parents, and a dict from their states to rows. For none, use Categorical.")
        keyed = {_as_tuple(key): row for key, row in given.items()}
        for key in keyed:
            if len(key) != len(names):
                raise ModelError(f"The row {key!r} must name one state for each of the parents {names}.")
        levels = [as_states(list(dict.fromkeys(column))) for column in zip(*keyed, strict=True)]
        listed = as_states(_states_of(list(keyed.values())) if states is None else states)
        table = []
        for key in itertools.product(*levels):
            if key not in keyed:
                raise ModelError(f"The Table has no row for {dict(zip(names, key, strict=True))}: add one.")
            table.append(_row(f"The row {key!r}", keyed[key], listed))
        lookup = _Lookup(names, levels, np.array(table))
        super().__init__(lookup, listed, parents=names, coupling=coupling, latent=latent)
        self._lookup = lookup

    def chances(self, name: str, inputs: Values, n: int) -> np.ndarray:
        try:
            return self._lookup(*(inputs[parent] for parent in self._lookup.parents))
        except ModelError as error:
            raise ModelError(f"The table of node {name!r} has no row for its parents. {error}") from None


class _Lookup:
    def __init__(self, parents: list[str], levels: list[tuple[object, ...]], table: np.ndarray) -> None:
        self.parents = parents
        self.levels = levels
        self.table = table

    def __call__(self, *values: np.ndarray) -> np.ndarray:
        row: np.ndarray | int = 0
        for parent, states, column in zip(self.parents, self.levels, values, strict=True):
            if column.ndim != 1:
                raise ModelError(f"The parent {parent!r} must have one value per unit, not shape {column.shape}.")
            row = row * len(states) + encode(parent, column, states)
        return np.asarray(self.table.take(row, axis=0))


def _as_tuple(key: State) -> tuple[State, ...]:
    return key if isinstance(key, tuple) else (key,)


def _states_of(rows: list[object]) -> list[State]:
    """The states in the order in which the rows list them, whatever the order of the rows themselves."""
    labelled = [each for row in rows if (each := by_label("A row of probabilities", row)) is not None]
    if not labelled:
        return [True, False] if np.asarray(rows[0]).ndim == 0 else states_of(rows[0])
    labelled.sort(key=lambda row: (-len(row), repr(list(row.values())), repr(list(row))))
    sorter: graphlib.TopologicalSorter[State] = graphlib.TopologicalSorter()
    for row in labelled:
        listed = list(row)
        for place, state in enumerate(listed):
            sorter.add(state, *listed[max(place - 1, 0) : place])
    try:
        return list(sorter.static_order())
    except graphlib.CycleError:  # The rows disagree about the order.
        return list(dict.fromkeys(state for row in labelled for state in row))


def _row(what: str, row: object, states: Sequence[State]) -> np.ndarray:
    if isinstance(row, int | float | np.number) and set(states) == {True, False}:
        row = {True: row, False: 1 - row}
    chances = by_state(row, states)
    if chances.shape != (len(states),):
        raise ModelError(f"{what} must give one probability for each of the states {list(states)}, not {row!r}.")
    return normalised(what, chances)
