"""The one reader of graphs: text, a file, or a graph of networkx or pgmpy, with what each of its marks means."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias
from urllib.parse import unquote

from scm.bounds.graph import CausalGraph, Edge
from scm.bounds.notation import ALONE, EXAMPLE, Marks, Sketch, read_sketch
from scm.errors import InputError

if TYPE_CHECKING:
    import networkx as nx

GraphLike: TypeAlias = "CausalGraph | str | os.PathLike[str] | nx.DiGraph[str]"

_MAX_BYTES = 1_000_000
_ROLE_WORDS = {
    "latent": "latent latents unobserved unmeasured hidden u l",
    "selected": "selected selection s",
    "adjusted": "adjusted adjustment a",
    "exposure": "exposure exposures source e",
    "outcome": "outcome outcomes target o",
}
_ROLES = {word: role for role, words in _ROLE_WORDS.items() for word in words.split()}
_ONLY_ALONE = {"u", "l", "s", "a", "e", "o", "source", "target"}
"""With a value, as in `u=0.3`, these are somebody's data and no marks."""
_KIND_KEYS = ("type", "kind", "role", "roles", "status", "class", "edge_type")
_YES_NO = dict.fromkeys(("true", "yes", "1", "1.0"), True) | dict.fromkeys(("false", "no", "0", "0.0", "none"), False)
_SPELLINGS = {"→": "->", "←": "<-", "↔": "<->"}
_DIRECTIONS = {"forward": "->", "back": "<-", "both": "<->", "none": "-"}
_EDGE_KINDS = {"bidirected": "<->", "confounded": "<->", "confounding": "<->", "undirected": "-"}
_POINTED = re.compile(r"o?[lr]?(normal|vee)|open|empty|halfopen")


def as_graph(graph: GraphLike) -> CausalGraph:
    """A graph from a list of edges, from dagitty's or DOT's text, from a file of these, or from networkx or pgmpy.

    `a -> b` is a direct cause, `a <-> b` a shared hidden cause, and `u [latent]` a node that has no data. A mark that
    would change the meaning in another way, such as `selected` or an edge with no direction, raises `InputError`.

    >>> print(as_graph("dag { u [latent] z -> d -> y  u -> {d y} }").measured())
    z -> d; d -> y; d <-> y
    >>> print(as_graph("digraph { d -> y; d -> y [dir=both, style=dashed] }"))
    d -> y; d <-> y
    """
    if isinstance(graph, CausalGraph):
        return graph
    if isinstance(graph, str) and re.search(r"->|<-|--|[{\[;\n→←↔]", graph) and not os.path.isfile(graph):  # noqa: PTH113
        return _meaning(read_sketch(graph))
    if isinstance(graph, str | os.PathLike):
        return _meaning(read_sketch(_read(Path(graph))))
    return _meaning(_from_networkx(graph))


