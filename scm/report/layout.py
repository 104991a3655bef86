"""Where to put the nodes of a causal graph: causes left of effects, with few crossings and no edge behind a node."""

from __future__ import annotations

import itertools
from collections.abc import Hashable
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import networkx as nx

Point = tuple[float, float]

_SWEEPS = 12
_LANE = 0.4
"""The height that a passing edge takes, where a node takes 1."""


def layered(graph: nx.DiGraph[str]) -> tuple[dict[str, Point], dict[tuple[str, str], list[Point]]]:
    """Each node's (column, height), and the points that each edge passes on its way (Sugiyama's scheme).

    Nodes with a larger attribute `band` stand lower in their column.
    """
    import networkx as nx

    column: dict[Hashable, int] = {
        name: place for place, layer in enumerate(nx.topological_generations(graph)) for name in layer
    }
    for name in reversed(list(nx.topological_sort(graph))):
        if graph.out_degree(name) > graph.in_degree(name):  # Moving it right shortens more edges than it stretches.
            column[name] = min(column[child] for child in graph[name]) - 1
    band: dict[Hashable, int] = {name: about.get("band", 0) for name, about in graph.nodes(data=True)}
    short: nx.DiGraph[Hashable] = nx.DiGraph()
    routes = {}
    short.add_nodes_from(graph)
    for parent, child in graph.edges:
        lanes = [(parent, child, place) for place in range(column[parent] + 1, column[child])]
        column.update({lane: lane[2] for lane in lanes})
        band.update(dict.fromkeys(lanes, band[child]))
        nx.add_path(short, [parent, *lanes, child])
        routes[parent, child] = lanes
    layers: list[list[Hashable]] = [[] for _ in range(max(column.values()) + 1)]
    for stop in short:
        layers[column[stop]].append(stop)
    layers = _untangled(short, layers, band)
    height = _heights(short, layers, graph)
    place = {name: (float(column[name]), -height[name]) for name in short}
    return {name: place[name] for name in graph}, {edge: [place[each] for each in routes[edge]] for edge in routes}


def _untangled(
    graph: nx.DiGraph[Hashable], layers: list[list[Hashable]], band: dict[Hashable, int]
) -> list[list[Hashable]]:
    """The order with the fewest crossings that sorting by neighbours' mean position meets."""
    rank = {name: place - len(layer) / 2 for layer in layers for place, name in enumerate(layer)}
    tried = []
    for sweep in range(_SWEEPS):
        neighbours = graph.succ if sweep % 2 else graph.pred
        for layer in layers[:: -1 if sweep % 2 else 1]:
            pull = {name: np.mean([rank[each] for each in neighbours[name]] or rank[name]) for name in layer}
            layer.sort(key=lambda name: (band[name], pull[name]))
            rank.update({name: place - len(layer) / 2 for place, name in enumerate(layer)})
        crossings = 0
        for layer in layers:
            ends = np.array([(rank[name], rank[child]) for name in layer for child in graph[name]]).reshape(-1, 2)
            crossings += int(np.sum((ends[:, None, 0] < ends[:, 0]) & (ends[:, None, 1] > ends[:, 1])))
        tried.append((crossings, [list(layer) for layer in layers]))
    return min(tried, key=lambda each: each[0])[1]


def _heights(
    short: nx.DiGraph[Hashable], layers: list[list[Hashable]], graph: nx.DiGraph[str]
) -> dict[Hashable, float]:
    """Each node as near its neighbours as the order and the gaps in its column allow."""
    from scipy.optimize import isotonic_regression

    offsets = []
    height: dict[Hashable, float] = {}
    for layer in layers:
        sizes = [1 if name in graph else _LANE for name in layer]
        offset = np.cumsum([0, *((first + second) / 2 for first, second in itertools.pairwise(sizes))])
        height.update(zip(layer, offset - offset[-1] / 2, strict=True))
        offsets.append(offset)
    for _ in range(2 * _SWEEPS):
        for layer, offset in zip(layers, offsets, strict=True):
            near = [[height[each] for each in (*short.pred[name], *short.succ[name])] or height[name] for name in layer]
            fitted = isotonic_regression(np.array([np.mean(each) for each in near]) - offset).x
            height.update(zip(layer, fitted + offset, strict=True))
    return height
