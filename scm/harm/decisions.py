"""What an action decides for each unit. A unit for which both worlds decide the same cannot be harmed."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np

from scm.harm.utility import UTILITY
from scm.node import Constant, Node
from scm.queries.domains import domain, trial
from scm.queries.readers import reader
from scm.queries.twin import Twin
from scm.shifts import Shifted, steps_of
from scm.structure import Structure, ancestors


@dataclass(frozen=True, eq=False)
class Decisions:
    """The causes of the utility that differ between a twin's two worlds, by their part in the question."""

    changed: list[str]
    """The nodes whose mechanisms differ."""
    foreseen: set[str]
    """The nodes whose value in each world could be noted before acting, as a treatment that follows a threshold."""
    felt: list[str]
    """The last of the changed and foreseen nodes. The action reaches the utility only through them."""
    later: dict[str, Node]
    """The nodes from there to the utility."""
    can_be_told: bool
    """Whether one could tell the units whose `felt` nodes agree, without knowing a coupling."""
    recorded: str | None
    """A treatment of two values that both worlds set. Records and an experiment show both worlds for each value."""

    @classmethod
    def of(cls, model: Structure, twin: Twin) -> Decisions:
        causes = ancestors(twin.before, [UTILITY]) | ancestors(twin.after, [UTILITY])
        pairs = {name: (twin.before.nodes[name], twin.after.nodes[name]) for name in twin.after.order}
        reached = {name: pair for name, pair in pairs.items() if name in causes and name in twin.reached}
        changed = [name for name in model.nodes if name in reached and pairs[name][0] is not pairs[name][1]]
        known = {name for name, node in model.nodes.items() if name not in twin.reached and not node.latent}
        foreseen: set[str] = set()
        for name, pair in reached.items():
            settled = [_is_settled(node, twin, known | foreseen) for node in pair]
            if all(settled) and name != UTILITY and not model.nodes[name].latent:
                foreseen.add(name)
        later = {name: pair[0] for name, pair in reached.items() if name not in foreseen and name not in changed}
        read = {parent for node in later.values() for parent in node.parents}
        felt = [name for name in reached if name in read and name not in later]
        can_be_told = not any(model.nodes[name].latent or _is_coupled(*pairs[name]) for name in changed)
        return cls(changed, foreseen, felt, later, can_be_told, _recorded(model, twin, changed))

    def spill_over(self, readers: Collection[str]) -> bool:
        """Whether a unit may feel what is decided for others."""
        if not readers:
            return False
        return any(reader(name) in readers or isinstance(node, Shifted) for name, node in self.later.items())


def _is_settled(node: Node, twin: Twin, known: set[str]) -> bool:
    """Whether the node comes before anything that the action changes, or is a function of `known` nodes."""
    return twin.reached.isdisjoint(node.parents) or (node.noise is None and known.issuperset(node.parents))


def _is_coupled(first: Node, second: Node) -> bool:
    """Whether each world makes a draw that the other does not, so that a coupling decides where they agree."""
    return all(
        any(step.noise is not None and step not in steps_of(other) for step in steps_of(node))
        for node, other in ((first, second), (second, first))
    )


def _new_steps(model: Structure, worlds: Iterable[Structure], name: str) -> list[Node]:
    own = steps_of(model.nodes[name])
    return [step for world in worlds for step in steps_of(world.nodes[name]) if step not in own]


def _recorded(model: Structure, twin: Twin, changed: list[str]) -> str | None:
    worlds = (twin.before, twin.after)
    actions = [[name for name, node in model.nodes.items() if world.nodes[name] is not node] for world in worlds]
    if len(changed) != 1 or actions != [changed, changed]:
        return None
    (name,) = changed
    if any(step.noise is not None for step in _new_steps(model, worlds, name)):
        return None
    known = domain(model, name)
    if isinstance(model.nodes[name], Constant) or model.nodes[name].latent or known.shape:
        return None
    values = set((known.seen if known.states is None else known.states).tolist())
    if len(values) != 2 or not all(values >= set(np.ravel(trial(world)[name]).tolist()) for world in worlds):
        return None
    return name
