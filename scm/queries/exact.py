"""Exact answers, from the twin network.

The noise is summed out node by node: a counterfactual node gets the table P(it | its factual value, both worlds'
parents). That grows with the square of the number of parent states, where a table of response types is exponential. In
a further world, it is given its values in all the earlier ones.

A uniform node that is only ever compared with levels is summed out too: each comparison narrows the range it lies in.
"""

from __future__ import annotations

from typing import TypeAlias

import numpy as np

from scm.correlation import ThirdSetting
from scm.coupling_names import in_words
from scm.densities import same_stream
from scm.mechanisms.categorical import Categorical
from scm.mechanisms.couplings import Seen, rule_of
from scm.mechanisms.cut import Cut, is_only_cut
from scm.node import Node, Values
from scm.queries.abduction import is_correlated, is_invertible, refuse_nan, replay, residual
from scm.queries.conditions import equal
from scm.queries.evidence import Evidence, NotApplicable
from scm.queries.network import MAX_CELLS, ROW, Axes, Network, TooLarge, Variable
from scm.queries.outcomes import Outcomes
from scm.queries.twin import BEFORE, Parallel, Plan
from scm.states import encode, plain_values

_BATCH = 4_096

_World: TypeAlias = dict[str, Variable]
_Finite: TypeAlias = tuple[Categorical, _World]


def eliminate(twin: Parallel, plan: Plan, evidence: Evidence) -> list[Outcomes]:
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


def shared_draws(twin: Parallel, plan: Plan, evidence: Evidence) -> set[str]:
    """The uniform nodes of which the question needs only the side of some levels that they fall on."""
    others = _other_nodes(twin, plan)
    nodes = [twin.before.nodes[name] for name in plan.before] + [node for _, node in others]
    redrawn = [name for name, node in others if node.noise is not None]
    needed = {*evidence.names, *redrawn, *(name for _, name in plan.targets)}
    draws = {node.draw for node in nodes if isinstance(node, Cut)}.intersection(plan.before)
    return {name for name in draws - needed if is_only_cut(name, twin.before.nodes[name], nodes)}


def _other_nodes(twin: Parallel, plan: Plan) -> list[tuple[str, Node]]:
    return [(name, twin.world(which).nodes[name]) for which, names in plan.others.items() for name in names]


def check_finite(twin: Parallel, plan: Plan, evidence: Evidence) -> None:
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
    for name, node in _other_nodes(twin, plan):
        old = twin.before.nodes.get(name, node)
        paired = name in plan.before and same_stream(old.noise, node.noise)
        if isinstance(node, Categorical):
            if paired and not isinstance(old, Categorical):
                refuse(name)
        elif node.noise is not None and (not paired or isinstance(old, Categorical)):
            refuse(name)
        elif node.noise is not None and is_correlated(twin, name):
            raise NotApplicable(
                f"The exact method needs node {name!r} to keep its noise, which under its coupling it does not. "
                'Use `method="sampling"`.'
            )


def _coupling(node: Categorical, first: Categorical) -> str | float:
    """Of two nodes that share their noise. As in sampling, a correlation of either one holds between them."""
    return first.coupling if node.correlation is None and first.correlation is not None else node.coupling


