"""From a table of people since deployment to the comparison of their outcomes."""

from __future__ import annotations

import numpy as np

from audits.checks import Check
from audits.deployment.hold_out.checks import checks_of_groups
from audits.deployment.hold_out.result import OutcomeMonitoring
from audits.deployment.hold_out.rows import first_rows, read_aim, read_people
from audits.deployment.rules import TreatmentRule
from audits.deployment.saved import SavedPolicy
from audits.outcomes.columns import check_roles
from audits.repeated import ONE_ROW_EACH, check_one_row_each, read_ids
from audits.tables.table import Table


def watch_outcomes(
    policy: SavedPolicy,
    table: Table,
    *,
    outcome: str,
    held_out: str,
    id: str | None,
    good_outcome: int | None,
    higher_is: str | None,
    subgroup: str | None,
) -> OutcomeMonitoring:
    """What `monitor` does with a treatment policy. It documents the arguments."""
    rule = policy.rule
    assert isinstance(rule, TreatmentRule)
    direction, numeric = read_aim(rule, good_outcome, higher_is)
    score = rule.score if table.has(rule.score) else None
    check_roles(table, [("score", score), ("outcome", outcome), ("held_out", held_out), ("id", id)])
    firsts = first_rows(table, id)
    rows = table if firsts.all() else table.rows(firsts)
    people = read_people(rows, rule, outcome, held_out, numeric=numeric, counted=np.flatnonzero(firsts) + 1)
    once = Check(ONE_ROW_EACH, "passed", f"Each id in {id!r} counts once.")
    if id is None:
        advice = "A person's rows share one lot, so an alarm may be false. Name the column with `id`."
        once = check_one_row_each(read_ids(table, [outcome, held_out]), advice)
    checks = (*checks_of_groups(people, rows, rule), once)
    name = table.column(outcome)
    return OutcomeMonitoring(policy, people, name, direction, numeric, len(table), tuple(table.notes), checks, subgroup)
