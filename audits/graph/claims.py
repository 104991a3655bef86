"""What a graph claims by the arrows and the hidden causes that it leaves out, as sentences."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from scm.bounds.graph import CausalGraph

Nodes: TypeAlias = tuple[str, ...]
Say: TypeAlias = Callable[[str], str]


@dataclass(frozen=True)
class NoArrow:
    """None of the `causes` changes any of the `effects`, except `through` these nodes. No `causes` stands for all."""

    causes: Nodes
    effects: Nodes
    through: Nodes = ()

    def words(self, say: Say) -> str:
        """As a clause, with what `say` calls each node."""
        effects = joined(self.effects, say, "or")
        if not self.causes:
            return f"nothing measured in the graph changes {effects}"
        causes = joined(self.causes, say, "and")
        if self.through:
            verb = "changes" if len(self.causes) == 1 else "change"
            return f"{causes} {verb} {effects} only through {joined(self.through, say, 'or')}"
        if len(self.causes) == 1:
            return f"{causes} does not change {effects}"
        if len(self.causes) == 2:
            return f"neither {joined(self.causes, say, 'nor')} changes {effects}"
        return f"none of {causes} changes {effects}"


@dataclass(frozen=True)
class NoHiddenCause:
    """Nothing unmeasured affects both `node` and one of the `others`, except `through` these nodes.

    Without a `node`, it is about any two of the `others`. To affect one of a pair by way of the other does not count.
    """

    node: str | None
    others: Nodes
    through: Nodes = ()

    def words(self, say: Say) -> str:
        """As a clause, with what `say` calls each node."""
        if self.node is None:
            return f"nothing unmeasured affects any two of {joined(self.others, say, 'and')}"
        which = ("", "either ", "any of ")[min(len(self.others), 3) - 1]
        clause = f"nothing unmeasured affects both {say(self.node)} and {which}{joined(self.others, say, 'or')}"
        ways = [say(name) for name in self.through if name not in self.others]
        if len(ways) < len(self.through):
            ways.append("the other of these" if len(self.others) == 2 else "another of these")
        return f"{clause}, except through {joined(ways, str, 'or')}" if ways else clause


Claim: TypeAlias = NoArrow | NoHiddenCause


def joined(names: Sequence[str], say: Say, word: str) -> str:
    """The names with commas between them, and this `word` before the last."""
    *others, last = map(say, names)
    return f"{', '.join(others)} {word} {last}" if others else last


def missing_arrows(graph: CausalGraph, first: Sequence[str] = ()) -> Iterator[NoArrow]:
    """Claims that rule out each arrow that the graph lacks, but for those that would close a cycle.

    Those on the causes of the nodes in `first` lead.
    """
    unrelated: dict[Nodes, list[str]] = {}
    for effect in dict.fromkeys([*first, *graph.nodes]):
        earlier = graph.ancestors([effect])
        related = earlier | graph.descendants([effect])
        by_way: dict[Nodes, list[str]] = {}
        for cause in graph.nodes:
            if cause in earlier and cause != effect and cause not in graph.parents[effect]:
                by_way.setdefault(_ways(graph, cause, effect), []).append(cause)
        yield from (NoArrow(tuple(causes), (effect,), through) for through, causes in by_way.items())
        others = tuple(name for name in graph.nodes if name not in related)
        if others and effect in first:
            yield NoArrow(others, (effect,))
        elif others:
            unrelated.setdefault(others if graph.parents[effect] else (), []).append(effect)
    yield from (NoArrow(causes, tuple(effects)) for causes, effects in unrelated.items())


def missing_hidden_causes(graph: CausalGraph, first: Sequence[str] = ()) -> Iterator[NoHiddenCause]:
    """Claims that rule out each hidden cause that the graph lacks. Those on the nodes in `first` lead."""
    waiting = list(dict.fromkeys([*first, *reversed(graph.order)]))
    while waiting:
        left = graph.among(waiting)
        if len(waiting) > 2 and not left.confounded and not any(graph.parents[name] for name in waiting):
            yield NoHiddenCause(None, left.nodes)
            return
        node = waiting.pop(0)
        apart = [name for name in left.nodes if name != node and not _are_confounded(graph, node, name)]
        ways = {name: _shared_ways(graph, node, name) for name in apart}
        leading = [name for name in apart if name in first]
        plain = [name for name in apart if name not in first and not ways[name]]
        rest = [name for name in apart if name not in first and ways[name]]
        for others in filter(None, (leading, plain, rest)):
            through = tuple(name for name in graph.nodes if any(name in ways[each] for each in others))
            yield NoHiddenCause(node, tuple(others), through)


def chief_claims(graph: CausalGraph, treatment: str, outcome: str) -> list[Claim]:
    """What lets the data speak of the treatment: no path, no confounding, a mediator or an instrument.

    It is empty if the graph has none of these.
    """
    later = graph.descendants([treatment])
    if outcome not in later:
        return [NoArrow((treatment,), (outcome,))]
    if not _are_confounded(graph, treatment, outcome):
        return [_no_hidden_cause(graph, treatment, outcome)]
    if treatment not in graph.parents[outcome]:
        mediators = _ways(graph, treatment, outcome)
        claims: list[Claim] = [NoArrow((treatment,), (outcome,), mediators)]
        if len(mediators) == 1 and not _are_confounded(graph, mediators[0], outcome):
            claims.append(_no_hidden_cause(graph, mediators[0], outcome))
        return claims
    for name in graph.parents[treatment]:
        if name not in graph.parents[outcome] and not _are_confounded(graph, name, outcome):
            return [NoArrow((name,), (outcome,), _ways(graph, name, outcome)), _no_hidden_cause(graph, name, outcome)]
    return []


def _no_hidden_cause(graph: CausalGraph, first: str, second: str) -> NoHiddenCause:
    return NoHiddenCause(first, (second,), _shared_ways(graph, first, second))


def _are_confounded(graph: CausalGraph, first: str, second: str) -> bool:
    return (first, second) in graph.confounded or (second, first) in graph.confounded


def _ways(graph: CausalGraph, cause: str, effect: str) -> Nodes:
    """The first stops of the paths from the cause to the effect, or their last stops if those are fewer."""
    between = graph.descendants([cause]) & graph.ancestors([effect])
    firsts = tuple(name for name in graph.nodes if name in between and cause in graph.parents[name])
    lasts = tuple(name for name in graph.nodes if name in between and name in graph.parents[effect])
    return min(firsts, lasts, key=len)


def _shared_ways(graph: CausalGraph, first: str, second: str) -> Nodes:
    """Causes of the two, none of them spare, that stand in the way of anything unmeasured that affects both."""

    def are_separated(blocked: Collection[str]) -> bool:
        one = _reaching(graph, first, {second, *blocked})
        other = _reaching(graph, second, {first, *blocked})
        pairs = (pair for each in graph.confounded for pair in (each, each[::-1]))
        return one.isdisjoint(other) and not any(start in one and end in other for start, end in pairs)

    if are_separated(()):
        return ()
    ways = {*graph.parents[first], *graph.parents[second]} - {first, second}
    for name in graph.nodes:
        if name in ways and are_separated(ways - {name}):
            ways.remove(name)
    return tuple(name for name in graph.nodes if name in ways)


def _reaching(graph: CausalGraph, name: str, blocked: Collection[str]) -> set[str]:
    """The node, and those with a path to it that avoids the `blocked` ones."""
    found = {name}
    for each in reversed(graph.order):
        if each in found:
            found.update(cause for cause in graph.parents[each] if cause not in blocked)
    return found
