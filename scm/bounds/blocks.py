"""A linear programme solved in independent blocks, because the simplex method slows with the size of the whole."""

from __future__ import annotations

import numpy as np

from scm.bounds.linear import Constraints, Programme
from scm.bounds.ranges import Floats, Ints

_BLOCK = 1_000
"""About this many unknowns go into one block."""


class Blocks:
    """Works as one `Programme`. No row may join unknowns with different `labels`."""

    def __init__(self, constraints: Constraints, labels: Ints) -> None:
        sizes = np.bincount(labels)
        block = ((sizes.cumsum() - sizes) // _BLOCK)[labels]
        block_of_row = block[constraints.columns[constraints.starts[:-1]]]
        self._size = len(labels)
        self._parts = []
        for each in np.unique(block):
            columns = np.flatnonzero(block == each)
            rows = np.flatnonzero(block_of_row == each)
            programme = Programme(constraints.part(rows, columns))
            self._parts.append((programme, columns, rows[rows < constraints.evidence_rows]))

    def require(self, values: Floats) -> None:
        for programme, _, rows in self._parts:
            programme.require(values[rows])

    def is_feasible(self) -> bool:
        return all(programme.attempt(np.zeros(len(columns))) is not None for programme, columns, _ in self._parts)

    def minimise(self, costs: Floats) -> Floats:
        point = np.empty(self._size)
        for programme, columns, _ in self._parts:
            point[columns] = programme.minimise(costs[columns])
        return point

    def duals(self, count: int) -> Floats:
        duals = np.empty(count)
        for programme, _, rows in self._parts:
            duals[rows] = programme.duals(len(rows))
        return duals
