"""A causal graph without mechanisms: direct causes, and pairs of nodes that share a hidden cause."""

from __future__ import annotations

import graphlib
import itertools
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from scm.errors import InputError

Edge = tuple[str, str]


@dataclass(frozen=True)
class CausalGraph:
    """`edges` run from cause to effect. Each pair in `confounded` shares a hidden cause. `latent` nodes have no data.

    Nodes that are all confounded with each other may share a single hidden cause.

    The other fields keep what the author marked, and do not count when graphs are compared: the `exposures`, the
    `outcomes`, the `adjusted` nodes, and `labels`, which are pairs of a node and the text that a picture shows for it.

    >>> print(CausalGraph(("z", "d", "y"), (("z", "d"), ("d", "y")), (("d", "y"),)))
    z -> d; d -> y; d <-> y
    """

    nodes: tuple[str, ...]
    edges: tuple[Edge, ...] = ()
    confounded: tuple[Edge, ...] = ()
    latent: tuple[str, ...] = ()
    exposures: tuple[str, ...] = field(default=(), compare=False, repr=False)
    outcomes: tuple[str, ...] = field(default=(), compare=False, repr=False)
    adjusted: tuple[str, ...] = field(default=(), compare=False, repr=False)
    labels: tuple[tuple[str, str], ...] = field(default=(), compare=False, repr=False)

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
        parts = [f"{written_name(cause)} -> {written_name(effect)}" for cause, effect in self.edges]
        parts += [f"{written_name(first)} <-> {written_name(second)}" for first, second in self.confounded]
        parts += [f"{written_name(name)} [latent]" for name in self.latent]
        parts += [written_name(name) for name in self.nodes if name not in joined and name not in self.latent]
        return "; ".join(parts)

    @cached_property
    def parents(self) -> dict[str, tuple[str, ...]]:
        """Each node's direct causes."""
        causes: dict[str, list[str]] = {name: [] for name in self.nodes}
        for cause, effect in self.edges:
            causes.get(effect, []).append(cause)
        return {name: tuple(own) for name, own in causes.items()}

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

    def renamed(self, names: Mapping[str, str]) -> CausalGraph:
        """The graph in which each key of `names` is called by its value. Nodes that get the same name become one."""

        def nodes(own: Iterable[str]) -> tuple[str, ...]:
            return tuple(dict.fromkeys(names.get(name, name) for name in own))

        def pairs(own: Iterable[Edge]) -> tuple[Edge, ...]:
            return tuple(dict.fromkeys((pair[0], pair[1]) for pair in map(nodes, own) if len(pair) == 2))

        latent, exposures, outcomes, adjusted = map(nodes, (self.latent, self.exposures, self.outcomes, self.adjusted))
        labels = tuple(pair for pair in self.labels if pair[0] not in names)
        return CausalGraph(
            nodes(self.nodes), pairs(self.edges), pairs(self.confounded), latent, exposures, outcomes, adjusted, labels
        )

    def named_after(self, has_column: Callable[[str], bool]) -> CausalGraph:
        """The graph in which a node that has no column, by `has_column`, takes the name of a label that has one."""
        labels = [(name, label) for name, label in self.labels if name not in self.latent and not has_column(name)]
        names = {name: label for name, label in labels if label.strip() and has_column(label)}
        taken = Counter(names.get(name, name) for name in self.nodes)
        for label in names.values():
            if taken[label] > 1:
                raise InputError(f"Several nodes of the graph have the name or the label {label!r}. Rename one.")
        return self.renamed(names) if names else self

    def unused_labels(self, has_column: Callable[[str], bool]) -> list[str]:
        """A warning for each node that has a column by its name, by `has_column`, and another one by its label."""
        return [
            f"The graph's node {name!r} has the label {label!r}, and the table has a column of each name. The column "
            f"{name!r} is used. If you meant the other one, rename the node."
            for name, label in self.labels
            if name not in self.latent and label.strip().casefold() not in ("", name.strip().casefold())
            if has_column(name) and has_column(label)
        ]

    def measured(self) -> CausalGraph:
        """The graph without its latent nodes: paths through them become arrows, and their shared effects <->."""
        if not self.latent:
            return self
        latent = set(self.latent)
        nodes = tuple(name for name in self.nodes if name not in latent)
        sources: dict[str, set[str]] = {}  # The node itself, and the latent nodes that reach it through latent ones.
        for name in self.order:
            sources[name] = {name}.union(*(sources[each] for each in self.parents[name] if each in latent))
        reached: dict[str, list[int]] = {name: [] for name in self.nodes}
        for place, name in enumerate(nodes):
            for source in sources[name]:
                reached[source].append(place)
        arrows = [(place, cause) for cause, effect in self.edges if cause not in latent for place in reached[effect]]
        edges = [(cause, nodes[place]) for place, cause in sorted(arrows, key=lambda arrow: arrow[0])]
        joined: set[tuple[int, int]] = set()
        for first, second in (*self.confounded, *((name, name) for name in latent)):
            pairs = itertools.product(reached[first], reached[second])
            joined.update((min(pair), max(pair)) for pair in pairs if pair[0] != pair[1])
        confounded = tuple((nodes[first], nodes[second]) for first, second in sorted(joined))
        return replace(self, nodes=nodes, edges=tuple(dict.fromkeys(edges)), confounded=confounded, latent=())


def written_name(name: str) -> str:
    """The name as it must stand in a graph's text."""
    if name.replace(".", "_").isidentifier() and name.lower() not in ("node", "edge", "graph", "subgraph"):
        return name
    return '"' + name.replace('"', '\\"') + '"'
