"""The people since deployment: who was held out, how each fared, and whose treatment the policy changes."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from audits.deployment.hold_out.comparisons import BLOCK, Comparisons
from audits.deployment.rules import TreatmentRule
from audits.outcomes.columns import read_quantity, wanted_direction
from audits.tables.table import Table
from scm.errors import InputError


@dataclass(frozen=True, eq=False)
class People:
    """One entry for each person, oldest first. `counted` is the number of the table's rows up to and with theirs.

    `outcome` is NaN where it is not known yet. `changed` marks those whose treatment the policy changes, or would if
    they were not held out. Where that is not known, it marks everyone.
    """

    held_out: np.ndarray
    outcome: np.ndarray
    changed: np.ndarray
    counted: np.ndarray

    @cached_property
    def known(self) -> np.ndarray:
        return np.asarray(~np.isnan(self.outcome))

    @cached_property
    def comparisons(self) -> Comparisons:
        """Those among the people whose treatment changes. The others would only add noise."""
        return Comparisons.of(self.held_out[self.changed], self.known[self.changed])

    @cached_property
    def block_ends(self) -> np.ndarray:
        """The place of the last person of each block."""
        return np.flatnonzero(self.changed)[BLOCK - 1 :: BLOCK]

    @property
    def stands_for(self) -> np.ndarray:
        """For each block, how many people came for each one whose treatment changes."""
        return np.asarray(np.diff(self.block_ends, prepend=-1) / BLOCK)


def read_aim(rule: TreatmentRule, good_outcome: int | None, higher_is: str | None) -> tuple[int, bool]:
    """1 if a higher outcome is wanted and otherwise 0, and whether the outcome is a number."""
    audited = rule.audited
    if good_outcome is None and higher_is is None:
        if audited is None:
            raise InputError(
                "This policy was saved by an earlier release, which did not record which outcome is good. Give "
                "`good_outcome` or `higher_is`, or audit and save the policy again."
            )
        return audited.good_outcome, audited.numeric
    given = (wanted_direction(good_outcome, higher_is), higher_is is not None)
    if audited is not None and given != (audited.good_outcome, audited.numeric):
        saved = f"{audited.good_outcome} is the good outcome"
        if audited.numeric:
            saved = f"higher is {'better' if audited.good_outcome else 'worse'}"
        raise InputError(
            f"The policy was certified on {audited.outcome!r}, where {saved}. Give the outcome coded in that way, and "
            "leave `good_outcome` and `higher_is` out."
        )
    return given


def first_rows(table: Table, id: str, persons: np.ndarray) -> np.ndarray:
    """A mask of each person's first row. Later ones share its lot, and may follow from it, so they are no new trial.

    `persons` numbers the people in the order in which they first appear.
    """
    repeats = np.diff(np.maximum.accumulate(persons), prepend=-1) == 0
    if repeats.any():
        table.note(
            f"column {id!r}: {repeats.sum():,} of {len(table):,} rows repeat a person. Only each person's first row is "
            "compared, so harm that shows only in later rows is not seen."
        )
    return np.asarray(~repeats)


def scored_rows(table: Table, rule: TreatmentRule) -> np.ndarray:
    """A mask of the rows that have a score. For the others, only a saved rule says what the policy did."""
    score = rule.score
    missing = np.isnan(table.numbers(score, allow_missing=True))
    if missing.all():
        raise InputError(f"{table.source}, column {score!r} is empty. Fill it in, or remove it to compare everyone.")
    if missing.any():
        fate = "rows are passed over"
        if rule.no_score is not None:
            fate = f"people {rule.for_no_score} under the policy, and stay in the comparison"
        table.note(f"{table.point_at(score, missing)} is no score. Such {fate}: {missing.sum():,} in all.")
    return np.asarray(~missing)


def read_groups(table: Table, name: str) -> np.ndarray:
    """Whether each row is held out."""
    return np.asarray(table.binary(name, advice="It is 1 for those left on usual care, as `apply` writes it.") == 1)


def read_people(
    table: Table, rule: TreatmentRule, outcome: str, held_out: str, *, numeric: bool, counted: np.ndarray
) -> People:
    """Read a table with one row for each person. Both groups must have somebody with an outcome."""
    held = read_groups(table, held_out)
    if held.all() or not held.any():
        raise InputError(
            f"{table.source}, column {held_out!r}: {'everybody' if held.any() else 'nobody'} is held out, so there is "
            "nobody to compare with. `causal-harm apply --hold-out` leaves a random share on usual care."
        )
    values = _read_outcome(table, rule, outcome, numeric)
    unknown = np.isnan(values)
    for who, rows in {"held out": held, "under the policy": ~held}.items():
        if unknown[rows].all():
            raise InputError(f"{table.source}, column {outcome!r}: none of those {who} has an outcome yet.")
    if unknown.any():
        table.note(f"{table.point_at(outcome, unknown)} is no outcome. Such rows are passed over.")
    return People(held, values, _changed(table, rule), counted)


def _read_outcome(table: Table, rule: TreatmentRule, name: str, numeric: bool) -> np.ndarray:
    if numeric:
        return read_quantity(table, name)
    advice = "For a number, give `higher_is` in place of `good_outcome`."
    if rule.audited is not None:
        advice = rule.audited.coding or f"The policy was certified on {rule.audited.outcome!r}, which is binary."
    return table.binary(name, allow_missing=True, advice=advice)


def _changed(table: Table, rule: TreatmentRule) -> np.ndarray:
    audited = rule.audited
    if audited is None:
        reason = "the policy, from an earlier release, does not record what usual care is"
    elif audited.usual_care == "given":
        reason = "usual care is somebody's choice, which is not known for those under the policy"
    elif not table.has(rule.score):
        reason = f"it has no column {rule.score!r}"
    elif audited.usual_column is not None and not table.has(audited.usual_column):
        reason = f"it has no column {audited.usual_column!r}"
    else:
        usual = rule.usual(table)
        if not np.isnan(usual).any():
            return np.asarray(rule.decide(table) != usual)
        reason = f"column {audited.usual_column!r} has gaps"
    table.note(
        f"in which everyone is compared, since {reason}. So it is not known whose treatment changes, and an alarm "
        "takes longer."
    )
    return np.ones(len(table), bool)
