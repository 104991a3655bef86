"""The nodes of a question whose mechanisms read other units, as a policy for the top fifth does."""

from __future__ import annotations

import warnings
import weakref
from collections.abc import Collection, Iterable

import numpy as np

from scm.errors import ModelError
from scm.node import Constant, Node
from scm.queries.domains import TRIAL_SEED, TRIAL_UNITS, trial
from scm.queries.evidence import Evidence
from scm.queries.twin import Parallel, Plan, Target
from scm.shifts import Shifted, steps_of
from scm.states import plain_values
from scm.structure import Structure, ancestors
from scm.units import Units
from scm.worlds import World, inputs_of, simulate

_GLANCE = 256

_FOUND: weakref.WeakKeyDictionary[Structure, dict[tuple[str, int], bool]] = weakref.WeakKeyDictionary()
"""A table asks one question for each pattern of missing cells, and each has the same nodes."""


def reader(name: str) -> str:
    """What an answer calls a node that reads other units."""
    return f"node {name!r}"


def reading_nodes(twin: Parallel, plan: Plan, n: int) -> list[Target]:
    """The nodes of the plan that read other units, in a population of `n`. The twin has no shifted nodes."""
    needed = plan.needed
    return [(world, name) for world, names in needed.items() for name in readers_among(twin.world(world), names, n)]


def reading_conditions(model: Structure, evidence: Evidence, n: int) -> list[str]:
    """The nodes on which the evidence is a condition that reads other units."""
    found = []
    for name, condition in evidence.conditions.items():
        if callable(condition) and not Node(condition, parents=[name]).is_unitwise():
            node = Node(evidence.predicates[name], parents=[name])
            values = plain_values(name, trial(model)[name])
            if node.reads_others(name, {name: values}, n, _states(model, node, {name: values})):
                found.append(name)
    return found


def readers_among(model: Structure, names: Iterable[str], n: int) -> list[str]:
    """Those of the model's nodes `names` that read other units, in a population of `n`."""
    doubtful = [name for name in names if not model.nodes[name].is_unitwise()]
    found = _FOUND.setdefault(model, {})
    untried = [name for name in doubtful if (name, n) not in found]
    world = _trial(model, untried, n) if untried else None
    for name in untried:
        if world is None:
            found[name, n] = False
            continue
        node = model.nodes[name]
        inputs = inputs_of(node, world, world.units, name)
        found[name, n] = node.reads_others(name, inputs, n, _states(model, node, inputs))
    return [name for name in doubtful if found[name, n]]


def shows_a_reader(world: World, names: Collection[str], like: World | None = None) -> bool:
    """A quick look at these nodes and their causes, in a world that was simulated whole and so is right either way.

    What was looked at for the same nodes in the world `like` is passed over.
    """
    looked_at = () if like is None else [name for name in ancestors(like.model, names) if world[name] is like[name]]
    for name in ancestors(world.model, names).difference(looked_at):
        node = world.model.nodes[name]
        if isinstance(node, Shifted):
            if not all(step.is_unitwise() for step in steps_of(node)):
                return True
            continue
        inputs = {key: values[:_GLANCE] for key, values in inputs_of(node, world, world.units, name).items()}
        if node.reads_others(name, inputs):
            return True
    return False


def _trial(model: Structure, names: list[str], n: int) -> World | None:
    """A short run of these nodes, or a full one if a mechanism needs that many units."""
    needed = ancestors(model, names)
    part = Structure({name: node for name, node in model.nodes.items() if name in needed})
    failure = None
    for size in (TRIAL_UNITS, n):
        try:
            with np.errstate(all="ignore"):
                return simulate(part, Units(size, TRIAL_SEED), alone=True)
        except ModelError as error:
            failure = error
    warnings.warn(
        f"The answer assumes that no mechanism reads other units. A trial run failed, so that is unchecked: {failure}",
        stacklevel=2,
    )
    return None


def _states(model: Structure, node: Node, inputs: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The states of the node's finite parents, since a trial run may lack the rare ones."""
    states = {}
    for parent in node.parents:
        listed = (False, True) if inputs[parent].dtype == bool else model.nodes[parent].states
        if listed and inputs[parent].ndim == 1 and not isinstance(model.nodes[parent], Constant):
            states[parent] = np.array(listed)
    return states
