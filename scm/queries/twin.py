"""Two worlds of the same units: the one that the evidence comes from, and the one that is asked about."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from scm.node import Node
from scm.shifts import Copy, Shifted, step_name, steps_of
from scm.structure import Structure, ancestors

BEFORE = 0
AFTER = 1

Target = tuple[int, str]
"""A world, and a node in it."""


@dataclass(frozen=True)
class Plan:
    """The nodes that a question needs from each world, parents first. `after` has only those that may differ."""

    before: list[str]
    after: list[str]
    targets: list[Target]


@dataclass(frozen=True, eq=False)
class Twin:
    before: Structure
    after: Structure

    @cached_property
    def reached(self) -> frozenset[str]:
        """The nodes that may differ between the worlds."""
        reached: set[str] = set()
        for name in self.after.order:
            node = self.after.nodes[name]
            if node is not self.before.nodes[name] or reached.intersection(node.parents):
                reached.add(name)
        return frozenset(reached)

    def world(self, which: int) -> Structure:
        return self.before if which == BEFORE else self.after

    def plan(self, targets: list[Target], observed: Iterable[str]) -> Plan:
        asked = ancestors(self.after, [name for world, name in targets if world == AFTER])
        factual = [*observed, *(name for world, name in targets if world == BEFORE), *asked - self.reached]
        needed = ancestors(self.before, factual)
        return Plan(
            [name for name in self.before.order if name in needed],
            [name for name in self.after.order if name in asked and name in self.reached],
            targets,
        )

    @cached_property
    def unfolded(self) -> tuple[Twin, dict[str, str]]:
        """The two worlds with each shifted node as a chain of ordinary nodes, which every method can answer.

        The dict gives, for each such node, the step of its chain at which the factual value arises.
        """
        before: dict[str, Node] = {}
        after: dict[str, Node] = {}
        arises: dict[str, str] = {}
        for name, old in self.before.nodes.items():
            new = self.after.nodes[name]
            if isinstance(old, Shifted) or isinstance(new, Shifted):
                shifts = max(len(steps_of(old)), len(steps_of(new))) - 1
                names = [*(step_name(name, step) for step in range(shifts)), name]
                before |= _chain(names, steps_of(old))
                after |= _chain(names, steps_of(new))
                arises[name] = names[len(steps_of(old)) - 1]
        if not arises:
            return self, arises
        return Twin(self.before._with_nodes(before), self.after._with_nodes(after)), arises


def _chain(names: list[str], steps: list[Node]) -> dict[str, Node]:
    copies = [Copy(previous) for previous in names[len(steps) - 1 : -1]]
    return dict(zip(names, [*steps, *copies], strict=True))