def _read(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(_MAX_BYTES + 1)
    except OSError as error:
        raise InputError(
            f"The graph {str(path)!r} has no arrow, and is not a file that can be read ({error.strerror}). {EXAMPLE}"
        ) from None
    if len(content) > _MAX_BYTES:
        raise InputError(f"{path.name} is too large to be a graph. Save the model code that dagitty shows.")
    encoding = "utf-16" if content.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig"
    try:
        return content.decode(encoding)
    except UnicodeDecodeError:
        raise InputError(f"{path.name} is not UTF-8 text. Save the graph again as UTF-8.") from None


def _from_networkx(graph: nx.DiGraph[str]) -> Sketch:
    """pgmpy's graphs are networkx's too. They keep roles in the attribute `roles`, and an edge's kind in `type`."""
    import networkx as nx

    for kind in type(graph).__mro__:
        if kind.__module__.startswith("pgmpy") and kind.__name__ in ("PDAG", "MAG", "PAG"):
            raise InputError(
                f"The graph is a {kind.__name__}, which stands for many causal graphs and leaves some directions open. "
                "Give a DAG, or an ADMG for hidden causes."
            )
    if not isinstance(graph, nx.DiGraph):
        raise InputError(f"A {type(graph).__name__} is not a directed graph. {EXAMPLE}")
    # A graph that networkx read from DOT keeps the defaults here.
    node_defaults = _attributes(graph.graph.get("node"))
    edge_defaults = _attributes(graph.graph.get("edge"))
    sketch = Sketch({str(name): node_defaults | _attributes(marks) for name, marks in graph.nodes.items()})
    if len(sketch.nodes) < len(graph):
        raise InputError("Two nodes of the graph have the same name as text. Rename one.")
    for names in (getattr(graph, "latents", ()), graph.graph.get("latents", ()), graph.graph.get("latent", ())):
        listed = names if isinstance(names, Collection) and not isinstance(names, str) else [names]
        for name in sketch.nodes.keys() & set(map(str, listed)):
            sketch.nodes[name]["latent"] = ALONE
    for cause, effect, marks in graph.edges(data=True):
        sketch.links.append((str(cause), "->", str(effect), edge_defaults | _attributes(marks)))
    return sketch


def _attributes(given: object) -> Marks:
    if not isinstance(given, Mapping):
        return {}
    return {str(key).lower(): value.strip('"') if isinstance(value, str) else value for key, value in given.items()}


def _meaning(sketch: Sketch) -> CausalGraph:
    for key in sketch.settings:
        if key in _ROLES.keys() - _ONLY_ALONE or key == "dir":
            raise InputError(f"The graph sets {key!r} for no node or edge. Put it in brackets after each one.")
    edges: dict[Edge, None] = {}
    confounded: dict[frozenset[str], Edge] = {}
    is_dashed: dict[Edge, bool] = {}
    for first, written, second, marks in sketch.links:
        styles = _words(marks.get("style", ""))
        if styles & {"invis", "invisible"}:
            continue  # It only places the nodes in the picture.
        arrow = _arrow(written, marks, f"{first} {written} {second}")
        if arrow == "<->":
            confounded.setdefault(frozenset((first, second)), (first, second))
            continue
        edge = (first, second) if arrow == "->" else (second, first)
        edges[edge] = None
        dashed = bool(styles & {"dashed", "dotted"})
        if is_dashed.setdefault(edge, dashed) != dashed:
            raise InputError(
                f"The graph draws {edge[0]} -> {edge[1]} twice, once with a dashed or dotted style. If that one is a "
                "hidden cause, add dir=both to it. Otherwise remove it."
            )
    joined = {name for pair in (*edges, *confounded.values()) for name in pair}
    shown = {name: marks for name, marks in sketch.nodes.items() if "invis" not in _words(marks.get("style", ""))}
    for name in sorted(joined - shown.keys()):
        raise InputError(f"The graph's node {name!r} has style=invis, yet arrows join it. Mark it [latent] instead.")
    if not shown:
        raise InputError(f"The graph is empty. {EXAMPLE}")
    roles = {name: _roles(name, marks) for name, marks in shown.items()}
    having = {role: tuple(name for name in shown if role in roles[name]) for role in _ROLE_WORDS}
    labels = {name: str(marks.get("label", unquote(name))) for name, marks in shown.items()}
    return CausalGraph(
        nodes=tuple(shown),
        edges=tuple(edges),
        confounded=tuple(confounded.values()),
        latent=having["latent"],
        exposures=having["exposure"],
        outcomes=having["outcome"],
        adjusted=having["adjusted"],
        labels=tuple((name, label) for name, label in labels.items() if label != name),
    )


def _roles(name: str, marks: Marks) -> set[str]:
    roles = {_ROLES[word] for word in _kinds(marks) & _ROLES.keys() - _ONLY_ALONE}
    for key, value in marks.items():
        where = f"the node {name!r}"
        if key in ("observed", "measured"):
            if value != "" and not _is_set(key, value, where):
                roles.add("latent")
        elif key not in _ROLES and value is ALONE:
            raise InputError(
                f"The graph gives {where} the unknown mark {key!r}. The marks are latent, exposure, outcome and "
                "adjusted. Put a name that has brackets in double quotes."
            )
        elif key not in _ROLES or (key in _ONLY_ALONE and value is not ALONE):
            continue
        elif _ROLES[key] in ("latent", "selected"):
            if _is_set(key, value, where):
                roles.add(_ROLES[key])
        elif value is ALONE or _YES_NO.get(str(value).lower()):
            roles.add(_ROLES[key])
    if "selected" in roles:
        raise InputError(
            f"The graph marks {name!r} as selected: it decided who is in the data. Such selection can make a treatment "
            "that does nothing look harmful, and is not allowed for here. Use data on everyone and remove the mark. "
            "In an audit, an outcome that was not seen can be left empty."
        )
    if {"latent", "adjusted"} <= roles:
        raise InputError(f"The graph marks {name!r} as both latent and adjusted. Remove one of the marks.")
    return roles


def _is_set(key: str, value: object, where: str) -> bool:
    answer = True if value is ALONE else _YES_NO.get(str(value).lower() or "no")
    if answer is None:
        raise InputError(f"The graph gives {where} the mark {key}={value}, which must be true or false.")
    return answer


def _arrow(written: str, marks: Marks, edge: str) -> str:
    """The arrow that is meant: ->, <- or <->."""
    arrow = _SPELLINGS.get(written) or re.sub("-+", "-", written)
    if "@" in arrow or "o" in arrow:
        raise InputError(f"The graph's edge {edge} has an end with a circle, so its direction is open. {EXAMPLE}")
    for source, said in _said_by_marks(arrow, marks, edge).items():
        if said == "-":
            raise InputError(f"The graph's edge {edge} has no direction ({source}). Write ->, <- or <->.")
        if said != arrow and arrow != "->":
            raise InputError(f"The graph's edge {edge} disagrees with {source}. Keep one of the two.")
        arrow = said
    return arrow


def _said_by_marks(arrow: str, marks: Marks, edge: str) -> dict[str, str]:
    """Each mark that gives the edge a direction, with that direction."""
    said = {"it is undirected": "-"} if arrow == "-" else {}
    if not marks:
        return said
    kinds = _kinds(marks)
    for key, value in marks.items():
        if key in _KIND_KEYS and re.fullmatch(r"[<o@-]-?[>o@-]", str(value)) and value not in ("->", "-->"):
            kinds.add("bidirected" if value in ("<->", "<>") else "undirected")
        elif key in _EDGE_KINDS and _is_set(key, value, f"the edge {edge}"):
            kinds.add(key)
        elif key == "directed" and not _is_set(key, value, f"the edge {edge}"):
            kinds.add("undirected")
        elif key in ("latent", "unobserved", "hidden", "selected") and _is_set(key, value, f"the edge {edge}"):
            raise InputError(
                f"The graph marks the edge {edge} as {key}. Mark a node in a statement of its own, as in "
                f'"u [{key}]", or write <-> for a hidden cause.'
            )
        elif value is ALONE and key not in (*_EDGE_KINDS, "directed"):
            raise InputError(
                f"The graph gives the edge {edge} the unknown mark {key!r}. Mark a node in a statement of its own, and "
                "put a name that has brackets in double quotes."
            )
    drawn = {key: str(marks[key]).lower() for key in ("dir", "arrowhead", "arrowtail") if marks.get(key)}
    if drawn:
        said[", ".join(f"{key}={value}" for key, value in drawn.items())] = _drawn(arrow, drawn, edge)
    for kind in sorted(kinds & _EDGE_KINDS.keys()):
        said[f"the mark {kind}"] = _EDGE_KINDS[kind]
    return said


def _drawn(arrow: str, drawn: Mapping[str, str], edge: str) -> str:
    """The arrow that Graphviz would draw. `dir` says which ends can have a shape, and the shape may be none."""
    if "dir" in drawn and drawn["dir"] not in _DIRECTIONS:
        raise InputError(f"The graph's edge {edge} has dir={drawn['dir']}. It must be forward, back, both or none.")
    arrow = _DIRECTIONS[drawn["dir"]] if "dir" in drawn else arrow
    if "dir" not in drawn and arrow == "->" and drawn.get("arrowtail", "none") != "none":
        raise InputError(f"The graph's edge {edge} has an arrowtail but no dir. For a hidden cause, add dir=both.")
    ends = {key: drawn.get(key, "normal") for key, sign in (("arrowtail", "<"), ("arrowhead", ">")) if sign in arrow}
    shapes = {key: shape for key, shape in ends.items() if shape != "none"}
    for key, shape in shapes.items():
        if "dot" in shape or (len(shapes) == 2 and not _POINTED.fullmatch(shape)):
            raise InputError(f"The graph's edge {edge} has {key}={shape}, which leaves its direction open. {EXAMPLE}")
    return "<" * ("arrowtail" in shapes) + "-" + ">" * ("arrowhead" in shapes)


def _kinds(marks: Marks) -> set[str]:
    """The words in marks such as `type=latent`."""
    return {word for key in _KIND_KEYS if key in marks for word in _words(marks[key])}


def _words(value: Any) -> set[str]:
    return set(re.findall(r"\w+", str(value).lower()))
