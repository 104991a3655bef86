"""What data alone allow for a question about a model: from its graph where that is possible, and else more simply."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from scm.bounds.question import NATURAL, Mean, Question, worse_off
from scm.bounds.ranges import Bounds
from scm.errors import InputError, listing
from scm.estimate import Estimate
from scm.harm.allowed import Allowed, Basis
from scm.harm.bounds import CausationBounds
from scm.harm.later import Later
from scm.harm.strata import Strata, plain_bounds
from scm.harm.utility import loss
from scm.queries.evidence import Evidence
from scm.queries.outcomes import Outcomes
from scm.queries.solve import Options
from scm.queries.twin import BEFORE, Twin
from scm.states import State, same
from scm.structure import Structure

if TYPE_CHECKING:
    from scm.harm.model_data import ModelData

MAX_GROUPS = 50
"""The most groups that each get bounds from the graph."""


class _Limits:
    """The `readers` are whatever reads other units in the question."""

    def __init__(
        self,
        model: Structure,
        twin: Twin,
        evidence: Evidence,
        groups: Sequence[str],
        options: Options,
        readers: Sequence[str],
    ) -> None:
        self.model = model
        self.twin = twin
        self.evidence = evidence
        self.groups = groups
        self.options = options
        self.readers = readers

    @cached_property
    def _strata(self) -> Strata | None:
        """By the method that answered the question if that can give the further nodes, and else by sampling."""
        for method in dict.fromkeys([self.options.method, "sampling"]):
            with suppress(InputError):
                options = replace(self.options, method=method)
                return Strata(self.model, self.twin, self.evidence, self.groups, options, self.readers)
        return None

    @cached_property
    def _data(self) -> ModelData | str:
        """The model's data, or why its graph cannot be used."""
        from scm.harm.model_data import ModelData, Unusable

        if self.readers:
            return f"{self.readers[0]} reads other units"
        read = [*self.evidence.names, *self.groups]
        try:
            return ModelData(self.model, [self.twin.before, self.twin.after], read, self.options)
        except Unusable as reason:
            return str(reason)

    def _from_graph(
        self,
        ask: Callable[[ModelData], Mapping[str, Question]],
        count: int,
        plain: Mapping[str, Bounds],
        found: Mapping[str, float],
    ) -> Allowed | str:
        """The graph's bounds for one of `count` groups, or why there are none. `found` has the model's own shares."""
        from scm.harm.model_data import Unusable

        if count > MAX_GROUPS:
            return "there are too many groups"
        data = self._data
        if isinstance(data, str):
            return data
        try:
            ranges = data.ranges(ask(data))
        except Unusable as reason:
            return str(reason)
        sampled = data.sampled or self.options.method == "sampling"
        bounds = {name: each.outer for name, each in ranges.items()}
        for name, own in bounds.items():
            share = found[name] if sampled else own.low
            bounds[name] = _holding(own, share, plain.get(name, Bounds(0.0, 1.0)))
        shortfall = None
        if not all(each.sharp for each in ranges.values()):
            shortfall = "the search did not reach both ends"
        elif sampled:
            shortfall = "they carry the error of sampling"
        used = f"the graph, with unlimited records of {listing(list(data.graph.nodes))}"
        if data.treatments:
            used += f" and an experiment on {listing(data.treatments)}"
        return Allowed(bounds, Basis(used, shortfall))


