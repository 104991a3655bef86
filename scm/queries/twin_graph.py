"""The twin network as a graph."""

from __future__ import annotations

from typing import TYPE_CHECKING

from scm.densities import same_stream
from scm.errors import InputError
from scm.node import Constant
from scm.queries.conditions import describe
from scm.queries.domains import intervene
from scm.queries.twin import Twin
from scm.structure import Action, Structure, causal_graph

if TYPE_CHECKING:
    import networkx as nx


def twin_graph(model: Structure, do: Action) -> nx.DiGraph[str]:
    """See `SCM.graph`."""
    twin = Twin(model, intervene(model, do))
    graph = causal_graph(model)
    copies = {name: f"{name}*" for name in twin.after.order if name in twin.reached}
    for name in model.nodes:
        if name in copies:
            graph.nodes[name].update(world="factual", band=0)
        else:
            graph.nodes[name].update(world="both", band=1)
    for name, copy in copies.items():
        node = twin.after.nodes[name]
        noise = f"u({name})"
        for taken in {copy, noise} & model.nodes.keys():
            raise InputError(f"The twin network needs the name {taken!r}, which a node has: rename that node.")
        about = {"latent": node.latent, "noise": node.noise, "intervened": name in do}
        label = describe(copy, node.value) if isinstance(node, Constant) else copy
        graph.add_node(copy, world="counterfactual", band=2, label=label, **about)
        graph.add_edges_from((copies.get(parent, parent), copy) for parent in node.parents)
        if same_stream(model.nodes[name].noise, node.noise):
            graph.add_node(noise, world="noise", band=1, latent=True, noise=node.noise)
            graph.add_edges_from([(noise, name), (noise, copy)])
    return graph
