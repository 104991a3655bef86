"""Events: statements that some responses of one confounded component take given values."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable

import numpy as np

from scm.bounds.layout import Layout, Nodes
from scm.bounds.ranges import Ints

Event = tuple[int, ...]
"""Ascending facts. The fact `response * layout.width + value` says that this response has that value."""

SURE = 0
"""The number of the event that says nothing."""

MAX_JOINT_TYPES = 1_024
"""The most combinations of responses for which the independence of separate hidden causes is imposed."""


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
        return np.array([self.number(row) for row in rows], np.int64)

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
