"""The one join: a table of scores, with one row per case, to a table of what people answered."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import pandas as pd

from audits.answers.class_columns import find_classes, read_scores
from audits.answers.scores import MISSING_LABELS, SCORE_KINDS
from audits.answers.source import Source
from audits.tables.table import Table, free_memory
from scm.columns.cells import is_missing
from scm.errors import InputError, check_choice, did_you_mean

Filters: TypeAlias = Mapping[str, object] | Iterable[tuple[str, object]]


@dataclass(frozen=True, eq=False)
class Joined:
    """The two tables after filtering, and what they say, with classes as column numbers.

    `matrix`, `ids` and `labels` have one row per case, and `cases` picks those rows from the table of scores.
    `instances` gives the case of each row of `responses`. `answers` has a column for each column of answers in that
    table, with -1 where one was skipped. `unanswered` holds the scores of the cases that were left out for want of one.
    """

    scores: Table
    responses: Table
    classes: list[str]
    matrix: np.ndarray
    ids: pd.Series[str]
    labels: np.ndarray
    cases: np.ndarray | slice
    instances: np.ndarray
    answers: np.ndarray
    unanswered: np.ndarray | None = None
    unanswered_labels: np.ndarray | None = None
    class_columns: Sequence[str] = ()

    @property
    def notes(self) -> tuple[str, ...]:
        """What the user should hear about either table."""
        return tuple(dict.fromkeys([*self.scores.notes, *self.responses.notes]))

    def source(self, holds: str, **roles: str | None) -> Source:
        """What a report needs of the two tables. `holds` says what the rows of the responses are."""
        tables = {"scores": self.scores, holds: self.responses}
        return Source.of_tables(tables, roles, dict(zip(self.classes, self.class_columns, strict=True)))


def join(
    scores: Table,
    responses: Table,
    *,
    id: str,
    label: str,
    answers: Sequence[str],
    where: Filters,
    classes: Sequence[str] | None,
    scores_are: str,
    taken: Iterable[str | None] = (),
    named: Iterable[str] = (),
    keep_unanswered: bool = False,
) -> Joined:
    """Match the rows by `id` and the classes by name.

    Columns that are `taken` for another use are not classes. Labels that are `named` are, though no cell holds them.
    """
    check_choice("scores_are", scores_are, SCORE_KINDS)
    filters = list(where.items() if isinstance(where, Mapping) else where)
    scores = _with_ids(scores, id, classes)
    responses = _with_index(responses, id)
    # A class that only the filtered-out rows name is still a class.
    seen = _labels_in([(scores, label), (responses, label), *((responses, name) for name in answers)])
    seen += named
    scores, responses = filtered([scores, responses], filters)
    ids, rows = _match_ids(scores, responses, id)
    labelled = responses if responses.has(label) and not scores.has(label) else scores
    for table, name in [(labelled, label), *((responses, name) for name in answers)]:
        table.column(name)

    roles = [id, label, *(name for name, _ in filters), *filter(None, taken)]
    if scores.columns == responses.columns:  # One file holds both, so answers that are numbers stand beside the scores.
        roles += answers
    names, columns = find_classes(scores, classes, taken=roles, labels=seen, kind=scores_are)
    matrix = read_scores(scores, columns, scores_are)
    labels = class_of(labelled, label, names, allow_missing=True)
    labelled.refuse(label, labels < 0, f"is missing. {MISSING_LABELS}")
    given = _answers(responses, answers, names)

    labels_are_repeated = labelled is responses
    if labels_are_repeated:
        labels = _label_of_each_case(responses, label, labels, rows, len(scores))
    skipped = np.asarray((given < 0).all(axis=1) & bool(answers))
    if skipped.all():
        raise InputError(f"{responses.source}, column {answers[0]!r}: every answer is missing.")
    if skipped.any():
        responses = responses.rows(~skipped)
        rows = rows[~skipped]
        given = given[~skipped]

    answered = np.bincount(rows, minlength=len(scores)) > 0
    cases: np.ndarray | slice = slice(None)
    if not answered.all() and (labels_are_repeated or not keep_unanswered):
        scores.note(f"{(~answered).sum():,} of {len(scores):,} instances have no answer, and are left out.")
        cases = np.flatnonzero(answered)
        rows = (np.cumsum(answered) - 1)[rows]
    kept = (matrix[cases], ids.iloc[cases], labels[cases], cases)
    left_out = (matrix[~answered], None if labels_are_repeated else labels[~answered])
    return Joined(scores, responses, names, *kept, rows, given, *left_out, columns)


def filtered(tables: Sequence[Table], filters: Iterable[tuple[str, object]]) -> list[Table]:
    """Each filter applied to each table that has its column."""
    for name, value in filters:
        if not any(table.has(name) for table in tables):
            columns = dict.fromkeys(column for table in tables for column in table.columns)
            sources = " or ".join(table.source for table in tables)
            raise InputError(f"`where`: there is no column {name!r} in {sources}. {did_you_mean(name, columns)}")
        tables = [table.where(name, value) if table.has(name) else table for table in tables]
    return list(tables)


def class_of(table: Table, column: str, classes: Sequence[str], *, allow_missing: bool = False) -> np.ndarray:
    """The column number of the class that each cell names, and -1 where it is missing."""
    found = table.find(column, classes)
    if (found < 0).any():
        codes, labels = table.as_written(column)
        table.check_missing(column, codes < 0, allowed=allow_missing)
        says_missing = [allow_missing and is_missing(label) for label in labels]
        unknown = (found < 0) & ~np.array([*says_missing, True])[codes]
        if unknown.any():
            advice = did_you_mean(labels.iloc[codes[unknown.argmax()]], classes)
            table.refuse(column, unknown, f"is not a class with a column of scores. {advice}")
    return found


def _with_ids(scores: Table, id: str, classes: Sequence[str] | None) -> Table:
    """A headerless matrix gets the names of its classes, and its row numbers as ids."""
    if not scores.headerless or scores.has(id):
        return _with_index(scores, id)
    if classes is not None and len(classes) != len(scores.columns):
        raise InputError(f"{scores.source} has {len(scores.columns)} columns, but `classes` names {len(classes)}.")
    frame = scores.frame.copy(deep=False)
    frame.columns = pd.Index(classes or scores.columns)
    frame[id] = frame.index
    return replace(scores, frame=frame)


def _with_index(table: Table, id: str) -> Table:
    """A frame may keep its ids in an index of that name."""
    if table.has(id) or id not in table.frame.index.names:
        return table
    return replace(table, frame=table.frame.reset_index(id))


def _labels_in(columns: Iterable[tuple[Table, str]]) -> list[str]:
    seen: set[str] = set()
    for table, name in columns:
        if table.has(name):
            seen.update(table.as_written(name)[1])
    return sorted(seen)


def _match_ids(scores: Table, responses: Table, id: str) -> tuple[pd.Series[str], np.ndarray]:
    """The ids of the scores, and the row among them of each response."""
    ids = scores.ids(id)
    rows = responses.find(id, ids)
    # An id finds only its first row, so if every row was found, none is a duplicate.
    if not np.bincount(rows[rows >= 0], minlength=len(ids)).all():
        repeated = scores.find(id, ids) != np.arange(len(ids))
        scores.refuse(id, repeated, "is a duplicate. Each case needs one row: choose among them with `where`.")
    responses.refuse(id, rows < 0, f"is a case with no scores in {scores.source}.")
    free_memory()
    return ids, rows


def _answers(responses: Table, columns: Sequence[str], classes: Sequence[str]) -> np.ndarray:
    given = np.empty((len(responses), len(columns)), np.intp)
    for place, column in enumerate(columns):
        given[:, place] = class_of(responses, column, classes, allow_missing=True)
    skipped = given < 0
    if skipped.any():
        place = int(skipped.any(axis=0).argmax())
        example = responses.point_at(columns[place], skipped[:, place])
        responses.note(f"{example} is no answer. Missing answers are left out: {skipped.sum():,} of {given.size:,}.")
    return given


def _label_of_each_case(responses: Table, column: str, labels: np.ndarray, rows: np.ndarray, n: int) -> np.ndarray:
    answered, first = np.unique(rows, return_index=True)
    of_case = np.full(n, -1)
    of_case[answered] = labels[first]
    responses.refuse(column, labels != of_case[rows], "differs from an earlier label of the same case.")
    return of_case
