"""A question about several worlds, and its expansion into a polynomial in the chances of events."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from scm.bounds.clock import check_time
from scm.bounds.events import SURE, Events
from scm.bounds.layout import Layout, Nodes, TooLarge
from scm.bounds.ranges import Floats, Ints

MAX_PATHS = 500_000
"""The most combinations of values, across the worlds, that a question may run through."""


@dataclass(frozen=True, eq=False)
class Rule:
    """Sets a node to `values[what it reads]`. It reads nodes as they are when nobody intervenes."""

    values: Ints
    reads: Nodes = ()


@dataclass(frozen=True, eq=False)
class Regime:
    """A world: the nodes that are set in it by `rules`, and those that are `borrowed` from other worlds."""

    rules: Mapping[str, Rule] = field(default_factory=dict)
    borrowed: Mapping[str, Regime] = field(default_factory=dict)

    @classmethod
    def fixing(cls, name: str, value: int) -> Regime:
        return cls({name: Rule(np.array(value))})


NATURAL = Regime()

Target = tuple[Regime, str]


@dataclass(frozen=True, eq=False)
class Mean:
    """The mean of `payoff`, which has an axis for each of the `targets`."""

    targets: tuple[Target, ...]
    payoff: Floats

    def within(self, group: Mean | None) -> Mean:
        """The same payoff for the group's members, and 0 for the others."""
        if group is None:
            return self
        return Mean(self.targets + group.targets, np.multiply.outer(self.payoff, group.payoff))


@dataclass(frozen=True, eq=False)
class Question:
    """The sum of some `means` among the members of a `group`, whose payoff is 1 for them and 0 for others."""

    means: tuple[Mean, ...]
    group: Mean | None = None
    limits: tuple[float, float] = (0.0, 1.0)


@dataclass(frozen=True, eq=False)
class Polynomial:
    """Terms, each a weight times the chances of a row of `events`, which has a column for each component."""

    weights: Floats
    events: Ints

    def __neg__(self) -> Polynomial:
        return Polynomial(-self.weights, self.events)

    def at(self, chances: Floats) -> float:
        return float(self.weights @ chances[self.events].prod(axis=1))

    def given(self, known: Floats) -> Polynomial:
        """With the chances that are not NaN moved into the weights."""
        factors = known[self.events]
        is_open = np.isnan(factors)
        weights = self.weights * np.where(is_open, 1, factors).prod(axis=1)
        return Polynomial(weights[weights != 0], np.where(is_open, self.events, SURE)[weights != 0])

    @property
    def degrees(self) -> Ints:
        return np.asarray((self.events != SURE).sum(axis=1))

    @cached_property
    def _columns(self) -> Ints:
        return np.ascontiguousarray(self.events.T)

    @cached_property
    def components(self) -> list[int]:
        """The columns that hold an unknown chance."""
        return [int(each) for each in np.flatnonzero((self.events != SURE).any(axis=0))]

    def slopes_in(self, component: int, chances: Floats) -> Floats:
        """The weight of each event of one component, with those of the others held at these chances."""
        others = np.ones(len(self.weights))
        for each in self.components:
            if each != component:
                others *= chances[self._columns[each]]
        return np.bincount(self._columns[component], self.weights * others, len(chances)).astype(float)

    def gradient(self, chances: Floats) -> Floats:
        return sum((self.slopes_in(each, chances) for each in self.components), np.zeros(len(chances)))

    def slopes(self, count: int) -> Floats:
        """For a linear polynomial, the weight of each of `count` events. The constant is that of the sure event."""
        return np.bincount(self.events.max(axis=1), self.weights, count).astype(float)


def expand(events: Events, means: Sequence[Mean]) -> Polynomial:
    parts = [_expand(events, mean) for mean in means]
    return Polynomial(np.concatenate([each.weights for each in parts]), np.concatenate([each.events for each in parts]))


def _expand(events: Events, mean: Mean) -> Polynomial:
    """Follow every way in which a unit can go in all the worlds at once. Each is a term."""
    layout = events.layout
    paths = _Paths(layout)
    for target in mean.targets:
        paths.follow(target)
    count = paths.count
    weights = np.broadcast_to(mean.payoff[tuple(paths.value(target) for target in mean.targets)], count)
    kept = np.flatnonzero(weights)
    terms = np.full((len(kept), len(layout.components)), SURE)
    for column, component in enumerate(layout.components):
        facts = [fact[kept] for (_, name), fact in paths.facts.items() if name in component]
        if facts:
            terms[:, column] = events.number_repeated_rows(facts)
    return Polynomial(weights[kept].astype(float), terms)


class _Paths:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.count = 1
        self.facts: dict[Target, Ints] = {}

    def follow(self, target: Target) -> None:
        """Branch on the target's value, after all that it depends on."""
        world, name = self._simplest(target)
        if name in world.rules:
            for each in world.rules[name].reads:
                self.follow((NATURAL, each))
        elif (world, name) not in self.facts:
            layout = self.layout
            reads = [(NATURAL, each) for each in layout.context[name]] + [(world, each) for each in layout.inputs[name]]
            for source in reads + self._known_with(name):
                self.follow(source)
            self._branch((world, name), layout.response(name, [self.value(source) for source in reads]))

    def value(self, target: Target) -> Ints:
        world, name = self._simplest(target)
        if name not in world.rules:
            return self.facts[world, name] % self.layout.width
        rule = world.rules[name]
        return np.asarray(rule.values[tuple(self.value((NATURAL, each)) for each in rule.reads)])

    def _simplest(self, target: Target) -> Target:
        world, name = target
        while name in world.borrowed:
            world = world.borrowed[name]
        if name in world.rules or name in self.layout.affected:
            return world, name
        return NATURAL, name

    def _known_with(self, name: str) -> list[Target]:
        """Where no treatment reaches a component, the data give the chance of a node with all the earlier ones."""
        component = next(each for each in self.layout.components if name in each)
        if not self.layout.affected.isdisjoint(component):
            return []
        return [(NATURAL, each) for each in component[: component.index(name)]]

    def _branch(self, target: Target, response: Ints) -> None:
        name = target[1]
        size = self.layout.sizes[name]
        width = self.layout.width
        if self.count * size > MAX_PATHS:
            advice = f"Merge values of {name!r}, or of the nodes before it."
            raise TooLarge("combinations of values across the worlds", self.count * size, MAX_PATHS, advice)
        check_time()
        rows, values = np.divmod(np.arange(self.count * size), size)
        new = np.broadcast_to(response, self.count)[rows] * width + values
        possible = np.ones(len(new), bool)
        for (_, other), fact in self.facts.items():
            if other == name:  # The same response has the same value in every world.
                possible &= (fact[rows] // width != new // width) | (fact[rows] == new)
        rows = rows[possible]
        self.facts = {key: fact[rows] for key, fact in self.facts.items()}
        self.facts[target] = new[possible]
        self.count = len(rows)