class HarmLimits(_Limits):
    def later(self, outcomes: Outcomes, group: Mapping[str, State], count: int) -> Later[Allowed]:
        """The bounds for one of `count` groups, whose utilities are the first two of the `outcomes`."""
        # No experiment shows the other world's outcome within a group that the action itself may change.
        if not self._changeable.isdisjoint([*self.evidence.names, *group]):
            return Later(lambda: Allowed({}, None))
        plain = plain_bounds(outcomes)
        before, after = (each[0] for each in outcomes.values[:2])
        losses = {"harmed": loss(before, after), "benefited": loss(after, before)}
        found = {name: float(outcomes.weights[0] @ (each > 0)) for name, each in losses.items()}
        return Later(lambda: self._allowed(group, count, plain, found))

    @cached_property
    def _changeable(self) -> frozenset[str]:
        """The nodes whose values, in the world that the evidence comes from, could not be noted before acting."""
        if self.evidence.world == BEFORE:
            return self.twin.reached
        moved = Twin(self.model, self.twin.before).reached | Twin(self.model, self.twin.after).reached
        return frozenset(name for name, node in self.model.nodes.items() if moved.intersection(node.parents))

    def _allowed(
        self, group: Mapping[str, State], count: int, plain: dict[str, Bounds], found: dict[str, float]
    ) -> Allowed:
        # The graph's experiment does not note the natural value of what it sets, as the plain bounds would need.
        outer = plain if self.evidence.world == BEFORE else {}
        allowed = self._from_graph(lambda data: self._questions(data, group), count, outer, found)
        if isinstance(allowed, Allowed):
            return allowed
        shortfall = f"the graph was not used, because {allowed}"
        if self._strata is None:
            return Allowed(plain, Basis("only the two distributions that a perfect experiment would show", shortfall))
        bounds = {name: _holding(each, found[name], plain[name]) for name, each in self._strata.bounds(group).items()}
        return Allowed(bounds, Basis(self._strata.used, shortfall))

    def _questions(self, data: ModelData, group: Mapping[str, State]) -> dict[str, Question]:
        members = _marked(data, {name: values[0] for name, values in self.evidence.values.items()})
        members |= {name: predicate(data.states[name]) for name, predicate in self.evidence.predicates.items()}
        for name, marked in _marked(data, group).items():
            members[name] = marked & members.get(name, True)
        before, after = data.regimes
        inside = data.group(before if self.evidence.world == BEFORE else NATURAL, members)
        return {
            "harmed": worse_off(data.judged, data.utility, before, after, inside),
            "benefited": worse_off(data.judged, data.utility, after, before, inside),
        }


class CausationLimits(_Limits):
    """`twin` has the untreated world and the treated one, as `levels` has their states."""

    def __init__(
        self,
        model: Structure,
        twin: Twin,
        treatment: str,
        levels: Sequence[State],
        groups: Sequence[str],
        options: Options,
        readers: Sequence[str],
    ) -> None:
        super().__init__(model, twin, Evidence(1, {}), groups, options, readers)
        self.treatment = treatment
        self.levels = levels

    def later(
        self, group: Mapping[str, State], count: int, plain: CausationBounds, shares: Mapping[str, Estimate | None]
    ) -> Later[Allowed]:
        found = {name: share.value for name, share in shares.items() if share is not None}
        simple = {name: bounds for name, bounds in vars(plain).items() if bounds is not None}
        return Later(lambda: self._allowed(group, count, simple, found))

    def _allowed(
        self, group: Mapping[str, State], count: int, plain: dict[str, Bounds], found: dict[str, float]
    ) -> Allowed:
        allowed = self._from_graph(lambda data: self._questions(data, group, found), count, plain, found)
        if isinstance(allowed, Allowed):
            return allowed
        shortfall = f"the graph was not used, because {allowed}"
        if self._strata is None:
            return Allowed(plain, Basis("only the treatment and the outcome, as Tian and Pearl do", shortfall))
        within = plain | self._strata.causation(group, *self.levels)
        bounds = {name: _holding(within[name], found[name], plain[name]) for name in plain if name in found}
        return Allowed(bounds, Basis(self._strata.used, shortfall))

    def _questions(
        self, data: ModelData, group: Mapping[str, State], found: Mapping[str, float]
    ) -> dict[str, Question]:
        (outcome,) = data.judged
        untreated, treated = data.regimes
        has = data.utility
        members = _marked(data, group)
        arms = [_marked(data, {self.treatment: level}) for level in self.levels]
        questions = {
            "necessity_and_sufficiency": worse_off(data.judged, has, treated, untreated, data.group(NATURAL, members)),
            "necessity": Question(
                (Mean(((untreated, outcome),), 1 - has),), data.group(NATURAL, members | arms[1] | {outcome: has})
            ),
            "sufficiency": Question(
                (Mean(((treated, outcome),), has),), data.group(NATURAL, members | arms[0] | {outcome: 1 - has})
            ),
        }
        return {name: question for name, question in questions.items() if name in found}


def _marked(data: ModelData, values: Mapping[str, State]) -> dict[str, np.ndarray]:
    return {name: same(data.states[name], np.array(value)) for name, value in values.items()}


def _holding(bounds: Bounds, share: float, plain: Bounds) -> Bounds:
    """`bounds`, widened where sampling error left `share` outside them, but never wider than the `plain` ones."""
    low = max(min(bounds.low, share), plain.low)
    high = min(max(bounds.high, share), plain.high)
    return Bounds(*sorted([low, high]))
