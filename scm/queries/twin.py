"""Two worlds of the same units: the one that the evidence comes from, and the one that is asked about."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from scm.errors import InputError, ModelError
from scm.mechanisms import Additive, Categorical
from scm.model import SCM
from scm.node import Constant, Node
from scm.noise import is_noise
from scm.queries.conditions import Domain, describe
from scm.states import is_text, plain_values
from scm.worlds import World

BEFORE, AFTER = 0, 1

Target = tuple[int, str]
"""A world, and a node in it."""

_TRIAL_UNITS, _TRIAL_SEED = 2_048, 2**61 - 1
_MAX_GRID = 100_000


@dataclass(frozen=True)
class Plan:
    """The nodes that a question needs from each world, parents first. `after` has only those that may differ."""

    before: list[str]
    after: list[str]
    targets: list[Target]


@dataclass(frozen=True, eq=False)
class Twin:
    before: SCM
    after: SCM

    @cached_property
    def reached(self) -> frozenset[str]:
        """The nodes that may differ between the worlds."""
        reached: set[str] = set()
        for name in self.after.order:
            node = self.after.nodes[name]
            if node is not self.before.nodes[name] or reached.intersection(node.parents):
                reached.add(name)
        return frozenset(reached)

    def plan(self, targets: list[Target], observed: Iterable[str]) -> Plan:
        asked = ancestors(self.after, [name for world, name in targets if world == AFTER])
        factual = [*observed, *(name for world, name in targets if world == BEFORE), *asked - self.reached]
        needed = ancestors(self.before, factual)
        return Plan(
            [name for name in self.before.order if name in needed],
            [name for name in self.after.order if name in asked and name in self.reached],
            targets,
        )

    def assumptions(self, plan: Plan) -> tuple[str, ...]:
        """What the answer takes on trust: the couplings of the nodes that both worlds draw."""
        named: dict[str, list[str]] = {}
        for name in plan.after:
            old, new = self.before.nodes[name], self.after.nodes[name]
            if name in plan.before and old.noise is not None and new.noise is not None:
                kind = "additive noise" if isinstance(new, Additive) else "the noise as the mechanism uses it"
                kind = f"the {new.coupling} coupling" if isinstance(new, Categorical) else kind
                named.setdefault(kind, []).append(name)
        return ("the model is right", *(f"{kind} for {listing(names)}" for kind, names in named.items()))


def ancestors(model: SCM, names: Iterable[str]) -> set[str]:
    """`names` and all that they depend on."""
    found = {name for name in names if model.node(name)}
    for name in reversed(model.order):
        if name in found:
            found.update(model.nodes[name].parents)
    return found


def domain(model: SCM, name: str) -> Domain:
    node = model.node(name)
    if node.states is not None:
        return Domain(name, np.array(node.states), np.array(node.states))
    seen = plain_values(name, _trial(model)[name])
    if seen.dtype == bool:
        return Domain(name, np.array([False, True]), seen)
    return Domain(name, _words(model, name) if is_text(seen) and node.noise is None else None, seen)


def _words(model: SCM, name: str) -> np.ndarray | None:
    """All the text that a node without noise can give, if its parents' states are known and few."""
    node, levels = model.nodes[name], []
    for known in (domain(model, parent) for parent in node.parents):
        if known.states is None or known.shape:
            return None
        levels.append(known.states)
    cells = math.prod(map(len, levels))
    if not levels or cells > _MAX_GRID:
        return None
    grid = {parent: each.ravel() for parent, each in zip(node.parents, np.meshgrid(*levels), strict=True)}
    try:
        return np.unique(plain_values(name, node.evaluate(name, grid, cells)))
    except ModelError:  # The grid may hold parents that never occur together.
        return None


@lru_cache(maxsize=2)
def _trial(model: SCM) -> World:
    return model.run(model.draw(_TRIAL_UNITS, _TRIAL_SEED))


def intervene(model: SCM, do: Mapping[str, object] | None) -> SCM:
    """`model.do(do)`, with each constant checked against what a trial run shows its node to be."""
    if do is not None and not isinstance(do, Mapping):
        raise InputError(f"An intervention is a dict such as {{'treated': False}}, not {do!r}.")
    changes = dict(do or {})
    for name, value in changes.items():
        if isinstance(value, str | int | float | np.generic):
            if value != value:
                raise InputError(f"Node {name!r} cannot be set to NaN.")
            if isinstance(model.node(name), Constant) and not isinstance(value, bool):
                continue  # A constant shows one value only, and do() has its own checks for it.
            known = domain(model, name)
            if not known.shape and not (known.seen.dtype.kind in "iu" and isinstance(value, float)):
                changes[name] = known.conform(np.array([value]))[0]
    return model.do(changes) if changes else model


def describe_action(do: Mapping[str, Any] | None) -> str:
    def one(name: str, value: Any) -> str:
        if isinstance(value, Constant):
            return describe(name, value.value)
        if isinstance(value, Node) or is_noise(value):
            return f"a new mechanism for {name}"
        return f"a policy for {name}" if callable(value) else describe(name, value)

    return listing([one(name, value) for name, value in (do or {}).items()]) or "no intervention"


def listing(items: list[str], most: int = 10) -> str:
    return ", ".join(items[:most]) + (f" and {len(items) - most:,} more" if len(items) > most else "")