class TwinNetwork(Network):
    def __init__(self, twin: Parallel, plan: Plan, evidence: Evidence) -> None:
        super().__init__(evidence)
        self.twin = twin
        self.plan = plan
        self.before: dict[str, Variable] = {}
        self.ranges = {name: Variable((), np.array([[0.0, 1.0]])) for name in shared_draws(twin, plan, evidence)}
        for name in plan.before:
            if name not in self.ranges:
                self.before[name] = self._factual(name, twin.before.nodes[name])
        self.worlds = {BEFORE: self.before}
        for which, names in plan.others.items():
            world = plan.shared(which, self.worlds)
            for name in names:
                world[name] = self._counterfactual(name, twin.world(which).nodes[name], world)
            self.worlds[which] = world

    def answer(self) -> Outcomes:
        asked = [self.worlds[world][name] for world, name in self.plan.targets]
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
        known = residual(name, node, parents, value)
        logs = known.log_likelihood(refuse_nan(name, known.draw())).reshape(self.evidence.rows, -1)
        largest = np.maximum(logs.max(axis=1, keepdims=True), -1e308)
        return np.asarray(np.exp(logs - largest))

    def _counterfactual(self, name: str, node: Node, world: _World) -> Variable:
        if isinstance(node, Cut) and node.draw not in world:
            return self._cut(name, node, world)
        if node.noise is None:
            return self._computed(name, node, world)
        earlier = self._sharing(name, node)
        inputs = [world[parent] for parent in node.parents]
        inputs += [other[each] for old, other in earlier for each in (*old.parents, name)]
        if not isinstance(node, Categorical):
            old = self.twin.before.nodes[name]
            axes = self.span(name, inputs)
            value = self.spread(self.before[name], axes)
            noise = residual(name, old, self._parents(old, self.before, axes), value)
            return Variable(axes, replay(name, node, self._parents(node, world, axes), noise))
        axes = self.span(name, inputs, len(node.states))
        finite = [(old, other) for old, other in earlier if isinstance(old, Categorical)]
        if not finite:
            chances = self._chances(name, node, world, axes)[0]
        elif len(finite) == 1:
            chances = self._after_one(name, (node, world), finite[0], inputs)
        else:
            chances = self._after_several(name, (node, world), finite, inputs)
        return self._drawn(name, axes, np.array(node.states), chances)

    def _sharing(self, name: str, node: Node) -> list[tuple[Node, _World]]:
        """The worlds so far that drew the node from the same noise, each with its mechanism there."""
        earlier = [which for which in self.worlds if name in self.plan.needed[which]]
        found = [(self.twin.world(which).nodes[name], self.worlds[which]) for which in earlier]
        return [(old, world) for old, world in found if same_stream(old.noise, node.noise)]

    def _chances(self, name: str, node: Categorical, world: _World, axes: Axes) -> tuple[np.ndarray, Values]:
        """The node's probabilities in each cell, and the keys that its coupling reads."""
        parents = self._parents(node, world, axes)
        chances = node.chances(name, parents, self.cells(axes))
        return chances, node._keys(parents, chances)

    def _codes(self, name: str, node: Categorical, world: _World, axes: Axes) -> np.ndarray:
        return self.spread(Variable(world[name].axes, encode(name, world[name].values, node.states)), axes)

    def _after_one(self, name: str, new: _Finite, old: _Finite, inputs: list[Variable]) -> np.ndarray:
        """The chances of the `new` node given the `old` one, which is the last of the `inputs`."""
        node = new[0]
        axes = self.span(name, inputs, len(node.states))
        both = self.span(name, inputs[:-1], len(node.states) * len(old[0].states))
        old_chances, old_keys = self._chances(name, *old, both)
        new_chances, new_keys = self._chances(name, *new, both)
        moves = rule_of(_coupling(node, old[0])).transition(old_chances, new_chances, (old_keys, new_keys))
        cell = self.spread(Variable(both, np.arange(self.cells(both))), axes)
        return np.asarray(moves[cell, self._codes(name, *old, axes)])

    def _after_several(self, name: str, new: _Finite, olds: list[_Finite], inputs: list[Variable]) -> np.ndarray:
        node = new[0]
        widest = max(len(old.states) for old, _ in olds)
        axes = self.span(name, inputs, len(node.states) * widest * (len(olds) - 1))
        seen = []
        for old in olds:
            chances, keys = self._chances(name, *old, axes)
            seen.append(Seen(chances, self._codes(name, *old, axes), keys))
        chances, keys = self._chances(name, *new, axes)
        found = rule_of(node.coupling).later(seen, chances, keys)
        unknown = np.isnan(found[:, 0])
        is_mixed = any(old.correlation != node.correlation for old, _ in olds)
        if is_mixed or (unknown.any() and self._can_occur(unknown, axes)):
            if not is_mixed and (node.correlation or 0) < 0:
                raise ThirdSetting(name)
            raise NotApplicable(
                f"The exact method cannot follow node {name!r} through three worlds under "
                f'{in_words(node.coupling).removesuffix(" between worlds")}. Use `method="sampling"`.'
            )
        return np.where(unknown[:, None], chances, found)

    def _can_occur(self, marked: np.ndarray, axes: Axes) -> bool:
        """Whether any unit is in one of the `marked` cells."""
        kept = tuple(sorted({*self.rows, *axes}))
        return bool((self.eliminate(kept).ravel() > 0)[self.spread(Variable(axes, marked), kept)].any())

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
