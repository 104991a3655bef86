"""The syntax of graphs as text: a list of edges, dagitty's language, DOT, and dagitty's old format.

Text becomes a `Sketch`, which keeps every mark. `scm.bounds.parsing` says what the marks mean.
"""

from __future__ import annotations

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any, TypeAlias
from urllib.parse import unquote

from scm.errors import InputError

if TYPE_CHECKING:
    from pyparsing import ParserElement

Marks: TypeAlias = dict[str, Any]
"""Attributes by their names in lower case. One that was written without a value has `ALONE`."""

ALONE = object()
EXAMPLE = 'Write edges such as "assigned -> took; took -> survived; took <-> survived".'

_CIRCLED = r'(?<=[\w"] )(?:o-[>o]|<-o)(?= [\w"])'
_ARROW = rf"{_CIRCLED}|[<@]?-+[>@]|[<@]-+|--+|[→←↔]"
_QUOTED = r'"(?:\\.|[^"\\])*+"'
_STRING = rf"{_QUOTED}(?:\s*\+\s*{_QUOTED})*"
_LETTER = r'(?!--|->|-@|/\*)[^\s"\[\]{};,<>=@→←↔]'
_COMMENT = r"/\*.*?\*/|(?:(?<!=)#|//)[^\n]*"
_COMMENT_LINE = r"(?m)^[ \t]*(?:#|//).*$"
# In a list of edges a name may hold # or spaces, so text that may be the rest of an edge is no comment.
_REMARK = r"/\*.*?\*/|(?<!\S)(?<![>→←↔-] )(?:#|//) [^\n;<>→←↔]*(?=\n|$)"
_GAP = rf"(?:\s|{_COMMENT})*+"
_KINDS = "dag|digraph|graph|c?pdag|mag|pag"
_HEADER = re.compile(rf"(?is){_GAP}(?:strict\b{_GAP})?({_KINDS})\b{_GAP}(?:(?:{_STRING}|[\w.-]++){_GAP})*+(?=\{{)")
_VARIABLE = re.compile(r"(.+?)(?:\s+([^\s@]+))?(?:\s+@\S+)?")
_CODES = {"E": "exposure", "O": "outcome", "A": "adjusted", "U": "latent", "S": "selected"}


@dataclass
class Sketch:
    """Nodes with their marks, and `links` as (first node, arrow, second node, marks). `settings` mark no node."""

    nodes: dict[str, Marks] = field(default_factory=dict)
    links: list[tuple[str, str, str, Marks]] = field(default_factory=list)
    settings: Marks = field(default_factory=dict)


def read_sketch(text: str) -> Sketch:
    """What the text says, in whichever of the notations it is written."""
    text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
    header = _HEADER.match(text)
    if header:
        dialect = header[1].lower()
        if dialect not in ("dag", "digraph"):
            raise InputError(f"The graph is a {dialect}, which leaves some directions open. Give a dag or a digraph.")
        return _read_statements(text, header.end(), dialect)
    bare = re.sub(rf"{_COMMENT_LINE}\n?", "", text)
    has_codes = re.search(r"\S\s*\n\s*\n\s*\S|\s@\S", bare)
    if has_codes and not re.search(r'->|<-|\s--\s|[{\[;"→←↔]', bare):
        return _read_old_format(bare)
    return _read_statements(re.sub(_COMMENT_LINE, "", text), 0, "edges")


@dataclass
class _Group:
    """Statements in braces. With a `name`, it adds to an earlier group of that name."""

    name: str | None
    statements: list[_Statement]


@dataclass
class _Statement:
    """`ends` with one of the `arrows` between each two. `own` are the marks of the first end, `marks` of the arrows."""

    ends: list[list[str] | _Group]
    arrows: list[str]
    own: Marks
    marks: Marks
    comma_follows: bool

    @property
    def is_lone_name(self) -> bool:
        return len(self.ends) == 1 and not self.own


