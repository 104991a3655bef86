"""The checks that trials and logs share."""

import numpy as np

from audits.tables import Table
from scm.errors import InputError

MAX_SUBGROUPS = 100


def check_roles(table: Table, roles: list[tuple[str, str | None]]) -> None:
    """Refuse one column in two roles."""
    taken: dict[str, str] = {}
    for role, name in roles:
        if name is not None and taken.setdefault(table.column(name), role) != role:
            raise InputError(
                f"Column {name!r} is given as both {taken[table.column(name)]} and {role}. Choose another."
            )


def read_outcome(table: Table, name: str, arms: dict[str, np.ndarray]) -> np.ndarray:
    """The outcome, NaN where missing. It must vary, and each of `arms`, named by who is in it, must have some."""
    outcome = table.binary(name, allow_missing=True)
    known = ~np.isnan(outcome)
    for who, rows in arms.items():
        if not (known & rows).any():
            raise InputError(f"{table.source}, column {name!r}: none of the {who} has an outcome. Both are needed.")
    if np.ptp(outcome[known]) == 0:
        raise InputError(
            f"{table.source}, column {name!r}: the outcome is constant, always {outcome[known][0]:g}, so there is "
            "nothing to compare. Check the column and any --where."
        )
    return outcome


def read_subgroups(table: Table, by: str | None) -> dict[str, np.ndarray]:
    """The rows of each label of `by`, numbers in their order. Rows with no label form a subgroup of their own."""
    if by is None:
        return {}
    labels = table.labels(by, allow_missing=True)
    names, first, codes = np.unique(labels.astype(str), return_index=True, return_inverse=True)
    if len(names) > MAX_SUBGROUPS:
        raise InputError(
            f"--by {by!r} has {len(names):,} different values, beyond the limit of {MAX_SUBGROUPS}. Band them first."
        )
    order = np.argsort(table.numbers(by, allow_missing=True)[first]) if table.is_numeric(by) else range(len(names))
    return {str(names[code]) or "(missing)": np.flatnonzero(codes == code) for code in order}
