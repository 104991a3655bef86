"""A saved policy's decisions on new rows."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from audits.checks import Check, failures, stored_checks
from audits.deployment.checks import checks_of_decisions
from audits.deployment.hold_out.ids import person_ids
from audits.deployment.hold_out.lots import draw_lots
from audits.deployment.rules import TreatmentRule, as_decisions
from audits.deployment.saved import SavedPolicy, as_policy
from audits.files import check_outputs, write_table
from audits.result import AuditResult
from audits.tables.files import read_tables
from audits.tables.frames import Frame, TableLike, as_table, is_frame
from audits.tables.naming import Names, naming_of
from audits.tables.stored import as_columns, given_cells, typed_cells
from audits.tables.table import Table
from scm.columns.cells import TEXT
from scm.columns.grid import Reading, from_arrow
from scm.errors import InputError, check_share

COLUMNS = {"sets": "set", "deferral": "defer", "treatment": "treat"}
HELD_OUT = "held_out"
SEPARATOR = "|"


@dataclass(frozen=True, repr=False, eq=False)
class Decisions(AuditResult):
    """A saved policy's decisions on new rows, as `apply_policy` returns them.

    Attributes:
        policy: The policy that decided.
        decisions: For each row, a mask of the labels in its set, whether to defer, or whether to treat. It is a masked
            array if some people are left to a usual care that is not known, and masks theirs.
        out: The file that was written, or None.
        held_out: True for those left on usual care by lot, whose decision is that of usual care. None with no hold-out.
        unscored: True for those with no score. None if the policy has no rule for them.

    Example:
        >>> from pathlib import Path
        >>> from tempfile import TemporaryDirectory
        >>> from audits import apply_policy, join_tables, save_policy
        >>> from audits.deferral import audit_deferral
        >>> cases = {"id": range(200), "cat": [0.9, 0.4] * 100, "dog": [0.1, 0.6] * 100}  # simulated
        >>> cases |= {"truth": ["cat", "cat", "cat", "dog"] * 50, "said": ["cat", "cat", "dog", "dog"] * 50}
        >>> data = join_tables(cases, cases, id="id", label="truth", prediction="said", classes=["cat", "dog"])
        >>> with TemporaryDirectory() as folder:
        ...     policy = save_policy(audit_deferral(data, alpha=0.1), Path(folder, "policy.json"))
        >>> new = {"cat": [0.95, 0.45], "dog": [0.05, 0.55]}
        >>> applied = apply_policy(policy, new)
        >>> applied.column, applied.decisions.tolist(), applied.n_chosen
        ('defer', [False, True], 1)
    """

    policy: SavedPolicy
    decisions: np.ndarray
    out: Path | None
    _table: Table
    _checks: tuple[Check, ...] = ()
    _stored: pa.Table | None = None
    """The cells of a typed file or of another library's frame, of which `_table` may hold only a reading."""
    held_out: np.ndarray | None = None
    unscored: np.ndarray | None = None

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
        """Those of the audit, as the policy saved them."""
        return self.policy.assumptions

    @property
    def warnings(self) -> Sequence[str]:
        """What each failed check found, and then the warnings that the policy saved."""
        return (*failures(self.checks), *self.policy.warnings)

    @property
    def checks(self) -> Sequence[Check]:
        """Each look for a sign that these rows are unlike the audited ones, and what it found."""
        return stored_checks(self, "_checks")

    def to_frame(self) -> pd.DataFrame:
        """The rows and columns as they were given, and the decision: labels joined by |, or 1 for yes and 0 for no."""
        frame = self._table.as_given()
        if self._stored is not None:
            frame = from_arrow(as_columns(self._stored)).set_axis(frame.index)
        for name, cells in self._added.items():
            if self.policy.kind == "sets":
                frame[name] = pd.array(cells, dtype=TEXT)
            else:
                frame[name] = pd.array(np.array(cells), dtype="Int64") if cells.null_count else np.array(cells)
        return frame

    @property
    def n_undecided(self) -> int:
        """How many have no decision, since they are left to a usual care that is not known."""
        return int(np.count_nonzero(np.ma.getmask(self.decisions)))

    @property
    def n_chosen(self) -> int:
        """How many are treated or deferred, or how many labels the sets hold in all."""
        return int(np.count_nonzero(np.ma.filled(self.decisions, False)))

    @property
    def _added(self) -> dict[str, pa.Array]:
        if self.policy.kind == "sets":
            return {self.column: _joined(self.decisions, self.policy.classes)}
        added = {self.column: pa.array(self.decisions.astype(np.int64))}
        if self.held_out is not None:
            added[HELD_OUT] = pa.array(self.held_out.astype(np.int64))
        return added

    def _objections(self) -> Sequence[str]:
        """The policy was certified, so only a failed check speaks against its decisions."""
        return ()

    def _record(self) -> dict[str, object]:
        n = len(self.decisions)
        figure = {"sets": "set_size", "deferral": "share_deferred", "treatment": "share_treated"}[self.policy.kind]
        marked = {"n_held_out": self.held_out, "n_no_score": self.unscored}
        counts = {name: int(rows.sum()) for name, rows in marked.items() if rows is not None}
        return {
            "policy": self.policy.kind,
            "n_rows": n,
            "column": self.column,
            figure: self.n_chosen / n,
            **counts,
            **({"n_undecided": self.n_undecided} if counts else {}),
            "out": self.out,
            "guarantee": self.policy.guarantee.statement,
            "notes": self.notes,
        }