@cache
def _grammar(dialect: str) -> ParserElement:
    """Names stay as they were written, quotes and all, since only an unquoted `node` can be a keyword."""
    import pyparsing as pp

    def token(pattern: str) -> ParserElement:
        return pp.Regex(pattern, re.DOTALL | re.IGNORECASE)

    def statements(name: ParserElement) -> ParserElement:
        end = group | pp.Group(pp.DelimitedList(name) if dialect == "digraph" else name, aslist=True)
        chain = end + marks + pp.Group(pp.ZeroOrMore(token(_ARROW) - end), aslist=True) + marks
        comma = pp.Opt(",", default="") if dialect != "edges" or name is word else pp.Empty()
        statement = (chain + comma).set_parse_action(lambda found: _statement(*found))
        if dialect != "edges":
            setting = pp.Group(word + pp.Suppress("=") - value) + pp.Opt(",").suppress()
            setting.set_parse_action(lambda found: _Statement([], [], {}, _marks(found), False))
            statement = setting | statement
        return pp.Group(pp.ZeroOrMore(pp.Suppress(";") | statement), aslist=True)

    word = token(rf"{_STRING}|(?:(?!//){_LETTER})+")
    # R's DiagrammeR has single quotes, since its DOT stands inside a string.
    single = token(r"'[^'\"\n]*'").set_parse_action(lambda found: f'"{found[0][1:-1]}"')
    html = pp.original_text_for(pp.nested_expr("<", ">", ignore_expr=None))
    value = token(r"-?[\d.]+(?:,-?[\d.]+)+!?") | single | word | html
    mark = pp.Group(word + pp.Opt(pp.Suppress("=") - value)) + pp.Opt(token("[;,]")).suppress()
    marks = pp.Group(pp.ZeroOrMore(pp.Suppress("[") - pp.ZeroOrMore(mark) - pp.Suppress("]")))
    inside = pp.Forward()
    title = pp.Opt(token(r"subgraph(?![\w.])").suppress() + pp.Opt(word, default=""), default="")
    group = title + pp.Suppress("{") - inside - pp.Suppress("}")
    group.set_parse_action(lambda found: _Group(_plain(found[0]) or None, list(found[1])))
    if dialect == "digraph":
        port = (pp.Literal(":") - token(rf"{_QUOTED}|[\w.]+")).suppress()
        inside <<= statements((single | token(rf"{_STRING}|(?:(?!//|:){_LETTER})+")) + pp.ZeroOrMore(port))
    else:
        inside <<= statements(word)
    if dialect == "edges":
        phrase = token(rf"{_STRING}|(?:{_LETTER})+(?:[ \t\xa0]+(?!{_REMARK}|{_CIRCLED})(?:{_LETTER})+)*")
        return (statements(phrase) + pp.StringEnd()).ignore(token(rf"\s+|{_REMARK}")).parse_with_tabs()
    whole = pp.Suppress("{") + inside + pp.Suppress("}") + pp.Opt(";") + pp.StringEnd()
    return whole.ignore(token(rf"\s+|{_COMMENT}")).parse_with_tabs()


def _statement(first: Any, own: Any, rest: Any, marks: Any, comma: str = "") -> _Statement:
    return _Statement([first, *rest[1::2]], list(rest[::2]), _marks(own), _marks(marks), bool(comma))


def _marks(pairs: Iterable[Sequence[str]]) -> Marks:
    return {_plain(key).lower(): _plain(value[0]) if value else ALONE for key, *value in pairs}


def _plain(written: str) -> str:
    """A name or a value without its quotes and escapes."""
    if not written.startswith('"'):
        return written
    joined = "".join(part[1:-1] for part in re.findall(_QUOTED, written, re.DOTALL))
    return re.sub(r"(?s)\\.", lambda escape: {'\\"': '"', "\\\n": ""}.get(escape[0], escape[0]), joined)


def _read_statements(text: str, start: int, dialect: str) -> Sketch:
    from pyparsing import ParseBaseException

    try:
        statements = _grammar(dialect).parse_string(text[start:])[0]
        reader = _Reader(statements, dialect)
        reader.read(statements, _Scope({}, {}))
    except ParseBaseException as error:
        raise InputError(_syntax_fault(text, start + error.loc)) from None
    except RecursionError:
        raise InputError("The graph's braces are nested too deeply to be read.") from None
    return reader.sketch


def _syntax_fault(text: str, place: int) -> str:
    before = text[:place].rstrip()
    after = text[place:].lstrip()
    line = text.count("\n", 0, len(text) - len(after)) + 1
    where = f"In line {line} of the graph" if "\n" in text.strip() else "In the graph"
    arrow = re.match(_ARROW, after) or re.search(rf"(?:{_ARROW})$", before[-20:])
    if arrow and not after.startswith('"'):
        return f"{where}, {arrow[0]} needs a node on each side. Marks in brackets go after the last node. {EXAMPLE}"
    if not after:
        return "The graph opens a brace or a bracket that it does not close."
    if after.startswith(","):
        return f"{where}, separate edges with semicolons, and put several nodes in braces: {{a, b}}."
    shown = after.splitlines()[0][:20]
    return f"{where}, there is a stray {after[0]!r} at {shown!r}. Put a name with signs in double quotes. {EXAMPLE}"


@dataclass
class _Scope:
    """The marks that a new `node` or `edge` starts with, and the nodes that were named within these braces."""

    node: Marks
    edge: Marks
    members: dict[str, None] = field(default_factory=dict)


