"""A table of scores and a table of unaided answers, joined and checked."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from audits.tables.frames import TableLike, as_table
from audits.tables.join import Filters, Joined, filtered, join
from audits.tables.table import Table
from audits.unaided import UnaidedData
from scm.errors import InputError

__all__ = ["filtered", "join_tables"]


def join_tables(
    scores: TableLike,
    humans: TableLike,
    *,
    id: str,
    label: str,
    prediction: str | Sequence[str],
    where: Filters = (),
    classes: Sequence[str] | None = None,
    by: str | None = None,
    confidence_column: str | None = None,
    scores_are: str = "probabilities",
    person: str | None = None,
) -> UnaidedData:
    """Join `scores`, with one row per case, to `humans`, with one row per unaided answer, on the column `id`.

    `label` and `by` may be in either table. `where` keeps rows by column and value, in each table that has the column.
    `person` is the column that says who answered. `prediction` may name one column per reader, and then
    `person="columns"` says that each is one person. A matrix has no header: its ids are its row numbers from 0, and
    `classes` names its columns.
    """
    humans = as_table(humans, "The humans table")
    readers = _readers(humans, prediction)
    joined = join(
        as_table(scores, "The scores table"),
        humans,
        id=id,
        label=label,
        answers=readers,
        where=where,
        classes=classes,
        scores_are=scores_are,
        taken=[by, confidence_column, person],
    )
    rows, columns = np.nonzero(joined.answers >= 0)
    names = np.array(joined.classes, object)
    groups = None if by is None else _groups(joined, by)[rows]
    people = None if person is None else _people(joined, person, readers, rows, columns)
    confidence = None
    if confidence_column:
        confidence = joined.scores.numbers(confidence_column, allow_infinite=True)[joined.cases]
    return UnaidedData(
        joined.matrix,
        names[joined.labels],
        names[joined.answers[rows, columns]],
        instances=joined.instances[rows],
        classes=joined.classes,
        groups=groups,
        ids=joined.ids,
        classifier_confidence=confidence,
        scores_are=scores_are,
        notes=joined.notes,
        **({} if people is None else {"people": people}),
    )


def _readers(humans: Table, prediction: str | Sequence[str]) -> list[str]:
    names = [prediction] if isinstance(prediction, str) else list(prediction)
    if not names:
        raise InputError("`prediction` must name the column of answers.")
    return list(dict.fromkeys(map(humans.column, names)))


def _groups(joined: Joined, by: str) -> np.ndarray:
    """The subgroup of each row of the responses."""
    if joined.responses.has(by) and not joined.scores.has(by):
        return joined.responses.labels(by)
    return np.asarray(joined.scores.labels(by)[joined.cases][joined.instances])


def _people(joined: Joined, person: str, readers: Sequence[str], rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Who gave the answer in each of these cells."""
    humans = joined.responses
    if person == "columns" and not humans.has(person):
        people = np.array(readers, object)[columns]
    elif len(readers) > 1:
        raise InputError('With one column of answers per reader, the readers are the people: pass `person="columns"`.')
    else:
        people = humans.labels(person)[rows]
    repeated = pd.DataFrame({"person": people, "case": joined.instances[rows]}).duplicated().to_numpy()
    if repeated.any():
        first = int(repeated.argmax())
        humans.note(
            f"row {humans.frame.index[rows[first]]}: {people[first]!r} answers the same case again. Answers that "
            f"repeat a person and a case: {repeated.sum():,}. All are kept, and the case still counts once."
        )
    return np.asarray(people)
