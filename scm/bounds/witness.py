"""A point of a solved problem as an SCM that anyone can run."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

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
    """A mechanism that looks up a unit's response. `sources` gives each node's latent node, and the kinds in it.

    It works out the values of its context from their hidden causes, so an intervention on those does not reach it.
    """

    name: str
    layout: Layout
    sources: Mapping[str, tuple[str, Kinds]]
    states: States

    @property
    def parents(self) -> list[str]:
        hidden = [self.sources[name][0] for name in (self.name, *self.layout.context[self.name])]
        return [*dict.fromkeys(hidden), *self.layout.graph.parents.get(self.name, self.layout.measured)]

    def __call__(self, *values: NDArray[np.generic]) -> NDArray[np.generic]:
        layout = self.layout
        given = dict(zip(self.parents, values, strict=True))
        inputs = {name: encode(name, given[name], self.states[name]) for name in layout.inputs[self.name]}

        def respond(name: str, reads: list[Ints]) -> Ints:
            latent, kinds = self.sources[name]
            return kinds.values(given[latent].astype(np.int64), layout.response(name, reads))

        @cache
        def natural(name: str) -> Ints:
            if name not in layout.context[self.name]:
                return inputs[name]
            return respond(name, [natural(each) for each in layout.reads(name)])

        codes = respond(self.name, [*map(natural, layout.context[self.name]), *inputs.values()])
        return np.array(self.states[self.name]).take(codes)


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

    def model(self) -> SCM:
        sources: dict[str, tuple[str, Kinds]] = {}
        for component in self.layout.components:
            sources |= self._add_hidden_causes(component)
        for name in self.layout.order:
            mechanism = _Responses(name, self.layout, sources, self.states)
            self.nodes[name] = Node(mechanism, parents=mechanism.parents, states=self.states[name])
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
