"""Checked cases with their unaided answers, and what every audit of them counts."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from audits.answers.checks import above_chance, answered_at_random, enough_people, graded_scores, varied_answers
from audits.answers.source import Source
from audits.checks import Check, failures
from audits.inference.panel import Panel
from audits.inference.splits import row_keys, shuffled
from scm.errors import InputError
from scm.prediction_sets.predictors import score_keys
from scm.report.numbers import share_text

_SKILL_SIGNIFICANCE = 0.01


@dataclass(frozen=True, eq=False, repr=False)
class Cases:
    """The arrays of `UnaidedData`. `answers`, `instances`, `groups` and `people` have one entry per answer.

    Classes are column numbers, and people are codes from 0. `scores_were` is the kind of scores as they were given.
    `unanswered` holds the scores of the cases that were left out for want of an answer, or None if they are unknown.
    `source` describes the tables that the cases were read from, if there were any.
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
    people: np.ndarray | None
    classifier_answers: np.ndarray | None
    scores_were: str
    unanswered: np.ndarray | None = None
    unanswered_labels: np.ndarray | None = None
    source: Source | None = None

    def __len__(self) -> int:
        return len(self.labels)

    def __repr__(self) -> str:
        sizes = f"{len(self):,} cases, {len(self.classes):,} classes, {len(self.answers):,} answers"
        return f"{type(self).__name__}({sizes})"

    @cached_property
    def counts(self) -> np.ndarray:
        """How many answers each case has."""
        return np.bincount(self.instances, minlength=len(self))

    @cached_property
    def correct(self) -> np.ndarray:
        """Whether each answer is right."""
        return np.asarray(self.answers == self.labels[self.instances])

    @cached_property
    def right(self) -> np.ndarray:
        """How many of each case's answers are right."""
        return np.bincount(self.instances[self.correct], minlength=len(self))

    @cached_property
    def success(self) -> np.ndarray:
        """The share of each case's answers that are right. The case is the unit of every audit."""
        return np.asarray(self.right / self.counts)

    @cached_property
    def classifier_choice(self) -> np.ndarray:
        """The class that the classifier answers: the given one, or else its first choice."""
        if self.classifier_answers is not None:
            return self.classifier_answers
        return first_choice(self.scores, self.scores_are)

    @cached_property
    def classifier_right(self) -> np.ndarray:
        """Whether the classifier's answer is the label."""
        return np.asarray(self.classifier_choice == self.labels)

    @cached_property
    def panel(self) -> Panel:
        """Who answered which case."""
        return Panel(self.instances, self.people)

    @cached_property
    def people_differ(self) -> bool | None:
        """Whether some people are right more often than others on the same cases. None if the data cannot show it."""
        if self.people is None:
            return None
        expected = self.success[self.instances]
        variances = expected * (1 - expected)
        if np.bincount(self.people, variances > 0).max() < 2:
            return None
        totals = np.bincount(self.people, variances)
        excess = np.bincount(self.people, self.correct - expected)
        squares = excess[totals > 0] ** 2 / totals[totals > 0]
        freedom = max(len(squares) - 1, 1)
        return bool(special.chdtrc(freedom, freedom * squares.mean()) < _SKILL_SIGNIFICANCE)

    @cached_property
    def checks(self) -> tuple[Check, ...]:
        """The looks for signs that the data were matched wrongly, chosen unfairly, or come from too few people."""
        labels = None if self.unanswered_labels is None else np.append(self.labels, self.unanswered_labels)
        return (
            *self._chance_checks,
            varied_answers({"People's answer": self.answers}, self.labels[self.instances]),
            answered_at_random(self.scores, self.unanswered, self.classes, self.scores_are, labels),
            enough_people(self.panel, "people"),
            graded_scores(self.scores, self.scores_are),
        )

    @property
    def at_chance(self) -> tuple[str, ...]:
        """A warning for the classifier and one for the people, if they do no better than chance."""
        return tuple(failures(self._chance_checks))

    @property
    def warnings(self) -> tuple[str, ...]:
        """What the checks that failed say."""
        return tuple(failures(self.checks))

    @cached_property
    def _chance_checks(self) -> tuple[Check, Check]:
        return (
            above_chance("classifier above chance", "The classifier does", self.classifier_choice, self.labels),
            above_chance("people above chance", "The people do", self.answers, self.labels[self.instances]),
        )

    def take(self, rows: ArrayLike) -> Self:
        """Some of the cases, with all their answers.

        Args:
            rows: A boolean mask, or distinct row numbers.

        Returns:
            Those cases, in their present order.
        """
        chosen = np.zeros(len(self), bool)
        chosen[np.asarray(rows)] = True
        return self._with_answers(chosen[self.instances])

    def split(self, share: float, seed: int = 0) -> tuple[Self, Self]:
        """Two random parts. Neither the order of rows nor any name decides where a case goes.

        Args:
            share: The share of the cases that goes to the first part.
            seed: The same seed gives the same parts.

        Returns:
            The first part, and the other cases.
        """
        size = round(share * len(self))
        if not 0 < size < len(self):
            raise InputError(f"{len(self)} cases are too few to set {share_text(share)} of them aside.")
        first, second = np.split(shuffled(self._keys(), seed), [size])
        parts = self.take(first), self.take(second)
        for part in parts:  # A random part was chosen for answering just as the whole was.
            vars(part).update(unanswered=self.unanswered, unanswered_labels=self.unanswered_labels)
        return parts

    def by_group(self) -> dict[str, Self]:
        """Each subgroup's answers, and their cases."""
        if self.groups is None:
            return {}
        names, codes = np.unique(self.groups, return_inverse=True)
        return {str(name): self._with_answers(codes == code) for code, name in enumerate(names)}

    def _keys(self) -> np.ndarray:
        """What each case holds, as one number. Classes are known by their scores."""
        by_case = score_keys(self.scores).sum(axis=1)
        label_scores = self.scores[np.arange(len(self)), self.labels].astype(np.float32)
        answer_scores = self.scores[self.instances, self.answers].astype(np.float32)
        numbers = [by_case[self.instances], label_scores[self.instances], answer_scores, self.correct]
        categories = [each for each in (self.groups, self.people) if each is not None]
        keys = np.zeros(len(self), np.uint64)
        np.add.at(keys, self.instances, row_keys(numbers, categories))
        return keys

    def _with_answers(self, kept: np.ndarray) -> Self:
        rows, instances = np.unique(self.instances[kept], return_inverse=True)
        part = object.__new__(type(self))
        Cases.__init__(
            part,
            scores=self.scores[rows],
            labels=self.labels[rows],
            answers=self.answers[kept],
            instances=instances,
            classes=self.classes,
            groups=_some(self.groups, kept),
            ids=self.ids[rows],
            classifier_confidence=_some(self.classifier_confidence, rows),
            scores_are=self.scores_are,
            notes=self.notes,
            people=_some(self.people, kept),
            classifier_answers=_some(self.classifier_answers, rows),
            scores_were=self.scores_were,
            source=self.source,
        )
        return part


def first_choice(scores: np.ndarray, scores_are: str) -> np.ndarray:
    """The label that ranks first in each row."""
    if scores_are == "nonconformity":
        return np.asarray(scores.argmin(axis=1))
    return np.asarray(scores.argmax(axis=1))


def _some(values: np.ndarray | None, rows: np.ndarray) -> np.ndarray | None:
    return None if values is None else values[rows]
