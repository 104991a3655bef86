"""Linear programmes over the unknowns, solved by HiGHS. Each solve starts from where the last one ended."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from scm.bounds.clock import check_time
from scm.bounds.events import Events
from scm.bounds.evidence import Evidence
from scm.bounds.ranges import Floats, Ints
from scm.bounds.tree import Tree
from scm.errors import InputError

_TOLERANCE = 1e-9
_WIDE = 10
"""With more entries per row than this, the primal simplex method is the quicker."""

_BLOCK = 1_000
"""About this many unknowns go into one block."""

_KNOTS = np.array([0.1, 0.3, 0.6, 1.0, 1.5, 2.2, 3.2, 5.0, 10.0, 40.0])
"""Where the log-likelihood of a cell is interpolated, in standard errors to each side of its share."""

_FURTHEST = 12.0
"""The last knots are this far from the share, in its logarithm."""


@dataclass(frozen=True, eq=False)
class Constraints:
    """Sparse rows: first the evidence's, then those whose `totals` are fixed. No unknown exceeds its `ceiling`."""

    starts: Ints
    columns: Ints
    signs: Floats
    totals: Floats
    ceilings: Floats

    @classmethod
    def of(cls, events: Events, evidence: Evidence, tree: Tree) -> Constraints:
        rows: list[tuple[list[int], list[int]]] = []
        rows += [([cell for event in row for cell in tree.cells[event]], []) for row in evidence.events]
        rows += tree.agreements()
        check_time()
        ceilings = np.ones(tree.size)
        ceilings[[cell for event in events.forbidden for cell in tree.cells[event]]] = 0
        lengths = np.array([len(side) for row in rows for side in row])
        return cls(
            starts=np.concatenate([[0], lengths.cumsum()[1::2]]),
            columns=np.array([cell for row in rows for cell in itertools.chain(*row)]),
            signs=np.repeat(np.tile([1.0, -1.0], len(rows)), lengths),
            totals=np.array([float(not second) for _, second in rows[len(evidence.events) :]]),
            ceilings=ceilings,
        )

    @property
    def evidence_rows(self) -> int:
        return len(self.starts) - 1 - len(self.totals)

    def part(self, rows: Ints, columns: Ints) -> Constraints:
        """These rows over these unknowns, both ascending. The rows must use no others."""
        lengths = np.diff(self.starts)[rows]
        starts = np.concatenate([[0], lengths.cumsum()])
        entries = np.arange(starts[-1]) + np.repeat(self.starts[rows] - starts[:-1], lengths)
        return Constraints(
            starts=starts,
            columns=np.searchsorted(columns, self.columns[entries]),
            signs=self.signs[entries],
            totals=self.totals[rows[rows >= self.evidence_rows] - self.evidence_rows],
            ceilings=self.ceilings[columns],
        )

    def values(self, point: Floats) -> Floats:
        """What the evidence's rows come to at this point."""
        sums = np.add.reduceat(point[self.columns] * self.signs, self.starts[:-1])
        return sums[: self.evidence_rows]


