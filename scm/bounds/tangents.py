"""Bounds whose form is chosen on one half of the data, and whose value is read from the other.

A lower bound is the largest of many linear functions of the table, one for each dual solution, and each of them is
a valid bound. In a sample the largest is too large on average, because it picks up lucky errors. The function that
one half of the data chooses has no such luck in the other half.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from scm.bounds.events import SURE
from scm.bounds.problem import NOBODY, Fit, Problem
from scm.bounds.question import Polynomial
from scm.bounds.ranges import End, Floats, Range


@dataclass(frozen=True, eq=False)
class _Reading:
    """Values of the rows, and the chances of events that they settle."""

    values: Floats
    known: Floats


class Tangents:
    """For the `tables` that gave this `fit` and these `ranges`."""

    def __init__(self, problem: Problem, tables: Sequence[Floats], fit: Fit, ranges: Mapping[str, Range]) -> None:
        self.problem = problem
        self.fit = fit
        self.ranges = ranges
        sizes = np.array([table.sum() for table in tables])
        self._weights = sizes[problem.evidence.source_of_rows()]
        self._whole = self._read(tables)[0]
        # Rows that no treatment reaches only weigh the strata, so both halves can take them from all the data.
        self._weigh_only = problem.evidence.unaffected_rows()

    def across(self, choose: Sequence[Floats], judge: Sequence[Floats], spares: Sequence[Sequence[Floats]]) -> Floats:
        """The function that `choose` picks for each end, read from `judge`, from all the data, and from each spare."""
        chosen, people = self._read(choose)
        judged = self._read(judge)[0]
        unseen = np.isnan(chosen) | np.isnan(judged)
        chosen = np.where(self._weigh_only, self.fit.values, np.where(unseen, np.nan, chosen))
        people = np.where(self._weigh_only, self.fit.people, np.where(unseen, 0, people))
        half = self.problem.fit_rows(chosen, people)
        rows = [np.where(self._weigh_only, self.fit.values, judged), self._whole]
        rows += [self._read(spare)[0] for spare in spares]
        readings = [self._reading(each, half) for each in rows]
        ends = np.empty((len(readings), len(self.ranges), 2))
        for place, (name, found) in enumerate(self.ranges.items()):
            total = self.problem.sums[name]
            ends[:, place, 0] = self._least(name, total, half, found.low, readings)
            ends[:, place, 1] = -self._least(name, -total, half, found.high, readings)
            ends[:, place] = np.where(np.isnan(ends[:, place]), self.problem.questions[name].limits, ends[:, place])
        return ends

    def _least(self, name: str, total: Polynomial, half: Fit, near: End, readings: list[_Reading]) -> Floats:
        point, duals = self.problem.tangent(total, half, near)
        chances = self.problem.tree.chances(point)
        values = np.empty(len(readings))
        shares = np.ones(len(readings))
        for place, reading in enumerate(readings):
            own = np.where(np.isnan(half.known), chances, reading.known)
            values[place] = total.at(own) + duals @ np.nan_to_num(reading.values - half.values)
            if name in self.problem.groups:
                shares[place] = self.problem.groups[name].at(own)
        shares[0] = shares[1]  # Dividing by a half's own share would add a bias of its own.
        return values / np.where(shares > NOBODY, shares, np.nan)

    def _reading(self, values: Floats, half: Fit) -> _Reading:
        values = np.where(np.isnan(values), self._whole, values)
        values[np.isnan(half.values)] = np.nan
        return _Reading(values, self.problem.known(values))

    def _read(self, tables: Sequence[Floats]) -> tuple[Floats, Floats]:
        """The rows' values and people, with the values of one event in several sources pooled."""
        values, people = self.problem.evidence.read(tables)
        events = self.problem.only_event
        weights = np.where(np.isnan(values), 0, self._weights)
        totals = np.bincount(events, weights)[events]
        pooled = np.bincount(events, weights * np.nan_to_num(values))[events] / np.where(totals > 0, totals, np.nan)
        return np.where(events == SURE, values, pooled), people
