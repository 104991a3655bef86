"""The twin network as a graph."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from scm.densities import same_stream
from scm.errors import InputError
from scm.model import SCM
from scm.node import Constant
from scm.queries.conditions import describe
from scm.queries.twin import Twin, intervene

if TYPE_CHECKING:
    import networkx as nx


def twin_graph(model: SCM, do: Mapping[str, object]) -> nx.DiGraph:
    """See `SCM.graph`."""
    twin, graph = Twin(model, intervene(model, do)), model.graph()
    copies = {name: f"{name}*" for name in twin.after.order if name in twin.reached}
    for name in model.nodes:
        graph.nodes[name].update(world="factual" if name in copies else "both", band=0 if name in copies else 1)
    for name, copy in copies.items():
        node, noise = twin.after.nodes[name], f"u({name})"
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
