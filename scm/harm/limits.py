"""What data alone allow for a question about a model: from its graph where that is possible, and else more simply."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from scm.bounds.ranges import SHARP_WITHIN, Bounds
from scm.errors import InputError, listing
from scm.estimate import Estimate
from scm.harm.allowed import Allowed, Basis
from scm.harm.bounds import CausationBounds, margin_bounds
from scm.harm.later import Later
from scm.harm.strata import Strata
from scm.harm.utility import UTILITY, harm_formulas
from scm.queries.inquiry import Answer, Formula, node_in
from scm.queries.twin import AFTER, BEFORE, Twin
from scm.states import State
from scm.structure import Structure

if TYPE_CHECKING:
    from scm.harm.model_data import ModelData

MAX_GROUPS = 50
"""The most groups that each get bounds from the graph."""

_CHOSEN_BY_THE_ACTION = (
    "the units are chosen by something that the action changes. Evidence in `actually` gets bounds from the graph"
)

_OPPOSED = "no model of the graph can oppose all these worlds to each other"

OUTSIDE = "the model's own answer lies outside what the graph's solver found"

_FAR = 1.25
"""So many widths of an interval, or about five standard errors, are more than the chance of sampling."""

_UNSEEN = 20
"""Sampling may have missed so many units of a rare kind, which its interval then does not show."""

_ANY = Bounds(-math.inf, math.inf)


class Measure(NamedTuple):
    """The mean of a `formula` among the units that meet the `conditions`, and the `estimate` that the model gives."""

    formula: Formula
    conditions: tuple[Formula, ...]
    estimate: Estimate


class Limits:
    """For the measures of one answer. It keeps the question, and none of the outcomes."""

    _holds_sampled_values = False
    """Whether even exact bounds are widened to hold a sampled answer."""

    def __init__(self, model: Structure, answer: Answer) -> None:
        self.model = model
        self.inquiry = answer.inquiry
        self.readers = answer.outcomes.readers

    def of_graph(self, measures: Mapping[str, Measure], count: int) -> Later[Allowed]:
        """The graph's bounds for one of `count` groups, or none."""
        return Later(lambda: self._from_graph(measures, count, {}))

    @cached_property
    def _data(self) -> ModelData | str:
        """The model's data, or why its graph cannot be used."""
        from scm.harm.model_data import ModelData, Unusable

        if self.readers:
            return f"{self.readers[0]} reads other units"
        try:
            return ModelData(self.model, self.inquiry)
        except Unusable as reason:
            return str(reason)

    def _from_graph(self, measures: Mapping[str, Measure], count: int, plain: Mapping[str, Bounds]) -> Allowed:
        """Never wider than the `plain` bounds."""
        from scm.harm.graph_bounds import ranges_of
        from scm.harm.model_data import Unusable

        asked = {name: (each.formula, each.conditions) for name, each in measures.items()}
        data = "there are too many groups" if count > MAX_GROUPS else self._data
        if isinstance(data, str):
            return Allowed({}, None, data)
        try:
            ranges = ranges_of(data, asked)
        except Unusable as reason:
            return Allowed({}, None, str(reason))
        sampled = data.sampled or (self._holds_sampled_values and self.inquiry.options.method == "sampling")
        bounds = {}
        for name, (own, _, scale) in ranges.items():
            found = measures[name].estimate
            beyond = max(own.low - found.value, found.value - own.high) / scale
            is_rounding = beyond <= 10 * SHARP_WITHIN
            unseen = _UNSEEN / found.n if found.n else 0.0
            is_chance = data.sampled or beyond <= _FAR * (found.high - found.low) / scale + unseen
            if not (is_rounding or is_chance):
                return Allowed({}, None, _OPPOSED if self.inquiry.twin.has_opposed else OUTSIDE)
            held = found.value if sampled or (is_rounding and found.level == 1) else own.low
            bounds[name] = _holding(own, held, plain.get(name, _ANY))
        shortfall = None
        if not all(each.sharp for each in ranges.values()):
            shortfall = "the search did not reach both ends"
        elif sampled:
            shortfall = "they carry the error of sampling"
        used = f"the graph, with unlimited records of {listing(list(data.graph.nodes))}"
        if data.treatments:
            used += f" and an experiment on {listing(data.treatments)}"
        if data.undeclared:
            used += f", and no values of {listing(data.undeclared)} but those that the model shows"
        return Allowed(bounds, Basis(used, shortfall))