def apply_policy(
    policy: SavedPolicy | str | Path,
    table: TableLike,
    *,
    out: str | Path | None = None,
    scores_are: str | None = None,
    reading: Reading | None = None,
    hold_out: float | None = None,
    id: str | None = None,
    name: Names | None = None,
    title: str | None = None,
) -> Decisions:
    """Make the certified decision for each row, and write every cell with it to `out`, if that is given.

    Args:
        policy: A saved policy, or its file.
        table: The new rows. Columns are matched by name. A blank score needs a policy audited with `no_score`.
        out: A .csv or .parquet file. One that exists must be an earlier output that nobody has changed since.
        scores_are: The kind of the scores, if it is not the kind that was audited.
        reading: How `table` was saved, if it is a file that does not show that itself.
        hold_out: The share of people whom a treatment policy leaves on usual care, so that `monitor` can compare
            outcomes. The column `held_out` marks them. A larger share keeps all who were held out at a smaller one.
        id: The column of people's ids, which with the policy alone decide who is held out.
        name: What the summary and the page call each column, as in `{"score": "predicted risk"}`.
        title: The heading of the summary and the page.

    Returns:
        The decisions, and the checks of whether these rows are like the audited ones.

    Example:
        >>> from pathlib import Path
        >>> from tempfile import TemporaryDirectory
        >>> from audits import apply_policy, join_tables, save_policy
        >>> from audits.deferral import audit_deferral
        >>> cases = {"id": range(200), "cat": [0.9, 0.4] * 100, "dog": [0.1, 0.6] * 100}  # simulated
        >>> cases |= {"truth": ["cat", "cat", "cat", "dog"] * 50, "said": ["cat", "cat", "dog", "dog"] * 50}
        >>> data = join_tables(cases, cases, id="id", label="truth", prediction="said", classes=["cat", "dog"])
        >>> with TemporaryDirectory() as folder:
        ...     policy = save_policy(audit_deferral(data, alpha=0.1), Path(folder, "policy.json"))
        >>> new = {"cat": [0.95, 0.45], "dog": [0.05, 0.55]}
        >>> apply_policy(policy, new).to_frame()["defer"].tolist()
        [0, 1]
    """
    check_outputs([], [each for each in (policy, table) if isinstance(each, str | os.PathLike)], table=out)
    policy = as_policy(policy)
    _check_hold_out(policy, hold_out, id)
    source = _source_of(table)
    if isinstance(source, Path):
        table = read_tables({"file": source}, reading, keep_text=True)["file"]
    else:
        table = as_table(source, "The new rows")
    naming = naming_of(table, name=name, title=title)
    _check_added_columns(policy, table, hold_out)
    decisions = policy.decide(table, scores_are=scores_are)
    checks = tuple(checks_of_decisions(policy, table, decisions))
    held_out = None
    if hold_out is not None and id is not None:
        held_out = draw_lots(policy, _people(policy, table, id)) < hold_out
        decisions = _with_usual_care(policy, table, held_out)
    unscored = _unscored(policy, table)
    typed = typed_cells(source, table)
    result = Decisions(policy, decisions, None if out is None else Path(out), table, checks, typed, held_out, unscored)
    if out is not None:
        cells = given_cells(source, table) if typed is None else typed
        for column, added in result._added.items():
            cells = cells.append_column(column, added)
        write_table(out, cells, "apply")
    return result._named(naming)


