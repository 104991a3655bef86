"""The graph of an audit as a picture.

The boxes stand in one line, causes first. An arrow between neighbours is straight. Other arrows arch on one side of the
line and hidden causes on the other, so nothing passes through a box, and a phone needs room for only one box across.
"""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from scm.bounds.graph import CausalGraph, Edge
from scm.report import Plot
from scm.report.drawing import text_width
from scm.report.pictures import NARROW_WIDTH
from scm.report.plotting import MAIN, MUTED, SAFE, SECOND, plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_BOXES = 20
_MOST_NAMES = 12
_MOST_LINES = 24
"""In one box. Any further names are counted."""

_FONT = 10
_WIDE = 8.0
_LINE = 0.18
_PAD = 0.09
_PORT = 0.1
"""Sizes are in inches. Each arch takes this much of a box's side."""

_ARROW, _HIDDEN = "May cause directly", "May share a hidden cause"
_MONOTONE = "Monotone: acts one way only"
_STYLES: dict[str, dict[str, Any]] = {
    _ARROW: {"color": "#404040", "linewidth": 1.1},
    _MONOTONE: {"color": SAFE, "linewidth": 2.8},
    _HIDDEN: {"color": MUTED, "linewidth": 1.2, "linestyle": (0, (3, 2))},
}
_COLOURS = {"treatment": (MAIN, "#dcecf7"), "outcome": (SECOND, "#fdf0d5"), None: (MUTED, "white")}


class Box(NamedTuple):
    """The words for nodes that have the same links. If they `are_confounded`, any two may share a hidden cause."""

    names: tuple[str, ...]
    role: str | None
    are_confounded: bool


class Link(NamedTuple):
    """An arrow or a hidden cause, from the place of one box to that of a later one. Its `kind` is its legend."""

    start: int
    end: int
    kind: str

    @property
    def side(self) -> int:
        """On which side of the line it arches, or 0 if it is straight."""
        return -1 if self.kind == _HIDDEN else int(self.end - self.start > 1)


@dataclass(frozen=True, kw_only=True)
class _TwoLayouts(Plot):
    """A plot that has a layout of its own for a phone."""

    on_phone: Plot

    def image(self, kind: Literal["svg", "png"] = "svg", *, narrow: bool = False, unless_empty: bool = False) -> bytes:
        return self.on_phone.image(kind) if narrow else super().image(kind, unless_empty=unless_empty)


def graph_plot(
    graph: CausalGraph, roles: Mapping[str, str], monotone: Collection[Edge], say: Callable[[str], str]
) -> Plot | None:
    """None if there are too many boxes. `roles` marks nodes, and `monotone` marks arrows."""
    kinds = {edge: _MONOTONE if edge in monotone else _ARROW for edge in graph.edges}
    groups = _alike(graph, roles, kinds)
    if len(groups) > MOST_BOXES:
        return None
    place = {name: index for index, group in enumerate(groups) for name in group}
    links = {Link(place[cause], place[effect], kind) for (cause, effect), kind in kinds.items()}
    pairs = [sorted(place[name] for name in pair) for pair in graph.confounded]
    links |= {Link(start, end, _HIDDEN) for start, end in pairs if start != end}
    boxes = [
        Box(tuple(map(say, group)), roles.get(group[0]), [index, index] in pairs) for index, group in enumerate(groups)
    ]
    wide = Layout(boxes, sorted(links), in_row=True, wrap_at=1.4, reach=1.0)
    if wide.size[0] > _WIDE:
        wide = Layout(boxes, sorted(links), in_row=False, wrap_at=2.8, reach=1.7)
    narrow = Layout(boxes, sorted(links), in_row=False, wrap_at=1.7, reach=0.8)
    caption = "The graph that was given. It assumes that each arrow and each hidden cause that is not drawn is absent."
    if len(groups) < len(graph.nodes):
        caption += " A link to a box with several names is a link to each of them."
    return _TwoLayouts(wide.draw, caption, wide.size, on_phone=Plot(narrow.draw, caption, narrow.size))


