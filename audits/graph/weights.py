"""What a column of weights means, and how precise a table is whose rows have sampling weights."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from audits.tables import Table
from scm.bounds.clock import check_time
from scm.bounds.ranges import Floats, Ints
from scm.errors import InputError
from scm.estimate import effective_size

KINDS = ("counts", "sampling", "shares")

_TYPICAL_ROWS = 3
"""A cell is taken to have missed this many rows of its typical weight, which matters only where its own are few."""
_WELL_FILLED = 10
"""Nodes can have a joint factor if their combinations have this many rows on average."""
_FEW_NODES = 8
_ROUNDS = 10


def read_weights(table: Table, weight: str | None, weights_are: str | None, *, optional: bool) -> Floats | None:
    """The column of weights, or None if each row is one person. If it is `optional`, the table need not have it."""
    if weight is None:
        return None
    if optional and not table.has(weight):
        table.note(f"which has no column {weight!r}: each row is read as one person.")
        return None
    weights = table.numbers(weight).astype(float)
    table.refuse(weight, weights < 0, "is negative. `weight` says how many people a row stands for.")
    if weights_are == "counts":
        table.refuse(weight, weights % 1 > 0, "is no whole number of people. Check `weights_are`.")
    if not weights.any():
        raise InputError(f"{table.source}, column {weight!r}: every count is 0, so there is nobody to audit.")
    return weights


def likely_kind(weights: Floats, cells: Ints) -> str:
    """Whole numbers count people. Others are a population's shares if each row is another cell, or else weigh rows."""
    if not (weights % 1).any():
        return "counts"
    return "shares" if len(np.unique(cells)) == len(cells) else "sampling"


@dataclass(frozen=True, eq=False)
class Survey:
    """Sampled people in a table of this `shape`: so many `rows` have each pair of `cells` and `weights`.

    The weights are scaled to add up to the number of equally weighted people that they are worth (Kish's size).
    """

    shape: tuple[int, ...]
    cells: Ints
    weights: Floats
    rows: Ints

    @classmethod
    def of(cls, shape: tuple[int, ...], cells: Ints, weights: Floats) -> Survey:
        relative = weights / weights.max()
        order = np.lexsort((relative, cells))
        order = order[relative[order] > 0]
        cells = cells[order]
        relative = relative[order]
        is_new = np.append(True, (np.diff(cells) != 0) | (np.diff(relative) != 0))
        scale = effective_size(relative) / relative.sum()
        return cls(shape, cells[is_new], scale * relative[is_new], np.bincount(is_new.cumsum() - 1))

    @property
    def counts(self) -> Floats:
        return self._by_cell(self.rows * self.weights)

    def halves(self, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """The tables of a random half of the people and of the others. Each person keeps their weight."""
        first = rng.binomial(self.rows, 0.5)
        return self._by_cell(first * self.weights), self._by_cell((self.rows - first) * self.weights)

    @cached_property
    def dispersion(self) -> Floats:
        """Each cell's variance over its count: the mean weight of its people, each weighed by that weight.

        A cell whose count is low because it missed a heavy row would also seem too precise. So the figure is raised
        towards the one that is typical of such a cell, which an empty cell takes whole.
        """
        counts = self.counts
        squares = self._by_cell(self.rows * self.weights**2)
        typical = self._typical()
        own = squares / np.where(counts > 0, counts, 1)
        raised = (squares + _TYPICAL_ROWS * typical**2) / (counts + _TYPICAL_ROWS * typical)
        return np.maximum(own, raised)

    def _typical(self) -> Floats:
        """The dispersion if the nodes' values multiply the weight by factors, and the rest is alike in all cells."""
        logs: Floats = np.log(self.weights)
        people = self._by_cell(self.rows.astype(float))
        totals = self._by_cell(logs * self.rows)
        fitted = np.full(self.shape, totals.sum() / people.sum())
        terms = []
        for others in self._margins():
            counts = people.sum(axis=others, keepdims=True)
            # Where rows are few, one more with no effect keeps a factor from explaining away its own rows' weights.
            extra = 1e-9 if counts.mean() >= _WELL_FILLED else 1.0
            terms.append((others, counts, extra, np.zeros(counts.shape)))
        for _ in range(_ROUNDS):
            for others, counts, extra, effect in terms:
                check_time()
                step = ((totals - people * fitted).sum(axis=others, keepdims=True) - extra * effect) / (counts + extra)
                effect += step
                fitted += step
        rest = np.exp(logs - fitted.ravel()[self.cells])
        return np.asarray(np.average(rest, weights=self.rows * rest) * np.exp(fitted))

    def _margins(self) -> Iterator[tuple[int, ...]]:
        """The axes to sum over for each factor: one for each node, for pairs, and for triples if nodes are few."""
        axes = range(len(self.shape))
        for count in range(1, 4 if len(axes) <= _FEW_NODES else 3):
            for kept in itertools.combinations(axes, count):
                if count == 1 or self.rows.sum() >= _WELL_FILLED * math.prod(self.shape[axis] for axis in kept):
                    yield tuple(axis for axis in axes if axis not in kept)

    def _by_cell(self, values: Floats) -> Floats:
        return np.bincount(self.cells, values, math.prod(self.shape)).astype(float).reshape(self.shape)
