"""Harm and benefit between two worlds, overall and by group."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from scm.errors import InputError
from scm.harm.bounds import utility_bounds
from scm.harm.result import Harm
from scm.harm.utility import UTILITY, check_utility, loss, scored
from scm.model import SCM
from scm.queries.evidence import Evidence, observation
from scm.queries.outcomes import Outcomes
from scm.queries.solve import Options, how, solve_one
from scm.queries.twin import AFTER, BEFORE, Target, Twin, describe_action, domain, intervene

MAX_GROUPS = 1_000


@dataclass(frozen=True)
class Question:
    """All of a question about harm but the model and the action."""

    outcome: str
    good: Any = None
    utility: Any = None
    baseline: Mapping[str, object] | None = None
    given: Any = None
    by: str | Sequence[str] | None = None
    options: Options = field(default_factory=Options)

    @property
    def groups(self) -> list[str]:
        return [self.by] if isinstance(self.by, str) else list(self.by or ())

    @property
    def targets(self) -> list[Target]:
        return [(BEFORE, UTILITY), (AFTER, UTILITY), *((BEFORE, name) for name in self.groups)]


def harm(model: SCM, do: Mapping[str, object], question: Question) -> Harm:
    """See `SCM.harm`."""
    model, meaning = scored(model, question.outcome, question.good, question.utility)
    twin = Twin(intervene(model, question.baseline), intervene(model, do))
    evidence = prepare(twin.before, question)
    outcomes = solve_one(twin, question.targets, evidence, question.options)
    return summarise(twin, do, question, meaning, evidence, outcomes)


def prepare(before: SCM, question: Question) -> Evidence:
    """The evidence, once the groups are known to be few enough."""
    for name in question.groups:
        known = domain(before, name)
        if known.shape or known.is_continuous_at(known.seen):
            raise InputError(
                f"Node {name!r} is continuous or a vector, so it makes no groups: add a node that bins it."
            )
    return observation(before, question.given)


def summarise(
    twin: Twin, do: Mapping[str, object], question: Question, meaning: str, evidence: Evidence, outcomes: Outcomes
) -> Harm:
    words = f"{describe_action(do)} against {describe_action(question.baseline)}, {meaning}"
    words += f", given {evidence.describe()}" if evidence.names else ""
    assumptions = twin.assumptions(twin.plan(question.targets, evidence.names))
    # No experiment shows the other world's outcome within a group that the action itself may change.
    observable = twin.reached.isdisjoint(evidence.names)
    groups = {}
    for key, members in group_members(question.groups, [each[0] for each in outcomes.values[2:]]).items():
        part, share = outcomes.where(members), float(outcomes.weights[0, members].sum())
        seen = observable and twin.reached.isdisjoint(question.groups)
        groups[key] = _measure(part, f"{words}, in the group {key!r}", assumptions, seen, share=share)
    return _measure(outcomes, words, assumptions, observable, by=tuple(question.groups), groups=groups)


def group_members(names: list[str], columns: list[np.ndarray]) -> dict[Any, np.ndarray]:
    if not names:
        return {}
    kinds = np.zeros(len(columns[0]), np.intp)
    for column in columns:
        levels, codes = np.unique(column, return_inverse=True)
        _, first, kinds = np.unique(kinds * len(levels) + codes, return_index=True, return_inverse=True)
    if len(first) > MAX_GROUPS:
        raise InputError(f"by={names} makes {len(first):,} groups, beyond the limit of {MAX_GROUPS:,}: bin them.")
    keys = [tuple(column[row].item() for column in columns) for row in first]
    members = np.split(np.argsort(kinds, kind="stable"), np.bincount(kinds).cumsum()[:-1])
    return {key if len(names) > 1 else key[0]: rows for key, rows in zip(keys, members, strict=True)}


def _measure(outcomes: Outcomes, words: str, assumptions: tuple[str, ...], observable: bool, **more: Any) -> Harm:
    before, after = (check_utility(each[0]) for each in outcomes.values[:2])
    lost, gained, weights = loss(before, after), loss(after, before), outcomes.weights[0]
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
        assumptions=assumptions,
        _how=how(outcomes),
        **more,
    )
