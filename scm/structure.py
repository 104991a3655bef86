"""The nodes of a model and how they depend on each other: all that a query needs to know of an SCM."""

from __future__ import annotations

import graphlib
from collections.abc import Iterable, Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import TYPE_CHECKING, Self, TypeAlias

from scm.errors import ModelError, check_count, did_you_mean
from scm.interventions import couplings_of, recoupled, replacement
from scm.mechanisms.couplings import canonical_coupling
from scm.node import NOISE_ARGUMENT, Node, as_node
from scm.units import Units
from scm.write_once import WriteOnce

if TYPE_CHECKING:
    import networkx as nx

Action: TypeAlias = Mapping[str, object]
"""An intervention: for each node that it sets, a value, a policy or a new node."""


class Structure(WriteOnce):
    """Named nodes without a cycle. `SCM` adds the methods that run them and ask questions of them."""

    _nodes: dict[str, Node]
    _order: tuple[str, ...]

    _how_to_change = "An SCM cannot be changed: do() returns a new one."

    def __init__(self, nodes: Mapping[str, object] | None = None, /, **named: object) -> None:
        given = {**(nodes or {}), **named}
        _check_names(given)
        made = {name: as_node(name, value) for name, value in given.items()}
        self._order = _causal_order(made)
        self._nodes = {name: node._among(name, made) for name, node in made.items()}

    def __repr__(self) -> str:
        parts = []
        for name, node in self._nodes.items():
            parts.append(f"{name} <- {', '.join(node.parents)}" if node.parents else name)
        return f"{type(self).__name__}({'; '.join(parts)})"

    @property
    def nodes(self) -> Mapping[str, Node]:
        """The nodes by name, in the order they were given."""
        return MappingProxyType(self._nodes)

    @property
    def order(self) -> tuple[str, ...]:
        """The nodes' names, parents before children."""
        return self._order

    def node(self, name: str) -> Node:
        """The node of that name."""
        if name not in self._nodes:
            raise ModelError(f"The model has no node {name!r}. {did_you_mean(name, self._nodes)}")
        return self._nodes[name]

    def do(self, interventions: Action | None = None, /, **named: object) -> Self:
        """A new model with nodes replaced by constants, by policies that read other nodes, or by new nodes.

        A policy that reads its own node gets the value that the node would naturally have taken, as in
        `do(dose=lambda dose: dose + 1)`. A new node keeps each unit's noise if that is of the old family and shape;
        other noise is independent.
        """
        changes = {**(interventions or {}), **named}
        return self._with_nodes({name: replacement(name, self.node(name), new) for name, new in changes.items()})

    def with_coupling(self, coupling: str) -> Self:
        """The model with every node that offers this coupling under it, as Bernoulli, Categorical and Table do."""
        coupling = canonical_coupling(coupling)
        finite = [name for name, node in self._nodes.items() if coupling in couplings_of(node)]
        if not finite:
            raise ModelError(
                f"There is no coupling to change: no node offers the {coupling} coupling. Bernoulli, Categorical and "
                "Table nodes offer inverse_cdf, gumbel_max and fresh."
            )
        return self._with_nodes({name: recoupled(self._nodes[name], coupling) for name in finite})

    def draw(self, n: int, seed: int = 0, *, start: int = 0, threads: int | None = None) -> Units:
        """The exogenous noise of `n` units, on all cores unless `threads` says otherwise.

        `start` skips that many units, so that chunks add up to exactly the one large draw. A mechanism that reads other
        units cannot be run on such a chunk.
        """
        if threads is not None:
            check_count("threads", threads)
        units = Units(n, seed, start)
        if start:
            units = replace(units, _crowd=min(start + n, 4 * n))
        units.fill([(name, node.noise) for name, node in self._nodes.items() if node.noise is not None], threads)
        return units

    def _with_nodes(self, nodes: Mapping[str, Node]) -> Self:
        """With these nodes added, or put in the place of their namesakes."""
        changed = self._copy_without("_nodes", "_order")
        Structure.__init__(changed, {**self._nodes, **nodes})
        return changed


def ancestors(model: Structure, names: Iterable[str]) -> set[str]:
    """`names` and all that they depend on."""
    found = {name for name in names if model.node(name)}
    for name in reversed(model.order):
        if name in found:
            found.update(model.nodes[name].parents)
    return found


def causal_graph(model: Structure) -> nx.DiGraph[str]:
    """Each node has the attributes `latent` and `noise`."""
    import networkx as nx

    graph: nx.DiGraph[str] = nx.DiGraph()
    for name, node in model.nodes.items():
        graph.add_node(name, latent=node.latent, noise=node.noise)
    graph.add_edges_from((parent, name) for name, node in model.nodes.items() for parent in node.parents)
    return graph


def _check_names(given: Mapping[str, object]) -> None:
    if not given:
        raise ModelError("A model needs at least one node.")
    for name, value in given.items():
        if not isinstance(name, str):
            raise ModelError(f"A node cannot be named {name!r}: names are text.")
        if name == NOISE_ARGUMENT and not isinstance(value, Node):
            raise ModelError(
                "A plain value or function cannot be named 'u', since a mechanism's argument `u` is its own noise. "
                'Rename it, or write it as a Node and have its children list it in parents=["u"].'
            )


def _causal_order(nodes: dict[str, Node]) -> tuple[str, ...]:
    for name, node in nodes.items():
        for parent in node.parents:
            if parent not in nodes:
                raise ModelError(f"Node {name!r} has the unknown parent {parent!r}. {did_you_mean(parent, nodes)}")
    try:
        return tuple(graphlib.TopologicalSorter({name: node.parents for name, node in nodes.items()}).static_order())
    except graphlib.CycleError as error:
        raise ModelError(f"The model has a cycle: {' -> '.join(map(repr, error.args[1]))}.") from None
