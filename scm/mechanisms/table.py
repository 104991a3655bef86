"""A node given by its conditional probability table."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from scm.errors import ModelError
from scm.mechanisms.categorical import Categorical, by_state, normalised
from scm.states import as_states, encode


class Table(Categorical):
    """A row of probabilities for each state of the `parents`, keyed by a tuple if they are several.

    A row is a dict by state, a list in the order of `states`, or one number: the probability of True.

    >>> Table({"placebo": 0.3, "drug": 0.6}, parents=["arm"])
    Table(parents=['arm'], states=[True, False], coupling='inverse_cdf')
    """

    _lookup: _Lookup

    def __init__(
        self,
        rows: Mapping[Any, Any],
        states: Iterable[object] | None = None,
        *,
        parents: Sequence[str],
        coupling: str = "inverse_cdf",
        latent: bool = False,
    ) -> None:
        names = [parents] if isinstance(parents, str) else list(parents)
        if not isinstance(rows, Mapping) or not rows or not names:
            raise ModelError("A Table needs parents, and a dict from their states to rows. For none, use Categorical.")
        keyed = {key if isinstance(key, tuple) else (key,): row for key, row in rows.items()}
        for key in keyed:
            if len(key) != len(names):
                raise ModelError(f"The row {key!r} must name one state for each of the parents {names}.")
        levels = [as_states(list(dict.fromkeys(column))) for column in zip(*keyed, strict=True)]
        listed = list(_states_of(list(keyed.values())) if states is None else as_states(states))
        table = []
        for key in itertools.product(*levels):
            if key not in keyed:
                raise ModelError(f"The Table has no row for {dict(zip(names, key, strict=True))}: add one.")
            table.append(_row(f"The row {key!r}", keyed[key], listed))
        lookup = _Lookup(names, levels, np.array(table))
        super().__init__(lookup, listed, parents=names, coupling=coupling, latent=latent)
        vars(self)["_lookup"] = lookup

    def chances(self, name: str, inputs: dict[str, np.ndarray], n: int) -> np.ndarray:
        try:
            return self._lookup(*(inputs[parent] for parent in self._lookup.parents))
        except ModelError as error:
            raise ModelError(f"The table of node {name!r} has no row for its parents. {error}") from None


class _Lookup:
    def __init__(self, parents: list[str], levels: list[tuple[object, ...]], table: np.ndarray) -> None:
        self.parents, self.levels, self.table = parents, levels, table

    def __call__(self, *values: np.ndarray) -> np.ndarray:
        row: Any = 0
        for parent, states, column in zip(self.parents, self.levels, values, strict=True):
            if column.ndim != 1:
                raise ModelError(f"The parent {parent!r} must have one value a unit, not shape {column.shape}.")
            row = row * len(states) + encode(parent, column, states)
        return self.table.take(row, axis=0)


def _states_of(rows: list[Any]) -> Iterable[object]:
    if isinstance(rows[0], Mapping):
        return dict.fromkeys(state for row in rows if isinstance(row, Mapping) for state in row)
    return (True, False) if np.ndim(rows[0]) == 0 else range(len(rows[0]))


def _row(what: str, row: Any, states: list[Any]) -> np.ndarray:
    if isinstance(row, int | float | np.number) and set(states) == {True, False}:
        row = {True: row, False: 1 - row}
    chances = np.array(by_state(row, states) if isinstance(row, Mapping) else row)
    if chances.shape != (len(states),):
        raise ModelError(f"{what} must give one probability for each of the states {states}, not {row!r}.")
    return normalised(what, chances)