def _check_added_columns(policy: SavedPolicy, table: Table, hold_out: float | None) -> None:
    for name in [COLUMNS[policy.kind], *([] if hold_out is None else [HELD_OUT])]:
        if hold_out is not None and _is_usual_care(policy, name):
            raise InputError(
                f"The policy takes usual care from a column {name!r}, which is also the name of a column that it "
                "writes. Rename that column in the audited table, and audit and save the policy again."
            )
        if name in table.columns:
            raise InputError(f"{table.source} already has a column {name!r}, which would be lost. Rename or remove it.")
    for name in policy.classes:
        if policy.kind == "sets" and SEPARATOR in name:
            raise InputError(f"The class {name!r} holds {SEPARATOR}, which joins a set's labels. Rename the class.")


def _check_hold_out(policy: SavedPolicy, hold_out: float | None, id: str | None) -> None:
    if hold_out is None and id is None:
        return
    if policy.kind != "treatment":
        raise InputError(
            f"`hold_out` and `id` leave people on usual care in place of a treatment policy, and this is a policy of "
            f"{policy.kind}. Leave them out: `causal-harm monitor` watches it by its true labels."
        )
    if hold_out is None:
        raise InputError("`id` only decides who is held out. Give the share with `hold_out`, such as 0.1.")
    if id is None:
        raise InputError("`hold_out` needs `id`, the column of people's ids, so that each always gets the same lot.")
    check_share("hold_out", hold_out, "()")


def _people(policy: SavedPolicy, table: Table, id: str) -> pd.Series[str]:
    assert isinstance(policy.rule, TreatmentRule)
    if table.column(id) == table.column(policy.rule.score):
        raise InputError(f"Column {id!r} is the policy's score, so it cannot be `id`. Name the column of people's ids.")
    ids = person_ids(table, id)
    different = ids.nunique()
    if different < len(ids):
        table.note(
            f"column {id!r}: {len(ids):,} rows have {different:,} different ids, and rows with one id share one lot. "
            "`causal-harm monitor` then needs this column too, and compares each id once."
        )
    return ids


def _with_usual_care(policy: SavedPolicy, table: Table, held_out: np.ndarray) -> np.ndarray:
    rule = policy.rule
    assert isinstance(rule, TreatmentRule)
    rule.require_usual(table, "Those who are held out")
    return as_decisions(np.where(held_out, rule.usual(table), rule.assigned(table)))


def _unscored(policy: SavedPolicy, table: Table) -> np.ndarray | None:
    rule = policy.rule
    return np.isnan(rule.scores(table)) if isinstance(rule, TreatmentRule) and rule.no_score is not None else None


def _source_of(table: TableLike) -> TableLike:
    """Another library's frame becomes Arrow once, since a lazy one may give its rows in another order each time."""
    if isinstance(table, str | os.PathLike):
        return Path(table)
    if isinstance(table, pd.DataFrame) or not is_frame(table):
        return table
    import narwhals

    cells: Frame = narwhals.from_native(table).lazy().collect().to_arrow()  # type: ignore[call-overload]
    return cells


def _joined(masks: np.ndarray, classes: Sequence[str]) -> pa.Array:
    starts = np.concatenate([[0], masks.sum(axis=1).cumsum()])
    labels = pa.array(classes, pa.large_string()).take(np.nonzero(masks)[1])
    return pc.binary_join(pa.LargeListArray.from_arrays(starts, labels), pa.scalar(SEPARATOR, pa.large_string()))


def _is_usual_care(policy: SavedPolicy, name: str) -> bool:
    audited = policy.rule.audited if isinstance(policy.rule, TreatmentRule) else None
    return audited is not None and audited.usual_column == name
