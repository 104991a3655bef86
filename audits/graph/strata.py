"""Covariates that play one part in the graph, joined into one node whose values are the combinations that occur.

Fourteen binary confounders have 16,384 combinations, of which 500 people fill at most 500. The rest of the graph
sees such covariates only together, so nothing is lost by keeping just the filled ones.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from audits.graph.columns import Value, Variable
from audits.graph.contrast import Care, Contrast
from audits.graph.design import Data, Sample
from scm.bounds.graph import CausalGraph
from scm.bounds.layout import Nodes
from scm.bounds.question import NATURAL, Mean, Regime, Rule
from scm.bounds.ranges import Ints
from scm.model import SCM
from scm.node import Node
from scm.states import encode

_FEW = 256
"""Covariates with no more combinations than this stay apart, since joining them would save little."""


@dataclass(frozen=True, eq=False)
class Strata:
    """The node `name` stands for the `members`, which have these `states`. Its values number the filled `cells`.

    If the graph `restricts` how the members relate to each other, the joined node does not.
    """

    name: str
    members: Nodes
    states: tuple[tuple[Value, ...], ...]
    cells: Ints
    restricts: bool

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.states))

    @property
    def codes(self) -> dict[str, Ints]:
        """For each member, the place of its value in each stratum."""
        return dict(zip(self.members, np.unravel_index(self.cells, self.shape), strict=True))

    def regrouped(
        self, table: NDArray[Any], nodes: Sequence[str], *, is_absent: bool = False
    ) -> tuple[NDArray[Any], Nodes]:
        """A table with an axis for each of `nodes`, with one axis for the strata in place of the members' axes.

        If the table lacks the members, their axes have one place, and the new axis `is_absent` in the same way.
        """
        if not set(nodes).intersection(self.members):
            return table, tuple(nodes)
        sizes = {
            self.name if name in self.members else name: size for name, size in zip(nodes, table.shape, strict=True)
        }
        sizes[self.name] = 1 if is_absent else len(self.cells)
        grid = dict(zip(sizes, np.ix_(*map(np.arange, sizes.values())), strict=True))
        grid |= {name: codes[grid[self.name]] * (not is_absent) for name, codes in self.codes.items()}
        return table[tuple(grid[name] for name in nodes)], tuple(sizes)

    def spread(self, world: SCM) -> SCM:
        """A witness of the joined graph as one of the graph that was given. The stratum becomes a hidden cause."""
        nodes: dict[str, Node] = {}
        for name, node in world.nodes.items():
            if name == self.name:
                nodes[name] = Node(node.mechanism, parents=node.parents, states=node.states, latent=True)
                for (member, codes), states in zip(self.codes.items(), self.states, strict=True):
                    nodes[member] = Node(partial(np.take, np.array(states)[codes]), parents=[name], states=states)
            elif self.name in node.parents:
                mechanism = _ByStratum(self, node)
                nodes[name] = Node(mechanism, parents=mechanism.parents, states=node.states, latent=node.latent)
            else:
                nodes[name] = node
        return SCM(nodes)


@dataclass(frozen=True, eq=False)
class _ByStratum:
    """A `node` that reads the members in place of their stratum. A combination that nobody has counts as the next."""

    strata: Strata
    node: Node

    @property
    def parents(self) -> list[str]:
        return [*(name for name in self.node.parents if name != self.strata.name), *self.strata.members]

    def __call__(self, *values: NDArray[Any]) -> object:
        strata = self.strata
        given = dict(zip(self.parents, values, strict=True))
        codes = [encode(name, given[name], own) for name, own in zip(strata.members, strata.states, strict=True)]
        cells = np.ravel_multi_index(codes, strata.shape)
        given[strata.name] = np.searchsorted(strata.cells, cells).clip(max=len(strata.cells) - 1)
        assert self.node.mechanism is not None
        return self.node.mechanism(*(given[name] for name in self.node.parents))


def joined(data: Data, contrast: Contrast, apart: Collection[str]) -> tuple[Data, Contrast, list[Strata]]:
    """The same data and question, with each large group of like covariates as one node. Those `apart` stay so."""
    later = data.graph.descendants([data.treatment, data.outcome])
    candidates = tuple(name for name in data.graph.order if name not in later and name not in apart)
    found = []
    for members in list(_alike(data, candidates)):
        strata = _strata(data, members)
        if strata is not None:
            found.append(strata)
            contrast = _contrast(strata, contrast)
            data = _data(strata, data)
    return data, contrast, found


def _alike(data: Data, names: Nodes) -> Iterator[Nodes]:
    """Groups of these nodes that have no cause outside the group, and the same links to each node outside it."""
    graph = data.graph
    if len(names) < 2 or math.prod(data.sizes[name] for name in names) <= _FEW:
        return
    groups: dict[object, list[str]] = defaultdict(list)
    for name in names:
        if set(graph.parents[name]).issubset(names):
            effects = frozenset(each for each, causes in graph.parents.items() if name in causes).difference(names)
            absent = tuple(name in sample.source.absent for sample in data.samples)
            groups[effects, _confounded_with(graph, name).difference(names), absent].append(name)
    if list(groups.values()) == [list(names)]:
        yield names
        return
    for group in groups.values():
        yield from _alike(data, tuple(group))


def _confounded_with(graph: CausalGraph, name: str) -> frozenset[str]:
    return frozenset(each for pair in graph.confounded if name in pair for each in pair) - {name}


def _strata(data: Data, members: Nodes) -> Strata | None:
    """None if joining the members would give up something that the graph says, for little gain."""
    inside = data.graph.among(members)
    pairs = math.comb(len(members), 2)
    share_a_cause = len(set(map(frozenset, inside.confounded))) == pairs
    if not share_a_cause and _confounded_with(data.graph, members[0]).difference(members):
        return None
    counts = sum(each.arranged(members) for each in data.samples if members[0] not in each.source.absent)
    cells = np.flatnonzero(counts)
    restricts = not share_a_cause and len(set(inside.edges)) < pairs
    if restricts and 2 * len(cells) >= np.size(counts):
        return None
    name = f"({', '.join(members)})"
    while name in data.variables:
        name += "_"
    return Strata(name, members, tuple(data.variables[each].values for each in members), cells, restricts)


def _data(strata: Strata, data: Data) -> Data:
    graph = data.graph.renamed(dict.fromkeys(strata.members, strata.name))
    variable = Variable(strata.name, tuple(range(len(strata.cells))), np.empty(0, np.int64), False)
    samples = tuple(_sample(strata, sample) for sample in data.samples)
    return replace(data, graph=graph, variables={**data.variables, strata.name: variable}, samples=samples)


def _sample(strata: Strata, sample: Sample) -> Sample:
    regrouped = partial(strata.regrouped, nodes=sample.nodes, is_absent=strata.members[0] in sample.source.absent)
    counts, nodes = regrouped(sample.counts)
    absent = frozenset(strata.name if name in strata.members else name for name in sample.source.absent)
    survey = sample.survey
    if survey is not None:
        former = regrouped(np.arange(sample.counts.size).reshape(sample.counts.shape))[0]
        places = np.empty(sample.counts.size, np.int64)
        places[former.ravel()] = np.arange(former.size)
        survey = replace(survey, shape=counts.shape, cells=places[survey.cells])
    return replace(sample, nodes=nodes, counts=counts, source=replace(sample.source, absent=absent), survey=survey)


def _contrast(strata: Strata, contrast: Contrast) -> Contrast:
    subgroup = {name: places for name, places in contrast.subgroup.items() if name not in strata.members}
    codes = strata.codes
    inside = [np.isin(codes[name], places) for name, places in contrast.subgroup.items() if name in codes]
    if inside:
        subgroup[strata.name] = np.flatnonzero(np.all(inside, axis=0)).tolist()
    before = _care(strata, contrast.before)
    after = _care(strata, contrast.after)
    return replace(contrast, before=before, after=after, subgroup=subgroup, group=_mean(strata, contrast.group))


def _care(strata: Strata, care: Care) -> Care:
    if care.reads.isdisjoint(strata.members):
        return care
    rules = {name: Rule(*strata.regrouped(rule.values, rule.reads)) for name, rule in care.regime.rules.items()}
    return Care(Regime(rules), care.words, _mean(strata, care.gaps))


def _mean(strata: Strata, mean: Mean | None) -> Mean | None:
    """For a mean of nodes as they are when nobody intervenes."""
    if mean is None:
        return None
    payoff, nodes = strata.regrouped(mean.payoff, [name for _, name in mean.targets])
    return Mean(tuple((NATURAL, name) for name in nodes), payoff)
