"""From a table of people since deployment to the comparison of their outcomes."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from audits.checks import Check
from audits.deployment.checks import check_unscored
from audits.deployment.hold_out.checks import check_one_group, check_scored, checks_of_groups
from audits.deployment.hold_out.coding import check_care
from audits.deployment.hold_out.ids import person_ids
from audits.deployment.hold_out.order import check_order
from audits.deployment.hold_out.outcome_range import read_range
from audits.deployment.hold_out.result import OutcomeMonitoring
from audits.deployment.hold_out.rows import first_rows, read_aim, read_groups, read_people, scored_rows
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
    outcome_range: tuple[float, float] | None,
    subgroup: str | None,
) -> OutcomeMonitoring:
    """What `monitor` does with a treatment policy. It documents the arguments."""
    rule = policy.rule
    assert isinstance(rule, TreatmentRule)
    direction, numeric = read_aim(rule, good_outcome, higher_is)
    limits = read_range(rule, outcome_range, numeric=numeric)
    score = rule.score if table.has(rule.score) else None
    check_roles(table, [("score", score), ("outcome", outcome), ("held_out", held_out), ("id", id)])
    kept, of_rows = _rows_to_compare(table, rule, held_out, id)
    rows = table if kept.all() else table.rows(kept)
    people = read_people(rows, rule, outcome, held_out, numeric=numeric, counted=np.flatnonzero(kept) + 1)
    checks = (
        *checks_of_groups(people, rows, rule),
        check_order(people),
        check_care(people, rows, policy, id),
        _check_once(table, id, [outcome, held_out]),
        *of_rows,
        *([] if score is None else _check_as_audited(policy, rule.scores(rows))),
    )
    name = table.column(outcome)
    notes = tuple(table.notes)
    return OutcomeMonitoring(policy, people, name, direction, numeric, limits, len(table), notes, checks, subgroup)


def _rows_to_compare(
    table: Table, rule: TreatmentRule, held_out: str, id: str | None
) -> tuple[np.ndarray, list[Check]]:
    """A mask of each person's first row, if the policy can decide it, and the checks of the rows left out."""
    kept = np.ones(len(table), bool)
    checks = []
    if id is not None:
        persons = pd.factorize(person_ids(table, id))[0]
        kept = first_rows(table, id, persons)
        checks.append(check_one_group(persons, read_groups(table, held_out), id))
    if table.has(rule.score):
        firsts = table if kept.all() else table.rows(kept)
        scored = scored_rows(firsts, rule)
        if not scored.all():
            checks.append(check_scored(read_groups(firsts, held_out), scored))
            if rule.no_score is None:
                kept[kept] = scored
    return kept, checks


def _check_as_audited(policy: SavedPolicy, scores: np.ndarray) -> list[Check]:
    """The groups are a fair comparison however many lack a score, so here that does not decide."""
    return [replace(check, decisive=False) for check in check_unscored(policy, scores)]


def _check_once(table: Table, id: str | None, used: list[str]) -> Check:
    """Ids that all differ need no codes, which for a million rows would take longer than all the rest."""
    if id is not None:
        return Check(ONE_ROW_EACH, "passed", f"Each id in {id!r} counts once.")
    names = [str(name) for name in id_names(table.columns)]
    if names and all(pd.Index(table.cells(name)).is_unique for name in names):
        return Check(ONE_ROW_EACH, "passed", f"No id in {quoted(names)} repeats.")
    advice = "A person's rows share one lot, so an alarm may be false. Name the column with `id`."
    return check_one_row_each(read_ids(table, used), advice)
