"""The data that a model would give without limit, read with nothing but its graph: records, and an experiment."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from scm.bounds.evidence import Source
from scm.bounds.graph import CausalGraph
from scm.bounds.layout import Layout, TooLarge
from scm.bounds.problem import Problem
from scm.bounds.question import NATURAL, Mean, Question, Regime, Rule
from scm.bounds.ranges import Floats, Range
from scm.errors import ModelError
from scm.harm.utility import UTILITY
from scm.mechanisms.categorical import Categorical
from scm.node import Node
from scm.queries.domains import domain
from scm.queries.evidence import Evidence, NotApplicable
from scm.queries.outcomes import Outcomes
from scm.queries.solve import DEFAULT_UNITS, Options, solve_one
from scm.queries.twin import BEFORE, Twin
from scm.shifts import Shifted
from scm.states import encode, plain_values
from scm.structure import Structure

MAX_CELLS = 5_000
"""The most combinations of the observed nodes' values. These bounds come with every summary, so they must be quick."""

SECONDS = 3.0

_MAX_UNKNOWNS = 30_000
_MAX_VALUES = 100
_UNITS_PER_CELL = 200


class Unusable(Exception):
    """Why the graph gives no bounds here, as the end of a sentence."""


class ModelData:
    """`model` has the node UTILITY, and each of the `worlds` is that model with some nodes set.

    `regimes` are those worlds for the solver, and `utility` has an axis for each of the `judged` nodes.
    """

    def __init__(self, model: Structure, worlds: Sequence[Structure], read: Iterable[str], options: Options) -> None:
        self.model = model
        self.options = options
        self.sampled = False
        self.judged = model.nodes[UTILITY].parents
        changes = [
            {name: node for name, node in each.nodes.items() if node is not model.nodes[name]} for each in worlds
        ]
        self.treatments = [name for name in model.nodes if any(name in each for each in changes)]
        policies = [{name: self._policy(name, node) for name, node in each.items()} for each in changes]
        inputs = [name for each in policies for _, reads in each.values() for name in reads]
        self.graph = self._graph({*self.judged, *self.treatments, *inputs, *read})
        effects = self.graph.descendants(effect for cause, effect in self.graph.edges if cause in self.treatments)
        for own in policies:
            for name, (_, reads) in own.items():
                if effects.intersection(reads) or set(own).intersection(reads) - {name}:
                    raise Unusable(f"the policy for {name} reads a node that is itself changed")
        self._read_data(policies)
        utility = self._on_grid(UTILITY, model.nodes[UTILITY], self.judged, self.states)
        self.utility: Floats = utility.astype(float).round(12)

    def group(self, regime: Regime, members: Mapping[str, np.ndarray]) -> Mean | None:
        """The units whose values in that world are marked, for each node, among its `states`."""
        inside = np.ones(())
        for marked in members.values():
            inside = np.multiply.outer(inside, marked)
        return Mean(tuple((regime, name) for name in members), inside) if members else None

    def ranges(self, questions: Mapping[str, Question]) -> dict[str, Range]:
        sizes = {name: len(states) for name, states in self.states.items()}
        try:
            layout = Layout(self.graph, sizes, self.treatments, self.judged[-1], unseen=self.treatments)
            problem = Problem(layout, [Source(), Source(frozenset(self.treatments))], questions)
            if problem.tree.size > _MAX_UNKNOWNS:
                raise Unusable("the graph is too large")
        except TooLarge:
            raise Unusable("the graph is too large") from None
        axes = [self.graph.nodes.index(name) for name in layout.measured]
        fit = problem.fit([table.transpose(axes) * DEFAULT_UNITS for table in self._tables])
        return problem.solve(fit, SECONDS, list(questions))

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
        if self.model.nodes[UTILITY].noise is not None or not self.judged:
            raise Unusable("the utility is not a function of the nodes")
        edges = tuple((parent, name) for name, node in nodes.items() for parent in node.parents)
        latent = tuple(name for name, node in nodes.items() if node.latent)
        graph = CausalGraph(tuple(nodes), edges, (), latent).measured()
        kept: set[str] = set()
        more = graph.ancestors(needed)
        while more != kept:
            kept = more
            more = graph.ancestors(kept.union(*(pair for pair in graph.confounded if kept.intersection(pair))))
        return graph.among(kept)

    def _read_data(self, policies: Sequence[Mapping[str, tuple[Node, tuple[str, ...]]]]) -> None:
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
        self.states = {name: np.unique(_column(records, place)) for place, name in enumerate(names)}
        natural = dict(self.states)
        for own in policies:
            for name, (node, reads) in own.items():
                self.states[name] = np.union1d(self.states[name], self._on_grid(name, node, reads, natural))
        coins = {name: self.states[name].tolist() for name in self.treatments}
        assigned = {name: Categorical(np.full(len(each), 1 / len(each)), each) for name, each in coins.items()}
        experiment = self._outcomes(self.model._with_nodes(assigned))
        for place, name in enumerate(names):
            self.states[name] = np.union1d(self.states[name], _column(experiment, place))
        self._check_cells(math.prod(map(len, self.states.values())))
        self._tables = [self._table(each) for each in (records, experiment)]
        self.regimes = [self._regime(each, natural) for each in policies]

    def _check_cells(self, cells: int) -> None:
        if cells > MAX_CELLS:
            raise Unusable("the observed nodes have too many combinations of values")
        if self.sampled and cells * _UNITS_PER_CELL > (self.options.n or DEFAULT_UNITS):
            raise Unusable("too few units were sampled for so many combinations of values")

    def _outcomes(self, model: Structure) -> Outcomes:
        twin = Twin(model, model)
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

    def _regime(
        self, policies: Mapping[str, tuple[Node, tuple[str, ...]]], natural: Mapping[str, np.ndarray]
    ) -> Regime:
        rules = {}
        for name, (node, reads) in policies.items():
            values = np.zeros([len(self.states[each]) for each in reads], np.int64)
            places = np.ix_(*(encode(each, natural[each], self.states[each]) for each in reads))
            chosen = self._on_grid(name, node, reads, natural)
            values[places] = encode(name, chosen.ravel(), self.states[name]).reshape(chosen.shape)
            rules[name] = Rule(values, reads)
        return Regime(rules) if rules else NATURAL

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


def _column(outcomes: Outcomes, place: int) -> np.ndarray:
    return plain_values("an observed node", outcomes.values[place][0])
