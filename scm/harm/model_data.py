"""The data that a model would give without limit, read with nothing but its graph: records, and an experiment."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TypeAlias

import numpy as np

from scm.bounds.graph import CausalGraph
from scm.bounds.question import NATURAL, Regime, Rule
from scm.bounds.ranges import Floats
from scm.errors import ModelError
from scm.harm.utility import UTILITY
from scm.mechanisms.categorical import Categorical
from scm.nesting import Elsewhere
from scm.node import Assignments, Node
from scm.queries.domains import domain
from scm.queries.evidence import Evidence, NotApplicable
from scm.queries.inquiry import Inquiry
from scm.queries.outcomes import Outcomes
from scm.queries.solve import DEFAULT_UNITS, Options, solve_one
from scm.queries.twin import BEFORE, Twin
from scm.shifts import Shifted
from scm.states import encode, plain_values, same
from scm.structure import Structure, from_elsewhere

MAX_CELLS = 5_000
"""The most combinations of the observed nodes' values. These bounds come with every summary, so they must be quick."""

_MAX_VALUES = 100
_UNITS_PER_CELL = 200


class Unusable(Exception):
    """Why the graph gives no bounds here, as the end of a sentence."""


_Policies: TypeAlias = dict[str, tuple[Node, tuple[str, ...]]]


