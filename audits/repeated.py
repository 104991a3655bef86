"""A column that is named like a person's id, and what it shows about whether each row is another person."""

from __future__ import annotations

import re
from collections.abc import Collection, Hashable, Iterable

import numpy as np

from audits.checks import Check
from audits.inference.design import paired
from audits.tables import Table
from scm.columns.cells import PERSON_ID

ONE_ROW_EACH = "one row per person"
FEW_REPEATS = 0.05
"""Up to this share of the rows may repeat a person before the answer is withheld. It narrows an interval by 5%."""
SLIPS = 0.05
"""Rows still repeat one fate if a few people have two outcomes: up to this share of as many as chance would give."""

_KEY = re.compile(r"(?i:.*[ _.](id|no|nr|number))|.*[a-z](Id|ID)")


def id_names(columns: Iterable[Hashable]) -> list[Hashable]:
    """The columns that are named like a person's id.

    >>> id_names(["age", "Patient ID", "paid"])
    ['Patient ID']
    """
    return [name for name in columns if PERSON_ID.fullmatch(str(name))]


def key_names(columns: Iterable[Hashable]) -> list[Hashable]:
    """The columns that are named like an id of anything, such as a person or a ward.

    >>> key_names(["age", "mrn", "ward_no", "MemberID", "paid"])
    ['mrn', 'ward_no', 'MemberID']
    """
    return [name for name in columns if PERSON_ID.fullmatch(str(name)) or _KEY.fullmatch(str(name))]


def read_ids(table: Table, used: Collection[str] = ()) -> dict[str, np.ndarray]:
    """The codes of each id column, except those `used` in another role."""
    taken = {table.column(name) for name in used if table.has(name)}
    names = [str(name) for name in id_names(table.columns) if name not in taken]
    return id_codes({name: table.codes(name, allow_missing=True, keep_case=True)[0] for name in names})


def id_codes(columns: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """A row with no id, coded -1, gets one of its own. A column with a single label, as a study's id, is left out."""
    found = {}
    for name, codes in columns.items():
        if _different(codes[codes >= 0]) > 1:
            found[name] = np.where(codes >= 0, codes, codes.max() + 1 + np.arange(len(codes)))
    return found


def check_one_row_each(
    ids: dict[str, np.ndarray], advice: str, units: np.ndarray | None = None, within: str = "in the table"
) -> Check:
    """Fails if an id repeats, and then ends with `advice`. Rows that share one of the `units` already count as one."""
    if not ids:
        return Check(
            ONE_ROW_EACH, "not run", "No column is named like a person's id, so each row is taken as another person."
        )
    for name, codes in sorted(ids.items(), key=lambda pair: _different(pair[1])):
        people = _different(codes)
        counted = len(codes) if units is None else int(paired(codes, units).max()) + 1
        if counted > people:
            found = (
                f"Column {name!r} shows several rows per person: {len(codes) - people:,} of {len(codes):,} rows repeat "
                f"an id {within}. "
            )
            return Check(ONE_ROW_EACH, "failed", found + advice, decisive=counted - people > FEW_REPEATS * counted)
    columns = " or ".join(f"column {name!r}" for name in ids)
    return Check(ONE_ROW_EACH, "passed", f"No id in {columns} counts as more than one piece of evidence.")


def repeat_one_fate(people: np.ndarray, fates: np.ndarray, surprise: float, periods: np.ndarray | None = None) -> bool:
    """Whether far fewer people have two outcomes than independent rows would give. A few slips do not hide it.

    Args:
        people: Each row's person, as a code from 0.
        fates: Each row's outcome, as a code from 0.
        surprise: How unlikely it must be by chance that nobody has two outcomes, as minus the log of that chance.
        periods: Each row's period, where each has its own people and its own rates.
    """
    if not len(fates):
        return False
    if periods is None:
        periods = np.zeros(len(fates), bool)
    parts = [periods == each for each in np.unique(periods)]
    chances = np.concatenate([_chances_of_agreeing(people[rows], fates[rows]) for rows in parts])
    kinds = np.bincount(people[np.unique(paired(people, fates), return_index=True)[1]])
    mixed = np.count_nonzero(kinds > 1)
    if not mixed:
        return bool(-np.log(chances).sum() >= surprise)
    # Wards mostly agree too if a rare outcome gathers in a few of them, but then none has only that outcome.
    has_commonest = np.bincount(people, fates == np.bincount(fates).argmax()) > 0
    with_another_fate = np.count_nonzero((kinds == 1) & ~has_commonest)
    return bool(mixed <= SLIPS * (1 - chances).sum() and mixed <= with_another_fate)


def _chances_of_agreeing(people: np.ndarray, fates: np.ndarray) -> np.ndarray:
    """For each person with several rows, the chance that as many independent rows have one outcome."""
    sizes = np.bincount(people)
    shares = np.bincount(fates) / len(fates)
    lengths, counts = np.unique(sizes[sizes > 1], return_counts=True)
    chances = np.array([np.sum(shares**length) for length in lengths])
    return np.repeat(chances.clip(1e-300, 1), counts)


def _different(codes: np.ndarray) -> int:
    return int(np.count_nonzero(np.bincount(codes)))
