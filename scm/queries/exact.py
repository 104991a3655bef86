"""Exact answers, from the twin network.

The noise is summed out node by node: a counterfactual node gets the table P(it | its factual value, both worlds'
parents). That grows with the square of the number of parent states, where a table of response types is exponential.

A uniform node that is only ever compared with levels is summed out too: each comparison narrows the range it lies in.
"""

from __future__ import annotations

import numpy as np

from scm.densities import log_density, same_stream
from scm.mechanisms.categorical import Categorical
from scm.mechanisms.couplings import COUPLINGS
from scm.mechanisms.cut import Cut, is_only_cut
from scm.node import Node, Values
from scm.queries.abduction import is_invertible, refuse_nan, replay, residual
from scm.queries.conditions import equal
from scm.queries.evidence import Evidence, NotApplicable
from scm.queries.network import MAX_CELLS, ROW, Axes, Network, TooLarge, Variable
from scm.queries.outcomes import Outcomes
from scm.queries.twin import AFTER, BEFORE, Plan, Twin
from scm.states import encode, plain_values

_BATCH = 4_096


def eliminate(twin: Twin, plan: Plan, evidence: Evidence) -> list[Outcomes]:
    """Many observations share one elimination, as far as the size limit allows."""
    check_finite(twin, plan, evidence)
    answers: list[Outcomes] = []
    start = 0
    size = min(_BATCH, evidence.rows)
    while start < evidence.rows:
        try:
            batch = evidence.take(range(start, min(start + size, evidence.rows)))
            answers.append(TwinNetwork(twin, plan, batch).answer())
            start += size
            kept = answers[-1].weights.shape[1] * evidence.rows
            if kept > MAX_CELLS * 5:
                size = 1  # Smaller batches would not help.
                raise TooLarge("for the answers to this many rows", kept, MAX_CELLS * 5)
        except TooLarge:
            if size == 1:
                raise
            size = max(size // 8, 1)
    return answers


def shared_draws(twin: Twin, plan: Plan, evidence: Evidence) -> set[str]:
    """The uniform nodes of which the question needs only the side of some levels that they fall on."""
    nodes = [twin.before.nodes[name] for name in plan.before] + [twin.after.nodes[name] for name in plan.after]
    redrawn = [name for name in plan.after if twin.after.nodes[name].noise is not None]
    needed = {*evidence.names, *redrawn, *(name for _, name in plan.targets)}
    draws = {node.draw for node in nodes if isinstance(node, Cut)}.intersection(plan.before)
    return {name for name in draws - needed if is_only_cut(name, twin.before.nodes[name], nodes)}


def check_finite(twin: Twin, plan: Plan, evidence: Evidence) -> None:
    def refuse(name: str) -> None:
        raise NotApplicable(
            f"The exact method cannot list the outcomes of node {name!r}. Write it as Bernoulli, Categorical or Table "
            "(or as Additive, and observe it), write every node as Linear with Normal noise, "
            'or use `method="sampling"`.'
        )

    shared = shared_draws(twin, plan, evidence)
    for name in plan.before:
        node = twin.before.nodes[name]
        listed = node.noise is None or isinstance(node, Categorical) or name in shared
        if not (listed or (name in evidence.values and is_invertible(twin, name))):
            refuse(name)
    for name in plan.after:
        node = twin.after.nodes[name]
        old = twin.before.nodes[name]
        paired = name in plan.before and same_stream(old.noise, node.noise)
        if isinstance(node, Categorical):
            if paired and not isinstance(old, Categorical):
                refuse(name)
        elif node.noise is not None and (not paired or isinstance(old, Categorical)):
            refuse(name)


class TwinNetwork(Network):
    def __init__(self, twin: Twin, plan: Plan, evidence: Evidence) -> None:
        super().__init__(evidence)
        self.twin = twin
        self.plan = plan
        self.before: dict[str, Variable] = {}
        self.ranges = {name: Variable((), np.array([[0.0, 1.0]])) for name in shared_draws(twin, plan, evidence)}
        for name in plan.before:
            if name not in self.ranges:
                self.before[name] = self._factual(name, twin.before.nodes[name])
        self.after = dict(self.before)
        for name in plan.after:
            self.after[name] = self._counterfactual(name, twin.after.nodes[name], twin.before.nodes[name])

    def answer(self) -> Outcomes:
        worlds = {BEFORE: self.before, AFTER: self.after}
        asked = [worlds[world][name] for world, name in self.plan.targets]
        axes = self.span(self.plan.targets[0][1], [Variable(self.rows, np.empty(0)), *asked])
        weights = self.eliminate(axes)
        values = []
        for (_, name), variable in zip(self.plan.targets, asked, strict=True):
            cells = self.spread(variable, axes).reshape(*weights.shape, *variable.values.shape[1:])
            if cells.dtype.kind == "f":  # What a mechanism gives for parents that cannot occur does not matter.
                cells = cells.copy()
                cells[(weights == 0).reshape(*weights.shape, *[1] * (cells.ndim - 2)) & ~np.isfinite(cells)] = 0
            values.append(refuse_nan(name, cells))
        return Outcomes("exact", values, weights)

    def _parents(self, node: Node, world: dict[str, Variable], axes: Axes) -> Values:
        return {parent: self.spread(world[parent], axes) for parent in node.parents}

    def _factual(self, name: str, node: Node) -> Variable:
        if isinstance(node, Cut) and node.draw in self.ranges:
            return self._held_to_evidence(name, self._cut(name, node, self.before))
        parents = [self.before[parent] for parent in node.parents]
        predicate = self.evidence.predicates.get(name)
        if name in self.evidence.values:
            observed = Variable(self.rows, self.evidence.values[name])
            axes = self.span(name, [*parents, observed], len(node.states or ()))
            self.multiply(name, axes, self._likelihood(name, node, axes, self.spread(observed, axes)))
            return observed
        if not isinstance(node, Categorical):
            return self._held_to_evidence(name, self._computed(name, node, self.before))
        axes = self.span(name, parents, len(node.states))
        states = np.array(node.states)
        chances = node.chances(name, self._parents(node, self.before, axes), self.cells(axes))
        if predicate:
            chances = chances * predicate(states)
        return self._drawn(name, axes, states, chances)

    def _held_to_evidence(self, name: str, variable: Variable) -> Variable:
        if name in self.evidence.predicates:
            self.multiply(name, variable.axes, self.evidence.predicates[name](variable.values))
        if name in self.evidence.values:
            observed = Variable(self.rows, self.evidence.values[name])
            axes = self.span(name, [variable, observed])
            self.multiply(name, axes, equal(self.spread(variable, axes), self.spread(observed, axes)))
        return variable

    def _cut(self, name: str, node: Cut, world: dict[str, Variable]) -> Variable:
        """A comparison of a shared draw, within the range that the earlier comparisons of both worlds leave it."""
        known = self.ranges[node.draw]
        axes = self.span(name, [known, *(world[parent] for parent in node.level.parents)], 2)
        low, high = self.spread(known, axes).T
        level = np.clip(node.level.evaluate(name, self._parents(node.level, world, axes), len(low)), low, high)
        below = np.divide(level - low, high - low, out=np.zeros(len(low)), where=high > low)
        side = self._drawn(name, axes, np.array([not node.above, node.above]), np.column_stack([below, 1 - below]))
        edges = Variable(axes, np.column_stack([low, level, high]))
        axes = self.span(name, [edges, side])
        is_below = self.spread(side, axes) != node.above
        spread = self.spread(edges, axes)
        self.ranges[node.draw] = Variable(axes, np.where(is_below[:, None], spread[:, :2], spread[:, 1:]))
        return side

    def _likelihood(self, name: str, node: Node, axes: Axes, value: np.ndarray) -> np.ndarray:
        parents = self._parents(node, self.before, axes)
        cells = len(value)
        if isinstance(node, Categorical):
            return np.asarray(node.chances(name, parents, cells)[np.arange(cells), encode(name, value, node.states)])
        if node.noise is None:
            return equal(plain_values(name, node.evaluate(name, parents, cells)), value)
        noise = refuse_nan(name, residual(name, node, parents, value).draw())
        logs = log_density(node.noise, noise).reshape(self.evidence.rows, -1)
        largest = np.maximum(logs.max(axis=1, keepdims=True), -1e308)
        return np.asarray(np.exp(logs - largest))

    def _counterfactual(self, name: str, node: Node, old: Node) -> Variable:
        if isinstance(node, Cut) and node.draw not in self.after:
            return self._cut(name, node, self.after)
        if node.noise is None:
            return self._computed(name, node, self.after)
        inputs = [self.after[parent] for parent in node.parents]
        paired = name in self.before and same_stream(old.noise, node.noise)
        if paired:
            inputs += [self.before[each] for each in (*old.parents, name)]
        if not isinstance(node, Categorical):
            axes = self.span(name, inputs)
            value = self.spread(self.before[name], axes)
            noise = residual(name, old, self._parents(old, self.before, axes), value)
            return Variable(axes, replay(name, node, self._parents(node, self.after, axes), noise))
        states = np.array(node.states)
        axes = self.span(name, inputs, len(states))
        if not (paired and isinstance(old, Categorical)):
            chances = node.chances(name, self._parents(node, self.after, axes), self.cells(axes))
            return self._drawn(name, axes, states, chances)
        both = self.span(name, inputs[:-1], len(states) * len(old.states))
        cells = self.cells(both)
        old_parents = self._parents(old, self.before, both)
        new_parents = self._parents(node, self.after, both)
        moves = COUPLINGS[node.coupling].transition(
            old.chances(name, old_parents, cells),
            node.chances(name, new_parents, cells),
            (old._keys(old_parents), node._keys(new_parents)),
        )
        cell = self.spread(Variable(both, np.arange(cells)), axes)
        code = self.spread(Variable(inputs[-1].axes, encode(name, inputs[-1].values, old.states)), axes)
        return self._drawn(name, axes, states, moves[cell, code])

    def _drawn(self, name: str, axes: Axes, states: np.ndarray, chances: np.ndarray) -> Variable:
        occurs = chances.any(axis=0)
        self.evidence.require(np.asarray(occurs.any(keepdims=True)), name)
        variable = self.new_variable(states[occurs])
        self.multiply(name, axes + variable.axes, chances[:, occurs])
        return variable

    def _computed(self, name: str, node: Node, world: dict[str, Variable]) -> Variable:
        """A node without noise. It gets an axis of its own where that is shorter than its parents' axes together."""
        axes = self.span(name, [world[parent] for parent in node.parents])
        values = plain_values(name, node.evaluate(name, self._parents(node, world, axes), self.cells(axes)))
        if ROW in axes and values.dtype.kind == "f":
            return Variable(axes, values)
        states, codes = np.unique(values, return_inverse=True, axis=0 if values.ndim > 1 else None)
        if len(states) == len(values) or len(states) * len(values) > MAX_CELLS // 10:
            return Variable(axes, values)
        return self._drawn(name, axes, states, codes.reshape(-1, 1) == np.arange(len(states)))
