"""A causal graph without mechanisms: direct causes, and pairs of nodes that share a hidden cause."""

from __future__ import annotations

import graphlib
import itertools
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property

from scm.errors import InputError

Edge = tuple[str, str]


@dataclass(frozen=True)
class CausalGraph:
    """`edges` run from cause to effect. Each pair in `confounded` shares a hidden cause. `latent` nodes have no data.

    Nodes that are all confounded with each other may share a single hidden cause.

    >>> print(CausalGraph(("z", "d", "y"), (("z", "d"), ("d", "y")), (("d", "y"),)))
    z -> d; d -> y; d <-> y
    """

    nodes: tuple[str, ...]
    edges: tuple[Edge, ...] = ()
    confounded: tuple[Edge, ...] = ()
    latent: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name in itertools.chain(self.latent, *self.edges, *self.confounded):
            if name not in self.parents:
                raise InputError(f"The graph uses {name!r}, which is not among its nodes.")
        for first, second in self.confounded:
            if first == second:
                raise InputError(f"The graph joins {first!r} to itself with <->. Remove that edge.")
        try:
            graphlib.TopologicalSorter(self.parents).prepare()
        except graphlib.CycleError as error:
            raise InputError(
                f"The graph has a cycle: {' -> '.join(error.args[1])}. Remove one of these arrows, write <-> for a "
                "shared hidden cause, or give each point in time a node of its own."
            ) from None

    def __str__(self) -> str:
        joined = set(itertools.chain(*self.edges, *self.confounded))
        parts = [f"{_quoted(cause)} -> {_quoted(effect)}" for cause, effect in self.edges]
        parts += [f"{_quoted(first)} <-> {_quoted(second)}" for first, second in self.confounded]
        parts += [f"{_quoted(name)} [latent]" for name in self.latent]
        parts += [_quoted(name) for name in self.nodes if name not in joined and name not in self.latent]
        return "; ".join(parts)

    @cached_property
    def parents(self) -> dict[str, tuple[str, ...]]:
        """Each node's direct causes."""
        return {name: tuple(cause for cause, effect in self.edges if effect == name) for name in self.nodes}

    @cached_property
    def order(self) -> tuple[str, ...]:
        """The nodes, causes before effects."""
        return tuple(graphlib.TopologicalSorter(self.parents).static_order())

    def ancestors(self, names: Iterable[str]) -> set[str]:
        """`names` and all their causes."""
        found = set(names)
        for name in reversed(self.order):
            if name in found:
                found.update(self.parents[name])
        return found

    def descendants(self, names: Iterable[str]) -> set[str]:
        """`names` and all their effects."""
        found = set(names)
        for name in self.order:
            if found.intersection(self.parents[name]):
                found.add(name)
        return found

    def among(self, names: Collection[str]) -> CausalGraph:
        """These nodes, and the edges between them."""
        return CausalGraph(
            nodes=tuple(name for name in self.nodes if name in names),
            edges=tuple(edge for edge in self.edges if all(name in names for name in edge)),
            confounded=tuple(pair for pair in self.confounded if all(name in names for name in pair)),
            latent=tuple(name for name in self.latent if name in names),
        )

    def measured(self) -> CausalGraph:
        """The graph without its latent nodes: paths through them become arrows, and their shared effects <->."""
        if not self.latent:
            return self
        nodes = tuple(name for name in self.nodes if name not in self.latent)
        sources: dict[str, set[str]] = {}  # The node itself, and the latent nodes that reach it through latent ones.
        for name in self.order:
            sources[name] = {name}.union(*(sources[each] for each in self.parents[name] if each in self.latent))
        edges = [
            (cause, name)
            for name in nodes
            for cause, effect in self.edges
            if effect in sources[name] and cause in nodes
        ]
        joined = {*self.confounded, *((second, first) for first, second in self.confounded)}
        joined.update((name, name) for name in self.latent)
        confounded = [
            (first, second)
            for first, second in itertools.combinations(nodes, 2)
            if not joined.isdisjoint(itertools.product(sources[first], sources[second]))
        ]
        return CausalGraph(nodes, tuple(dict.fromkeys(edges)), tuple(confounded))


def _quoted(name: str) -> str:
    if name.replace(".", "_").isidentifier():
        return name
    return '"' + name.replace('"', '\\"') + '"'
