"""What a table itself calls its arms, events and groups, and the rows of it that an audit left out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from audits.opm.arms import read_arms
from audits.outcomes.labels import group_labels
from audits.tables import Table
from scm.columns.cells import label_text


@dataclass(frozen=True, kw_only=True)
class StudyLabels:
    """Only summaries and pages read these. A result of release 2 has none, and speaks of "treatment".

    `treated` and `control` are the labels of the arms in the column `treatment`. They are None where it just says yes
    and no, as `event` is where the outcome's column does. `competing_labels` and `competing_columns` are the events
    that compete. `time_in_days` says that the column `time` holds time differences. `groups` pairs each code of the
    subgroups with its label, and `dates` are the baseline columns that hold dates.

    Rows were left out for being in `other_arms`, for having no arm, or as `n_uncounted`: they repeat a person, or have
    a weight of 0.
    """

    treatment: str | None = None
    treated: str | None = None
    control: str | None = None
    event: str | None = None
    competing_labels: tuple[str, ...] = ()
    competing_columns: tuple[str, ...] = ()
    time: str | None = None
    time_in_days: bool = False
    groups: tuple[tuple[str, str], ...] = ()
    dates: frozenset[str] = frozenset()
    other_arms: tuple[str, ...] = ()
    n_other_arms: int = 0
    n_no_arm: int = 0
    n_uncounted: int = 0


def labels_in(
    table: Table,
    is_treated: np.ndarray,
    *,
    treatment: str,
    outcome: str,
    by: str | None,
    numeric: bool = False,
    event: object = None,
    competing: Sequence[str] = (),
    time: str | None = None,
) -> StudyLabels:
    """The labels in the rows that were audited."""
    arms = [_first_cell(table, treatment, rows) for rows in (is_treated, ~is_treated)]
    treated, control = (None, None) if _is_yes_and_no(table, treatment, *arms) else _labels(table, treatment, arms)
    rivals = [_first_cell(table, outcome, table.matches(outcome, each)) for each in competing if not table.has(each)]
    return StudyLabels(
        treatment=table.column(treatment),
        treated=treated,
        control=control,
        event=None if numeric else _event(table, outcome, event, is_coded=bool(rivals)),
        competing_labels=tuple(_labels(table, outcome, rivals)),
        competing_columns=tuple(table.column(each) for each in competing if table.has(each)),
        time=None if time is None else table.column(time),
        time_in_days=time is not None and (table.cells(time).dtype.kind == "m" or not table.is_numeric(time)),
        groups=group_labels(table, by),
    )


def left_out_of(
    table: Table, n_audited: int, treatment: str, treated: object, control: object
) -> tuple[tuple[str, ...], int, int, int]:
    """The other arms of the whole `table`, and how many of its rows are in those, have no arm, or do not count."""
    if len(table) == n_audited:
        return (), 0, 0, 0
    table = replace(table, frame=table.frame.reset_index(drop=True))  # A frame's own index may repeat.
    in_arms = read_arms(table, treatment, treated, control)[0]
    n_outside = len(table) - len(in_arms)
    n_uncounted = len(in_arms) - n_audited
    if treated is None or control is None or not n_outside:
        return (), 0, n_outside, n_uncounted
    outside = table.rows(~table.frame.index.isin(in_arms.frame.index))
    codes, others = outside.codes(treatment, allow_missing=True, coded=True)
    n_no_arm = int(np.count_nonzero(codes < 0))
    return tuple(_labels(table, treatment, list(others))), n_outside - n_no_arm, n_no_arm, n_uncounted


def _first_cell(table: Table, name: str, rows: np.ndarray) -> str:
    """As text, and empty if there are no such rows."""
    return label_text(table.cells(name).iloc[int(rows.argmax())]) if rows.any() else ""


def _labels(table: Table, name: str, cells: Sequence[str]) -> list[str]:
    """A code gives way to its value label."""
    labels = table.labels_of(name)
    return [labels.defined.get(labels.code_of(cell), cell) for cell in cells]


def _is_yes_and_no(table: Table, name: str, yes: str, no: str) -> bool:
    """Whether two cells say yes and no and nothing more. Logs may lack one of them."""
    labels = table.labels_of(name)
    if not (yes and no):
        return True
    is_labelled = [yes, no] != _labels(table, name, [yes, no]) or labels.shown
    return list(table.meanings(name, [yes, no])) == [1, 0] and (bool(labels.said) or not is_labelled)


def _event(table: Table, outcome: str, event: object, *, is_coded: bool) -> str | None:
    """The label of what the outcome counts. `is_coded` says that its column marks other events too."""
    labels = table.labels_of(outcome)
    if event is None:
        return None if labels.said else labels.defined.get("1", "1" if is_coded else None)
    cell = _first_cell(table, outcome, table.matches(outcome, event))
    [label] = _labels(table, outcome, [cell])
    is_plain_yes = table.meanings(outcome, [cell])[0] == 1 and (bool(labels.said) or not labels.defined)
    return None if is_plain_yes and not is_coded else label
