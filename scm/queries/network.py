"""A product of tables over numbered axes, summed by pgmpy's variable elimination."""

from __future__ import annotations

import itertools
import math
import warnings
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from scm.queries.evidence import Evidence, NotApplicable
from scm.report.numbers import large_count

MAX_CELLS = 20_000_000
"""The most cells in the tables of an exact question together, and in any table that elimination makes (160 MB)."""

MAX_OPERATIONS = 4_000_000_000
"""The most multiplications and additions in one elimination."""

ROW = 0
"""The axis of the observations, when there are several."""

Axes = tuple[int, ...]


class TooLarge(NotApplicable):
    def __init__(self, what: str, size: int, limit: int, unit: str = "cells") -> None:
        shown = large_count(size)
        super().__init__(
            f'The exact method needs {shown} {unit} {what}, beyond its limit of {limit:,}. Use `method="sampling"`.'
        )


@dataclass(frozen=True)
class Variable:
    """A value for each cell of `axes`, which ascend. The cells run down the first dimension of `values`."""

    axes: Axes
    values: np.ndarray


class Network:
    """Axes of length 1 are left out throughout: a constant or an observed node costs nothing."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self.sizes = [evidence.rows]
        self.rows: Axes = (ROW,) if evidence.rows > 1 else ()
        self.tables: dict[Axes, np.ndarray] = {}

    def new_variable(self, values: np.ndarray) -> Variable:
        if len(values) == 1:
            return Variable((), values)
        self.sizes.append(len(values))
        return Variable((len(self.sizes) - 1,), values)

    def shape(self, axes: Axes) -> list[int]:
        return [self.sizes[axis] for axis in axes]

    def cells(self, axes: Axes) -> int:
        return math.prod(self.shape(axes))

    def span(self, name: str, variables: Iterable[Variable], width: int = 1) -> Axes:
        """The axes of all `variables`, if a table of `width` numbers a cell over them is within the limit."""
        listed = list(variables)
        axes = tuple(sorted({axis for each in listed for axis in each.axes}))
        width = max([width, *(math.prod(each.values.shape[1:]) for each in listed)])
        size = self.cells(axes) * width + sum(table.size for table in self.tables.values())
        if size > MAX_CELLS:
            raise TooLarge(f"at node {name!r}", size, MAX_CELLS)
        return axes

    def spread(self, variable: Variable, axes: Axes) -> np.ndarray:
        """The variable's value in each cell of `axes`, which include its own."""
        rest = variable.values.shape[1:]
        lengths = [self.sizes[axis] if axis in variable.axes else 1 for axis in axes]
        placed = variable.values.reshape(*lengths, *rest, 1)
        return np.broadcast_to(placed, (*self.shape(axes), *rest, 1)).reshape(-1, *rest)

    def multiply(self, name: str, axes: Axes, table: np.ndarray) -> None:
        """Add a factor. It is scaled to a largest value of 1 in each row, so that much evidence does not underflow."""
        rows = self.evidence.rows if ROW in axes else 1
        product = table.reshape(rows, -1).astype(float)
        if axes in self.tables:
            product *= self.tables[axes]
        largest = product.max(axis=1, keepdims=True)
        self.evidence.require(largest[:, 0] > 0, name)
        self.tables[axes] = product / largest

    def eliminate(self, kept: Axes) -> np.ndarray:
        """For each observation, the probability of each cell of the axes `kept`, which begin with `rows`."""
        factors = {axes: table for axes, table in self.tables.items() if axes not in ((), self.rows)}
        if not factors:
            return np.ones((self.evidence.rows, 1))
        # pgmpy needs something to ask about, and each axis in some factor.
        asked = kept or next(iter(factors))[:1]
        if self.rows:
            factors[self.rows] = np.ones(self.evidence.rows)
        self._check_size(list(factors), asked)
        joint = self._ask_pgmpy(factors, asked).reshape(self.evidence.rows, -1)
        totals = joint.sum(axis=1, keepdims=True)
        self.evidence.require(totals[:, 0] > 0)
        if not kept:
            return np.ones((1, 1))
        return np.asarray(joint / totals)

    def _check_size(self, scopes: list[Axes], asked: Axes) -> None:
        """Plan the very contraction that pgmpy will run, on shapes alone."""
        from opt_einsum import contract_path, get_symbol

        terms = ["".join(map(get_symbol, axes)) for axes in (*scopes, asked)]
        shapes = [tuple(self.shape(axes)) for axes in scopes]
        plan = contract_path(f"{','.join(terms[:-1])}->{terms[-1]}", *shapes, shapes=True, optimize="greedy")[1]
        if plan.largest_intermediate > MAX_CELLS:
            raise TooLarge("to sum this network", int(plan.largest_intermediate), MAX_CELLS)
        if plan.opt_cost > MAX_OPERATIONS:
            raise TooLarge("to sum this network", int(plan.opt_cost), MAX_OPERATIONS, "operations")

    def _ask_pgmpy(self, factors: dict[Axes, np.ndarray], asked: Axes) -> np.ndarray:
        # As a Markov network, because pgmpy then neither prunes nor normalises: impossible evidence sums to 0.
        with warnings.catch_warnings(action="ignore"):  # pgmpy warns of its own imports.
            from pgmpy.factors.discrete import DiscreteFactor
            from pgmpy.inference import VariableElimination
            from pgmpy.models import DiscreteMarkovNetwork

        network = DiscreteMarkovNetwork()
        network.add_nodes_from(sorted({axis for axes in factors for axis in axes}))
        network.add_edges_from({pair for axes in factors for pair in itertools.combinations(axes, 2)})
        network.add_factors(*(DiscreteFactor(list(axes), self.shape(axes), table) for axes, table in factors.items()))
        answer = VariableElimination(network).query(list(asked), elimination_order="greedy", show_progress=False)
        return np.asarray(answer.values).transpose([answer.variables.index(axis) for axis in asked])
