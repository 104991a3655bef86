"""Which checks each design gets."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from audits.checks import Check
from audits.rollout.checks import assignment, people, timing
from audits.rollout.comparison import Comparison
from audits.rollout.effects import Effect
from audits.rollout.outcomes import Outcomes
from audits.rollout.overruling import ModelAlone
from audits.tables import Table


def checks_of(
    table: Table,
    used: Collection[str],
    outcomes: Outcomes,
    comparison: Comparison,
    effects: Sequence[Effect],
    alone: Sequence[ModelAlone],
    *,
    randomised: bool,
) -> Iterator[Check]:
    """The columns that are not `used` may show how the model was really assigned."""
    everyone = outcomes.study
    if everyone.design == "parallel":
        yield assignment.check_people(table, used, everyone)
        others = list(assignment.other_columns(table, used, everyone))
        yield assignment.check_unit(others)
        yield assignment.check_chance(others, everyone, randomised=randomised)
    else:
        yield timing.check_before(effects, everyone.design, randomised=randomised)
        yield timing.check_drift(effects, randomised=randomised)
        yield timing.check_possible(comparison, next(iter(outcomes.shown.values())))
    if everyone.design == "series":
        yield timing.check_seasons(comparison, [outcomes.shown[key] for key in outcomes.deciding])
    yield people.check_comparable(comparison.study, randomised=randomised)
    yield people.check_balance(comparison.study, randomised=randomised)
    yield people.check_missing(outcomes, effects)
    if outcomes.advice is not None:
        yield people.check_advice(comparison, outcomes.advice[outcomes.kept], alone[0])