def _alike(graph: CausalGraph, roles: Mapping[str, str], kinds: Mapping[Edge, str]) -> list[list[str]]:
    """The nodes in causal order, in groups whose members have the same arrows and hidden causes."""
    import networkx as nx

    partners: dict[str, set[str]] = {name: set() for name in graph.nodes}
    for first, second in graph.confounded:
        partners[first].add(second)
        partners[second].add(first)

    def arrows(name: str) -> set[tuple[int, str, str]]:
        return {(end, edge[end], kind) for edge, kind in kinds.items() for end in (0, 1) if edge[1 - end] == name}

    def match(first: str, second: str) -> bool:
        if first in roles or second in roles or partners[first] - {second} != partners[second] - {first}:
            return False
        return arrows(first) == arrows(second)

    directed: nx.DiGraph[str] = nx.DiGraph(list(graph.edges))
    directed.add_nodes_from(graph.nodes)

    def rank(name: str) -> tuple[bool, bool, int, int]:
        # A cause of many things comes early, so that a cause of one can stand next to it.
        return roles.get(name) == "outcome", name in roles, -len(directed[name]), graph.nodes.index(name)

    groups: list[list[str]] = []
    for name in nx.lexicographical_topological_sort(directed, rank):
        group = next((each for each in groups if match(each[0], name)), None)
        if group is None:
            groups.append([name])
        else:
            group.append(name)
    return groups


