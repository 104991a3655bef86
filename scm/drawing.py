"""Drawings of causal graphs."""

from __future__ import annotations

from typing import TYPE_CHECKING

from scm.plotting import MAIN, MUTED, axes, plain

if TYPE_CHECKING:
    import networkx as nx
    from matplotlib.axes import Axes


def draw_graph(graph: nx.DiGraph, ax: Axes | None = None) -> Axes:
    """Draw causes to the left of their effects, from the node attributes `latent` and `noise`."""
    import networkx as nx

    ax = axes(ax)
    layers = list(nx.topological_generations(graph))
    place = {
        name: (column, (len(layer) - 1) / 2 - row)
        for column, layer in enumerate(layers)
        for row, name in enumerate(layer)
    }
    boxes = {}
    for name, about in graph.nodes(data=True):
        style = {
            "boxstyle": "round,pad=0.4",
            "facecolor": "white" if about.get("noise") is None else "#dcecf7",
            "edgecolor": MAIN,
            "linestyle": "--" if about.get("latent") else "-",
        }
        boxes[name] = ax.text(*place[name], plain(name), ha="center", va="center", fontsize=9, bbox=style)
    for parent, child in graph.edges:
        skips_a_layer = place[child][0] - place[parent][0] > 1
        arrow = {
            "arrowstyle": "-|>",
            "color": MUTED,
            "patchA": boxes[parent].get_bbox_patch(),
            "patchB": boxes[child].get_bbox_patch(),
            "connectionstyle": f"arc3,rad={-0.3 if skips_a_layer else 0}",
        }
        ax.annotate("", place[child], place[parent], arrowprops=arrow, zorder=4)
    height = max(map(len, layers)) / 2 + 0.2
    ax.set(xlim=(-0.5, len(layers) - 0.5), ylim=(-height, height))
    ax.set_axis_off()
    return ax
