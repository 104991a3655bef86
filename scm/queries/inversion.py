"""Exact answers where the evidence leaves no doubt: additive noise is what remains of an observed value."""

from __future__ import annotations

from typing import NoReturn

import numpy as np

from scm.densities import is_unbounded, log_density, same_stream
from scm.mechanisms.additive import Linear
from scm.mechanisms.categorical import Categorical
from scm.node import Node, Values
from scm.queries.abduction import (
    determined,
    is_correlated,
    is_invertible,
    parents_of,
    refuse_continuous,
    refuse_nan,
    replay,
    residual,
)
from scm.queries.conditions import equal
from scm.queries.evidence import Evidence, NotApplicable
from scm.queries.outcomes import Outcomes
from scm.queries.twin import BEFORE, Parallel, Plan
from scm.states import encode, plain_values
from scm.units import BLOCK, Units, in_order

_WITNESS_DRAWS = 4_000_000
"""The most draws of a plain node, beyond one for each row, spent on showing that its observed value is possible."""


def invert(twin: Parallel, plan: Plan, evidence: Evidence, threads: int | None) -> list[Outcomes]:
    known = determined(twin, plan.before, evidence)
    _check(twin, plan, evidence, known)

    def answer(batch: Evidence) -> Outcomes:
        before: Values = {}
        for name in plan.before:
            if name in known:
                before[name] = factual_value(twin, name, before, batch)
        worlds = {BEFORE: before}
        for which, names in plan.others.items():
            world = plan.shared(which, worlds)
            for name in names:
                world[name] = _again(twin, name, twin.world(which).nodes[name], before, world, batch.rows)
            worlds[which] = world
        values = [refuse_nan(name, worlds[world][name]) for world, name in plan.targets]
        return Outcomes("inversion", [each[:, None] for each in values], np.broadcast_to(1.0, (batch.rows, 1)))

    return list(in_order(answer, evidence.batches(BLOCK), threads))


def _again(twin: Parallel, name: str, node: Node, before: Values, world: Values, rows: int) -> np.ndarray:
    """A node in another `world`, with the noise that its factual value reveals."""
    if node.noise is None:
        return node.evaluate(name, parents_of(node, world), rows)
    old = twin.before.nodes[name]
    if node is old and isinstance(node, Linear) and before[name].ndim == 1:
        return _moved(name, node, before, world)
    noise = residual(name, old, parents_of(old, before), before[name])
    return replay(name, node, parents_of(node, world), noise)


def _moved(name: str, node: Linear, before: Values, after: Values) -> np.ndarray:
    """A linear node moves by its parents' changes, which takes fewer passes than finding its noise."""
    value = before[name]
    for parent, weight in node.coefficients.items():
        if after[parent] is not before[parent]:
            change = np.subtract(after[parent], before[parent], dtype=float)
            change *= weight
            value = np.add(change, value, out=change)
    return value


def _check(twin: Parallel, plan: Plan, evidence: Evidence, known: set[str]) -> None:
    def refuse(reason: str) -> NoReturn:
        raise NotApplicable(f'Inversion does not apply: {reason}. Use `method="auto"`.')

    for name in evidence.conditions:
        refuse(f"the evidence on {name!r} is not one value")
    needed = [name for world, name in plan.targets if world == BEFORE]
    for which, name in ((which, name) for which, names in plan.others.items() for name in names):
        node = twin.world(which).nodes[name]
        needed += [there for home, there in map(plan.homes[which].__getitem__, node.parents) if home == BEFORE]
        if node.noise is not None:
            old = twin.before.nodes.get(name)
            if old is None or not (is_invertible(twin, name) and same_stream(old.noise, node.noise)):
                refuse(f"the noise of {name!r} cannot be recovered from its value")
            if is_correlated(twin, name):
                refuse(f"under its coupling, {name!r} does not keep its noise")
            needed += [name, *old.parents]
    for name in evidence.values:
        if not _always_possible(twin, name):
            needed += twin.before.nodes[name].parents
    for name in needed:
        if name not in known:
            refuse(f"{name!r} is not observed")
    for name in evidence.values:
        node = twin.before.nodes[name]
        if node.noise is not None and not is_invertible(twin, name):
            refuse_continuous(twin, name, evidence)


def _always_possible(twin: Parallel, name: str) -> bool:
    return is_invertible(twin, name) and is_unbounded(twin.before.nodes[name].noise)


def factual_value(twin: Parallel, name: str, before: Values, evidence: Evidence) -> np.ndarray:
    """The node's value in each row, once it is shown to be possible."""
    node = twin.before.nodes[name]
    value = evidence.values.get(name)
    if value is not None and _always_possible(twin, name):
        return value
    parents = parents_of(node, before)
    if value is None:
        return node.evaluate(name, parents, evidence.rows)
    if node.noise is None:
        evidence.require(equal(plain_values(name, node.evaluate(name, parents, evidence.rows)), value), name)
    elif isinstance(node, Categorical):
        chances = node.chances(name, parents, evidence.rows)
        evidence.require(chances[np.arange(evidence.rows), encode(name, value, node.states)] > 0, name)
    elif is_invertible(twin, name):
        u = residual(name, node, parents, value).draw()
        evidence.require(log_density(node.noise, u) > -np.inf, name)
    else:
        _find_witnesses(name, node, parents, evidence)
    return value


def _find_witnesses(name: str, node: Node, parents: Values, evidence: Evidence) -> None:
    """A plain node gives no likelihood, so draw it until each row's value has come up once."""
    assert node.noise is not None
    found = np.zeros(evidence.rows, bool)
    spent = 0
    tried = 0
    while not found.all() and spent < _WITNESS_DRAWS + evidence.rows:
        waiting = np.flatnonzero(~found)
        each = max(1, min(max(tried, 1), BLOCK // len(waiting)))
        rows = np.repeat(waiting, each)
        inputs = {parent: values[rows] for parent, values in parents.items()}
        inputs[node.noise_key] = Units(len(rows), seed=spent).noise(name, node.noise)
        drawn = plain_values(name, node.evaluate(name, inputs, len(rows)))
        found[rows[equal(drawn, evidence.values[name][rows])]] = True
        spent += len(rows)
        tried += each
    evidence.require(found, name, tried=tried)
