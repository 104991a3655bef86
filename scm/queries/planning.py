"""A question as the methods take it: what to work out in which world, and which evidence reveals noise."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from scm.errors import InputError
from scm.nesting import check_worlds
from scm.node import Node
from scm.queries.conditions import Predicate, equal
from scm.queries.domains import domain
from scm.queries.evidence import Evidence, ImpossibleEvidence
from scm.queries.outcomes import FEW_UNITS, Outcomes
from scm.queries.readers import reading_conditions
from scm.queries.twin import BEFORE, Parallel, Plan, Target, Twin


@dataclass(frozen=True, eq=False)
class Planned:
    """`evidence` is what is known of the first of the `worlds`, where it reveals noise.

    What is known of other worlds can only select among the outcomes. It has its `filters`, for the last of the
    plan's targets.
    """

    worlds: Parallel
    plan: Plan
    evidence: Evidence
    filters: list[Predicate]
    asked: Evidence

    def drawn(self) -> dict[str, list[Node]]:
        """For each node, the mechanisms by which the question works it out in its worlds."""
        drawn: dict[str, list[Node]] = {}
        for which, names in self.plan.needed.items():
            for name in names:
                drawn.setdefault(name, []).append(self.worlds.world(which).nodes[name])
        return drawn

    def filtered(self, outcomes: Outcomes) -> Outcomes:
        """The outcomes of one observation that pass the filters, without the targets that those read."""
        own = len(outcomes.values) - len(self.filters)
        kept = outcomes.weights[0] > 0
        for passes, values in zip(self.filters, outcomes.values[own:], strict=True):
            kept &= passes(values[0])
        self.asked.require(kept.any(keepdims=True), tried=outcomes.n)
        outcomes = replace(outcomes, values=outcomes.values[:own]).where(kept)
        check_enough(outcomes, f"The evidence {self.asked.describe()}")
        return outcomes


def check_enough(outcomes: Outcomes, what: str) -> None:
    """Refuse a selection that left too few of the sampled units."""
    size = float(outcomes.effective_sizes()[0])
    if size < min(FEW_UNITS, outcomes.n / 10):
        raise ImpossibleEvidence(
            f"{what} is too rare for sampling: it spans several worlds, so the draws cannot be steered towards it, "
            f"and {outcomes.n:,} of them are worth only {size:.3g}. Raise `n`."
        )


def planned(twin: Twin, targets: list[Target], evidence: Evidence) -> Planned:
    """The `targets` and each part of the `evidence` name worlds of the `twin`."""
    parts = [part for part in evidence.parts if part.names]
    worlds = twin.parallel(evidence.world, {which for which, _ in targets} | {part.world for part in parts})
    if twin.is_nested:
        check_worlds(len(worlds.worlds) - 1)
    first = replace(evidence, values={}, conditions={}, predicates={}, further=())
    homes = [worlds.home(target) for target in targets]
    filters = []
    for part in parts:
        for name in part.names:
            which, there = worlds.home((part.world, name))
            step = worlds.arises.get(there, there)
            if which == BEFORE and step not in first.names:
                first = first.with_one(step, part, name)
            elif which != BEFORE or not _repeats(first.values.get(step), part.values.get(name)):
                homes.append((which, there))
                filters.append(_filter(twin, part, name))
    return Planned(worlds, worlds.plan(homes, first.names), first, filters, evidence)


def _repeats(first: np.ndarray | None, second: np.ndarray | None) -> bool:
    return first is not None and second is not None and bool(equal(first, second).all())


def _filter(twin: Twin, part: Evidence, name: str) -> Predicate:
    world = twin.world(part.world)
    where = f"The evidence on {name!r} is given twice, depends on an Under, or is about another world than the rest."
    if part.rows > 1:
        raise InputError(f"{where} Give it for one observation at a time, as a dict.")
    if name in reading_conditions(world, part, 0):
        raise InputError(f"{where} Its condition cannot then read other units: write a number in place of that figure.")
    if name in part.predicates:
        return part.predicates[name]
    if domain(world, name).is_continuous_at(part.values[name]):
        raise InputError(f"{where} No simulated unit will equal it there: give an interval, Between(low, high).")
    return lambda values: np.asarray(equal(values, part.values[name]))
