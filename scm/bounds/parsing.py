"""Graphs as people write them: a string of edges, dagitty's text or file, or a networkx graph."""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from scm.bounds.graph import CausalGraph, Edge
from scm.errors import InputError

if TYPE_CHECKING:
    import networkx as nx

GraphLike: TypeAlias = "CausalGraph | str | os.PathLike[str] | nx.DiGraph[str]"

_EXAMPLE = 'Write edges such as "assigned -> took; took -> survived; took <-> survived".'
_MAX_BYTES = 1_000_000
_ARROWS = ("<->", "->", "<-")
_SPELLINGS = str.maketrans({"→": "->", "←": "<-", "↔": "<->"})
_DAGITTY = re.compile(r"\s*(dag|digraph|graph|pdag|mag|pag)\b[\w\s]*\{(.*)\}\s*", re.DOTALL)
_QUOTED = r'"(?:\\.|[^"\\])*"'
_MARKS = rf"{_QUOTED}|\[(?:{_QUOTED}|[^\]\"])*\]|<-+>|-+>|<-+|--|[{{}};,\n]"
_WORD = r'(?:(?!--|->)[^\s"\[\]{};,<>=@])+'
_DAGITTY_TOKEN = re.compile(rf"\w+\s*=\s*(?:{_QUOTED}|\S+)|{_MARKS}|{_WORD}|\S")
_EDGE_TOKEN = re.compile(rf"{_MARKS}|{_WORD}(?:[ \t]+{_WORD})*|\S")


def as_graph(graph: GraphLike) -> CausalGraph:
    """A graph from edges separated by semicolons, from dagitty's text or a file of either, or from networkx or pgmpy.

    `a -> b` is a direct cause, `a <-> b` a shared hidden cause, and `u [latent]` a node that has no data.

    >>> print(as_graph("dag { u [latent] z -> d -> y  u -> {d y} }").measured())
    z -> d; d -> y; d <-> y
    """
    if isinstance(graph, CausalGraph):
        return graph
    if isinstance(graph, str) and re.search(r"->|<-|--|[{;\n→←↔]", graph) and not os.path.isfile(graph):  # noqa: PTH113
        return _parse(graph)
    if isinstance(graph, str | os.PathLike):
        return _parse(_read(Path(graph)))
    return _from_networkx(graph)


def _read(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(_MAX_BYTES + 1)
    except OSError as error:
        raise InputError(
            f"The graph {str(path)!r} has no arrow, and is not a file that can be read ({error.strerror}). {_EXAMPLE}"
        ) from None
    if len(content) > _MAX_BYTES:
        raise InputError(f"{path.name} is too large to be a graph. Save the model code that dagitty shows.")
    encoding = "utf-16" if content.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig"
    try:
        return content.decode(encoding)
    except UnicodeDecodeError:
        raise InputError(f"{path.name} is not UTF-8 text. Save the graph again as UTF-8.") from None


def _from_networkx(graph: nx.DiGraph[str]) -> CausalGraph:
    import networkx as nx

    if not isinstance(graph, nx.DiGraph):
        raise InputError(f"A {type(graph).__name__} is not a directed graph. {_EXAMPLE}")
    named = getattr(graph, "latents", ())  # Where pgmpy keeps them.
    latent = tuple(str(name) for name, marks in graph.nodes.items() if marks.get("latent") or name in named)
    edges = tuple((str(cause), str(effect)) for cause, effect in graph.edges())
    return CausalGraph(tuple(map(str, graph.nodes)), edges, (), latent)


def _parse(text: str) -> CausalGraph:
    nodes: list[str] = []
    edges: list[Edge] = []
    confounded: list[Edge] = []
    latent: list[str] = []
    last: list[str] = []
    arrow = None
    in_edge = False
    for item in _items(text):
        if isinstance(item, list):
            nodes += item
            if arrow == "->":
                edges += itertools.product(last, item)
            elif arrow == "<-":
                edges += itertools.product(item, last)
            elif arrow == "<->":
                confounded += [pair for pair in itertools.product(last, item) if pair[::-1] not in confounded]
            in_edge = arrow is not None
            last = item
            arrow = None
        elif arrow or (item in _ARROWS and not last):
            raise InputError(f"In the graph, {arrow or item} needs a node on each side. {_EXAMPLE}")
        elif item in _ARROWS:
            arrow = item
        elif item == ";":
            last = []
        elif not in_edge and re.search(r"\b(latent|unobserved|u|l)\b", re.sub(_QUOTED, "", item)):
            latent += last
    if not nodes:
        raise InputError(f"The graph is empty. {_EXAMPLE}")
    return CausalGraph(
        nodes=tuple(dict.fromkeys(nodes)),
        edges=tuple(dict.fromkeys(edges)),
        confounded=tuple(dict.fromkeys(confounded)),
        latent=tuple(dict.fromkeys(latent)),
    )


def _items(text: str) -> Iterator[str | list[str]]:
    """Arrows, attributes in brackets and ";" as text; a node, or a group of them in braces, as a list of names."""
    text = re.sub(r"(?m)^\s*(#|//).*$", "", text).translate(_SPELLINGS)
    dagitty = _DAGITTY.fullmatch(text)
    if dagitty and dagitty[1] not in ("dag", "digraph"):
        raise InputError(f"The graph is a {dagitty[1]}, which leaves some directions open. Give a dag.")
    tokens = _DAGITTY_TOKEN.findall(dagitty[2]) if dagitty else _EDGE_TOKEN.findall(text)
    group: list[str] | None = None
    for token in tokens:
        if token == "{" and group is None:
            group = []
        elif token == "}" and group is not None:
            yield group
            group = None
        elif token == "," and not dagitty and group is None:
            raise InputError("In the graph, separate edges with semicolons, and put several nodes in braces: {a, b}.")
        elif token in (";", ",", "\n"):
            if group is None:
                yield ";"
        elif re.fullmatch(r"<-+>|-+>|<-+|\[.*\]", token, re.DOTALL) and group is None:
            yield re.sub("-+", "-", token)
        elif dagitty and re.match(r"\w+\s*=", token):
            continue  # A setting of the drawing, such as its bounding box.
        elif group is None:
            yield [_name(token)]
        elif token.startswith('"'):
            group.append(_name(token))
        else:
            group += map(_name, token.split())
    if group is not None:
        raise InputError("The graph opens a brace that it does not close.")
    yield ";"


def _name(token: str) -> str:
    if re.fullmatch(_QUOTED, token):
        return token[1:-1].replace('\\"', '"')
    if token == "--" or " - " in token:
        raise InputError(f"The graph has an edge with no direction, at {token!r}. Write ->, <- or <->.")
    if not re.match(_WORD, token):
        raise InputError(f"The graph has a stray {token!r}. Put a name with such signs in double quotes. {_EXAMPLE}")
    return token
