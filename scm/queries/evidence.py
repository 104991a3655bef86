"""Evidence: one observation, or the rows of a table that have the same cells filled."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from scm.errors import InputError, listing, quoted
from scm.queries.conditions import Predicate, describe
from scm.queries.domains import domain
from scm.queries.twin import BEFORE
from scm.states import by_label
from scm.structure import Structure


class ImpossibleEvidence(InputError):
    """Evidence that the model cannot produce, or so seldom that sampling met no unit like it.

    Example:
        >>> from scm import SCM, Bernoulli, ImpossibleEvidence
        >>> model = SCM(exposed=Bernoulli(0.5), ill=Bernoulli(lambda exposed: 0.4 * exposed))
        >>> try:
        ...     model.counterfactual("ill", {"exposed": True}, given={"exposed": False, "ill": True})
        ... except ImpossibleEvidence:
        ...     print("Nobody falls ill without exposure.")
        Nobody falls ill without exposure.
    """


class NotApplicable(InputError):
    """A question that this method cannot answer, though another may."""


@dataclass(frozen=True, eq=False)
class Evidence:
    """`values` has an entry for each of `rows` observations. `conditions` hold for all of them."""

    rows: int
    values: dict[str, np.ndarray]
    conditions: dict[str, object] = field(default_factory=dict)
    predicates: dict[str, Predicate] = field(default_factory=dict)
    label: Callable[[int], object] | None = None
    """A row's label in the user's table."""
    world: int = BEFORE
    """The world of the twin that it comes from."""
    further: tuple[Evidence, ...] = ()
    """What is known of the same observation in other worlds."""

    @property
    def parts(self) -> tuple[Evidence, ...]:
        return (replace(self, further=()), *self.further)

    @property
    def names(self) -> list[str]:
        return [*self.values, *self.conditions]

    def take(self, rows: np.ndarray | range) -> Evidence:
        index = slice(rows.start, rows.stop) if isinstance(rows, range) else rows
        taken = replace(self, rows=len(rows), values={name: values[index] for name, values in self.values.items()})
        label = self.label
        if label is None:
            return taken
        return replace(taken, label=lambda row: label(int(rows[row])))

    def with_one(self, name: str, other: Evidence, named: str) -> Evidence:
        """With what the `other` says of the node that it has `named`, as evidence on the node `name`."""
        if named in other.values:
            return replace(self, values={**self.values, name: other.values[named]})
        conditions = {**self.conditions, name: other.conditions[named]}
        return replace(self, conditions=conditions, predicates={**self.predicates, name: other.predicates[named]})

    def batches(self, size: int) -> list[Evidence]:
        return [self.take(range(start, min(start + size, self.rows))) for start in range(0, self.rows, size)]

    def describe(self, row: int = 0) -> str:
        said: dict[str, object] = {**{name: values[row] for name, values in self.values.items()}, **self.conditions}
        words = listing([describe(name, each) for name, each in said.items()])
        words = " with ".join(filter(None, [words, *(part.describe() for part in self.further)]))
        return words if self.label is None else f"{words} (row {self.label(row)!r})"

    def require(self, possible: np.ndarray, culprit: str | None = None, *, tried: int = 0) -> None:
        """Refuse the first row that is not `possible`."""
        if possible.all():
            return
        words = self.describe(int(possible.argmin()))
        if tried:
            where = f" at node {culprit!r}" if culprit else ""
            raise ImpossibleEvidence(
                f"The evidence {words} is impossible or too rare: none of {tried:,} simulated units matched it{where}. "
                "Check it, raise `n`, or write its nodes as Bernoulli, Categorical or Additive, with a likelihood."
            )
        why = f"node {culprit!r} cannot take that value with the rest" if culprit else "it has probability 0"
        raise ImpossibleEvidence(f"The evidence {words} is impossible under the model: {why}. Check it, or drop some.")


def observation(model: Structure, given: object, what: str = "`given`") -> Evidence:
    """One observation, from a dict or a row of a table. None and NaN are values that were not observed."""
    values = {}
    conditions: dict[str, object] = {}
    predicates = {}
    for name, said in _by_node(model, given, what).items():
        known = domain(model, name)
        if callable(said) or isinstance(said, set | frozenset):
            conditions[name] = said
            predicates[name] = known.predicate(said)
        elif not _missing(said):
            values[name] = finite(name, known.conform(np.array([_in_order(name, said)])))
    return Evidence(1, values, conditions, predicates)


def named_nodes(model: Structure, given: object) -> set[str]:
    """The nodes of which one observation says something."""
    return {name for name, said in _by_node(model, given).items() if not _missing(said)}


def _by_node(model: Structure, given: object, what: str = "`given`") -> dict[str, Any]:
    columns = by_label(what, {} if given is None else given)
    if columns is None:
        raise InputError(f"{what} must be a dict such as {{'alive': True}}, not a {type(given).__name__}.")
    return gathered(model, columns, np.array)


def _in_order(name: str, said: object) -> object:
    """A vector that is given as a Series, in the order that its index says."""
    labelled = by_label(f"The evidence on {name!r}", said)
    if labelled is None:
        return said
    places = range(len(labelled))
    for labels in (list(places), [f"{name}[{place}]" for place in places]):
        if labelled.keys() == set(labels):
            return [labelled[label] for label in labels]
    raise InputError(
        f"The evidence on {name!r} has the labels {quoted(labelled, 4)}. Label a vector's values "
        f"0, 1, ... or '{name}[0]', '{name}[1]', ...; for several observations, pass a data frame as `given`."
    )


def gathered(model: Structure, columns: dict[Any, Any], join: Callable[[list[Any]], Any]) -> dict[str, Any]:
    """The columns `x[0]`, `x[1]` and so on, as `World.to_frame` names them, joined into the node `x`."""
    parted = {str(each).partition("[")[0] for each in columns if each not in model.nodes and "[" in str(each)}
    for name in sorted(parted & model.nodes.keys()):
        shape = domain(model, name).shape
        parts = [f"{name}{list(index)}" for index in np.ndindex(shape)]
        absent = [part for part in parts if part not in columns]
        if absent:
            raise InputError(f"Node {name!r} has shape {shape}, so evidence on it needs {absent[0]!r} too.")
        joined = join([columns.pop(part) for part in parts])
        columns[name] = joined.reshape(*joined.shape[:-1], *shape)
    return columns


def finite(name: str, values: np.ndarray) -> np.ndarray:
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        raise InputError(f"The evidence on {name!r} is infinite, or partly missing: give all of a value or none of it.")
    return values


def _missing(value: object) -> bool:
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return True
    array = np.asarray(value)
    return array.dtype.kind == "f" and bool(np.isnan(array).all())
