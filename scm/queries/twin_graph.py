"""The twin network, as a graph to draw."""

from __future__ import annotations

from typing import TYPE_CHECKING

from scm.densities import same_stream
from scm.errors import InputError
from scm.nesting import Elsewhere
from scm.node import Constant
from scm.queries.conditions import describe
from scm.queries.domains import intervene
from scm.queries.twin import AFTER, BEFORE, Parallel, Target, Twin
from scm.structure import Action, Structure, causal_graph

if TYPE_CHECKING:
    import networkx as nx


def twin_graph(model: Structure, do: Action) -> nx.DiGraph[str]:
    """See `SCM.graph`."""
    graph = causal_graph(model)
    twin = Twin(model, intervene(model, do))
    worlds = Parallel.of(twin, BEFORE, [AFTER])
    copies = _copies(twin, worlds)
    copied = {name for _, name in copies}
    for name in model.nodes:
        if name in copied:
            graph.nodes[name].update(world="factual", band=0)
        else:
            graph.nodes[name].update(world="both", band=1)

    def shown(which: int, name: str) -> str:
        return copies.get((which, name)) or copies.get(worlds.homes[which][name], name)

    for (which, name), copy in copies.items():
        node = worlds.world(which).nodes[name]
        noise = f"u({name})"
        for taken in {copy, noise} & model.nodes.keys():
            raise InputError(f"The twin network needs the name {taken!r}, which a node has: rename that node.")
        about = {"latent": node.latent, "noise": node.noise, "intervened": node is not model.nodes[name]}
        label = describe(copy, node.value) if isinstance(node, Constant) else copy
        graph.add_node(copy, world="counterfactual", band=1 + len(worlds.worlds) - which, label=label, **about)
        graph.add_edges_from((shown(which, parent), copy) for parent in node.parents)
        if isinstance(node, Elsewhere):
            graph.add_edge(shown(worlds.inner[id(node.world)], node.source), copy)
        if same_stream(model.nodes[name].noise, node.noise):
            graph.add_node(noise, world="noise", band=1, latent=True, noise=node.noise)
            graph.add_edges_from([(noise, name), (noise, copy)])
    return graph


def _copies(twin: Twin, worlds: Parallel) -> dict[Target, str]:
    """A name for each node that the action reaches, and with more stars for those that an `Under` needs."""
    last = len(worlds.worlds) - 1
    reached = [name for name in twin.after.order if name in twin.reached]
    plan = worlds.plan([worlds.homes[last][name] for name in reached], ())
    needed = {**plan.others, last: reached}
    return {(which, name): name + "*" * (1 + last - which) for which, names in needed.items() for name in names}
