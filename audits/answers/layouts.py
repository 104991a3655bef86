"""People's answers in any of their layouts, and labels of any kind, as flat arrays of column numbers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from audits.inference.chance import no_better_than_chance
from scm.columns.cells import positions
from scm.errors import InputError, check_count, did_you_mean

MAX_ANSWERS = 200_000_000
_ROWS_THAT_SHOW_A_PATTERN = 20


@dataclass(frozen=True, eq=False)
class Answers:
    """One entry per answer: the answer as it was given, the row of its case, and its person if that is known."""

    given: np.ndarray
    cases: np.ndarray
    people: np.ndarray | None


def flat_answers(answers: np.ndarray, instances: np.ndarray | None, people: np.ndarray | None, n: int) -> Answers:
    """From one answer per case, a column of answers for each person, or a list with the row of each."""
    cases = _rows(answers.shape, instances, n)
    if people is None:
        return Answers(answers.ravel(), cases, None)
    if answers.ndim == 2 and people.shape == answers.shape[1:]:
        people = np.tile(people, n)
    if people.shape not in (answers.shape, (answers.size,)):
        raise InputError(f"`people` has the shape {people.shape}, where the {answers.size:,} answers need one each.")
    return Answers(answers.ravel(), cases, people.ravel())


def counted_answers(counts: np.ndarray, shape: tuple[int, ...]) -> Answers:
    """From a matrix that counts how often each case got each answer."""
    if counts.shape != shape:
        raise InputError(f"Counts of `answers` need the shape of the scores, {shape}, not {counts.shape}.")
    if not _are_whole(counts):
        raise InputError("Counts of `answers` must be whole numbers of at least 0. Multiply shares by their total.")
    check_count("The number of answers", int(counts.sum()), low=0, high=MAX_ANSWERS)
    cases, labels = np.nonzero(counts)
    repeats = counts[cases, labels].astype(np.intp)
    return Answers(labels.repeat(repeats), cases.repeat(repeats), None)


def look_counted(answers: np.ndarray, shape: tuple[int, ...]) -> bool:
    """Whether many unlike rows, of one cell per class, all have one total. Columns of people's labels never do."""
    if answers.shape != shape or len(answers) < _ROWS_THAT_SHOW_A_PATTERN or not _are_whole(answers):
        return False
    totals = answers.sum(axis=1)
    return bool((totals == totals[0]).all() and (answers != answers[0]).any())


def class_numbers(values: np.ndarray, classes: Sequence[str], what: str, *, numbered: bool = False) -> np.ndarray:
    """The column of each value: by name, or for whole numbers that name no class or are `numbered`, by number."""
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    found = np.full(len(distinct), -1) if numbered else positions(distinct, classes)
    if values.dtype.kind == "b" and (found < 0).all():
        found = positions(distinct.astype(int), classes)
    named_by_digits = any(name.lstrip("-").isdigit() for name in classes)
    if (found < 0).all() and (numbered or not named_by_digits) and _are_whole(distinct):
        found = np.where(distinct < len(classes), distinct.astype(np.intp), -1)
    unknown = (found < 0) | pd.isna(distinct)
    if unknown.any():
        value = str(distinct[unknown.argmax()])
        advice = did_you_mean(value, classes)
        if _are_whole(distinct) and distinct.min() >= 1 and distinct.max() == len(classes):
            advice = _from_one(what, len(classes))
        count = np.count_nonzero(unknown[codes])
        raise InputError(f"`{what}` has {value!r}, which is not a class ({count:,} such values in all). {advice}")
    return np.asarray(found[codes])


def check_counted_from_zero(numbers: np.ndarray, against: np.ndarray, what: str, classes: int) -> None:
    """Refuse numbers that have nothing to do with `against` as they stand, and agree with it once lowered by one."""
    if len(numbers) < _ROWS_THAT_SHOW_A_PATTERN:
        return
    if no_better_than_chance(numbers, against) and not no_better_than_chance(numbers - 1, against):
        raise InputError(f"`{what}` fit the scores only when lowered by one. {_from_one(what, classes)}")


def could_count_from_one(given: np.ndarray, numbers: np.ndarray) -> bool:
    """Whether these values were read as column numbers, several of them, and none is 0."""
    if given.dtype.kind not in "iuf" or not 0 < numbers.min() < numbers.max():
        return False
    return bool(np.array_equal(given, numbers))


def _from_one(what: str, classes: int) -> str:
    return f"If {what} count from 1, subtract 1, or name the columns with `classes`, as range(1, {classes + 1})."


def _are_whole(values: np.ndarray) -> bool:
    if values.dtype.kind == "f":
        return bool((np.isfinite(values) & (values >= 0) & (values == values.round())).all())
    return values.dtype.kind in "iub" and bool((values >= 0).all())


def _rows(shape: tuple[int, ...], instances: np.ndarray | None, n: int) -> np.ndarray:
    if instances is None:
        if shape[:1] != (n,) or len(shape) > 2:
            raise InputError(f"`answers` has the shape {shape} for {n:,} cases. Pass `instances` to give each its row.")
        return np.arange(n).repeat(shape[1] if len(shape) == 2 else 1)
    fits = instances.ndim == 1 and instances.shape == shape and instances.dtype.kind in "iu"
    if not fits or ((instances < 0) | (instances >= n)).any():
        raise InputError(f"`instances` must give each answer its row of the scores, from 0 to {n - 1}.")
    return instances.astype(np.intp, copy=False)
