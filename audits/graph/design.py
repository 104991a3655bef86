"""The data as tables of counts over the graph's nodes: the records, and a trial if there is one."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from audits.graph.columns import Variable, check_discrete, read_variable
from audits.graph.levels import read_levels
from audits.graph.partial import halved
from audits.graph.weights import Survey, likely_kind, read_weights
from audits.tables import Table
from scm.bounds.evidence import Source
from scm.bounds.graph import CausalGraph
from scm.bounds.layout import check_cells
from scm.bounds.ranges import Floats
from scm.columns.cells import positions
from scm.errors import InputError, did_you_mean

EXACT_PEOPLE = 1e7
"""Shares of a whole population are tested as if from this many people, which forgives rounding to four decimals."""

TRACE = 1e-12
"""Added to each count before an average over cells, so that empty cells alone still have one."""


@dataclass(frozen=True, eq=False)
class Sample:
    """`counts` has an axis for each of `nodes`. `people` is None if they are shares, with no sample size.

    They came from so many `rows` that stand for anyone, whose weights add up to `total`. With a `survey`, the counts
    are scaled to the number of equally weighted people that it is worth.
    """

    nodes: tuple[str, ...]
    counts: Floats
    source: Source
    people: float | None
    missing_share: float
    rows: int
    total: float
    weights_are: str
    survey: Survey | None
    most_rows: int = 1
    """How many of the rows fall in the cell that has most."""

    def arranged(self, nodes: Sequence[str]) -> Floats:
        """The counts over these nodes, in this order."""
        return self._summed(self.counts, nodes)

    def dispersion(self, nodes: Sequence[str]) -> Floats:
        """The variance of each of those counts, over the count. It is 1 unless rows have sampling weights."""
        if self.survey is None:
            return np.ones(self.arranged(nodes).shape)
        counts = self.counts + TRACE
        return self._summed(counts * self.survey.dispersion, nodes) / self._summed(counts, nodes)

    def halves(self, nodes: Sequence[str], rng: np.random.Generator) -> tuple[Floats, Floats]:
        """The counts of a random half of the people, and of the others."""
        if self.survey is not None:
            first, second = self.survey.halves(rng)
            return self._summed(first, nodes), self._summed(second, nodes)
        return halved(self.arranged(nodes), rng)

    def _summed(self, table: Floats, nodes: Sequence[str]) -> Floats:
        others = tuple(axis for axis, name in enumerate(self.nodes) if name not in nodes)
        kept = [name for name in self.nodes if name in nodes]
        return np.asarray(table.sum(axis=others).transpose([kept.index(name) for name in nodes]))


@dataclass(frozen=True, eq=False)
class Data:
    graph: CausalGraph
    treatment: str
    outcome: str
    variables: Mapping[str, Variable]
    samples: tuple[Sample, ...]

    @property
    def sizes(self) -> dict[str, int]:
        return {name: len(self.variables[name].values) for name in self.graph.nodes}

    @property
    def is_sampled(self) -> bool:
        """Whether chance played a part in some table."""
        return any(sample.people is not None for sample in self.samples)

    def without_graph(self, kept: Sequence[str]) -> Data:
        """Only these nodes, in causal order, with every arrow and hidden cause that they could have."""
        pairs = tuple((cause, effect) for place, effect in enumerate(kept) for cause in kept[:place])
        return replace(self, graph=CausalGraph(tuple(kept), pairs, pairs))


def node_named(name: str, graph: CausalGraph, argument: str) -> str:
    """The graph's own spelling of a name that the user gave in `argument`."""
    place = int(positions([name], graph.nodes)[0])
    if place < 0:
        raise InputError(
            f"`{argument}` names {name!r}, which is not a measured node of the graph. Add it to `graph`, with its "
            f"arrows. {did_you_mean(name, graph.nodes)}"
        )
    return graph.nodes[place]


