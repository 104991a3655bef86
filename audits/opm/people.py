"""People who have several rows: counting them once where their rows repeat one fate, and noticing them otherwise."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from audits.checks import Check
from audits.repeated import check_one_row_each, id_names, read_ids
from audits.tables import Table
from scm.errors import InputError

SURPRISE = 14.0
"""Rows repeat one fate when their agreement is this unlikely by chance, as minus the log of a chance."""


def one_row_each(table: Table, cluster: str | None, outcome: str, used: Sequence[str]) -> Table:
    """The table with one row for each person whose rows repeat one outcome, and agree in all the `used` columns.

    People are the clusters, or what a column named like an id marks. Those who live longer have more visits, so
    counting rows would weigh each fate by how long it took.
    """
    names = [str(name) for name in id_names(table.columns)]
    for name in names if cluster is None else [table.column(cluster), *names]:
        people = _codes(table, name)
        if (people < 0).any() or people.max() + 1 == len(table):
            continue
        fates = _codes(table, outcome)
        if not _repeat_one_fate(people[fates >= 0], fates[fates >= 0]):
            continue
        order = np.argsort(fates < 0, kind="stable")
        firsts = order[np.unique(people[order], return_index=True)[1]]
        varying = [each for each in used if _varies(_codes(table, each), firsts[people], fates >= 0)]
        if not varying:
            table.note(
                f"column {name!r}: the rows of each id repeat one outcome, so {len(table):,} rows count as "
                f"{len(firsts):,} people."
            )
            return table.rows(np.isin(np.arange(len(table)), firsts))
        if np.ptp(np.bincount(people)):
            raise InputError(
                f"{table.source}, column {name!r}: all rows of a person repeat one {outcome!r}, so those with more "
                f"rows would count for more. They cannot be merged, since {varying[0]!r} differs between them. Keep "
                "one row for each person, that from before treatment, for example with `where`."
            )
    return table


def check_people(table: Table, clusters: np.ndarray | None) -> Check:
    """Whether an id column shows people with several rows that no cluster holds together."""
    advice = (
        "Every row was counted as another person, so the intervals are too narrow. If the rows record different "
        "things, keep one kind with `where`. If they are repeated measurements, pass the id as `cluster`. If ids "
        "only count within a site, rename the column."
    )
    return check_one_row_each(read_ids(table), advice, clusters)


def _codes(table: Table, name: str) -> np.ndarray:
    """A code for each different value, and -1 where there is none."""
    cells = table.cells(name)
    if cells.dtype.kind in "fiub":
        return pd.factorize(cells)[0]
    return table.codes(name, allow_missing=True)[0]


def _varies(codes: np.ndarray, firsts: np.ndarray, counted: np.ndarray) -> bool:
    return bool(((codes != codes[firsts]) & counted).any())


def _repeat_one_fate(people: np.ndarray, fates: np.ndarray) -> bool:
    _, firsts, places = np.unique(people, return_index=True, return_inverse=True)
    if not len(fates) or (fates != fates[firsts][places]).any():
        return False
    shares = np.bincount(fates) / len(fates)
    shares = shares[shares > 0]
    sizes, counts = np.unique(np.bincount(places), return_counts=True)
    chances = [max(float(np.sum(shares**size)), 1e-300) for size in sizes]
    return bool(-sum(count * math.log(chance) for count, chance in zip(counts, chances, strict=True)) >= SURPRISE)
