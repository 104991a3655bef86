"""A saved policy's decisions on new rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from audits.checks import Check, failures
from audits.deployment.checks import checks_of_decisions
from audits.deployment.saved import SavedPolicy, as_policy
from audits.files import check_outputs, write_csv
from audits.result import AuditResult
from audits.tables.files import READERS, read_table
from audits.tables.frames import TableLike, as_table
from audits.tables.table import Table
from scm.columns.cells import TEXT
from scm.errors import InputError

COLUMNS = {"sets": "set", "deferral": "defer", "treatment": "treat"}
SEPARATOR = "|"

_OTHER_ENDINGS = (*READERS, ".tsv", ".json", ".html", ".gz", ".zip")


@dataclass(frozen=True, repr=False, eq=False)
class Decisions(AuditResult):
    """`decisions` has one row per case: a mask of labels, whether to defer, or whether to treat."""

    policy: SavedPolicy
    decisions: np.ndarray
    out: Path | None
    _table: Table
    _checks: tuple[Check, ...] = ()

    @property
    def column(self) -> str:
        """The name of the added column."""
        return COLUMNS[self.policy.kind]

    @property
    def notes(self) -> tuple[str, ...]:
        """What the user should hear about how the rows were read."""
        return tuple(self._table.notes)

    @property
    def assumptions(self) -> Sequence[str]:
        return self.policy.assumptions

    @property
    def warnings(self) -> Sequence[str]:
        return (*failures(self.checks), *self.policy.warnings)

    @property
    def checks(self) -> Sequence[Check]:
        return self._checks

    def to_frame(self) -> pd.DataFrame:
        """The rows and columns as they were given, and the decision: labels joined by |, or 1 for yes and 0 for no."""
        frame = self._table.as_given()
        if self.policy.kind == "sets":
            frame[self.column] = pd.array(_joined(self.decisions, self.policy.classes), dtype=TEXT)
        else:
            frame[self.column] = self.decisions.astype(int)
        return frame

    def _objections(self) -> Sequence[str]:
        """The policy was certified, so only a failed check speaks against its decisions."""
        return ()

    def _record(self) -> dict[str, object]:
        n = len(self.decisions)
        figure = {"sets": "set_size", "deferral": "share_deferred", "treatment": "share_treated"}[self.policy.kind]
        return {
            "policy": self.policy.kind,
            "n_rows": n,
            "column": self.column,
            figure: self.decisions.sum() / n,
            "out": self.out,
            "guarantee": self.policy.guarantee.statement,
            "notes": self.notes,
        }


def apply_policy(
    policy: SavedPolicy | str | Path, table: TableLike, *, out: str | Path | None = None, scores_are: str | None = None
) -> Decisions:
    """Make the certified decision for each row, and write the rows with it to the CSV file `out`, if given.

    Columns are matched by name. Scores are of the kind that was audited, unless `scores_are` names another.
    """
    if out is not None and Path(out).suffix.lower() in _OTHER_ENDINGS:
        raise InputError(f"`out` is written as CSV, so {out} would have the wrong ending. Name a .csv file.")
    check_outputs([out], [each for each in (policy, table) if isinstance(each, str | Path)])
    policy = as_policy(policy)
    if isinstance(table, str | Path):
        table = read_table(table, keep_text=True)
    table = as_table(table, "The new rows")
    column = COLUMNS[policy.kind]
    if column in table.columns:
        raise InputError(f"{table.source} already has a column {column!r}, which would be lost. Rename or remove it.")
    for name in policy.classes:
        if policy.kind == "sets" and SEPARATOR in name:
            raise InputError(f"The class {name!r} holds {SEPARATOR}, which joins a set's labels. Rename the class.")
    decisions = policy.decide(table, scores_are=scores_are)
    checks = tuple(checks_of_decisions(policy, table, decisions))
    result = Decisions(policy, decisions, None if out is None else Path(out), table, checks)
    if out is not None:
        write_csv(out, result.to_frame(), added=column)
    return result


def _joined(masks: np.ndarray, classes: Sequence[str]) -> pa.Array:
    starts = np.concatenate([[0], masks.sum(axis=1).cumsum()])
    labels = pa.array(classes, pa.large_string()).take(np.nonzero(masks)[1])
    return pc.binary_join(pa.LargeListArray.from_arrays(starts, labels), pa.scalar(SEPARATOR, pa.large_string()))
