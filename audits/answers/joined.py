"""A table of scores and a table of unaided answers, joined and checked."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence

import numpy as np

from audits.answers.join import Filters, Joined, class_of, join
from audits.answers.unaided import UnaidedData
from audits.tables.frames import TableLike, as_table
from audits.tables.matrices import columns_of, find_affixes
from audits.tables.table import Table, free_memory
from scm.errors import InputError, check_choice, check_count

MAX_COUNTED = 50_000_000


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
    classifier_answer: str | None = None,
    answers_are: str | None = None,
) -> UnaidedData:
    """Join a table of scores to a table of unaided answers, and check both.

    Args:
        scores: One row per case, with a column of scores for each class. A matrix has no header, so its ids are its row
            numbers from 0, and `classes` names its columns.
        humans: One row per unaided answer, or one per case with several columns of answers.
        id: The column that names the case, in both tables.
        label: The column of true labels, in either table.
        prediction: The column of answers. It may also be one column per reader, or one per class that counts the
            answers.
        where: A value by column. Only the rows that have it are kept, in each table that has the column.
        classes: The classes, or their columns. None means the columns that the labels name, or that sum to 1.
        by: A column of subgroups, in either table.
        confidence_column: For deferral, the column of `scores` that says how sure the classifier is.
        scores_are: "probabilities", "percentages", "logits", "log-probabilities" or "nonconformity".
        person: The column that says who answered. With one column per reader, "columns" says that each is one person.
        classifier_answer: For deferral, the column of `scores` with the classifier's own answer.
        answers_are: "labels" or "counts", for several columns of answers. None means counts if they are named as the
            classes are.

    Returns:
        The data for `audit_sets` or `audit_deferral`, without the cases that nobody answered. They remember the tables'
        columns, labels and filters, so that an audit's `name` can give words for any column.

    Example:
        >>> from audits import join_tables
        >>> scores = {"photo": ["p1", "p2"], "truth": ["cat", "dog"], "cat": [0.9, 0.4], "dog": [0.1, 0.6]}
        >>> humans = {"photo": ["p1", "p1", "p2"], "said": ["cat", "dog", "dog"]}
        >>> join_tables(scores, humans, id="photo", label="truth", prediction="said")
        UnaidedData(2 cases, 2 classes, 3 answers)
    """
    where = list(where.items() if isinstance(where, Mapping) else where)
    named = [prediction] if isinstance(prediction, str) else list(prediction)
    named += filter(None, [id, label, by, person, classifier_answer, *(name for name, _ in where)])
    scores = as_table(scores, "The scores table", label_columns=named)
    humans = as_table(humans, "The humans table")
    readers = _readers(humans, prediction)
    counted = _are_counts(scores, humans, readers, answers_are)
    if counted and person is not None:
        raise InputError("Counts of answers do not say who gave them, so leave out `person`.")
    if counted:
        humans = _with_answers(humans, readers)
    joined = join(
        scores,
        humans,
        id=id,
        label=label,
        answers=[] if counted else readers,
        where=where,
        classes=classes,
        scores_are=scores_are,
        taken=[by, confidence_column, person, classifier_answer],
        named=readers if counted else (),
    )
    if counted:
        rows, answers = _counted_answers(joined, readers)
        people = None
    else:
        rows, columns = np.nonzero(joined.answers >= 0)
        answers = joined.answers[rows, columns]
        people = _people(joined.responses, person, readers, rows, columns)
    groups = None if by is None else _groups(joined, by)[rows]
    confidence = None
    if confidence_column:
        confidence = joined.scores.numbers(confidence_column, allow_infinite=True)[joined.cases]
    own_answers = None
    if classifier_answer:
        own_answers = class_of(joined.scores, classifier_answer, joined.classes)[joined.cases]
    source = joined.source(
        "unaided answers",
        id=id,
        label=label,
        prediction=readers[0] if len(readers) == 1 else None,
        by=by,
        person=person,
        confidence_column=confidence_column,
        classifier_answer=classifier_answer,
    )
    build = functools.partial(
        UnaidedData,
        joined.matrix,
        joined.labels,
        answers,
        instances=joined.instances[rows],
        classes=joined.classes,
        groups=groups,
        classifier_confidence=confidence,
        scores_are=scores_are,
        notes=joined.notes,
        people=people,
        answers_are="labels",
        classifier_answers=own_answers,
        numbered=True,
        unanswered=joined.unanswered,
        unanswered_labels=joined.unanswered_labels,
        source=source,
    )
    id_column = joined.ids
    del scores, humans, joined  # The tables are as large as the scores, and need not wait for the checks.
    free_memory()
    ids = id_column.to_numpy(object)
    del id_column
    free_memory()
    return build(ids=ids)


def _readers(humans: Table, prediction: str | Sequence[str]) -> list[str]:
    names = [prediction] if isinstance(prediction, str) else list(prediction)
    if not names:
        raise InputError("`prediction` must name the column of answers.")
    return list(dict.fromkeys(map(humans.column, names)))


def _groups(joined: Joined, by: str) -> np.ndarray:
    """The subgroup of each row of the responses. Rows with no label form one of their own."""
    if joined.responses.has(by) and not joined.scores.has(by):
        groups = joined.responses.labels(by, allow_missing=True)
    else:
        groups = joined.scores.labels(by, allow_missing=True)[joined.cases][joined.instances]
    return np.where(groups == "", "(missing)", groups)


def _people(
    humans: Table, person: str | None, readers: Sequence[str], rows: np.ndarray, columns: np.ndarray
) -> np.ndarray | None:
    """Who gave the answer in each of these cells."""
    if person is None:
        return None
    if person == "columns" and not humans.has(person):
        return np.array(readers, object).take(columns)
    if len(readers) > 1:
        raise InputError('With one column of answers per reader, the readers are the people: pass `person="columns"`.')
    return humans.labels(person).take(rows)


def _are_counts(scores: Table, humans: Table, columns: Sequence[str], answers_are: str | None) -> bool:
    """Columns of numbers that are named as the classes are count answers. If their names are numbers too, ask."""
    if answers_are is not None:
        check_choice("answers_are", answers_are, ("labels", "counts"))
        return answers_are == "counts"
    if len(columns) < 2 or scores.columns == humans.columns or not all(map(humans.is_numeric, columns)):
        return False
    if len(find_affixes(scores.columns, columns)[0].columns) < len(columns):
        return False
    if all(name.isdigit() for name in columns):
        raise InputError(
            f"{humans.source}: the columns {', '.join(columns[:3])} could be readers or classes. Pass "
            '`answers_are="labels"` if each is one reader, or `answers_are="counts"` if each counts a class.'
        )
    return True


def _with_answers(humans: Table, columns: Sequence[str]) -> Table:
    """The rows that count at least one answer."""
    for name in columns:
        counts = humans.numbers(name)
        humans.refuse(name, (counts < 0) | (counts % 1 != 0), "is not a count of answers.")
    totals = humans.matrix(columns).sum(axis=1)
    check_count("The number of counted answers", int(totals.sum()), high=MAX_COUNTED)
    return humans.rows(totals > 0)


def _counted_answers(joined: Joined, columns: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """The row of each counted answer, and its class."""
    humans = joined.responses
    in_class_order = columns_of(humans, joined.classes, total=None)
    for name in columns:
        if name not in in_class_order:
            raise InputError(f"{humans.source}, column {name!r}: this is not a class with a column of scores.")
    counts = humans.matrix(in_class_order).astype(np.intp)
    rows, classes = np.nonzero(counts)
    repeats = counts[rows, classes]
    return rows.repeat(repeats), classes.repeat(repeats)