class Layout:
    """Boxes in a row or a column, whose text wraps at `wrap_at`. No arch stands out by more than `reach`.

    A place is a pair: how far along the line, and how far across it.
    """

    def __init__(
        self, boxes: Sequence[Box], links: Sequence[Link], *, in_row: bool, wrap_at: float, reach: float
    ) -> None:
        self._boxes = boxes
        self._links = links
        self._in_row = in_row
        self._lines = [_lines(box, wrap_at) for box in boxes]
        widths = np.array([max(map(_width, lines)) for lines in self._lines]) + 2 * _PAD
        heights = np.array([len(lines) for lines in self._lines]) * _LINE + 1.5 * _PAD
        lengths, across = (widths, heights) if in_row else (heights, widths)
        ports = [max(len(self._arches_at(place, side)) for side in (-1, 1)) for place in range(len(boxes))]
        self._lengths = np.maximum(lengths, _PORT * (np.array(ports) + 1))
        self._half = float(across.max()) / 2
        gap = 0.65 if in_row else 0.4 if len(boxes) <= 6 else 0.24
        self._starts = np.cumsum(self._lengths + gap) - self._lengths - gap
        longest = max((link.end - link.start for link in links if link.side), default=1)
        self._bulges = min(0.1 + 0.25 * longest, reach) * (np.arange(longest + 1) / longest) ** 0.7

        self._paths = [self._path(link) for link in links]
        end = self._starts[-1] + self._lengths[-1]
        points = np.vstack([self._on_page(np.array([[0, -self._half], [end, self._half]])), *self._paths])
        low, high = points.min(axis=0) - _PAD, points.max(axis=0) + _PAD
        kinds = len({link.kind for link in links})
        self._legend_columns = 2 if in_row else 1
        low[1] -= 0.21 * -(-kinds // self._legend_columns) + _PAD
        spare = max((5.6 if in_row else NARROW_WIDTH) - (high[0] - low[0]), 0) / 2
        self._limits = {"xlim": (low[0] - spare, high[0] + spare), "ylim": (low[1], high[1])}
        self.size = (float(high[0] - low[0] + 2 * spare), float(high[1] - low[1]))

    def draw(self, ax: Axes) -> None:
        """On axes that fill a figure of `size`."""
        for place in range(len(self._boxes)):
            self._draw_box(ax, place)
        keys = {}
        for link, path in zip(self._links, self._paths, strict=True):
            style = _STYLES[link.kind]
            shaft = path[_distances(path, -1) > _PORT / 2]
            keys[link.kind] = ax.plot(*shaft.T, solid_capstyle="butt", label=link.kind, **style)[0]
            for ends in (path, path[::-1]) if link.kind == _HIDDEN else (path,):
                ax.fill(*_head(ends, link.kind).T, color=style["color"], linewidth=0, zorder=3)
        if keys:
            handles = [keys[kind] for kind in _STYLES if kind in keys]
            ax.legend(handles=handles, loc="lower center", ncols=self._legend_columns, frameon=False, borderaxespad=0)
        ax.set(position=(0, 0, 1, 1), **self._limits)
        ax.set_axis_off()

    def _draw_box(self, ax: Axes, place: int) -> None:
        from matplotlib.patches import FancyBboxPatch

        start = self._starts[place]
        corners = self._on_page(np.array([[start, -self._half], [start + self._lengths[place], self._half]]))
        low, high = corners.min(axis=0), corners.max(axis=0)
        role = self._boxes[place].role
        edge, fill = _COLOURS[role]
        shape: dict[str, Any] = {"boxstyle": "round,pad=0,rounding_size=0.05", "linewidth": 1.8 if role else 1}
        ax.add_patch(FancyBboxPatch(tuple(low), *(high - low), edgecolor=edge, facecolor=fill, **shape))
        lines = self._lines[place]
        middle, height = corners.mean(axis=0)
        for row, line in enumerate(lines):
            level = height + _LINE * ((len(lines) - 1) / 2 - row)
            ax.text(middle, level, plain(line), ha="center", va="center_baseline", size=_FONT)

    def _on_page(self, places: np.ndarray) -> np.ndarray:
        return places if self._in_row else places[:, ::-1] * (1, -1)

    def _arches_at(self, place: int, side: int) -> list[Link]:
        """In the order along the box in which they do not cross: to earlier boxes from the nearest, then to later."""
        arriving = [link for link in self._links if link.side == side and link.end == place]
        leaving = [link for link in self._links if link.side == side and link.start == place]
        return sorted(arriving, reverse=True) + sorted(leaving, reverse=True)

    def _port(self, link: Link, place: int) -> float:
        arches = self._arches_at(place, link.side)
        return float(self._starts[place] + self._lengths[place] * (arches.index(link) + 1) / (len(arches) + 1))

    def _path(self, link: Link) -> np.ndarray:
        """A straight line, or half of an ellipse, as points on the page."""
        if not link.side:
            along = np.linspace(self._starts[link.start] + self._lengths[link.start], self._starts[link.end], 30)
            return self._on_page(np.column_stack([along, 0 * along]))
        start, end = self._port(link, link.start), self._port(link, link.end)
        angles = np.linspace(0, np.pi, 60)
        along = start + (end - start) * (1 - np.cos(angles)) / 2
        across = self._half + self._bulges[link.end - link.start] * np.sin(angles)
        return self._on_page(np.column_stack([along, link.side * across]))


def _distances(path: np.ndarray, point: int) -> np.ndarray:
    return np.asarray(np.linalg.norm(path - path[point], axis=1))


def _head(path: np.ndarray, kind: str) -> np.ndarray:
    """The corners of an arrowhead at the end of the path."""
    length = _PORT * (0.8 + _STYLES[kind]["linewidth"] / 6)
    back = path[_distances(path, -1) > length][-1] - path[-1]
    back *= length / np.linalg.norm(back)
    aside = 0.4 * back[::-1] * (1, -1)
    return np.asarray(path[-1] + np.array([0 * back, back + aside, back - aside]))


def _lines(box: Box, width: float) -> list[str]:
    lines = _wrapped(box.names[0], width) if len(box.names) == 1 else _listed(box.names, width)
    if box.role:
        lines += _wrapped(f"({box.role})", width)
    if box.are_confounded:
        lines += _wrapped("(these may share hidden causes)", width)
    return lines


def _listed(names: Sequence[str], width: float) -> list[str]:
    """Each name starts a line, so that names of several words do not run together."""
    lines: list[str] = []
    for place, name in enumerate(names):
        left = len(names) - place
        if left > 1 and (place >= _MOST_NAMES - 1 or len(lines) >= _MOST_LINES):
            return [*lines, f"and {left} more"]
        lines += _wrapped(f"{name};" if left > 1 else name, width)
    return lines


def _wrapped(text: str, width: float) -> list[str]:
    letters = len(text)
    lines = [text]
    while (widest := max(map(_width, lines))) > width and letters > 1:
        letters = max(min(letters - 1, int(1.2 * letters * width / widest)), 1)
        lines = textwrap.wrap(text, letters, max_lines=20, placeholder="…")
    return lines


def _width(line: str) -> float:
    return text_width(line, _FONT)
