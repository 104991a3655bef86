"""Harm and benefit between two worlds, overall and by group."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from scm.errors import InputError
from scm.harm.bounds import utility_bounds
from scm.harm.result import Harm
from scm.harm.utility import UTILITY, check_utility, loss, scored
from scm.node import listed_names
from scm.queries.domains import domain, intervene
from scm.queries.evidence import Evidence, observation
from scm.queries.observations import rows_of_each
from scm.queries.outcomes import Outcomes
from scm.queries.phrases import assumptions, describe_action
from scm.queries.solve import Options, how, solve_one
from scm.queries.twin import AFTER, BEFORE, Target, Twin
from scm.states import State, first_value
from scm.structure import Action, Structure

MAX_GROUPS = 1_000


@dataclass(frozen=True)
class Question:
    """All of a question about harm but the model and the action."""

    outcome: str
    good: object = None
    utility: object = None
    baseline: Action | None = None
    given: object = None
    by: str | Sequence[str] | None = None
    options: Options = field(default_factory=Options)

    @property
    def groups(self) -> list[str]:
        return listed_names(self.by or ())

    @property
    def targets(self) -> list[Target]:
        return [(BEFORE, UTILITY), (AFTER, UTILITY), *((BEFORE, name) for name in self.groups)]


def harm(model: Structure, do: Action, question: Question) -> Harm:
    """See `SCM.harm`."""
    model, meaning = scored(model, question.outcome, question.good, question.utility)
    twin = Twin(intervene(model, question.baseline), intervene(model, do))
    evidence = prepare(twin.before, question)
    outcomes = solve_one(twin, question.targets, evidence, question.options)
    return summarise(twin, do, question, meaning, evidence, outcomes)


def prepare(before: Structure, question: Question) -> Evidence:
    """The evidence, once the groups are known to be few enough."""
    for name in question.groups:
        known = domain(before, name)
        if known.shape or known.is_continuous_at(known.seen):
            raise InputError(
                f"Node {name!r} is continuous or a vector, so it makes no groups: add a node that bins it."
            )
    return observation(before, question.given)


def summarise(twin: Twin, do: Action, question: Question, meaning: str, evidence: Evidence, outcomes: Outcomes) -> Harm:
    words = f"{describe_action(do)} against {describe_action(question.baseline)}, {meaning}"
    if evidence.names:
        words += f", given {evidence.describe()}"
    assumed = assumptions(twin, question.targets, evidence.names)
    # No experiment shows the other world's outcome within a group that the action itself may change.
    observable = twin.reached.isdisjoint(evidence.names)
    groups_observable = observable and twin.reached.isdisjoint(question.groups)
    groups = {}
    for key, members in group_members(question.groups, [each[0] for each in outcomes.values[2:]]).items():
        group = _measure(outcomes.where(members), f"{words}, in the group {key!r}", assumed, groups_observable)
        groups[key] = replace(group, share=float(outcomes.weights[0, members].sum()))
    return replace(_measure(outcomes, words, assumed, observable), by=tuple(question.groups), groups=groups)


def group_members(names: list[str], columns: list[np.ndarray]) -> dict[State, np.ndarray]:
    if not names:
        return {}
    kinds = np.zeros(len(columns[0]), np.intp)
    for column in columns:
        levels, codes = np.unique(column, return_inverse=True)
        _, first, kinds = np.unique(kinds * len(levels) + codes, return_index=True, return_inverse=True)
    if len(first) > MAX_GROUPS:
        raise InputError(f"`by={names}` makes {len(first):,} groups, beyond the limit of {MAX_GROUPS:,}: bin them.")
    keys = [tuple(first_value(column[[row]]) for column in columns) for row in first]
    members = rows_of_each(kinds)
    return {key if len(names) > 1 else key[0]: rows for key, rows in zip(keys, members, strict=True)}


def _measure(outcomes: Outcomes, words: str, assumed: tuple[str, ...], observable: bool) -> Harm:
    before = check_utility(outcomes.values[0][0])
    after = check_utility(outcomes.values[1][0])
    lost = loss(before, after)
    gained = loss(after, before)
    weights = outcomes.weights[0]
    return Harm(
        question=words,
        harmed=outcomes.estimate(lost > 0),
        benefited=outcomes.estimate(gained > 0),
        expected_harm=outcomes.estimate(lost),
        expected_benefit=outcomes.estimate(gained),
        before=outcomes.estimate(before),
        after=outcomes.estimate(after),
        change=outcomes.estimate(after.astype(float) - before),
        harmed_bounds=utility_bounds(before, after, weights) if observable else None,
        benefited_bounds=utility_bounds(after, before, weights) if observable else None,
        method=outcomes.method,
        effective_sample_size=float(outcomes.effective_sizes()[0]),
        assumptions=assumed,
        _how=how(outcomes),
        _is_binary=before.dtype == after.dtype == bool,
    )