def read_data(
    tables: Sequence[Table],
    graph: CausalGraph,
    treatment: str,
    outcome: str,
    *,
    weight: str | None,
    weights_are: str | None,
    order: Mapping[str, Sequence[object]],
    typed: bool,
    is_ordered: bool,
) -> Data:
    """The first table holds the records, and a second a trial in which the treatment itself was randomised.

    If the outcome `is_ordered`, it gets its levels from the lowest.
    """
    _check_columns(tables, graph, treatment, outcome, weight)
    weights = [read_weights(table, weight, weights_are, optional=place > 0) for place, table in enumerate(tables)]
    people = sum(_most_people(table, own, weights_are) for table, own in zip(tables, weights, strict=True))
    orders = {node_named(given, graph, "order"): values for given, values in order.items()}
    variables = {}
    for name in graph.nodes:
        having = [table for table in tables if table.has(name)]
        if is_ordered and name == outcome:
            variables[name] = read_levels(having, name, orders.pop(name, None), people, typed=typed)
            continue
        variables[name] = read_variable(
            having, name, typed=typed, is_outcome=name == outcome, is_treatment=name == treatment
        )
        check_discrete(variables[name], people)
    for name in graph.descendants([treatment, outcome]):
        variables[name] = variables[name].with_alternative()
    for name, values in orders.items():
        variables[name] = variables[name].in_order(values)
    check_cells({name: len(variable.values) for name, variable in variables.items()})
    samples = []
    start = 0
    for place, (table, own) in enumerate(zip(tables, weights, strict=True)):
        present = {name: variable for name, variable in variables.items() if table.has(name)}
        present = {name: replace(each, codes=each.codes[start : start + len(table)]) for name, each in present.items()}
        source = Source(frozenset([treatment] if place else []), frozenset(variables) - set(present))
        samples.append(_sample(graph, present, own, weights_are, outcome, source))
        start += len(table)
    return Data(graph, treatment, outcome, variables, tuple(samples))


def _check_columns(
    tables: Sequence[Table], graph: CausalGraph, treatment: str, outcome: str, weight: str | None
) -> None:
    records = tables[0]
    for name in graph.nodes:
        if not records.has(name):
            raise InputError(
                f"The graph's node {name!r} has no column in {records.source}. If it was not measured, add "
                f'"{name} [latent]" to `graph`, or write <-> between its effects. {did_you_mean(name, records.columns)}'
            )
    columns = [records.column(name) for name in graph.nodes]
    for name in [name for name in columns if columns.count(name) > 1][:1]:
        raise InputError(f"The graph spells the column {name!r} in two ways. Spell it one way.")
    if weight is not None and records.column(weight) in columns:
        raise InputError(f"`weight` names {weight!r}, which is a node of the graph. Name the column of counts.")
    for trial in tables[1:]:
        for name in (treatment, outcome):
            trial.column(name)
        for cause, effect in graph.edges:
            if effect != treatment and trial.has(effect) and not trial.has(cause):
                raise InputError(
                    f"{trial.source} has no column {cause!r}, which causes {effect!r}. Add the column, or add "
                    f'"{cause} [latent]" to `graph`.'
                )


def _most_people(table: Table, weights: Floats | None, weights_are: str | None) -> float:
    """How many different people the table can show."""
    if weights is None or weights_are == "sampling":
        return len(table)
    if weights_are == "shares" or (weights % 1).any():
        return math.inf
    return max(len(table), float(weights.sum()))


def _sample(
    graph: CausalGraph,
    variables: Mapping[str, Variable],
    given: Floats | None,
    weights_are: str | None,
    outcome: str,
    source: Source,
) -> Sample:
    missing = variables[outcome].codes < 0
    weights = np.ones(len(missing)) if given is None else given
    missing_share = float(weights[missing].sum() / weights.sum())
    if missing_share:
        for effect in sorted(graph.descendants([outcome]) - {outcome})[:1]:
            raise InputError(
                f"Some outcomes are missing, and then the outcome can have no effects in the graph. Take {effect!r} "
                "out of `graph`."
            )
        recorder = f"{outcome} recorded in the trial" if source.assigned else f"{outcome} recorded"
        source = replace(source, recorder=recorder + "_" * (recorder in graph.nodes))
    shape = [len(variables[name].values) if name in variables else 1 for name in graph.nodes]
    shape[graph.nodes.index(outcome)] += bool(missing_share)
    codes = [variables[name].codes if name in variables else np.zeros(len(weights), int) for name in graph.nodes]
    cells = np.ravel_multi_index(codes, shape, mode="wrap")  # A missing outcome goes to the last place.
    counts = np.bincount(cells, weights, math.prod(shape)).astype(float).reshape(shape)
    total = float(weights.sum())
    kind = "counts" if given is None else weights_are or likely_kind(weights, cells)
    people: float | None = total
    survey = None
    if kind == "shares":
        people = None
        counts *= EXACT_PEOPLE / counts.sum()
    elif kind == "sampling":
        survey = Survey.of(tuple(shape), cells, weights)
        counts = survey.counts
        people = float(counts.sum())
    rows = int(np.count_nonzero(weights))
    most_rows = int(np.bincount(cells[weights > 0]).max())
    return Sample(graph.nodes, counts, source, people, missing_share, rows, total, kind, survey, most_rows)
