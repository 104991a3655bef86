"""Structural causal models."""

from __future__ import annotations

import graphlib
from collections.abc import Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING

from scm.errors import ModelError, check_count, did_you_mean
from scm.node import NOISE_ARGUMENT, Node, as_node
from scm.units import Units
from scm.worlds import World, simulate

if TYPE_CHECKING:
    import networkx as nx
    from matplotlib.axes import Axes


class SCM:
    """An immutable structural causal model. Each node is a `Node`, a function, a distribution or a constant.

    >>> from scm import Uniform
    >>> model = SCM(treated=True, alive=Node(lambda treated, u: u < 0.5 + 0.2 * treated, noise=Uniform()))
    >>> units = model.draw(100_000, seed=0)
    >>> before, after = model.run(units), model.do(treated=False).run(units)
    >>> print(f"{(before['alive'] & ~after['alive']).mean():.1f}")
    0.2
    """

    _nodes: dict[str, Node]
    _order: tuple[str, ...]

    def __init__(self, nodes: Mapping[str, object] | None = None, /, **named: object) -> None:
        given = {name: as_node(name, value) for name, value in {**(nodes or {}), **named}.items()}
        vars(self).update(_nodes=given, _order=_causal_order(given))

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("An SCM cannot be changed: do() returns a new one.")

    def __repr__(self) -> str:
        parts = (f"{name} <- {', '.join(node.parents)}" if node.parents else name for name, node in self._nodes.items())
        return f"SCM({'; '.join(parts)})"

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

    def do(self, interventions: Mapping[str, object] | None = None, /, **named: object) -> SCM:
        """A new model with nodes replaced by constants, by policies that read other nodes, or by new nodes.

        A new node keeps each unit's noise if that is of the old family and shape; other noise is independent.
        """
        changes = {**(interventions or {}), **named}
        for name in changes:
            self.node(name)
        return SCM({**self._nodes, **changes})

    def draw(self, n: int, seed: int = 0, *, start: int = 0, threads: int | None = None) -> Units:
        """The exogenous noise of `n` units, on all cores unless `threads` says otherwise.

        `start` skips that many units, so that chunks add up to exactly the one large draw.
        """
        if threads is not None:
            check_count("threads", threads)
        units = Units(n, seed, start)
        units.fill([(name, node.noise) for name, node in self._nodes.items() if node.noise is not None], threads)
        return units

    def run(self, units: Units) -> World:
        """What happens to these units under this model."""
        if not isinstance(units, Units):
            raise ModelError(
                f"run() takes the units that draw() returns, not {units!r}: run(model.draw(1000, seed=0))."
            )
        return simulate(self, units)

    def graph(self) -> nx.DiGraph:
        """The causal graph. Each node has the attributes `latent` and `noise`."""
        import networkx as nx

        graph = nx.DiGraph()
        graph.add_nodes_from((name, {"latent": node.latent, "noise": node.noise}) for name, node in self._nodes.items())
        graph.add_edges_from((parent, name) for name, node in self._nodes.items() for parent in node.parents)
        return graph

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the graph from left to right: latent nodes dashed, nodes with noise of their own shaded."""
        from scm.drawing import draw_graph

        return draw_graph(self.graph(), ax)


def _causal_order(nodes: dict[str, Node]) -> tuple[str, ...]:
    if not nodes:
        raise ModelError("A model needs at least one node.")
    for name, node in nodes.items():
        if name == NOISE_ARGUMENT or not isinstance(name, str):
            raise ModelError(f"A node cannot be named {name!r}: names are text, and `u` stands for a node's noise.")
        for parent in node.parents:
            if parent not in nodes:
                raise ModelError(f"Node {name!r} has the unknown parent {parent!r}. {did_you_mean(parent, nodes)}")
    try:
        return tuple(graphlib.TopologicalSorter({name: node.parents for name, node in nodes.items()}).static_order())
    except graphlib.CycleError as error:
        raise ModelError(f"The model has a cycle: {' -> '.join(map(repr, error.args[1]))}.") from None
