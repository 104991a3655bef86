"""Local searches. What they find is a world that fits, never a limit."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence

import numpy as np

from scm.bounds.linear import Blocks, Constraints, Programme
from scm.bounds.question import Polynomial
from scm.bounds.ranges import Floats
from scm.bounds.tree import Tree

_ROUNDS = 50
_PENALTY = 20.0
"""The cost of each unit by which two events miss being independent."""

_INDEPENDENT_WITHIN = 1e-9


def descend(polynomial: Polynomial, point: Floats, tree: Tree, programme: Blocks) -> Floats:
    """A local minimum. With the other components held, the polynomial is linear in each one."""
    best = math.inf
    for _ in range(_ROUNDS):
        for component in polynomial.components:
            solved = programme.minimise(tree.costs(polynomial.slopes_in(component, tree.chances(point))))
            point = np.where(tree.component == component, solved, point)
        value = polynomial.at(tree.chances(point))
        if value > best - 1e-12:
            break
        best = value
    return point


class Separation:
    """Looks for a low point at which each of the `products` holds, by linear programmes on their tangents."""

    def __init__(
        self, products: Sequence[tuple[int, int, int]], tree: Tree, constraints: Constraints, values: Floats
    ) -> None:
        self.products = np.array(products)
        self.factors = np.unique(self.products[:, 1:])
        self.tree = tree
        self.programme = Programme(constraints)
        self.programme.require(values)
        self.programme.add_unknowns(2 * len(products))

    def search(self, polynomial: Polynomial, point: Floats, reach: float, deadline: float) -> Floats | None:
        """No factor moves by more than `reach` in a step. That shrinks, and the tangents' error with its square."""
        both, one, other = self.products.T
        chances = self.tree.chances(point)
        found = None
        while reach > 1e-6 and time.monotonic() < deadline:
            moved = self._step(polynomial.gradient(chances), chances, reach)
            if moved is None:
                break
            before = polynomial.at(chances)
            chances = self.tree.chances(moved)
            if np.abs(chances[both] - chances[one] * chances[other]).max() < _INDEPENDENT_WITHIN:
                found = moved
                if abs(polynomial.at(chances) - before) < _INDEPENDENT_WITHIN:
                    break
            reach *= 0.6
        return found

    def _step(self, slopes: Floats, chances: Floats, reach: float) -> Floats | None:
        cells = self.tree.cells
        rows = []
        for place, (both, one, other) in enumerate(self.products.tolist()):
            slack = self.tree.size + 2 * place
            row = {slack: 1.0, slack + 1: -1.0}
            for event, weight in ((both, -1.0), (one, chances[other]), (other, chances[one])):
                row |= {cell: row.get(cell, 0) + weight for cell in cells[event]}
            rows.append(row)
        rows += [dict.fromkeys(cells[event], 1.0) for event in self.factors]
        products = chances[self.products[:, 1:]].prod(axis=1)
        lower = np.concatenate([products, chances[self.factors] - reach])
        upper = np.concatenate([products, chances[self.factors] + reach])
        costs = np.concatenate([self.tree.costs(slopes), np.full(2 * len(products), _PENALTY)])
        with self.programme.also(rows, lower, upper):
            return self.programme.attempt(costs)
