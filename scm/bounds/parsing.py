"""The one reader of graphs: text, a file, or a graph of networkx or pgmpy, with what each of its marks means."""

from __future__ import annotations

import math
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
    "adjusted": "adjusted adjustment conditioned a",
    "exposure": "exposure exposures treatment source e",
    "outcome": "outcome outcomes target o",
}
_ROLES = {word: role for role, words in _ROLE_WORDS.items() for word in words.split()}
_ONLY_ALONE = {"u", "l", "s", "a", "e", "o", "source", "target"}
"""With another value than a written yes, as in `u=0.3`, these are somebody's data and no marks."""
_DESCRIPTIONS = {
    "confounder",
    "covariate",
    "instrument",
    "iv",
    "mediator",
    "moderator",
    "modifier",
    "collider",
    "proxy",
}
"""These only repeat what a node's arrows say."""
_MEASURED = {"observed", "measured"}
_KIND_KEYS = ("type", "kind", "role", "roles", "status", "class", "edge_type", "direction", "arrowstyle")
_YES_NO = dict.fromkeys(("true", "yes", "1", "1.0"), True) | dict.fromkeys(("false", "no", "0", "0.0", "none"), False)
_SPELLINGS = {"→": "->", "←": "<-", "↔": "<->"}
_DIRECTIONS = {"forward": "->", "back": "<-", "both": "<->", "none": "-"}
_EDGE_KINDS = {"bidirected": "<->", "undirected": "-"}
_UNCLEAR_EDGE = {"latent", "unobserved", "unmeasured", "hidden", "bidirectional"}
_UNCLEAR_EDGE |= {"confounded", "confounding", "correlated", "correlation", "covariance"}
"""On an arrow, these may mean a hidden cause in its place, one beside it, or only that it starts at a confounder."""
_POINTED = re.compile(r"o?[lr]?(normal|vee)|open|empty|halfopen")


