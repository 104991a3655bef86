"""Questions that multiply unknown chances. A local search finds worlds; only SCIP's global search proves a limit."""

from __future__ import annotations

import math
import time
from collections import defaultdict
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from scm.bounds.events import SURE, Events
from scm.bounds.linear import Constraints, Programme
from scm.bounds.question import Polynomial
from scm.bounds.ranges import SHARP_WITHIN, End, Floats, Ints
from scm.bounds.tree import Tree

if TYPE_CHECKING:
    from pyscipopt import Model, Variable

_ROUNDS = 50
_FEASIBLE_WITHIN = 1e-8


def descend(polynomial: Polynomial, point: Floats, tree: Tree, programme: Programme) -> Floats:
    """A local minimum. With the other components held, the polynomial is linear in each one."""
    components = np.flatnonzero((polynomial.events != SURE).any(axis=0))
    best = math.inf
    for _ in range(_ROUNDS):
        for component in components:
            held = tree.chances(point)
            held[polynomial.events[:, component]] = np.nan
            held[SURE] = 1
            solved = programme.minimise(tree.costs(polynomial.given(held).slopes(len(held))))
            point = np.where(tree.component == component, solved, point)
        value = polynomial.at(tree.chances(point))
        if value > best - 1e-12:
            break
        best = value
    return point


@dataclass
class _Piece:
    """A part of the problem that shares no unknown with the rest."""

    terms: dict[tuple[int, ...], float] = field(default_factory=lambda: defaultdict(float))
    products: list[tuple[int, int, int]] = field(default_factory=list)

    def at(self, chances: Floats) -> float:
        return float(sum(weight * math.prod(chances[each] for each in term) for term, weight in self.terms.items()))


class GlobalSearch:
    """Minimises over the points at which the evidence's rows have these `values`."""

    def __init__(self, events: Events, tree: Tree, constraints: Constraints, values: Floats) -> None:
        self.events = events
        self.tree = tree
        self.constraints = constraints
        self.totals = np.concatenate([values, constraints.totals])

    def least(self, polynomial: Polynomial, start: Floats, programme: Programme, seconds: float) -> End:
        """`start` must be a local minimum, which settles the parts that are linear."""
        deadline = time.monotonic() + seconds
        chances = self.tree.chances(start)
        proven = polynomial.at(chances)
        point = start.copy()
        in_graph = not self.events.loosened
        labels, pieces = self._pieces(polynomial)
        for done, (label, piece) in enumerate(pieces.items()):
            columns = np.flatnonzero(labels == label)
            allowed = max(deadline - time.monotonic(), 0) / (len(pieces) - done)
            floor, found = self._solve(piece, columns, start, allowed, SHARP_WITHIN / 2 / len(pieces))
            if all(len(term) == 1 for term in piece.terms):
                floor = max(floor, piece.at(chances))  # The linear programme proved this without the products.
            proven += floor - piece.at(chances)
            if found is not None:
                point[columns] = found
            elif piece.products:
                in_graph = False
        if not self.events.products:
            point = descend(polynomial, point, self.tree, programme)  # To a vertex, where the rows hold exactly.
        value = polynomial.at(self.tree.chances(point))
        return End(min(proven, value), value if in_graph else None, lambda: point)

    def _pieces(self, polynomial: Polynomial) -> tuple[Ints, dict[int, _Piece]]:
        """A label for each unknown, and the pieces that are not linear."""
        from scipy.cluster.hierarchy import DisjointSet

        roots = [int(self.tree.root[cells[0]]) if cells else -1 for cells in self.tree.cells]
        terms = [tuple(event for event in row if event != SURE) for row in polynomial.events.tolist()]
        joined = DisjointSet(range(len(self.tree.cliques)))
        for term in terms:
            for event in term[1:]:
                joined.merge(roots[term[0]], roots[event])
        pieces: dict[int, _Piece] = defaultdict(_Piece)
        for term, weight in zip(terms, polynomial.weights.tolist(), strict=True):
            if term:
                pieces[joined[roots[term[0]]]].terms[term] += weight
        for product in self.events.products:
            pieces[joined[roots[product[0]]]].products.append(product)
        labels = np.array([joined[root] for root in range(len(self.tree.cliques))])[self.tree.root]
        return labels, {key: each for key, each in pieces.items() if each.products or max(map(len, each.terms)) > 1}

    def _solve(
        self, piece: _Piece, columns: Ints, start: Floats, seconds: float, gap: float
    ) -> tuple[float, Floats | None]:
        """A proven floor for the piece, and the best values that were found for its unknowns."""
        from pyscipopt import quickprod, quicksum

        floor = sum(min(weight, 0) for weight in piece.terms.values())
        if seconds <= 0:
            return floor, None
        model, unknowns = self._linear_model(columns)
        chance = {}
        for event in sorted({event for events in (*piece.terms, *piece.products) for event in events}):
            chance[event] = model.addVar(lb=0, ub=1)
            model.addCons(chance[event] == quicksum(unknowns[cell] for cell in self.tree.cells[event]))
        for both, one, other in piece.products:
            model.addCons(chance[both] == chance[one] * chance[other])
        value = model.addVar(lb=floor, obj=1)
        terms = (weight * quickprod(chance[event] for event in term) for term, weight in piece.terms.items())
        model.addCons(value >= quicksum(terms))
        if not piece.products:
            chances = self.tree.chances(start)
            known = model.createSol()
            for column, variable in unknowns.items():
                model.setSolVal(known, variable, start[column])
            for event, variable in chance.items():
                model.setSolVal(known, variable, chances[event])
            model.setSolVal(known, value, piece.at(chances))
            model.addSol(known)
        model.setParam("limits/time", min(seconds, 1e9))
        model.setParam("limits/absgap", gap)
        model.optimize()
        if model.getStatus() == "userinterrupt":
            raise KeyboardInterrupt
        if model.getStatus() == "infeasible":
            return floor, None
        floor = max(floor, model.getDualbound())
        if not model.getNSols():
            return floor, None
        return floor, np.array([model.getVal(variable) for variable in unknowns.values()])

    def _linear_model(self, columns: Ints) -> tuple[Model, dict[int, Variable]]:
        from pyscipopt import Model, quicksum

        model = Model()
        model.hideOutput()
        model.setParam("numerics/feastol", _FEASIBLE_WITHIN)
        rows = self.constraints
        unknowns = {column: model.addVar(lb=0, ub=rows.ceilings[column]) for column in columns.tolist()}
        for row in np.flatnonzero(np.isin(rows.columns[rows.starts[:-1]], columns) & ~np.isnan(self.totals)):
            entries = slice(rows.starts[row], rows.starts[row + 1])
            pairs = zip(rows.signs[entries].tolist(), rows.columns[entries].tolist(), strict=True)
            model.addCons(quicksum(sign * unknowns[column] for sign, column in pairs) == self.totals[row])
        return model, unknowns
