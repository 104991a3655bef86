"""Drawings of causal graphs: causes left of effects, with few crossings and no edge behind a node."""

from __future__ import annotations

import itertools
import unicodedata
import warnings
from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

import numpy as np

from scm.errors import check_count
from scm.report.plotting import HARM, MAIN, MUTED, axes, plain

if TYPE_CHECKING:
    import networkx as nx
    from matplotlib.axes import Axes


Point = tuple[float, float]

_SWEEPS = 12
_LANE = 0.4
"""The height that a passing edge takes, where a node takes 1."""
MAX_DRAWN = 300
"""The most nodes in one drawing."""
_FONT = 9
_PADDING = (_FONT + 2) / 72
"""What a box adds to the width of its text, in inches."""
_GAP = 0.6
"""Between columns, in inches."""
_ROW = 0.55
"""The height of a row, in inches."""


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


def draw_graph(graph: nx.DiGraph[str], ax: Axes | None = None) -> Axes:
    """Draw causes to the left of their effects, from the node attributes `latent`, `noise` and `world`."""
    check_count("The number of nodes to draw", len(graph), high=MAX_DRAWN)
    place, routes = layered(graph)
    labels = {name: about.get("label", name) for name, about in graph.nodes(data=True)}
    own = {name: text_width(label, _FONT) + _PADDING for name, label in labels.items()}
    widths = np.zeros(int(max(column for column, _ in place.values())) + 1)
    for name, (column, _) in place.items():
        widths[int(column)] = max(widths[int(column)], own[name])
    centres = np.cumsum(widths + _GAP) - (widths + _GAP) / 2
    heights = [height for _, height in (*place.values(), *(point for route in routes.values() for point in route))]
    limits = (min(heights) - 0.7, max(heights) + 0.7)
    size = np.array([(widths + _GAP).sum(), (limits[1] - limits[0]) * _ROW])
    given = ax is not None
    ax, scale = _canvas(ax, size)
    shrink = 1.0
    if given:
        shrink = scale * size[0] * ax.figure.dpi / ax.get_window_extent().width
    at = {name: (centres[int(column)], height) for name, (column, height) in place.items()}
    for name, about in graph.nodes(data=True):
        ax.text(*at[name], plain(labels[name]), ha="center", va="center", size=_FONT * scale, bbox=_box(about))
    for (parent, child), route in routes.items():
        # An edge leaves its box to the right, and runs level through each column that it passes.
        points = [at[parent], (at[parent][0] + widths[int(place[parent][0])] / 2, at[parent][1])]
        for column, height in route:
            half = widths[int(column)] / 2 + _GAP / 4
            points += [(centres[int(column)] - half, height), (centres[int(column)] + half, height)]
        end = (at[child][0] - shrink * own[child] / 2, at[child][1] + (points[-1][1] - at[child][1]) / 8)
        _arrow(ax, np.array([*points, end]), scale, graph.nodes[parent].get("world") == "noise")
    ax.set(xlim=(0, size[0]), ylim=limits)
    ax.set_axis_off()
    return ax


def text_width(line: str, size: float) -> float:
    """In inches, at a font `size` in points. A reader's fonts draw East Asian letters wider than matplotlib does."""
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import text_to_path

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        points = text_to_path.get_text_width_height_descent(line, FontProperties(size=size), ismath=False)[0]
    wide = sum(unicodedata.east_asian_width(letter) in "WF" for letter in line)
    return float(points + 0.4 * size * wide) / 72


def _canvas(ax: Axes | None, size: np.ndarray) -> tuple[Axes, float]:
    """A new figure of `size` inches, or the caller's axes and how much the text must shrink to fit them."""
    if ax is None:
        import matplotlib.pyplot as plt

        return plt.subplots(figsize=size + 0.1, layout="constrained")[1], 1.0
    room = np.array(ax.get_window_extent().size) / ax.figure.dpi
    return axes(ax), float(min(1.3, *(room / size * (1, 1.5))))


def _box(about: dict[str, object]) -> dict[str, object]:
    if about.get("world") == "noise":
        return {"boxstyle": "round,pad=0.4,rounding_size=0.9", "facecolor": "#f2f2f2", "edgecolor": MUTED}
    edge, shade = (HARM, "#fbe5d6") if about.get("world") == "counterfactual" else (MAIN, "#dcecf7")
    return {
        "boxstyle": "round,pad=0.4",
        "facecolor": "white" if about.get("noise") is None else shade,
        "edgecolor": edge,
        "linestyle": "--" if about.get("latent") else "-",
        "linewidth": 2.2 if about.get("intervened") else 1,
    }


def _arrow(ax: Axes, points: np.ndarray, scale: float, faint: bool) -> None:
    """A curve with rounded corners through `points`, whose last stretch is an arrow."""
    from matplotlib.patches import FancyArrowPatch, PathPatch
    from matplotlib.path import Path

    vertices = [points[0]]
    codes = [Path.MOVETO]
    for before, corner, after in zip(points, points[1:], points[2:], strict=False):
        vertices += [corner + (before - corner) / 4, corner, corner + (after - corner) / 4]
        codes += [Path.LINETO, Path.CURVE3, Path.CURVE3]
    style: dict[str, Any] = {"linewidth": 0.9, "edgecolor": "#b8b8b8" if faint else "#606060", "zorder": 1}
    ax.add_patch(PathPatch(Path(np.array(vertices), codes), fill=False, **style))
    arrow = FancyArrowPatch(tuple(vertices[-1]), tuple(points[-1]), arrowstyle="-|>", shrinkA=0, shrinkB=0, **style)
    arrow.set(mutation_scale=9 * scale, facecolor=style["edgecolor"])
    ax.add_patch(arrow)