class Programme:
    def __init__(self, constraints: Constraints) -> None:
        import highspy

        self.highs = highspy.Highs()  # type: ignore[no-untyped-call]
        self.highs.setOptionValue("output_flag", False)
        self.highs.setOptionValue("presolve", "off")
        self.highs.setOptionValue("primal_feasibility_tolerance", _TOLERANCE)
        self.highs.setOptionValue("dual_feasibility_tolerance", _TOLERANCE)
        self.size = len(constraints.ceilings)
        self._is_limited = False
        self.highs.addVars(self.size, np.zeros(self.size), constraints.ceilings)
        rows = len(constraints.starts) - 1
        if len(constraints.columns) > _WIDE * rows:
            self.highs.setOptionValue("simplex_strategy", 0)  # Primal after a change of costs, and else dual.
        totals = np.concatenate([np.zeros(constraints.evidence_rows), constraints.totals])
        starts = constraints.starts[:-1].astype(np.int32)
        columns = constraints.columns.astype(np.int32)
        self.highs.addRows(rows, totals, totals, len(columns), starts, columns, constraints.signs)

    def require(self, values: Floats) -> None:
        """Hold the first rows at these values, and free those that are NaN."""
        free = np.isnan(values)
        lower = np.where(free, -np.inf, values)
        upper = np.where(free, np.inf, values)
        rows = np.arange(len(values), dtype=np.int32)
        self.highs.changeRowsBounds(len(rows), rows, lower, upper)  # type: ignore[attr-defined]

    def add_unknowns(self, count: int) -> None:
        self.highs.addVars(count, np.zeros(count), np.full(count, np.inf))

    @contextmanager
    def also(self, rows: list[dict[int, float]], lower: Floats, upper: Floats) -> Iterator[None]:
        """More rows, for a while. Each gives the weights of some unknowns."""
        first = self.highs.getNumRow()
        starts = np.cumsum([0, *map(len, rows[:-1])], dtype=np.int32)
        columns = np.array([column for row in rows for column in row], np.int32)
        weights = np.array([weight for row in rows for weight in row.values()])
        self.highs.addRows(len(rows), lower, upper, len(columns), starts, columns, weights)
        yield
        self.highs.deleteRows(len(rows), np.arange(first, first + len(rows), dtype=np.int32))

    def attempt(self, costs: Floats) -> Floats | None:
        """The point of least cost, or None if none was found."""
        import highspy

        self.highs.changeColsCost(len(costs), np.arange(len(costs), dtype=np.int32), costs)
        status = highspy.HighsModelStatus.kTimeLimit
        while status == highspy.HighsModelStatus.kTimeLimit:
            self._limit_time()
            self.highs.run()
            status = self.highs.getModelStatus()
        if status != highspy.HighsModelStatus.kOptimal:
            return None
        return np.array(self.highs.getSolution().col_value[: self.size])

    def _limit_time(self) -> None:
        """HiGHS counts the time of all its runs together."""
        seconds = check_time()
        if self._is_limited or seconds < math.inf:
            self.highs.setOptionValue("time_limit", self.highs.getRunTime() + seconds)
        self._is_limited = seconds < math.inf

    def duals(self, rows: int) -> Floats:
        """How the last minimum would change with the value of each of the first rows."""
        return np.array(self.highs.getSolution().row_dual[:rows])

    def minimise(self, costs: Floats) -> Floats:
        """The point of least cost, where some point is known to meet the rows."""
        point = self.attempt(costs)
        if point is None:
            self.highs.clearSolver()  # Rounding errors can build up over many warm starts.
            point = self.attempt(costs)
        if point is None:
            raise InputError(
                "HiGHS could not solve for the bounds, most likely because some cells are over a billion times rarer "
                "than others. Merge rare values, or leave them out."
            )
        return point


class Blocks:
    """Works as one `Programme`, in independent blocks, because the simplex method slows with the size of the whole.

    No row may join unknowns with different `labels`.
    """

    def __init__(self, constraints: Constraints, labels: Ints) -> None:
        sizes = np.bincount(labels)
        block = ((sizes.cumsum() - sizes) // _BLOCK)[labels]
        block_of_row = block[constraints.columns[constraints.starts[:-1]]]
        self._size = len(labels)
        self._parts = []
        for each in np.unique(block):
            check_time()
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


class Nearest:
    """The likeliest table that the graph allows, for a sample that breaks its constraints.

    It maximises the likelihood, which is concave, as a linear programme over its chords.
    """

    def __init__(self, constraints: Constraints, rows: Ints) -> None:
        self.constraints = constraints
        self.rows = rows
        self.programme = Programme(constraints)
        pieces = len(_KNOTS) + 1
        count = 2 * pieces * len(rows)
        self.columns = np.arange(count, dtype=np.int32) + self.programme.size
        signs = np.tile(np.repeat([-1.0, 1.0], pieces), len(rows))
        zeros = np.zeros(count)
        starts = np.arange(count, dtype=np.int32)
        entries = np.repeat(rows, 2 * pieces).astype(np.int32)
        self.programme.highs.addCols(count, zeros, zeros, zeros, count, starts, entries, signs)

    def point(self, values: Floats, people: Floats, dispersion: Floats | None = None) -> Floats:
        """`dispersion` is each count's variance over the count, if that is not 1. It only places the knots."""
        counts = people[self.rows, None, None]
        shares = np.where(counts > 0, values[self.rows, None, None], 1)
        worth = counts if dispersion is None else counts / dispersion[self.rows, None, None]
        distances = np.minimum(_KNOTS / np.sqrt(np.maximum(worth, 1)), _FURTHEST / 2)
        distances = np.pad(distances, [(0, 0), (0, 0), (1, 1)], constant_values=(0, _FURTHEST))
        logs = distances * [[1], [-1]]
        lengths = np.abs(np.diff(shares * np.exp(logs)))
        slopes = -counts / people.sum() * np.diff(logs) / np.where(lengths > 0, lengths, 1)
        lengths[..., -1] = np.inf  # So that every table can be reached.
        self.programme.highs.changeColsBounds(lengths.size, self.columns, np.zeros(lengths.size), lengths.ravel())
        self.programme.require(np.where(people > 0, values, np.nan))
        return self.programme.minimise(np.concatenate([np.zeros(self.programme.size), slopes.ravel()]))
