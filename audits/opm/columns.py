"""The columns that trials and logs share, read and checked."""

from collections.abc import Sequence

import numpy as np

from audits.tables import Table
from scm.errors import InputError

MAX_SUBGROUPS = 100


def check_roles(table: Table, roles: Sequence[tuple[str, str | None]]) -> None:
    """Refuse one column in two roles, each of which is the name of an argument."""
    taken: dict[str, str] = {}
    for role, name in roles:
        if name is None:
            continue
        first = taken.setdefault(table.column(name), role)
        if first != role:
            raise InputError(f"Column {name!r} is given as both `{first}` and `{role}`. Choose another.")


def check_outcome(table: Table, name: str, outcome: np.ndarray, arms: dict[str, np.ndarray]) -> None:
    """The outcome, NaN where missing, must vary. Each of `arms`, named by who is in it, must have some."""
    known = ~np.isnan(outcome)
    for who, rows in arms.items():
        if not (known & rows).any():
            raise InputError(f"{table.source}, column {name!r}: none of the {who} has an outcome. Both are needed.")
    if np.ptp(outcome[known]) == 0:
        raise InputError(
            f"{table.source}, column {name!r}: the outcome is constant, always {outcome[known][0]:g}, so there is "
            "nothing to compare. Check the column and any filter on the rows."
        )


def read_subgroups(table: Table, by: str | None) -> dict[str, np.ndarray]:
    """A mask for each label of `by`, numbers in their order. Rows with no label form a subgroup of their own."""
    if by is None:
        return {}
    labels = table.labels(by, allow_missing=True)
    names, first, codes = np.unique(labels.astype(str), return_index=True, return_inverse=True)
    if len(names) > MAX_SUBGROUPS:
        raise InputError(
            f"Column {by!r}, given as `by`, has {len(names):,} different values, beyond the limit of {MAX_SUBGROUPS}. "
            "Group them into bands first."
        )
    order = np.arange(len(names))
    if table.is_numeric(by):
        order = np.argsort(table.quantities(by).values[first])
    return {str(names[code]) or "(missing)": codes == code for code in order}


def read_clusters(table: Table, name: str | None, arms: dict[str, np.ndarray]) -> np.ndarray | None:
    """Each row's cluster as a code from 0. The rows of each of `arms` must come from at least two."""
    if name is None:
        return None
    codes, labels = table.codes(name)
    where = f"{table.source}, column {name!r}"
    if len(labels) < 2:
        raise InputError(
            f"{where}: all rows are in one cluster, {labels[0]!r}, so nothing shows how much clusters differ. "
            "At least two clusters are needed."
        )
    for who, rows in arms.items():
        if np.ptp(codes[rows]) == 0:
            raise InputError(
                f"{where}: the {who} with an outcome are all in one cluster, so a difference between clusters cannot "
                "be told from an effect. They must come from at least two clusters."
            )
    return codes
