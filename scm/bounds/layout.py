"""A graph as the solver sees it: responses, grouped by confounded component.

A *response* is the value that a unit's node takes for one setting of its inputs. Responses in different components
are independent. Within a component, hidden causes can tie them together in any way.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from scm.bounds.graph import CausalGraph
from scm.bounds.ranges import Ints
from scm.errors import InputError
from scm.report.numbers import large_count

MAX_CELLS = 200_000
"""The most combinations of all the nodes' values."""

MAX_NODES = 63
"""The most measured nodes, even if they have one value each. A table has an axis for each, and NumPy allows 64."""

Nodes = tuple[str, ...]


class TooLarge(InputError):
    """A problem past one of the stated sizes."""

    def __init__(self, what: str, size: int, limit: int, advice: str) -> None:
        shown = large_count(size)
        super().__init__(f"The bounds need {shown} {what}, beyond the limit of {limit:,}. {advice}")


@dataclass(frozen=True)
class Monotone:
    """For no unit does one of the `steps` between two values of `cause` lower `ranks[value of effect]`."""

    cause: str
    effect: str
    steps: tuple[tuple[int, int], ...]
    ranks: tuple[int, ...]


class Layout:
    """Nodes take the values 0 to `sizes[node] - 1`. Some world sets each of the `treatments`.

    Some table does not show the natural value of the `unseen` nodes. `recorders` are further nodes, which say whether
    the `outcome` was recorded and may depend on everything.

    A node's responses are told apart by its `inputs`, and by its `context`: measured nodes that it is confounded
    with, at the values that they take when nobody intervenes. Conditioning on them takes them out of its component.
    """

    def __init__(
        self,
        graph: CausalGraph,
        sizes: Mapping[str, int],
        treatments: Collection[str],
        outcome: str,
        *,
        monotone: Sequence[Monotone] = (),
        unseen: Collection[str] = (),
        recorders: Sequence[str] = (),
    ) -> None:
        check_cells(sizes)
        self.graph = graph
        self.treatments = frozenset(treatments)
        self.outcome = outcome
        self.monotone = tuple(monotone)
        self.recorders = tuple(recorders)
        self.affected = graph.descendants(name for name in graph.nodes if self.treatments & {*graph.parents[name]})
        self.inputs = dict(graph.parents)
        self.context: dict[str, Nodes] = dict.fromkeys(graph.nodes, ())
        self.confounded: dict[str, set[str]] = {name: set() for name in graph.nodes}
        for first, second in graph.confounded:
            self.confounded[first].add(second)
            self.confounded[second].add(first)
        partly_seen = {outcome} if recorders else set()
        seen = [name for name in graph.order if name not in unseen and name not in partly_seen]
        while name := next(filter(self._can_condition_on, seen), None):
            self._condition_on(name)
        self.measured = self._order()
        self.order = self.measured + self.recorders
        self.sizes = dict(sizes) | dict.fromkeys(recorders, 2)
        self._add_recorders()
        self.components = self.connected(self.order)
        self.width = max(self.sizes.values())
        counts = [math.prod(self.shape(self.reads(name))) for name in self.order]
        self.starts = dict(zip(self.order, itertools.accumulate(counts, initial=0), strict=False))
        self.response_counts = dict(zip(self.order, counts, strict=True))

    def reads(self, name: str) -> Nodes:
        return self.context[name] + self.inputs[name]

    def shape(self, names: Iterable[str]) -> tuple[int, ...]:
        return tuple(self.sizes[name] for name in names)

    def response(self, name: str, values: Sequence[Ints]) -> Ints:
        """The number of the node's response to these values of what it `reads`."""
        place = np.zeros((), np.int64)
        for size, value in zip(self.shape(self.reads(name)), values, strict=True):
            place = place * size + value
        return self.starts[name] + place

    def responses(self, name: str) -> range:
        return range(self.starts[name], self.starts[name] + self.response_counts[name])

    def connected(self, names: Iterable[str]) -> list[Nodes]:
        """`names` in the groups that hidden causes join, each in causal order."""
        left = set(names)
        groups = []
        for first in self.order:
            if first in left:
                group = self._joined_to(first, left)
                groups.append(tuple(name for name in self.order if name in group))
                left -= group
        return groups

    def share_one_cause(self, names: Collection[str]) -> bool:
        return all(second in self.confounded[first] for first, second in itertools.combinations(names, 2))

    def _joined_to(self, first: str, among: set[str]) -> set[str]:
        group = {first}
        while more := among.intersection(itertools.chain(*(self.confounded[name] for name in group))) - group:
            group |= more
        return group

    def _can_condition_on(self, name: str) -> bool:
        """Whether the node has one hidden cause, whose other effects read all that it reads. Nothing is lost then."""
        others = self.confounded[name]
        if not others or name in self.affected or not self.share_one_cause(others):
            return False
        if name in self.treatments and self.share_one_cause(self._joined_to(name, set(self.graph.nodes))):
            return False  # It would only turn linear questions into polynomial ones.
        for other in others:
            shared = set(self.context[other])
            if all(rule.effect != other for rule in self.monotone):
                shared |= set(self.inputs[other]) - self.treatments
            if not shared.issuperset(self.reads(name)):
                return False
        return True

    def _condition_on(self, name: str) -> None:
        is_set = name in self.treatments or any(rule.cause == name for rule in self.monotone)
        for other in self.confounded[name]:
            self.confounded[other].remove(name)
            self.context[other] += (name,)
            if not is_set:
                self.inputs[other] = tuple(each for each in self.inputs[other] if each != name)
        self.confounded[name] = set()

    def _order(self) -> Nodes:
        """A causal order, with all that a policy may read before the treatments, and the outcome as late as can be."""
        order: list[str] = []
        waiting = sorted(
            self.graph.nodes, key=lambda name: (name == self.outcome, name in self.affected, name in self.treatments)
        )
        while waiting:
            order.append(next(name for name in waiting if set(self.reads(name)).issubset(order)))
            waiting.remove(order[-1])
        return tuple(order)

    def _add_recorders(self) -> None:
        for name in self.recorders:
            self.inputs[name] = self.measured
            self.context[name] = ()
            self.confounded[name] = self._joined_to(self.outcome, set(self.confounded))
            for other in self.confounded[name]:
                self.confounded[other].add(name)


def check_nodes(count: int) -> None:
    """It needs no data, so a graph that is far too large is refused before any are read."""
    if count > MAX_NODES:
        advice = f"Mark nodes that matter little as [latent]. About {MAX_CELLS.bit_length() - 1} binary ones fit."
        raise TooLarge("measured nodes", count, MAX_NODES, advice)


def check_cells(sizes: Mapping[str, int]) -> None:
    cells = math.prod(sizes.values())
    if cells > MAX_CELLS:
        largest = sorted(sizes, key=lambda name: -sizes[name])[:4]
        listed = ", ".join(f"{name!r} has {sizes[name]:,}" for name in largest)
        advice = f"Merge values ({listed}), or mark nodes that matter little as [latent]."
        raise TooLarge("combinations of the nodes' values", cells, MAX_CELLS, advice)
