"""People who have several rows: counting them once where their rows repeat one fate, and noticing them otherwise."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from audits.checks import Check
from audits.repeated import check_one_row_each, id_codes, key_names, read_ids, repeat_one_fate
from audits.tables import Table
from scm.errors import Advised, InputError

SURPRISE = 14.0
"""Rows are merged or refused only if chance would make them agree so well about once in a million times."""


def one_row_each(table: Table, cluster: str | None, outcome: str, used: Sequence[str]) -> Table:
    """The table with one row for each person whose rows repeat one outcome, and agree in all the `used` columns.

    People are the clusters, or what a column named like an id marks. Those who live longer have more visits, so
    counting rows would weigh each fate by how long it took.
    """
    names = [str(name) for name in key_names(table.columns)]
    for name in dict.fromkeys(names if cluster is None else [table.column(cluster), *names]):
        people = id_codes({name: _codes(table, name)}).get(name)
        if people is None or np.bincount(people).max() == 1:
            continue
        people = pd.factorize(people)[0]
        fates = _codes(table, outcome)
        known = fates >= 0
        if not repeat_one_fate(people[known], fates[known], SURPRISE):
            continue
        order = np.argsort(~known, kind="stable")
        firsts = order[np.unique(people[order], return_index=True)[1]]
        differing = {each: _differs(_codes(table, each), firsts[people]) & known for each in [outcome, *used]}
        varying = [each for each, rows in differing.items() if rows.any()]
        if not varying:
            table.note(
                f"column {name!r}: the rows of each id repeat one outcome, so {len(table):,} rows count as "
                f"{len(firsts):,} people."
            )
            return table.rows(np.isin(np.arange(len(table)), firsts))
        if np.ptp(np.bincount(people)):
            raise InputError(
                f"{table.source}, column {name!r}: the rows of a person repeat one {outcome!r}, so those with more "
                f"rows would count for more. They cannot be merged, since {varying[0]!r} differs between them. Keep "
                "one row for each person, that from before treatment, for example with `where`. The first that differs "
                f"is {table.point_at(varying[0], differing[varying[0]])}."
            )
    return table


def check_people(table: Table, clusters: np.ndarray | None) -> Check:
    """Whether an id column shows people with several rows that no cluster holds together."""
    advice = Advised(
        "Every row was counted as another person, so the intervals are too narrow.",
        "If the rows record different things, keep one kind with `where`. If they are repeated measurements, pass the "
        "id as `cluster`. If ids only count within a site, rename the column.",
    )
    return check_one_row_each(read_ids(table), advice, clusters)


def _codes(table: Table, name: str) -> np.ndarray:
    """A code for each different value, and -1 where there is none."""
    cells = table.cells(name)
    if cells.dtype.kind in "fiub":
        return pd.factorize(cells)[0]
    return table.codes(name, allow_missing=True)[0]


def _differs(codes: np.ndarray, firsts: np.ndarray) -> np.ndarray:
    return np.asarray(codes != codes[firsts])