class _Reader:
    """Carries out statements in their order, as Graphviz does."""

    def __init__(self, statements: Sequence[_Statement], dialect: str) -> None:
        self.dialect = dialect
        self.sketch = Sketch()
        self.scopes: dict[str, _Scope] = {}
        self.linked = set(_linked_names(statements, False))

    def read(self, statements: Sequence[_Statement], scope: _Scope) -> None:
        for first, second in itertools.pairwise(statements):
            if first.comma_follows and first.is_lone_name != second.is_lone_name:
                raise InputError(
                    "In the graph, a comma may or may not join a node to an edge or a mark. Separate edges with "
                    "semicolons, and put several nodes in braces: {a, b}."
                )
        for statement in statements:
            keyword = self._keyword(statement)
            if keyword == "node":
                scope.node = scope.node | statement.own
            elif keyword == "edge":
                scope.edge = scope.edge | statement.own
            elif keyword == "graph":
                self.sketch.settings |= statement.own | statement.marks
            else:
                self._add(statement, scope)

    def _keyword(self, statement: _Statement) -> str | None:
        """dagitty lets a node be called `node` or `edge`. It is one if an arrow joins it."""
        if not statement.ends:
            return "graph"
        first = statement.ends[0]
        if isinstance(first, _Group) or len(first) > 1 or first[0] in self.linked:
            return None
        return first[0].lower() if statement.own or self.dialect == "digraph" else None

    def _add(self, statement: _Statement, scope: _Scope) -> None:
        ends = [self._names(end, scope) for end in statement.ends]
        for name in ends[0]:
            self.sketch.nodes[name] |= statement.own
        marks = scope.edge | statement.marks
        for arrow, (firsts, seconds) in zip(statement.arrows, itertools.pairwise(ends), strict=True):
            self.sketch.links += [(first, arrow, second, marks) for first in firsts for second in seconds]

    def _names(self, end: list[str] | _Group, scope: _Scope) -> list[str]:
        if isinstance(end, _Group):
            inner = _Scope(scope.node, scope.edge)
            if end.name is not None:
                inner = self.scopes.setdefault(end.name, inner)
            self.read(end.statements, inner)
            names = list(inner.members)
        else:
            names = list(map(_node_name, end))
        for name in names:
            self.sketch.nodes.setdefault(name, dict(scope.node))
            scope.members[name] = None
        return names


def _node_name(written: str) -> str:
    if " - " in written and not written.startswith('"'):
        raise InputError(f"The graph has an edge with no direction, at {written!r}. Write ->, <- or <->.")
    return _plain(written)


def _linked_names(statements: Sequence[_Statement], is_linked: bool) -> Iterator[str]:
    for statement in statements:
        for end in statement.ends:
            if isinstance(end, _Group):
                yield from _linked_names(end.statements, is_linked or bool(statement.arrows))
            elif statement.arrows or (is_linked and not statement.own):
                yield from end


def _read_old_format(text: str) -> Sketch:
    """A line for each variable, a blank line, and then each cause with its effects, or else a matrix of 0 and 1."""
    variables, *blocks = re.split(r"\n\s*\n", text.strip())
    sketch = Sketch()
    for line in variables.splitlines():
        parts = _VARIABLE.fullmatch(line.strip())
        if parts is None or not re.fullmatch(r"[EOAUS\d]*", parts[2] or ""):
            raise InputError(
                f"The graph has no arrow, so it is read in dagitty's old format. There, the line {line.strip()!r} "
                f"must give a name and then one of the codes E, O, A, U and 1. {EXAMPLE}"
            )
        marks = {_CODES[code]: ALONE for code in parts[2] or "" if code in _CODES}
        sketch.nodes.setdefault(unquote(parts[1]), {}).update(marks)
    names = list(sketch.nodes)
    rows = [line.split() for block in blocks for line in block.splitlines()]
    cells = list(itertools.chain(*rows))
    if len(cells) == len(names) ** 2 and set(cells) <= {"0", "1"} - set(names):
        pairs = itertools.compress(itertools.product(names, repeat=2), map(int, cells))
        sketch.links = [(cause, "->", effect, {}) for cause, effect in pairs]
        return sketch
    listed: Counter[tuple[str, str]] = Counter()
    for row in rows:
        cause, *effects = _old_names(row, sketch)
        listed.update((cause, effect) for effect in effects)
    for (cause, effect), count in listed.items():
        if listed[effect, cause]:  # Two variables that list each other share a hidden cause.
            sketch.links.append((cause, "<->", effect, {}))
        if count > listed[effect, cause]:
            sketch.links.append((cause, "->", effect, {}))
    return sketch


def _old_names(words: Sequence[str], sketch: Sketch) -> Iterator[str]:
    """The variables in a line. A name may have several words, and a word with @ is a position."""
    waiting: list[str] = []
    for place, word in enumerate(words):
        if not (place and word.startswith("@")):
            waiting.append(unquote(word))
        if waiting and " ".join(waiting) in sketch.nodes:
            yield " ".join(waiting)
            waiting = []
    if waiting:
        raise InputError(f"The graph's edges name {waiting[0]!r}, which is not among the variables above them.")