class ModelData:
    """For an `inquiry`, each of whose worlds is the `model` with some nodes set."""

    def __init__(self, model: Structure, inquiry: Inquiry) -> None:
        self.model = model
        self.inquiry = inquiry
        self.options = inquiry.options
        self.sampled = False
        self.undeclared: list[str] = []
        """The nodes that are taken to have only the values that the model showed."""
        if from_elsewhere(model):
            raise Unusable("the model itself takes a node from another world")
        self._policies: dict[Assignments, _Policies] = {}
        needed = {which for which, _ in inquiry.targets} | {part.world for part in inquiry.evidence.parts}
        for which in sorted(needed):
            self._note_world(inquiry.twin.world(which))
        policies = list(self._policies.values())
        self.treatments = [name for name in model.nodes if any(name in each for each in policies)]
        inputs = [name for each in policies for _, reads in each.values() for name in reads]
        self._judged = [each for _, name in inquiry.targets for each in self.observed_for(name)]
        said = [name for part in inquiry.evidence.parts for name in part.names]
        self.graph = self._graph({*self._judged, *self.treatments, *inputs, *said})
        effects = self.graph.descendants(effect for cause, effect in self.graph.edges if cause in self.treatments)
        for world, own in self._policies.items():
            for name, (_, reads) in own.items():
                if effects.intersection(reads) or {*own, *from_elsewhere(world)}.intersection(reads) - {name}:
                    raise Unusable(f"the policy for {name} reads a node that is itself changed")
        self._read_data(policies)

    def _note_world(self, world: Assignments) -> None:
        """What the world sets, after the worlds from which it takes nodes."""
        if world in self._policies:
            return
        if world.nodes.keys() != self.model.nodes.keys():
            raise Unusable("a node comes from another model")
        policies = {}
        for name, node in world.nodes.items():
            if isinstance(node, Elsewhere):
                self._note_world(node.world)
            elif node is not self.model.nodes[name]:
                policies[name] = self._policy(name, node)
        self._policies[world] = policies

    def observed_for(self, name: str) -> tuple[str, ...]:
        """The nodes that give this one's value."""
        if name != UTILITY:
            return (name,)
        if self.model.nodes[name].noise is not None or not self.model.nodes[name].parents:
            raise Unusable("the utility is not a function of the nodes")
        return self.model.nodes[name].parents

    @cached_property
    def utility(self) -> np.ndarray:
        node = self.model.nodes[UTILITY]
        return self._on_grid(UTILITY, node, node.parents, self.states)

    def _policy(self, name: str, node: Node) -> tuple[Node, tuple[str, ...]]:
        """The function that sets a node, and the nodes that it reads."""
        reads = node.parents
        if isinstance(node, Shifted) and node.natural is self.model.nodes[name]:
            reads = tuple(name if parent == node.step else parent for parent in node.policy.parents)
            node = node.policy
        if node.noise is not None or isinstance(node, Shifted):
            raise Unusable(f"the new mechanism for {name} is random")
        return node, reads

    def _graph(self, needed: set[str]) -> CausalGraph:
        """The observed nodes that bear on the `needed` ones."""
        nodes = {name: node for name, node in self.model.nodes.items() if name != UTILITY}
        for name in sorted(name for name in needed if nodes[name].latent):
            raise Unusable(f"{name} is latent")
        edges = tuple((parent, name) for name, node in nodes.items() for parent in node.parents)
        latent = tuple(name for name, node in nodes.items() if node.latent)
        graph = CausalGraph(tuple(nodes), edges, (), latent).measured()
        kept: set[str] = set()
        more = graph.ancestors(needed)
        while more != kept:
            kept = more
            more = graph.ancestors(kept.union(*(pair for pair in graph.confounded if kept.intersection(pair))))
        return graph.among(kept)

    def _read_data(self, policies: Sequence[_Policies]) -> None:
        names = self.graph.nodes
        cells = 1
        for name in names:
            known = domain(self.model, name)
            count = len(np.unique(known.seen) if known.states is None else known.states)
            if known.shape or (known.states is None and count > _MAX_VALUES):
                raise Unusable(f"{name} is continuous or a vector")
            cells *= count
        self._check_cells(cells)
        records = self._outcomes(self.model)
        self.states = {name: _distinct(_column(records, place)) for place, name in enumerate(names)}
        natural = dict(self.states)
        for own in policies:
            for name, (node, reads) in own.items():
                self.states[name] = _distinct(self.states[name], self._on_grid(name, node, reads, natural))
        reaches_more = len(self.treatments) > 1 or any(map(from_elsewhere, self._policies))
        if reaches_more:
            self._add_unseen_states(self.treatments)
        coins = {name: self.states[name].tolist() for name in self.treatments}
        assigned = {name: Categorical(np.full(len(each), 1 / len(each)), each) for name, each in coins.items()}
        experiment = self._outcomes(self.model._with_nodes(assigned))
        for place, name in enumerate(names):
            self.states[name] = _distinct(self.states[name], _column(experiment, place))
        if reaches_more:
            self._add_unseen_states(names)
        self._check_cells(math.prod(map(len, self.states.values())))
        self.tables = [self._table(each) for each in ((records, experiment) if self.treatments else (records,))]
        self.regimes: dict[Assignments, Regime] = {}
        for world in self._policies:
            self.regimes[world] = self._regime(world, natural)

    def _add_unseen_states(self, names: Sequence[str]) -> None:
        """A world that is nested, or sets only some of the treatments, may reach a value that no table shows."""
        for name in names:
            declared = domain(self.model, name).states
            if declared is not None:
                self.states[name] = _distinct(self.states[name], declared)
                continue
            if name not in self.undeclared:
                self.undeclared.append(name)
            for world in self.inquiry.twin.worlds:
                self.states[name] = _distinct(self.states[name], domain(world, name).seen)

    def _check_cells(self, cells: int) -> None:
        if cells > MAX_CELLS:
            raise Unusable("the observed nodes have too many combinations of values")
        if self.sampled and cells * _UNITS_PER_CELL > (self.options.n or DEFAULT_UNITS):
            raise Unusable("too few units were sampled for so many combinations of values")

    def _outcomes(self, model: Structure) -> Outcomes:
        twin = Twin(model)
        targets = [(BEFORE, name) for name in self.graph.nodes]
        try:
            return solve_one(twin, targets, Evidence(1, {}), Options("exact"))
        except NotApplicable:
            self.sampled = True
            self._check_cells(1)
            sampling = Options("sampling", self.options.n, self.options.seed, self.options.threads)
            outcomes = solve_one(twin, targets, Evidence(1, {}), sampling)
        if outcomes.readers:
            raise Unusable(f"{outcomes.readers[0]} reads other units")
        return outcomes

    def _table(self, outcomes: Outcomes) -> Floats:
        table = np.zeros([len(self.states[name]) for name in self.graph.nodes])
        codes = [
            encode(name, _column(outcomes, place), self.states[name]) for place, name in enumerate(self.graph.nodes)
        ]
        np.add.at(table, tuple(codes), outcomes.weights[0])
        return table

    def _regime(self, world: Assignments, natural: Mapping[str, np.ndarray]) -> Regime:
        rules = {}
        for name, (node, reads) in self._policies[world].items():
            values = np.zeros([len(self.states[each]) for each in reads], np.int64)
            places = np.ix_(*(encode(each, natural[each], self.states[each]) for each in reads))
            chosen = self._on_grid(name, node, reads, natural)
            values[places] = encode(name, chosen.ravel(), self.states[name]).reshape(chosen.shape)
            rules[name] = Rule(values, reads)
        borrowed = {name: self.regimes[node.world] for name, node in from_elsewhere(world).items()}
        return Regime(rules, borrowed) if rules or borrowed else NATURAL

    def _on_grid(self, name: str, node: Node, reads: Sequence[str], states: Mapping[str, np.ndarray]) -> np.ndarray:
        """A function's value for each combination of the values of the nodes that it reads."""
        levels = [states[each] for each in reads]
        shape = tuple(map(len, levels))
        grid = (column.ravel() for column in np.meshgrid(*levels, indexing="ij"))
        try:
            values = node.evaluate(name, dict(zip(node.parents, grid, strict=True)), math.prod(shape))
        except ModelError:
            raise Unusable(f"{name} is not defined for every combination of what it reads") from None
        return plain_values(name, values).reshape(shape)


def _distinct(*values: np.ndarray) -> np.ndarray:
    """In order. Of numbers that are equal but for rounding, the one with the fewest digits stands for all."""
    found = np.unique(np.concatenate([each.ravel() for each in values]))
    if found.dtype.kind != "f":
        return found
    runs = np.split(found, np.flatnonzero(~same(found[1:], found[:-1])) + 1)
    return np.array([min(run, key=lambda number: len(str(number))) for run in runs])


def _column(outcomes: Outcomes, place: int) -> np.ndarray:
    return plain_values("an observed node", outcomes.values[place][0])
