"""A graph, the kinds of data at hand and some questions, set up once and then solved for any tables."""

from __future__ import annotations

import operator
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scm.bounds.clock import check_time
from scm.bounds.events import SURE, Events, Frechet
from scm.bounds.evidence import Evidence, Source
from scm.bounds.layout import Layout
from scm.bounds.linear import Blocks, Constraints, Nearest
from scm.bounds.local import descend
from scm.bounds.polynomial import GlobalSearch
from scm.bounds.question import Polynomial, Question, expand
from scm.bounds.ranges import End, Floats, Range
from scm.bounds.tree import Tree

CLOSED_FORM = "closed form"
LINEAR = "linear programme"
POLYNOMIAL = "polynomial programme"

_METHODS = (CLOSED_FORM, LINEAR, POLYNOMIAL)
NOBODY = 1e-12


@dataclass(frozen=True, eq=False)
class Fit:
    """The rows' `observed` values, the `people` behind them, and the nearest `values` that the graph allows.

    `known` has the chance of each event that these settle directly, and NaN for the others.
    """

    observed: Floats
    people: Floats
    values: Floats
    known: Floats


def allows_any_table(layout: Layout, sources: int) -> bool:
    """Whether the assumptions put no limits on the evidence's rows, with so many sources."""
    return len(layout.components) == len(layout.order) and sources == 1 and not layout.monotone


