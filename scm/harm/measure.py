"""Harm and benefit between two worlds, overall and by group."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from scm.errors import InputError
from scm.harm.allowed import Allowed
from scm.harm.later import Later
from scm.harm.limits import HarmLimits
from scm.harm.result import Harm
from scm.harm.utility import UTILITY, check_utility, loss, scored
from scm.node import Constant, listed_names
from scm.queries.domains import as_action, domain, intervene
from scm.queries.evidence import Evidence, named_nodes, observation
from scm.queries.observations import rows_of_each
from scm.queries.outcomes import Outcomes
from scm.queries.phrases import assumptions, describe_action
from scm.queries.solve import Options, how, solve_one
from scm.queries.twin import AFTER, BEFORE, THIRD, Target, Twin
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

    def targets(self, evidence: Evidence) -> list[Target]:
        """The two utilities, then the groups, which are read in the world that the evidence comes from."""
        return [(BEFORE, UTILITY), (AFTER, UTILITY), *((evidence.world, name) for name in self.groups)]


def harm(model: Structure, do: Action, question: Question) -> Harm:
    """See `SCM.harm`."""
    model, meaning = scored(model, question.outcome, question.good, question.utility)
    before = intervene(model, question.baseline)
    twin = compared(model, before, do, question.baseline)
    evidence = prepare(model, before, question)
    outcomes = solve_one(twin, question.targets(evidence), evidence, question.options)
    return summarise(model, twin, do, question, meaning, evidence, outcomes)


def compared(model: Structure, before: Structure, do: Action, baseline: Action | None) -> Twin:
    """The world `before` and that under `do`. A node that both actions set with one object is one node."""
    old = as_action(baseline)
    shared = {name: before.nodes[name] for name, value in as_action(do).items() if name in old and old[name] is value}
    after = intervene(model, do)
    return Twin(before, after._with_nodes(shared) if shared else after, model if old else None)


def prepare(model: Structure, before: Structure, question: Question) -> Evidence:
    """The evidence, from the baseline world `before` or the `model` as it stands, once the groups are few enough."""
    stands = _is_about_model(model, before, question)
    world = model if stands else before
    for name in question.groups:
        known = domain(world, name)
        if known.shape or known.is_continuous_at(known.seen):
            raise InputError(
                f"Node {name!r} is continuous or a vector, so it makes no groups: add a node that bins it."
            )
    return replace(observation(world, question.given), world=THIRD if stands else BEFORE)


def _is_about_model(model: Structure, before: Structure, question: Question) -> bool:
    """Whether units are chosen by a node that the baseline sets, which says nothing in the baseline world."""
    baseline = as_action(question.baseline)
    said = named_nodes(model, question.given)
    if said & baseline.keys():
        return True
    fixed = [name for name in question.groups if isinstance(before.node(name), Constant)]
    fixed = [name for name in fixed if not isinstance(model.nodes[name], Constant)]
    if fixed:
        for name in sorted(said & Twin(model, before).reached):
            raise InputError(
                f"`baseline` sets {fixed[0]!r}, so `by` is read in the model as it stands, but `given` reads {name!r} "
                f"in the baseline world. Ask once for each value of {fixed[0]!r}, in `given`."
            )
    return bool(fixed)


def summarise(
    model: Structure, twin: Twin, do: Action, question: Question, meaning: str, evidence: Evidence, outcomes: Outcomes
) -> Harm:
    words = f"{describe_action(do)} against {describe_action(question.baseline)}, {meaning}"
    where = " in the model as it stands" if evidence.world == THIRD else ""
    if evidence.names:
        words += f", given {evidence.describe()}{where}"
    assumed = assumptions(twin, question.targets(evidence), evidence.names, outcomes.readers, evidence.world)
    members = group_members(question.groups, [each[0] for each in outcomes.values[2:]])
    options = replace(question.options, method=outcomes.method)
    limits = HarmLimits(model, twin, evidence, question.groups, options, outcomes.readers)
    groups = {}
    for key, rows in members.items():
        part = outcomes.where(rows)
        allowed = limits.later(part, group_values(question.groups, key), len(members))
        share = float(outcomes.weights[0, rows].sum())
        groups[key] = _measure(part, f"{words}, in the group {key!r}{where}", assumed, allowed, (), {}, share)
    return _measure(outcomes, words, assumed, limits.later(outcomes, {}, 1), tuple(question.groups), groups, 1.0)


def group_values(names: list[str], key: State) -> dict[str, State]:
    """Each node's value in the group with this key."""
    return dict(zip(names, key if len(names) > 1 else (key,), strict=True))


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


def _measure(
    outcomes: Outcomes,
    words: str,
    assumed: tuple[str, ...],
    allowed: Later[Allowed],
    by: tuple[str, ...],
    groups: dict[State, Harm],
    share: float,
) -> Harm:
    before = check_utility(outcomes.values[0][0])
    after = check_utility(outcomes.values[1][0])
    lost = loss(before, after)
    gained = loss(after, before)
    return Harm(
        question=words,
        harmed=outcomes.estimate(lost > 0),
        benefited=outcomes.estimate(gained > 0),
        expected_harm=outcomes.estimate(lost),
        expected_benefit=outcomes.estimate(gained),
        before=outcomes.estimate(before),
        after=outcomes.estimate(after),
        change=outcomes.estimate(after.astype(float) - before),
        harmed_bounds=allowed.field(lambda each: each.bounds.get("harmed")),
        benefited_bounds=allowed.field(lambda each: each.bounds.get("benefited")),
        method=outcomes.method,
        effective_sample_size=float(outcomes.effective_sizes()[0]),
        assumptions=assumed,
        _how=how(outcomes),
        by=by,
        groups=groups,
        share=share,
        _is_binary=before.dtype == after.dtype == bool,
        _allowed=allowed,
    )
