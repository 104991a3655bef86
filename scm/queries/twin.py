"""Several worlds of the same units, and which nodes they have in common."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from scm.nesting import Elsewhere
from scm.node import Node
from scm.shifts import Copy, step_name, steps_of
from scm.structure import Structure, from_elsewhere

BEFORE = 0
AFTER = 1
THIRD = 2

Target = tuple[int, str]
"""A world, and a node in it."""

Value = TypeVar("Value")


@dataclass(frozen=True)
class Plan:
    """The nodes that a question needs from each world, parents first. A node is listed only in its home."""

    before: list[str]
    others: dict[int, list[str]]
    targets: list[Target]
    homes: list[dict[str, Target]]
    fold: Callable[..., np.ndarray] | None = None
    """If there is one, each block of sampled units keeps only this function of the targets."""

    @property
    def needed(self) -> dict[int, list[str]]:
        return {BEFORE: self.before, **self.others}

    def shared(self, which: int, worlds: Mapping[int, Mapping[str, Value]]) -> dict[str, Value]:
        """What a world takes from the earlier `worlds`, as they were worked out."""
        homes = self.homes[which].items()
        return {name: worlds[home][there] for name, (home, there) in homes if there in worlds.get(home, ())}


class Twin:
    """Any number of worlds. A question about harm compares `before` with `after`, and has the model as its third."""

    def __init__(self, *worlds: Structure) -> None:
        self.worlds = worlds
        self._networks: dict[Hashable, Parallel] = {}

    @property
    def before(self) -> Structure:
        return self.worlds[BEFORE]

    @property
    def after(self) -> Structure:
        return self.worlds[AFTER]

    def world(self, which: int) -> Structure:
        return self.worlds[which]

    @cached_property
    def reached(self) -> frozenset[str]:
        """The nodes that may differ between `before` and `after`."""
        reached: set[str] = set()
        for name in self.after.order:
            node = self.after.nodes[name]
            if node is not self.before.nodes[name] or reached.intersection(node.parents):
                reached.add(name)
        return frozenset(reached)

    @property
    def is_nested(self) -> bool:
        """Whether any node takes its value from another world."""
        return any(from_elsewhere(world) for world in self.worlds)

    @property
    def has_opposed(self) -> bool:
        """Whether any node has a negative correlation, which pairs two settings only."""
        steps = (step for world in self.worlds for node in world.nodes.values() for step in steps_of(node))
        return any((step.correlation or 0) < 0 for step in steps)

    def parallel(self, source: int, needed: Collection[int]) -> Parallel:
        """The worlds `needed` as the methods take them, where the evidence comes from the world `source`."""
        key = (source, frozenset(needed))
        if key not in self._networks:
            self._networks[key] = Parallel.of(self, source, sorted(needed)).unfolded()
        return self._networks[key]


@dataclass(frozen=True, eq=False)
class Parallel:
    """Worlds in an order in which they can be worked out: each `Under` comes before the world that reads it.

    The evidence comes from the first, `before`, which reads no other world. If it has an `Under`, it stands once
    more among the others, with the nodes that depend on it.
    """

    worlds: tuple[Structure, ...]
    places: Mapping[int, int]
    """Where each of the twin's worlds stands."""
    inner: Mapping[int, int]
    """Where the world of each `Under` stands, by its `id`."""
    arises: Mapping[str, str]
    """For each shifted node, the step of its chain at which its value in the first world arises."""

    @classmethod
    def of(cls, twin: Twin, source: int, needed: Iterable[int]) -> Parallel:
        worlds = [twin.world(source)]
        inner = {} if from_elsewhere(worlds[0]) else {id(worlds[0]): BEFORE}

        def place(world: object) -> int:
            assert isinstance(world, Structure)
            if id(world) not in inner:
                for node in from_elsewhere(world).values():
                    place(node.world)
                inner[id(world)] = len(worlds)
                worlds.append(world)
            return inner[id(world)]

        places = {which: place(twin.world(which)) for which in needed}
        return cls(tuple(worlds), places, inner, {})

    @property
    def before(self) -> Structure:
        return self.worlds[BEFORE]

    def world(self, which: int) -> Structure:
        return self.worlds[which]

    def unfolded(self) -> Parallel:
        """With each shifted node as a chain of ordinary nodes, which every method can answer."""
        chains: list[dict[str, Node]] = [{} for _ in self.worlds]
        arises: dict[str, str] = {}
        for name in dict.fromkeys(name for world in self.worlds for name in world.nodes):
            steps = {at: steps_of(world.nodes[name]) for at, world in enumerate(self.worlds) if name in world.nodes}
            shifts = max(map(len, steps.values())) - 1
            if shifts:
                names = [*(step_name(name, step) for step in range(shifts)), name]
                for at, own in steps.items():
                    chains[at].update(_chain(names, own))
                if BEFORE in steps:
                    arises[name] = names[len(steps[BEFORE]) - 1]
        pairs = zip(self.worlds, chains, strict=True)
        worlds = tuple(world._with_nodes(chain) if chain else world for world, chain in pairs)
        return Parallel(worlds, self.places, self.inner, arises)

    @cached_property
    def homes(self) -> list[dict[str, Target]]:
        """For each node of each world, the first world in which it has the same mechanism and the same parents."""
        homes: list[dict[str, Target]] = []
        firsts: dict[Hashable, Target] = {}
        for which, world in enumerate(self.worlds):
            own: dict[str, Target] = {}
            for name in world.order:
                node = world.nodes[name]
                if isinstance(node, Elsewhere):
                    if which != BEFORE:
                        own[name] = homes[self.inner[id(node.world)]][node.source]
                elif all(parent in own for parent in node.parents):
                    key = (name, node._identity(), *(own[parent] for parent in node.parents))
                    own[name] = firsts.setdefault(key, (which, name))
            homes.append(own)
        return homes

    def home(self, target: Target) -> Target:
        """Where a node of one of the twin's worlds is worked out."""
        which, name = target
        self.worlds[self.places[which]].node(name)
        return self.homes[self.places[which]][name]

    def plan(self, targets: list[Target], observed: Iterable[str]) -> Plan:
        """`targets` are in their homes, and the nodes `observed` in the first world."""
        needed = {*targets, *((BEFORE, name) for name in observed)}
        listed = {}
        for which, world in reversed(list(enumerate(self.worlds))):
            for name in reversed(world.order):
                if (which, name) in needed:
                    needed.update(self.homes[which][parent] for parent in world.nodes[name].parents)
            listed[which] = [name for name in world.order if (which, name) in needed]
        others = {which: listed[which] for which in range(AFTER, len(self.worlds))}
        return Plan(listed[BEFORE], others, targets, self.homes)


def _chain(names: list[str], steps: list[Node]) -> dict[str, Node]:
    copies = [Copy(previous) for previous in names[len(steps) - 1 : -1]]
    return dict(zip(names, [*steps, *copies], strict=True))
