"""A polynomial problem split into pieces that share no unknown, which a global search can take one at a time."""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from scm.bounds.clock import timed
from scm.bounds.events import SURE, Events
from scm.bounds.question import Polynomial
from scm.bounds.ranges import Floats, Ints
from scm.bounds.tree import Tree


@dataclass(eq=False)
class Factor:
    """A weighted sum of the chances of one component's events. It lies from `low` to `high`."""

    weights: dict[int, float]
    low: float = field(init=False)
    high: float = field(init=False)

    def __post_init__(self) -> None:
        self.low = sum(min(weight, 0) for weight in self.weights.values())
        self.high = sum(max(weight, 0) for weight in self.weights.values())

    def at(self, chances: Floats) -> float:
        return float(sum(weight * chances[event] for event, weight in self.weights.items()))


@dataclass(eq=False)
class Piece:
    """A sum of `terms`, each a product of factors, over the unknowns in `columns`, at which the `products` hold."""

    columns: Ints
    terms: list[list[Factor]]
    products: list[tuple[int, int, int]]

    @cached_property
    def factors(self) -> list[Factor]:
        return list(dict.fromkeys(itertools.chain(*self.terms)))

    def at(self, chances: Floats) -> float:
        values = {factor: factor.at(chances) for factor in self.factors}
        return sum(math.prod(map(values.__getitem__, term)) for term in self.terms)

    def floor(self) -> float:
        """What the piece would be if each term could be at its lowest. Only a term's last factor can be negative."""
        total = 0.0
        for *chances, last in self.terms:
            total += last.low * math.prod(each.low if last.low > 0 else each.high for each in chances)
        return total


def pieces_of(polynomial: Polynomial, events: Events, tree: Tree) -> list[Piece]:
    """The pieces that are not linear."""
    from scipy.cluster.hierarchy import DisjointSet

    roots = [int(tree.root[cells[0]]) if cells else -1 for cells in tree.cells]
    terms = [tuple(event for event in row if event != SURE) for row in timed(polynomial.events.tolist())]
    joined = DisjointSet(range(len(tree.cliques)))
    for first, other in timed(dict.fromkeys((term[0], event) for term in timed(terms) for event in term[1:])):
        joined.merge(roots[first], roots[other])
    weights: dict[int, dict[tuple[int, ...], float]] = defaultdict(lambda: defaultdict(float))
    for term, weight in zip(terms, polynomial.weights.tolist(), strict=True):
        if term:
            weights[joined[roots[term[0]]]][term] += weight
    products: dict[int, list[tuple[int, int, int]]] = defaultdict(list)
    for product in events.products:
        products[joined[roots[product[0]]]].append(product)
    labels = np.array([joined[root] for root in range(len(tree.cliques))])[tree.root]
    curved = {label for label, own in weights.items() if max(map(len, own)) > 1}.union(products)
    return [
        Piece(np.flatnonzero(labels == each), _factored(weights[each]), products[each])
        for each in timed(sorted(curved))
    ]


def _factored(weights: dict[tuple[int, ...], float]) -> list[list[Factor]]:
    """Terms that differ only in their last event become one, since each product loosens the search's relaxation."""
    sums: dict[tuple[int, ...], dict[int, float]] = defaultdict(dict)
    for term, weight in weights.items():
        sums[term[:-1]][term[-1]] = weight
    single = {event: Factor({event: 1.0}) for event in set().union(*sums)}
    return [[*(single[event] for event in first), Factor(last)] for first, last in sums.items()]