class Problem:
    def __init__(self, layout: Layout, sources: Sequence[Source], questions: Mapping[str, Question]) -> None:
        self.layout = layout
        self.questions = dict(questions)
        self.events = Events(layout)
        self.evidence = Evidence(self.events, sources)
        self.sums: dict[str, Polynomial] = {}
        self.groups: dict[str, Polynomial] = {}
        for name, question in questions.items():
            self.sums[name] = expand(self.events, [mean.within(question.group) for mean in question.means])
            if question.group is not None:
                self.groups[name] = expand(self.events, [question.group])
        self._frechet = Frechet(self.events)
        self.only_event = np.array([row[0] if len(row) == 1 else SURE for row in self.evidence.events], np.int64)
        self.allows_any_table = allows_any_table(layout, len(sources))
        self._held: Fit | None = None

    @cached_property
    def tree(self) -> Tree:
        return Tree(self.events)

    @cached_property
    def _constraints(self) -> Constraints:
        return Constraints.of(self.events, self.evidence, self.tree)

    @cached_property
    def _programme(self) -> Blocks:
        return Blocks(self._constraints, self.tree.root)

    @cached_property
    def _nearest(self) -> Nearest:
        return Nearest(self._constraints, np.flatnonzero(self.evidence.conditions() >= 0))

    def fit(self, tables: Sequence[Floats]) -> Fit:
        """Read a table of counts for each source."""
        return self.fit_rows(*self.evidence.read(tables))

    def fit_rows(self, observed: Floats, people: Floats, dispersion: Floats | None = None) -> Fit:
        fit = Fit(observed, people, observed, self.known(observed))
        if self.allows_any_table or self._holding(fit).is_feasible():
            return fit
        nearest = self._constraints.values(self._nearest.point(observed, people, dispersion))
        values = np.where(np.isnan(observed), np.nan, nearest.clip(0, 1))
        return Fit(observed, people, values, self.known(values))

    def solve(self, fit: Fit, seconds: float, names: Sequence[str]) -> dict[str, Range]:
        """The range of each of these questions. The global search, where it is needed, gets `seconds` in all."""
        deadline = time.monotonic() + seconds
        ranges = {}
        for done, name in enumerate(names):
            allowed = max(deadline - time.monotonic(), 0) / (len(names) - done)
            found = self._range(self.sums[name], fit, allowed)
            if name in self.groups:
                found = self._per_member(name, found, self._range(self.groups[name], fit, allowed))
            ranges[name] = found.within(*self.questions[name].limits)
        return ranges

    def follow(self, fit: Fit, near: Mapping[str, Range]) -> Floats:
        """Each question's two ends for similar tables, quickly: exact if linear, else by a search from those `near`."""
        ends = np.empty((len(near), 2))
        for place, (name, found) in enumerate(near.items()):
            polynomial = self.sums[name].given(fit.known)
            ends[place, 0] = self._local(polynomial, fit, found.low)[0].proven
            ends[place, 1] = -self._local(-polynomial, fit, found.high)[0].proven
            if name in self.groups:
                most = -self._local(-self.groups[name].given(fit.known), fit, found.low)[0].proven
                ends[place] = ends[place] / most if most > NOBODY else self.questions[name].limits
        return ends

    def tangent(self, polynomial: Polynomial, fit: Fit, near: End) -> tuple[Floats, Floats]:
        """A point at which the polynomial is least, and the slope of that minimum in the value of each row."""
        polynomial = polynomial.given(fit.known)
        if (polynomial.degrees > 1).any():
            point = self._local(polynomial, fit, near)[0].point()
            self._holding(fit).minimise(self.tree.costs(polynomial.gradient(self.tree.chances(point))))
        else:
            point = self._holding(fit).minimise(self.tree.costs(polynomial.slopes(len(self.events))))
        return point, self._programme.duals(len(fit.values))

    def _reached(self, name: str, end: End, point: Floats) -> float | None:
        """A question's answer at an end's point. None if that is no world of the graph, or its group is empty."""
        if end.reached is None:
            return None
        chances = self.tree.chances(point)
        total = self.sums[name].at(chances)
        if name not in self.groups:
            return total
        share = self.groups[name].at(chances)
        return total / share if share > NOBODY else None

    def witnessed(self, name: str, found: Range) -> Range:
        """The range with what was reached read off the worlds themselves, which a closed form does not build."""
        ends = []
        for end in (found.low, found.high):
            point = end.point()
            ends.append(End(end.proven, self._reached(name, end, point), point.view))
        return Range(ends[0], ends[1], found.method).within(*self.questions[name].limits)

    def settles(self, name: str, fit: Fit) -> bool:
        """Whether the data give a question's answer directly."""
        return not self.sums[name].given(fit.known).degrees.any()

    def known(self, values: Floats) -> Floats:
        """The chance of each event that these values of the rows settle directly, and NaN for the others."""
        known = np.full(len(self.events), np.nan)
        seen = ~np.isnan(values)
        known[self.only_event[seen]] = values[seen]
        known[self.events.forbidden] = 0
        known[SURE] = 1
        return known

    def _holding(self, fit: Fit) -> Blocks:
        if self._held is not fit:
            self._programme.require(fit.values)
            self._held = fit
        return self._programme

    def _range(self, polynomial: Polynomial, fit: Fit, seconds: float) -> Range:
        polynomial = polynomial.given(fit.known)
        low, low_method = self._least(polynomial, fit, seconds / 2)
        negated, high_method = self._least(-polynomial, fit, seconds / 2)
        high = negated.mapped(operator.neg)
        return Range(low, high, max(low_method, high_method, key=_METHODS.index))

    def _least(self, polynomial: Polynomial, fit: Fit, seconds: float) -> tuple[End, str]:
        end, method = self._local(polynomial, fit, None)
        if method == POLYNOMIAL or self.events.products:
            search = GlobalSearch(self.events, self.tree, self._constraints, self._holding(fit), fit.values)
            return search.least(polynomial, end.point(), seconds), POLYNOMIAL
        if self.events.loosened:
            return End(end.proven, None, end.point), method
        return end, method

    def _local(self, polynomial: Polynomial, fit: Fit, near: End | None) -> tuple[End, str]:
        """The minimum with one hidden cause for each component. If the method is POLYNOMIAL, it is only local."""
        check_time()
        if (polynomial.degrees > 1).any():
            start = near.point() if near else self._holding(fit).minimise(np.zeros(self.tree.size))
            point = descend(polynomial, start, self.tree, self._holding(fit))
            value = polynomial.at(self.tree.chances(point))
            return End(value, value, lambda: point), POLYNOMIAL
        slopes = polynomial.slopes(len(self.events))

        def solve() -> Floats:
            return self._holding(fit).minimise(self.tree.costs(slopes))

        least = self._frechet.least(slopes, fit.known)
        if least is not None:
            return End(least, least, solve), CLOSED_FORM
        point = solve()
        value = float(slopes @ self.tree.chances(point))
        return End(value, value, lambda: point), LINEAR

    def _per_member(self, name: str, total: Range, share: Range) -> Range:
        """Divide by the group's share. If the data leave that open, the result is proven but need not be reached."""
        ends = []
        for end, extreme, limit in zip((total.low, total.high), (min, max), self.questions[name].limits, strict=True):
            proven = limit
            if share.outer.low > NOBODY:
                proven = extreme(end.proven / each for each in share.outer)
            ends.append(End(proven, self._reached(name, end, end.point()), end.point))
        return Range(ends[0], ends[1], total.method)
