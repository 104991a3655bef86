"""From a table of people since deployment to the comparison of their outcomes."""

from __future__ import annotations

import numpy as np
import pandas as pd

from audits.checks import Check
from audits.deployment.hold_out.checks import checks_of_groups
from audits.deployment.hold_out.result import OutcomeMonitoring
from audits.deployment.hold_out.rows import first_rows, read_aim, read_people
from audits.deployment.rules import TreatmentRule
from audits.deployment.saved import SavedPolicy
from audits.outcomes.columns import check_roles
from audits.repeated import ONE_ROW_EACH, check_one_row_each, id_names, read_ids
from audits.tables.table import Table
from scm.errors import quoted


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
    checks = (*checks_of_groups(people, rows, rule), _check_once(table, id, [outcome, held_out]))
    name = table.column(outcome)
    return OutcomeMonitoring(policy, people, name, direction, numeric, len(table), tuple(table.notes), checks, subgroup)


def _check_once(table: Table, id: str | None, used: list[str]) -> Check:
    """Ids that all differ need no codes, which for a million rows would take longer than all the rest."""
    if id is not None:
        return Check(ONE_ROW_EACH, "passed", f"Each id in {id!r} counts once.")
    names = [str(name) for name in id_names(table.columns)]
    if names and all(pd.Index(table.cells(name)).is_unique for name in names):
        return Check(ONE_ROW_EACH, "passed", f"No id in {quoted(names)} repeats.")
    advice = "A person's rows share one lot, so an alarm may be false. Name the column with `id`."
    return check_one_row_each(read_ids(table, used), advice)