def as_graph(graph: GraphLike) -> CausalGraph:
    """A graph from a list of edges, from dagitty's or DOT's text, from a file of these, or from networkx or pgmpy.

    `a -> b` is a direct cause, `a <-> b` a shared hidden cause, and `u [latent]` a node that has no data. A mark that
    would change the meaning in another way, such as `selected` or an edge with no direction, raises `InputError`.

    Args:
        graph: The text, the path of a file that holds it, a directed networkx graph, or a graph of pgmpy. A
            `CausalGraph` is returned as it is.

    Returns:
        The graph with its latent nodes and its marks. Its `measured()` gives the one among the measured nodes.

    Example:
        >>> from scm.bounds import as_graph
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
        raise InputError(
            f"A {type(graph).__name__} is not a directed graph of networkx or pgmpy. Give a graph of graphviz or pydot "
            f"as its DOT text. {EXAMPLE}"
        )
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
    values = {key: value for key, value in given.items() if not _is_blank(value)}
    return {str(key).lower(): value.strip('"') if isinstance(value, str) else value for key, value in values.items()}


def _is_blank(value: object) -> bool:
    """Attributes that came from a table have None or NaN where its cell was empty."""
    return value is None or (isinstance(value, float) and math.isnan(value))


def _meaning(sketch: Sketch) -> CausalGraph:
    for key in sketch.settings:
        if key in _ROLES.keys() - _ONLY_ALONE or key == "dir":
            raise InputError(f"The graph sets {key!r} for no node or edge. Put it in brackets after each one.")
    shown = {name: marks for name, marks in sketch.nodes.items() if not _is_invisible(marks)}
    roles = {name: _roles(name, marks) for name, marks in shown.items()}
    edges: dict[Edge, None] = {}
    confounded: dict[frozenset[str], Edge] = {}
    is_dashed: dict[Edge, bool] = {}
    for first, written, second, marks in sketch.links:
        if _is_invisible(marks):
            continue  # It only places the nodes in the picture.
        arrow = _arrow(written, marks, f"{first} {written} {second}")
        if arrow == "<->":
            confounded.setdefault(frozenset((first, second)), (first, second))
            continue
        edge = (first, second) if arrow == "->" else (second, first)
        edges[edge] = None
        if "latent" not in roles.get(edge[0], ()):
            _refuse_unclear(marks, edge)
        dashed = bool(_words(marks.get("style", "")) & {"dashed", "dotted"})
        if is_dashed.setdefault(edge, dashed) != dashed:
            raise InputError(
                f"The graph draws {edge[0]} -> {edge[1]} twice, once with a dashed or dotted style. If that one is a "
                "hidden cause, add dir=both to it. Otherwise remove it."
            )
    joined = {name for pair in (*edges, *confounded.values()) for name in pair}
    for name in sorted(joined - shown.keys()):
        raise InputError(f"The graph's node {name!r} has style=invis, yet arrows join it. Mark it [latent] instead.")
    if not shown:
        raise InputError(f"The graph is empty. {EXAMPLE}")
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


def _is_invisible(marks: Marks) -> bool:
    return "style" in marks and bool(_words(marks["style"]) & {"invis", "invisible"})


def _roles(name: str, marks: Marks) -> set[str]:
    roles = {_ROLES[word] for word in _kinds(marks) & _ROLES.keys() - _ONLY_ALONE}
    where = f"the node {name!r}"
    for written, value in marks.items():
        key = written.removeprefix("is_")
        if key in _MEASURED:
            if value != "" and not _is_set(key, value, where):
                roles.add("latent")
        elif key not in _ROLES and key not in _DESCRIPTIONS and value is ALONE:
            raise InputError(
                f"The graph gives {where} the unknown mark {key!r}. The marks are latent, exposure, outcome and "
                "adjusted. Put a name that has brackets in double quotes."
            )
        elif key not in _ROLES or (key in _ONLY_ALONE and not _is_written_yes(value)):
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
    return roles


def _is_written_yes(value: object) -> bool:
    return value is ALONE or (isinstance(value, str) and value.lower() in ("1", "true", "yes"))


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
        symbol = str(value).replace("|", "") if key in _KIND_KEYS else ""
        if symbol in ("<->", "<>") or (key, symbol.lower()) == ("direction", "both"):
            kinds.add("bidirected")
        elif re.fullmatch(r"[<o@-]-?[>o@-]", symbol) and symbol not in ("->", "-->"):
            kinds.add("undirected")
        elif key in _EDGE_KINDS and _is_set(key, value, f"the edge {edge}"):
            kinds.add(key)
        elif key == "directed" and not _is_set(key, value, f"the edge {edge}"):
            kinds.add("undirected")
        elif key == "selected" and _is_set(key, value, f"the edge {edge}"):
            raise InputError(f"The graph marks the edge {edge} as selected. Selection is not allowed for here.")
        elif value is ALONE and key not in (*_EDGE_KINDS, *_UNCLEAR_EDGE, "directed"):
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


def _refuse_unclear(marks: Marks, edge: Edge) -> None:
    """For an arrow that starts at a measured node."""
    if not marks:
        return
    where = f"the edge {edge[0]} -> {edge[1]}"
    words = _kinds(marks) & _UNCLEAR_EDGE
    words |= {key for key in marks.keys() & _UNCLEAR_EDGE if _is_set(key, marks[key], where)}
    if any(marks[key] != "" and not _is_set(key, marks[key], where) for key in marks.keys() & _MEASURED):
        words.add("unobserved")
    for word in sorted(words):
        raise InputError(
            f"The graph marks {where} as {word}, which may or may not mean a hidden cause. Remove the mark, and write "
            "-> for a direct cause, <-> (or dir=both) for a hidden one, or both. Mark a node in a statement of its "
            'own, as in "u [latent]".'
        )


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
        if "odot" in shape or (len(shapes) == 2 and not _POINTED.fullmatch(shape)):
            raise InputError(f"The graph's edge {edge} has {key}={shape}, which leaves its direction open. {EXAMPLE}")
    return "<" * ("arrowtail" in shapes) + "-" + ">" * ("arrowhead" in shapes)


def _kinds(marks: Marks) -> set[str]:
    """The words in marks such as `type=latent`, but for those that follow a "not"."""
    text = " ".join(str(marks[key]) for key in _KIND_KEYS if key in marks).lower()
    return _words(re.sub(r"\bbi[-_ ]", "bi", re.sub(r"\b(not|non)[-_ ]\w+", "", text)))


def _words(value: Any) -> set[str]:
    return set(re.findall(r"\w+", str(value).lower()))
