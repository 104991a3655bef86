"""What data say about each confounded component.

The table factors into one kernel for each component: the product, over its nodes, of the chance of the node given the
component's earlier nodes and all that they read (Tian's factorisation). Each cell of a kernel is the chance of an
event, so the data constrain each component separately, and linearly. A cell whose condition nobody met is left free.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scm.bounds.events import Events
from scm.bounds.layout import Nodes
from scm.bounds.ranges import Floats, Ints, Mask


@dataclass(frozen=True)
class Source:
    """How a table arose. Its `assigned` nodes were set by chance, or by earlier measured nodes.

    A table has an axis for each measured node, in the layout's order. With a `recorder`, the outcome's axis has one
    more place, for the people whose outcome is missing. The axes of `absent` nodes have length 1; they must cause no
    node that is present, unless that is assigned.
    """

    assigned: frozenset[str] = frozenset()
    absent: frozenset[str] = frozenset()
    recorder: str | None = None


@dataclass(frozen=True)
class _Step:
    """The rows for the first few `members` of a component. They have the `shape` of a table summed over the rest."""

    source: int
    members: tuple[int, ...]
    shape: tuple[int, ...]
    rows: slice
    is_last: bool


class Evidence:
    """Rows, each a list of exclusive `events` whose chances add up to a number that the data give."""

    def __init__(self, events: Events, sources: Sequence[Source]) -> None:
        self.layout = events.layout
        self.sources = tuple(sources)
        self.events: list[list[int]] = []
        self._steps: list[_Step] = []
        for place, source in enumerate(sources):
            for component in self.layout.components:
                members = tuple(name for name in component if name in self.layout.measured)
                members = tuple(name for name in members if name not in source.assigned | source.absent)
                for count in range(1, len(members) + 1):
                    self._add_step(events, place, members[:count], count == len(members))

    def read(self, tables: Sequence[Floats]) -> tuple[Floats, Floats]:
        """Each row's value, NaN if the data are silent, and the people by whom it enters the likelihood."""
        values = np.empty(len(self.events))
        people = np.zeros(len(self.events))
        kernel = np.ones(())
        for step in self._steps:
            others = tuple(axis for axis, size in enumerate(step.shape) if size == 1)
            counts = tables[step.source].sum(axis=others, keepdims=True)
            chances = _conditional(counts, step.members[-1])
            if len(step.members) == 1:
                kernel = np.ones(())
            kernel = np.where(kernel == 0, 0, kernel * chances)
            values[step.rows] = kernel.ravel()
            if step.is_last:
                people[step.rows] = counts.ravel()
        return values, people

    def conditions(self) -> Ints:
        """A number for each row, shared by the cells of one distribution of a whole component. Other rows have -1."""
        numbers = np.full(len(self.events), -1)
        for step in self._steps:
            if step.is_last:
                rows = np.arange(step.rows.start, step.rows.stop).reshape(step.shape)
                numbers[step.rows] = np.broadcast_to(rows.min(axis=step.members, keepdims=True), step.shape).ravel()
        return numbers

    def source_of_rows(self) -> Ints:
        return np.repeat([step.source for step in self._steps], [math.prod(step.shape) for step in self._steps])

    def unaffected_rows(self) -> Mask:
        """The rows of components that no treatment reaches."""
        layout = self.layout
        unaffected = {name for names in layout.components if layout.affected.isdisjoint(names) for name in names}
        flags = [layout.measured[step.members[0]] in unaffected for step in self._steps]
        return np.repeat(flags, [math.prod(step.shape) for step in self._steps])

    def misfit(self, tables: Sequence[Floats], values: Floats) -> float:
        """The largest share of any table that would have to move to other cells for the rows to have these values."""
        worst = 0.0
        for place, table in enumerate(tables):
            excess = (table / table.sum() - self.fitted(tables, values, place))[table > 0]
            worst = max(worst, float(excess.clip(0).sum()))
        return worst

    def fitted(self, tables: Sequence[Floats], values: Floats, place: int) -> Floats:
        """The shares in one of the tables if the rows have these values. Those that are left open are NaN."""
        table = tables[place]
        fitted = np.ones(table.shape)
        for step in self._steps:
            if step.is_last and step.source == place:
                fitted *= values[step.rows].reshape(step.shape)
        for axis in map(self.layout.measured.index, self.sources[place].assigned):
            fitted *= _conditional(table.sum(axis=tuple(range(axis + 1, table.ndim)), keepdims=True), axis)
        return fitted

    def _add_step(self, events: Events, place: int, members: Nodes, is_last: bool) -> None:
        layout = self.layout
        recorder = self.sources[place].recorder if members[-1] == layout.outcome else None
        responding = (*members, recorder) if recorder else members
        scope = {each for name in responding for each in (name, *layout.reads(name))}
        scope -= self.sources[place].absent
        names = (*layout.measured, recorder) if recorder else layout.measured
        shape = tuple(layout.sizes[name] if name in scope else 1 for name in names)
        grid = dict(zip(names, np.unravel_index(np.arange(math.prod(shape)), shape), strict=True))
        facts = [
            layout.response(name, [grid[each] for each in layout.reads(name)]) * layout.width + grid[name]
            for name in responding
        ]
        numbers = events.number_rows(facts)
        start = len(self.events)
        if recorder:
            for unrecorded, recorded in numbers.reshape(-1, layout.sizes[layout.outcome], 2).swapaxes(1, 2).tolist():
                self.events += [[event] for event in recorded]
                self.events.append(unrecorded)
            shape = (*shape[:-2], shape[-2] + 1)
        else:
            self.events += numbers[:, None].tolist()
        axes = tuple(map(layout.measured.index, members))
        self._steps.append(_Step(place, axes, shape, slice(start, start + math.prod(shape)), is_last))


def _conditional(counts: Floats, axis: int) -> Floats:
    totals = counts.sum(axis=axis, keepdims=True)
    return counts / np.where(totals > 0, totals, np.nan)
