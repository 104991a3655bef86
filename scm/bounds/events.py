"""Events: statements that some responses of one confounded component take given values."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable

import numpy as np

from scm.bounds.clock import timed
from scm.bounds.layout import Layout, Nodes
from scm.bounds.ranges import Floats, Ints

Event = tuple[int, ...]
"""Ascending facts. The fact `response * layout.width + value` says that this response has that value."""

SURE = 0
"""The number of the event that says nothing."""

MAX_JOINT_TYPES = 1_024
"""The most combinations of responses for which the independence of separate hidden causes is imposed."""

_FEW_ROWS = 200


class Events:
    """Numbers each event that the data, the assumptions or a question speak of.

    `forbidden` events never happen. Each of `products` is (both, one, other), of two independent events. `parts` has
    the independent groups of nodes behind them, by component. In a `loosened` component, one hidden cause stands in
    for several, which can only widen the bounds.
    """

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.numbers: dict[Event, int] = {(): SURE}
        self.forbidden = self._against_monotonicity()
        self.products: list[tuple[int, int, int]] = []
        self.parts: dict[Nodes, list[Nodes]] = {}
        self.loosened: list[Nodes] = []
        for component in layout.components:
            if not layout.share_one_cause(component):
                self._separate_causes(component)

    def __len__(self) -> int:
        return len(self.numbers)

    def number(self, facts: Iterable[int]) -> int:
        return self.numbers.setdefault(tuple(sorted(set(facts))), len(self.numbers))

    def number_rows(self, facts: list[Ints]) -> Ints:
        """The event of each row, from a column for each of its facts."""
        rows = zip(*(column.ravel().tolist() for column in facts), strict=True)
        return np.array([self.number(row) for row in timed(rows)], np.int64)

    def number_repeated_rows(self, facts: list[Ints]) -> Ints:
        """As `number_rows`, and quicker where many rows are alike."""
        if len(facts[0]) <= _FEW_ROWS:
            return self.number_rows(facts)
        firsts, kinds = _distinct_rows(facts)
        return self.number_rows([column[firsts] for column in facts])[kinds]

    def _against_monotonicity(self) -> list[int]:
        layout = self.layout
        forbidden: list[int] = []
        for rule in layout.monotone:
            axis = len(layout.context[rule.effect]) + layout.inputs[rule.effect].index(rule.cause)
            responses = np.array(layout.responses(rule.effect)).reshape(layout.shape(layout.reads(rule.effect)))
            falls = np.argwhere(np.greater.outer(rule.ranks, rule.ranks))
            for (start, end), (higher, lower) in itertools.product(rule.steps, falls):
                before = responses.take([start], axis) * layout.width + higher
                after = responses.take([end], axis) * layout.width + lower
                forbidden += self.number_rows([before, after]).tolist()
        return forbidden

    def _separate_causes(self, component: Nodes) -> None:
        """Nodes confounded with the whole component can respond to all its causes. The others fall into parts."""
        layout = self.layout
        parts = layout.connected(name for name in component if len(layout.confounded[name]) < len(component) - 1)
        bits = sum(layout.response_counts[name] * math.log2(layout.sizes[name]) for part in parts for name in part)
        if not all(map(layout.share_one_cause, parts)) or bits > math.log2(MAX_JOINT_TYPES):
            self.loosened.append(component)
            return
        self.parts[component] = parts
        for place in range(1, len(parts)):
            earlier = self._types(itertools.chain(*parts[:place]))
            for one, other in itertools.product(earlier, self._types(parts[place])):
                self.products.append((self.number(one + other), self.number(one), self.number(other)))

    def _types(self, names: Iterable[str]) -> list[Event]:
        """Each way in which these nodes can respond to everything."""
        layout = self.layout
        choices = [
            range(response * layout.width, response * layout.width + layout.sizes[name])
            for name in names
            for response in layout.responses(name)
        ]
        return list(itertools.product(*choices))


def _distinct_rows(columns: list[Ints]) -> tuple[Ints, Ints]:
    """Where each different row first stands, in that order, and which of them each row is."""
    kinds = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        span = int(np.ptp(column)) + 1
        if (int(kinds.max()) + 1) * span >= 2**62:
            kinds = np.unique(kinds, return_inverse=True)[1]
        kinds = kinds * span + (column - column.min())
    _, firsts, kinds = np.unique(kinds, return_index=True, return_inverse=True)
    order = np.argsort(firsts)
    return firsts[order], np.argsort(order)[kinds]


class Frechet:
    """The closed form, for questions that only join responses of unconfounded nodes in separate pairs.

    Two responses whose own chances are a and b happen together with any chance from max(0, a + b - 1) to min(a, b). So
    with a binary outcome and measured confounders, the bounds are Frechet's in each stratum, averaged.
    """

    def __init__(self, events: Events) -> None:
        layout = events.layout
        restricted = {rule.effect for rule in layout.monotone}
        alone = [names[0] for names in layout.components if len(names) == 1]
        free = {each for name in alone if name not in restricted for each in layout.responses(name)}
        free -= {each for name in alone if layout.sizes[name] == 1 for each in layout.responses(name)}
        pairs = {
            number: event
            for event, number in events.numbers.items()
            if 0 < len(event) <= 2 and event[0] // layout.width in free
        }
        halves = [(events.number(event[:1]), events.number(event[1:])) for event in timed(pairs.values())]
        self._halves = np.full((len(events), 2), -1)
        self._halves[list(pairs)] = np.reshape(halves, (-1, 2))
        self._response = np.array([event[0] // layout.width if event else -1 for event in events.numbers])

    def least(self, slopes: Floats, known: Floats) -> float | None:
        """The least value of a weighted sum of events' chances, or None if this form does not apply."""
        used = np.flatnonzero(slopes[SURE + 1 :]) + SURE + 1
        halves = self._halves[used]
        if (halves < 0).any():
            return None
        responses = self._response[halves[halves != SURE]]
        if len(np.unique(responses)) < len(responses):
            return None
        chances = known[halves]
        lowest = np.maximum(np.where(np.isnan(chances), 0, chances).sum(axis=1) - 1, 0)
        highest = np.where(np.isnan(chances), 1, chances).min(axis=1)
        return float(slopes[SURE] + slopes[used] @ np.where(slopes[used] > 0, lowest, highest))
