"""A table of scores and a table of answers, joined and checked."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from audits.scores import SCORE_KINDS
from audits.tables.cells import positions
from audits.tables.class_columns import class_columns, read_scores
from audits.tables.table import Table, as_table
from audits.unaided import UnaidedData
from scm.errors import InputError, check_choice, did_you_mean

if TYPE_CHECKING:
    Filters = Mapping[str, object] | Iterable[tuple[str, object]]


def join_tables(
    scores: Table | pd.DataFrame,
    humans: Table | pd.DataFrame,
    *,
    id: str,
    label: str,
    prediction: str,
    where: Filters = (),
    classes: Sequence[str] | None = None,
    by: str | None = None,
    confidence_column: str | None = None,
    scores_are: str = "probabilities",
) -> UnaidedData:
    """Join `scores`, with a row an instance, to `humans`, with a row an unaided answer, on the column `id`.

    `label` and `by` may be in either table. `where` keeps rows by column and value, in each table that has the column.
    A `.npy` matrix has no header: its ids are its row numbers from 0, and `classes` names its columns.
    """
    check_choice("--scores-are", scores_are, SCORE_KINDS)
    filters = list(where.items() if isinstance(where, Mapping) else where)
    scores, humans = as_table(scores, "The scores table"), as_table(humans, "The humans table")
    if scores.headerless:
        scores = with_names(scores, id, classes)
    unfiltered = [(scores, label), (humans, label), (humans, prediction)]
    scores, humans = filtered([scores, humans], filters)
    ids, rows = instance_rows(scores, humans, id)
    labelled = scores if scores.has(label) or not humans.has(label) else humans
    if classes is None:
        seen = {*labelled.labels(label, keep_case=True), *humans.labels(prediction, keep_case=True)}
        for table, name in unfiltered if filters else ():
            seen.update(table.labels(name, allow_missing=True, keep_case=True) if table.has(name) else ())
        taken = [id, label, *(name for name, _ in filters), *filter(None, [by, confidence_column])]
        classes = class_columns(scores, taken=taken, labels=seen, kind=scores_are)
    names = [scores.column(name) for name in classes]
    matrix = read_scores(scores, names, scores_are)
    labels = class_of(labelled, label, names)
    answered, instances = np.unique(rows, return_inverse=True)
    if labelled is humans:
        first = labels[np.unique(rows, return_index=True)[1]]
        humans.refuse(label, labels != first[instances], "differs from an earlier label of the same instance.")
    if len(answered) < len(scores):
        scores.note(f"{len(scores) - len(answered):,} of {len(scores):,} instances have no answer, and are left out.")
    return UnaidedData(
        matrix[answered],
        np.array(names, object)[first if labelled is humans else labels[answered]],
        np.array(names, object)[class_of(humans, prediction, names)],
        instances=instances,
        classes=names,
        groups=None if by is None else _groups(scores, humans, by, rows),
        ids=ids[answered],
        classifier_confidence=scores.numbers(confidence_column, allow_infinite=True)[answered]
        if confidence_column
        else None,
        scores_are=scores_are,
        notes=[*scores.notes, *humans.notes],
    )


def filtered(tables: Sequence[Table], filters: Iterable[tuple[str, object]]) -> list[Table]:
    """Each filter applied to each table that has its column."""
    for name, value in filters:
        if not any(table.has(name) for table in tables):
            columns = dict.fromkeys(column for table in tables for column in table.columns)
            sources = " or ".join(table.source for table in tables)
            raise InputError(f"--where: there is no column {name!r} in {sources}. {did_you_mean(name, columns)}")
        tables = [table.where(name, value) if table.has(name) else table for table in tables]
    return list(tables)


def instance_rows(scores: Table, answers: Table, id: str) -> tuple[np.ndarray, np.ndarray]:
    """The ids of the scores table, and the row in it of each answer."""
    ids = scores.labels(id, keep_case=True)
    repeated = pd.Index(ids).duplicated()
    scores.refuse(id, repeated, "is a duplicate. Each instance needs one row: choose among them with --where.")
    rows = _lookup(answers, id, ids)
    answers.refuse(id, rows < 0, f"is an instance with no scores in {scores.source}.")
    return ids, rows


def class_of(table: Table, column: str, classes: Sequence[str]) -> np.ndarray:
    """The column number of the class that each cell names."""
    found = _lookup(table, column, classes)
    if (found < 0).any():
        value = table.labels(column, keep_case=True)[(found < 0).argmax()]
        table.refuse(column, found < 0, f"is not a class with a column of scores. {did_you_mean(value, classes)}")
    return found


def _lookup(table: Table, column: str, known: Iterable[str]) -> np.ndarray:
    codes, distinct = pd.factorize(table.labels(column, keep_case=True))
    return positions(distinct, known, keep_case=table.reading.keep_case)[codes]


def _groups(scores: Table, humans: Table, by: str, rows: np.ndarray) -> np.ndarray:
    return humans.labels(by) if humans.has(by) and not scores.has(by) else scores.labels(by)[rows]


def with_names(matrix: Table, id: str, classes: Sequence[str] | None) -> Table:
    """A headerless matrix with its classes named, and its row numbers in the column `id`."""
    if classes is not None and len(classes) != len(matrix.columns):
        raise InputError(f"{matrix.source} has {len(matrix.columns)} columns, but --classes names {len(classes)}.")
    frame = matrix.frame.set_axis(list(classes or matrix.columns), axis=1)
    return replace(matrix, frame=pd.concat([frame, pd.Series(frame.index, name=id)], axis=1))
