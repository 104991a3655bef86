"""The check that people got the care that their group says. With 0 and 1 swapped, harm would pass for benefit."""

from __future__ import annotations

from contextlib import suppress

import numpy as np

from audits.checks import Check
from audits.deployment.hold_out.comparisons import BLOCK
from audits.deployment.hold_out.ids import person_ids
from audits.deployment.hold_out.lots import draw_lots
from audits.deployment.hold_out.rows import People
from audits.deployment.rules import TreatmentRule
from audits.deployment.saved import SavedPolicy
from audits.repeated import id_names
from audits.tables.table import Table
from scm.errors import InputError
from scm.report.numbers import counted, percent

_NAME = "care as assigned"
_DEPARTURES = 0.1
_MOST_BLOCKS = 500
_SWAPPED = "so 0 and 1 seem to be swapped, which turns harm into benefit. 1 must mark usual care."


def check_care(people: People, table: Table, policy: SavedPolicy, id: str | None) -> Check:
    """Column `treat` and the ids' lots can each show which group is which. Without them, only the share can."""
    rule = policy.rule
    assert isinstance(rule, TreatmentRule)
    held = people.held_out
    decided = _decisions(table) if table.has(rule.score) else None
    by_lots = _lots_say(held, table, policy, id)
    by_care = 0 if decided is None else _care_says(people, decided == rule.assigned(table))
    if by_lots < 0:
        return Check(_NAME, "failed", f"The ids' lots hold out the other group in many rows, {_SWAPPED}")
    if by_care < 0:
        return Check(_NAME, "failed", f"Column 'treat' follows the policy more among those held out, {_SWAPPED}")
    most_held = held.mean() > max(0.6, 0.5 + 1.5 / np.sqrt(len(held)))
    if most_held and not (by_lots or by_care):
        detail = (
            f"{percent(held.mean())} of people are held out, and nothing confirms that 1 marks usual care. If 0 and 1 "
            f"are swapped, harm passes for benefit. Keep the columns {rule.score!r} and 'treat' as `apply` writes "
            "them, or name the ids that drew the lots with `id`."
        )
        return Check(_NAME, "failed", detail)
    if decided is not None:
        return _check_departures(people, table, rule, decided)
    if by_lots:
        return Check(_NAME, "passed", "Those held out are those whom their ids' lots chose. Their care is not shown.")
    return Check(_NAME, "not run", f"It needs the column {rule.score!r} and the column 'treat' of decisions.")


def _care_says(people: People, follows: np.ndarray) -> int:
    """1 if clearly more follow the policy under it than when held out, -1 if clearly fewer do, and otherwise 0."""
    comparisons = people.comparisons
    follows = follows[people.changed]
    if not len(comparisons) or comparisons.p_value(follows) >= 0.001:
        return 0
    return int(np.sign(comparisons.gaps(follows).sum()))


def _lots_say(held: np.ndarray, table: Table, policy: SavedPolicy, id: str | None) -> int:
    """1 if those held out have the lowest lots of nearly every block, -1 if the highest of many, and otherwise 0.

    A block has one share, whatever it was. Blocks from all over the file stand for the rest.
    """
    from scipy import special

    counts = held[: len(held) // BLOCK * BLOCK].reshape(-1, BLOCK).sum(axis=1)
    mixed = np.flatnonzero(counts % BLOCK)
    mixed = mixed[:: len(mixed) // _MOST_BLOCKS + 1]
    if not len(mixed):
        return 0
    chosen = np.isin(np.arange(len(held)) // BLOCK, mixed)
    marked = held[chosen].reshape(-1, BLOCK)
    beyond_chance = 5 + 3 * (1 / special.comb(BLOCK, counts[mixed])).sum()
    for name in id_names(table.columns) if id is None else [id]:
        # A column that is only named like an id need not be the one that drew the lots.
        with suppress(InputError):
            lots = draw_lots(policy, person_ids(table.rows(chosen), str(name))).reshape(-1, BLOCK)
            if _lowest(-lots, marked) > max(beyond_chance, 0.1 * len(mixed)):
                return -1
            if _lowest(lots, marked) > max(beyond_chance, 0.9 * len(mixed)):
                return 1
    return 0


def _lowest(lots: np.ndarray, marked: np.ndarray) -> int:
    """In how many blocks the marked have the lowest lots."""
    return int((np.where(marked, lots, -np.inf).max(axis=1) < np.where(marked, np.inf, lots).min(axis=1)).sum())


def _check_departures(people: People, table: Table, rule: TreatmentRule, decided: np.ndarray) -> Check:
    held = people.held_out
    expected = np.where(held, rule.usual(table), rule.assigned(table))
    departs = np.abs(decided - expected) == 1
    groups = (people.changed & held, people.changed & ~held)
    worst = max((float(departs[rows].mean()) for rows in groups if rows.any()), default=0)
    if worst <= _DEPARTURES:
        rows = f"all but {counted(int(departs.sum()), 'row')}" if departs.any() else "every row"
        return Check(_NAME, "passed", f"Column 'treat' is as assigned in {rows}.")
    detail = (
        f"In {departs.sum():,} rows, column 'treat' is not what this policy and the hold-out assign. Check that it is "
        "the same policy, and that 1 marks usual care. If people overrule it, this is the effect of offering it."
    )
    return Check(_NAME, "failed", detail, decisive=worst > 0.5)


def _decisions(table: Table) -> np.ndarray | None:
    """A column of that name need not be ours, so one that is not binary is no error."""
    if not table.has("treat"):
        return None
    try:
        return table.binary("treat", allow_missing=True)
    except InputError:
        return None
