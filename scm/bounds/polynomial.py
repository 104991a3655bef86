"""Questions that multiply unknown chances. A local optimum is no bound there, so SCIP searches globally.

A problem is first split into pieces that share no unknown, which the search can take one at a time.
"""

from __future__ import annotations

import itertools
import math
import time
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from scm.bounds.clock import timed
from scm.bounds.events import SURE, Events
from scm.bounds.linear import Blocks, Constraints
from scm.bounds.local import Separation, descend
from scm.bounds.question import Polynomial
from scm.bounds.ranges import SHARP_WITHIN, End, Floats, Ints
from scm.bounds.tree import Tree

if TYPE_CHECKING:
    from pyscipopt import Expr, Model, Variable

_FEASIBLE_WITHIN = 1e-7
_POLISH_REACH = 1e-3
_POLISH_SECONDS = 0.5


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


class GlobalSearch:
    """Minimises over the points of the `programme`, which holds the evidence's rows at these `values`."""

    def __init__(self, events: Events, tree: Tree, constraints: Constraints, programme: Blocks, values: Floats) -> None:
        self.events = events
        self.tree = tree
        self.constraints = constraints
        self.programme = programme
        self.values = values

    def least(self, polynomial: Polynomial, start: Floats, seconds: float) -> End:
        """`start` must be a local minimum but for the products, which settles the parts that are linear."""
        deadline = time.monotonic() + seconds
        pieces = pieces_of(polynomial, self.events, self.tree)
        self._narrow_factors(pieces, deadline)
        chances = self.tree.chances(start)
        linear_part = polynomial.at(chances) - sum(piece.at(chances) for piece in pieces)
        best = self._separation.search(polynomial, start, 0.5, deadline) if self.events.products else start
        point = (start if best is None else best).copy()
        proven = linear_part
        for done, piece in enumerate(pieces):
            allowed = (deadline - time.monotonic()) / (len(pieces) - done)
            floor, found = self._solve(piece, best, allowed, SHARP_WITHIN / 2 / len(pieces))
            proven += floor
            if found is not None:
                point[piece.columns] = found
        candidates = [each for each in (best, self._polished(polynomial, point)) if each is not None]
        if not candidates:  # There may be no such world, and then the search proved nothing.
            return End(linear_part + sum(piece.floor() for piece in pieces), None, lambda: start)
        point = min(candidates, key=lambda each: polynomial.at(self.tree.chances(each)))
        value = polynomial.at(self.tree.chances(point))
        return End(min(proven, value), None if self.events.loosened else value, lambda: point)

    @cached_property
    def _separation(self) -> Separation:
        return Separation(self.events.products, self.tree, self.constraints, self.values)

    def _polished(self, polynomial: Polynomial, point: Floats) -> Floats | None:
        """SCIP meets constraints only roughly, and a witness must meet them exactly."""
        if self.events.products:
            return self._separation.search(polynomial, point, _POLISH_REACH, time.monotonic() + _POLISH_SECONDS)
        return descend(polynomial, point, self.tree, self.programme)

    def _narrow_factors(self, pieces: list[Piece], deadline: float) -> None:
        """Find each factor's range. One linear programme serves a factor of every piece."""
        for batch in itertools.zip_longest(*(piece.factors for piece in pieces)):
            factors = [factor for factor in batch if factor is not None]
            slopes = np.zeros(len(self.events))
            for factor in factors:
                slopes[list(factor.weights)] = list(factor.weights.values())
            lowest = self.tree.chances(self.programme.minimise(self.tree.costs(slopes)))
            highest = self.tree.chances(self.programme.minimise(self.tree.costs(-slopes)))
            for factor in factors:
                factor.low, factor.high = sorted([factor.at(lowest), factor.at(highest)])
            if time.monotonic() > deadline:
                return

    def _solve(self, piece: Piece, known: Floats | None, seconds: float, gap: float) -> tuple[float, Floats | None]:
        """A proven floor for the piece, and its unknowns at the best point, unless that is the `known` one."""
        floor = piece.floor()
        chances = None if known is None else self.tree.chances(known)
        if seconds <= 0 or (chances is not None and piece.at(chances) <= floor + gap):
            return floor, None
        from pyscipopt import quickprod, quicksum

        deadline = time.monotonic() + seconds
        model, unknowns = self._linear_model(piece.columns)
        single = {event: Factor({event: 1.0}) for product in piece.products for event in product}
        variables = {}
        for factor in timed([*piece.factors, *single.values()]):
            variables[factor] = model.addVar(lb=factor.low, ub=factor.high)
            model.addCons(variables[factor] == self._sum(factor, unknowns))
        for product in piece.products:
            both, one, other = (variables[single[event]] for event in product)
            model.addCons(both == one * other)
        value = model.addVar(lb=floor, obj=1)
        terms = (quickprod(variables[factor] for factor in term) for term in timed(piece.terms))
        model.addCons(value >= quicksum(terms))
        if known is not None and chances is not None:
            solution = model.createSol()
            for column, variable in unknowns.items():
                model.setSolVal(solution, variable, known[column])
            for factor, variable in variables.items():
                model.setSolVal(solution, variable, factor.at(chances))
            model.setSolVal(solution, value, piece.at(chances))
            model.addSol(solution)
        model.setParam("limits/time", min(max(deadline - time.monotonic(), 0), 1e9))
        model.setParam("limits/absgap", gap)
        model.optimize()
        if model.getStatus() == "userinterrupt":
            raise KeyboardInterrupt
        if model.getStatus() != "infeasible":
            floor = max(floor, model.getDualbound())
        if not model.getNSols():
            return floor, None
        return floor, np.array([model.getVal(variable) for variable in unknowns.values()])

    def _sum(self, factor: Factor, unknowns: dict[int, Variable]) -> Expr:
        from pyscipopt import quicksum

        cells = self.tree.cells
        terms = (weight * unknowns[cell] for event, weight in factor.weights.items() for cell in cells[event])
        total: Expr = quicksum(terms)
        return total

    def _linear_model(self, columns: Ints) -> tuple[Model, dict[int, Variable]]:
        from pyscipopt import Model, quicksum
        from pyscipopt.scip import PY_SCIP_PARAMSETTING

        model = Model()
        model.hideOutput()
        model.setParam("numerics/feastol", _FEASIBLE_WITHIN)
        # The local search and the factors' ranges already do what these would spend most of the time on.
        model.setHeuristics(PY_SCIP_PARAMSETTING.OFF)
        model.setParam("propagating/obbt/freq", -1)
        rows = self.constraints
        totals = np.concatenate([self.values, rows.totals])
        unknowns = {column: model.addVar(lb=0, ub=rows.ceilings[column]) for column in columns.tolist()}
        for row in timed(np.flatnonzero(np.isin(rows.columns[rows.starts[:-1]], columns) & ~np.isnan(totals))):
            entries = slice(rows.starts[row], rows.starts[row + 1])
            pairs = zip(rows.signs[entries].tolist(), rows.columns[entries].tolist(), strict=True)
            model.addCons(quicksum(sign * unknowns[column] for sign, column in pairs) == totals[row])
        return model, unknowns