class _PairLimits(Limits):
    """For a question that compares the twin's first two worlds, which has simpler bounds to fall back on."""

    _holds_sampled_values = True

    def __init__(self, model: Structure, answer: Answer, by: Sequence[Formula]) -> None:
        super().__init__(model, answer)
        self.groups = [formula.targets[0] for formula in by]

    @cached_property
    def _strata(self) -> Strata | None:
        """By the method that answered the question if that can give the further nodes, and else by sampling."""
        for method in dict.fromkeys([self.inquiry.options.method, "sampling"]):
            with suppress(InputError):
                return Strata(self.model, self.inquiry.by(method), self.groups, self.readers)
        return None


class HarmLimits(_PairLimits):
    def __init__(self, model: Structure, answer: Answer, by: Sequence[Formula], *, has_actually: bool) -> None:
        super().__init__(model, answer, by)
        self.has_actually = has_actually

    def later(
        self, answer: Answer, found: Mapping[str, Estimate], group: Mapping[str, State], count: int
    ) -> Later[Allowed]:
        """The bounds for one of `count` groups, in which the model gives the measures `found`."""
        formulas = harm_formulas(BEFORE, AFTER)
        measures = {name: Measure(formulas[name], answer.conditions, each) for name, each in found.items()}
        chosen = [(part.world, name) for part in self.inquiry.evidence.parts for name in part.names]
        chosen += self.groups if group else []
        # No experiment shows a nested world, nor the other world's outcome in a group that the action may change.
        if any(name in self._changeable(world) for world, name in chosen):
            if self.has_actually:
                return self.of_graph(measures, count)
            return Later(lambda: Allowed({}, None, _CHOSEN_BY_THE_ACTION))
        if self.inquiry.twin.is_nested:
            return self.of_graph(measures, count)
        before, after = (answer.of(node_in(world, UTILITY)) for world in (BEFORE, AFTER))
        plain = margin_bounds(before, after, answer.outcomes.weights[0])
        # The graph's experiment does not note the natural value of what it sets, as the plain bounds would need.
        outer = plain if all(world == BEFORE for world, _ in chosen + self.groups) else {}
        return Later(lambda: self._allowed(measures, group, count, plain, outer))

    def _changeable(self, world: int) -> frozenset[str]:
        """The nodes whose values in that world could not be noted before acting."""
        twin = self.inquiry.twin
        if world == BEFORE:
            return twin.reached
        moved = Twin(self.model, twin.before).reached | Twin(self.model, twin.after).reached
        return frozenset(name for name, node in self.model.nodes.items() if moved.intersection(node.parents))

    def _allowed(
        self,
        measures: Mapping[str, Measure],
        group: Mapping[str, State],
        count: int,
        plain: dict[str, Bounds],
        outer: dict[str, Bounds],
    ) -> Allowed:
        allowed = self._from_graph(measures, count, outer)
        if allowed.bounds:
            return allowed
        shortfall = f"the graph was not used, because {allowed.why_none}"
        if self._strata is None:
            return Allowed(plain, Basis("only the two distributions that a perfect experiment would show", shortfall))
        within = self._strata.bounds(group)
        bounds = {name: _holding(within[name], each.estimate.value, plain[name]) for name, each in measures.items()}
        return Allowed(bounds, Basis(self._strata.used, shortfall))


class CausationLimits(_PairLimits):
    """The twin has the untreated world and the treated one, as `levels` has their states."""

    def __init__(self, model: Structure, answer: Answer, by: Sequence[Formula], levels: Sequence[State]) -> None:
        super().__init__(model, answer, by)
        self.levels = levels

    def later(
        self, measures: Mapping[str, Measure], plain: CausationBounds, group: Mapping[str, State], count: int
    ) -> Later[Allowed]:
        simple = {name: bounds for name, bounds in vars(plain).items() if bounds is not None}
        return Later(lambda: self._allowed(measures, group, count, simple))

    def _allowed(
        self, measures: Mapping[str, Measure], group: Mapping[str, State], count: int, plain: dict[str, Bounds]
    ) -> Allowed:
        allowed = self._from_graph(measures, count, plain)
        if allowed.bounds:
            return allowed
        shortfall = f"the graph was not used, because {allowed.why_none}"
        if self._strata is None:
            return Allowed(plain, Basis("only the treatment and the outcome, as Tian and Pearl do", shortfall))
        within = plain | self._strata.causation(group, *self.levels)
        values = {name: each.estimate.value for name, each in measures.items() if name in plain}
        bounds = {name: _holding(within[name], value, plain[name]) for name, value in values.items()}
        return Allowed(bounds, Basis(self._strata.used, shortfall))


def _holding(bounds: Bounds, share: float, plain: Bounds) -> Bounds:
    """`bounds`, widened where sampling error left `share` outside them, but never wider than the `plain` ones."""
    low = max(min(bounds.low, share), plain.low)
    high = min(max(bounds.high, share), plain.high)
    return Bounds(*sorted([low, high]))
