"""Where a model could hide a cause too rare for any draw: in a step from continuous noise to a few values."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from scm.mechanisms.additive import Additive
from scm.mechanisms.categorical import Categorical
from scm.queries.abduction import parents_of
from scm.queries.conditions import Domain
from scm.queries.domains import trial
from scm.states import is_text
from scm.structure import Structure


def find_steps(model: Structure, names: list[str], known: Collection[str]) -> list[str]:
    """Those of `names`, in causal order, that are such a step. The evidence fixes the nodes that are `known`."""
    steps = []
    smooth: set[str] = set()
    for name in names:
        node = model.nodes[name]
        uses_own_noise = node.noise is not None and not isinstance(node, Categorical | Additive)
        if (uses_own_noise or smooth.intersection(node.parents)) and not _is_smooth(_effect(model, name)):
            steps.append(name)
        if name not in known and node.states is None and _is_smooth(trial(model)[name]):
            smooth.add(name)
    return steps


def _effect(model: Structure, name: str) -> np.ndarray:
    """What the node's mechanism gives in a trial run: probabilities, a centre, or the values themselves."""
    node = model.nodes[name]
    world = trial(model)
    parents = parents_of(node, dict(world))
    if isinstance(node, Categorical):
        return node.chances(name, parents, world.units.n)
    if isinstance(node, Additive):
        return np.broadcast_to(node.centre(name, parents, world[name].shape), world[name].shape)
    return world[name]


def _is_smooth(values: np.ndarray) -> bool:
    """Whether many of the values occur only once."""
    if is_text(values):
        return False
    numbers = values.astype(float)
    return Domain("", None, numbers).is_continuous_at(numbers)
