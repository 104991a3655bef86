"""The general question: some nodes in some worlds, for the units that fit some evidence.

Every answer about several worlds is the mean of a formula of those nodes, among the units that some formulas select.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from scm.errors import InputError
from scm.estimate import Estimate
from scm.queries.abduction import refuse_nan
from scm.queries.conditions import equal
from scm.queries.evidence import Evidence, NotApplicable
from scm.queries.exact import check_finite
from scm.queries.observations import rows_of_each
from scm.queries.outcomes import Outcomes
from scm.queries.phrases import assumptions
from scm.queries.planning import planned
from scm.queries.population import Population
from scm.queries.readers import shows_a_reader
from scm.queries.solve import DEFAULT_UNITS, Options, solve_one
from scm.queries.twin import AFTER, BEFORE, Target, Twin
from scm.states import State, first_value
from scm.worlds import World

MAX_GROUPS = 1_000


@dataclass(frozen=True, eq=False)
class Formula:
    """A value for each unit, from its values of the `targets`."""

    targets: tuple[Target, ...]
    function: Callable[..., np.ndarray] = np.asarray

    def then(self, step: Callable[[np.ndarray], np.ndarray]) -> Formula:
        return Formula(self.targets, lambda *columns: step(self.function(*columns)))

    def being(self, value: object) -> Formula:
        """Whether it has this value."""
        return self.then(partial(equal, wanted=np.array([value])))


def node_in(world: int, name: str) -> Formula:
    """The value of one node."""
    return Formula(((world, name),))


def read_by(formulas: Iterable[Formula]) -> list[Target]:
    """All that some formulas read, in order."""
    return list(dict.fromkeys(target for formula in formulas for target in formula.targets))


@dataclass(frozen=True, eq=False)
class Inquiry:
    twin: Twin
    targets: list[Target]
    evidence: Evidence = field(default_factory=lambda: Evidence(1, {}))
    options: Options = field(default_factory=Options)

    def by(self, method: str) -> Inquiry:
        return replace(self, options=replace(self.options, method=method))

    def readers(self) -> tuple[str, ...]:
        """What reads other units in this question, in words."""
        question = planned(self.twin, self.targets, self.evidence)
        population = Population.of(question.worlds, question.plan, question.evidence, self.options.n or DEFAULT_UNITS)
        return () if population is None else population.readers

    def answer(self) -> Answer:
        """By the method that the options ask for."""
        return self._answered(solve_one(self.twin, self.targets, self.evidence, self.options))

    def answer_unless_sampled(self) -> Answer | None:
        """None if the options ask for sampling, or allow it and there is no exact answer."""
        if self.options.method != "auto":
            return None if self.options.method == "sampling" else self.answer()
        question = planned(self.twin, self.targets, self.evidence)
        try:
            check_finite(question.worlds, question.plan, question.evidence)  # Quicker than the search for readers.
            return self.by("exact").answer()
        except NotApplicable:
            return None

    def answer_from(self, before: World, after: World) -> Answer:
        """From the twin's first two worlds, run whole on the same units, unless it needs more than they show."""
        worlds = {BEFORE: before, AFTER: after}
        if self.evidence.names or any(which not in worlds for which, _ in self.targets) or self.twin.is_nested:
            return self.by("sampling").answer()
        asked = {which: [name for world, name in self.targets if world == which] for which in worlds}
        if shows_a_reader(before, asked[BEFORE]) or shows_a_reader(after, asked[AFTER], like=before):
            return self.by("sampling").answer()
        n = before.units.n
        values = [refuse_nan(name, worlds[which][name])[None] for which, name in self.targets]
        weights = np.broadcast_to(1 / n, (1, n))
        return self._answered(Outcomes("sampling", values, weights, np.broadcast_to(1 / n**2, (1, n)), n))

    def _answered(self, outcomes: Outcomes) -> Answer:
        assumed = assumptions(self.twin, self.targets, self.evidence, outcomes.readers)
        return Answer(self.by(outcomes.method), outcomes, assumed)


@dataclass(frozen=True, eq=False)
class Answer:
    """The outcomes of the units that fit the evidence and the `conditions`. A group has its `share` of the whole."""

    inquiry: Inquiry
    outcomes: Outcomes
    assumptions: tuple[str, ...]
    conditions: tuple[Formula, ...] = ()
    share: float = 1.0

    def of(self, formula: Formula) -> np.ndarray:
        """Its value in each outcome."""
        if self.outcomes.is_folded:
            assert formula.function is self.inquiry.options.fold
            return np.asarray(self.outcomes.values[0][0])
        places = [self.inquiry.targets.index(target) for target in formula.targets]
        return formula.function(*(self.outcomes.values[place][0] for place in places))

    def mean(self, formula: Formula) -> Estimate:
        return self.outcomes.estimate(self.of(formula))

    def given(self, *conditions: Formula) -> Answer | None:
        """Among the units that meet all of these. None if there are none."""
        kept = np.all([self.of(condition) for condition in conditions], axis=0)
        if not kept.any():
            return None
        return replace(self, outcomes=self.outcomes.where(kept), conditions=self.conditions + conditions)

    def groups(self, by: Sequence[Formula], names: Sequence[str]) -> dict[State, Answer]:
        """One for each value of the formulas `by`, keyed by a tuple if they are several."""
        if not by:
            return {}
        columns = [self.of(formula) for formula in by]
        kinds = np.zeros(len(columns[0]), np.intp)
        for column in columns:
            levels, codes = np.unique(column, return_inverse=True)
            _, first, kinds = np.unique(kinds * len(levels) + codes, return_index=True, return_inverse=True)
        if len(first) > MAX_GROUPS:
            raise InputError(
                f"`by={list(names)}` makes {len(first):,} groups, beyond the limit of {MAX_GROUPS:,}: bin them."
            )
        groups = {}
        for row, rows in zip(first, rows_of_each(kinds), strict=True):
            key = tuple(first_value(column[[row]]) for column in columns)
            conditions = self.conditions + tuple(formula.being(value) for formula, value in zip(by, key, strict=True))
            share = float(self.outcomes.weights[0, rows].sum())
            group = Answer(self.inquiry, self.outcomes.where(rows), self.assumptions, conditions, share)
            groups[key if len(by) > 1 else key[0]] = group
        return groups


def group_values(names: Sequence[str], key: State) -> dict[str, State]:
    """Each node's value in the group with this key."""
    return dict(zip(names, key if len(names) > 1 else (key,), strict=True))


def group_label(names: Sequence[str], key: State) -> str:
    """A group in a few words."""
    return ", ".join(f"{name}={value!r}" for name, value in group_values(names, key).items())
