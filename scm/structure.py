"""The nodes of a model and how they depend on each other: all that a query needs to know of an SCM."""

from __future__ import annotations

import graphlib
from collections.abc import Iterable, Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import TYPE_CHECKING, Self, TypeAlias

from scm.arguments import NOISE_ARGUMENT
from scm.coupling_names import canonical, in_words
from scm.errors import ModelError, check_count, did_you_mean
from scm.interventions import replacement
from scm.nesting import Elsewhere, Under, check_nesting
from scm.node import Anchor, Assignments, Node, as_node
from scm.shifts import offers, recoupled, steps_of
from scm.units import Units
from scm.write_once import WriteOnce

if TYPE_CHECKING:
    import networkx as nx

Action: TypeAlias = Mapping[str, object]
"""An intervention: for each node that it sets, a value, a policy, a new node or an `Under`."""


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
        self._nodes = {name: node._among(name, made)._anchored(Anchor(self, name)) for name, node in made.items()}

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
        """One node of the model.

        Args:
            name: The node's name. An unknown one raises a `ModelError` that offers the nearest.

        Returns:
            The node. What was given as a function, a distribution or a constant has become a `Node`.
        """
        return _known(self, name)

    def do(self, interventions: Action | None = None, /, **named: object) -> Self:
        """A new model in which some nodes are replaced.

        A policy that reads its own node gets the value that the node would naturally have taken, as in `do(dose=lambda
        dose: dose + 1)`. A new node keeps each unit's noise if that is of the old family and shape. Other noise is
        independent.

        Args:
            interventions: For each node to replace: a constant, a policy (a function of nodes), a new `Node`, or an
                `Under`, which is the value that the node would have had in another world.
            **named: More of the same, as keywords.

        Returns:
            The new model. This one stays as it was.
        """
        if isinstance(interventions, Under):
            raise ModelError("An Under is the value of one node, as in do({'M': Under({'T': False})}).")
        changes = {**(interventions or {}), **named}
        check_nesting(changes)
        return self._intervened(changes, {})

    def with_coupling(self, coupling: str | float) -> Self:
        """The model with another way for each unit's noise to carry over between worlds. No experiment can tell.

        Args:
            coupling: What a unit does at a node whose parents or mechanism change. With "inverse_cdf" it keeps its
                rank, with "fresh" it is drawn anew, and with "opposed" its rank is reversed. A number from -1 to 1 is
                the correlation of its normal scores. "gumbel_max" is for finite nodes, and leaves the others their
                ranks. "opposed" and negative numbers pair two worlds only.

        Returns:
            A new model, in which every node that offers this coupling has it.
        """
        coupling = canonical(coupling)
        refuse_nested(self, "Choose the coupling first, and intervene afterwards.")
        if not any(offers(node, coupling) for node in self._nodes.values()):
            raise ModelError(
                f"There is no coupling to change: no node offers {in_words(coupling)}. Bernoulli, Categorical and "
                "Table nodes offer them all, and other nodes whose noise has ranks offer all but gumbel_max."
            )
        return self._with_nodes({name: recoupled(node, coupling) for name, node in self._nodes.items()})

    def draw(self, n: int, seed: int = 0, *, start: int = 0, threads: int | None = None) -> Units:
        """Draw the noise of some units, which `run` turns into a world.

        Args:
            n: How many units to draw.
            seed: Fixes the endless population that they come from.
            start: How many units to skip, so that chunks add up to exactly the one large draw. A mechanism that reads
                other units cannot be run on such a chunk.
            threads: The most threads to use, or None for all cores. It changes no draw.

        Returns:
            The units, which can be run through this model and through any intervention on it.
        """
        if threads is not None:
            check_count("threads", threads)
        units = Units(n, seed, start)
        if start:
            units = replace(units, _crowd=min(start + n, 4 * n))
        units.fill([(name, node.noise) for name, node in self._nodes.items() if node.noise is not None], threads)
        return units

    def _intervened(self, changes: Action, inner: dict[Under, Self]) -> Self:
        """`inner` has the world of each `Under` that was met so far."""
        nodes: dict[str, Node] = {}
        for name, new in changes.items():
            old = self.node(name)
            if isinstance(new, Under):
                if new not in inner:
                    inner[new] = self._intervened(new.action, inner)
                nodes[name] = Elsewhere(inner[new], name)
            else:
                nodes[name] = replacement(name, old, new)._anchored(Anchor(self, name))
        return self._with_nodes(nodes)

    def _with_nodes(self, nodes: Mapping[str, Node]) -> Self:
        """With these nodes added, or put in the place of their namesakes."""
        changed = self._copy_without("_nodes", "_order")
        Structure.__init__(changed, {**self._nodes, **nodes})
        return changed


def _known(model: Assignments, name: str) -> Node:
    nodes = model.nodes
    if name not in nodes:
        raise ModelError(f"The model has no node {name!r}. {did_you_mean(name, nodes)}")
    return nodes[name]


def from_elsewhere(model: Assignments) -> dict[str, Elsewhere]:
    """The nodes that take their values from other worlds, before any shift."""
    naturals = {name: steps_of(node)[0] for name, node in model.nodes.items()}
    return {name: node for name, node in naturals.items() if isinstance(node, Elsewhere)}


def refuse_nested(model: Assignments, advice: str) -> None:
    """For a job that needs a model of one world."""
    for name in from_elsewhere(model):
        raise ModelError(f"Node {name!r} takes its value from another world, through Under. {advice}")


def ancestors(model: Assignments, names: Iterable[str]) -> set[str]:
    """`names` and all that they depend on in this world."""
    found = {name for name in names if _known(model, name)}
    for name in reversed(model.order):
        if name in found:
            found.update(model.nodes[name].parents)
    return found


def causal_graph(model: Structure) -> nx.DiGraph[str]:
    """Each node has the attributes `latent` and `noise`."""
    import networkx as nx

    refuse_nested(model, "One graph cannot show that: pass the intervention as `do` to graph() of the model before it.")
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
        if isinstance(value, Under):
            raise ModelError(f"Node {name!r} cannot be an Under, which belongs in an intervention: pass it to do().")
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
