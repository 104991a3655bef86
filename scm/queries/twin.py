"""Two worlds of the same units: the one that the evidence comes from, and the one that is asked about."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from scm.densities import same_stream
from scm.errors import InputError
from scm.node import Constant, Node
from scm.queries.conditions import describe
from scm.queries.domains import intervene
from scm.shifts import Copy, step_name, steps_of
from scm.structure import Action, Structure, ancestors, causal_graph

if TYPE_CHECKING:
    import networkx as nx


BEFORE = 0
AFTER = 1
THIRD = 2

Target = tuple[int, str]
"""A world, and a node in it."""


@dataclass(frozen=True)
class Plan:
    """The nodes that a question needs from each world, parents first. `others` has only those that may differ."""

    before: list[str]
    others: dict[int, list[str]]
    targets: list[Target]

    @property
    def after(self) -> list[str]:
        return self.others[AFTER]


@dataclass(frozen=True, eq=False)
class Twin:
    """A question about harm has a `third` world where neither of those compared is the model as it stands."""

    before: Structure
    after: Structure
    third: Structure | None = None

    @cached_property
    def worlds(self) -> tuple[Structure, ...]:
        return (self.before, self.after) if self.third is None else (self.before, self.after, self.third)

    @cached_property
    def reached(self) -> frozenset[str]:
        """The nodes that may differ between `before` and `after`."""
        reached: set[str] = set()
        for name in self.after.order:
            node = self.after.nodes[name]
            if node is not self.before.nodes[name] or reached.intersection(node.parents):
                reached.add(name)
        return frozenset(reached)

    def world(self, which: int) -> Structure:
        return self.worlds[which]

    def plan(self, targets: list[Target], observed: Iterable[str]) -> Plan:
        factual = [*observed, *(name for world, name in targets if world == BEFORE)]
        others = {}
        for which, other in enumerate(self.worlds[AFTER:], AFTER):
            reached = self.reached if which == AFTER else Twin(self.before, other).reached
            asked = ancestors(other, [name for world, name in targets if world == which])
            factual += asked - reached
            others[which] = [name for name in other.order if name in asked and name in reached]
        needed = ancestors(self.before, factual)
        return Plan([name for name in self.before.order if name in needed], others, targets)

    def oriented(self, targets: list[Target], source: int) -> tuple[Twin, list[Target]]:
        """The worlds that a question needs, and its targets, with the `source` of its evidence as `before`."""
        if source == THIRD:
            swap = {BEFORE: THIRD, AFTER: AFTER, THIRD: BEFORE}
            return Twin(self.worlds[THIRD], self.after, self.before), [(swap[world], name) for world, name in targets]
        if self.third is not None and all(world != THIRD for world, _ in targets):
            return Twin(self.before, self.after), targets
        return self, targets

    @cached_property
    def unfolded(self) -> tuple[Twin, dict[str, str]]:
        """The worlds with each shifted node as a chain of ordinary nodes, which every method can answer.

        The dict gives, for each such node, the step of its chain at which the factual value arises.
        """
        chains: list[dict[str, Node]] = [{} for _ in self.worlds]
        arises: dict[str, str] = {}
        for name in self.before.nodes:
            steps = [steps_of(world.nodes[name]) for world in self.worlds]
            shifts = max(map(len, steps)) - 1
            if shifts:
                names = [*(step_name(name, step) for step in range(shifts)), name]
                for chain, own in zip(chains, steps, strict=True):
                    chain.update(_chain(names, own))
                arises[name] = names[len(steps[BEFORE]) - 1]
        if not arises:
            return self, arises
        return Twin(*(world._with_nodes(chain) for world, chain in zip(self.worlds, chains, strict=True))), arises


def _chain(names: list[str], steps: list[Node]) -> dict[str, Node]:
    copies = [Copy(previous) for previous in names[len(steps) - 1 : -1]]
    return dict(zip(names, [*steps, *copies], strict=True))


def twin_graph(model: Structure, do: Action) -> nx.DiGraph[str]:
    """See `SCM.graph`."""
    twin = Twin(model, intervene(model, do))
    graph = causal_graph(model)
    copies = {name: f"{name}*" for name in twin.after.order if name in twin.reached}
    for name in model.nodes:
        if name in copies:
            graph.nodes[name].update(world="factual", band=0)
        else:
            graph.nodes[name].update(world="both", band=1)
    for name, copy in copies.items():
        node = twin.after.nodes[name]
        noise = f"u({name})"
        for taken in {copy, noise} & model.nodes.keys():
            raise InputError(f"The twin network needs the name {taken!r}, which a node has: rename that node.")
        about = {"latent": node.latent, "noise": node.noise, "intervened": name in do}
        label = describe(copy, node.value) if isinstance(node, Constant) else copy
        graph.add_node(copy, world="counterfactual", band=2, label=label, **about)
        graph.add_edges_from((copies.get(parent, parent), copy) for parent in node.parents)
        if same_stream(model.nodes[name].noise, node.noise):
            graph.add_node(noise, world="noise", band=1, latent=True, noise=node.noise)
            graph.add_edges_from([(noise, name), (noise, copy)])
    return graph
