"""What the prediction-set and deferral audits start from: scores, true labels, and answers given without help."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from audits.scores import checked_scores
from audits.tables.cells import label_text, positions
from scm.errors import InputError, did_you_mean


@dataclass(frozen=True, init=False, eq=False, repr=False)
class UnaidedData:
    """`scores` has a row an instance and a column a class, and `labels` the true class of each instance.

    `answers` has one answer an instance, or a column for each person, or any number of answers with `instances`
    giving the row of each. Labels and answers are column numbers, or names from `classes` (by default the columns of
    a DataFrame). `groups` names the subgroup of each instance, or of each answer. `scores_are` is "probabilities",
    "percentages", "logits" or "nonconformity". `classifier_confidence` replaces the top score in the deferral audit.
    Once built, all are flat arrays, and classes are column numbers.
    """

    scores: np.ndarray
    labels: np.ndarray
    answers: np.ndarray
    instances: np.ndarray
    classes: tuple[str, ...]
    groups: np.ndarray | None
    ids: np.ndarray
    classifier_confidence: np.ndarray | None
    scores_are: str
    notes: tuple[str, ...]

    def __init__(
        self,
        scores: ArrayLike,
        labels: ArrayLike,
        answers: ArrayLike,
        *,
        instances: ArrayLike | None = None,
        classes: Sequence[object] | None = None,
        groups: ArrayLike | None = None,
        ids: ArrayLike | None = None,
        classifier_confidence: ArrayLike | None = None,
        scores_are: str = "probabilities",
        notes: Sequence[str] = (),
    ) -> None:
        matrix = checked_scores(scores, scores_are)
        n, width = matrix.shape
        names = tuple(map(label_text, getattr(scores, "columns", range(width)) if classes is None else classes))
        if len(set(names)) != width or len(names) != width:
            raise InputError(f"classes must be {width} different names, one for each column of the scores.")
        rows = _rows(np.shape(answers), instances, n)
        group_names = (
            None if groups is None else _one_each("groups", groups, n, len(rows) if instances is not None else n)
        )
        if group_names is not None and (instances is None or len(group_names) != len(rows)):
            group_names = group_names[rows]
        vars(self).update(
            scores=matrix,
            labels=class_numbers(_one_each("labels", labels, n), names, "labels"),
            answers=class_numbers(np.ravel(answers), names, "answers"),
            instances=rows,
            classes=names,
            groups=None if group_names is None else group_names.astype(str),
            ids=np.arange(n) if ids is None else _one_each("ids", ids, n),
            classifier_confidence=None if classifier_confidence is None else _confidence(classifier_confidence, n),
            scores_are="nonconformity" if scores_are == "nonconformity" else "probabilities",
            notes=tuple(notes),
        )
        if not self.counts.all():
            raise InputError(f"Row {self.counts.argmin()} of the scores has no answer. Leave such instances out.")

    def __len__(self) -> int:
        return len(self.labels)

    def __repr__(self) -> str:
        return f"UnaidedData({len(self):,} instances, {len(self.classes):,} classes, {len(self.answers):,} answers)"

    @cached_property
    def counts(self) -> np.ndarray:
        """How many answers each instance has."""
        return np.bincount(self.instances, minlength=len(self))

    @cached_property
    def right(self) -> np.ndarray:
        """How many of each instance's answers are right."""
        return np.bincount(self.instances[self.answers == self.labels[self.instances]], minlength=len(self))

    @cached_property
    def success(self) -> np.ndarray:
        """The share of each instance's answers that are right. The instance is the unit of every audit."""
        return self.right / self.counts

    @cached_property
    def classifier_right(self) -> np.ndarray:
        """Whether the classifier's first choice is the label."""
        top = self.scores.argmin(axis=1) if self.scores_are == "nonconformity" else self.scores.argmax(axis=1)
        return top == self.labels

    def take(self, rows: ArrayLike) -> UnaidedData:
        """These instances (a mask, or distinct row numbers), in their present order, with all their answers."""
        chosen = np.zeros(len(self), bool)
        chosen[np.asarray(rows)] = True
        return self._with_answers(chosen[self.instances])

    def split(self, share: float, seed: int = 0) -> tuple[UnaidedData, UnaidedData]:
        """That share of the instances at random, and the others."""
        size = round(share * len(self))
        if not 0 < size < len(self):
            raise InputError(f"{len(self)} instances are too few to set {share:.0%} of them aside.")
        first, second = np.split(np.random.default_rng(seed).permutation(len(self)), [size])
        return self.take(first), self.take(second)

    def by_group(self) -> dict[str, UnaidedData]:
        """Each subgroup's answers, and their instances."""
        groups = self.groups
        return {} if groups is None else {str(name): self._with_answers(groups == name) for name in np.unique(groups)}

    def _with_answers(self, kept: np.ndarray) -> UnaidedData:
        rows, instances = np.unique(self.instances[kept], return_inverse=True)
        part = object.__new__(UnaidedData)
        vars(part).update(
            {name: getattr(self, name) for name in ("classes", "scores_are", "notes")},
            **{name: getattr(self, name)[rows] for name in ("scores", "labels", "ids")},
            classifier_confidence=None if self.classifier_confidence is None else self.classifier_confidence[rows],
            answers=self.answers[kept],
            instances=instances,
            groups=None if self.groups is None else self.groups[kept],
        )
        return part


def class_numbers(values: np.ndarray, classes: Sequence[str], what: str) -> np.ndarray:
    """The column of each value: by name, or for whole numbers that name no class, by number."""
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    found = positions(distinct, classes)
    if values.dtype.kind == "b" and (found < 0).all():
        found = positions(distinct.astype(int), classes)
    numbered = values.dtype.kind in "iub" and not any(name.lstrip("-").isdigit() for name in classes)
    if numbered and (found < 0).all():
        found = np.where((distinct >= 0) & (distinct < len(classes)), distinct.astype(np.intp), -1)
    if (unknown := (found < 0) | pd.isna(distinct)).any():
        value = str(distinct[unknown.argmax()])
        raise InputError(f"{what} has {value!r}, which is not a class. {did_you_mean(value, classes)}")
    return found[codes]


def _one_each(name: str, values: Any, *lengths: int) -> np.ndarray:
    array = np.asarray(values)
    if array.ndim != 1 or len(array) not in lengths:
        raise InputError(f"{name} has shape {array.shape}, where {lengths[0]:,} instances need one each.")
    return array


def _confidence(values: ArrayLike, n: int) -> np.ndarray:
    array = _one_each("classifier_confidence", values, n)
    if array.dtype.kind not in "fiub" or np.isnan(array).any():
        raise InputError("classifier_confidence must be numbers, and none NaN.")
    return array if array.dtype == np.float32 else array.astype(float)


def _rows(shape: tuple[int, ...], instances: ArrayLike | None, n: int) -> np.ndarray:
    if instances is None:
        if shape[:1] != (n,) or len(shape) > 2:
            raise InputError(f"answers has shape {shape} for {n:,} instances. Pass instances= to give each its row.")
        return np.arange(n).repeat(shape[1] if len(shape) == 2 else 1)
    rows = np.asarray(instances)
    if rows.ndim != 1 or rows.shape != shape or rows.dtype.kind not in "iu" or ((rows < 0) | (rows >= n)).any():
        raise InputError(f"instances must give each answer its row of the scores, from 0 to {n - 1}.")
    return rows.astype(np.intp, copy=False)
