"""The unknowns: small joint tables of responses that agree where they overlap.

A table over all of a component's responses grows doubly exponentially. But each event names only a few responses, and
any tables that agree along a junction tree are the margins of one joint distribution. So nothing is lost by keeping
only these. An instrument with 14 levels then needs 112 unknowns, where it has 65,536 response types.
"""

from __future__ import annotations

import heapq
import itertools
import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from scm.bounds.clock import check_time, timed
from scm.bounds.events import SURE, Event, Events
from scm.bounds.layout import TooLarge
from scm.bounds.ranges import Floats, Ints

MAX_UNKNOWNS = 250_000
"""The most cells in all the tables together."""

MAX_JOINED = 20_000
"""The most cells in tables that overlap with each other. Separate strata each have this many."""


@dataclass
class Clique:
    """A joint table of `responses`. The first `shared` of them are also in the `parent` table."""

    responses: list[int]
    shared: int
    parent: Clique | None
    root: int
    start: int = 0
    shape: tuple[int, ...] = ()

    @property
    def columns(self) -> slice:
        return slice(self.start, self.start + math.prod(self.shape))

    def cells(self, fixed: dict[int, int]) -> list[int]:
        """The unknowns in which some responses have the given values."""
        values = tuple(fixed.get(response) for response in self.responses)
        return [self.start + cell for cell in _cells(self.shape, values)]


class Tree:
    """`cliques` lists parents before children. `cells[event]` are the unknowns whose sum is that event's chance."""

    def __init__(self, events: Events) -> None:
        layout = events.layout
        self.width = layout.width
        self.owner = {response: name for name in layout.order for response in layout.responses(name)}
        self.sizes = {response: layout.sizes[name] for response, name in self.owner.items()}
        self.cliques: list[Clique] = []
        self._home: dict[int, Clique] = {}
        separators = self._eliminate(events)
        self._rank = {response: place for place, response in enumerate(separators)}
        for response in timed(reversed(separators)):
            self._place(response, separators[response])
        self.size = 0
        for clique in self.cliques:
            clique.start = self.size
            clique.shape = tuple(self.sizes[response] for response in clique.responses)
            self.size = clique.columns.stop
        lengths = [math.prod(clique.shape) for clique in self.cliques]
        roots = [clique.root for clique in self.cliques]
        largest = self.cliques[int(np.argmax(lengths))].responses
        self._check_size("unknowns", self.size, MAX_UNKNOWNS, largest)
        self._check_size("unknowns in one stratum", int(np.bincount(roots, lengths).max()), MAX_JOINED, largest)
        self.cells = [self._cells_of(event) for event in timed(events.numbers)]
        self._event = np.repeat(np.arange(len(self.cells)), list(map(len, self.cells)))
        self._column = np.fromiter(itertools.chain.from_iterable(self.cells), np.int64)
        component = {name: place for place, names in enumerate(layout.components) for name in names}
        self.component: Ints = np.repeat([component[self.owner[each.responses[0]]] for each in self.cliques], lengths)
        self.root: Ints = np.repeat(roots, lengths)

    def chances(self, point: Floats) -> Floats:
        """The chance of every event, from the values of the unknowns."""
        chances = np.bincount(self._event, point[self._column], len(self.cells)).astype(float)
        chances[SURE] = 1
        return chances

    def costs(self, slopes: Floats) -> Floats:
        """The weight of each unknown, from that of each event."""
        return np.bincount(self._column, slopes[self._event], self.size).astype(float)

    def agreements(self) -> list[tuple[list[int], list[int]]]:
        """Pairs of lists of unknowns with equal sums. Where the second is empty, the first sums to 1."""
        pairs: list[tuple[list[int], list[int]]] = []
        for clique in timed(self.cliques):
            if clique.parent is None:
                pairs.append((clique.cells({}), []))
                continue
            for values in itertools.product(*map(range, clique.shape[: clique.shared])):
                fixed = dict(zip(clique.responses, values, strict=False))
                pairs.append((clique.cells(fixed), clique.parent.cells(fixed)))
        return pairs

    def _eliminate(self, events: Events) -> dict[int, set[int]]:
        """Take out the response with the fewest neighbours, again and again, and give the neighbours that each had."""
        neighbours: dict[int, set[int]] = defaultdict(set)
        for responses in {tuple(fact // self.width for fact in event) for event in timed(events.numbers)}:
            for response in responses:
                neighbours[response].update(responses)
        queue = [(len(others), response) for response, others in neighbours.items()]
        heapq.heapify(queue)
        separators: dict[int, set[int]] = {}
        while queue:
            count, response = heapq.heappop(queue)
            if response in separators or count != len(neighbours[response]):
                continue
            check_time()
            cells = math.prod(self.sizes[each] for each in neighbours[response])
            self._check_size("or more unknowns in one stratum", cells, MAX_JOINED, neighbours[response])
            separators[response] = neighbours[response] - {response}
            for other in separators[response]:
                neighbours[other] |= separators[response]
                neighbours[other].remove(response)
                heapq.heappush(queue, (len(neighbours[other]), other))
        return separators

    def _place(self, response: int, separator: set[int]) -> None:
        if not separator:
            clique = Clique([], 0, None, len(self.cliques))
            self.cliques.append(clique)
        else:
            clique = self._home[min(separator, key=self._rank.__getitem__)]
            if len(clique.responses) > len(separator):
                clique = Clique(sorted(separator), len(separator), clique, clique.root)
                self.cliques.append(clique)
        clique.responses.append(response)
        self._home[response] = clique

    def _cells_of(self, event: Event) -> list[int]:
        if not event:
            return []
        fixed = dict(divmod(fact, self.width) for fact in event)
        return self._home[min(fixed, key=self._rank.__getitem__)].cells(fixed)

    def _check_size(self, what: str, size: int, limit: int, responses: Iterable[int]) -> None:
        if size > limit:
            names = ", ".join(map(repr, sorted({self.owner[response] for response in responses})))
            raise TooLarge(what, size, limit, f"Merge values of {names}, or of their causes.")


@lru_cache(maxsize=4_096)
def _cells(shape: tuple[int, ...], values: tuple[int | None, ...]) -> list[int]:
    cells = [0]
    for size, value in zip(shape, values, strict=True):
        allowed = range(size) if value is None else [value]
        cells = [cell * size + each for cell in cells for each in allowed]
    return cells
