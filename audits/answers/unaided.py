"""What the prediction-set and deferral audits start from: scores, true labels, and answers given without help."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from audits.answers.cases import Cases, first_choice
from audits.answers.layouts import (
    Answers,
    check_counted_from_zero,
    class_numbers,
    could_count_from_one,
    counted_answers,
    flat_answers,
    look_counted,
)
from audits.answers.scores import MISSING_LABELS, checked_scores
from audits.answers.source import Source
from audits.tables.frames import Frame, aligned, as_table, is_frame
from audits.tables.matrices import class_matrix
from scm.columns.cells import label_text, positions
from scm.errors import InputError, check_choice
from scm.precision import as_floats


@dataclass(frozen=True, init=False, eq=False, repr=False)
class UnaidedData(Cases):
    """A classifier's scores, the true labels, and the answers that people gave without help.

    The audits of sets and of deferral start from it. `join_tables` makes one from two tables. Labels and answers are
    names from `classes`, or column numbers from 0. A pandas Series is matched by its index.

    Args:
        scores: One row per case and one column per class, as an array or a data frame.
        labels: The true class of each case.
        answers: One answer per case, or a column of answers for each person, or a list of any length with `instances`.
            With `answers_are="counts"` it is a matrix like the scores, which counts each answer. Missing answers are
            left out.
        instances: For a list of answers, the row of the scores that each belongs to.
        classes: The name of each column of the scores. None means the columns of a data frame, or else their numbers.
        groups: The subgroup of each case, or of each answer in a list.
        ids: A name for each case, by which pandas objects are matched. None means the row numbers.
        classifier_confidence: For deferral, how sure the classifier is of each case. None means its answer's score.
        scores_are: "probabilities", "percentages", "logits", "log-probabilities" or "nonconformity". All but the last
            are turned into probabilities.
        notes: Remarks on how the data were read, which reports repeat.
        people: Who gave each answer, or each column of answers, so that results can hold for new people. None means
            that each answer came from a different person.
        answers_are: "labels" or "counts". None leaves it to the look of the answers, with a note if they are counts.
        classifier_answers: For deferral, the class that the classifier answers. None means its first choice.
        numbered: Whether labels and answers are column numbers, whatever the classes are called.
        unanswered: The scores of any further cases that nobody answered, so that the audits can check that they are
            like these. None leaves that check not run.
        unanswered_labels: The true labels of those cases, which make that check keener.
        source: The columns, labels and filters of the tables behind the data, for reports. `join_tables` fills it in.

    Example:
        >>> from audits import UnaidedData
        >>> answers = [["cat", "cat"], ["dog", "cat"]]  # Two people answered each case.
        >>> data = UnaidedData([[0.9, 0.1], [0.6, 0.4]], ["cat", "dog"], answers, classes=["cat", "dog"])
        >>> data, data.success.tolist()
        (UnaidedData(2 cases, 2 classes, 4 answers), [1.0, 0.5])
    """

    scores_were: str = field(init=False)  # No argument, so `dataclasses.replace` must not pass it.

    def __init__(
        self,
        scores: ArrayLike | Frame,
        labels: ArrayLike,
        answers: ArrayLike | Frame,
        *,
        instances: ArrayLike | None = None,
        classes: Sequence[object] | None = None,
        groups: ArrayLike | None = None,
        ids: ArrayLike | None = None,
        classifier_confidence: ArrayLike | None = None,
        scores_are: str = "probabilities",
        notes: Sequence[str] = (),
        people: ArrayLike | None = None,
        answers_are: str | None = None,
        classifier_answers: ArrayLike | None = None,
        numbered: bool = False,
        unanswered: ArrayLike | Frame | None = None,
        unanswered_labels: ArrayLike | None = None,
        source: Source | None = None,
    ) -> None:
        raw, columns = class_matrix(scores, classes, rename=True)
        matrix = checked_scores(raw, scores_are)
        n, width = matrix.shape
        names = _class_names(columns if classes is None else classes, width)
        notes = list(notes)

        counted = _are_counts(answers, names, matrix.shape, answers_are, notes)
        if counted and (people is not None or instances is not None):
            raise InputError("Counts of answers do not say who gave them, so leave out `people` and `instances`.")
        per_case: dict[str, object] = {
            "labels": labels,
            "ids": ids,
            "classifier_confidence": classifier_confidence,
            "classifier_answers": classifier_answers,
        }
        per_answer: dict[str, object] = {"answers": answers, "instances": instances, "people": people}
        groups_of_answers = instances is not None and groups is not None and np.shape(groups) == np.shape(instances)
        (per_answer if groups_of_answers else per_case)["groups"] = groups
        if instances is None:
            per_case["answers"] = per_answer.pop("answers")
            if people is not None and np.shape(people)[:1] == (n,):
                per_case["people"] = per_answer.pop("people")
        given = aligned(scores, per_case, ids=ids) | aligned(per_answer.get("answers"), per_answer)
        for name in given.keys() & per_case.keys() - {"answers", "people"}:
            if given[name].shape != (n,):
                raise InputError(f"`{name}` has the shape {given[name].shape}, where {n:,} cases need one each.")

        if counted:
            flat = counted_answers(_in_class_order(given["answers"], answers, names), matrix.shape)
        else:
            flat = flat_answers(given["answers"], given.get("instances"), given.get("people"), n)
        subgroups = given.get("groups")
        if subgroups is not None:
            subgroups = subgroups.astype(str)
            subgroups = subgroups if groups_of_answers else subgroups[flat.cases]
        flat, subgroups = _without_blanks(flat, subgroups, n, notes)

        unlabelled = np.count_nonzero(pd.isna(given["labels"]))
        if unlabelled:
            raise InputError(f"`labels` is missing for {unlabelled:,} of {n:,} cases. {MISSING_LABELS}")
        label_numbers = class_numbers(given["labels"], names, "labels", numbered=numbered)
        answer_numbers = class_numbers(flat.given, names, "answers", numbered=numbered or counted)
        if not numbered and could_count_from_one(given["labels"], label_numbers):
            check_counted_from_zero(label_numbers, first_choice(matrix, scores_are), "labels", width)
        if not (numbered or counted) and could_count_from_one(flat.given, answer_numbers):
            check_counted_from_zero(answer_numbers, label_numbers[flat.cases], "answers", width)
        own_answers = given.get("classifier_answers")
        if own_answers is not None:
            own_answers = class_numbers(own_answers, names, "classifier_answers", numbered=numbered)
        people_codes = _people(flat, notes)
        left_out = _unanswered(unanswered, names, scores_are)
        super().__init__(
            scores=matrix,
            labels=label_numbers,
            answers=answer_numbers,
            instances=flat.cases,
            classes=names,
            groups=subgroups,
            ids=given.get("ids", np.arange(n)),
            classifier_confidence=_confidence(given.get("classifier_confidence")),
            scores_are="nonconformity" if scores_are == "nonconformity" else "probabilities",
            notes=tuple(notes),
            people=people_codes,
            classifier_answers=own_answers,
            scores_were=scores_are,
            unanswered=left_out,
            unanswered_labels=_unanswered_labels(unanswered_labels, left_out, names, numbered=numbered),
            source=source,
        )


def check_unaided(data: object) -> None:
    """Refuse anything but `UnaidedData`."""
    if not isinstance(data, UnaidedData):
        raise InputError(f"`data` must be UnaidedData(scores, labels, answers), not a {type(data).__name__}.")


def _class_names(classes: Sequence[object] | None, width: int) -> tuple[str, ...]:
    names = tuple(map(label_text, range(width) if classes is None else classes))
    if len(set(names)) != width or len(names) != width:
        raise InputError(f"`classes` must be {width} different names, one for each column of the scores.")
    return names


def _are_counts(
    answers: object, classes: Sequence[str], shape: tuple[int, ...], answers_are: str | None, notes: list[str]
) -> bool:
    if answers_are is not None:
        check_choice("answers_are", answers_are, ("labels", "counts"))
        return answers_are == "counts"
    counted = isinstance(answers, np.ndarray) and look_counted(answers, shape)
    if is_frame(answers):
        table = as_table(answers)
        named = sorted(positions(table.columns, classes)) == list(range(len(classes)))
        numbered = all(name.isdigit() for name in classes)
        counted = look_counted(table.frame.to_numpy(), shape) or (named and not numbered)
    if counted:
        notes.append('The answers are read as counts, one column per class. If not, pass `answers_are="labels"`.')
    return counted


def _in_class_order(counts: np.ndarray, original: object, classes: Sequence[str]) -> np.ndarray:
    if not is_frame(original):
        return counts
    frame = pd.DataFrame(counts, columns=as_table(original).columns)
    return class_matrix(frame, classes, "The counts of answers")[0]


def _without_blanks(
    answers: Answers, groups: np.ndarray | None, n: int, notes: list[str]
) -> tuple[Answers, np.ndarray | None]:
    kept = ~pd.isna(answers.given)
    if not kept.all():
        notes.append(f"{np.count_nonzero(~kept):,} of {len(kept):,} answers are missing, and are left out.")
        people = None if answers.people is None else answers.people[kept]
        answers = Answers(np.array(answers.given[kept].tolist()), answers.cases[kept], people)
        groups = None if groups is None else groups[kept]
    unanswered = np.flatnonzero(np.bincount(answers.cases, minlength=n) == 0)
    if len(unanswered):
        raise InputError(
            f"Row {unanswered[0]} of the scores has no answer ({len(unanswered):,} such cases in all). Leave them out, "
            "and pass their scores as `unanswered`."
        )
    return answers, groups


def _people(answers: Answers, notes: list[str]) -> np.ndarray | None:
    if answers.people is None:
        return None
    codes, names = pd.factorize(answers.people)
    if (codes < 0).any():
        raise InputError(f"`people` names nobody for {np.count_nonzero(codes < 0):,} answers. Each needs its person.")
    repeats = len(codes) - len(pd.unique(answers.cases * len(names) + codes))
    if repeats:
        notes.append(f"{repeats:,} answers repeat a person and a case. All are kept, and the case still counts once.")
    return codes


def _unanswered_labels(
    labels: ArrayLike | None, scores: np.ndarray | None, classes: Sequence[str], *, numbered: bool
) -> np.ndarray | None:
    if labels is None:
        return None
    values = np.asarray(labels)
    if scores is None or values.shape != (len(scores),):
        raise InputError("`unanswered_labels` needs one label for each row of `unanswered`.")
    return class_numbers(values, classes, "unanswered_labels", numbered=numbered) if len(values) else None


def _unanswered(scores: ArrayLike | Frame | None, classes: Sequence[str], scores_are: str) -> np.ndarray | None:
    if scores is None:
        return None
    if not is_frame(scores) and not np.asarray(scores).size:
        return np.empty((0, len(classes)))
    matrix, _ = class_matrix(scores, classes, "`unanswered`")
    if matrix.shape[1:] != (len(classes),):
        raise InputError(f"`unanswered` has the shape {matrix.shape}, where each row needs {len(classes)} scores.")
    return checked_scores(matrix, scores_are)


def _confidence(values: np.ndarray | None) -> np.ndarray | None:
    if values is None:
        return None
    if values.dtype.kind not in "fiub" or np.isnan(values).any():
        raise InputError("`classifier_confidence` must be numbers, and none of them missing.")
    return as_floats(values)
