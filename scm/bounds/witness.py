"""A point of a solved problem as an SCM that anyone can run."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from scm.bounds.layout import Layout, Nodes
from scm.bounds.problem import Problem
from scm.bounds.ranges import Floats, Ints
from scm.bounds.units import Kinds, kinds_of_unit
from scm.mechanisms import Categorical, Table
from scm.model import SCM
from scm.node import Node
from scm.states import encode

States = Mapping[str, Sequence[object]]


@dataclass(frozen=True, eq=False)
class _Responses:
    """A mechanism that looks up a unit's response, by its hidden kind and the values that the node reads."""

    name: str
    kinds: Kinds
    layout: Layout
    states: States

    def __call__(self, kind: Ints, *values: NDArray[np.generic]) -> NDArray[np.generic]:
        reads = zip(self.layout.reads(self.name), values, strict=False)  # Further parents have no effect.
        codes = [encode(name, column, self.states[name]) for name, column in reads]
        responses = self.layout.response(self.name, codes)
        return np.array(self.states[self.name]).take(self.kinds.values(kind, responses))


def witness(problem: Problem, point: Floats, states: States) -> SCM:
    """The graph's nodes with these `states`, as functions of their parents and of latent nodes.

    Each latent node numbers the kinds of unit in one confounded component. A kind fixes every response, so the model
    leaves no coupling to choose.
    """
    return _Builder(problem, point, states).model()


class _Builder:
    def __init__(self, problem: Problem, point: Floats, states: States) -> None:
        self.problem = problem
        self.layout = problem.layout
        self.point = point
        self.states = {name: tuple(states[name]) for name in self.layout.measured}
        self.states |= dict.fromkeys(self.layout.recorders, (False, True))
        self.nodes: dict[str, Node] = {}
        self.natural: dict[str, str] = {}

    def model(self) -> SCM:
        sources: dict[str, tuple[str, Kinds]] = {}
        for component in self.layout.components:
            sources |= self._add_hidden_causes(component)
        for name in self.layout.order:
            self._add_node(name, *sources[name])
        return SCM({name: self.nodes[name] for name in (*self.layout.graph.nodes, *self.nodes)})

    def _unused(self, name: str) -> str:
        while name in self.nodes or name in self.states:
            name += "_"
        return name

    def _add_latent(self, names: Nodes, node: Node) -> str:
        latent = self._unused(f"U({', '.join(name for name in names if name in self.layout.measured)})")
        self.nodes[latent] = node
        return latent

    def _add_hidden_causes(self, component: Nodes) -> dict[str, tuple[str, Kinds]]:
        kinds = kinds_of_unit(self.problem.tree, self.point, component)
        parts = self.problem.events.parts.get(component, [])
        own = [kinds.of([each for name in part for each in self.layout.responses(name)]) for part in parts]
        independent = np.ones(())
        for part_kinds, _ in own:
            independent = np.multiply.outer(independent, part_kinds.shares)
        joint = np.zeros((*independent.shape, len(kinds.shares)))
        joint[(*(codes for _, codes in own), np.arange(len(kinds.shares)))] = kinds.shares
        if not parts or not np.allclose(joint.sum(axis=-1), independent, rtol=0, atol=1e-6):
            latent = self._add_latent(component, Categorical(kinds.shares, latent=True))
            return dict.fromkeys(component, (latent, kinds))
        sources: dict[str, tuple[str, Kinds]] = {}
        causes = []
        for part, (part_kinds, _) in zip(parts, own, strict=True):
            causes.append(self._add_latent(part, Categorical(part_kinds.shares, latent=True)))
            sources |= dict.fromkeys(part, (causes[-1], part_kinds))
        joint[joint.sum(axis=-1) == 0] = 1  # Combinations too rare to have been kept.
        joint /= joint.sum(axis=-1, keepdims=True)
        rows = {key: joint[key] for key in itertools.product(*map(range, independent.shape))}
        rest = tuple(name for name in component if name not in sources)
        latent = self._add_latent(rest, Table(rows, range(len(kinds.shares)), parents=causes, latent=True))
        return sources | dict.fromkeys(rest, (latent, kinds))

    def _add_node(self, name: str, latent: str, kinds: Kinds) -> None:
        layout = self.layout
        parents = [latent, *(self.natural[each] for each in layout.context[name]), *layout.inputs[name]]
        idle = [each for each in layout.graph.parents.get(name, ()) if each not in parents]
        mechanism = _Responses(name, kinds, layout, self.states)
        if not any(name in context for context in layout.context.values()):
            self.nodes[name] = Node(mechanism, parents=parents + idle, states=self.states[name])
            return
        # Other nodes are confounded with this one through a hidden copy, which no intervention on it changes.
        self.natural[name] = self._unused(f"U({name})")
        self.nodes[self.natural[name]] = Node(mechanism, parents=parents, states=self.states[name], latent=True)
        shown = [self.natural[name], *layout.graph.parents[name]]
        self.nodes[name] = Node(_first, parents=shown, states=self.states[name])


def _first(*values: NDArray[np.generic]) -> NDArray[np.generic]:
    return values[0]
