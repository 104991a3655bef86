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
    """Direct causes and shared hidden causes among named nodes. `as_graph` reads one from text.

    Nodes that are all confounded with each other may share a single hidden cause. The last four fields keep what the
    author marked, and do not count when graphs are compared.

    Attributes:
        nodes: The names of all the nodes, measured or not.
        edges: Pairs of a cause and its direct effect. They may form no cycle.
        confounded: Pairs of nodes that share a hidden cause.
        latent: The nodes that have no data.
        exposures: The nodes that are marked as the treatment.
        outcomes: The nodes that are marked as the outcome.
        adjusted: The nodes that are marked as adjusted for.
        labels: Pairs of a node and the text that a picture shows for it.

    Example:
        >>> from scm.bounds import CausalGraph
        >>> graph = CausalGraph(("z", "d", "y"), edges=(("z", "d"), ("d", "y")), confounded=(("d", "y"),))
        >>> print(graph)
        z -> d; d -> y; d <-> y
        >>> sorted(graph.descendants(["d"]))
        ['d', 'y']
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
        """Follow the arrows backwards.

        Args:
            names: The nodes to start from.

        Returns:
            Those nodes and all their causes, direct or not.
        """
        found = set(names)
        for name in reversed(self.order):
            if name in found:
                found.update(self.parents[name])
        return found

    def descendants(self, names: Iterable[str]) -> set[str]:
        """Follow the arrows forwards.

        Args:
            names: The nodes to start from.

        Returns:
            Those nodes and all their effects, direct or not.
        """
        found = set(names)
        for name in self.order:
            if found.intersection(self.parents[name]):
                found.add(name)
        return found

    def among(self, names: Collection[str]) -> CausalGraph:
        """A part of the graph. Unlike in `measured`, a path through a dropped node is lost.

        Args:
            names: The nodes to keep.

        Returns:
            Those nodes with the arrows and hidden causes between them. Of the marks, only `latent` is kept.
        """
        return CausalGraph(
            nodes=tuple(name for name in self.nodes if name in names),
            edges=tuple(edge for edge in self.edges if all(name in names for name in edge)),
            confounded=tuple(pair for pair in self.confounded if all(name in names for name in pair)),
            latent=tuple(name for name in self.latent if name in names),
        )

    def renamed(self, names: Mapping[str, str]) -> CausalGraph:
        """The graph under other names. Nodes that get the same name become one.

        Args:
            names: The new name for each old one. Other nodes keep theirs.

        Returns:
            A new graph, in which a renamed node has no label.
        """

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
        """Match the nodes to a table's columns by their labels.

        Args:
            has_column: Says whether the table has a column of some name.

        Returns:
            The graph in which each measured node that has no column takes the name of its label, if that has one.
        """
        labels = [(name, label) for name, label in self.labels if name not in self.latent and not has_column(name)]
        names = {name: label for name, label in labels if label.strip() and has_column(label)}
        taken = Counter(names.get(name, name) for name in self.nodes)
        for label in names.values():
            if taken[label] > 1:
                raise InputError(f"Several nodes of the graph have the name or the label {label!r}. Rename one.")
        return self.renamed(names) if names else self

    def unused_labels(self, has_column: Callable[[str], bool]) -> list[str]:
        """Find the nodes that could mean two columns of a table.

        Args:
            has_column: Says whether the table has a column of some name.

        Returns:
            A warning for each measured node that has one column by its name and another by its label.
        """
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
